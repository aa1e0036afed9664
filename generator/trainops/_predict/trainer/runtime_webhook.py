"""What Trainer's webhook refuses in a TrainingRuntime or ClusterTrainingRuntime."""

from __future__ import annotations

from collections.abc import Iterator

from trainops._documents.paths import Json, Path, list_at, map_at
from trainops._documents.resources import Fault, Resource
from trainops._k8s.kinds import TRAINING_RUNTIME
from trainops._k8s.pods import ANCESTOR, JOBS, POD_SPEC
from trainops._predict.model.releases import Release
from trainops._predict.trainer.plugins.device_claims import undeclared_claims
from trainops._predict.trainer.runtime import INITIALIZERS, NODE, TRAINER_STEP
from trainops._predict.trainer.scheduling_webhook import scheduling_refusals

_STEP_CONTAINERS = {TRAINER_STEP: NODE, **{step: step for step in INITIALIZERS}}


def runtime_faults(runtime: Resource, previous: Resource | None, release: Release) -> list[Fault]:
    if release.runtimes_may_skip_webhook and _opts_out(runtime) and _opts_out(previous or runtime):
        return []
    faults = list(scheduling_refusals(runtime, previous, release))
    for index, job in enumerate(list_at(runtime.body, *JOBS)):
        faults += _job_refusals(runtime, job, (*JOBS, index), release)
    if previous and runtime.group_kind == TRAINING_RUNTIME and not release.checks_namespaced_updates:
        return [_unchecked_on_update(fault) for fault in faults]
    return faults


def _opts_out(runtime: Resource) -> bool:
    return runtime.labels.get("trainer.kubeflow.org/webhook-validation") == "disabled"


def _unchecked_on_update(fault: Fault) -> Fault:
    note = "Trainer does not check an update of a TrainingRuntime, but would refuse to create it again"
    return fault._replace(help=f"{fault.help} ({note})", outcome=None, severity="warning")


def _job_refusals(runtime: Resource, job: Json, path: Path, release: Release) -> Iterator[Fault]:
    step = map_at(job, "template", "metadata", "labels").get(ANCESTOR)
    if job.get("replicas", 1) != 1:
        yield from _replica_refusals(runtime, job, (*path, "replicas"), step, release)
    if release.checks_step_containers and step in _STEP_CONTAINERS:
        yield from _step_container_refusals(runtime, job, path, step)
    if release.checks_claims:
        declared = list_at(job, *POD_SPEC, "resourceClaims")
        for field in ("initContainers", "containers"):
            for index, container in enumerate(list_at(job, *POD_SPEC, field)):
                yield from undeclared_claims(runtime, (*path, *POD_SPEC, field, index), container, declared)


def _replica_refusals(runtime: Resource, job: Json, path: Path, step: str | None, release: Release) -> Iterator[Fault]:
    if release.splits_replicas:
        if job["replicas"] < 1:
            message = f"the job `{job['name']}` must have at least one replica"
            yield Fault(message, "remove `replicas`, or the whole job", runtime, path, "invalid-value", "rejected")
        return
    is_launcher = release.checks_launcher_replicas and job["name"] == "launcher"
    if step in _STEP_CONTAINERS or is_launcher:
        message = f"the job `{job['name']}` is the runtime's `{step or 'launcher'}` step, and must have one replica"
        remedy = "remove `replicas`"
        if step == TRAINER_STEP:
            remedy += "; `numNodes` sets the number of pods"
        yield Fault(message, remedy, runtime, path, "replicated-step", "rejected")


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
