"""Runs the pods of a TrainJob as processes of this machine."""
