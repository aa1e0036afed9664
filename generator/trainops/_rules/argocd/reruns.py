"""A job that leaves the cluster while it is still in Git trains again from the start."""

from __future__ import annotations

from trainops._documents.paths import Path, dig
from trainops._documents.resources import Fault, Resource
from trainops._k8s.argocd import HOOK, SYNC_OPTIONS, annotation_items, annotation_path, is_recreated_by_sync
from trainops._predict.model.cluster_view import ClusterView
from trainops._predict.model.releases import release
from trainops._predict.model.workload import Workload
from trainops._rules.rule import Results, rule

_TTL: Path = ("spec", "ttlSecondsAfterFinished")
_HELM_HOOK = "helm.sh/hook"  # Argo CD honours it too
# The phases in which a hook runs at every sync.
_PHASES = {
    HOOK: {"PreSync", "Sync", "PostSync", "SyncFail"},
    _HELM_HOOK: {"pre-install", "pre-upgrade", "post-install", "post-upgrade"},
}


@rule("object", kinds=("TrainJob",))
def rerun_on_sync(view: ClusterView, job: Resource) -> Results:
    """A TrainJob's annotations make Argo CD create it anew, or overwrite it, when it syncs."""
    if not job.annotations:
        return
    help = "remove it; `trainops/on-change: rerun` starts a new run only when the job changes"
    path = annotation_path(SYNC_OPTIONS)
    if is_recreated_by_sync(job):
        yield Fault("with `Force` and `Replace`, a sync deletes the job and trains again", help, job, path)
    elif "Replace=true" in annotation_items(job, SYNC_OPTIONS):
        message = "with `Replace`, a sync discards what Kueue and Trainer have written into the job"
        yield Fault(message, help, job, path, severity="warning")
    annotation = HOOK if HOOK in job.annotations else _HELM_HOOK
    if _PHASES[annotation].intersection(annotation_items(job, annotation)):
        message = "as a hook, the job trains again at every sync"
        yield Fault(message, help, job, annotation_path(annotation), severity="warning")


@rule("workload", kinds=("TrainJob", "JobSet", "Job"))
def rerun_after_ttl(view: ClusterView, workload: Workload) -> Results:
    """`ttlSecondsAfterFinished` deletes a finished job, which is then created and run again."""
    if not workload.pod_sets:
        return
    holder, owner = workload.pod_sets[0].holder, workload.owner
    if dig(holder.body, *_TTL) is None:
        return
    help = "remove it, and take finished jobs out of Git"
    if workload.job.kind == "TrainJob":
        which = "completed or failed" if release(view.cluster.trainer).reruns_completed_jobs else "failed"
        message = f"when this deletes the JobSet of a {which} job, Trainer {view.cluster.trainer} runs it again"
        yield Fault(message, help, holder, _TTL, on_key=True)
    elif view.overlay and owner.kind == holder.kind and owner.annotations.keys().isdisjoint((HOOK, _HELM_HOOK)):
        message = f"when this deletes the finished {owner.kind}, Argo CD's next sync runs it again"
        yield Fault(message, help, holder, _TTL, on_key=True)
