"""Katib Experiments, and the trials that they run."""
