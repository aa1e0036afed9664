"""Gang scheduling: the PodGroups of coscheduling and Volcano."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from trainops._documents.origins import derive, key_in
from trainops._documents.paths import Json, list_at, map_at
from trainops._documents.resources import Fault
from trainops._k8s.pods import POD_SPEC
from trainops._k8s.quantities import Quantity, nanos, parse_quantity
from trainops._k8s.requests import Amounts, at_peak
from trainops._k8s.scheduling import VOLCANO_QUEUE
from trainops._predict.trainer.jobset_builder import JobSetBuilder, ReplicatedJob, attributed
from trainops._predict.trainer.runtime import NODE, TRAINER_STEP

_SYSTEM_CLASSES = ("system-cluster-critical", "system-node-critical")


def refusals(builder: JobSetBuilder) -> Iterator[Fault]:
    if "volcano" not in builder.gang_policy:
        return
    if _volcano_queue(builder) == "":
        message = "the name of the Volcano queue is empty"
        remedy = "name a queue, or remove the annotation"
        path = ("metadata", "annotations", VOLCANO_QUEUE)
        yield Fault(message, remedy, builder.patched_template, path, "empty-volcano-queue", "rejected")
    if not builder.release.volcano_reads_priority_classes:
        yield from _priority_class_refusals(builder)


def _priority_class_refusals(builder: JobSetBuilder) -> Iterator[Fault]:
    job = next((job for job in builder.jobs if "priorityClassName" in job.pod), None)
    if job and job.pod["priorityClassName"] not in _SYSTEM_CLASSES:
        message = "with Volcano, Trainer's webhook looks up the PriorityClass, lacks the permission, and times out"
        remedy = "remove it; or let Trainer's controller list and watch PriorityClasses, and waive this rule"
        path = (*job.pod_path, "priorityClassName")
        yield Fault(message, remedy, builder.patched_template, path, "volcano-priority-class", "rejected")


def pod_metadata(builder: JobSetBuilder) -> Json:
    """What ties each pod to its group."""
    if "podGroupPolicy" not in builder.runtime_spec:
        return {}
    policy = builder.gang_policy
    metadata = {}
    if "coscheduling" in policy or builder.release.any_gang_policy_labels_pods:
        metadata["labels"] = attributed({"scheduling.x-k8s.io/pod-group": builder.name}, key_in(policy, "coscheduling"))
    if "volcano" in policy:
        metadata["annotations"] = attributed({"scheduling.k8s.io/group-name": builder.name}, key_in(policy, "volcano"))
    return metadata


def pod_groups(builder: JobSetBuilder) -> Iterator[Json]:
    if "coscheduling" in builder.gang_policy:
        timeout = builder.gang_policy["coscheduling"].get("scheduleTimeoutSeconds", 60)
        yield _pod_group(builder, "coscheduling", "scheduling.x-k8s.io/v1alpha1", {"scheduleTimeoutSeconds": timeout})
    is_withheld = builder.release.volcano_skips_suspended_jobs and builder.spec.get("suspend")
    if "volcano" in builder.gang_policy and not is_withheld:
        yield _pod_group(builder, "volcano", "scheduling.volcano.sh/v1beta1", _volcano_settings(builder))


def _pod_group(builder: JobSetBuilder, scheduler: str, api_version: str, settings: Json) -> Json:
    members = sum(job.count for job in builder.jobs)
    if builder.trainer_job:
        members = derive(members, builder.trainer_job.count)
    spec = {"minMember": members, "minResources": _total_requests(builder), **settings}
    body = {"apiVersion": api_version, "kind": "PodGroup", "metadata": builder.metadata(), "spec": spec}
    return attributed(body, key_in(builder.gang_policy, scheduler))


def _volcano_queue(builder: JobSetBuilder) -> str:
    queue: str = map_at(builder.template, "metadata", "annotations").get(VOLCANO_QUEUE, "default")
    return queue


def _volcano_settings(builder: JobSetBuilder) -> Json:
    settings: Json = {"queue": _volcano_queue(builder)}
    for job in builder.jobs:
        if "priorityClassName" in job.pod:  # the last one wins
            settings["priorityClassName"] = job.pod["priorityClassName"]
    topology = builder.gang_policy["volcano"].get("networkTopology")
    if topology is not None:
        settings["networkTopology"] = {key: topology[key] for key in ("mode", "highestTierAllowed") if key in topology}
    return settings


def _total_requests(builder: JobSetBuilder) -> Json:
    totals: Amounts = {}
    first_terms: Json = {}  # Go spells a sum in the units of its first term
    for job in builder.jobs:
        pod = _pod_as_counted(builder, job)
        for name, amount in _pod_requests(pod).items():
            if not totals.get(name):
                first_terms[name] = _as_written(pod, name, amount)
            totals[name] = totals.get(name, 0) + amount * job.count
    return {name: _spelt_like(total, first_terms[name]) for name, total in totals.items()}


def _pod_as_counted(builder: JobSetBuilder, job: ReplicatedJob) -> Json:
    """Older releases add up a gang's requests before `resourcesPerNode` has reached some or all of its pods."""
    if builder.release.merges_resources:
        return job.pod
    pod = map_at(job.body, *POD_SPEC)
    resources = builder.trainer.get("resourcesPerNode")
    if resources is None or not builder.release.gang_counts_job_resources:
        return pod
    if job.step != TRAINER_STEP or builder.ml_policy is None:
        return pod
    containers = []
    for container in pod.get("containers", ()):
        if container["name"] == NODE:
            container = {**container, "resources": resources}
        containers.append(container)
    return {**pod, "containers": containers}


def _pod_requests(pod: Json) -> Amounts:
    amounts = at_peak(pod, _requests) | _requests(pod)
    for name, overhead in map_at(pod, "overhead").items():
        amounts[name] = amounts.get(name, 0) + nanos(overhead)
    return amounts


def _requests(holder: Json) -> Amounts:
    """As written: a limit does not stand in for a request until there is a Pod."""
    return {name: nanos(amount) for name, amount in map_at(holder, "resources", "requests").items()}


def _as_written(pod: Json, name: str, amount: int) -> Any:
    """The quantity that gives a pod's request its units: one that is all of it, or else the first that is not zero."""
    holders = [pod, *list_at(pod, "containers"), *list_at(pod, "initContainers")]
    written = [map_at(holder, "resources", "requests") for holder in holders] + [map_at(pod, "overhead")]
    terms = [amounts[name] for amounts in written if name in amounts]
    whole_amount = next((term for term in terms if nanos(term) == amount), None)
    return whole_amount or next(filter(nanos, terms), terms[0])


def _spelt_like(total: int, model: Any) -> str:
    style = (parse_quantity(model) or Quantity(0)).style
    return derive(str(Quantity(total, style)), model)
