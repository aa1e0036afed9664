"""Jobs against the cluster's `nodePools`."""

from __future__ import annotations

from trainops._findings import NotChecked
from trainops._predict.kueue.local_queues import runs_here
from trainops._predict.model.cluster_view import ClusterView
from trainops._predict.model.workload import Workload
from trainops._rules.rule import Results, rule

_NO_POOLS = NotChecked("fit on nodes", "the cluster's file has no `nodePools`")
_NO_CLUSTER = NotChecked(
    "fit on nodes, quotas and queues", "standalone files have no cluster; name one with `--cluster`"
)


@rule("workload")
def unschedulable_pod(view: ClusterView, workload: Workload) -> Results:
    """No node pool can take a pod, even with its nodes empty."""
    if not view.cluster.node_pools:
        if workload.pod_sets:
            yield _NO_POOLS if view.cluster.name else _NO_CLUSTER
    elif not runs_here(view, workload):
        if workload.pod_sets:
            yield NotChecked("fit and references of MultiKueue jobs", "their pods run on another cluster")
    elif workload.job.kind != "DaemonSet":  # which asks for no node in particular
        from trainops._predict.scheduler.placement import Placement

        yield from view.once(Placement, workload).pods


@rule("workload")
def gang_too_large(view: ClusterView, workload: Workload) -> Results:
    """The node pools cannot hold all of a job's pods at once."""
    if view.cluster.node_pools and runs_here(view, workload):
        from trainops._predict.scheduler.placement import Placement

        yield from view.once(Placement, workload).gangs
