"""Trainer's OptimizationJob: a search that runs TrainJobs as its trials."""
