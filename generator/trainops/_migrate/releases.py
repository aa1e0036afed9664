"""Trainer's objects, from one release's fields to a later one's."""

from __future__ import annotations

from typing import Any

from trainops._documents.origins import derive
from trainops._documents.paths import Json, Path, dig, list_at, map_at, put, without
from trainops._k8s.versions import Version
from trainops._migrate.notes import Note, caution, filled, loss, picked, refusal
from trainops._predict.model.releases import RELEASES, release

PROCESSES = ("spec", "trainer", "numProcPerNode")
TORCH = ("spec", "mlPolicy", "torch")
_PATCHES = Version(2, 2)  # the release that brought `runtimePatches`, and took the fields that moved
_MANAGER = "trainops/migrated"

Override = tuple[list[str], Json]  # the names of replicated jobs, and what changes in their pod template


def last_release_for(body: Json) -> Version | None:
    """The newest release that has all the fields of a job or runtime; None if the newest of all does."""
    spec = map_at(body, "spec")
    if "podSpecOverrides" in spec:
        return Version(2, 0)
    moved = spec.keys() & {"podTemplateOverrides", "labels", "annotations"} or isinstance(dig(body, *PROCESSES), str)
    return Version(2, 1) if moved or map_at(body, *TORCH).keys() & {"numProcPerNode", "elasticPolicy"} else None


def upgrade_job(body: Json, trainer: Version, runtime: Json, notes: list[Note]) -> Json:
    """`runtime` is the job's as it was, or empty."""
    spec, wanted = map_at(body, "spec"), release(trainer).patch_field
    fields = list(dict.fromkeys(each.patch_field for each in RELEASES))
    if later := [field for field in fields[fields.index(wanted) + 1 :] if field in spec]:
        message = f"`{later[0]}` is newer than Trainer {trainer}, and manifests migrate only forwards"
        notes.append(
            refusal(("spec", later[0]), message, "use a RuntimePatch, which is written for each cluster's release")
        )
        return body
    older = [field for field in fields[: fields.index(wanted)] if field in spec]
    moved = [field for field in ("labels", "annotations") if field in spec and trainer >= _PATCHES]
    if malformed := [path for field in (*older, wanted) if older or moved for path in _malformed(spec, field)]:
        help = "make it a list of maps; an override names its jobs as `targetJobs: [{name: node}]`"
        notes += (refusal(("spec", *path), f"`{path[0]}` is malformed", help) for path in malformed)
        return body
    if older or moved:
        overrides = [_override(field, entry) for field in older for entry in list_at(spec, field)]
        entries = written_for(trainer, overrides, picked(spec, *moved), list_at(spec, wanted)) + list_at(spec, wanted)
        body = {**body, "spec": _in_place_of(spec, [*older, *moved, wanted], wanted, entries)}
    return _with_process_count(body, runtime, notes) if trainer >= _PATCHES else body


def _malformed(spec: Json, field: str) -> list[Path]:
    if not isinstance(spec.get(field) or [], list):
        return [(field,)]
    targets = [_override(field, entry)[0] for entry in list_at(spec, field)] if field != "runtimePatches" else []
    return [(field, at) for at, names in enumerate(targets) if not (names and all(isinstance(n, str) for n in names))]


def _override(field: str, entry: Any) -> Override:
    names = [dig(target, "name") for target in list_at(entry, "targetJobs")]
    rest = without(map_at(entry), "targetJobs")
    return names, filled({"spec": rest}) if field == "podSpecOverrides" else rest


def written_for(trainer: Version, overrides: list[Override], metadata: Json, beside: list[Any]) -> list[Json]:
    """Entries of the release's own field. `metadata` is the JobSet's, and `beside` are entries that it has already."""
    field = release(trainer).patch_field
    if field != "runtimePatches":
        return [
            {
                "targetJobs": [{"name": name} for name in names],
                **(map_at(pod, "spec") if field == "podSpecOverrides" else pod),
            }
            for names, pod in overrides
        ]
    # One patch names a job once, so a job's second override opens a second patch. Both apply in order.
    layers: list[dict[str, Json]] = [{}]
    for names, pod in overrides:
        for name in names:
            if name in layers[-1]:
                layers.append({})
            layers[-1][name] = {derive("name", name): name, "template": {"spec": {"template": pod}}}
    templates = [
        filled({"metadata": {} if index else metadata, "spec": filled({"replicatedJobs": list(layer.values())})})
        for index, layer in enumerate(layers)
    ]
    taken = [dig(entry, "manager") for entry in beside]
    candidates = [_MANAGER, *(f"{_MANAGER}-{number + 2}" for number in range(len(layers) + len(taken)))]
    managers = (name for name in candidates if name not in taken)
    return [{"manager": next(managers), "trainingRuntimeSpec": {"template": each}} for each in templates if each]


def _in_place_of(spec: Json, old: list[str], key: str, value: list[Json]) -> Json:
    """The new field stands where the last of the old ones did, so that comments stay near what they describe."""
    last = [name for name in spec if name in old][-1]
    entries = (
        (derive(key, name), value) if name == last else (name, item)
        for name, item in spec.items()
        if name not in old or (name == last and value)
    )
    return dict(entries)


def _whole(value: Any) -> int | None:
    text = f"{value}"
    return derive(int(text), value) if text.isascii() and text.isdecimal() and len(text) < 10 else None


def _with_process_count(body: Json, runtime: Json, notes: list[Note]) -> Json:
    own = dig(body, *PROCESSES)
    if own is None:
        inherited = _whole(dig(runtime, *TORCH, "numProcPerNode"))
        # Without `trainer`, the runtime's count never reached a pod.
        return (
            body if inherited is None or dig(body, "spec", "trainer") is None else put(body, PROCESSES, int(inherited))
        )
    if not isinstance(own, str):
        return body
    if (count := _whole(own)) is not None:
        return map_at(put(body, PROCESSES, count))
    if own != "auto":
        message = f"`numProcPerNode` takes only a number now, so `{own}` is left out"
        help = "Trainer starts a process for each GPU, or else for each CPU requested; give a number to choose"
        notes.append((caution if own == "gpu" else loss)(PROCESSES, message, help))
    return map_at(put(body, PROCESSES[:-1], without(map_at(body, *PROCESSES[:-1]), "numProcPerNode")))


def upgrade_runtime(body: Json, trainer: Version, has_jobs: bool, notes: list[Note]) -> Json:
    """`has_jobs` says that jobs on this runtime are migrated with it."""
    torch = map_at(body, *TORCH)
    if trainer < _PATCHES or not torch.keys() & {"numProcPerNode", "elasticPolicy"}:
        return body
    if "elasticPolicy" in torch:
        notes.append(
            caution((*TORCH, "elasticPolicy"), "`elasticPolicy` never had an effect, and is gone", "remove it")
        )
    count, path = torch.get("numProcPerNode"), (*TORCH, "numProcPerNode")
    if has_jobs and _whole(count) is not None:
        message = f"a runtime has no `numProcPerNode` now, so `{count}` moves to the jobs that are migrated with it"
        notes.append(caution(path, message, "set `trainer.numProcPerNode` in any other job on this runtime"))
    elif count not in (None, "auto"):
        message = f"a runtime has no `numProcPerNode` now, so its jobs lose `{count}`"
        help = "migrate the jobs in the same command, or set `trainer.numProcPerNode` in each"
        notes.append((caution if count == "gpu" else loss)(path, message, help))
    return map_at(put(body, TORCH, without(torch, "numProcPerNode", "elasticPolicy")))
