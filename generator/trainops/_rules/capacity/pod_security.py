"""Pods against the Pod Security level of their namespace."""

from __future__ import annotations

from trainops._documents.resources import Identity
from trainops._findings import NotChecked
from trainops._k8s.versions import parse_version
from trainops._predict.kueue.local_queues import runs_here
from trainops._predict.model.cluster_view import ClusterView
from trainops._predict.model.workload import Workload
from trainops._rules.rule import Results, rule

_ENFORCE = "pod-security.kubernetes.io/enforce"
_OLDEST_STANDARD = (1, 25)


@rule("workload")
def pod_security_violation(view: ClusterView, workload: Workload) -> Results:
    """A pod breaks the Pod Security level that its namespace enforces.

    The job is admitted, the API server refuses each of its pods, and only the Job's events tell. `baseline` forbids
    much that training asks for, such as `IPC_LOCK`, `hostIPC` and `hostPath`. The level is read from the Namespace's
    label `pod-security.kubernetes.io/enforce`. A cluster's own default level and exemptions are not in view: waive
    this for an exempt pod, and use `validate --server` for the rest. For a TrainingRuntime by itself this is a warning.

    Given:

    ```yaml
    apiVersion: v1
    kind: Namespace
    metadata:
      name: team
      labels: {pod-security.kubernetes.io/enforce: baseline}
    ```

    Bad:

    ```yaml
    apiVersion: trainer.kubeflow.org/v1alpha1
    kind: TrainJob
    metadata: {name: resnet}
    spec:
      runtimeRef: {name: torch-distributed}
      trainer: {command: [torchrun, train.py]}
    # overlays/team/kustomization.yaml
    transformers: [data.yaml]
    # overlays/team/data.yaml
    apiVersion: trainops/v1
    kind: RuntimePatch
    metadata: {name: data}
    manager: example.com/team
    pod:
      spec:
        volumes: [{name: data, hostPath: {path: /mnt/data}}]
    ```

    Good:

    ```yaml
    apiVersion: trainer.kubeflow.org/v1alpha1
    kind: TrainJob
    metadata: {name: resnet}
    spec:
      runtimeRef: {name: torch-distributed}
      trainer: {command: [torchrun, train.py]}
    ```
    """
    namespace = view.find(Identity("", "Namespace", "", workload.namespace))
    level = namespace and namespace.labels.get(_ENFORCE)
    if not (namespace and level in ("baseline", "restricted") and runs_here(view, workload)):
        return
    from trainops._predict.apiserver.pod_security import breaches
    from trainops._predict.model.edit_paths import refused

    pinned = parse_version(f"{namespace.labels.get(f'{_ENFORCE}-version')}")
    if pinned and pinned < _OLDEST_STANDARD:
        yield NotChecked(f"Pod Security in {namespace.name}", f"it is pinned to the standard of {pinned}")
        return
    version = min(pinned or view.cluster.kubernetes, view.cluster.kubernetes)
    for pods in workload.pod_sets:
        for what, path in breaches(pods.template, f"{level}", version):
            message = f"the namespace enforces the Pod Security level `{level}`, which {what}"
            help = f"change the pod, or have the platform team relax the Namespace's label `{_ENFORCE}`"
            yield refused(workload, message, help, pods, (*pods.path, *path))
