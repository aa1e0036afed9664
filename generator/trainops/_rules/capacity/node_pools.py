"""Jobs against the cluster's `nodePools`."""

from __future__ import annotations

from trainops._findings import NotChecked
from trainops._predict.kueue.local_queues import runs_here
from trainops._predict.model.cluster_view import ClusterView
from trainops._predict.model.workload import Workload
from trainops._rules.rule import Results, rule

_NO_POOLS = NotChecked("fit on nodes", "the cluster's file has no `nodePools`")
_NO_CLUSTER = NotChecked("fit on nodes, quotas and queues", "loose files have no cluster; `--cluster NAME` lends one")


@rule("workload")
def unschedulable_pod(view: ClusterView, workload: Workload) -> Results:
    """No node pool can take a pod, even with its nodes empty.

    The pod stays Pending for good. A pool must match the node selector and the required node affinity, be large
    enough for one pod, and have no taint that the pod does not tolerate. What a LimitRange, a RuntimeClass or a Kueue
    flavor adds to the pod counts. For a runtime by itself this is a warning, since a job can change all of these.
    Labels that Kubernetes or a cloud puts on nodes, and CPUs or memory that a pool leaves out, are taken on trust.
    Silent without `nodePools`. If the cluster gives GPU pods their toleration by itself, say so in its file with
    `extendedResourceToleration: true`.

    Given:

    ```yaml
    # clusters/gpu.yaml
    nodePools:
      - {name: h100, nodes: 4, allocatable: {nvidia.com/gpu: 8}}
    ```

    Bad:

    ```yaml
    apiVersion: trainer.kubeflow.org/v1alpha1
    kind: TrainJob
    metadata: {name: resnet}
    spec:
      runtimeRef: {name: torch-distributed}
      trainer: {numNodes: 1, resourcesPerNode: {limits: {nvidia.com/gpu: 16}}}
    ```

    Good:

    ```yaml
    apiVersion: trainer.kubeflow.org/v1alpha1
    kind: TrainJob
    metadata: {name: resnet}
    spec:
      runtimeRef: {name: torch-distributed}
      trainer: {numNodes: 2, resourcesPerNode: {limits: {nvidia.com/gpu: 8}}}
    ```
    """
    if not view.cluster.node_pools:
        if workload.pod_sets:
            yield _NO_POOLS if view.cluster.name else _NO_CLUSTER
    elif not runs_here(view, workload):
        if workload.pod_sets:
            yield NotChecked("fit and references of MultiKueue jobs", "their pods run on another cluster")
    elif workload.job.kind != "DaemonSet":  # which asks for no node in particular
        from trainops._predict.apiserver.pod_demand import once
        from trainops._predict.scheduler.placement import place

        yield from once(view, workload, place).pods


@rule("workload")
def gang_too_large(view: ClusterView, workload: Workload) -> Results:
    """The node pools cannot hold all of a job's pods at once.

    Some pods start and keep their GPUs while they wait for the rest, which never come. Each pool counts at its full
    `nodes`, with nothing else on it. Initializers, and jobs that others wait for, take their turn alone. Host ports
    and anti-affinity that allow one pod on a node are counted. Trials that fit singly but not side by side get a
    warning, unless Kueue queues them. Silent for what gets by with fewer pods: plain Jobs, Deployments, elastic jobs.

    Given:

    ```yaml
    # clusters/gpu.yaml
    nodePools:
      - {name: h100, nodes: 4, allocatable: {nvidia.com/gpu: 8}}
    ```

    Bad:

    ```yaml
    apiVersion: trainer.kubeflow.org/v1alpha1
    kind: TrainJob
    metadata: {name: resnet}
    spec:
      runtimeRef: {name: torch-distributed}
      trainer: {numNodes: 5, resourcesPerNode: {limits: {nvidia.com/gpu: 6}}}
    ```

    Good:

    ```yaml
    apiVersion: trainer.kubeflow.org/v1alpha1
    kind: TrainJob
    metadata: {name: resnet}
    spec:
      runtimeRef: {name: torch-distributed}
      trainer: {numNodes: 4, resourcesPerNode: {limits: {nvidia.com/gpu: 8}}}
    ```
    """
    if view.cluster.node_pools and runs_here(view, workload):
        from trainops._predict.apiserver.pod_demand import once
        from trainops._predict.scheduler.placement import place

        yield from once(view, workload, place).gangs
