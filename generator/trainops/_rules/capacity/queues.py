"""The way from a job to a Kueue queue that is open to it."""

from __future__ import annotations

from trainops._documents.paths import dig
from trainops._documents.resources import Fault
from trainops._findings import NotChecked
from trainops._k8s.kinds import KUEUE
from trainops._predict.kueue.local_queues import (
    QUEUE_LABEL,
    is_job,
    is_queueable,
    local_queue_of,
    queue_of,
    runs_here,
    runs_kueue,
)
from trainops._predict.model.cluster_view import ClusterView
from trainops._predict.model.workload import Workload
from trainops._rules.capacity.other_queues import other_queue_results
from trainops._rules.rule import Results, rule

_ADMISSION_RULES = (
    "missing-queue",
    "inactive-queue",
    "held-queue",
    "unselected-namespace",
    "uncovered-resource",
    "no-eligible-flavor",
    "unavailable-topology",
    "exceeds-queue-quota",
    "needs-borrowing",
    "gated-job",
    "too-many-pod-sets",
    "unqueueable-claim",
)


@rule("workload", names=_ADMISSION_RULES)
def queue_admission(view: ClusterView, workload: Workload) -> Results:
    """Whatever keeps a queue from admitting a job."""
    yield from other_queue_results(view, workload)
    if not runs_kueue(view):
        if queue_of(workload) and view.cluster.name:
            yield NotChecked("admission by Kueue", "the cluster's file names no `kueue` release")
    elif not local_queue_of(view, workload):
        yield from _unqueued_job(view, workload)
    elif not workload.hypothetical:
        from trainops._predict.kueue.admit import admit

        yield from view.once(admit, workload).problems
        if view.cluster.node_pools and runs_here(view, workload):
            from trainops._predict.scheduler.placement import Placement

            yield from view.once(Placement, workload).topology


def _unqueued_job(view: ClusterView, workload: Workload) -> Results:
    manages_every_job = dig(view.cluster.kueue_config, "manageJobsWithoutQueueName")
    if manages_every_job and is_queueable(view, workload) and is_job(workload):
        message = "the job names no queue, and this cluster's Kueue suspends every job until a queue admits it"
        help = f"add the label `{QUEUE_LABEL}`, or give the namespace a LocalQueue `default`"
        yield Fault(message, help, workload.job, ("metadata", "name"), "missing-queue", outcome="stuck")


@rule("overlay")
def unusable_queue(view: ClusterView) -> Results:
    """A LocalQueue that no job in Git uses would admit nothing."""
    if not runs_kueue(view):
        return
    from trainops._predict.kueue.queues import route, routes

    for queue in view.resources:
        is_unused = queue.group_kind == (KUEUE, "LocalQueue") and queue.identity not in routes(view)
        if not is_unused or not view.find(queue.identity):
            continue
        for problem in route(view, queue).problems:
            if isinstance(problem, Fault) and problem.rule != "held-queue":
                yield problem._replace(outcome=None)
