"""Moves a fault in a predicted pod to the TrainJob, when the runtime is fine by itself and the two only clash.

A value that the job set traces to the job anyway. But of two values that clash, Kubernetes blames either.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from trainops._documents.paths import Json, Path, dig, map_at, put, without
from trainops._documents.resources import Fault
from trainops._predict.jobset.controller import child_faults
from trainops._predict.model.workload import TargetCluster
from trainops._predict.trainer.jobset_builder import JobSetBuilder, ReplicatedJob
from trainops._predict.trainer.objects import build
from trainops._predict.trainer.patches import MERGE_KEYS, job_patches
from trainops._predict.trainer.runtime import NODE

_OTHER_SIDE = {"requests": "limits", "limits": "requests"}
_MOST_REBUILDS = 32  # for one job; each checks all its pods again


class _Rebuilds:
    """Finds a fault's cause by building the job again with one field left out."""

    def __init__(self, builder: JobSetBuilder, target: TargetCluster) -> None:
        self._builder = builder
        self._target = target
        self._remaining: dict[Path, set[tuple[str, Path]]] = {}

    def is_caused_by(self, fault: Fault, field: Path) -> bool:
        """`field` is a path in the TrainJob."""
        if field not in self._remaining:
            if len(self._remaining) >= _MOST_REBUILDS:
                return False
            self._remaining[field] = set(map(_signature, self._faults_without(field, fault)))
        return _signature(fault) not in self._remaining[field]

    def _faults_without(self, field: Path, fault: Fault) -> Iterator[Fault]:
        builder = self._builder
        *parent, key = field
        body = builder.train_job.body
        body = put(body, tuple(parent), without(map_at(body, *parent), f"{key}"))
        built = build(JobSetBuilder(builder.train_job._replace(body=body), builder.runtime, builder.release))
        if built.objects:
            yield from child_faults(fault.subject._replace(body=built.objects[0]), self._target)


def _signature(fault: Fault) -> tuple[str, Path]:
    """What identifies a fault across builds. A patch reorders lists, so items go by their names."""
    named: list[str | int] = []
    value: Any = fault.subject.body
    for step in fault.path:
        value = dig(value, step)
        if isinstance(step, int) and isinstance(value, dict):
            step = value.get(MERGE_KEYS.get(f"{named[-1]}", "name"), step)
        named.append(step)
    return fault.rule, tuple(named)


def at_their_causes(builder: JobSetBuilder, faults: list[Fault], target: TargetCluster) -> Iterator[Fault]:
    """`faults` are those of the Jobs and Pods of the JobSet that was built."""
    rebuilds = _Rebuilds(builder, target)
    paths = {fault.path for fault in faults}
    for fault in faults:
        match fault.path:
            case ("spec", "replicatedJobs", int(index), "template", "spec", "completions"):
                # Trainer makes both of one count.
                if (*builder.jobs[index].path, "template", "spec", "parallelism") not in paths:
                    yield fault
            case ("spec", "replicatedJobs", int(index), "template", "spec", "parallelism"):
                yield _in_count(builder.jobs[index], fault)
            case ("spec", "replicatedJobs", int(index), "template", "spec", "template", "spec", *within):
                job, in_pod = builder.jobs[index], tuple(within)
                moved = _in_resources(builder, job, fault, in_pod) or _in_patch(builder, job, fault, in_pod, rebuilds)
                yield moved or fault
            case _:
                yield fault


def _in_count(job: ReplicatedJob, fault: Fault) -> Fault:
    """The fault is shown at the line of `numNodes`, so it should speak of that."""
    if job.count_per_replica == dig(job.body, "template", "spec", "parallelism"):
        return fault
    return fault._replace(message=fault.message.replace("`parallelism`", "`numNodes`"))


def _in_resources(builder: JobSetBuilder, job: ReplicatedJob, fault: Fault, in_pod: Path) -> Fault | None:
    """The job's limit against the runtime's request, or the reverse."""
    if not builder.release.merges_resources or not builder.gets_job_resources(job):
        return None
    match in_pod:
        case ("containers", index, "resources", "requests" | "limits" as side, name):
            other_side = _OTHER_SIDE[side]
        case _:
            return None
    asked = map_at(builder.trainer, "resourcesPerNode")
    if dig(job.pod, "containers", index, "name") != NODE:
        return None
    if name in map_at(asked, side) or name not in map_at(asked, other_side):
        return None
    remedy = f"`resourcesPerNode` is merged over the runtime's resources, so set `{name}` under `{side}` there too"
    path = ("spec", "trainer", "resourcesPerNode", other_side, name)
    return fault._replace(help=remedy, subject=builder.train_job, path=path)


def _in_patch(
    builder: JobSetBuilder, job: ReplicatedJob, fault: Fault, in_pod: Path, rebuilds: _Rebuilds
) -> Fault | None:
    """A patch set a field beside the one at fault, and the two clash."""
    siblings = _patched_siblings(builder, job, in_pod)
    if not siblings or not rebuilds.is_caused_by(fault, ("spec", builder.release.patch_field)):
        return None
    cause = next((field for field in siblings if rebuilds.is_caused_by(fault, field)), None)
    if cause is None and len(in_pod) == 1:
        return None  # the fields of a pod are too unlike each other to guess
    remedy = f"{fault.help} (a patch is merged into the runtime, and cannot remove what is there)"
    return fault._replace(help=remedy, subject=builder.train_job, path=cause or siblings[0], on_key=True)


def _patched_siblings(builder: JobSetBuilder, job: ReplicatedJob, in_pod: Path) -> list[Path]:
    """The fields that patches set beside a field of a pod, the latest patch first. None if one set the very field."""
    siblings: list[Path] = []
    for patch in job_patches(builder.spec, builder.release.patch_field):
        if patch.name != job.name:
            continue
        path, reached = _follow(in_pod, job.pod, patch.pod)
        if len(path) == len(in_pod):
            return []
        if len(path) == len(in_pod) - 1 and isinstance(reached, dict):
            fields = [field for field in reached if field not in MERGE_KEYS.values()]
            siblings = [(*patch.pod_path, *path, field) for field in fields] + siblings
    return siblings


def _follow(path: Path, pod: Json, patch: Json) -> tuple[Path, Any]:
    """As much of a path in a merged pod as a patch has, in the patch's own terms, and what is there."""
    followed: Path = ()
    in_pod: Any = pod
    in_patch: Any = patch
    for step in path:
        in_pod = dig(in_pod, step)
        if isinstance(in_patch, list) and followed[-1] in MERGE_KEYS:
            key = MERGE_KEYS[f"{followed[-1]}"]
            places = (place for place, item in enumerate(in_patch) if item.get(key) == dig(in_pod, key))
            step = next(places, len(in_patch))
        if dig(in_patch, step) is None:
            break
        followed = (*followed, step)
        in_patch = in_patch[step]
    return followed, in_patch
