"""What a cluster makes of a TrainJob, a runtime or a JobSet. Each must fit its schema."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import NamedTuple

from trainops._documents.origins import derive
from trainops._documents.paths import Json, dig, map_at
from trainops._documents.resources import Fault, Identity, Resource, resource
from trainops._predict.jobset.defaults import pod_sets, with_jobset_defaults
from trainops._predict.jobset.webhook import name_faults, webhook_faults
from trainops._predict.model.releases import Release, release
from trainops._predict.model.workload import PodSet, TargetCluster, Workload
from trainops._predict.trainer import webhook as admission
from trainops._predict.trainer.controller import Reconciled, after, defaulted, once, prepared, reconcile
from trainops._predict.trainer.downstream import child_faults, existing_claim_faults, runtime_aftermath
from trainops._predict.trainer.jobset_builder import NODE, JobSetBuilder, Runtime
from trainops._predict.trainer.webhook import CLUSTER_RUNTIME, GROUP, NAMESPACED_RUNTIME, RUNTIME_KINDS
from trainops._schema.check import check_object
from trainops._schema.metadata import name_of

_CONTROLLER = "trainer.kubeflow.org/trainjob-controller"
_SDK_JOB_NAME = "sdk-trainjob"  # as long as the names that the SDK makes up


class Previous(NamedTuple):
    """A TrainJob as it was before an update, and the cluster as it was then."""

    job: Resource
    find: Callable[[Identity], Resource | None]


def runtime_identity(job: Resource) -> Identity | None:
    """None if the reference is malformed, or is to something that is no runtime."""
    reference = map_at(job.body, "spec", "runtimeRef")
    kind, name = reference.get("kind", CLUSTER_RUNTIME), reference.get("name")
    if kind not in RUNTIME_KINDS or reference.get("apiGroup", GROUP) != GROUP or not isinstance(name, str):
        return None
    return Identity(GROUP, kind, job.namespace if kind == NAMESPACED_RUNTIME else "", name)


def predict_trainjob(job: Resource, target: TargetCluster, previous: Previous | None = None) -> Workload:
    """The objects and pods are those of a new job even with `previous`, which bears only on the faults."""
    owner, job, trainer = job, defaulted(job, target.schemas), release(target.trainer)
    identity = runtime_identity(job)
    found = target.find(identity) if identity else None
    runtime = prepared(found, target.schemas) if found else None
    faults = list(admission.refusals_without_runtime(job, trainer))
    history = _history(previous, runtime, target) if previous else None
    if history:
        from trainops._predict.trainer.updates import patch_refusals

        faults += patch_refusals(job, history.job, history.state, trainer)
    if runtime is None:
        return Workload(owner, job, faults=tuple(faults))
    builder = JobSetBuilder(job, runtime, trainer)
    faults += admission.refusals(builder)
    warnings = tuple(admission.deprecation(job, runtime.resource, trainer))
    if faults:
        return Workload(owner, job, runtime.resource, faults=(*faults, *warnings))
    fresh = reconcile(builder, target)
    pods = _intended_pods(builder, fresh.objects[0]) if fresh.objects else ()
    if _is_run_elsewhere(job, trainer):
        faults = [fault._replace(outcome=None) for fault in fresh.faults]
        return Workload(owner, job, runtime.resource, (), pods, (*faults, *warnings), built=True)
    faults = _update_faults(job, history, fresh, target) if history else fresh.faults
    return Workload(owner, job, runtime.resource, fresh.objects, pods, (*faults, *warnings), built=bool(fresh.objects))


def _intended_pods(builder: JobSetBuilder, jobset: Resource) -> tuple[PodSet, ...]:
    """A patch that misspells a job's name adds a job. That has its finding, and its pods would only give more."""
    mistaken = {name for name, _ in admission.unknown_jobs(builder)}
    return tuple(pods for pods in pod_sets(jobset) if pods.name not in mistaken)


def _is_run_elsewhere(job: Resource, trainer: Release) -> bool:
    return trainer.yields_to_other_managers and job.spec.get("managedBy", _CONTROLLER) != _CONTROLLER


class _History(NamedTuple):
    job: Resource
    runtime: Runtime | None
    state: Reconciled | None


def _fits_schema(earlier: Resource, target: TargetCluster) -> bool:
    return target.can_predict(earlier, [fault for fault in check_object(target.schemas, earlier) if fault.outcome])


def _history(previous: Previous, current: Runtime | None, target: TargetCluster) -> _History | None:
    """None if the earlier job cannot have reached the cluster."""
    if not _fits_schema(previous.job, target):
        return None
    job, trainer = defaulted(previous.job, target.schemas), release(target.trainer)
    if any(admission.refusals_without_runtime(job, trainer)):
        return None
    identity = runtime_identity(job)
    earlier = previous.find(identity) if identity else None
    runtime = prepared(earlier, target.schemas) if earlier and _fits_schema(earlier, target) else current
    if runtime is None:
        return _History(job, None, None)
    builder = JobSetBuilder(job, runtime, trainer)
    if any(admission.refusals(builder)):
        return None
    return _History(job, runtime, Reconciled((), []) if _is_run_elsewhere(job, trainer) else reconcile(builder, target))


