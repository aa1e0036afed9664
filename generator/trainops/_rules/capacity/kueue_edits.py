"""Kueue edits the TrainJobs that it handles, and those edits must get through."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from trainops._documents.paths import Path, list_at
from trainops._documents.resources import Fault
from trainops._findings import Finding
from trainops._k8s.kinds import KUEUE
from trainops._k8s.versions import Version
from trainops._predict.kueue.local_queues import QUEUE_LABEL, local_queue_of, queue_of
from trainops._predict.model.cluster_view import ClusterView
from trainops._predict.model.releases import release
from trainops._predict.model.workload import Workload
from trainops._rules.rule import Results, rule

# From this Kueue on: the field that it writes to, and the Trainer that it needs.
_WRITES = (
    ((0, 20), "runtimePatches", (2, 3)),
    ((0, 17), "runtimePatches", (2, 2)),
    ((0, 15), "podTemplateOverrides", (2, 1)),
    ((0, 14), "podSpecOverrides", (2, 0)),
)
_MANAGER = f"{KUEUE}/manager"
_DROPPED = {"value": "", "readOnly": False}


@rule("workload", kinds=("TrainJob",))
def incompatible_kueue(view: ClusterView, workload: Workload) -> Results:
    """The cluster's Kueue cannot start a TrainJob of the cluster's Trainer."""
    kueue, trainer = view.cluster.kueue, view.cluster.trainer
    if kueue is None or not workload.is_submitted:
        return
    writes = next((each for each in _WRITES if kueue >= each[0]), None)
    if writes is None:
        if queue_of(workload):
            message = f"Kueue {kueue} does not know TrainJobs, so the job bypasses its queue"
            path = ("metadata", "labels", QUEUE_LABEL)
            yield Fault(message, "upgrade Kueue to 0.14 or later", workload.job, path, severity="warning")
        return
    _, field, needed = writes
    has = release(trainer).patch_field
    if (field == has and trainer >= needed) or not local_queue_of(view, workload):
        return
    if field == has:
        message = f"Kueue {kueue} needs Trainer {needed[0]}.{needed[1]}, and the cluster has {trainer}"
    else:
        message = f"Kueue {kueue} starts a TrainJob by writing to `{field}`, and Trainer {trainer} has `{has}` instead"
    help = f"use Kueue {_kueues_for(trainer)} with this Trainer, or Trainer {needed[0]}.{needed[1]} with this Kueue"
    if at := view.cluster.positions.get("kueue"):
        yield Finding("", message, help, at, outcome="stuck", field="kueue")
    else:
        yield Fault(message, help, workload.job, ("metadata", "labels", QUEUE_LABEL), outcome="stuck")


@rule("workload", kinds=("TrainJob",))
def reserved_patch_manager(view: ClusterView, workload: Workload) -> Results:
    """A queued TrainJob has a `runtimePatches` entry under Kueue's own manager name."""
    if _is_queued(view, workload):
        for index, patch in enumerate(list_at(workload.job.spec, "runtimePatches")):
            if patch.get("manager") == _MANAGER:
                help = "remove the entry, or give it a manager name of your own"
                path = ("spec", "runtimePatches", index, "manager")
                yield Fault(f"Kueue overwrites the entry of manager `{_MANAGER}`", help, workload.job, path)


@rule("workload", kinds=("TrainJob",))
def queued_job_sets_suspend(view: ClusterView, workload: Workload) -> Results:
    """A queued TrainJob states `suspend`, which is Kueue's to set."""
    owner = workload.owner
    if owner.kind == "TrainJob" and "suspend" in owner.spec and _is_queued(view, workload):
        yield Fault("Kueue sets `suspend` on a queued job", "leave it out", owner, ("spec", "suspend"), on_key=True)


@rule("workload", kinds=("TrainJob",))
def queued_job_empty_value(view: ClusterView, workload: Workload) -> Results:
    """A queued TrainJob spells out an empty value that Kueue may drop, after which it cannot be resumed."""
    kueue = view.cluster.kueue
    if kueue and kueue < (0, 20) and view.cluster.trainer >= (2, 2) and local_queue_of(view, workload):
        help = "leave it out, which means the same"
        if view.overlay and workload.owner.kind == "TrainJob":  # a new job would have been written without it
            help = "the job was generated with it, and cannot lose it; if it is stuck, give it a new name"
        for part in ("trainer", "initializer", "runtimePatches"):
            for path in _empty_values(workload.job.spec.get(part), ("spec", part)):
                message = f"Kueue may drop this `{path[-1]}`, and Trainer then refuses to resume the job"
                yield Fault(message, help, workload.job, path, on_key=True)


def _kueues_for(trainer: Version) -> str:
    field = release(trainer).patch_field
    rows = [row for row, (_, name, least) in enumerate(_WRITES) if name == field and release(trainer).version >= least]
    first = _WRITES[rows[-1]][0][1]
    if rows[0] == 0:
        return f"0.{first} or later"
    last = _WRITES[rows[0] - 1][0][1] - 1
    return f"0.{first}" if first == last else f"0.{first} to 0.{last}"


def _is_queued(view: ClusterView, workload: Workload) -> bool:
    """Loose files say so only by the label."""
    return bool(local_queue_of(view, workload) or (not view.cluster.name and queue_of(workload)))


def _empty_values(value: Any, path: Path) -> Iterator[Path]:
    """Tolerations, labels and the like may change while a job is suspended, so only env and mounts count."""
    children = value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ()
    for key, child in children:
        if key in _DROPPED and child == _DROPPED[key] and path[-2:-1] in (("env",), ("volumeMounts",)):
            yield (*path, key)
        yield from _empty_values(child, (*path, key))
