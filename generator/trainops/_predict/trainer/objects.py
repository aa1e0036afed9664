"""Trainer's controller: from a draft to the objects that it applies."""

from __future__ import annotations

from collections.abc import Iterable
from functools import cache
from importlib import import_module
from typing import NamedTuple, Protocol, cast

from trainops._documents.origins import assign, derive, key_in
from trainops._documents.paths import Json, map_at, without
from trainops._documents.resources import Fault
from trainops._k8s.pods import POD_SPEC
from trainops._predict.apiserver.encoding import job_env, quantities
from trainops._predict.jobset.defaults import API_VERSION, with_jobset_defaults
from trainops._predict.trainer.jobset_builder import NODE, JobSetBuilder, ReplicatedJob, credited, upsert
from trainops._predict.trainer.plugins.common import add_job_env

INITIALIZERS = {"dataset-initializer": "dataset", "model-initializer": "model"}


class Framework(Protocol):
    def refusals(self, builder: JobSetBuilder) -> Iterable[Fault]: ...
    def apply(self, builder: JobSetBuilder) -> Iterable[Fault]: ...


class Built(NamedTuple):
    objects: list[Json]  # the JobSet first; none if there are failures
    failures: list[Fault]


def framework_of(builder: JobSetBuilder) -> Framework:
    return _framework(f"{builder.framework or 'plain'}")


@cache
def _framework(name: str) -> Framework:
    return cast(Framework, import_module(f"trainops._predict.trainer.plugins.{name}"))


def build(builder: JobSetBuilder) -> Built:
    """Uses the draft up."""
    failures = list(framework_of(builder).apply(builder))
    if failures:
        return Built([], failures)
    for step in builder.steps:
        if step.ancestor in INITIALIZERS:
            _set_initializer(builder, step, step.ancestor)
        elif step.ancestor == "trainer":
            _set_trainer(builder, step)
        if step.ancestor == "trainer" or _is_worker_like_launcher(builder, step):
            add_job_env(builder, step.container(NODE) if builder.has_trainer else None)
            if "resourcesPerNode" in builder.trainer:
                _set_resources(builder, step)
    groups: list[Json] = []
    pod_metadata: Json = {}
    if builder.gang_policy is not None:
        from trainops._predict.trainer.plugins import gang_scheduling as gangs

        groups = list(gangs.pod_groups(builder, [_pod_for_gang(builder, step) for step in builder.steps]))
        pod_metadata = gangs.pod_metadata(builder)
    return Built([_jobset(builder, pod_metadata), *groups, *builder.extras], [])


def _is_worker_like_launcher(builder: JobSetBuilder, step: ReplicatedJob) -> bool:
    return (
        step.name == NODE and builder.release.mpi_workers_follow_job and bool(builder.policy.get("runLauncherAsNode"))
    )


def _set_initializer(builder: JobSetBuilder, step: ReplicatedJob, ancestor: str) -> None:
    settings = map_at(builder.spec, "initializer", INITIALIZERS[ancestor])
    if not settings or (container := step.container(ancestor)) is None:
        return
    if "storageUri" in settings:
        uri = settings["storageUri"]
        upsert(container, "env", [credited({"name": "STORAGE_URI", "value": uri}, uri)])
    upsert(container, "env", job_env(settings.get("env", [])))
    if "secretRef" in settings:
        source = {key_in(settings, "secretRef"): {"name": "", **settings["secretRef"]}}
        container["envFrom"] = [*container.get("envFrom", ()), source]


def _set_trainer(builder: JobSetBuilder, step: ReplicatedJob) -> None:
    if builder.trainer_job and builder.release.trainer_jobs_share_count:
        step.count = builder.trainer_job.count
    if not builder.has_trainer or (container := step.container(NODE)) is None:
        return
    if "image" in builder.trainer:
        assign(container, key_in(builder.trainer, "image"), builder.trainer["image"])
    for field, words in (("command", builder.command), ("args", builder.args)):
        if words:
            assign(container, key_in(builder.trainer, field), words)
        elif words is not None:
            container.pop(field, None)


def _set_resources(builder: JobSetBuilder, step: ReplicatedJob) -> None:
    container = step.container(NODE)
    written = builder.trainer["resourcesPerNode"]
    asked = {side: quantities(amounts) for side, amounts in written.items() if side in ("limits", "requests")}
    if container is None:
        return
    if not builder.release.merges_resources:
        if asked:
            assign(container, derive("resources", key_in(builder.trainer, "resourcesPerNode")), asked)
    elif builder.ml_policy is not None:
        resources = without(container.get("resources", {}), "claims")
        for side, amounts in asked.items():
            merged = dict(resources.get(side, ()))
            for name, amount in amounts.items():
                assign(merged, name, amount)
            if merged:
                resources[side] = merged
        container["resources"] = resources


def _pod_for_gang(builder: JobSetBuilder, step: ReplicatedJob) -> Json:
    """Older releases add up a gang's requests before `resourcesPerNode` has reached some or all of its pods."""
    if builder.release.merges_resources:
        return step.pod
    pod = map_at(step.job, *POD_SPEC)
    resources = builder.trainer.get("resourcesPerNode")
    counted = builder.release.gang_counts_job_resources and step.ancestor == "trainer" and builder.ml_policy is not None
    if resources is None or not counted:
        return pod
    containers = [
        {**each, "resources": resources} if each["name"] == NODE else each for each in pod.get("containers", ())
    ]
    return {**pod, "containers": containers}


def _jobset(builder: JobSetBuilder, pod_metadata: Json) -> Json:
    spec = dict(builder.template["spec"])
    if builder.steps:
        spec["replicatedJobs"] = [_replicated_job(builder, step, pod_metadata) for step in builder.steps]
    spec.pop("suspend", None)
    spec[key_in(builder.spec, "suspend")] = builder.spec.get("suspend", False)
    metadata = builder.metadata() | builder.template["metadata"]
    return with_jobset_defaults({"apiVersion": API_VERSION, "kind": "JobSet", "metadata": metadata, "spec": spec})


def _replicated_job(builder: JobSetBuilder, step: ReplicatedJob, pod_metadata: Json) -> Json:
    job = dict(step.job)
    if job.setdefault("replicas", 1) != 1 and (step.ancestor == "trainer" or step.ancestor in INITIALIZERS):
        assign(job, "replicas", derive(1, step.ancestor))
    if builder.release.has_job_groups:
        job.setdefault("groupName", "default")
    template = job["template"] = dict(job.get("template", ()))
    template.setdefault("metadata", {})
    spec = template["spec"] = dict(template.get("spec", ()))
    assign(spec, "parallelism", step.count)
    assign(spec, "completions", step.count)
    pod = spec["template"] = dict(spec.get("template", ()))
    metadata = pod["metadata"] = dict(pod.get("metadata", ()))
    for field, added in pod_metadata.items():
        metadata[field] = dict(metadata.get(field, ()))
        for key, value in added.items():
            assign(metadata[field], key, value)
    pod["spec"] = step.pod
    return job
