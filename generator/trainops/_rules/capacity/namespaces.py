"""Jobs against their namespace's ResourceQuotas and LimitRanges."""

from __future__ import annotations

from trainops._documents.paths import map_at
from trainops._documents.resources import Fault, Resource
from trainops._findings import NotChecked
from trainops._predict.kueue.local_queues import local_queue_of, runs_here
from trainops._predict.model.cluster_view import ClusterView
from trainops._predict.model.workload import Workload
from trainops._rules.rule import Results, rule

_ON_PODS = ("requests.cpu", "requests.memory", "limits.cpu", "limits.memory", "cpu", "memory", "pods")


@rule("workload")
def exceeds_resource_quota(view: ClusterView, workload: Workload) -> Results:
    """A job needs more than its namespace's ResourceQuota allows, even with nothing else running.

    The API server refuses the pods that go over, and those that got in wait for them for good. LimitRange defaults
    apply first, and a quota with scopes counts only the pods in them. Initializers take their turn alone, and a plain
    Job needs room for only one pod. Jobs that go over only when added up are no fault; trials that do so side by side
    get a warning, unless Kueue queues them.

    Given:

    ```yaml
    apiVersion: v1
    kind: ResourceQuota
    metadata: {name: team}
    spec: {hard: {requests.nvidia.com/gpu: 24}}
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
    if not workload.is_submitted:
        return
    if quotas := _binding(view, workload, "ResourceQuota"):
        from trainops._predict.apiserver.resource_quota import excesses

        yield from excesses(view, workload, quotas, queued=local_queue_of(view, workload) is not None)
    if workload.pod_sets and view.inventory.complete:
        namespace = workload.namespace
        yield from view.remember((_unseen, namespace), lambda: _unseen(view, namespace))


@rule("workload")
def unset_quota_resource(view: ClusterView, workload: Workload) -> Results:
    """A ResourceQuota counts CPU or memory, and a container does not say how much it needs.

    The API server refuses every such pod, and only the Job's events tell. This holds for init containers, sidecars
    and initializers too. A limit stands in for a missing request, and a LimitRange's defaults fill the rest.

    Given:

    ```yaml
    apiVersion: v1
    kind: ResourceQuota
    metadata: {name: team}
    spec: {hard: {requests.memory: 2Ti}}
    ```

    Bad:

    ```yaml
    apiVersion: trainer.kubeflow.org/v1alpha1
    kind: TrainJob
    metadata: {name: resnet}
    spec:
      runtimeRef: {name: torch-distributed}
      trainer: {resourcesPerNode: {requests: {cpu: 8}}}
    ```

    Good:

    ```yaml
    apiVersion: trainer.kubeflow.org/v1alpha1
    kind: TrainJob
    metadata: {name: resnet}
    spec:
      runtimeRef: {name: torch-distributed}
      trainer: {resourcesPerNode: {requests: {cpu: 8, memory: 64Gi}}}
    ```
    """
    if workload.is_submitted and (quotas := _binding(view, workload, "ResourceQuota")):
        from trainops._predict.apiserver.resource_quota import omissions

        yield from omissions(view, workload, quotas)


@rule("workload")
def outside_limit_range(view: ClusterView, workload: Workload) -> Results:
    """A container or pod is outside its namespace's LimitRange.

    The API server refuses the pod, and Kueue never admits its job. Defaults apply first, and `max` is the default
    limit where none is given. So a container that requests more than the default limit, and sets no limit of its own,
    is refused too. For a TrainingRuntime by itself this is a warning.

    Given:

    ```yaml
    apiVersion: v1
    kind: LimitRange
    metadata: {name: defaults}
    spec: {limits: [{type: Container, default: {memory: 4Gi}}]}
    ```

    Bad:

    ```yaml
    apiVersion: trainer.kubeflow.org/v1alpha1
    kind: TrainJob
    metadata: {name: resnet}
    spec:
      runtimeRef: {name: torch-distributed}
      trainer: {resourcesPerNode: {requests: {memory: 64Gi}}}
    ```

    Good:

    ```yaml
    apiVersion: trainer.kubeflow.org/v1alpha1
    kind: TrainJob
    metadata: {name: resnet}
    spec:
      runtimeRef: {name: torch-distributed}
      trainer: {resourcesPerNode: {requests: {memory: 64Gi}, limits: {memory: 64Gi}}}
    ```
    """
    if ranges := _binding(view, workload, "LimitRange"):
        from trainops._predict.apiserver.limit_ranger import breaches
        from trainops._predict.apiserver.pod_demand import demands
        from trainops._predict.model.edit_paths import refused

        for demand in (each for phase in demands(view, workload) for each in phase):
            for message, help, path in breaches(demand.pods, demand.spec, ranges):
                yield refused(workload, message, help, demand.pods, path)


@rule("overlay")
def exceeds_object_quota(view: ClusterView) -> Results:
    """An overlay holds more objects of a kind, or claims more storage, than a ResourceQuota allows.

    The API server refuses the one that goes over, and the sync fails. Finished TrainJobs still count towards
    `count/trainjobs.trainer.kubeflow.org`. Objects that controllers make, or other overlays, are not added in.

    Given:

    ```yaml
    apiVersion: v1
    kind: ResourceQuota
    metadata: {name: team}
    spec: {hard: {requests.storage: 1Ti}}
    ```

    Bad:

    ```yaml
    apiVersion: v1
    kind: PersistentVolumeClaim
    metadata: {name: data}
    spec: {accessModes: [ReadWriteMany], resources: {requests: {storage: 2Ti}}}
    ```

    Good:

    ```yaml
    apiVersion: v1
    kind: PersistentVolumeClaim
    metadata: {name: data}
    spec: {accessModes: [ReadWriteMany], resources: {requests: {storage: 500Gi}}}
    ```
    """
    for namespace in sorted({each.namespace for each in view.resources}):
        for quota in view.all("", "ResourceQuota", namespace):
            keys = [key for key in map_at(quota.spec, "hard") if key not in _ON_PODS and not key.endswith("/gpu")]
            if keys and not (quota.spec.get("scopes") or quota.spec.get("scopeSelector")):
                from trainops._predict.apiserver.object_quota import object_excesses

                yield from object_excesses(view, quota, keys)


@rule("object", "warning", kinds=("ResourceQuota",))
def ineffective_quota(view: ClusterView, quota: Resource) -> Results:
    """A ResourceQuota names a device in a form that the API server accepts and never enforces.

    GPUs and other extended resources count only under `requests.`, even for pods that set just a limit.

    Bad:

    ```yaml
    apiVersion: v1
    kind: ResourceQuota
    metadata: {name: team}
    spec: {hard: {limits.nvidia.com/gpu: 24}}
    ```

    Good:

    ```yaml
    apiVersion: v1
    kind: ResourceQuota
    metadata: {name: team}
    spec: {hard: {requests.nvidia.com/gpu: 24}}
    ```
    """
    hard = map_at(quota.spec, "hard")
    for key in hard:
        if "/" in key and not key.startswith(("requests.", "count/")) and "k8s.io/" not in key and not quota.group:
            enforced = f"requests.{key.removeprefix('limits.')}"
            if enforced not in hard:
                yield Fault(f"`{key}` limits nothing", f"write `{enforced}`", quota, ("spec", "hard", key), on_key=True)


def _unseen(view: ClusterView, namespace: str) -> list[NotChecked]:
    kinds = [kind for kind in ("ResourceQuota", "LimitRange") if not view.sees_all("", kind, namespace)]
    return [NotChecked(f"a {kind} in {namespace}", "it is known by name alone, or has errors") for kind in kinds]


def _binding(view: ClusterView, workload: Workload, kind: str) -> list[Resource]:
    """The objects of this kind that the workload's pods answer to."""
    namespace = workload.namespace
    if not (namespace and view.inventory.identities("", kind, namespace) and runs_here(view, workload)):
        return []
    from trainops._predict.apiserver.pod_demand import in_namespace

    return in_namespace(view, kind, namespace)
