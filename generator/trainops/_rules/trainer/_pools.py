"""The node pools that a workload's pods may land in."""

from __future__ import annotations

from typing import TYPE_CHECKING

from trainops._predict.kueue.local_queues import runs_here
from trainops._predict.model.cluster_view import ClusterView
from trainops._predict.model.workload import PodSet, Workload
from trainops._project.model import NodePool

if TYPE_CHECKING:
    from trainops._predict.scheduler.packing import Member


def placed(view: ClusterView, workload: Workload, pods: PodSet) -> Member | None:
    """None if the pools are not known, or none of them takes the pods."""
    if not view.cluster.node_pools or not runs_here(view, workload):
        return None
    from trainops._predict.scheduler.placement import Placement

    return view.once(Placement, workload).members.get(pods.name)


def eligible_pools(view: ClusterView, workload: Workload, pods: PodSet) -> list[NodePool]:
    member = placed(view, workload, pods)
    if member is None:
        return []
    return list({pool.name: pool for pools in member.choices for pool in pools}.values())
