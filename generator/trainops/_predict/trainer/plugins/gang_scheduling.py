"""Gang scheduling: the PodGroups of coscheduling and Volcano."""

from __future__ import annotations

from collections.abc import Iterator

from trainops._documents.origins import derive, key_in
from trainops._documents.paths import Json, list_at, map_at
from trainops._documents.resources import Fault
from trainops._k8s.pods import POD_SPEC
from trainops._k8s.quantities import Quantity, nanos, parse_quantity
from trainops._k8s.requests import Amounts, at_peak
from trainops._predict.trainer.jobset_builder import JobSetBuilder, credited

_QUEUE = "scheduling.volcano.sh/queue-name"
_SYSTEM_CLASSES = ("system-cluster-critical", "system-node-critical")


def refusals(builder: JobSetBuilder) -> Iterator[Fault]:
    if "volcano" not in (builder.gang_policy or ()):
        return
    if map_at(builder.template, "metadata", "annotations").get(_QUEUE) == "":
        message, remedy = "the name of the Volcano queue is empty", "name a queue, or remove the annotation"
        yield Fault(
            message, remedy, builder.merged, ("metadata", "annotations", _QUEUE), "empty-volcano-queue", "rejected"
        )
    step = next((step for step in builder.steps if "priorityClassName" in step.pod), None)
    if step and step.pod["priorityClassName"] not in _SYSTEM_CLASSES:
        message = "with Volcano, Trainer's webhook looks up the PriorityClass, lacks the permission, and times out"
        remedy = "remove it; or let Trainer's controller list and watch PriorityClasses, and waive this rule"
        path = (*step.path, *POD_SPEC, "priorityClassName")
        yield Fault(message, remedy, builder.merged, path, "volcano-priority-class", "rejected")


def pod_metadata(builder: JobSetBuilder) -> Json:
    """What ties each pod to its group."""
    policy, metadata = builder.gang_policy or {}, {}
    if "coscheduling" in policy or builder.release.any_gang_policy_labels_pods:
        metadata["labels"] = credited({"scheduling.x-k8s.io/pod-group": builder.name}, key_in(policy, "coscheduling"))
    if "volcano" in policy:
        metadata["annotations"] = credited({"scheduling.k8s.io/group-name": builder.name}, key_in(policy, "volcano"))
    return metadata


def pod_groups(builder: JobSetBuilder, pods: list[Json]) -> Iterator[Json]:
    """`pods` has each step's pod spec, as Trainer sees it when it adds up requests."""
    policy = builder.gang_policy or {}
    members = derive(
        sum(step.count for step in builder.steps), builder.trainer_job.count if builder.trainer_job else None
    )
    size = {"minMember": members, "minResources": _resources(builder, pods)}

    def group(scheduler: str, api_version: str, spec: Json) -> Json:
        body = {"apiVersion": api_version, "kind": "PodGroup", "metadata": builder.metadata(), "spec": size | spec}
        return credited(body, key_in(policy, scheduler))

    if "coscheduling" in policy:
        timeout = policy["coscheduling"].get("scheduleTimeoutSeconds", 60)
        yield group("coscheduling", "scheduling.x-k8s.io/v1alpha1", {"scheduleTimeoutSeconds": timeout})
    if "volcano" in policy:
        spec = {"queue": map_at(builder.template, "metadata", "annotations").get(_QUEUE, "default")}
        if classes := [pod["priorityClassName"] for pod in pods if "priorityClassName" in pod]:
            spec["priorityClassName"] = classes[-1]
        if (topology := policy["volcano"].get("networkTopology")) is not None:
            spec["networkTopology"] = {key: topology[key] for key in ("mode", "highestTierAllowed") if key in topology}
        yield group("volcano", "scheduling.volcano.sh/v1beta1", spec)


def _resources(builder: JobSetBuilder, pods: list[Json]) -> Json:
    totals: Amounts = {}
    models: Json = {}  # a sum is spelt in the units of its first term
    for step, pod in zip(builder.steps, pods, strict=True):
        holders = [pod, *list_at(pod, "containers"), *list_at(pod, "initContainers")]
        written = [map_at(holder, "resources", "requests") for holder in holders] + [map_at(pod, "overhead")]
        amounts = at_peak(pod, _requests) | _requests(pod)
        for name, overhead in written[-1].items():
            amounts[name] = amounts.get(name, 0) + nanos(overhead)
        for name, amount in amounts.items():
            if not totals.get(name):
                terms = [each[name] for each in written if name in each]
                alone = (term for term in terms if nanos(term) == amount)
                models[name] = next(alone, None) or next(filter(nanos, terms), terms[0])
            totals[name] = totals.get(name, 0) + amount * step.count
    spelt = {
        name: Quantity(total, (parse_quantity(models[name]) or Quantity(0)).style) for name, total in totals.items()
    }
    return {name: derive(str(total), models[name]) for name, total in spelt.items()}


def _requests(holder: Json) -> Amounts:
    """As written: a limit does not stand in for a request until there is a Pod."""
    return {name: nanos(amount) for name, amount in map_at(holder, "resources", "requests").items()}
