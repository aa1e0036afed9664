"""Kubeflow Trainer's webhook and controller."""
