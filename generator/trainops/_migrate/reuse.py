"""Puts a converted job on a runtime that exists, with patches for what its own runtime would have held."""

from __future__ import annotations

from collections.abc import Iterator

from trainops._documents.paths import Json, Path, dig, list_at, map_at, without
from trainops._documents.resources import Resource
from trainops._migrate.differences import Difference, differences, shown
from trainops._migrate.notes import CHANGES_PODS, CHANGES_RUN, Conversion, Note, filled, picked
from trainops._migrate.releases import written_for
from trainops._migrate.shapes import JOBS, NO_LIMIT, POD
from trainops._predict.model.releases import release
from trainops._predict.model.workload import TargetCluster, Workload
from trainops._schema.nodes import Node

# Where each release's TrainJob holds a pod template's `spec`.
_POD_SPEC: dict[str, Path] = {
    "podSpecOverrides": (0,),
    "podTemplateOverrides": (0, "spec"),
    "runtimePatches": (0, "trainingRuntimeSpec", "template", "spec", "replicatedJobs", 0, *POD, "spec"),
}
# What a platform adds to its runtimes to serve every job. Anything else that it adds changes what runs.
_HARMLESS = {"labels", "annotations", "env", "volumes", "volumeMounts", "tolerations", "imagePullSecrets", "ports"}


def on_runtime(converted: Conversion, runtime: Resource, target: TargetCluster) -> Json:
    """The TrainJob. It says all that it can, and `misfits` tells what that leaves."""
    field = release(target.trainer).patch_field
    kind = target.schemas.kind(converted.job["apiVersion"], "TrainJob")
    allowed = kind.root.at(("spec", field, *_POD_SPEC[field])) if kind else None
    offered = {dig(each, "name"): map_at(each, *POD) for each in list_at(runtime.body, *JOBS)}
    overrides = []
    for each in list_at(converted.runtime, *JOBS):
        if (name := each["name"]) in offered and allowed:
            pod = map_at(each, *POD)
            metadata = {} if field == "podSpecOverrides" else picked(map_at(pod, "metadata"), "labels", "annotations")
            patch = filled(
                {"metadata": metadata, "spec": _patchable(pod["spec"], map_at(offered[name], "spec"), allowed)}
            )
            overrides += [([name], patch)] if patch else []
    spec = converted.job["spec"]
    trainer = spec["trainer"]
    theirs = [dig(each, "args") for pod in offered.values() for each in list_at(pod, "spec", "containers")]
    if "command" in trainer and any(theirs):
        trainer = {"args": [], **trainer}  # or the runtime's would follow the job's command
    reference = {**({"kind": runtime.kind} if runtime.namespace else {}), "name": runtime.name}
    patches = filled({field: written_for(target.trainer, overrides, {}, [])})
    return {**converted.job, "spec": {**spec, "runtimeRef": reference, "trainer": trainer, **patches}}


def _patchable(spec: Json, offered: Json, allowed: Node) -> Json:
    patch = picked(spec, *(key for key in spec if key in allowed.fields))
    for field in patch.keys() & {"containers", "initContainers"}:
        item, names = allowed.at((field, 0)), [dig(each, "name") for each in list_at(offered, field)]
        kept = (picked(each, *(item.fields if item else ())) for each in spec[field] if each["name"] in names)
        patches = (without(each, "env") if each["name"] == "node" else each for each in kept)
        patch[field] = [each for each in patches if len(each) > 1]
    if "tolerations" in patch:  # a patch replaces the list
        patch["tolerations"] = [
            *list_at(offered, "tolerations"),
            *(each for each in spec["tolerations"] if each not in list_at(offered, "tolerations")),
        ]
    return filled(patch)


def misfits(own: Workload, shared: Workload, name: str) -> Iterator[Note]:
    """Where the job runs otherwise on the runtime `name` than on its own."""
    help = "leave out --runtime, and the job gets a runtime of its own"
    wanted, given = ({pods.name: pods for pods in each.pod_sets} for each in (own, shared))
    if wanted.keys() != given.keys():
        message = f"the job needs the replicated jobs {shown(sorted(wanted))}, and `{name}` has {shown(sorted(given))}"
        yield Note(CHANGES_RUN, (), message, help)
    gangs = [dig(each.runtime and each.runtime.body, "spec", "podGroupPolicy") for each in (own, shared)]
    if gangs[0] and gangs[0] != gangs[1]:
        yield Note(
            CHANGES_RUN, (), f"the job is scheduled as a gang, and `{name}` does that otherwise or not at all", help
        )
    for key in sorted(wanted.keys() & given.keys()):
        mine, theirs = wanted[key], given[key]
        if mine.size != theirs.size:
            yield Note(CHANGES_RUN, (), f"`{key}` needs {mine.size} pods, and gets {theirs.size} on `{name}`", help)
        retries = [dig(each.holder.body, *each.path[:-1], "backoffLimit") for each in (mine, theirs)]
        if retries[0] != retries[1]:
            before, after = ("unlimited" if each == NO_LIMIT else 6 if each is None else each for each in retries)
            yield Note(CHANGES_PODS, (), f"`{key}` had {before} retries, and gets {after} on `{name}`", help)
        for each in differences(mine.template, theirs.template):
            old, new = shown(each.old, each.new), shown(each.new, each.old)
            message = f"`{each.name}` of `{key}` is {old} in the job, and {new} on `{name}`"
            source = None if each.old is None else dig(mine.holder.trace(), *mine.path, *each.old_path)
            yield Note(CHANGES_PODS if _is_harmless(each) else CHANGES_RUN, (), message, help, source)


def _is_harmless(difference: Difference) -> bool:
    old = difference.old
    added = old is None or (isinstance(old, list) and all(item in (difference.new or ()) for item in old))
    return added and not _HARMLESS.isdisjoint(difference.field)
