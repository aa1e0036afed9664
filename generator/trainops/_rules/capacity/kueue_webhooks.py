"""Objects that fit Kueue's CRDs, and that its webhooks refuse."""

from __future__ import annotations

from trainops._documents.resources import Resource
from trainops._k8s.kinds import KUEUE
from trainops._predict.kueue.local_queues import local_queue_of
from trainops._predict.model.cluster_view import ClusterView
from trainops._predict.model.workload import Workload
from trainops._rules.rule import Results, rule


@rule("object", kinds=("ClusterQueue", "Cohort", "ResourceFlavor"))
def invalid_queue(view: ClusterView, resource: Resource) -> Results:
    """Kueue's webhook refuses a ClusterQueue, Cohort or ResourceFlavor."""
    if resource.group == KUEUE:
        from trainops._predict.kueue.webhooks import queue_faults

        yield from queue_faults(view, resource)


@rule("workload")
def invalid_queued_job(view: ClusterView, workload: Workload) -> Results:
    """Kueue's webhook refuses a job for one of Kueue's own labels or annotations."""
    if local_queue_of(view, workload):
        from trainops._predict.kueue.webhooks import job_faults

        # A trial, or a CronJob's Job, is refused only when its controller submits it.
        is_applied = workload.owner.kind == workload.job.kind != "CronJob"
        for fault in job_faults(workload):
            yield fault._replace(outcome="rejected" if is_applied else "stuck")
