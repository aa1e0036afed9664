"""What a job costs for each hour, by the node pools' `hourlyPrice`."""

from __future__ import annotations

from trainops._k8s.requests import Amounts
from trainops._predict.kueue.local_queues import runs_here
from trainops._predict.model.cluster_view import ClusterView
from trainops._predict.model.phases import phases
from trainops._predict.model.workload import Workload
from trainops._project.model import NodePool


def hourly_cost(view: ClusterView, workload: Workload) -> float | None:
    """In its dearest phase, with each pod in the cheapest pool that takes it. None if no such pool has a price."""
    if all(pool.hourly_price is None for pool in view.cluster.node_pools) or not runs_here(view, workload):
        return None
    from trainops._predict.scheduler.placement import Placement

    by_pod_set = {}
    for name, member in view.once(Placement, workload).members.items():
        priced = [pool for pools in member.choices for pool in pools if pool.hourly_price is not None]
        if priced:
            by_pod_set[name] = member.size * min(_pod_cost(pool, member.demand.requests) for pool in priced)
    if not by_pod_set:
        return None
    return workload.copies * max(sum(by_pod_set.get(pods.name, 0) for pods in phase) for phase in phases(workload))


def _pod_cost(pool: NodePool, requests: Amounts) -> float:
    """A pod pays for its largest share of a node."""
    shares = [amount / pool.allocatable[name] for name, amount in requests.items() if pool.allocatable.get(name)]
    return (pool.hourly_price or 0) * max(shares, default=0)
