"""Whether a job ends when its training does, and restarts when that fails."""

from trainops._rules.lifecycle import endings, pod_annotations, restarts

MODULES = (endings, pod_annotations, restarts)
