"""Trainer's objects, from one release's fields to a later one's."""

from __future__ import annotations

import itertools
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from trainops._documents.origins import derive
from trainops._documents.paths import Json, Path, dig, list_at, map_at, put, without
from trainops._k8s.versions import Version
from trainops._migrate.notes import Note, caution, filled, loss, picked, refusal
from trainops._predict.model.releases import RELEASES, release

PROCESSES = ("spec", "trainer", "numProcPerNode")
TORCH = ("spec", "mlPolicy", "torch")
_PATCH_FIELDS = tuple(dict.fromkeys(row.patch_field for row in RELEASES))  # the oldest first
_MOVED_METADATA = ("labels", "annotations")
_REMOVED_TORCH_FIELDS = ("numProcPerNode", "elasticPolicy")
_MANAGER = "trainops/migrated"


class Override(NamedTuple):
    jobs: list[str]  # the names of replicated jobs
    pod: Json  # what changes in their pod template


def last_release_for(body: Json) -> Version | None:
    """The newest release that has all the fields of a job or runtime; None if the newest of all does."""
    spec = map_at(body, "spec")
    for field in _PATCH_FIELDS[:-1]:
        if field in spec:
            return max(row.version for row in RELEASES if row.patch_field == field)
    has_old_fields = (
        any(field in spec for field in _MOVED_METADATA)
        or isinstance(dig(body, *PROCESSES), str)
        or any(field in map_at(body, *TORCH) for field in _REMOVED_TORCH_FIELDS)
    )
    if has_old_fields:
        return max(row.version for row in RELEASES if not _has_runtime_patches(row.version))
    return None


def _has_runtime_patches(trainer: Version) -> bool:
    """The release that brought them also moved a job's labels there, and made the process count a number."""
    return release(trainer).patch_field == "runtimePatches"


def upgrade_job(body: Json, trainer: Version, runtime: Json, notes: list[Note]) -> Json:
    """`runtime` is the job's as it was, or empty."""
    spec = map_at(body, "spec")
    wanted = release(trainer).patch_field
    position = _PATCH_FIELDS.index(wanted)
    for field in _PATCH_FIELDS[position + 1 :]:
        if field in spec:
            message = f"`{field}` is newer than Trainer {trainer}, and manifests migrate only forwards"
            help = "use a RuntimePatch, which is written for each cluster's release"
            notes.append(refusal(("spec", field), message, help))
            return body
    older = [field for field in _PATCH_FIELDS[:position] if field in spec]
    moved = []
    if _has_runtime_patches(trainer):
        moved = [field for field in _MOVED_METADATA if field in spec]
    if older or moved:
        malformed = [note for field in (*older, wanted) for note in _malformed(spec, field)]
        if malformed:
            notes += malformed
            return body
        body = {**body, "spec": _with_patch_field(spec, trainer, older, moved)}
    if _has_runtime_patches(trainer):
        body = _with_process_count(body, runtime, notes)
    return body


def _with_patch_field(spec: Json, trainer: Version, older: list[str], moved: list[str]) -> Json:
    wanted = release(trainer).patch_field
    existing = list_at(spec, wanted)
    overrides = [_override(field, entry) for field in older for entry in list_at(spec, field)]
    entries = written_for(trainer, overrides, picked(spec, *moved), existing) + existing
    return _in_place_of(spec, [*older, *moved, wanted], wanted, entries)


def _malformed(spec: Json, field: str) -> Iterator[Note]:
    message = f"`{field}` is malformed"
    help = "make it a list of maps; an override names its jobs as `targetJobs: [{name: node}]`"
    entries = spec.get(field) or []
    if not isinstance(entries, list):
        yield refusal(("spec", field), message, help)
    elif field != "runtimePatches":
        for index, entry in enumerate(entries):
            names = _override(field, entry).jobs
            if not (names and all(isinstance(name, str) for name in names)):
                yield refusal(("spec", field, index), message, help)


def _override(field: str, entry: Any) -> Override:
    names = [dig(target, "name") for target in list_at(entry, "targetJobs")]
    rest = without(map_at(entry), "targetJobs")
    if field == "podSpecOverrides":
        return Override(names, filled({"spec": rest}))
    return Override(names, rest)


