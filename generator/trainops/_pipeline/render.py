"""What Trainer creates for the jobs among judged files."""

from __future__ import annotations

from trainops._documents.resources import Resource
from trainops._findings import Finding, Position, UsageError
from trainops._k8s.kinds import TRAIN_JOB
from trainops._pipeline.collector import FindingCollector


def rendered(collector: FindingCollector) -> tuple[list[Resource], list[Finding]]:
    """The objects, and the errors that keep a job from being built. Faults that show later do not count."""
    built = {id(each.owner): each.objects for each in collector.workloads if each.built}
    errors = [finding for finding in collector.findings if finding.severity == "error"]
    obstacles = [each for each in errors if each.affected[0].object is None and each.field != "kubernetes"]
    jobs = [each for each in collector.view.resources if each.group_kind == TRAIN_JOB]
    if not jobs and not obstacles:
        raise UsageError("there is no TrainJob to render; name the files of a job and its runtime")
    objects: list[Resource] = []
    for job in jobs:
        own = [each for each in errors if each.affected[0][2:] == (job.namespace, job.title)]
        refusals = [each for each in own if each.outcome == "rejected" and each.rule != "policy-violation"]
        if id(job) in built and not refusals:
            objects += built[id(job)]
        else:
            of_runtimes = [each for each in errors if "TrainingRuntime/" in (each.affected[0].object or "")]
            obstacles += refusals or own or of_runtimes or [_no_runtime(job)]
    return objects, obstacles


def _no_runtime(job: Resource) -> Finding:
    position = job.position(("spec", "runtimeRef", "name")) or Position("<input>")
    help = "name its file as well, or take it from the project with --cluster"
    return Finding("missing-runtime", "the job's runtime is not among these files", help, position)
