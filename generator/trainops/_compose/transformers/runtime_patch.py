"""RuntimePatch: one change to a job's pods, written in whichever field the cluster's Trainer has for it."""

from __future__ import annotations

from typing import Any

from trainops._compose.budget import size_of
from trainops._compose.build import Build
from trainops._compose.custom_kinds import RUNTIME_KINDS, TRAIN_JOB, TRAINER, parts_of
from trainops._compose.field_specs import with_pairs
from trainops._compose.log import bad_setting, refuse
from trainops._compose.merge_keys import Layout
from trainops._compose.objects import text_of
from trainops._compose.placement import is_here
from trainops._compose.strategic_merge import GONE, merge
from trainops._compose.targets import Target
from trainops._documents.origins import derive, key_in, position_of
from trainops._documents.paths import Json, Path, dig, list_at, map_at, replaced, spell, without
from trainops._schema.nodes import Node
from trainops._text import did_you_mean

_API_VERSION = f"{TRAINER}/v1alpha1"
_FIELDS = ("runtimePatches", "podTemplateOverrides", "podSpecOverrides")
_JOB: Path = ("replicatedJobs", 0, "template")
_POD: Path = (*_JOB, "spec", "template")
_CHANGES = ("jobSet", "job", "pod")
# Where each field keeps the parts of the short form, from `spec`.
_PLACES: dict[str, dict[str, Path]] = {
    "runtimePatches": {
        "jobSet": ("runtimePatches", 0, "trainingRuntimeSpec", "template", "metadata"),
        "job": ("runtimePatches", 0, "trainingRuntimeSpec", "template", "spec", *_JOB, "metadata"),
        "metadata": ("runtimePatches", 0, "trainingRuntimeSpec", "template", "spec", *_POD, "metadata"),
        "spec": ("runtimePatches", 0, "trainingRuntimeSpec", "template", "spec", *_POD, "spec"),
    },
    "podTemplateOverrides": {
        "jobSet": (),
        "metadata": ("podTemplateOverrides", 0, "metadata"),
        "spec": ("podTemplateOverrides", 0, "spec"),
    },
    "podSpecOverrides": {"jobSet": (), "spec": ("podSpecOverrides", 0)},
}


def apply_runtime_patch(build: Build, settings: Json) -> None:
    if not any(settings.get(key) for key in _CHANGES):
        bad_setting("the RuntimePatch changes nothing", "add `pod`, `job` or `jobSet`", settings["kind"])
    if not is_here(build, settings):
        return
    target, slots = _select(build, settings.get("target") or {})
    job_names = list(dict.fromkeys(settings.get("jobs") or [derive("node", settings["kind"])]))
    patcher = _Patcher(build, settings, job_names)
    changed = [slot for slot in slots if patcher.patch_object(slot)]
    if not build.took_effect(build.site, bool(changed) or _has_no_jobs_left(build, settings)):
        message = f"the target `{target.describe()}` matches no TrainJob or runtime"
        build.tolerate("unmatched-patch", message, target.suggestion(), build.site)
    if patcher.runtime_jobs and (settings.get("pod") or settings.get("job")):
        _check_job_names(build, job_names, patcher.runtime_jobs)


def _has_no_jobs_left(build: Build, settings: Json) -> bool:
    """A team between jobs keeps its patch for the next one."""
    is_for_jobs = dig(settings, "target", "kind") in (None, "TrainJob")
    return is_for_jobs and not Target(build, {"kind": "TrainJob"}).slots()


def _select(build: Build, given: Json) -> tuple[Target, list[int]]:
    if given.get("kind"):
        target = Target(build, given)
        return target, target.slots()
    target = Target(build, {**given, "kind": "TrainJob"})
    experiments = Target(build, {**given, "kind": "Experiment"})  # their trials are TrainJobs too
    return target, target.slots() + experiments.slots()


