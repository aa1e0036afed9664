"""What a cluster makes of a TrainJob or a runtime. Each must fit its schema."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import NamedTuple

from trainops._documents.origins import derive
from trainops._documents.paths import Json, dig, map_at
from trainops._documents.resources import Fault, Identity, Resource, resource
from trainops._predict.jobset.names import pod_names_fit
from trainops._predict.jobset.parts import pod_sets
from trainops._predict.jobset.predict import predict_jobset as predict_jobset
from trainops._predict.model.defaulting import with_crd_defaults
from trainops._predict.model.releases import Release
from trainops._predict.model.workload import PodSet, TargetCluster, Workload
from trainops._predict.trainer import webhook
from trainops._predict.trainer.controller import Reconciled, reconcile
from trainops._predict.trainer.downstream import job_name_faults, runtime_downstream_faults
from trainops._predict.trainer.jobset_builder import JobSetBuilder
from trainops._predict.trainer.patch_targets import unknown_jobs
from trainops._predict.trainer.plugins import device_claims, replicas
from trainops._predict.trainer.runtime import NODE, Runtime
from trainops._predict.trainer.runtime_webhook import runtime_faults
from trainops._predict.trainer.unknowns import unknowns
from trainops._predict.trainer.updates import History, as_update, patch_refusals, without_outcomes
from trainops._predict.trainer.webhook import CLUSTER_RUNTIME, GROUP, NAMESPACED_RUNTIME, RUNTIME_KINDS
from trainops._schema.metadata import name_of

_CONTROLLER = "trainer.kubeflow.org/trainjob-controller"
_SDK_JOB_NAME = "sdk-trainjob"  # as long as the names that the SDK makes up

Find = Callable[[Identity], Resource | None]


class Previous(NamedTuple):
    """A TrainJob as it was before an update, and the cluster as it was then."""

    job: Resource
    find: Find


def runtime_identity(job: Resource) -> Identity | None:
    """None if the reference is malformed, or is to something that is no runtime."""
    reference = map_at(job.body, "spec", "runtimeRef")
    kind, name = reference.get("kind", CLUSTER_RUNTIME), reference.get("name")
    if kind not in RUNTIME_KINDS or reference.get("apiGroup", GROUP) != GROUP or not isinstance(name, str):
        return None
    if kind == NAMESPACED_RUNTIME:
        return Identity(GROUP, kind, job.namespace, name)
    return Identity(GROUP, kind, "", name)


def predict_trainjob(written: Resource, target: TargetCluster, previous: Previous | None = None) -> Workload:
    """The objects and pods are those of a new job even with `previous`, which bears only on the faults."""
    trainer = target.trainer_release
    job = with_crd_defaults(written, target.schemas)
    runtime = _runtime_of(job, target)
    history = None
    if previous:
        history = _history(previous, runtime, target)
    refusals = _own_refusals(job, history, trainer)
    if runtime is None:
        return Workload(written, job, faults=tuple(refusals))
    builder = JobSetBuilder(job, runtime, trainer)
    refusals += _refusals_on_runtime(builder, history)
    warnings = list(webhook.deprecation_warnings(job, runtime.resource, trainer))
    if refusals:
        return Workload(written, job, runtime.resource, faults=(*refusals, *warnings))
    workload = _admitted(written, builder, history, target)
    return workload._replace(faults=(*workload.faults, *warnings), not_checked=tuple(unknowns(builder)))


def _own_refusals(job: Resource, history: History | None, trainer: Release) -> list[Fault]:
    refusals = list(device_claims.gate_refusals(job, history and history.job, trainer))
    refusals += webhook.refusals_without_runtime(job, trainer)
    if history:
        refusals += patch_refusals(job, history, trainer)
    return refusals


def _refusals_on_runtime(builder: JobSetBuilder, history: History | None) -> list[Fault]:
    refusals = list(webhook.refusals_on_runtime(builder))
    if not (history and history.runtime and builder.release.checks_jobs_against_snapshot):
        return refusals
    on_snapshot = JobSetBuilder(builder.train_job, history.runtime, builder.release)
    return list(webhook.refusals_on_runtime(on_snapshot)) or without_outcomes(refusals)


def _admitted(written: Resource, builder: JobSetBuilder, history: History | None, target: TargetCluster) -> Workload:
    job, runtime = builder.train_job, builder.runtime.resource
    fresh = reconcile(builder, target)
    if history is None and (refusal := _name_refusal(builder, fresh)):
        return Workload(written, job, runtime, faults=(refusal,))
    objects, faults, built = fresh.objects, fresh.faults, bool(fresh.objects)
    if _is_run_elsewhere(job, builder.release):
        objects, faults, built = (), without_outcomes(faults), True
    elif history:
        faults = _update_faults(job, history, fresh, target)
    return Workload(written, job, runtime, objects, _intended_pods(builder, fresh), tuple(faults), built=built)


def _name_refusal(builder: JobSetBuilder, state: Reconciled) -> Fault | None:
    """The webhook works out the names of a new job's pods. Here they are taken from the JobSet that was built."""
    if not builder.release.checks_name_length or not state.objects or pod_names_fit(state.jobset):
        return None
    return next(job_name_faults(builder, state.jobset))._replace(outcome="rejected")


