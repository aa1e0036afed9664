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
    """A TrainJob's annotations make Argo CD create it anew, or overwrite it, when it syncs.

    `Force=true` with `Replace=true` deletes the job and starts the training again: an error. A hook is run at every
    sync as well, and `Replace=true` alone discards what Kueue and Trainer have written into the job: both are warnings.
    To run a job again when it changes, use the annotation `trainops/on-change: rerun`.

    Bad:

    ```yaml
    apiVersion: trainer.kubeflow.org/v1alpha1
    kind: TrainJob
    metadata:
      name: resnet
      annotations: {argocd.argoproj.io/sync-options: "Force=true,Replace=true"}
    spec: {runtimeRef: {name: torch-distributed}, trainer: {}}
    ```

    Good:

    ```yaml
    apiVersion: trainer.kubeflow.org/v1alpha1
    kind: TrainJob
    metadata:
      name: resnet
      annotations: {trainops/on-change: rerun}
    spec: {runtimeRef: {name: torch-distributed}, trainer: {}}
    ```
    """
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


@rule("workload", "warning", kinds=("TrainJob", "JobSet", "Job"))
def rerun_after_ttl(view: ClusterView, workload: Workload) -> Results:
    """`ttlSecondsAfterFinished` deletes a finished job, which is then created and run again.

    Trainer makes a TrainJob's JobSet anew once it is gone: for failed jobs in every release, and before 2.2 for
    completed ones too. A JobSet or Job that is itself in Git is brought back by Argo CD's next sync. Remove finished
    jobs from Git instead. Silent for `activeDeadlineSeconds`, for hooks, and for a JobSet or Job among loose files.

    Bad:

    ```yaml
    apiVersion: trainer.kubeflow.org/v1alpha1
    kind: TrainingRuntime
    metadata: {name: plain}
    spec:
      template:
        spec:
          ttlSecondsAfterFinished: 600
          replicatedJobs:
            - name: node
              template:
                spec: {template: {spec: {containers: [{name: node, image: example.com/torch:2}]}}}
    ```

    Good:

    ```yaml
    apiVersion: trainer.kubeflow.org/v1alpha1
    kind: TrainingRuntime
    metadata: {name: plain}
    spec:
      template:
        spec:
          replicatedJobs:
            - name: node
              template:
                spec: {template: {spec: {containers: [{name: node, image: example.com/torch:2}]}}}
    ```
    """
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
