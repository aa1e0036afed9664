"""What the cluster does with an object: Trainer, then JobSet, Job and Pod."""