def _runtime_of(job: Resource, target: TargetCluster) -> Runtime | None:
    found = _find_runtime(job, target.find)
    if found is None:
        return None
    return Runtime(found, target.schemas)


def _find_runtime(job: Resource, find: Find) -> Resource | None:
    identity = runtime_identity(job)
    return find(identity) if identity else None


def _intended_pods(builder: JobSetBuilder, state: Reconciled) -> tuple[PodSet, ...]:
    """A patch that misspells a job's name adds a job. That has its finding, and its pods would only give more."""
    if not state.objects:
        return ()
    mistaken = {unknown.name for unknown in unknown_jobs(builder)}
    return tuple(pods for pods in pod_sets(state.jobset) if pods.name not in mistaken)


def _is_run_elsewhere(job: Resource, trainer: Release) -> bool:
    return trainer.yields_to_other_managers and job.spec.get("managedBy", _CONTROLLER) != _CONTROLLER


def _history(previous: Previous, current: Runtime | None, target: TargetCluster) -> History | None:
    """None if the earlier job cannot have reached the cluster."""
    if not target.could_hold(previous.job):
        return None
    trainer = target.trainer_release
    job = with_crd_defaults(previous.job, target.schemas)
    if any(webhook.refusals_without_runtime(job, trainer)):
        return None
    runtime = current
    earlier = _find_runtime(job, previous.find)
    if earlier and target.could_hold(earlier):
        runtime = Runtime(earlier, target.schemas)
    if runtime is None:
        return History(job)
    builder = JobSetBuilder(job, runtime, trainer)
    if any(webhook.refusals_on_runtime(builder)):
        return None
    if _is_run_elsewhere(job, trainer):
        return History(job, runtime, Reconciled((), []))
    return History(job, runtime, reconcile(builder, target))


def _update_faults(job: Resource, history: History, fresh: Reconciled, target: TargetCluster) -> list[Fault]:
    if history.state is None or history.runtime is None:
        return fresh.faults
    trainer = target.trainer_release
    rebuilt = fresh
    if trainer.snapshots_runtime:
        rebuilt = reconcile(JobSetBuilder(job, history.runtime, trainer), target)
    return as_update(job, history.job, history.state, rebuilt, fresh)


def predict_runtime(written: Resource, target: TargetCluster, previous: Resource | None = None) -> Workload:
    """Only the runtime's own refusals have an outcome: nothing is stuck until there is a job."""
    trainer = target.trainer_release
    runtime = Runtime(written, target.schemas)
    job = resource(_sdk_job(runtime.resource.body), lambda: _sdk_job(runtime.resource.trace()))
    faults = runtime_faults(runtime.resource, previous, trainer)
    workload = Workload(written, job, runtime.resource, faults=tuple(faults), hypothetical=True)
    if any(fault.outcome for fault in faults):
        return workload
    builder = JobSetBuilder(job, runtime, trainer)
    if refusals := list(webhook.refusals_on_runtime(builder)):
        return workload._replace(faults=(*faults, *_of_any_job(refusals)))
    state = reconcile(builder, target, runtime_downstream_faults)
    pods = _intended_pods(builder, state)
    return workload._replace(objects=state.objects, pod_sets=pods, faults=(*faults, *_of_any_job(state.faults)))


def _sdk_job(runtime: Json) -> Json:
    """The least that the SDK sends. What is wrong with it is wrong with the runtime, so it traces to that."""
    name = name_of(runtime["metadata"])
    metadata = {"name": derive(_SDK_JOB_NAME, name)}
    if "namespace" in runtime["metadata"]:
        metadata["namespace"] = runtime["metadata"]["namespace"]
    trainer = {}
    policy = map_at(runtime, "spec", "mlPolicy")
    if "flux" in policy:  # a Flux job must set it, which is no fault of the runtime
        trainer["numNodes"] = policy.get("numNodes", 1)
    spec = {"runtimeRef": {"apiGroup": GROUP, "kind": runtime["kind"], "name": name}, "trainer": trainer}
    return {"apiVersion": runtime["apiVersion"], "kind": "TrainJob", "metadata": metadata, "spec": spec}


def _of_any_job(faults: list[Fault]) -> Iterator[Fault]:
    """A runtime may leave volumes, mounts and the number of nodes to each job, so the lack of one is only a warning."""
    for fault in faults:
        if _is_left_to_jobs(fault):
            continue
        if fault.rule in ("unknown-volume", "unmounted-claim", replicas.RULE):
            fault = fault._replace(severity="warning")
        yield fault._replace(outcome=None)


def _is_left_to_jobs(fault: Fault) -> bool:
    """Each job may bring the trainer's image, and enough nodes for the coordinator."""
    body, path = fault.subject.body, fault.path
    if fault.rule == "missing-image":
        # The path is the container's, or that of its empty `image`.
        return NODE in (dig(body, *path, "name"), dig(body, *path[:-1], "name"))
    return path == ("spec", "coordinator", "podIndex") and (dig(body, *path) or 0) > 0
