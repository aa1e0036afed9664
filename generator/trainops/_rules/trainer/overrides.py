"""What a TrainJob says that never reaches its pods, or reaches them with more effect than it shows."""

from __future__ import annotations

from collections.abc import Iterator

from trainops._documents.paths import Json, dig, list_at, map_at
from trainops._documents.resources import Fault, Identity, Resource
from trainops._findings import Severity
from trainops._k8s.pods import ANCESTOR
from trainops._predict.kueue.local_queues import cluster_queue_of, kueue_object, local_queue_of
from trainops._predict.model.cluster_view import ClusterView
from trainops._predict.model.workload import PodSet, Workload
from trainops._rules.rule import Results, rule
from trainops._rules.trainer._pods import (
    JOBS,
    TRAINJOB,
    framework,
    node_container,
    patches_of,
    runtime_pod_spec,
    trainer_pods,
)
from trainops._text import nearest

# What a plugin delivers by the names of jobs, and so without the ancestor label.
_DELIVERED_BY_NAME = {"mpi": ("numNodes", "numProcPerNode"), "flux": ("command", "args", "numProcPerNode", "env")}

_STEPS = {
    "trainer": ("trainer",),
    "dataset-initializer": ("initializer", "dataset"),
    "model-initializer": ("initializer", "model"),
}


@rule("workload", kinds=TRAINJOB)
def ignored_override(view: ClusterView, workload: Workload) -> Results:
    """A TrainJob sets something that its runtime gives Trainer no place for."""
    job, runtime = workload.job, workload.runtime
    if runtime is None or not workload.pod_sets:
        return
    if slips := list(_misspelt_steps(runtime, workload)):
        yield from slips
        return
    if workload.hypothetical:
        return
    for part, given in map_at(job.body, "spec", "initializer").items():
        step = f"{part}-initializer"
        if any(map_at(given).values()) and all(pods.step != step for pods in workload.pod_sets):
            message = f"`initializer.{part}` is ignored, because no job of the runtime is labelled as that step"
            yield Fault(message, _label(step), job, ("spec", "initializer", part), on_key=True)
    trainer, plugin, pods = map_at(job.body, "spec", "trainer"), framework(workload), trainer_pods(workload)
    if pods is None:
        if fields := [name for name in trainer if name not in _DELIVERED_BY_NAME.get(plugin or "", ())]:
            message = f"{_are(fields)} ignored, because no job of the runtime is labelled as the trainer"
            yield Fault(message, _label("trainer"), job, ("spec", "trainer", fields[0]), on_key=True)
        return
    if node_container(pods) is None:
        if fields := [name for name in trainer if name not in ("numNodes", "numProcPerNode")]:
            message = f"{_are(fields)} ignored, because job `{pods.name}` has no container `node`"
            help = "rename the runtime's training container to `node`"
            yield Fault(message, help, job, ("spec", "trainer", fields[0]), on_key=True)
        return
    if trainer.get("resourcesPerNode") and runtime.spec.get("mlPolicy") is None and view.cluster.trainer >= (2, 3):
        message = "`resourcesPerNode` is ignored, because the runtime has no `mlPolicy`"
        help = "add `mlPolicy: {}` to the runtime's `spec`"
        yield Fault(message, help, job, ("spec", "trainer", "resourcesPerNode"), on_key=True)
    if "numProcPerNode" in trainer and plugin in (None, "jax", "xgboost"):
        which = f"the `{plugin}` policy has no use for it" if plugin else "the runtime's `mlPolicy` names no framework"
        path = ("spec", "trainer", "numProcPerNode")
        yield Fault(f"`numProcPerNode` is ignored: {which}", "remove it", job, path, severity="warning", on_key=True)


def _misspelt_steps(runtime: Resource, workload: Workload) -> Iterator[Fault]:
    """The cause lies in the runtime then. It is an error for a job that sets what that step would get."""
    present = {pods.step for pods in workload.pod_sets}
    for index, job in enumerate(list_at(runtime.body, *JOBS) if present - {None, *_STEPS} else ()):
        path = ("template", "metadata", "labels", ANCESTOR)
        given = dig(job, *path)
        if given and given not in _STEPS and (meant := nearest(given, _STEPS.keys() - present)):
            severity: Severity = "error" if dig(workload.job.spec, *_STEPS[meant]) else "warning"
            message = f"Trainer knows no step `{given}`, so what a TrainJob sets for it is ignored"
            yield Fault(message, f"did you mean `{meant}`?", runtime, (*JOBS, index, *path), severity=severity)


