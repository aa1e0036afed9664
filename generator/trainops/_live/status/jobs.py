"""The project's jobs on one cluster, each with its state and the line to edit."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from trainops._documents.paths import Path
from trainops._documents.resources import Resource
from trainops._findings import Finding, Position
from trainops._k8s.kinds import JOB_KINDS
from trainops._live.status.observe import Observer
from trainops._live.status.states import Cause, Status, status_of
from trainops._pipeline.check_overlay import CheckedOverlay
from trainops._pipeline.on_change import how_to_retry
from trainops._pipeline.run import inspect_overlays
from trainops._pipeline.workspace import Workspace
from trainops._predict.kueue.local_queues import QUEUE_LABEL
from trainops._predict.model.edit_paths import amount_path, gang_path, taint_path
from trainops._predict.model.workload import PodSet, Workload

_IN_THE_JOB: dict[str, Path] = {
    "queue": ("metadata", "labels", QUEUE_LABEL),
    "deadline": ("spec", "activeDeadlineSeconds"),
    "suspend": ("spec", "suspend"),
}


class ProjectJob(NamedTuple):
    overlay: str
    resource: Resource
    workload: Workload | None


class JobStatus(NamedTuple):
    job: ProjectJob
    status: Status
    position: Position | None = None


def project_jobs(workspace: Workspace, cluster: str, overlays: Sequence[str]) -> tuple[list[ProjectJob], list[Finding]]:
    """With them, the errors of the overlays that could not be composed."""
    by_overlay, failures = inspect_overlays(
        workspace, [cluster], overlays, lambda checked: list(_jobs(checked)), jobs=1
    )
    return [job for jobs in by_overlay for job in jobs], failures


def _jobs(checked: CheckedOverlay) -> Iterator[ProjectJob]:
    """Those of the sources, and any other that is still in the generated files, which are what the cluster has."""
    overlay, cluster = checked.destination.overlay, checked.view.cluster
    jobs = {current.identity: ProjectJob(overlay, current, workload) for current, workload in checked.deployed()}
    for identity, generated in checked.workspace.stored.objects(checked.destination).items():
        jobs.setdefault(identity, ProjectJob(overlay, generated, None))
    for identity, job in sorted(jobs.items(), key=lambda item: (item[0].namespace, item[0].name)):
        if identity.group_kind in JOB_KINDS and not cluster.has_finished(identity):
            yield job


def job_status(observer: Observer, job: ProjectJob) -> JobStatus:
    if not observer.may_read(job.resource.identity):
        return JobStatus(job, Status("Unknown", reason="it may not be read"))
    seen = observer.observe(job.resource.identity)
    if seen is None:
        return JobStatus(job, Status("Absent", reason="it is not merged yet, or Argo CD has not synced it"))
    status = status_of(seen)
    if status.state == "Failed":
        retry = f"to run it again, {how_to_retry(job.resource)}"
        status = status._replace(help=f"{status.help}; {retry}" if status.help else retry)
    return JobStatus(job, status, locate(job, status.cause) if status.cause else None)


def locate(job: ProjectJob, cause: Cause) -> Position | None:
    if cause.what in _IN_THE_JOB:
        return job.resource.position(_IN_THE_JOB[cause.what])
    workload = job.workload
    if workload is None:
        return None
    named = [pods for pods in workload.pod_sets if pods.name.lower() == cause.role.lower()]
    pods = named[0] if named else workload.main_pods
    return pods.holder.position(_path(workload, pods, cause)) if pods else job.resource.position(("metadata", "name"))


def _path(workload: Workload, pods: PodSet, cause: Cause) -> Path:
    if cause.what == "size":
        return gang_path(workload, pods, cause.name)
    if cause.what == "amount":
        return amount_path(pods, cause.name)
    if cause.what == "nodes":
        return taint_path(workload, pods)
    containers = {container.get("name"): path for path, container in pods.containers()}
    start = containers.get(cause.name, pods.path) if cause.what == "container" else pods.path
    return (*start, *cause.path)
