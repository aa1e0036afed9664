"""Jobs against their namespace's ResourceQuotas and LimitRanges."""

from __future__ import annotations

from itertools import chain

from trainops._documents.paths import map_at
from trainops._documents.resources import Fault, Resource
from trainops._findings import NotChecked
from trainops._predict.apiserver.limit_ranger import breaches
from trainops._predict.apiserver.pod_demand import demands, in_namespace
from trainops._predict.kueue.local_queues import local_queue_of, runs_here
from trainops._predict.model.cluster_view import ClusterView
from trainops._predict.model.edit_paths import refused
from trainops._predict.model.workload import Workload
from trainops._rules.rule import Results, rule

_ON_PODS = ("requests.cpu", "requests.memory", "limits.cpu", "limits.memory", "cpu", "memory", "pods")


@rule("workload")
def exceeds_resource_quota(view: ClusterView, workload: Workload) -> Results:
    """A job needs more than its namespace's ResourceQuota allows, even with nothing else running."""
    if not workload.is_submitted:
        return
    quotas = _in_force(view, workload, "ResourceQuota")
    if quotas:
        from trainops._predict.apiserver.resource_quota import excesses

        yield from excesses(view, workload, quotas, queued=local_queue_of(view, workload) is not None)
    if workload.pod_sets and view.inventory.complete:
        namespace = workload.namespace
        yield from view.remember((_unreadable_limits, namespace), lambda: _unreadable_limits(view, namespace))


@rule("workload")
def unset_quota_resource(view: ClusterView, workload: Workload) -> Results:
    """A ResourceQuota counts CPU or memory, and a container does not say how much it needs."""
    if not workload.is_submitted:
        return
    quotas = _in_force(view, workload, "ResourceQuota")
    if quotas:
        from trainops._predict.apiserver.resource_quota import omissions

        yield from omissions(view, workload, quotas)


@rule("workload")
def outside_limit_range(view: ClusterView, workload: Workload) -> Results:
    """A container or pod is outside its namespace's LimitRange."""
    ranges = _in_force(view, workload, "LimitRange")
    if not ranges:
        return
    faults = [
        refused(workload, message, help, demand.pods, path)
        for demand in chain.from_iterable(demands(view, workload))
        for message, help, path in breaches(demand.pods, demand.spec, ranges)
    ]
    yield from faults
    if not faults and local_queue_of(view, workload):
        from trainops._predict.kueue.limit_ranges import requests_above_limits

        yield from requests_above_limits(view, workload)


@rule("overlay")
def exceeds_object_quota(view: ClusterView) -> Results:
    """An overlay holds more objects of a kind, or claims more storage, than a ResourceQuota allows."""
    for namespace in sorted({resource.namespace for resource in view.resources}):
        for quota in view.all("", "ResourceQuota", namespace):
            keys = [key for key in map_at(quota.spec, "hard") if not _is_charged_to_pods(key)]
            if keys and not is_scoped(quota):
                from trainops._predict.apiserver.object_quota import object_excesses

                yield from object_excesses(view, quota, keys)


@rule("object", kinds=("ResourceQuota",))
def ineffective_quota(view: ClusterView, quota: Resource) -> Results:
    """A ResourceQuota names a device in a form that the API server accepts and never enforces."""
    if quota.group:
        return
    hard = map_at(quota.spec, "hard")
    for key in hard:
        is_device = "/" in key and "k8s.io/" not in key
        if not is_device or key.startswith(("requests.", "count/")):
            continue
        enforced = f"requests.{key.removeprefix('limits.')}"
        if enforced not in hard:
            yield Fault(f"`{key}` limits nothing", f"write `{enforced}`", quota, ("spec", "hard", key), on_key=True)


def is_scoped(quota: Resource) -> bool:
    """Whether a ResourceQuota counts only some pods."""
    return bool(quota.spec.get("scopes") or quota.spec.get("scopeSelector"))


def _is_charged_to_pods(key: str) -> bool:
    return key in _ON_PODS or key.endswith("/gpu")


def _unreadable_limits(view: ClusterView, namespace: str) -> list[NotChecked]:
    kinds = [kind for kind in ("ResourceQuota", "LimitRange") if not view.sees_all("", kind, namespace)]
    return [NotChecked(f"a {kind} in {namespace}", "it is known by name alone, or has errors") for kind in kinds]


def _in_force(view: ClusterView, workload: Workload, kind: str) -> list[Resource]:
    """The objects of this kind that the workload's pods answer to."""
    namespace = workload.namespace
    if not (namespace and view.inventory.identities("", kind, namespace) and runs_here(view, workload)):
        return []
    return in_namespace(view, kind, namespace)
