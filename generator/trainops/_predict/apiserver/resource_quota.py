"""What a ResourceQuota refuses, even with nothing else in its namespace."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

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


def counted_as(key: str) -> tuple[str, str] | None:
    """What a key of `hard` counts in a pod: `requests` or `limits`, and the resource."""
    if key in ("pods", "count/pods"):
        return "requests", "pods"
    if key in _COMPUTE or key.startswith("hugepages-"):
        return "requests", key
    side, _, resource = key.partition(".")
    if side == "requests" and (resource.startswith("hugepages-") or is_extended(resource)):
        return side, resource
    return (side, resource) if side in ("requests", "limits") and resource in _COMPUTE else None


def excesses(view: ClusterView, workload: Workload, quotas: Sequence[Resource], queued: bool) -> Iterator[Fault]:
    """One fault for each quota, about the most telling resource: a lower `numNodes` mends them all."""
    whole = needs_all_pods(workload)
    phases = demands(view, workload)
    if not whole:
        phases = [[each] for phase in phases for each in phase]
    for quota in quotas:
        groups = phases
        if "scopes" in quota.spec or "scopeSelector" in quota.spec:
            groups = [[each for each in phase if in_scope(view, quota, each.spec)] for phase in phases]
        found = [
            fault
            for key, (counted, ceiling) in _ceilings(view, quota).items()
            for group in groups
            if _needed(group, counted, whole) * workload.copies > max(ceiling, 0)
            and (fault := _excess(view, workload, quota, key, group, queued))
        ]
        if found:
            yield min(found, key=lambda fault: fault.severity == "warning")


def _ceilings(view: ClusterView, quota: Resource) -> dict[str, tuple[tuple[str, str], int]]:
    def read() -> dict[str, tuple[tuple[str, str], int]]:
        hard = map_at(quota.spec, "hard")
        return {key: (counted, nanos(hard[key])) for key in scarcest_first(hard) if (counted := counted_as(key))}

    return view.remember((_ceilings, quota.identity), read)


def _cost(demand: Demand, counted: tuple[str, str]) -> int:
    side, resource = counted
    if resource == "pods":
        return ONE
    return (demand.requests if side == "requests" else pod_limits(demand.spec)).get(resource, 0)


def _needed(group: Sequence[Demand], counted: tuple[str, str], whole: bool) -> int:
    return sum(_cost(each, counted) * (each.pods.size if whole else 1) for each in group)


def _excess(
    view: ClusterView, workload: Workload, quota: Resource, key: str, group: Sequence[Demand], queued: bool
) -> Fault | None:
    counted, ceiling = _ceilings(view, quota)[key]
    side, resource = counted
    whole = needs_all_pods(workload)
    label = f"{resource} in limits" if side == "limits" else resource
    allows = f"ResourceQuota `{quota.name}` allows {number(resource, ceiling)}"
    largest = max(group, key=lambda each: _cost(each, counted))
    if (one := _cost(largest, counted)) > ceiling:
        message = f"a pod of `{largest.pods.name}` needs {number(resource, one)} {label}; {allows}"
        path = amount_path(largest.pods, resource, (side, "limits"))
        return refused(workload, message, f"ask for less, or have the quota's `{key}` raised", largest.pods, path)
    needed = _needed(group, counted, whole)
    pods = max(group, key=lambda each: _cost(each, counted) * each.pods.size).pods
    if needed > ceiling:
        message = f"needs {number(resource, needed)} {label} at once; {allows}"
        help = f"run fewer or smaller pods, or have the quota's `{key}` raised by {number(resource, needed - ceiling)}"
        return refused(workload, message, help, pods, gang_path(workload, pods, resource))
    if not whole or sum(each.pods.size for each in group) == 1 or queued:
        return None  # the copies take turns
    return crowded(workload, f"{number(resource, needed * workload.copies)} {label}; {allows}", ceiling // needed)


def omissions(view: ClusterView, workload: Workload, quotas: Sequence[Resource]) -> Iterator[Fault | NotChecked]:
    """Containers that leave out what a quota counts."""
    for demand in (each for phase in demands(view, workload) for each in phase):
        if view.cluster.kubernetes >= (1, 34) and _sets_compute(demand.spec):
            continue  # the pod's own `resources` speak for its containers
        admitted = list_at(demand.spec, "initContainers") + list_at(demand.spec, "containers")
        for (path, written), container in zip(demand.pods.containers(), admitted, strict=True):
            resources = map_at(container, "resources")
            missing = {
                counted: quota
                for quota in quotas
                for counted, _ in _ceilings(view, quota).values()
                if counted[1] in _COMPULSORY
                and counted[1] not in map_at(resources, counted[0])
                and counted[1] not in map_at(resources, "limits")
                and in_scope(view, quota, demand.spec)
            }
            if not missing:
                continue
            if not all_in_view(view, "", "LimitRange", workload.namespace):
                yield NotChecked("requests that a quota demands", "a LimitRange that is not in view may supply them")
                return
            fields = quoted(f"{side}.{resource}" for side, resource in sorted(missing))
            by = next(iter(missing.values())).name
            message = f"container `{container.get('name')}` does not set {fields}, which ResourceQuota `{by}` demands"
            help = "set it in the container's resources, or give the namespace a LimitRange with defaults"
            side = min(missing)[0]
            at = (*path, "resources", side) if side in map_at(written, "resources") else (*path, "resources")
            yield refused(workload, message, help, demand.pods, at)


def in_scope(view: ClusterView, quota: Resource, spec: Json) -> bool:
    """Whether a quota counts this pod."""
    scopes = [{"scopeName": name, "operator": "Exists"} for name in list_at(quota.spec, "scopes")]
    return all(_meets(view, scope, spec) for scope in scopes + list_at(quota.spec, "scopeSelector", "matchExpressions"))


def _meets(view: ClusterView, scope: Json, spec: Json) -> bool:
    name = str(dig(scope, "scopeName"))
    if name in ("Terminating", "NotTerminating"):
        return (spec.get("activeDeadlineSeconds") is not None) == (name == "Terminating")
    if name in ("BestEffort", "NotBestEffort"):
        holders = [spec, *list_at(spec, "initContainers"), *list_at(spec, "containers")]
        amounts = (read(each) for each in holders for read in (container_requests, container_limits))
        return any(each.get(resource) for each in amounts for resource in _COMPULSORY) == (name == "NotBestEffort")
    if name == "PriorityClass":
        classes = (
            each.name for each in view.all("scheduling.k8s.io", "PriorityClass") if each.body.get("globalDefault")
        )
        priority = spec.get("priorityClassName") or next(classes, None)
        if not priority and not all_in_view(view, "scheduling.k8s.io", "PriorityClass"):
            return False  # one that is not in view may be the default
        requirement = Requirement("class", f"{scope.get('operator')}", tuple(list_at(scope, "values")))
        return requirement.met_by({"class": priority} if priority else {})
    return name == "CrossNamespacePodAffinity" and any(
        term.get("namespaces") or term.get("namespaceSelector") is not None for term in _affinity_terms(spec)
    )


def _affinity_terms(spec: Json) -> Iterator[Json]:
    for field in ("podAffinity", "podAntiAffinity"):
        affinity = dig(spec, "affinity", field)
        yield from list_at(affinity, "requiredDuringSchedulingIgnoredDuringExecution")
        for preference in list_at(affinity, "preferredDuringSchedulingIgnoredDuringExecution"):
            yield map_at(preference, "podAffinityTerm")


def _sets_compute(spec: Json) -> bool:
    return any(name in _COMPULSORY or name.startswith("hugepages-") for name in container_requests(spec))
