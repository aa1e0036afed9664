"""A job that leaves the cluster while it is still in Git trains again from the start."""

from __future__ import annotations

from trainops._documents.paths import Path, dig
from trainops._documents.resources import Fault, Resource
from trainops._predict.model.cluster_view import ClusterView
from trainops._predict.model.workload import Workload
from trainops._rules.argocd.annotations import HOOK, SYNC_OPTIONS, annotation_path, listed
from trainops._rules.rule import Results, rule

_TTL: Path = ("spec", "ttlSecondsAfterFinished")
_HELM_HOOK = "helm.sh/hook"  # Argo CD honours it too
_PHASES = ("PreSync", "Sync", "PostSync", "SyncFail")
_HELM_PHASES = ("pre-install", "pre-upgrade", "post-install", "post-upgrade")


@rule("object", kinds=("TrainJob",))
def rerun_on_sync(view: ClusterView, job: Resource) -> Results:
    """A TrainJob's annotations make Argo CD create it anew, or overwrite it, when it syncs."""
    if not job.annotations:
        return
    help = "remove it; `trainops/on-change: rerun` starts a new run only when the job changes"
    options, path = listed(job, SYNC_OPTIONS), annotation_path(SYNC_OPTIONS)
    if "Replace=true" in options and "Force=true" in options:
        yield Fault("with `Force` and `Replace`, a sync deletes the job and trains again", help, job, path)
    elif "Replace=true" in options:
        message = "with `Replace`, a sync discards what Kueue and Trainer have written into the job"
        yield Fault(message, help, job, path, severity="warning")
    annotation, phases = (HOOK, _PHASES) if HOOK in job.annotations else (_HELM_HOOK, _HELM_PHASES)
    if any(phase in phases for phase in listed(job, annotation)):
        message = "as a hook, the job trains again at every sync"
        yield Fault(message, help, job, annotation_path(annotation), severity="warning")


@rule("workload", kinds=("TrainJob", "JobSet", "Job"))
def rerun_after_ttl(view: ClusterView, workload: Workload) -> Results:
    """`ttlSecondsAfterFinished` deletes a finished job, which is then created and run again."""
    holder, owner = workload.pod_sets[0].holder if workload.pod_sets else None, workload.owner
    if holder is None or dig(holder.body, *_TTL) is None:
        return
    help = "remove it, and take finished jobs out of Git"
    if workload.job.kind == "TrainJob":
        which = "failed" if view.cluster.trainer >= (2, 2) else "completed or failed"
        message = f"when this deletes the JobSet of a {which} job, Trainer {view.cluster.trainer} runs it again"
        yield Fault(message, help, holder, _TTL, on_key=True)
    elif view.overlay and owner.kind == holder.kind and owner.annotations.keys().isdisjoint((HOOK, _HELM_HOOK)):
        message = f"when this deletes the finished {owner.kind}, Argo CD's next sync runs it again"
        yield Fault(message, help, holder, _TTL, on_key=True)
