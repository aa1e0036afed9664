"""Kubernetes' own kinds that run pods."""

from __future__ import annotations

from trainops._documents.paths import Json, Path, dig, map_at
from trainops._documents.resources import Resource
from trainops._predict.model.workload import PodSet, TargetCluster, Workload

_TEMPLATES: dict[tuple[str, str], Path] = {
    ("", "Pod"): (),
    ("batch", "Job"): ("spec", "template"),
    ("batch", "CronJob"): ("spec", "jobTemplate", "spec", "template"),
    **{("apps", kind): ("spec", "template") for kind in ("Deployment", "StatefulSet", "DaemonSet", "ReplicaSet")},
}
KINDS = frozenset(_TEMPLATES)


def predict_builtin(resource: Resource, target: TargetCluster, previous: Resource | None = None) -> Workload | None:
    """What becomes of creating `resource`, or of applying it over `previous`. None for a kind that runs no pods."""
    path = _TEMPLATES.get((resource.group, resource.kind))
    if path is None:
        return None
    from trainops._predict.apiserver.validation import jobs, labels, pods
    from trainops._predict.apiserver.validation.context import ValidationContext

    review, body = ValidationContext(resource, target.kubernetes, "rejected", target.find), resource.body
    labels.FINALIZERS(review, body.get("metadata"), ("metadata",))
    if resource.kind == "Pod":
        review.is_pod = True
        pods.review_template(review, body, ())
    elif resource.kind == "Job":
        jobs.review_job(review, body)
    elif resource.kind == "CronJob":
        from trainops._predict.apiserver.validation.cron import review_cron_job

        review_cron_job(review, body)
    else:
        from trainops._predict.apiserver.validation.apps import review_controller

        review_controller(review, body)
    if previous:
        from trainops._predict.apiserver.validation.updates import review_update

        review_update(review, previous)
    faults = tuple(review.faults)
    if any(fault.outcome == "rejected" for fault in faults):
        return Workload(resource, resource, faults=faults)
    size = _size(resource.kind, map_at(body, *path[:-1]))
    return Workload(
        resource, resource, pod_sets=(PodSet(resource.name, size, resource, path, map_at(body, *path)),), faults=faults
    )


def _size(kind: str, spec: Json) -> int:
    """How many pods run at once. A DaemonSet counts as one, since each node gets one."""
    is_job = kind in ("Job", "CronJob")
    wanted = dig(spec, "parallelism" if is_job else "replicas")
    size: int = 1 if wanted is None else wanted
    return min(size, spec["completions"]) if is_job and spec.get("completions") is not None else size