def written_for(trainer: Version, overrides: list[Override], metadata: Json, beside: list[Any]) -> list[Json]:
    """Entries of the release's own field. `metadata` is the JobSet's, and `beside` are entries that it has already."""
    if _has_runtime_patches(trainer):
        return _runtime_patches(overrides, metadata, beside)
    entries = []
    for names, pod in overrides:
        content = pod
        if release(trainer).patch_field == "podSpecOverrides":
            content = map_at(pod, "spec")
        entries.append({"targetJobs": [{"name": name} for name in names], **content})
    return entries


def _runtime_patches(overrides: list[Override], metadata: Json, beside: list[Any]) -> list[Json]:
    # One patch names a job once, so a job's second override opens a second patch. Both apply in order.
    layers: list[dict[str, Json]] = [{}]
    for names, pod in overrides:
        for name in names:
            if name in layers[-1]:
                layers.append({})
            layers[-1][name] = {derive("name", name): name, "template": {"spec": {"template": pod}}}
    templates = [filled({"spec": filled({"replicatedJobs": list(layer.values())})}) for layer in layers]
    templates[0] = filled({"metadata": metadata, **templates[0]})
    taken = [dig(entry, "manager") for entry in beside]
    managers = (name for name in _manager_names() if name not in taken)
    return [
        {"manager": next(managers), "trainingRuntimeSpec": {"template": template}} for template in templates if template
    ]


def _manager_names() -> Iterator[str]:
    yield _MANAGER
    for number in itertools.count(2):
        yield f"{_MANAGER}-{number}"


def _in_place_of(spec: Json, old: list[str], key: str, value: list[Json]) -> Json:
    """The new field stands where the last of the old ones did, so that comments stay near what they describe."""
    last = [name for name in spec if name in old][-1]
    result = {}
    for name, item in spec.items():
        if name not in old:
            result[name] = item
        elif name == last and value:
            result[derive(key, name)] = value
    return result


def _whole_number(value: Any) -> int | None:
    if re.fullmatch(r"[0-9]{1,9}", str(value)):
        return derive(int(value), value)
    return None


def _with_process_count(body: Json, runtime: Json, notes: list[Note]) -> Json:
    own = dig(body, *PROCESSES)
    if own is None:
        inherited = _whole_number(dig(runtime, *TORCH, "numProcPerNode"))
        # Without `trainer`, the runtime's count never reached a pod.
        if inherited is None or dig(body, "spec", "trainer") is None:
            return body
        return map_at(put(body, PROCESSES, int(inherited)))
    if not isinstance(own, str):
        return body
    count = _whole_number(own)
    if count is not None:
        return map_at(put(body, PROCESSES, count))
    if own != "auto":
        message = f"`numProcPerNode` takes only a number now, so `{own}` is left out"
        help = "Trainer starts a process for each GPU, or else for each CPU requested; give a number to choose"
        notes.append(_dropped_count(own, PROCESSES, message, help))
    return map_at(put(body, ("spec", "trainer"), without(body["spec"]["trainer"], "numProcPerNode")))


def _dropped_count(count: object, path: Path, message: str, help: str) -> Note:
    if count == "gpu":  # Trainer does the same unasked
        return caution(path, message, help)
    return loss(path, message, help)


def upgrade_runtime(body: Json, trainer: Version, has_jobs: bool, notes: list[Note]) -> Json:
    """`has_jobs` says that jobs on this runtime are migrated with it."""
    torch = map_at(body, *TORCH)
    if not _has_runtime_patches(trainer) or torch.keys().isdisjoint(_REMOVED_TORCH_FIELDS):
        return body
    if "elasticPolicy" in torch:
        message = "`elasticPolicy` never had an effect, and is gone"
        notes.append(caution((*TORCH, "elasticPolicy"), message, "remove it"))
    count = torch.get("numProcPerNode")
    path = (*TORCH, "numProcPerNode")
    if has_jobs and _whole_number(count) is not None:
        message = f"a runtime has no `numProcPerNode` now, so `{count}` moves to the jobs that are migrated with it"
        notes.append(caution(path, message, "set `trainer.numProcPerNode` in any other job on this runtime"))
    elif count not in (None, "auto"):
        message = f"a runtime has no `numProcPerNode` now, so its jobs lose `{count}`"
        help = "migrate the jobs in the same command, or set `trainer.numProcPerNode` in each"
        notes.append(_dropped_count(count, path, message, help))
    return map_at(put(body, TORCH, without(torch, *_REMOVED_TORCH_FIELDS)))
