"""The GPUs that an overlay asks for, and the quota that it has."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING, NamedTuple

from trainops._documents.paths import list_at, map_at
from trainops._documents.resources import Identity, Resource
from trainops._k8s.amounts import gpus_in, is_gpu, total
from trainops._k8s.kinds import KUEUE
from trainops._k8s.quantities import ONE, nanos
from trainops._k8s.requests import Amounts, pod_requests
from trainops._predict.kueue.local_queues import cluster_queue_of, local_queue_of, queue_of
from trainops._predict.model.phases import phases
from trainops._predict.model.workload import Workload

if TYPE_CHECKING:
    from trainops._predict.model.cluster_view import ClusterView

__all__ = ["Usage", "gpu_usage", "gpus_of", "queue_of"]


class Usage(NamedTuple):
    """What one team asks for through one queue of one namespace."""

    team: str
    queue: str  # the LocalQueue; empty for jobs that have none
    jobs: int
    gpus: int  # if all of them ran at once
    quota: int | None = None  # the lower of the ResourceQuota and the ClusterQueue's nominal quota
    granted_by: str = ""  # names that quota, so that one which teams share is counted once


def gpus_of(workload: Workload) -> int:
    """The most GPUs that a workload holds at one time, all its copies together."""
    held = (sum(pods.size * gpus_in(pod_requests(pods.spec)) for pods in phase) for phase in phases(workload))
    return max(held, default=0) * workload.copies


def gpu_usage(view: ClusterView, workloads: Iterable[Workload]) -> list[Usage]:
    asked: dict[tuple[str, str], list[int]] = {}
    for workload in workloads:
        if workload.is_submitted and (gpus := gpus_of(workload)):
            queue = local_queue_of(view, workload)
            asked.setdefault((workload.namespace, queue.name if queue else ""), []).append(gpus)
    # Quota that no job in Git uses is still spoken for: notebooks draw on it.
    idle = [each for each in view.resources if each.kind in ("LocalQueue", "ResourceQuota")]
    for each in sorted(idle, key=lambda each: each.kind):
        if each.kind == "LocalQueue":
            asked.setdefault((each.namespace, each.name), [])
        elif all(namespace != each.namespace for namespace, _ in asked):
            asked[each.namespace, ""] = []
    usage = []
    for (namespace, name), jobs in sorted(asked.items()):
        team = view.overlay.name if view.overlay else namespace
        quotas = [*_namespace_quota(view, namespace), *(_queue_quota(view, namespace, name) if name else ())]
        if jobs or quotas:
            usage.append(Usage(team, name, len(jobs), sum(jobs), *min(quotas, default=(None, ""))))
    return usage


def _namespace_quota(view: ClusterView, namespace: str) -> list[tuple[int, str]]:
    """A quota with scopes binds only some pods, so it is no ceiling for the team."""
    lowest: Amounts = {}
    for quota in view.all("", "ResourceQuota", namespace):
        if not (quota.spec.get("scopes") or quota.spec.get("scopeSelector")):
            for key, value in map_at(quota.spec, "hard").items():
                if key.startswith("requests.") and is_gpu(name := key.removeprefix("requests.")):
                    lowest[name] = min(nanos(value), lowest.get(name, nanos(value)))
    return [(sum(lowest.values()) // ONE, f"Namespace/{namespace}")] if lowest else []


def _queue_quota(view: ClusterView, namespace: str, name: str) -> list[tuple[int, str]]:
    queue = cluster_queue_of(view, view.find(Identity(KUEUE, "LocalQueue", namespace, name)))
    nominal = _nominal(queue) if queue else {}
    return [(gpus_in(nominal), queue.title)] if queue and any(map(is_gpu, nominal)) else []


def _nominal(queue: Resource) -> Amounts:
    return total(
        (1, {f"{quota.get('name')}": nanos(quota.get("nominalQuota"))})
        for group in list_at(queue.spec, "resourceGroups")
        for flavor in list_at(group, "flavors")
        for quota in list_at(flavor, "resources")
    )
