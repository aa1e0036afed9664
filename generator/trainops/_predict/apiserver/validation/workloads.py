"""Kubernetes' own kinds that run pods."""

from __future__ import annotations

from collections.abc import Callable

from trainops._documents.paths import Json, map_at
from trainops._documents.resources import Resource
from trainops._k8s.kinds import BUILT_IN_WORKLOADS, CRON_JOB, JOB, POD, WORKLOAD_KINDS, GroupKind
from trainops._predict.apiserver.validation import labels
from trainops._predict.apiserver.validation.apps import validate_controller
from trainops._predict.apiserver.validation.context import ValidationContext
from trainops._predict.apiserver.validation.cron import validate_cron_job
from trainops._predict.apiserver.validation.job_size import pods_at_once
from trainops._predict.apiserver.validation.jobs import validate_job
from trainops._predict.apiserver.validation.pods import validate_pod
from trainops._predict.apiserver.validation.updates import validate_update
from trainops._predict.model.workload import PodSet, TargetCluster, Workload

# The other kinds are those of the `apps` group.
_VALIDATORS: dict[GroupKind, Callable[[ValidationContext, Json], None]] = {
    POD: validate_pod,
    JOB: validate_job,
    CRON_JOB: validate_cron_job,
}


def predict_builtin(resource: Resource, target: TargetCluster, previous: Resource | None = None) -> Workload | None:
    """What becomes of creating `resource`, or of applying it over `previous`. None for any other kind."""
    if resource.group_kind not in BUILT_IN_WORKLOADS:
        return None
    context = ValidationContext(resource, target.kubernetes, "rejected", target.find)
    labels.FINALIZERS(context, resource.body.get("metadata"), ("metadata",))
    validate = _VALIDATORS.get(resource.group_kind, validate_controller)
    validate(context, resource.body)
    if previous:
        validate_update(context, previous)
    faults = tuple(context.faults)
    if any(fault.outcome == "rejected" for fault in faults):
        return Workload(resource, resource, faults=faults)
    return Workload(resource, resource, pod_sets=(_pod_set(resource),), faults=faults)


def _pod_set(resource: Resource) -> PodSet:
    (field_path,) = WORKLOAD_KINDS[resource.group_kind].pod_templates
    path = tuple(field for field in field_path.split("/") if field)
    size = _size(resource.group_kind, map_at(resource.body, *path[:-1]))
    return PodSet(resource.name, size, resource, path, map_at(resource.body, *path))


def _size(kind: GroupKind, spec: Json) -> int:
    """How many pods run at once. A DaemonSet counts as one, since each node gets one."""
    if kind in (JOB, CRON_JOB):
        return pods_at_once(spec)
    replicas: int | None = spec.get("replicas")
    return 1 if replicas is None else replicas
