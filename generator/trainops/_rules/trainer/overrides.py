"""What a TrainJob sets that never reaches its pods."""

from __future__ import annotations

from collections.abc import Iterator

from trainops._documents.paths import dig, list_at, map_at
from trainops._documents.resources import Fault, Resource
from trainops._findings import Severity
from trainops._k8s.pods import ANCESTOR, JOBS
from trainops._predict.model.cluster_view import ClusterView
from trainops._predict.model.releases import release
from trainops._predict.model.workload import PodSet, Workload
from trainops._rules.rule import Results, rule
from trainops._rules.trainer._pods import PER_NODE, PROCESSES, TRAINJOB, framework, node_container, trainer_pods
from trainops._text import comma_quoted, nearest

# What a plugin delivers by the names of jobs, and so without the ancestor label.
_DELIVERED_BY_NAME = {"mpi": ("numNodes", "numProcPerNode"), "flux": ("command", "args", "numProcPerNode", "env")}
# For each value of the ancestor label, the part of a TrainJob's `spec` that goes to it.
_STEPS = {
    "trainer": ("trainer",),
    "dataset-initializer": ("initializer", "dataset"),
    "model-initializer": ("initializer", "model"),
}
_STEP_LABEL = ("template", "metadata", "labels", ANCESTOR)


@rule("workload", kinds=TRAINJOB)
def ignored_override(view: ClusterView, workload: Workload) -> Results:
    """A TrainJob sets something that its runtime gives Trainer no place for."""
    runtime = workload.runtime
    if runtime is None or not workload.pod_sets:
        return
    misspelt = list(_misspelt_steps(runtime, workload))
    yield from misspelt
    if misspelt or workload.hypothetical:
        return
    yield from _ignored_initializers(workload)
    pods = trainer_pods(workload)
    if pods is None:
        yield from _without_trainer_job(workload)
    elif node_container(pods) is None:
        yield from _without_node_container(workload.job, pods)
    else:
        yield from _ignored_by_ml_policy(view, workload, runtime)


def _misspelt_steps(runtime: Resource, workload: Workload) -> Iterator[Fault]:
    """The cause lies in the runtime then. It is an error for a job that sets what that step would get."""
    present = {pods.step for pods in workload.pod_sets if pods.step is not None}
    if present.issubset(_STEPS):
        return
    for index, replicated_job in enumerate(list_at(runtime.body, *JOBS)):
        step = dig(replicated_job, *_STEP_LABEL)
        if not step or step in _STEPS:
            continue
        meant = nearest(step, _STEPS.keys() - present)
        if meant:
            severity: Severity = "error" if dig(workload.job.spec, *_STEPS[meant]) else "warning"
            message = f"Trainer knows no step `{step}`, so what a TrainJob sets for it is ignored"
            yield Fault(message, f"did you mean `{meant}`?", runtime, (*JOBS, index, *_STEP_LABEL), severity=severity)


def _ignored_initializers(workload: Workload) -> Results:
    for part, settings in map_at(workload.job.spec, "initializer").items():
        step = f"{part}-initializer"
        sets_something = any(map_at(settings).values())
        if sets_something and all(pods.step != step for pods in workload.pod_sets):
            message = f"`initializer.{part}` is ignored, because no job of the runtime is labelled as that step"
            yield Fault(message, _how_to_label(step), workload.job, ("spec", "initializer", part), on_key=True)


def _without_trainer_job(workload: Workload) -> Results:
    delivered = _DELIVERED_BY_NAME.get(framework(workload) or "", ())
    reason = "no job of the runtime is labelled as the trainer"
    return _ignored_trainer_fields(workload.job, delivered, reason, _how_to_label("trainer"))


def _without_node_container(job: Resource, pods: PodSet) -> Results:
    reason = f"job `{pods.name}` has no container `node`"
    help = "rename the runtime's training container to `node`"
    return _ignored_trainer_fields(job, ("numNodes", "numProcPerNode"), reason, help)


def _ignored_trainer_fields(job: Resource, delivered: tuple[str, ...], reason: str, help: str) -> Results:
    ignored = [name for name in map_at(job.spec, "trainer") if name not in delivered]
    if ignored:
        verb = "is" if len(ignored) == 1 else "are"
        message = f"{comma_quoted(ignored)} {verb} ignored, because {reason}"
        yield Fault(message, help, job, ("spec", "trainer", ignored[0]), on_key=True)


def _ignored_by_ml_policy(view: ClusterView, workload: Workload, runtime: Resource) -> Results:
    job = workload.job
    trainer = map_at(job.spec, "trainer")
    lacks_policy = runtime.spec.get("mlPolicy") is None
    if lacks_policy and trainer.get("resourcesPerNode") and release(view.cluster.trainer).resources_need_ml_policy:
        message = "`resourcesPerNode` is ignored, because the runtime has no `mlPolicy`"
        yield Fault(message, "add `mlPolicy: {}` to the runtime's `spec`", job, PER_NODE, on_key=True)
    if "numProcPerNode" not in trainer:
        return
    plugin = framework(workload)
    if plugin is None:
        reason = "the runtime's `mlPolicy` names no framework"
    elif plugin in ("jax", "xgboost"):
        reason = f"the `{plugin}` policy has no use for it"
    else:
        return
    yield Fault(f"`numProcPerNode` is ignored: {reason}", "remove it", job, PROCESSES, severity="warning", on_key=True)


def _how_to_label(step: str) -> str:
    return f"in the runtime, put `{ANCESTOR}: {step}` in `replicatedJobs[].template.metadata.labels`"
