"""Finds the one job to run."""

from __future__ import annotations

from collections.abc import Sequence

from trainops._documents.paths import map_at
from trainops._documents.resources import Resource
from trainops._findings import Finding, InputError, UsageError
from trainops._k8s.kinds import TRAIN_JOB
from trainops._pipeline.collector import FindingCollector
from trainops._pipeline.on_change import rerun_hash
from trainops._pipeline.render import rendered
from trainops._pipeline.run import select_destinations
from trainops._pipeline.standalone import Loaded, check_standalone
from trainops._pipeline.workspace import Workspace
from trainops._predict.model.workload import Workload
from trainops._text import did_you_mean, listed

_FRAMEWORKS = {"mpi": "MPI", "jax": "JAX", "xgboost": "XGBoost", "flux": "Flux"}


def written_name(job: Resource) -> str:
    """Without the hash that `rerun` adds."""
    return job.name.removesuffix(f"-{rerun_hash(job.spec)}")


def from_project(workspace: Workspace, name: str, clusters: Sequence[str], overlays: Sequence[str]) -> FindingCollector:
    """The job alone, judged against its cluster. Of several clusters that have its overlay, the first is taken."""
    destinations = select_destinations(workspace, clusters, overlays)
    composed = {
        destination: workspace.composed(destination).composition
        for destination in (workspace.overlays if destinations is None else destinations)
    }
    jobs = [(destination, each) for destination, found in composed.items() for each in _jobs(found.resources)]
    named = [(destination, job) for destination, job in jobs if name in (job.name, written_name(job))]
    if not named:
        # It may lie in an overlay that cannot be read.
        if broken := [each for found in composed.values() if found.failed for each in found.findings]:
            raise InputError(*broken)
        raise _unknown(name, [job for _, job in jobs])
    if len(owners := sorted({destination.overlay for destination, _ in named})) > 1:
        raise UsageError(f"several overlays have a TrainJob `{name}`; choose with --overlay: {listed(owners, 10)}")
    destination, job = named[0]
    return check_standalone(Loaded([job], [], []), workspace.clusters[destination.cluster], lender=workspace)


def workload_of(collector: FindingCollector, name: str | None) -> tuple[Workload | None, list[Finding]]:
    """The job's prediction, or else the errors that keep Trainer from building it."""
    jobs = _jobs(collector.view.resources)
    chosen = [job for job in jobs if name in (None, job.name, written_name(job))]
    if not chosen and (unread := [each for each in collector.findings if _is_of_no_object(each)]):
        return None, unread
    if not jobs:
        raise UsageError("these files hold no TrainJob; a v1 job can be converted with `trainops migrate` first")
    if not chosen:
        raise _unknown(f"{name}", jobs)
    if len(chosen) > 1:
        raise UsageError(f"these files hold several TrainJobs; choose with --job: {listed(j.name for j in chosen)}")
    collector.view.resources = chosen  # what is wrong with the others is no obstacle
    if obstacles := rendered(collector)[1]:
        return None, obstacles
    workload = next(each for each in collector.workloads if each.owner is chosen[0])
    policy = map_at(workload.runtime.spec if workload.runtime else {}, "mlPolicy")
    if framework := next((title for key, title in _FRAMEWORKS.items() if key in policy), None):
        remedy = "`trainops render` shows its pods"
        raise UsageError(f"`run` serves torch and plain runtimes, and this job's runtime is for {framework}; {remedy}")
    return workload, []


def _jobs(resources: Sequence[Resource]) -> list[Resource]:
    return [each for each in resources if each.group_kind == TRAIN_JOB]


def _is_of_no_object(finding: Finding) -> bool:
    return finding.severity == "error" and finding.affected[0].object is None


def _unknown(name: str, jobs: Sequence[Resource]) -> UsageError:
    names = sorted(map(written_name, jobs))
    hint = did_you_mean(name, names, f"there are: {listed(names, 10) or 'none'}")
    return UsageError(f"no TrainJob is named `{name}`; {hint}")
