"""Which prediction serves which kind, and what an update adds to it."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from trainops._documents.resources import Fault, Identity, Resource
from trainops._findings import NotChecked
from trainops._k8s.kinds import (
    BUILT_IN_WORKLOADS,
    EXPERIMENT,
    JOBSET,
    OPTIMIZATION_JOB,
    PIPELINE_VERSION,
    RUNTIMES,
    TRAIN_JOB,
    V1_JOBS,
)
from trainops._predict.model.workload import TargetCluster, Workload
from trainops._predict.pod_templates import predict_from_pod_templates
from trainops._predict.trainer.predict import Previous, predict_jobset, predict_runtime, predict_trainjob
from trainops._schema.check import check_object

Find = Callable[[Identity], Resource | None]


class Prediction(NamedTuple):
    faults: tuple[Fault, ...] = ()
    workload: Workload | None = None
    not_checked: tuple[NotChecked, ...] = ()


def predict(resource: Resource, target: TargetCluster, before: Find | None = None) -> Prediction:
    """What the cluster makes of a schema-valid object. `before` finds what is there already."""
    workload = _workload(resource, target, before)
    faults, not_checked = (workload.faults, workload.not_checked) if workload else ((), ())
    kind = target.schemas.kind(resource.body["apiVersion"], resource.kind)
    if kind and not kind.custom and resource.group_kind not in BUILT_IN_WORKLOADS:
        from trainops._predict.apiserver.validation.objects import object_faults, unchecked_values

        faults += tuple(object_faults(resource, target, _previous(resource, before)))
        not_checked += unchecked_values(resource)
    return Prediction(faults, workload, not_checked)


def _workload(resource: Resource, target: TargetCluster, before: Find | None = None) -> Workload | None:
    """A kind without a model of its controller still has its pod templates checked.

    The models other than Trainer's are imported on first use, to keep start-up fast.
    """
    kind = resource.group_kind
    previous = _previous(resource, before)
    if target.schemas.kind(resource.body["apiVersion"], resource.kind) is None:
        return predict_from_pod_templates(resource, target, _predict_inner_job)
    if kind == TRAIN_JOB:
        if previous and before:
            return predict_trainjob(resource, target, Previous(previous, before))
        return predict_trainjob(resource, target)
    if kind in RUNTIMES:
        return predict_runtime(resource, target, previous)
    if kind == JOBSET:
        return predict_jobset(resource, target, previous)
    if kind in BUILT_IN_WORKLOADS:
        from trainops._predict.apiserver.validation.workloads import predict_builtin

        return predict_builtin(resource, target, previous)
    if kind in V1_JOBS:
        from trainops._predict.training_operator.pods import predict_v1_job

        return predict_v1_job(resource, target)
    if kind == EXPERIMENT:
        from trainops._predict.katib.experiment import predict_experiment

        return predict_experiment(resource, target, previous, _predict_inner_job)
    if kind == OPTIMIZATION_JOB:
        from trainops._predict.optimization.predict import predict_optimization_job

        return predict_optimization_job(resource, target, previous)
    if kind == PIPELINE_VERSION:
        from trainops._predict.kfp.version import predict_version

        return predict_version(resource, target, previous)
    return predict_from_pod_templates(resource, target, _predict_inner_job)


def _predict_inner_job(job: Resource, target: TargetCluster) -> Workload | None:
    """A job that another object creates, such as a trial. An Experiment is none, since it could name itself."""
    if job.group_kind in (EXPERIMENT, PIPELINE_VERSION, *RUNTIMES):
        return None
    return _workload(job, target)


def _previous(resource: Resource, before: Find | None) -> Resource | None:
    return before(resource.identity) if before else None


def predict_earlier(earlier: Resource, target: TargetCluster, before: Find) -> Workload | None:
    """What an object ran when `before` was the cluster. Nothing vouches for the schema of either."""

    def is_schema_valid(found: Resource) -> bool:
        return target.can_predict(found, check_object(target.schemas, found))

    def find(identity: Identity) -> Resource | None:
        found = before(identity)
        if found and is_schema_valid(found):
            return found
        return None

    if not is_schema_valid(earlier):
        return None
    return _workload(earlier, target._replace(find=find))


def update_faults(resource: Resource, target: TargetCluster, before: Find) -> list[Fault]:
    """What is wrong with an object only because it is applied over an earlier one."""
    previous = before(resource.identity)
    if previous is None:
        return []
    if any(fault.rule == "wrong-type" for fault in check_object(target.schemas, previous)):
        return []  # the cluster cannot be holding it
    # Of an earlier runtime, Trainer's webhook sees only the labels.
    schema_only = resource.group_kind in RUNTIMES and previous.labels == resource.labels

    def faults(find: Find | None) -> list[Fault]:
        found = check_object(target.schemas, resource, _previous(resource, find))
        if schema_only or not target.can_predict(resource, found):
            return found
        return [*found, *predict(resource, target, find).faults]

    as_update = faults(before)
    if not as_update:
        return []
    as_new = {(fault.rule, fault.path) for fault in faults(None)}
    return [fault for fault in as_update if (fault.rule, fault.path) not in as_new]
