"""Objects that fit Kueue's CRDs, and that its webhooks refuse."""

from __future__ import annotations

from trainops._documents.resources import Resource
from trainops._k8s.kinds import KUEUE
from trainops._predict.kueue.local_queues import local_queue_of
from trainops._predict.model.cluster_view import ClusterView
from trainops._predict.model.workload import Workload
from trainops._rules.rule import Results, rule


@rule("object", kinds=("ClusterQueue", "Cohort", "ResourceFlavor"))
def invalid_queue(view: ClusterView, resource: Resource) -> Results:
    """Kueue's webhook refuses a ClusterQueue, Cohort or ResourceFlavor.

    Each flavor lists its group's `coveredResources`, in the same order, and a resource or a flavor is in one group
    only. No amount is negative. A `borrowingLimit` or `lendingLimit` needs a cohort above, and a queue cannot lend more
    than its `nominalQuota`. `onFlavors` names the queue's own flavors. Labels, selectors and taints have Kubernetes'
    syntax.

    Bad:

    ```yaml
    apiVersion: kueue.x-k8s.io/v1beta2
    kind: Cohort
    metadata: {name: research}
    spec:
      resourceGroups:
        - coveredResources: [cpu, nvidia.com/gpu]
          flavors:
            - name: h100
              resources: [{name: nvidia.com/gpu, nominalQuota: 8}, {name: cpu, nominalQuota: 190}]
    ```

    Good:

    ```yaml
    apiVersion: kueue.x-k8s.io/v1beta2
    kind: Cohort
    metadata: {name: research}
    spec:
      resourceGroups:
        - coveredResources: [cpu, nvidia.com/gpu]
          flavors:
            - name: h100
              resources: [{name: cpu, nominalQuota: 190}, {name: nvidia.com/gpu, nominalQuota: 8}]
    ```
    """
    if resource.group == KUEUE:
        from trainops._predict.kueue.webhooks import queue_faults

        yield from queue_faults(view, resource)


@rule("workload")
def invalid_queued_job(view: ClusterView, workload: Workload) -> Results:
    """Kueue's webhook refuses a job for one of Kueue's own labels or annotations.

    The queue's name must be one that a LocalQueue can have, and `kueue.x-k8s.io/max-exec-time-seconds` a whole number
    above zero. A pod template asks for a required, a preferred or an unconstrained topology, and not for two of them.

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
      labels: {kueue.x-k8s.io/max-exec-time-seconds: 24h}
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
      labels: {kueue.x-k8s.io/max-exec-time-seconds: "86400"}
    spec:
      runtimeRef: {name: torch-distributed}
      trainer: {}
    ```
    """
    if local_queue_of(view, workload):
        from trainops._predict.kueue.webhooks import job_faults

        # A trial, or a CronJob's Job, is refused only when its controller submits it.
        is_applied = workload.owner.kind == workload.job.kind != "CronJob"
        for fault in job_faults(workload):
            yield fault._replace(outcome="rejected" if is_applied else "stuck")
