"""Conversions: v1 jobs to TrainJobs, and Trainer manifests to a later release."""
