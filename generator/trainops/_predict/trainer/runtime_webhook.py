"""What Trainer's webhook refuses in a TrainingRuntime or ClusterTrainingRuntime."""

from __future__ import annotations

from collections.abc import Iterator

from trainops._documents.paths import Json, Path, list_at, map_at
from trainops._documents.resources import Fault, Resource
from trainops._k8s.kinds import TRAINING_RUNTIME
from trainops._k8s.pods import ANCESTOR, POD_SPEC
from trainops._predict.model.releases import Release
from trainops._predict.trainer.runtime import INITIALIZERS, NODE, TRAINER_STEP

_STEP_CONTAINERS = {TRAINER_STEP: NODE, **{step: step for step in INITIALIZERS}}
_JOBS = ("spec", "template", "spec", "replicatedJobs")


def runtime_faults(runtime: Resource, previous: Resource | None, release: Release) -> list[Fault]:
    if release.runtimes_may_skip_webhook and _opts_out(runtime) and _opts_out(previous or runtime):
        return []
    faults: list[Fault] = []
    for index, job in enumerate(list_at(runtime.body, *_JOBS)):
        faults += _job_refusals(runtime, job, (*_JOBS, index), release)
    if previous and runtime.group_kind == TRAINING_RUNTIME:
        return [_unchecked_on_update(fault) for fault in faults]
    return faults


def _opts_out(runtime: Resource) -> bool:
    return runtime.labels.get("trainer.kubeflow.org/webhook-validation") == "disabled"


def _unchecked_on_update(fault: Fault) -> Fault:
    note = "Trainer does not check an update of a TrainingRuntime, but would refuse to create it again"
    return fault._replace(help=f"{fault.help} ({note})", outcome=None, severity="warning")


def _job_refusals(runtime: Resource, job: Json, path: Path, release: Release) -> Iterator[Fault]:
    step = map_at(job, "template", "metadata", "labels").get(ANCESTOR)
    is_launcher = release.checks_launcher_replicas and job["name"] == "launcher"
    if job.get("replicas", 1) != 1 and (step in _STEP_CONTAINERS or is_launcher):
        message = f"the job `{job['name']}` is the runtime's `{step or 'launcher'}` step, and must have one replica"
        remedy = "remove `replicas`"
        if step == TRAINER_STEP:
            remedy += "; `numNodes` sets the number of pods"
        yield Fault(message, remedy, runtime, (*path, "replicas"), "replicated-step", "rejected")
    if release.checks_step_containers and step in _STEP_CONTAINERS:
        yield from _step_container_refusals(runtime, job, path, step)


def _step_container_refusals(runtime: Resource, job: Json, path: Path, step: str) -> Iterator[Fault]:
    wanted = _STEP_CONTAINERS[step]
    names = [container["name"] for container in list_at(job, *POD_SPEC, "containers")]
    if wanted in names:
        return
    message = f"the job `{job['name']}` is the runtime's `{step}` step, and has no container named `{wanted}`"
    remedy = f"name its main container `{wanted}`"
    path = (*path, *POD_SPEC, "containers")
    if len(names) == 1:
        remedy = f"rename `{names[0]}` to `{wanted}`"
        path = (*path, 0, "name")
    yield Fault(message, remedy, runtime, path, "missing-step-container", "rejected")
