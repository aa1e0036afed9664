"""The way from a job to a Kueue queue that is open to it."""

from __future__ import annotations

from trainops._documents.paths import dig
from trainops._documents.resources import Fault
from trainops._findings import NotChecked
from trainops._k8s.kinds import KUEUE
from trainops._predict.kueue.local_queues import QUEUE_LABEL, is_job, is_queueable, local_queue_of, queue_of, runs_kueue
from trainops._predict.model.cluster_view import ClusterView
from trainops._predict.model.workload import Workload
from trainops._rules.capacity._kueue import problems
from trainops._rules.rule import Results, rule


@rule("workload")
def missing_queue(view: ClusterView, workload: Workload) -> Results:
    """A job's LocalQueue, or the ClusterQueue behind it, is not on the cluster.

    Kueue accepts the job and keeps it suspended. A job without the label `kueue.x-k8s.io/queue-name` goes to its
    namespace's LocalQueue `default`, if there is one. Failing that it runs unqueued, unless the cluster's
    `kueueConfig` has `manageJobsWithoutQueueName`, in which case it never starts.

    Given:

    ```yaml
    apiVersion: kueue.x-k8s.io/v1beta2
    kind: ClusterQueue
    metadata: {name: team}
    spec: {namespaceSelector: {}}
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
    metadata:
      name: resnet
      labels: {kueue.x-k8s.io/queue-name: defualt}
    spec:
      runtimeRef: {name: torch-distributed}
      trainer: {}
    ```

    Good:

    ```yaml
    apiVersion: trainer.kubeflow.org/v1alpha1
    kind: TrainJob
    metadata:
      name: resnet
      labels: {kueue.x-k8s.io/queue-name: default}
    spec:
      runtimeRef: {name: torch-distributed}
      trainer: {}
    ```
    """
    if not runs_kueue(view):
        if queue_of(workload) and view.cluster.name:
            yield NotChecked("admission by Kueue", "the cluster's file names no `kueue` release")
    elif local_queue_of(view, workload):
        yield from problems(view, workload, "missing-queue", unchecked=True)
    elif (
        dig(view.cluster.kueue_config, "manageJobsWithoutQueueName")
        and is_queueable(view, workload)
        and is_job(workload)
    ):
        message = "the job names no queue, and this cluster's Kueue suspends every job until a queue admits it"
        help = f"add the label `{QUEUE_LABEL}`, or give the namespace a LocalQueue `default`"
        yield Fault(message, help, workload.job, ("metadata", "name"), outcome="stuck")


@rule("workload")
def inactive_queue(view: ClusterView, workload: Workload) -> Results:
    """A job's ClusterQueue is inactive, because something that it needs is missing.

    One missing ResourceFlavor stops the whole queue, even for jobs that would never use it. So does a missing
    AdmissionCheck, a flavor's missing Topology, or a cohort that is its own ancestor. No webhook checks these names.

    Given:

    ```yaml
    apiVersion: kueue.x-k8s.io/v1beta2
    kind: ResourceFlavor
    metadata: {name: h100}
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
    kind: ClusterQueue
    metadata: {name: team}
    spec:
      namespaceSelector: {}
      resourceGroups:
        - coveredResources: [nvidia.com/gpu]
          flavors: [{name: h200, resources: [{name: nvidia.com/gpu, nominalQuota: 16}]}]
    ```

    Good:

    ```yaml
    apiVersion: kueue.x-k8s.io/v1beta2
    kind: ClusterQueue
    metadata: {name: team}
    spec:
      namespaceSelector: {}
      resourceGroups:
        - coveredResources: [nvidia.com/gpu]
          flavors: [{name: h100, resources: [{name: nvidia.com/gpu, nominalQuota: 16}]}]
    ```
    """
    return problems(view, workload, "inactive-queue")


@rule("workload")
def held_queue(view: ClusterView, workload: Workload) -> Results:
    """A job's LocalQueue or ClusterQueue has a `stopPolicy` that admits nothing.

    The job stays suspended for as long as that lasts. To pause a queue on purpose while its jobs stay in Git, waive
    this rule with an `expires` date, or make it a warning in the policy.

    Given:

    ```yaml
    apiVersion: kueue.x-k8s.io/v1beta2
    kind: ClusterQueue
    metadata: {name: team}
    spec: {namespaceSelector: {}}
    ---
    apiVersion: trainer.kubeflow.org/v1alpha1
    kind: TrainJob
    metadata: {name: resnet}
    spec:
      runtimeRef: {name: torch-distributed}
      trainer: {}
    # clusters/gpu.yaml
    kueue: "0.19"
    ```

    Bad:

    ```yaml
    apiVersion: kueue.x-k8s.io/v1beta2
    kind: LocalQueue
    metadata: {name: default}
    spec: {clusterQueue: team, stopPolicy: Hold}
    ```

    Good:

    ```yaml
    apiVersion: kueue.x-k8s.io/v1beta2
    kind: LocalQueue
    metadata: {name: default}
    spec: {clusterQueue: team}
    ```
    """
    return problems(view, workload, "held-queue")


@rule("workload")
def unselected_namespace(view: ClusterView, workload: Workload) -> Results:
    """A job's ClusterQueue does not admit from the job's namespace.

    A ClusterQueue without a `namespaceSelector` selects no namespace at all, and `{}` selects every one. Labels other
    than `kubernetes.io/metadata.name` are checked only when the Namespace object is in view.

    Given:

    ```yaml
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
      trainer: {}
    # clusters/gpu.yaml
    kueue: "0.19"
    ```

    Bad:

    ```yaml
    apiVersion: kueue.x-k8s.io/v1beta2
    kind: ClusterQueue
    metadata: {name: team}
    spec: {queueingStrategy: StrictFIFO}
    ```

    Good:

    ```yaml
    apiVersion: kueue.x-k8s.io/v1beta2
    kind: ClusterQueue
    metadata: {name: team}
    spec: {queueingStrategy: StrictFIFO, namespaceSelector: {}}
    ```
    """
    return problems(view, workload, "unselected-namespace")


@rule("overlay", "warning")
def unusable_queue(view: ClusterView) -> Results:
    """A LocalQueue that no job in Git uses would admit nothing.

    Jobs sent to it from a notebook would wait for good. The causes are those of `missing-queue`, `inactive-queue` and
    `unselected-namespace`, which take over as errors once the overlay has a job in that queue.

    Given:

    ```yaml
    apiVersion: kueue.x-k8s.io/v1beta2
    kind: ClusterQueue
    metadata: {name: team}
    spec: {namespaceSelector: {}}
    # clusters/gpu.yaml
    kueue: "0.19"
    ```

    Bad:

    ```yaml
    apiVersion: kueue.x-k8s.io/v1beta2
    kind: LocalQueue
    metadata: {name: default}
    spec: {clusterQueue: taem}
    ```

    Good:

    ```yaml
    apiVersion: kueue.x-k8s.io/v1beta2
    kind: LocalQueue
    metadata: {name: default}
    spec: {clusterQueue: team}
    ```
    """
    if not runs_kueue(view):
        return
    from trainops._predict.kueue.queues import route, routes

    for queue in view.resources:
        if (
            queue.group_kind == (KUEUE, "LocalQueue")
            and queue.identity not in routes(view)
            and view.find(queue.identity)
        ):
            for problem in route(view, queue).problems:
                if isinstance(problem, Fault) and problem.rule != "held-queue":
                    yield problem._replace(outcome=None)