class _Patcher:
    """Applies one RuntimePatch to the objects that it selects."""

    def __init__(self, build: Build, settings: Json, job_names: list[str]) -> None:
        self.build = build
        self.settings = settings
        self.patch = build.own(settings)
        self.jobs = build.own(job_names)
        self.size = sum(size_of(self.patch.get(key)) for key in _CHANGES) * len(self.jobs) + size_of(self.jobs)
        self.is_checked = False
        self.runtime_jobs: set[str] = set()  # the replicated jobs of the runtimes patched so far

    def patch_object(self, slot: int) -> bool:
        """Whether the object holds a TrainJob or a runtime."""
        build = self.build
        entry = build.visit(slot)
        build.grow(self.size)
        body = entry.body
        for part in parts_of(entry, build.schemas):
            group, kind = part.kind
            if part.kind == TRAIN_JOB:
                body = replaced(body, part.path, self._patch_train_job(dig(body, *part.path)))
            elif group == TRAINER and kind in RUNTIME_KINDS:
                body = self._patch_runtime(body, kind)
        if body is entry.body:
            return False
        build.objects.edit(slot, body, site=build.site)
        return True

    def _patch_train_job(self, job: Json) -> Json:
        if not self.is_checked:
            _check_expressible(self.build, self.settings)
            self.is_checked = True
        return patch_job(self.build, job, self.patch, self.jobs)

    def _patch_runtime(self, runtime: Json, kind: str) -> Json:
        replicated_jobs = list_at(runtime, "spec", "template", "spec", "replicatedJobs")
        present = [text_of(dig(job, "name")) for job in replicated_jobs]
        self.runtime_jobs.update(present)
        template = _template(self.patch, [job for job in self.jobs if job in present])
        return _merged(self.build, runtime, {"spec": {"template": template}}, _schema(self.build, kind))


def _check_job_names(build: Build, names: list[str], runtime_jobs: set[str]) -> None:
    for name in names:
        site = position_of(name) or build.site
        if site == build.site:
            # That site is recorded as matched, for the target.
            site = site._replace(column=site.column + 1)
        if not build.took_effect(site, name in runtime_jobs):
            help = did_you_mean(name, runtime_jobs, f"set `jobs` to some of {', '.join(sorted(runtime_jobs))}")
            build.tolerate("unmatched-patch", f"no runtime that this selects has the job `{name}`", help, site)


def _schema(build: Build, kind: str) -> Node:
    found = build.schemas.kind(_API_VERSION, kind)
    if found is None:
        message = f"the cluster's CRD for `{kind}` does not serve {_API_VERSION}"
        refuse("unsupported-patch", message, "write an ordinary patch", build.site)
    return found.root


def _release(build: Build) -> tuple[str, Node]:
    """The field for patches, and the schema of a TrainJob's `spec`."""
    spec = _schema(build, "TrainJob").child("spec") or Node("object")
    return next((field for field in _FIELDS if field in spec.fields), _FIELDS[0]), spec


def can_label_pods(build: Build) -> bool:
    field, _ = _release(build)
    return "metadata" in _PLACES[field]


def _check_expressible(build: Build, settings: Json) -> None:
    field, spec = _release(build)
    if not settings.get("manager"):
        help = "add one that names you, such as `manager: example.com/platform`"
        bad_setting("a RuntimePatch for TrainJobs needs a `manager`", help, settings["kind"])
    pod = map_at(settings, "pod")
    if settings.get("job") and "job" not in _PLACES[field]:
        _cannot(build, ("job",), key_in(settings, "job"))
    if pod.get("metadata") and "metadata" not in _PLACES[field]:
        _cannot(build, ("pod", "metadata"), key_in(pod, "metadata"))
    if "Trainer" not in build.schemas.newer:
        whole = _schema(build, "TrainingRuntime").at(("spec", "template", "spec", *_POD, "spec"))
        _check_fields(build, map_at(settings, "pod", "spec"), spec.at(_PLACES[field]["spec"]), whole, ("pod", "spec"))


