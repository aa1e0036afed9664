"""The GPUs that an overlay asks for, and the quota that it has."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING, NamedTuple

from trainops._documents.paths import map_at
from trainops._documents.resources import Identity
from trainops._k8s.devices import gpus_in, is_gpu
from trainops._k8s.kinds import KUEUE
from trainops._k8s.quantities import ONE, nanos
from trainops._k8s.requests import Amounts, pod_requests
from trainops._predict.kueue.cohorts import quotas_of
from trainops._predict.kueue.local_queues import cluster_queue_of, local_queue_of
from trainops._predict.model.phases import phases
from trainops._predict.model.workload import Workload

if TYPE_CHECKING:
    from trainops._predict.model.cluster_view import ClusterView


class Usage(NamedTuple):
    """What one team asks for through one queue of one namespace."""

    team: str
    queue: str  # the LocalQueue; empty for jobs that have none
    jobs: int
    gpus: int  # if all of them ran at once
    quota: int | None = None  # the lower of the ResourceQuota and the ClusterQueue's nominal quota
    granted_by: str = ""  # names that quota, so that one which teams share is counted once


class _Grant(NamedTuple):
    gpus: int
    source: str


def gpus_of(workload: Workload) -> int:
    """The most GPUs that a workload holds at one time, all its copies together."""
    held = (sum(pods.size * gpus_in(pod_requests(pods.spec)) for pods in phase) for phase in phases(workload))
    return max(held, default=0) * workload.copies


def gpu_usage(view: ClusterView, workloads: Iterable[Workload]) -> list[Usage]:
    rows = []
    for (namespace, queue), jobs in sorted(_gpus_by_queue(view, workloads).items()):
        team = view.overlay.name if view.overlay else namespace
        usage = Usage(team, queue, len(jobs), sum(jobs))
        grants = [*_namespace_grant(view, namespace), *_queue_grant(view, namespace, queue)]
        if grants:
            lowest = min(grants)
            rows.append(usage._replace(quota=lowest.gpus, granted_by=lowest.source))
        elif jobs:
            rows.append(usage)
    return rows


def _gpus_by_queue(view: ClusterView, workloads: Iterable[Workload]) -> dict[tuple[str, str], list[int]]:
    """The GPUs of each job, by namespace and queue."""
    asked: dict[tuple[str, str], list[int]] = {}
    for workload in workloads:
        if workload.is_submitted and (gpus := gpus_of(workload)):
            queue = local_queue_of(view, workload)
            asked.setdefault((workload.namespace, queue.name if queue else ""), []).append(gpus)
    # Quota that no job in Git uses is still spoken for: notebooks draw on it.
    for resource in view.resources:
        if resource.kind == "LocalQueue":
            asked.setdefault((resource.namespace, resource.name), [])
    namespaces = {namespace for namespace, _ in asked}
    for resource in view.resources:
        if resource.kind == "ResourceQuota" and resource.namespace not in namespaces:
            asked[resource.namespace, ""] = []
    return asked


def _namespace_grant(view: ClusterView, namespace: str) -> list[_Grant]:
    lowest: Amounts = {}
    for quota in view.all("", "ResourceQuota", namespace):
        if quota.spec.get("scopes") or quota.spec.get("scopeSelector"):
            continue  # it binds only some pods, so it is no ceiling for the team
        for key, value in map_at(quota.spec, "hard").items():
            name = key.removeprefix("requests.")
            if name != key and is_gpu(name):
                lowest[name] = min(nanos(value), lowest.get(name, nanos(value)))
    if not lowest:
        return []
    return [_Grant(sum(lowest.values()) // ONE, f"Namespace/{namespace}")]


def _queue_grant(view: ClusterView, namespace: str, name: str) -> list[_Grant]:
    queue = cluster_queue_of(view, view.find(Identity(KUEUE, "LocalQueue", namespace, name)))
    if queue is None:
        return []
    nominal = [quota.nominal for key, quota in quotas_of(queue).items() if is_gpu(key.resource)]
    if not nominal:
        return []
    return [_Grant(sum(nominal) // ONE, queue.title)]


def queue_quota(view: ClusterView, local_queue: Identity) -> int | None:
    """The nominal GPUs of the ClusterQueue behind it."""
    grants = _queue_grant(view, local_queue.namespace, local_queue.name)
    return grants[0].gpus if grants else None
