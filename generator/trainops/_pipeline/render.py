"""What Trainer creates for the jobs of a project, or among checked files."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING, NamedTuple

from trainops._documents.origins import plain
from trainops._documents.paths import Json, without
from trainops._documents.patterns import matches
from trainops._documents.resources import Resource
from trainops._findings import Finding, Position, UsageError
from trainops._k8s.kinds import OPTIMIZATION_JOB, TRAIN_JOB
from trainops._pipeline.collector import FindingCollector
from trainops._pipeline.on_change import ATTEMPT_ANNOTATION, written_name
from trainops._predict.model.admission_context import AdmissionContext
from trainops._predict.model.cluster_view import ClusterView
from trainops._predict.model.workload import Workload
from trainops._project.model import Destination, finished_file
from trainops._project.sweeps import is_point
from trainops._text import did_you_mean, listed

if TYPE_CHECKING:
    from trainops._pipeline.check_overlay import CheckedOverlay
    from trainops._pipeline.workspace import Workspace


_Predicted = tuple[Resource, Workload | None]
_RENDERED = (TRAIN_JOB, OPTIMIZATION_JOB)


class Rendered(NamedTuple):
    destination: Destination
    names: list[str]  # of all its jobs, as their authors wrote them
    bodies: list[Json]
    obstacles: list[Finding]


def rendered(collector: FindingCollector) -> tuple[list[Resource], list[Finding]]:
    """What Trainer creates for standalone files, and the errors that keep a job from being built."""
    workloads, obstacles = built_jobs(collector, name=None, any_kind=False)
    return [made for workload in workloads for made in workload.objects], obstacles


def built_jobs(collector: FindingCollector, name: str | None, any_kind: bool) -> tuple[list[Workload], list[Finding]]:
    """Raises UsageError if there is no such job."""
    by_owner = {id(workload.owner): workload for workload in collector.workloads}
    objects = [(resource, by_owner.get(id(resource))) for resource in collector.view.resources]
    jobs = _jobs_among(objects, any_kind)
    chosen = [(job, workload) for job, workload in jobs if _is_named(job, name)]
    errors = [finding for finding in collector.findings if finding.severity == "error"]
    hiding = list(filter(_may_hide_a_job, errors))
    if not chosen and not hiding:
        if name:
            raise unknown_job(name, [written_name(job) for job, _ in jobs])
        raise UsageError("there is no TrainJob to render; name the files of a job and its runtime")
    workloads, obstacles = _built(chosen, errors)
    return workloads, hiding + obstacles


def render_overlay(name: str | None, as_pods: bool, checked: CheckedOverlay) -> Rendered:
    """The overlay's jobs as they are deployed."""
    jobs = _jobs_among(checked.deployed_or_submitted(), any_kind=as_pods)
    errors = [finding for finding in checked.findings if finding.severity == "error"]
    workloads, obstacles = _built([(job, workload) for job, workload in jobs if _is_named(job, name)], errors)
    bodies = [body for workload in workloads for body in bodies_of(checked.view, workload, as_pods)]
    return Rendered(checked.destination, [written_name(job) for job, _ in jobs], bodies, obstacles)


def bodies_of(view: ClusterView, workload: Workload, as_pods: bool) -> list[Json]:
    if not as_pods:
        return [made.body for made in workload.objects]
    from trainops._predict.apiserver.admission_object import shown
    from trainops._predict.jobset.controller import children
    from trainops._predict.jobset.template_pods import template_pods

    context = AdmissionContext(view.schemas, view.find, view.all, predicted=True)
    pods = [made for made in (*children(workload), *template_pods(workload)) if made.kind == "Pod"]
    return [plain(without(shown(pod, workload.namespace, context), "status")) for pod in pods]


def unknown_project_job(workspace: Workspace, name: str, names: Iterable[str]) -> UsageError:
    for destination in workspace.overlays:
        if any(_is_named(job, name) for job in workspace.composed(destination).finished):
            record = finished_file(destination.cluster)
            return UsageError(f"`{name}` is recorded as finished in {record}; raise its `{ATTEMPT_ANNOTATION}` first")
    return unknown_job(name, names)


def unknown_job(name: str, names: Iterable[str]) -> UsageError:
    known = sorted(set(names))
    hint = did_you_mean(name, known, f"there are: {listed(known, 10) or 'none'}")
    return UsageError(f"no TrainJob is named `{name}`; {hint}")


def _jobs_among(objects: Iterable[_Predicted], any_kind: bool) -> list[_Predicted]:
    return [
        (resource, workload)
        for resource, workload in objects
        if resource.group_kind in _RENDERED or (any_kind and workload and workload.pod_sets and workload.is_submitted)
    ]


def _is_named(job: Resource, pattern: str | None) -> bool:
    if pattern is None or matches(job.name, pattern) or matches(written_name(job), pattern):
        return True
    return is_point(job) and matches(job.name, f"{pattern}-*")


def _built(jobs: Iterable[_Predicted], errors: list[Finding]) -> tuple[list[Workload], list[Finding]]:
    """Faults that show only after a job is built are no obstacle."""
    workloads, obstacles = [], []
    for job, workload in jobs:
        job_errors = [error for error in errors if _is_about(error, job)]
        refusals = list(filter(_is_refusal, job_errors))
        if workload and (workload.built or job.group_kind not in _RENDERED) and not refusals:
            workloads.append(workload)
        else:
            obstacles += refusals or job_errors or _runtime_errors(job, errors)
    return workloads, obstacles


def _may_hide_a_job(error: Finding) -> bool:
    """A file that cannot be read may hold one. A wrong Kubernetes release does not change what Trainer builds."""
    return error.affected[0].object is None and error.field != "kubernetes"


def _is_refusal(error: Finding) -> bool:
    return error.outcome == "rejected" and error.rule != "policy-violation"


def _runtime_errors(job: Resource, errors: list[Finding]) -> list[Finding]:
    """Why a job without errors of its own was not built."""
    of_runtimes = [error for error in errors if "TrainingRuntime/" in (error.affected[0].object or "")]
    return of_runtimes or [_no_runtime(job)]


def _is_about(finding: Finding, job: Resource) -> bool:
    place = finding.affected[0]
    return place.namespace == job.namespace and place.object == job.title


def _no_runtime(job: Resource) -> Finding:
    position = job.position(("spec", "runtimeRef", "name")) or Position("<input>")
    help = "name its file as well, or take it from the project with --cluster"
    return Finding("missing-runtime", "the job's runtime is not among these files", help, position)
