"""Edits that Trainer allows on an existing job, and Kueue does not."""

from __future__ import annotations

from trainops._documents.resources import Fault, Resource
from trainops._k8s.kinds import JOB, TRAINING_KINDS, kind_names
from trainops._predict.kueue.local_queues import PRIORITY_LABEL, QUEUE_LABEL, runs_kueue
from trainops._predict.model.cluster_view import ClusterView
from trainops._rules.rule import Results, rule

_LABELS = ("metadata", "labels")
_HELP = "undo the edit, or give the job a new name"


@rule("update", kinds=TRAINING_KINDS + kind_names([JOB]))
def requeued_job(view: ClusterView, job: Resource, previous: Resource) -> Results:
    """A job that exists already gets another queue, or gains or loses a priority class."""
    if not runs_kueue(view):
        return
    old, new = previous.labels, job.labels
    # Without a label, a job goes to the queue `default` if its namespace has one.
    if old.get(QUEUE_LABEL, "default") != new.get(QUEUE_LABEL, "default"):
        message = "the queue changes, which Kueue refuses while the job runs"
        yield Fault(message, _HELP, job, (*_LABELS, QUEUE_LABEL))
    if new.get(PRIORITY_LABEL) and not old.get(PRIORITY_LABEL):
        message = "a priority class is added, which Kueue refuses while the job runs"
        yield Fault(message, _HELP, job, (*_LABELS, PRIORITY_LABEL))
    elif old.get(PRIORITY_LABEL) and not new.get(PRIORITY_LABEL) and old.get(QUEUE_LABEL):
        message = "the priority class is removed, which Kueue refuses"
        yield Fault(message, _HELP, job, _LABELS, outcome="rejected", severity="error", on_key=True)
