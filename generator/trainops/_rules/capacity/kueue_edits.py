"""Kueue edits the TrainJobs that it handles, and those edits must get through."""

from __future__ import annotations

from trainops._documents.paths import list_at
from trainops._documents.resources import Fault
from trainops._findings import Finding, Outcome
from trainops._k8s.kinds import KUEUE
from trainops._predict.kueue.local_queues import QUEUE_LABEL, is_queueable, is_queued_trainjob, queue_of
from trainops._predict.kueue.releases import KUEUE_RELEASES, kueue_release, releases_for
from trainops._predict.model.cluster_view import ClusterView
from trainops._predict.model.releases import release
from trainops._predict.model.workload import Workload
from trainops._rules.rule import Results, rule

_MANAGER = f"{KUEUE}/manager"
_LABEL = ("metadata", "labels", QUEUE_LABEL)


@rule("workload", kinds=("TrainJob",))
def incompatible_kueue(view: ClusterView, workload: Workload) -> Results:
    """The cluster's Kueue cannot start a TrainJob of the cluster's Trainer."""
    cluster = view.cluster
    kueue = kueue_release(cluster)
    if cluster.kueue is None or not workload.is_submitted or kueue.can_start(cluster.trainer):
        return
    if not kueue.knows_trainjobs and queue_of(workload):
        message = f"Kueue {cluster.kueue} does not know TrainJobs, so the job bypasses its queue"
        help = f"upgrade Kueue to {KUEUE_RELEASES[0].series} or later"
        yield Fault(message, help, workload.job, _LABEL, severity="warning")
    if not is_queued_trainjob(view, workload):
        return
    named = f"Kueue {cluster.kueue}" if cluster.kueue_patch is None else f"Kueue {cluster.kueue}.{cluster.kueue_patch}"
    field = release(cluster.trainer).patch_field
    if field == kueue.patch_field:
        message = f"{named} needs Trainer {kueue.built_on}, and the cluster has {cluster.trainer}"
    else:
        message = (
            f"{named} starts a TrainJob by writing to `{kueue.patch_field}`, "
            f"and Trainer {cluster.trainer} has `{field}` instead"
        )
    help = f"use Kueue {releases_for(cluster.trainer)} with this Trainer, or Trainer {kueue.built_on} with this Kueue"
    if position := cluster.positions.get("kueue"):
        yield Finding("", message, help, position, outcome="stuck", field="kueue")
    else:
        yield Fault(message, help, workload.job, _LABEL, outcome="stuck")


@rule("workload", kinds=("TrainJob",))
def reserved_patch_manager(view: ClusterView, workload: Workload) -> Results:
    """A TrainJob has a `runtimePatches` entry under Kueue's own manager name."""
    for index, patch in enumerate(list_at(workload.job.spec, "runtimePatches")):
        if patch.get("manager") != _MANAGER:
            continue
        meets_kueue = is_queueable(view, workload) or is_queued_trainjob(view, workload)
        if meets_kueue and kueue_release(view.cluster).appends_patch:
            message = f"Kueue adds an entry of manager `{_MANAGER}` to every TrainJob, and a name may stand only once"
            help = "remove the entry, or give it a manager name of your own"
            outcome: Outcome = "rejected" if workload.owner.kind == "TrainJob" else "stuck"
            yield Fault(message, help, workload.job, ("spec", "runtimePatches", index, "manager"), outcome=outcome)


@rule("workload", kinds=("TrainJob",))
def queued_job_sets_suspend(view: ClusterView, workload: Workload) -> Results:
    """A queued TrainJob states `suspend`, which is Kueue's to set."""
    owner = workload.owner
    if owner.kind == "TrainJob" and "suspend" in owner.spec and is_queued_trainjob(view, workload):
        yield Fault("Kueue sets `suspend` on a queued job", "leave it out", owner, ("spec", "suspend"), on_key=True)


@rule("workload", kinds=("TrainJob",), names=("queued-job-empty-value", "queued-job-rewritten"))
def kueue_write_back(view: ClusterView, workload: Workload) -> Results:
    """Kueue changes something in a queued TrainJob that cannot change, so the job never starts."""
    if is_queued_trainjob(view, workload):
        from trainops._predict.kueue.write_back import write_back_faults

        yield from write_back_faults(view, workload)
