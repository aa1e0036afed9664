"""Objects that fit Kueue's CRDs, and that its webhooks refuse."""

from __future__ import annotations

from trainops._documents.resources import Resource
from trainops._k8s.kinds import KUEUE
from trainops._predict.kueue.local_queues import is_queueable, is_queued_trainjob, local_queue_of
from trainops._predict.model.cluster_view import ClusterView
from trainops._predict.model.workload import Workload
from trainops._rules.rule import Results, rule


@rule("object", kinds=("ClusterQueue", "Cohort", "ResourceFlavor"))
def invalid_queue(view: ClusterView, resource: Resource) -> Results:
    """Kueue's webhook refuses a ClusterQueue, Cohort or ResourceFlavor."""
    if resource.group == KUEUE:
        from trainops._predict.kueue.queue_webhooks import queue_faults

        yield from queue_faults(view, resource)


@rule("workload")
def invalid_queued_job(view: ClusterView, workload: Workload) -> Results:
    """Kueue's webhook refuses a job for one of Kueue's own labels or annotations."""
    is_queued = bool(local_queue_of(view, workload)) or is_queued_trainjob(view, workload)
    # It sees every TrainJob, queued or not.
    if not is_queued and not (workload.job.kind == "TrainJob" and is_queueable(view, workload)):
        return
    from trainops._predict.kueue.job_webhook import job_refusals
    from trainops._predict.kueue.topology import leftover_pods

    # A trial, or a CronJob's Job, is refused only when its controller submits it.
    is_applied = workload.owner.kind == workload.job.kind != "CronJob"
    for fault in job_refusals(view, workload):
        yield fault._replace(outcome="rejected" if is_applied else "stuck")
    if is_queued:
        for pods in workload.pod_sets:
            yield from leftover_pods(pods)
