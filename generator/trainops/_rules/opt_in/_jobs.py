"""What several opt-in rules need to know of a job."""

from __future__ import annotations

from typing import NamedTuple

from trainops._documents.paths import Path
from trainops._documents.resources import Resource
from trainops._k8s.kinds import CRON_JOB, JOB, TRAINING_KINDS, kind_names

# What runs to an end, and so can wait in a queue and have a deadline.
BATCH_KINDS = TRAINING_KINDS + kind_names([JOB, CRON_JOB])


class Place(NamedTuple):
    """A field to blame."""

    subject: Resource
    path: Path
