"""Moves a fault in a predicted pod to the TrainJob, when the runtime is sound and the two only clash.

A value that the job set traces to the job anyway. But of two values that clash, Kubernetes blames either.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import cache
from typing import Any

from trainops._documents.paths import Path, dig, map_at, without
from trainops._documents.resources import Fault, Resource
from trainops._k8s.pods import POD_SPEC
from trainops._predict.trainer.jobset_builder import NODE, JobSetBuilder, ReplicatedJob
from trainops._predict.trainer.objects import build
from trainops._predict.trainer.patches import MERGE_KEYS, job_patches

_OTHER_SIDE = {"requests": "limits", "limits": "requests"}
_POD = 3 + len(POD_SPEC)  # the length of a pod spec's path in a JobSet


def at_their_causes(
    builder: JobSetBuilder, faults: list[Fault], check: Callable[[Resource], list[Fault]]
) -> Iterator[Fault]:
    """`faults` are what `check` finds in the Jobs of the draft's JobSet."""

    @cache
    def without_patches() -> set[str]:
        job = builder.job._replace(
            body={**builder.job.body, "spec": without(builder.spec, builder.release.patch_field)}
        )
        objects = build(JobSetBuilder(job, builder.runtime, builder.release)).objects
        return {fault.message for fault in check(faults[0].subject._replace(body=objects[0]))} if objects else set()

    paths = {fault.path for fault in faults}
    for fault in faults:
        path = fault.path
        if path[:2] != ("spec", "replicatedJobs") or len(path) < _POD - 1:
            yield fault
            continue
        step = builder.steps[int(path[2])]
        if path[-1] == "completions" and (*path[:-1], "parallelism") in paths:
            continue  # Trainer makes both of one count
        if path[-1] == "parallelism" and step.count != dig(step.job, "template", "spec", "parallelism"):
            yield fault._replace(message=fault.message.replace("`parallelism`", "`numNodes`"))
        elif moved := _in_resources(builder, step, fault):
            yield moved
        elif (at := _in_patch(builder, step, fault)) and fault.message not in without_patches():
            remedy = f"{fault.help} (a patch is merged into the runtime, and cannot remove what is there)"
            yield fault._replace(help=remedy, subject=builder.job, path=at, on_key=True)
        else:
            yield fault


def _in_resources(builder: JobSetBuilder, step: ReplicatedJob, fault: Fault) -> Fault | None:
    """The job's limit against the runtime's request, or the reverse."""
    inner = fault.path[_POD:]
    if len(inner) != 5 or (inner[0], inner[2]) != ("containers", "resources") or not builder.release.merges_resources:
        return None
    side, name = f"{inner[3]}", inner[4]
    asked, other = map_at(builder.trainer, "resourcesPerNode"), _OTHER_SIDE.get(side, "")
    is_merged = (
        builder.ml_policy is not None and step.ancestor == "trainer" and dig(step.pod, *inner[:2], "name") == NODE
    )
    if not is_merged or name in map_at(asked, side) or name not in map_at(asked, other):
        return None
    remedy = f"`resourcesPerNode` is merged over the runtime's resources, so set `{name}` under `{side}` there too"
    return fault._replace(help=remedy, subject=builder.job, path=("spec", "trainer", "resourcesPerNode", other, name))


def _in_patch(builder: JobSetBuilder, step: ReplicatedJob, fault: Fault) -> Path | None:
    """The patched field beside the one at fault. None if there is none, or if a patch set the very field."""
    if fault.path[3:_POD] != POD_SPEC:
        return None
    inner, found = fault.path[_POD:], None
    for patch in job_patches(builder.spec, builder.release.patch_field):
        if patch.name != step.name:
            continue
        path, reached = _follow(inner, step.pod, patch.pod)
        if len(path) == len(inner):
            return None
        if len(path) == len(inner) - 1 and isinstance(reached, dict):
            fields = [key for key in reached if key not in ("name", "mountPath")]
            named = [key for key in fields if f"`{key}" in fault.message + fault.help]
            if candidates := named or (fields if path else []):
                found = (*patch.pod_path, *path, candidates[0])
    return found


def _follow(path: Path, merged: Any, patch: Any) -> tuple[Path, Any]:
    """As much of a path in a merged pod as a patch has, in the patch's own terms, and what is there."""
    own: Path = ()
    for step in path:
        merged = dig(merged, step)
        if isinstance(patch, list) and (key := MERGE_KEYS.get(f"{own[-1]}")):
            step = next((place for place, item in enumerate(patch) if item.get(key) == dig(merged, key)), len(patch))
        if dig(patch, step) is None:
            break
        own, patch = (*own, step), patch[step]
    return own, patch