def _check_fields(build: Build, given: Json, patchable: Node | None, whole: Node | None, path: Path) -> None:
    """`whole` is the same place in a runtime, which tells a misspelling from a field that cannot be patched."""
    if patchable is None or whole is None:
        return
    for key, value in given.items():
        if key.startswith("$"):
            continue  # a directive
        with build.applying(key):
            if key not in whole.fields:
                bad_setting(f"`{spell(path)}` has no key `{key}`", did_you_mean(key, whole.fields, "remove it"), key)
            if key not in patchable.fields:
                _cannot(build, (*path, key), key)
        if key in ("containers", "initContainers"):
            for index, container in enumerate(list_at(value)):
                _check_fields(build, map_at(container), patchable.at((key, 0)), whole.at((key, 0)), (*path, key, index))


def _cannot(build: Build, path: Path, key: str) -> None:
    message = f"Trainer {build.schemas.trainer} cannot patch `{spell(path)}` from a TrainJob"
    refuse("unsupported-patch", message, "aim the RuntimePatch at the runtime, with `target: {kind: ...}`", key)


def patch_job(build: Build, job: Json, patch: Json, jobs: list[str]) -> Json:
    """`patch` holds the keys of a RuntimePatch."""
    field, spec = _release(build)
    present = list_at(job, "spec", field)
    node = spec.at((field, 0))
    manager = patch["manager"]
    if field == "runtimePatches":
        ours = {"manager": manager, "trainingRuntimeSpec": {"template": _template(patch, jobs)}}
        earlier = next((entry for entry in present if dig(entry, "manager") == manager), None)
        others = [entry for entry in present if entry is not earlier]
        # Trainer applies entries in order, and the later transformer is to have the last word.
        entries = [*others, _merged(build, earlier, ours, node)]
    else:
        for key, values in map_at(patch, "jobSet").items():
            if values:
                job = with_pairs(job, ("spec", key), values)
        pod = _pod_patch(patch)
        if not pod:
            return job
        if field == "podTemplateOverrides":
            entries = [*present, _merged(build, None, {"targetJobs": _named(jobs), **pod}, node)]
        else:
            entries = _one_override_per_job(build, present, map_at(pod, "spec"), jobs, node)
    return replaced(job, ("spec", derive(field, manager)), entries)


def _one_override_per_job(
    build: Build, present: list[Any], spec: Json, jobs: list[str], node: Node | None
) -> list[Any]:
    """Trainer 2.0 refuses a job that two overrides name, so ours is merged into any that is there."""
    entries = []
    covered = []
    for override in present:
        targets = list_at(override, "targetJobs")
        ours = [target for target in targets if dig(target, "name") in jobs]
        if not ours:
            entries.append(override)
            continue
        if others := [target for target in targets if target not in ours]:
            entries.append({**override, "targetJobs": others})
        entries.append(_merged(build, {**without(override, "targetJobs"), "targetJobs": ours}, spec, node))
        covered += [target["name"] for target in ours]
    if remaining := [job for job in jobs if job not in covered]:
        entries.append(_merged(build, None, {"targetJobs": _named(remaining), **spec}, node))
    return entries


def _pod_patch(patch: Json) -> Json:
    return {key: value for key, value in map_at(patch, "pod").items() if value}


def _named(jobs: list[str]) -> list[Json]:
    return [{"name": job} for job in jobs]


def _template(patch: Json, jobs: list[str]) -> Json:
    """The patch as a part of a runtime's `spec.template`."""
    job: Json = {}
    if patch.get("job"):
        job["metadata"] = patch["job"]
    if pod := _pod_patch(patch):
        job["spec"] = {"template": pod}
    template: Json = {}
    if patch.get("jobSet"):
        template["metadata"] = patch["jobSet"]
    if job and jobs:
        template["spec"] = {"replicatedJobs": [{"name": name, "template": job} for name in jobs]}
    return template


def _merged(build: Build, base: Json | None, patch: Json, node: Node | None) -> Json:
    merged: Json = merge(build, base, patch, Layout(node, native=True))
    if merged is GONE:
        return {}
    return merged
