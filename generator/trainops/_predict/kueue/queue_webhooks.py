"""What Kueue's webhooks refuse in a queue, a cohort or a flavor, beyond its CRDs."""

from __future__ import annotations

from trainops._documents.paths import Json, Path, list_at
from trainops._documents.resources import Fault, Resource
from trainops._k8s.quantities import nanos
from trainops._predict.apiserver.validation.combinators import each, record
from trainops._predict.apiserver.validation.context import ValidationContext
from trainops._predict.apiserver.validation.labels import SELECTOR, label_map
from trainops._predict.apiserver.validation.syntax import LABEL_VALUE, QUALIFIED
from trainops._predict.kueue.cohorts import parent_of
from trainops._predict.kueue.releases import kueue_release
from trainops._predict.model.cluster_view import ClusterView
from trainops._text import did_you_mean

_MOST_IN_ALL = 256
_MOST_QUOTAS = 512
_WITHOUT_PARENT = {
    "ClusterQueue": ("the queue is in no cohort", "put the queue in a cohort"),
    "Cohort": ("the cohort has no parent", "set `parentName`"),
}


def queue_faults(view: ClusterView, resource: Resource) -> list[Fault]:
    """Of a ClusterQueue, Cohort or ResourceFlavor."""
    context = ValidationContext(resource, view.cluster.kubernetes, "rejected")
    _SPEC(context, resource.spec, ("spec",))
    if resource.spec.get("concurrentAdmissionPolicy"):
        _concurrent_flavors(context, resource.spec, kueue_release(view.cluster).most_concurrent_flavors)
    return context.faults


def _concurrent_flavors(context: ValidationContext, spec: Json, most: int) -> None:
    for index, group in enumerate(list_at(spec, "resourceGroups")):
        count = len(list_at(group, "flavors"))
        if count > most:
            message = f"with `concurrentAdmissionPolicy` a resource group may have {most} flavors, and has {count}"
            path = ("spec", "resourceGroups", index, "flavors")
            context.refuse(path, message, "list fewer, or remove the policy", on_key=True)


def _groups(context: ValidationContext, groups: list[Json], path: Path) -> None:
    seen: dict[str, set[str]] = {"resource": set(), "flavor": set()}

    def once(what: str, name: str, at: Path) -> None:
        if name in seen[what]:
            remedy = f"keep one: a {what} belongs to a single resource group"
            context.refuse(at, f"the {what} `{name}` is listed twice", remedy)
        seen[what].add(name)

    for index, group in enumerate(groups):
        covered, flavors = list_at(group, "coveredResources"), list_at(group, "flavors")
        for position, name in enumerate(covered):
            QUALIFIED(context, name, (*path, index, "coveredResources", position))
            once("resource", name, (*path, index, "coveredResources", position))
        for position, flavor in enumerate(flavors):
            once("flavor", flavor["name"], (*path, index, "flavors", position, "name"))
            _quotas(context, list_at(flavor, "resources"), covered, (*path, index, "flavors", position, "resources"))
        if (count := len(covered) * len(flavors)) > _MOST_QUOTAS:
            message = f"a resource group may have {_MOST_QUOTAS} pairs of flavor and resource, and has {count}"
            context.refuse((*path, index, "flavors"), message, "split the group or the queue", on_key=True)
    for what, listed in seen.items():
        if len(listed) > _MOST_IN_ALL:
            message = f"the resource groups may have {_MOST_IN_ALL} {what}s in all, and have {len(listed)}"
            context.refuse(path, message, "split the queue", on_key=True)


def _quotas(context: ValidationContext, quotas: list[Json], covered: list[str], path: Path) -> None:
    listed = [quota["name"] for quota in quotas]
    if stray := next((name for name in listed if name not in covered), None):
        remedy = did_you_mean(stray, covered, "list the same resources here as in `coveredResources`")
        context.refuse((*path, listed.index(stray), "name"), f"the group does not cover `{stray}`", remedy)
    elif listed != covered and len(listed) == len(covered):
        index = next(index for index, name in enumerate(listed) if name != covered[index])
        message = f"the flavor has `{listed[index]}` where `coveredResources` has `{covered[index]}`"
        context.refuse((*path, index, "name"), message, "list the resources in the same order in both")
    for index, quota in enumerate(quotas):
        _amounts(context, quota, (*path, index))


def _amounts(context: ValidationContext, quota: Json, path: Path) -> None:
    is_queue = context.holder.kind == "ClusterQueue"
    for field in ("nominalQuota", "borrowingLimit", "lendingLimit"):
        if quota.get(field) is None:
            continue
        if nanos(quota[field]) < 0:
            context.refuse((*path, field), f"`{field}` is negative", "write 0 or more")
        elif field != "nominalQuota" and not parent_of(context.holder):
            lack, remedy = _WITHOUT_PARENT[context.holder.kind]
            context.refuse(
                (*path, field), f"`{field}` is set, and {lack}", f"{remedy}, or remove the limit", on_key=True
            )
        elif field == "lendingLimit" and is_queue and nanos(quota[field]) > nanos(quota["nominalQuota"]) >= 0:
            message = f"`lendingLimit` ({quota[field]}) is above `nominalQuota` ({quota['nominalQuota']})"
            context.refuse((*path, field), message, "lower it, or remove it to lend all")


def _checks_name_own_flavors(context: ValidationContext, spec: Json, path: Path) -> None:
    own = [flavor["name"] for group in list_at(spec, "resourceGroups") for flavor in list_at(group, "flavors")]
    where = ("admissionChecksStrategy", "admissionChecks")
    for index, check in enumerate(list_at(spec, *where)):
        for position, name in enumerate(list_at(check, "onFlavors")):
            if name not in own:
                remedy = did_you_mean(name, own, "name a flavor of its `resourceGroups`")
                at = (*path, *where, index, "onFlavors", position)
                context.refuse(at, f"the queue has no flavor `{name}`", remedy)


def _distinct_taints(context: ValidationContext, taints: list[Json], path: Path) -> None:
    keys = [(taint["key"], taint["effect"]) for taint in taints]
    for index, (key, effect) in enumerate(keys):
        if (key, effect) in keys[:index]:
            context.refuse((*path, index, "key"), f"the taint `{key}:{effect}` is listed twice", "keep one")


def _weight(context: ValidationContext, weight: object, path: Path) -> None:
    if nanos(weight) < 0:
        context.refuse(path, "`weight` is negative", "write 0 or more; the default is 1")


_TAINT = record({"key": QUALIFIED, "value": LABEL_VALUE})
_SPEC = record(
    {
        "resourceGroups": _groups,
        "namespaceSelector": SELECTOR,
        "fairSharing": record({"weight": _weight}),
        "nodeLabels": label_map,
        "nodeTaints": each(_TAINT, _distinct_taints),
        "tolerations": each(_TAINT),
    },
    _checks_name_own_flavors,
)
