"""A runtime's `spec.scheduling`: a Workload, and one of Kubernetes' own PodGroups for each group of jobs."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from trainops._documents.origins import key_in
from trainops._documents.paths import Json, list_at
from trainops._documents.resources import Fault
from trainops._predict.jobset.names import LABEL_LENGTH
from trainops._predict.model.releases import SCHEDULING_GATE
from trainops._predict.trainer.jobset_builder import JobSetBuilder, ReplicatedJob, attributed
from trainops._predict.trainer.plugins.device_claims import pod_claim_paths

_API_VERSION = "scheduling.k8s.io/v1beta1"
_HASH_LENGTH = 10
_COPIED = ("schedulingConstraints", "disruptionMode", "resourceClaims")


class _Group(NamedTuple):
    name: str  # of its template in the Workload
    jobs: list[ReplicatedJob]
    settings: Json


def scheduling_of(builder: JobSetBuilder) -> Json | None:
    """None if the runtime has none, or Trainer does not act on it."""
    if SCHEDULING_GATE not in builder.release.gates_on:
        return None
    return builder.runtime_spec.get("scheduling")


def refusals(builder: JobSetBuilder) -> Iterator[Fault]:
    entries = list_at(scheduling_of(builder), "replicatedJobs")
    if not any(list_at(entry, "job", "resourceClaims") for entry in entries):
        return
    for path in pod_claim_paths(builder.train_job, builder.release):
        message = f"the runtime's `scheduling` has claims that its pods share, so a job may not set `{path[-1]}`"
        remedy = "remove it, and declare the claim in the runtime"
        yield Fault(message, remedy, builder.train_job, path, "invalid-pod-group", "rejected", on_key=True)


def apply(builder: JobSetBuilder) -> list[Json]:
    """Puts each pod in its group. Returns the Workload and the PodGroups, which a suspended job lacks."""
    scheduling = scheduling_of(builder)
    if scheduling is None or not builder.jobs:
        return []
    source = key_in(builder.runtime_spec, "scheduling")
    workload = _with_hash(builder.name)
    templates, pod_groups = [], []
    for index, group in enumerate(_groups(builder, scheduling)):
        name = _pod_group_name(builder, workload, group, index)
        for job in group.jobs:
            job.pod.update(attributed({"schedulingGroup": {"podGroupName": name}}, source))
        spec = _group_spec(group)
        templates.append({"name": group.name, **spec})
        reference = {"workloadName": workload, "templateName": group.name}
        pod_groups.append(_object(builder, "PodGroup", name, {"workloadRef": reference, **spec}))
    if builder.spec.get("suspend"):
        return []
    owner = {"apiGroup": "trainer.kubeflow.org", "kind": "TrainJob", "name": builder.name}
    spec = {"controllerRef": owner, "podGroupTemplates": templates}
    return attributed([_object(builder, "Workload", workload, spec), *pod_groups], source)


def _groups(builder: JobSetBuilder, scheduling: Json) -> Iterator[_Group]:
    entries = list_at(scheduling, "replicatedJobs")
    if not entries:
        yield _Group(builder.name, builder.jobs, scheduling)
    for index, entry in enumerate(entries):
        targets = entry["targetReplicatedJobs"]
        jobs = [job for job in builder.jobs if job.name in targets]
        if not jobs:
            continue  # the runtime has its finding
        if "job" in entry:
            yield _Group(f"{targets[0]}-0", jobs, entry["job"])
            continue
        name = f"{index}-{'-'.join(targets)}"
        if len(name) > LABEL_LENGTH:
            name = _with_hash(name)
        yield _Group(name, jobs, entry)


def _group_spec(group: _Group) -> Json:
    policy = group.settings.get("schedulingPolicy", {})
    if "basic" not in policy:
        policy = {"gang": {"minCount": _gang_size(group.jobs)}}
    spec = {"schedulingPolicy": policy}
    spec |= {field: value for field, value in group.settings.items() if field in _COPIED}
    if priority := group.jobs[0].pod.get("priorityClassName"):
        spec["priorityClassName"] = priority
    return spec


def _gang_size(jobs: list[ReplicatedJob]) -> int:
    """A job that waits for another of the gang is not counted, since it could never start."""
    names = {job.name for job in jobs}
    size = 0
    for job in jobs:
        if names.isdisjoint(awaited["name"] for awaited in job.body.get("dependsOn", ())):
            size += job.count
    return size


def _pod_group_name(builder: JobSetBuilder, workload: str, group: _Group, index: int) -> str:
    if group.name == builder.name:
        return _with_hash(workload)
    return _with_hash(f"{workload}-{group.name}", f"{index}")


def _with_hash(name: str, mark: str = "") -> str:
    """Trainer's hash depends on the job's UID, so `x` stands in for it. `mark` keeps shortened names apart."""
    return f"{name[: LABEL_LENGTH - 1 - _HASH_LENGTH]}-{mark.rjust(_HASH_LENGTH, 'x')}"


def _object(builder: JobSetBuilder, kind: str, name: str, spec: Json) -> Json:
    return {"apiVersion": _API_VERSION, "kind": kind, "metadata": builder.metadata() | {"name": name}, "spec": spec}
