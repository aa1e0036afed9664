"""Jobs against the flavors and quota of their ClusterQueue."""

from __future__ import annotations

from trainops._predict.model.cluster_view import ClusterView
from trainops._predict.model.workload import Workload
from trainops._rules.capacity._kueue import problems
from trainops._rules.rule import Results, rule


@rule("workload")
def exceeds_queue_quota(view: ClusterView, workload: Workload) -> Results:
    """A job needs more than its ClusterQueue can ever give it.

    Kueue keeps it suspended, and under StrictFIFO it blocks every job behind it. The ceiling is the queue's nominal
    quota plus all that its cohort could lend, within borrowing and lending limits. Kueue adds up all of a job's pod
    sets, initializers too, and never splits one between flavors. Jobs that go over only when added up are queueing,
    which is no fault.

    Given:

    ```yaml
    apiVersion: kueue.x-k8s.io/v1beta2
    kind: ResourceFlavor
    metadata: {name: h100}
    ---
    apiVersion: kueue.x-k8s.io/v1beta2
    kind: ClusterQueue
    metadata: {name: team}
    spec:
      namespaceSelector: {}
      resourceGroups:
        - coveredResources: [nvidia.com/gpu]
          flavors: [{name: h100, resources: [{name: nvidia.com/gpu, nominalQuota: 24}]}]
    ---
    apiVersion: kueue.x-k8s.io/v1beta2
    kind: LocalQueue
    metadata: {name: default}
    spec: {clusterQueue: team}
    # clusters/gpu.yaml
    kueue: "0.19"
    ```

    Bad:

    ```yaml
    apiVersion: trainer.kubeflow.org/v1alpha1
    kind: TrainJob
    metadata: {name: resnet}
    spec:
      runtimeRef: {name: torch-distributed}
      trainer: {numNodes: 4, resourcesPerNode: {limits: {nvidia.com/gpu: 8}}}
    ```

    Good:

    ```yaml
    apiVersion: trainer.kubeflow.org/v1alpha1
    kind: TrainJob
    metadata: {name: resnet}
    spec:
      runtimeRef: {name: torch-distributed}
      trainer: {numNodes: 3, resourcesPerNode: {limits: {nvidia.com/gpu: 8}}}
    ```
    """
    return problems(view, workload, "exceeds-queue-quota")


