"""What Kueue's webhooks refuse, beyond its CRDs."""

from __future__ import annotations

import re
from collections.abc import Iterator

from trainops._documents.paths import Json, Path, dig, list_at, map_at
from trainops._documents.resources import Fault, Resource
from trainops._k8s import names
from trainops._k8s.kinds import KUEUE
from trainops._k8s.quantities import nanos
from trainops._predict.apiserver.validation.combinators import each, record
from trainops._predict.apiserver.validation.context import ValidationContext
from trainops._predict.apiserver.validation.labels import SELECTOR, label_map
from trainops._predict.apiserver.validation.syntax import LABEL_VALUE, QUALIFIED
from trainops._predict.kueue.cohorts import parent_of
from trainops._predict.kueue.local_queues import QUEUE_LABEL, is_job, label_path, queue_of
from trainops._predict.model.cluster_view import ClusterView
from trainops._predict.model.workload import Workload
from trainops._text import did_you_mean, quoted

_MOST_IN_ALL, _MOST_PAIRS = 256, 512
_DEADLINE = f"{KUEUE}/max-exec-time-seconds"
_MODES = tuple(f"{KUEUE}/podset-{mode}-topology" for mode in ("required", "preferred", "unconstrained"))


def queue_faults(view: ClusterView, resource: Resource) -> list[Fault]:
    """Of a ClusterQueue, Cohort or ResourceFlavor."""
    review = ValidationContext(resource, view.cluster.kubernetes, "rejected")
    _SPEC(review, resource.spec, ("spec",))
    return review.faults


def job_faults(workload: Workload) -> Iterator[Fault]:
    job = workload.job
    if (queue := queue_of(workload)) and (problem := names.dns_subdomain_problem(queue)):
        message = f"the queue name `{queue}` {problem}"
        yield Fault(message, "name one of the namespace's LocalQueues", job, label_path(workload, QUEUE_LABEL))
    seconds = dig(job.body, *label_path(workload, _DEADLINE))
    if is_job(workload) and isinstance(seconds, str) and not re.fullmatch("0*[1-9][0-9]{0,17}", seconds):
        message = f"`{_DEADLINE}` must be a whole number above zero, and is `{seconds}`"
        yield Fault(message, 'write seconds, such as "86400" for a day', job, label_path(workload, _DEADLINE))
    for pods in workload.pod_sets:
        modes = [key for key in map_at(pods.template, "metadata", "annotations") if key in _MODES]
        if len(modes) > 1:
            message = f"the pods have {quoted(modes)}, and Kueue allows only one of them"
            path = (*pods.path, "metadata", "annotations", modes[-1])
            yield Fault(message, "keep one; those of the runtime and of patches add up", pods.holder, path, on_key=True)


def _groups(review: ValidationContext, groups: list[Json], path: Path) -> None:
    seen: dict[str, set[str]] = {"resource": set(), "flavor": set()}

    def once(what: str, name: str, at: Path) -> None:
        if name in seen[what]:
            remedy = f"keep one: a {what} belongs to a single resource group"
            review.refuse(at, f"the {what} `{name}` is listed twice", remedy)
        seen[what].add(name)

    for index, group in enumerate(groups):
        covered, flavors = list_at(group, "coveredResources"), list_at(group, "flavors")
        for position, name in enumerate(covered):
            QUALIFIED(review, name, (*path, index, "coveredResources", position))
            once("resource", name, (*path, index, "coveredResources", position))
        for position, flavor in enumerate(flavors):
            once("flavor", flavor["name"], (*path, index, "flavors", position, "name"))
            _quotas(review, list_at(flavor, "resources"), covered, (*path, index, "flavors", position, "resources"))
        if (pairs := len(covered) * len(flavors)) > _MOST_PAIRS:
            message = f"a resource group may have {_MOST_PAIRS} pairs of flavor and resource, and has {pairs}"
            review.refuse((*path, index, "flavors"), message, "split the group or the queue", on_key=True)
    for what, listed in seen.items():
        if len(listed) > _MOST_IN_ALL:
            message = f"the resource groups may have {_MOST_IN_ALL} {what}s in all, and have {len(listed)}"
            review.refuse(path, message, "split the queue", on_key=True)


def _quotas(review: ValidationContext, quotas: list[Json], covered: list[str], path: Path) -> None:
    listed = [quota["name"] for quota in quotas]
    if stray := next((name for name in listed if name not in covered), None):
        remedy = did_you_mean(stray, covered, "list the same resources here as in `coveredResources`")
        review.refuse((*path, listed.index(stray), "name"), f"the group does not cover `{stray}`", remedy)
    elif listed != covered and len(listed) == len(covered):
        index = next(index for index, name in enumerate(listed) if name != covered[index])
        message = f"the flavor has `{listed[index]}` where `coveredResources` has `{covered[index]}`"
        review.refuse((*path, index, "name"), message, "list the resources in the same order in both")
    for index, quota in enumerate(quotas):
        _amounts(review, quota, (*path, index))


def _amounts(review: ValidationContext, quota: Json, path: Path) -> None:
    is_queue = review.holder.kind == "ClusterQueue"
    for field in ("nominalQuota", "borrowingLimit", "lendingLimit"):
        if quota.get(field) is None:
            continue
        if nanos(quota[field]) < 0:
            review.refuse((*path, field), f"`{field}` is negative", "write 0 or more")
        elif field != "nominalQuota" and not parent_of(review.holder):
            lack = "the queue is in no cohort" if is_queue else "the cohort has no parent"
            remedy = f"{'put the queue in a cohort' if is_queue else 'set `parentName`'}, or remove the limit"
            review.refuse((*path, field), f"`{field}` is set, and {lack}", remedy, on_key=True)
        elif field == "lendingLimit" and is_queue and nanos(quota[field]) > nanos(quota["nominalQuota"]) >= 0:
            message = f"`lendingLimit` ({quota[field]}) is above `nominalQuota` ({quota['nominalQuota']})"
            review.refuse((*path, field), message, "lower it, or remove it to lend all")


def _checks_name_own_flavors(review: ValidationContext, spec: Json, path: Path) -> None:
    own = [flavor["name"] for group in list_at(spec, "resourceGroups") for flavor in list_at(group, "flavors")]
    where = ("admissionChecksStrategy", "admissionChecks")
    for index, check in enumerate(list_at(spec, *where)):
        for position, name in enumerate(list_at(check, "onFlavors")):
            if name not in own:
                remedy = did_you_mean(name, own, "name a flavor of its `resourceGroups`")
                at = (*path, *where, index, "onFlavors", position)
                review.refuse(at, f"the queue has no flavor `{name}`", remedy)


def _distinct_taints(review: ValidationContext, taints: list[Json], path: Path) -> None:
    keys = [(taint["key"], taint["effect"]) for taint in taints]
    for index, (key, effect) in enumerate(keys):
        if (key, effect) in keys[:index]:
            review.refuse((*path, index, "key"), f"the taint `{key}:{effect}` is listed twice", "keep one")


def _weight(review: ValidationContext, weight: object, path: Path) -> None:
    if nanos(weight) < 0:
        review.refuse(path, "`weight` is negative", "write 0 or more; the default is 1")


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
