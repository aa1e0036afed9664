"""Kueue starts a TrainJob by writing it back, through the types and plugins of the Trainer that it is built on.

Whatever that changes in an immutable field is refused. The job then holds its quota, and never starts.
"""

from __future__ import annotations

from collections.abc import Iterator

from trainops._documents.paths import Path, dig, list_at, map_at
from trainops._documents.resources import Fault, Resource
from trainops._predict.apiserver.encoding import Change, RoundTrip, round_trip_changes
from trainops._predict.apiserver.go_types import trainer_type
from trainops._predict.kueue.releases import KUEUE_RELEASES, KueueRelease, kueue_release
from trainops._predict.model.cluster_view import ClusterView
from trainops._predict.model.defaulting import transformed
from trainops._predict.model.releases import release
from trainops._predict.model.workload import Workload
from trainops._predict.trainer.clearings import clearings
from trainops._predict.trainer.predict import predict_trainjob
from trainops._schema.nodes import Node

_TORCHTUNE = ["tune", "run"]
_INSTEAD_OF_CLEARING = {
    "args": "move the last word of `command` into `args`, so that it is not empty; or use a runtime without `args`",
    "command": "write the image's entrypoint as the `command`; or use a runtime without one",
    "resources": "write the amounts that the job needs; or use a runtime without `resources`",
}


def as_kueue_reads(job: Resource, kueue: KueueRelease) -> Resource:
    """Without the fields that its types lack."""
    decode = RoundTrip(adds={}, drops_zeros=False, drops_unknown=True)
    return transformed(job, lambda body: body | {"spec": decode(_spec_type(kueue), body["spec"])})


def changes(view: ClusterView, workload: Workload) -> list[Change]:
    """What Kueue's types lose of the job's spec. Its webhook has already respelt the rest."""
    kueue = kueue_release(view.cluster)
    found = round_trip_changes(_spec_type(kueue), workload.job.spec, _served_spec(view))
    return [change for change in found if change.how in ("dropped", "unknown")]


def write_back_faults(view: ClusterView, workload: Workload) -> Iterator[Fault]:
    kueue = kueue_release(view.cluster)
    if not kueue.can_start(view.cluster.trainer):
        return
    for change in view.once(changes, workload):
        if not kueue.rewrites_whole_job and change.path[0] != kueue.patch_field:
            continue
        if change.how == "unknown":
            yield from _lost_field(view, workload, change)
        else:
            yield from _dropped_value(view, workload, change)
    if kueue.rewrites_whole_job and _served_spec(view).fields["trainer"].immutable:
        yield from _rewritten_command(view, workload)


def _spec_type(kueue: KueueRelease) -> Node:
    return trainer_type("TrainJob", kueue.built_on).fields["spec"]


def _served_spec(view: ClusterView) -> Node:
    return trainer_type("TrainJob", release(view.cluster.trainer).version).fields["spec"]


def _dropped_value(view: ClusterView, workload: Workload, change: Change) -> Iterator[Fault]:
    path = ("spec", *change.path)
    cleared = [clearing.field for clearing in clearings(view, workload.job) if clearing.path == path]
    if not cleared and not change.immutable:
        return
    effect = "Trainer then refuses to start the job" if change.immutable else "the job gets the runtime's after all"
    message = f"Kueue drops this empty `{path[-1]}` when it admits the job, and {effect}"
    help = _INSTEAD_OF_CLEARING[cleared[0]] if cleared else "leave it out, which means the same"
    fault = _stuck(view, workload, Fault(message, help, workload.job, path, "queued-job-empty-value", on_key=True))
    yield fault if change.immutable else fault._replace(outcome=None)


def _lost_field(view: ClusterView, workload: Workload, change: Change) -> Iterator[Fault]:
    kueue = kueue_release(view.cluster)
    if not change.immutable and not _changes_jobset(view, workload, kueue):
        return
    message = (
        f"Kueue {view.cluster.kueue or kueue.series} is built on Trainer {kueue.built_on}, "
        f"and drops `{change.path[-1]}` when it admits the job, which then cannot start"
    )
    help = "set it in the runtime instead"
    if trainer_type("TrainJob", KUEUE_RELEASES[-1].built_on).at(("spec", *change.path)):
        help += f", or use Kueue {KUEUE_RELEASES[-1].series}"
    fault = Fault(message, help, workload.job, ("spec", *change.path), "queued-job-rewritten", on_key=True)
    yield _stuck(view, workload, fault)


def _changes_jobset(view: ClusterView, workload: Workload, kueue: KueueRelease) -> bool:
    """The JobSet exists by then, and its webhook refuses the change."""
    rebuilt = predict_trainjob(as_kueue_reads(workload.job, kueue), view.target)
    return bool(workload.objects and rebuilt.objects) and rebuilt.objects[0].spec != workload.objects[0].spec


def _rewritten_command(view: ClusterView, workload: Workload) -> Iterator[Fault]:
    """Two of Trainer's plugins edit the command in the job itself, and Kueue runs them to count the pods."""
    if workload.runtime is None or not workload.built:
        return
    policy = map_at(workload.runtime.spec, "mlPolicy")
    has_fix = f"use Kueue {_first_with_merge_patch(view)} or later, and say so in the cluster's `kueue`"
    path: Path = ("spec", "trainer", "command")
    if "flux" in policy:
        plugin = "Flux"
        help = f"run it outside a queue, or {has_fix}"
        if not dig(workload.job.body, *path):
            path = ("spec", "runtimeRef", "name")
    elif "torch" in policy and list_at(workload.job.body, *path) == _TORCHTUNE:
        plugin = "torchtune"
        help = f"leave `command` to the runtime, which then must name the recipe and config; or {has_fix}"
    else:
        return
    message = f"Kueue writes the job back with the `command` that the {plugin} plugin makes, so it never starts"
    yield _stuck(view, workload, Fault(message, help, workload.job, path, "queued-job-rewritten"))


def _first_with_merge_patch(view: ClusterView) -> str:
    series = kueue_release(view.cluster).series
    return next(row.name for row in KUEUE_RELEASES if row.series >= series and not row.rewrites_whole_job)


def _stuck(view: ClusterView, workload: Workload, fault: Fault) -> Fault:
    """An error needs certainty, which only the recorded way of writing, beside a recorded Trainer, gives."""
    if workload.owner.identity in view.already_generated:  # it may have started before Kueue came
        return fault._replace(severity="warning", help=f"if the job is stuck, give it a new name, and {fault.help}")
    if not kueue_release(view.cluster).rewrites_whole_job or not release(view.cluster.trainer).is_recorded:
        return fault._replace(severity="warning")
    return fault._replace(severity="error", outcome="stuck")