@rule("workload", "warning")
def needs_borrowing(view: ClusterView, workload: Workload) -> Results:
    """A job is larger than its ClusterQueue's own quota, and fits only by borrowing from the cohort.

    It starts only while other queues leave their quota idle, and if they reclaim it, the job is preempted.

    Given:

    ```yaml
    apiVersion: kueue.x-k8s.io/v1beta2
    kind: ResourceFlavor
    metadata: {name: h100}
    ---
    apiVersion: kueue.x-k8s.io/v1beta2
    kind: ClusterQueue
    metadata: {name: team}
    spec:
      namespaceSelector: {}
      cohortName: research
      resourceGroups:
        - coveredResources: [nvidia.com/gpu]
          flavors: [{name: h100, resources: [{name: nvidia.com/gpu, nominalQuota: 16}]}]
    ---
    apiVersion: kueue.x-k8s.io/v1beta2
    kind: ClusterQueue
    metadata: {name: other}
    spec:
      namespaceSelector: {}
      cohortName: research
      resourceGroups:
        - coveredResources: [nvidia.com/gpu]
          flavors: [{name: h100, resources: [{name: nvidia.com/gpu, nominalQuota: 16}]}]
    ---
    apiVersion: kueue.x-k8s.io/v1beta2
    kind: LocalQueue
    metadata: {name: default}
    spec: {clusterQueue: team}
    # clusters/gpu.yaml
    kueue: "0.19"
    ```

    Bad:

    ```yaml
    apiVersion: trainer.kubeflow.org/v1alpha1
    kind: TrainJob
    metadata: {name: resnet}
    spec:
      runtimeRef: {name: torch-distributed}
      trainer: {numNodes: 3, resourcesPerNode: {limits: {nvidia.com/gpu: 8}}}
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
    return problems(view, workload, "needs-borrowing")


@rule("workload")
def uncovered_resource(view: ClusterView, workload: Workload) -> Results:
    """A job asks for a resource that its ClusterQueue has no quota for.

    Kueue admits only a job whose every request is covered: `memory`, `ephemeral-storage` and RDMA devices as much as
    GPUs, and a LimitRange's defaults too. Silent for what the cluster's `kueueConfig` excludes or converts, and under
    `quotaCheckStrategy: IgnoreUndeclared`.

    Given:

    ```yaml
    apiVersion: kueue.x-k8s.io/v1beta2
    kind: ResourceFlavor
    metadata: {name: h100}
    ---
    apiVersion: kueue.x-k8s.io/v1beta2
    kind: ClusterQueue
    metadata: {name: team}
    spec:
      namespaceSelector: {}
      resourceGroups:
        - coveredResources: [nvidia.com/gpu]
          flavors: [{name: h100, resources: [{name: nvidia.com/gpu, nominalQuota: 16}]}]
    ---
    apiVersion: kueue.x-k8s.io/v1beta2
    kind: LocalQueue
    metadata: {name: default}
    spec: {clusterQueue: team}
    # clusters/gpu.yaml
    kueue: "0.19"
    ```

    Bad:

    ```yaml
    apiVersion: trainer.kubeflow.org/v1alpha1
    kind: TrainJob
    metadata: {name: resnet}
    spec:
      runtimeRef: {name: torch-distributed}
      trainer: {resourcesPerNode: {limits: {nvidia.com/gpu: 8, rdma/hca: 1}}}
    ```

    Good:

    ```yaml
    apiVersion: trainer.kubeflow.org/v1alpha1
    kind: TrainJob
    metadata: {name: resnet}
    spec:
      runtimeRef: {name: torch-distributed}
      trainer: {resourcesPerNode: {limits: {nvidia.com/gpu: 8}}}
    ```
    """
    return problems(view, workload, "uncovered-resource")


@rule("workload")
def no_eligible_flavor(view: ClusterView, workload: Workload) -> Results:
    """No flavor of a job's ClusterQueue agrees with its node selector, affinity and tolerations.

    Kueue compares only the labels that a flavor defines. A flavor's `nodeTaints` must be tolerated by the pods, or by
    the flavor's own `tolerations`.

    Given:

    ```yaml
    apiVersion: kueue.x-k8s.io/v1beta2
    kind: ClusterQueue
    metadata: {name: team}
    spec:
      namespaceSelector: {}
      resourceGroups:
        - coveredResources: [nvidia.com/gpu]
          flavors: [{name: h100, resources: [{name: nvidia.com/gpu, nominalQuota: 16}]}]
    ---
    apiVersion: kueue.x-k8s.io/v1beta2
    kind: LocalQueue
    metadata: {name: default}
    spec: {clusterQueue: team}
    ---
    apiVersion: trainer.kubeflow.org/v1alpha1
    kind: TrainJob
    metadata: {name: resnet}
    spec:
      runtimeRef: {name: torch-distributed}
      trainer: {numNodes: 1, resourcesPerNode: {limits: {nvidia.com/gpu: 8}}}
    # clusters/gpu.yaml
    kueue: "0.19"
    ```

    Bad:

    ```yaml
    apiVersion: kueue.x-k8s.io/v1beta2
    kind: ResourceFlavor
    metadata: {name: h100}
    spec: {nodeTaints: [{key: reserved, effect: NoSchedule}]}
    ```

    Good:

    ```yaml
    apiVersion: kueue.x-k8s.io/v1beta2
    kind: ResourceFlavor
    metadata: {name: h100}
    spec:
      nodeTaints: [{key: reserved, effect: NoSchedule}]
      tolerations: [{key: reserved, operator: Exists}]
    ```
    """
    return problems(view, workload, "no-eligible-flavor")


@rule("workload")
def unavailable_topology(view: ClusterView, workload: Workload) -> Results:
    """A job's pods ask for a topology that no flavor of their ClusterQueue has.

    The annotations `kueue.x-k8s.io/podset-required-topology` and its like need a flavor with a `topologyName`, and
    that Topology must have the level that they name.

    Given:

    ```yaml
    apiVersion: kueue.x-k8s.io/v1beta2
    kind: Topology
    metadata: {name: racks}
    spec: {levels: [{nodeLabel: rack}]}
    ---
    apiVersion: kueue.x-k8s.io/v1beta2
    kind: ResourceFlavor
    metadata: {name: h100}
    spec: {nodeLabels: {pool: h100}, topologyName: racks}
    ---
    apiVersion: kueue.x-k8s.io/v1beta2
    kind: ClusterQueue
    metadata: {name: team}
    spec:
      namespaceSelector: {}
      resourceGroups:
        - coveredResources: [nvidia.com/gpu]
          flavors: [{name: h100, resources: [{name: nvidia.com/gpu, nominalQuota: 16}]}]
    ---
    apiVersion: kueue.x-k8s.io/v1beta2
    kind: LocalQueue
    metadata: {name: default}
    spec: {clusterQueue: team}
    # clusters/gpu.yaml
    kueue: "0.19"
    ```

    Bad:

    ```yaml
    apiVersion: trainer.kubeflow.org/v1alpha1
    kind: TrainJob
    metadata: {name: resnet}
    spec:
      runtimeRef: {name: torch-distributed}
      trainer: {numNodes: 2, resourcesPerNode: {limits: {nvidia.com/gpu: 8}}}
      runtimePatches:
        - manager: example.com/team
          trainingRuntimeSpec:
            template:
              spec:
                replicatedJobs:
                  - name: node
                    template:
                      spec: {template: {metadata: {annotations: {kueue.x-k8s.io/podset-required-topology: block}}}}
    ```

    Good:

    ```yaml
    apiVersion: trainer.kubeflow.org/v1alpha1
    kind: TrainJob
    metadata: {name: resnet}
    spec:
      runtimeRef: {name: torch-distributed}
      trainer: {numNodes: 2, resourcesPerNode: {limits: {nvidia.com/gpu: 8}}}
      runtimePatches:
        - manager: example.com/team
          trainingRuntimeSpec:
            template:
              spec:
                replicatedJobs:
                  - name: node
                    template:
                      spec: {template: {metadata: {annotations: {kueue.x-k8s.io/podset-required-topology: rack}}}}
    ```
    """
    return problems(view, workload, "unavailable-topology")