def _are(fields: list[str]) -> str:
    return f"{', '.join(f'`{name}`' for name in fields)} {'is' if len(fields) == 1 else 'are'}"


def _label(step: str) -> str:
    return f"in the runtime, put `{ANCESTOR}: {step}` in `replicatedJobs[].template.metadata.labels`"


@rule("workload", kinds=TRAINJOB)
def dropped_toleration(view: ClusterView, workload: Workload) -> Results:
    """A patch's `tolerations` take the place of those that the runtime, or an earlier patch, gave."""
    patches = [patch for patch in patches_of(view, workload.job) if patch.pod.get("tolerations")]
    for pods in workload.pod_sets if patches else ():
        own = [patch for patch in patches if patch.name == pods.name]
        if not own:
            continue
        earlier = [runtime_pod_spec(workload, pods.name)[1], *(patch.pod for patch in own[:-1])]
        kept = [*list_at(pods.spec, "tolerations"), *_added_by_cluster(view, workload, pods)]
        for toleration in (each for spec in earlier for each in list_at(spec, "tolerations")):
            if not any(_covers(other, toleration) for other in kept) and _matters(view, toleration):
                kept.append(toleration)
                what = f"`{toleration['key']}`" if toleration.get("key") else "every taint"
                message = f"these tolerations replace the earlier list, so the pods no longer tolerate {what}"
                path = (*own[-1].pod_path, "tolerations")
                yield Fault(message, "repeat that toleration here", workload.job, path, on_key=True)


def _covers(wider: Json, other: Json) -> bool:
    """Whether a toleration allows all that another does. A taint may stand in for the other."""
    if wider.get("effect") and wider["effect"] != other.get("effect"):
        return False
    if wider.get("operator") == "Exists":
        return not wider.get("key") or wider["key"] == other.get("key")
    same = wider.get("key") == other.get("key") and (wider.get("value") or "") == (other.get("value") or "")
    return same and other.get("operator") != "Exists"


def _matters(view: ClusterView, toleration: Json) -> bool:
    pools = view.cluster.node_pools
    if not pools or f"{toleration.get('key')}".startswith("node.kubernetes.io/"):  # those come and go
        return True
    return any(_covers(toleration, taint) for pool in pools for taint in pool.taints)


def _added_by_cluster(view: ClusterView, workload: Workload, pods: PodSet) -> Iterator[Json]:
    named = Identity("node.k8s.io", "RuntimeClass", "", pods.spec.get("runtimeClassName") or "")
    runtime_class = view.find(named)
    yield from list_at(runtime_class and runtime_class.spec, "scheduling", "tolerations")
    local_queue = local_queue_of(view, workload)
    queue = local_queue and cluster_queue_of(view, view.find(local_queue))
    for group in list_at(queue and queue.spec, "resourceGroups"):
        for entry in list_at(group, "flavors"):
            flavor = view.find(kueue_object("ResourceFlavor", entry.get("name")))
            yield from list_at(flavor and flavor.spec, "tolerations")


@rule("workload", kinds=TRAINJOB)
def reordered_init_containers(view: ClusterView, workload: Workload) -> Results:
    """A patch changes the order in which the runtime's init containers run."""
    for pods in workload.pod_sets:
        if "initContainers" not in pods.spec:
            continue
        before = _init_names(runtime_pod_spec(workload, pods.name)[1])
        after = [name for name in _init_names(pods.spec) if name in before]
        patches = [each for each in patches_of(view, workload.job) if each.name == pods.name]
        culprits = [each for each in patches if len(_init_names(each.pod)) > 1]
        if after != before and culprits:
            message = f"this patch makes the init containers run as {', '.join(f'`{name}`' for name in after)}"
            help = f"list them in the runtime's order: {', '.join(before)}"
            yield Fault(message, help, workload.job, (*culprits[-1].pod_path, "initContainers"), on_key=True)


def _init_names(spec: Json) -> list[str]:
    return [container.get("name") for container in list_at(spec, "initContainers")]
