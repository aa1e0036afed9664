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
from trainops._compose.strategic_merge import GONE, merge
from trainops._compose.targets import Target
from trainops._documents.origins import derive, key_in, position_of
from trainops._documents.paths import Json, Path, dig, list_at, map_at, put, spell, without
from trainops._schema.nodes import Node
from trainops._text import did_you_mean, nearest

_API_VERSION = f"{TRAINER}/v1alpha1"
_FIELDS = ("runtimePatches", "podTemplateOverrides", "podSpecOverrides")
_POD: Path = ("replicatedJobs", 0, "template", "spec", "template")
# Where each field keeps the parts of the short form, from `spec`.
_PLACES: dict[str, dict[str, Path]] = {
    "runtimePatches": {
        "jobSet": ("runtimePatches", 0, "trainingRuntimeSpec", "template", "metadata"),
        "job": ("runtimePatches", 0, "trainingRuntimeSpec", "template", "spec", *_POD[:3], "metadata"),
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
    if not any(settings.get(key) for key in ("jobSet", "job", "pod")):
        bad_setting("the RuntimePatch changes nothing", "add `pod`, `job` or `jobSet`", settings["kind"])
    given = settings.get("target") or {}
    target = Target(build, given if given.get("kind") else {**given, "kind": "TrainJob"})
    names = list(dict.fromkeys(settings.get("jobs") or [derive("node", settings["kind"])]))
    patch, jobs = build.own(settings), build.own(names)
    size = sum(size_of(patch.get(key)) for key in ("jobSet", "job", "pod")) * len(jobs) + size_of(jobs)
    hit, checked, runtime_jobs = False, False, set()
    # An Experiment's trials are TrainJobs too.
    trials = [] if given.get("kind") else Target(build, {**given, "kind": "Experiment"}).slots()
    for slot in (*target.slots(), *trials):
        entry = build.visit(slot)
        build.grow(size)
        body = entry.body
        for path, kind, _ in parts_of(entry, build.schemas):
            if kind == TRAIN_JOB:
                if not checked:
                    _check_expressible(build, settings)
                job = patch_job(build, dig(body, *path), patch, jobs)
                body, checked = put(body, path, job) if path else job, True
            elif kind[0] == TRAINER and kind[1] in RUNTIME_KINDS:
                present = [text_of(dig(job, "name")) for job in list_at(body, "spec", "template", "spec", _POD[0])]
                runtime_jobs.update(present)
                template = _template(patch, [job for job in jobs if job in present])
                body = _merged(build, body, {"spec": {"template": template}}, _schema(build, kind[1]))
        if body is not entry.body:
            build.objects.edit(slot, body, site=build.site)
            hit = True
    if not build.took_effect(build.site, hit):
        message = f"the target `{target.describe()}` matches no TrainJob or runtime"
        build.tolerate("unmatched-patch", message, target.suggestion(), build.site)
    for name in names if runtime_jobs and (settings.get("pod") or settings.get("job")) else ():
        site = position_of(name) or build.site
        site = site._replace(column=site.column + (site == build.site))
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
    return "metadata" in _PLACES[_release(build)[0]]


def _check_expressible(build: Build, settings: Json) -> None:
    field, spec = _release(build)
    if not settings.get("manager"):
        help = "add one that names you, such as `manager: example.com/platform`"
        bad_setting("a RuntimePatch for TrainJobs needs a `manager`", help, settings["kind"])
    for holder, path in ((settings, ("job",)), (map_at(settings, "pod"), ("pod", "metadata"))):
        if holder.get(path[-1]) and path[-1] not in _PLACES[field]:
            _cannot(build, path, key_in(holder, path[-1]))
    if "Trainer" not in build.schemas.newer:
        whole = _schema(build, "TrainingRuntime").at(("spec", "template", "spec", *_POD, "spec"))
        _check_fields(build, map_at(settings, "pod", "spec"), spec.at(_PLACES[field]["spec"]), whole, ("pod", "spec"))


def _check_fields(build: Build, given: Json, patchable: Node | None, whole: Node | None, path: Path) -> None:
    """`whole` is the same place in a runtime, which tells a misspelling from a field that cannot be patched."""
    for key, value in given.items() if patchable and whole else ():
        assert patchable and whole
        with build.applying(key):
            if key not in whole.fields and key[:1] != "$":
                near = nearest(key, whole.fields)
                bad_setting(
                    f"`{spell(path)}` has no key `{key}`", f"did you mean `{near}`?" if near else "remove it", key
                )
            if key not in patchable.fields and key[:1] != "$":
                _cannot(build, (*path, key), key)
        for index, item in (
            enumerate(value) if key in ("containers", "initContainers") and isinstance(value, list) else ()
        ):
            _check_fields(build, map_at(item), patchable.at((key, 0)), whole.at((key, 0)), (*path, key, index))


def _cannot(build: Build, path: Path, key: str) -> None:
    message = f"Trainer {build.schemas.trainer} cannot patch `{spell(path)}` from a TrainJob"
    refuse("unsupported-patch", message, "aim the RuntimePatch at the runtime, with `target: {kind: ...}`", key)


def patch_job(build: Build, job: Json, patch: Json, jobs: list[str]) -> Json:
    """`patch` holds the keys of a RuntimePatch."""
    field, spec = _release(build)
    present, node = list_at(job, "spec", field), spec.at((field, 0))
    pod = {key: value for key, value in map_at(patch, "pod").items() if value}
    manager = patch["manager"]
    if field == "runtimePatches":
        entry = {"manager": manager, "trainingRuntimeSpec": {"template": _template(patch, jobs)}}
        earlier = next((each for each in present if dig(each, "manager") == manager), None)
        # Trainer applies entries in order, and the later transformer is to have the last word.
        entries = [*(each for each in present if each is not earlier), _merged(build, earlier, entry, node)]
    else:
        for key, pairs in map_at(patch, "jobSet").items():
            job = with_pairs(job, ("spec", key), pairs) if pairs else job
        if not pod:
            return job
        if field == "podTemplateOverrides":
            entries = [*present, _merged(build, None, {"targetJobs": _named(jobs), **pod}, node)]
        else:
            entries = _one_override_each(build, present, map_at(pod, "spec"), jobs, node)
    return put(job, ("spec", derive(field, manager)), entries)  # type: ignore[no-any-return]


def _one_override_each(build: Build, present: list[Any], spec: Json, jobs: list[str], node: Node | None) -> list[Any]:
    """Trainer 2.0 refuses a job that two overrides name, so ours is merged into any that is there."""
    entries, left = [], list(jobs)
    for override in present:
        targets = list_at(override, "targetJobs")
        ours = [each for each in targets if dig(each, "name") in jobs]
        if not ours or len(ours) < len(targets):
            others = [each for each in targets if each not in ours]
            entries.append({**override, "targetJobs": others} if ours else override)
        if ours:
            entries.append(_merged(build, {**without(override, "targetJobs"), "targetJobs": ours}, spec, node))
            left = [job for job in left if all(each["name"] != job for each in ours)]
    return [*entries, _merged(build, None, {"targetJobs": _named(left), **spec}, node)] if left else entries


def _named(jobs: list[str]) -> list[Json]:
    return [{"name": job} for job in jobs]


def _template(patch: Json, jobs: list[str]) -> Json:
    """The patch as a part of a runtime's `spec.template`."""
    job: Json = {"metadata": patch["job"]} if patch.get("job") else {}
    if pod := {key: value for key, value in map_at(patch, "pod").items() if value}:
        job["spec"] = {"template": pod}
    template: Json = {"metadata": patch["jobSet"]} if patch.get("jobSet") else {}
    if job and jobs:
        template["spec"] = {"replicatedJobs": [{"name": name, "template": job} for name in jobs]}
    return template


def _merged(build: Build, base: Json | None, patch: Json, node: Node | None) -> Json:
    merged = merge(build, base, patch, Layout(node, native=True))
    return {} if merged is GONE else merged
