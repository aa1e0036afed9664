"""Patches that name a job or container which the runtime lacks."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from trainops._documents.paths import Json, list_at
from trainops._documents.resources import Fault
from trainops._k8s.pods import POD_SPEC
from trainops._predict.trainer.jobset_builder import JobSetBuilder
from trainops._predict.trainer.patches import JobPatch, job_patches
from trainops._text import comma_quoted, did_you_mean

OTHER_LIST = {"containers": "initContainers", "initContainers": "containers"}
_RULE = "unknown-patch-target"


class UnknownJob(NamedTuple):
    name: str
    fault: Fault


class UnknownContainer(NamedTuple):
    job: str
    field: str  # `containers` or `initContainers`
    name: str
    fault: Fault


def unknown_jobs(builder: JobSetBuilder) -> Iterator[UnknownJob]:
    if not builder.spec.get(builder.release.patch_field):
        return
    jobs = _runtime_jobs(builder)
    for patch in job_patches(builder.spec, builder.release.patch_field):
        if patch.name not in jobs:
            message = f"the runtime `{builder.runtime.resource.name}` has no job `{patch.name}` to patch"
            remedy = did_you_mean(patch.name, jobs, f"its jobs are {comma_quoted(jobs)}")
            yield UnknownJob(patch.name, Fault(message, remedy, builder.train_job, patch.name_path, _RULE, "stuck"))


def unknown_containers(builder: JobSetBuilder) -> Iterator[UnknownContainer]:
    """Trainer admits these, and adds each to the pod."""
    if not builder.spec.get(builder.release.patch_field):
        return
    jobs = _runtime_jobs(builder)
    for patch in job_patches(builder.spec, builder.release.patch_field):
        if patch.name in jobs:
            for field in OTHER_LIST:
                yield from _unknown_in_list(builder, patch, jobs[patch.name], field)


def _unknown_in_list(builder: JobSetBuilder, patch: JobPatch, job: Json, field: str) -> Iterator[UnknownContainer]:
    for index, container in enumerate(patch.pod.get(field, ())):
        name = container.get("name", "")
        known = _container_names(job, field)
        if name in known:
            continue
        message = f"the job `{patch.name}` has no `{name}` among its `{field}`, so the patch adds one with no image"
        if name in _container_names(job, OTHER_LIST[field]):
            remedy = f"patch it under `{OTHER_LIST[field]}`"
        else:
            otherwise = f"it has {comma_quoted(known)}; a container can be added only in the runtime"
            remedy = did_you_mean(name, known, otherwise)
        fault = Fault(message, remedy, builder.train_job, (*patch.pod_path, field, index, "name"), _RULE, "stuck")
        yield UnknownContainer(patch.name, field, name, fault)


def _runtime_jobs(builder: JobSetBuilder) -> dict[str, Json]:
    return {job["name"]: job for job in list_at(builder.runtime.template, "spec", "replicatedJobs")}


def _container_names(job: Json, field: str) -> list[str]:
    return [container["name"] for container in list_at(job, *POD_SPEC, field)]
