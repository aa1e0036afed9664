"""The labels by which the points of a Sweep are known."""

from __future__ import annotations

from trainops._documents.resources import Resource

SWEEP_LABEL = "trainops/sweep"
VALUE_LABEL_PREFIX = "matrix.trainops/"


def is_point(job: Resource) -> bool:
    return any(key.startswith(VALUE_LABEL_PREFIX) for key in job.labels)
