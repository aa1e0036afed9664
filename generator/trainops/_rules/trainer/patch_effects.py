"""What a TrainJob's patch changes in its pods beyond what it shows."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence

from trainops._documents.paths import Json, list_at
from trainops._documents.resources import Fault, Identity
from trainops._k8s.requests import is_extended, pod_requests
from trainops._predict.kueue.local_queues import cluster_queue_of, kueue_object, local_queue_of
from trainops._predict.model.cluster_view import ClusterView
from trainops._predict.model.workload import PodSet, Workload
from trainops._predict.trainer.patches import JobPatch
from trainops._project.model import NodePool
from trainops._rules.rule import Results, rule
from trainops._rules.trainer._pods import TRAINJOB, patches_of, runtime_pod
from trainops._text import comma_quoted


@rule("workload", kinds=TRAINJOB)
def dropped_toleration(view: ClusterView, workload: Workload) -> Results:
    """A patch's or a flavor's `tolerations` take the place of those that the runtime, or an earlier patch, gave."""
    patches = [patch for patch in patches_of(view, workload.job) if patch.pod.get("tolerations")]
    for pods in workload.pod_sets:
        own_patches = [patch for patch in patches if patch.name == pods.name]
        if own_patches:
            yield from _dropped_tolerations(view, workload, pods, own_patches)
        if pods.spec.get("tolerations") and local_queue_of(view, workload):
            yield from _replaced_by_flavors(view, workload, pods)


def _replaced_by_flavors(view: ClusterView, workload: Workload, pods: PodSet) -> Results:
    from trainops._predict.kueue.additions import flavor_choices, replaces_tolerations

    choices = flavor_choices(view, workload, pods)
    if choices is None or not replaces_tolerations(view, workload):
        return
    for additions in choices.every:
        if not additions.tolerations or (additions.replaces_tolerations and view.cluster.node_pools):
            continue  # for a Job that is made later anyway, the pools say whether its pods have a place
        flavor = next(flavor for flavor in additions.flavors if flavor.spec.get("tolerations"))
        pools = [pool for pool in view.cluster.node_pools if _may_have(pool, additions.labels)]
        kept = [*additions.tolerations, *_from_runtime_class(view, pods), *_for_devices(view, pods)]
        for toleration in list_at(pods.spec, "tolerations"):
            if not _is_missed(toleration, kept, pools):
                continue
            message = f"these tolerations replace the pods' own: a restarted Job does not tolerate {_taint(toleration)}"
            help = "repeat that toleration here, or use a Kueue later than 0.19.2"
            yield Fault(message, help, flavor, ("spec", "tolerations"), on_key=True)


def _may_have(pool: NodePool, labels: Mapping[str, str]) -> bool:
    return all(pool.labels.get(key, value) == value for key, value in labels.items())


def _for_devices(view: ClusterView, pods: PodSet) -> list[Json]:
    if not view.cluster.extended_resource_toleration:
        return []
    return [{"key": name, "operator": "Exists"} for name in pod_requests(pods.spec) if is_extended(name)]


def _taint(toleration: Json) -> str:
    return f"`{toleration['key']}`" if toleration.get("key") else "every taint"


def _dropped_tolerations(view: ClusterView, workload: Workload, pods: PodSet, patches: list[JobPatch]) -> Results:
    *earlier_patches, last_patch = patches
    replaced = list(list_at(runtime_pod(workload, pods.name).spec, "tolerations"))
    for patch in earlier_patches:
        replaced += list_at(patch.pod, "tolerations")
    kept = [*list_at(pods.spec, "tolerations"), *_from_runtime_class(view, pods), *_from_flavors(view, workload)]
    for toleration in replaced:
        if not _is_missed(toleration, kept, view.cluster.node_pools):
            continue
        kept.append(toleration)  # so that a repeated one is reported once
        message = f"these tolerations replace the earlier list, so the pods no longer tolerate {_taint(toleration)}"
        path = (*last_patch.pod_path, "tolerations")
        yield Fault(message, "repeat that toleration here", workload.job, path, on_key=True)


def _covers(wider: Json, other: Json) -> bool:
    """Whether a toleration allows all that another does. A taint may stand in for the other."""
    if wider.get("effect") and wider["effect"] != other.get("effect"):
        return False
    same_key = wider.get("key") == other.get("key")
    if wider.get("operator") == "Exists":
        return same_key or not wider.get("key")
    same_value = (wider.get("value") or "") == (other.get("value") or "")
    return same_key and same_value and other.get("operator") != "Exists"


def _is_missed(toleration: Json, kept: list[Json], pools: Sequence[NodePool]) -> bool:
    """Whether some node may have a taint that only this toleration allows."""
    if any(_covers(other, toleration) for other in kept):
        return False
    is_transient = f"{toleration.get('key')}".startswith("node.kubernetes.io/")  # no pool lists those
    if not pools or is_transient:
        return True
    allowed = [taint for pool in pools for taint in pool.taints if _covers(toleration, taint)]
    return not all(any(_covers(other, taint) for other in kept) for taint in allowed)


def _from_runtime_class(view: ClusterView, pods: PodSet) -> list[Json]:
    name = pods.spec.get("runtimeClassName") or ""
    runtime_class = view.find(Identity("node.k8s.io", "RuntimeClass", "", name))
    if runtime_class is None:
        return []
    return list_at(runtime_class.body, "scheduling", "tolerations")


def _from_flavors(view: ClusterView, workload: Workload) -> Iterator[Json]:
    """The tolerations that Kueue may add."""
    local_queue = local_queue_of(view, workload)
    if local_queue is None:
        return
    cluster_queue = cluster_queue_of(view, view.find(local_queue))
    if cluster_queue is None:
        return
    for group in list_at(cluster_queue.spec, "resourceGroups"):
        for entry in list_at(group, "flavors"):
            flavor = view.find(kueue_object("ResourceFlavor", entry.get("name")))
            if flavor:
                yield from list_at(flavor.spec, "tolerations")


@rule("workload", kinds=TRAINJOB)
def reordered_init_containers(view: ClusterView, workload: Workload) -> Results:
    """A patch changes the order in which the runtime's init containers run."""
    for pods in workload.pod_sets:
        if "initContainers" not in pods.spec:
            continue
        runtime_order = _init_names(runtime_pod(workload, pods.name).spec)
        order = [name for name in _init_names(pods.spec) if name in runtime_order]
        if order == runtime_order:
            continue
        own_patches = [patch for patch in patches_of(view, workload.job) if patch.name == pods.name]
        reordering = [patch for patch in own_patches if len(_init_names(patch.pod)) > 1]
        if reordering:
            message = f"this patch makes the init containers run as {comma_quoted(order)}"
            help = f"list them in the runtime's order: {', '.join(runtime_order)}"
            yield Fault(message, help, workload.job, (*reordering[-1].pod_path, "initContainers"), on_key=True)


def _init_names(pod_spec: Json) -> list[str]:
    return [container.get("name") for container in list_at(pod_spec, "initContainers")]
