"""What Trainer creates for the jobs among checked files."""

from __future__ import annotations

from trainops._documents.resources import Resource
from trainops._findings import Finding, Position, UsageError
from trainops._k8s.kinds import OPTIMIZATION_JOB, TRAIN_JOB
from trainops._pipeline.collector import FindingCollector


def rendered(collector: FindingCollector) -> tuple[list[Resource], list[Finding]]:
    """The objects, and the errors that keep a job from being built. Faults that show later do not count."""
    built = {id(workload.owner): workload.objects for workload in collector.workloads if workload.built}
    errors = [finding for finding in collector.findings if finding.severity == "error"]
    obstacles = list(filter(_may_hide_a_job, errors))
    jobs = [resource for resource in collector.view.resources if resource.group_kind in (TRAIN_JOB, OPTIMIZATION_JOB)]
    if not jobs and not obstacles:
        raise UsageError("there is no TrainJob to render; name the files of a job and its runtime")
    objects: list[Resource] = []
    for job in jobs:
        job_errors = [error for error in errors if _is_about(error, job)]
        refusals = list(filter(_is_refusal, job_errors))
        if id(job) in built and not refusals:
            objects += built[id(job)]
        else:
            obstacles += refusals or job_errors or _runtime_errors(job, errors)
    return objects, obstacles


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