def _update_faults(job: Resource, history: _History, fresh: Reconciled, target: TargetCluster) -> list[Fault]:
    from trainops._predict.trainer.updates import as_update

    if history.state is None or history.runtime is None:
        return fresh.faults
    rebuilt, trainer = fresh, release(target.trainer)
    if trainer.snapshots_runtime:
        rebuilt = reconcile(JobSetBuilder(job, history.runtime, trainer), target)
    return as_update(job, history.job, history.state, rebuilt, fresh)


def predict_runtime(runtime: Resource, target: TargetCluster, previous: Resource | None = None) -> Workload:
    """Only the runtime's own refusals have an outcome: nothing is stuck until there is a job."""
    ready, trainer = prepared(runtime, target.schemas), release(target.trainer)
    body = _sdk_job(ready.resource.body)
    job = resource(body, once(lambda: _sdk_job(ready.resource.trace())))
    faults = list(admission.runtime_refusals(ready.resource, previous, trainer))
    if previous and runtime.kind == NAMESPACED_RUNTIME:
        unchecked = "Trainer does not check an update of a TrainingRuntime, but would refuse to create it again"
        faults = [each._replace(help=f"{each.help} ({unchecked})", outcome=None, severity="warning") for each in faults]
    if any(fault.outcome for fault in faults):
        return Workload(runtime, job, ready.resource, faults=tuple(faults), hypothetical=True)
    builder = JobSetBuilder(job, ready, trainer)
    refusals = list(admission.refusals(builder))
    result = Reconciled((), refusals) if refusals else reconcile(builder, target, runtime_aftermath)
    pods = pod_sets(result.objects[0]) if result.objects else ()
    faults += _of_any_job(result.faults)
    return Workload(runtime, job, ready.resource, result.objects, pods, tuple(faults), hypothetical=True)


def _sdk_job(runtime: Json) -> Json:
    """The least that the SDK sends. What is wrong with it is wrong with the runtime, so it traces to that."""
    metadata = runtime["metadata"]
    name = name_of(metadata)
    own = {"name": derive(_SDK_JOB_NAME, name)}
    if "namespace" in metadata:
        own["namespace"] = metadata["namespace"]
    policy = map_at(runtime, "spec", "mlPolicy")
    trainer = {"numNodes": policy.get("numNodes", 1)} if "flux" in policy else {}
    spec = {"runtimeRef": {"apiGroup": GROUP, "kind": runtime["kind"], "name": name}, "trainer": trainer}
    return {"apiVersion": runtime["apiVersion"], "kind": "TrainJob", "metadata": own, "spec": spec}


def _of_any_job(faults: list[Fault]) -> Iterator[Fault]:
    """A runtime may leave the trainer's image and size to each job, and volumes and mounts to each job's patches."""
    for fault in faults:
        body, path = fault.subject.body, fault.path
        if fault.rule == "missing-image" and NODE in (dig(body, *path, "name"), dig(body, *path[:-1], "name")):
            continue
        if path[-2:] == ("coordinator", "podIndex") and (dig(body, *path) or 0) > 0:
            continue
        is_repairable = fault.rule in ("unknown-volume", "unmounted-claim")
        yield fault._replace(outcome=None, severity="warning" if is_repairable else fault.severity)


def predict_jobset(jobset: Resource, target: TargetCluster, previous: Resource | None = None) -> Workload:
    """A JobSet that a person wrote, as the JobSet that the cluster's Trainer installs would judge it."""
    own = _jobset_with_defaults(jobset, target)
    refusals = [*webhook_faults(own), *name_faults(own, "in this JobSet"), *_unfit_name(own)]
    if previous is None:
        refusals += existing_claim_faults(own, target)
    elif _fits_schema(previous, target):
        from trainops._predict.trainer.updates import frozen_jobset_faults

        refusals += frozen_jobset_faults(own, _jobset_with_defaults(previous, target), "give the JobSet a new name")
    faults = [fault._replace(outcome="rejected") if fault.outcome else fault for fault in refusals]
    if any(fault.outcome for fault in faults):
        return Workload(jobset, own, faults=tuple(faults))
    return Workload(jobset, own, pod_sets=pod_sets(own), faults=(*faults, *child_faults(own, target)), built=True)


def _jobset_with_defaults(jobset: Resource, target: TargetCluster) -> Resource:
    return after(defaulted(jobset, target.schemas), with_jobset_defaults)


def _unfit_name(jobset: Resource) -> Iterator[Fault]:
    name = name_of(jobset.body["metadata"])
    if jobset.spec.get("replicatedJobs") and ("." in name or name[0].isdigit()):
        message = "the name of a JobSet begins the names of its pods, so it must start with a letter and have no `.`"
        yield Fault(message, "rename it", jobset, ("metadata", "name"), "invalid-name", "stuck")
