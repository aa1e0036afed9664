"""What a ResourceQuota refuses, even with nothing else in its namespace."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import chain
from typing import NamedTuple

from trainops._documents.paths import Json, dig, list_at, map_at
from trainops._documents.resources import Fault, Resource
from trainops._findings import NotChecked
from trainops._k8s.amounts import number, scarcest_first
from trainops._k8s.quantities import ONE, nanos
from trainops._k8s.requests import container_limits, container_requests, is_extended, pod_limits
from trainops._k8s.selectors import Requirement
from trainops._predict.apiserver.pod_demand import Demand, all_in_view, demands
from trainops._predict.model.cluster_view import ClusterView
from trainops._predict.model.edit_paths import amount_path, crowded, gang_path, refused
from trainops._predict.model.phases import needs_all_pods
from trainops._predict.model.workload import Workload
from trainops._text import quoted

_COMPUTE = ("cpu", "memory", "ephemeral-storage")
_COMPULSORY = ("cpu", "memory")  # a quota on one of these refuses a pod that leaves it open
_HAS_POD_RESOURCES = (1, 34)  # Kubernetes
_PRIORITY_CLASS = ("scheduling.k8s.io", "PriorityClass")


class Counted(NamedTuple):
    """What a key of `hard` counts in a pod."""

    side: str  # requests or limits
    resource: str


class _Ceiling(NamedTuple):
    quota: Resource
    key: str
    counted: Counted
    amount: int


def counted_as(key: str) -> Counted | None:
    if key in ("pods", "count/pods"):
        return Counted("requests", "pods")
    if key in _COMPUTE or key.startswith("hugepages-"):
        return Counted("requests", key)
    side, _, resource = key.partition(".")
    if side == "requests" and (resource.startswith("hugepages-") or is_extended(resource)):
        return Counted(side, resource)
    if side in ("requests", "limits") and resource in _COMPUTE:
        return Counted(side, resource)
    return None


def excesses(view: ClusterView, workload: Workload, quotas: Sequence[Resource], queued: bool) -> Iterator[Fault]:
    """One fault for each quota, about the most telling resource: a lower `numNodes` fixes them all."""
    groups = demands(view, workload)
    if not needs_all_pods(workload):
        groups = [[demand] for phase in groups for demand in phase]
    for quota in quotas:
        counted_groups = groups
        if "scopes" in quota.spec or "scopeSelector" in quota.spec:
            counted_groups = [[demand for demand in group if in_scope(view, quota, demand.spec)] for group in groups]
        faults = []
        for ceiling in _ceilings(view, quota):
            for group in counted_groups:
                if fault := _excess(workload, ceiling, group, queued):
                    faults.append(fault)
        if faults:
            yield min(faults, key=lambda fault: fault.severity == "warning")


def _ceilings(view: ClusterView, quota: Resource) -> list[_Ceiling]:
    def read() -> list[_Ceiling]:
        hard = map_at(quota.spec, "hard")
        keys = scarcest_first(hard)
        return [_Ceiling(quota, key, counted, nanos(hard[key])) for key in keys if (counted := counted_as(key))]

    return view.remember((_ceilings, quota.identity), read)


def _cost(demand: Demand, counted: Counted) -> int:
    if counted.resource == "pods":
        return ONE
    if counted.side == "requests":
        return demand.requests.get(counted.resource, 0)
    return pod_limits(demand.spec).get(counted.resource, 0)


def _excess(workload: Workload, ceiling: _Ceiling, group: Sequence[Demand], queued: bool) -> Fault | None:
    quota, key, counted, most = ceiling
    is_gang = needs_all_pods(workload)
    needed = sum(_cost(demand, counted) * (demand.pods.size if is_gang else 1) for demand in group)
    if needed * workload.copies <= max(most, 0):
        return None

    side, resource = counted
    label = f"{resource} in limits" if side == "limits" else resource
    allows = f"ResourceQuota `{quota.name}` allows {number(resource, most)}"
    largest = max(group, key=lambda demand: _cost(demand, counted))
    if _cost(largest, counted) > most:
        message = f"a pod of `{largest.pods.name}` needs {number(resource, _cost(largest, counted))} {label}; {allows}"
        path = amount_path(largest.pods, resource, (side, "limits"))
        return refused(workload, message, f"ask for less, or have the quota's `{key}` raised", largest.pods, path)
    if needed > most:
        pods = max(group, key=lambda demand: _cost(demand, counted) * demand.pods.size).pods
        message = f"needs {number(resource, needed)} {label} at once; {allows}"
        help = f"run fewer or smaller pods, or have the quota's `{key}` raised by {number(resource, needed - most)}"
        return refused(workload, message, help, pods, gang_path(workload, pods, resource))
    if not is_gang or sum(demand.pods.size for demand in group) == 1 or queued:
        return None  # the copies take turns
    return crowded(workload, f"{number(resource, needed * workload.copies)} {label}; {allows}", most // needed)


def omissions(view: ClusterView, workload: Workload, quotas: Sequence[Resource]) -> Iterator[Fault | NotChecked]:
    """Containers that leave out what a quota counts."""
    for demand in chain.from_iterable(demands(view, workload)):
        if view.cluster.kubernetes >= _HAS_POD_RESOURCES and _sets_compute(demand.spec):
            continue  # the pod's own `resources` speak for its containers
        admitted = list_at(demand.spec, "initContainers") + list_at(demand.spec, "containers")
        for (path, written), container in zip(demand.pods.containers(), admitted, strict=True):
            missing = _left_open(view, quotas, demand, map_at(container, "resources"))
            if not missing:
                continue
            if not all_in_view(view, "", "LimitRange", workload.namespace):
                yield NotChecked("requests that a quota demands", "a LimitRange that is not in view may supply them")
                return
            fields = quoted(f"{side}.{resource}" for side, resource in sorted(missing))
            quota = next(iter(missing.values())).name
            name = container.get("name")
            message = f"container `{name}` does not set {fields}, which ResourceQuota `{quota}` demands"
            help = "set it in the container's resources, or give the namespace a LimitRange with defaults"
            place = (*path, "resources")
            if min(missing).side in map_at(written, "resources"):
                place += (min(missing).side,)
            yield refused(workload, message, help, demand.pods, place)


def _left_open(
    view: ClusterView, quotas: Sequence[Resource], demand: Demand, resources: Json
) -> dict[Counted, Resource]:
    """Each with a quota that demands it. A limit stands in for a request."""
    missing = {}
    for quota in quotas:
        for _, _, counted, _ in _ceilings(view, quota):
            if counted.resource not in _COMPULSORY:
                continue
            is_set = any(counted.resource in map_at(resources, side) for side in (counted.side, "limits"))
            if not is_set and in_scope(view, quota, demand.spec):
                missing[counted] = quota
    return missing


def in_scope(view: ClusterView, quota: Resource, spec: Json) -> bool:
    """Whether a quota counts this pod."""
    scopes = [{"scopeName": name, "operator": "Exists"} for name in list_at(quota.spec, "scopes")]
    return all(_meets(view, scope, spec) for scope in scopes + list_at(quota.spec, "scopeSelector", "matchExpressions"))


def _meets(view: ClusterView, scope: Json, spec: Json) -> bool:
    name = str(dig(scope, "scopeName"))
    if name in ("Terminating", "NotTerminating"):
        return (spec.get("activeDeadlineSeconds") is not None) == (name == "Terminating")
    if name in ("BestEffort", "NotBestEffort"):
        return _is_best_effort(spec) == (name == "BestEffort")
    if name == "PriorityClass":
        return _has_priority(view, scope, spec)
    if name == "CrossNamespacePodAffinity":
        return any(
            term.get("namespaces") or term.get("namespaceSelector") is not None for term in _affinity_terms(spec)
        )
    return False


def _is_best_effort(spec: Json) -> bool:
    for holder in (spec, *list_at(spec, "initContainers"), *list_at(spec, "containers")):
        for amounts in (container_requests(holder), container_limits(holder)):
            if any(map(amounts.get, _COMPULSORY)):
                return False
    return True


def _has_priority(view: ClusterView, scope: Json, spec: Json) -> bool:
    defaults = [found.name for found in view.all(*_PRIORITY_CLASS) if found.body.get("globalDefault")]
    priority = spec.get("priorityClassName") or next(iter(defaults), None)
    if not priority and not all_in_view(view, *_PRIORITY_CLASS):
        return False  # one that is not in view may be the default
    requirement = Requirement("class", f"{scope.get('operator')}", tuple(list_at(scope, "values")))
    return requirement.met_by({"class": priority} if priority else {})


def _affinity_terms(spec: Json) -> Iterator[Json]:
    for field in ("podAffinity", "podAntiAffinity"):
        affinity = dig(spec, "affinity", field)
        yield from list_at(affinity, "requiredDuringSchedulingIgnoredDuringExecution")
        for preference in list_at(affinity, "preferredDuringSchedulingIgnoredDuringExecution"):
            yield map_at(preference, "podAffinityTerm")


def _sets_compute(spec: Json) -> bool:
    return any(name in _COMPULSORY or name.startswith("hugepages-") for name in container_requests(spec))
