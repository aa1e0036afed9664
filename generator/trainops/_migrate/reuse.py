"""Puts a converted job on a runtime that exists, with patches for what its own runtime would have held."""

from __future__ import annotations

from collections.abc import Iterator

from trainops._documents.paths import Json, Path, dig, list_at, map_at, without
from trainops._documents.resources import Resource
from trainops._k8s.pods import JOBS
from trainops._migrate.differences import Difference, differences, shown
from trainops._migrate.notes import CHANGES_PODS, CHANGES_RUN, Conversion, Note, filled, picked
from trainops._migrate.releases import Override, written_for
from trainops._migrate.shapes import NO_LIMIT, POD
from trainops._predict.model.releases import release
from trainops._predict.model.workload import PodSet, TargetCluster, Workload
from trainops._schema.nodes import Node

# Where each release's TrainJob holds a pod template's `spec`.
_POD_SPEC: dict[str, Path] = {
    "podSpecOverrides": (0,),
    "podTemplateOverrides": (0, "spec"),
    "runtimePatches": (0, "trainingRuntimeSpec", "template", "spec", "replicatedJobs", 0, *POD, "spec"),
}
# What a platform adds to its runtimes to serve every job. Anything else that it adds changes what runs.
_HARMLESS = {"labels", "annotations", "env", "volumes", "volumeMounts", "tolerations", "imagePullSecrets", "ports"}
_HELP = "leave out --runtime, and the job gets a runtime of its own"
_DEFAULT_BACKOFF_LIMIT = 6


def on_runtime(converted: Conversion, runtime: Resource, target: TargetCluster) -> Json:
    """The TrainJob. It says all that it can, and `runtime_differences` tells what that leaves."""
    offered = {dig(job, "name"): map_at(job, *POD, "spec") for job in list_at(runtime.body, *JOBS)}
    trainer = converted.job["spec"]["trainer"]
    containers = [container for spec in offered.values() for container in list_at(spec, "containers")]
    if "command" in trainer and any(dig(container, "args") for container in containers):
        trainer = {"args": [], **trainer}  # or the runtime's would follow the job's command
    reference = {"name": runtime.name}
    if runtime.namespace:
        reference = {"kind": runtime.kind, **reference}
    spec = {**converted.job["spec"], "runtimeRef": reference, "trainer": trainer}
    patches = written_for(target.trainer, list(_overrides(converted, offered, target)), {}, [])
    if patches:
        spec[release(target.trainer).patch_field] = patches
    return {**converted.job, "spec": spec}


def _overrides(converted: Conversion, offered: dict[str, Json], target: TargetCluster) -> Iterator[Override]:
    """`offered` has the pod spec of each of the runtime's replicated jobs."""
    field = release(target.trainer).patch_field
    kind = target.schemas.kind(converted.job["apiVersion"], "TrainJob")
    allowed = kind and kind.root.at(("spec", field, *_POD_SPEC[field]))
    if not allowed:
        return
    for job in list_at(converted.runtime, *JOBS):
        name = job["name"]
        if name not in offered:
            continue
        pod = map_at(job, *POD)
        metadata = {}
        if field != "podSpecOverrides":
            metadata = picked(map_at(pod, "metadata"), "labels", "annotations")
        patch = filled({"metadata": metadata, "spec": _patchable(pod["spec"], offered[name], allowed)})
        if patch:
            yield Override([name], patch)


def _patchable(spec: Json, offered: Json, allowed: Node) -> Json:
    patch = picked(spec, *(key for key in spec if key in allowed.fields))
    for field in patch.keys() & {"containers", "initContainers"}:
        patch[field] = _container_patches(spec[field], list_at(offered, field), allowed.at((field, 0)))
    if "tolerations" in patch:  # a patch replaces the list
        existing = list_at(offered, "tolerations")
        added = [toleration for toleration in spec["tolerations"] if toleration not in existing]
        patch["tolerations"] = existing + added
    return filled(patch)


def _container_patches(containers: list[Json], offered: list[Json], allowed: Node | None) -> list[Json]:
    """A patch can change a container of the runtime, but not add one."""
    names = [dig(container, "name") for container in offered]
    patches = []
    for container in containers:
        if allowed and container["name"] in names:
            patch = picked(container, *allowed.fields)
            if container["name"] == "node":  # Trainer takes its variables only from `trainer.env`
                patch = without(patch, "env")
            if patch.keys() != {"name"}:
                patches.append(patch)
    return patches


def runtime_differences(own: Workload, shared: Workload, name: str) -> Iterator[Note]:
    """Where the job runs otherwise on the runtime `name` than on its own."""
    wanted = {pods.name: pods for pods in own.pod_sets}
    given = {pods.name: pods for pods in shared.pod_sets}
    if wanted.keys() != given.keys():
        message = f"the job needs the replicated jobs {shown(sorted(wanted))}, and `{name}` has {shown(sorted(given))}"
        yield Note(CHANGES_RUN, (), message, _HELP)
    if _gang_policy(own) and _gang_policy(own) != _gang_policy(shared):
        message = f"the job is scheduled as a gang, and `{name}` does that otherwise or not at all"
        yield Note(CHANGES_RUN, (), message, _HELP)
    for job in sorted(wanted.keys() & given.keys()):
        yield from _pod_differences(wanted[job], given[job], name)


def _pod_differences(own: PodSet, shared: PodSet, runtime: str) -> Iterator[Note]:
    if own.size != shared.size:
        message = f"`{own.name}` needs {own.size} pods, and gets {shared.size} on `{runtime}`"
        yield Note(CHANGES_RUN, (), message, _HELP)
    if _retries(own) != _retries(shared):
        message = f"`{own.name}` had {_retries(own)} retries, and gets {_retries(shared)} on `{runtime}`"
        yield Note(CHANGES_PODS, (), message, _HELP)
    for difference in differences(own.template, shared.template):
        old = shown(difference.old, difference.new)
        new = shown(difference.new, difference.old)
        message = f"`{difference.name}` of `{own.name}` is {old} in the job, and {new} on `{runtime}`"
        source = None
        if difference.old is not None:
            source = dig(own.holder.trace(), *own.path, *difference.old_path)
        rule = CHANGES_PODS if _is_harmless(difference) else CHANGES_RUN
        yield Note(rule, (), message, _HELP, source)


def _gang_policy(workload: Workload) -> object:
    return workload.runtime and workload.runtime.spec.get("podGroupPolicy")


def _retries(pods: PodSet) -> str:
    job_spec = map_at(pods.holder.body, *pods.path[:-1])
    limit = job_spec.get("backoffLimit", _DEFAULT_BACKOFF_LIMIT)
    if limit == NO_LIMIT:
        return "unlimited"
    return str(limit)


def _is_harmless(difference: Difference) -> bool:
    old = difference.old
    added = old is None or (isinstance(old, list) and all(item in (difference.new or ()) for item in old))
    return added and not _HARMLESS.isdisjoint(difference.field)
