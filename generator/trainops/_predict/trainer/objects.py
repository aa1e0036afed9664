"""From a builder to the objects that Trainer's controller applies."""

from __future__ import annotations

from typing import NamedTuple

from trainops._documents.origins import assign, derive, key_in
from trainops._documents.paths import Json, map_at, without
from trainops._documents.resources import Fault
from trainops._predict.apiserver.encoding import job_env, quantities
from trainops._predict.jobset.defaults import API_VERSION, with_jobset_defaults
from trainops._predict.trainer.jobset_builder import JobSetBuilder, ReplicatedJob, attributed, upsert
from trainops._predict.trainer.plugins import device_claims, gang_scheduling, job_status, replicas, workload_scheduling
from trainops._predict.trainer.plugins.common import add_job_env
from trainops._predict.trainer.plugins.registry import framework_plugin
from trainops._predict.trainer.runtime import INITIALIZERS, NODE, TRAINER_STEP


class Built(NamedTuple):
    objects: list[Json]  # the JobSet first; none if there are failures
    failures: list[Fault]


def build(builder: JobSetBuilder) -> Built:
    """A builder can be built only once."""
    failures = list(framework_plugin(builder).apply(builder)) or list(replicas.failures(builder))
    if failures:
        return Built([], failures)
    for job in builder.jobs:
        _apply_train_job(builder, job)
    job_status.apply(builder)
    groups = [*gang_scheduling.pod_groups(builder), *workload_scheduling.apply(builder)]
    return Built([_jobset(builder), *groups, *builder.extras], [])


def _apply_train_job(builder: JobSetBuilder, job: ReplicatedJob) -> None:
    """`spec.initializer` and `spec.trainer` go to the jobs that are labelled with their step, and to MPI's workers."""
    if job.step in INITIALIZERS:
        _set_initializer(builder, job, job.step)
    elif job.step == TRAINER_STEP:
        if builder.trainer_job and builder.release.trainer_jobs_share_count:
            job.count = builder.trainer_job.count
    elif not builder.is_mpi_worker(job):
        return
    container = job.container(NODE)
    if container is None:
        return
    if "image" in builder.trainer and builder.gets_job_image(job):
        assign(container, key_in(builder.trainer, "image"), builder.trainer["image"])
    if job.step == TRAINER_STEP:
        _set_command(builder, container)
    if builder.gets_job_env(job):
        add_job_env(builder, container)
    if builder.gets_job_resources(job):
        _set_resources(builder, container)
        device_claims.apply(builder, job, container)


def _set_initializer(builder: JobSetBuilder, job: ReplicatedJob, step: str) -> None:
    settings = map_at(builder.spec, "initializer", INITIALIZERS[step])
    if not settings:
        return
    container = job.container(step)
    if container is None:
        return
    if "storageUri" in settings:
        uri = settings["storageUri"]
        upsert(container, "env", [attributed({"name": "STORAGE_URI", "value": uri}, uri)])
    upsert(container, "env", job_env(settings.get("env", []), builder.release.keeps_file_key_refs))
    if "secretRef" in settings:
        source = {key_in(settings, "secretRef"): {"name": "", **settings["secretRef"]}}
        container["envFrom"] = [*container.get("envFrom", ()), source]


def _set_command(builder: JobSetBuilder, container: Json) -> None:
    for field, words in (("command", builder.command), ("args", builder.args)):
        if words:
            assign(container, key_in(builder.trainer, field), words)
        elif words is not None:  # an empty list clears the runtime's
            container.pop(field, None)


def _set_resources(builder: JobSetBuilder, container: Json) -> None:
    written = builder.trainer.get("resourcesPerNode")
    if written is None:
        return
    asked = {side: quantities(amounts) for side, amounts in written.items() if side in ("limits", "requests")}
    if builder.release.merges_resources:
        kept = container.get("resources", {})
        if not builder.release.keeps_claims:
            kept = without(kept, "claims")
        container["resources"] = _merged_resources(kept, asked)
    elif asked:
        assign(container, derive("resources", key_in(builder.trainer, "resourcesPerNode")), asked)


def _merged_resources(resources: Json, asked: Json) -> Json:
    result = dict(resources)
    for side, amounts in asked.items():
        merged = dict(resources.get(side, ()))
        for name, amount in amounts.items():
            assign(merged, name, amount)
        if merged:
            result[side] = merged
    return result


def _jobset(builder: JobSetBuilder) -> Json:
    spec = dict(builder.template["spec"])
    if builder.jobs:
        spec["replicatedJobs"] = [_replicated_job(builder, job) for job in builder.jobs]
    spec.pop("suspend", None)
    spec[key_in(builder.spec, "suspend")] = builder.spec.get("suspend", False)
    metadata = builder.metadata() | builder.template["metadata"]
    return with_jobset_defaults({"apiVersion": API_VERSION, "kind": "JobSet", "metadata": metadata, "spec": spec})


def _replicated_job(builder: JobSetBuilder, job: ReplicatedJob) -> Json:
    body = dict(job.body)
    body.setdefault("replicas", 1)
    is_step = job.step == TRAINER_STEP or job.step in INITIALIZERS
    if is_step and body["replicas"] != 1 and not builder.release.splits_replicas:
        assign(body, "replicas", derive(1, job.step))
    if builder.release.has_job_groups:
        body.setdefault("groupName", "default")
    template = _copy_at(body, "template")
    template.setdefault("metadata", {})
    spec = _copy_at(template, "spec")
    assign(spec, "parallelism", job.count_per_replica)
    assign(spec, "completions", job.count_per_replica)
    pod = _copy_at(spec, "template")
    metadata = _copy_at(pod, "metadata")
    for field, entries in gang_scheduling.pod_metadata(builder).items():
        own = _copy_at(metadata, field)
        for key, value in entries.items():
            assign(own, key, value)
    pod["spec"] = job.pod
    return body


def _copy_at(holder: Json, field: str) -> Json:
    """Put a copy of a map, or a new one, in its place, so that it can be edited."""
    copy = holder[field] = dict(holder.get(field, ()))
    return copy
