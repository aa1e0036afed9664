"""Finds the one job to run."""

from __future__ import annotations

from collections.abc import Sequence

from trainops._documents.paths import map_at
from trainops._documents.resources import Resource
from trainops._findings import Finding, InputError, UsageError
from trainops._k8s.kinds import TRAIN_JOB
from trainops._pipeline.collector import FindingCollector
from trainops._pipeline.on_change import written_name
from trainops._pipeline.render import rendered, unknown_job, unknown_project_job
from trainops._pipeline.run import select_destinations
from trainops._pipeline.standalone import Loaded, check_standalone
from trainops._pipeline.workspace import Workspace
from trainops._predict.model.workload import Workload
from trainops._text import listed

_FRAMEWORKS = {"mpi": "MPI", "jax": "JAX", "xgboost": "XGBoost", "flux": "Flux"}


def from_project(workspace: Workspace, name: str, clusters: Sequence[str], overlays: Sequence[str]) -> FindingCollector:
    """The job alone, checked against its cluster. Of several clusters that have its overlay, the first is taken."""
    destinations = select_destinations(workspace, clusters, overlays)
    if destinations is None:
        destinations = tuple(workspace.overlays)
    composed = {destination: workspace.composed(destination).composition for destination in destinations}
    jobs = [(destination, job) for destination, overlay in composed.items() for job in _jobs(overlay.resources)]
    named = [(destination, job) for destination, job in jobs if name in (job.name, written_name(job))]
    if not named:
        # It may lie in an overlay that cannot be read.
        errors = [finding for overlay in composed.values() if overlay.failed for finding in overlay.findings]
        if errors:
            raise InputError(*errors)
        raise unknown_project_job(workspace, name, [written_name(job) for _, job in jobs])
    owners = sorted({destination.overlay for destination, _ in named})
    if len(owners) > 1:
        raise UsageError(f"several overlays have a TrainJob `{name}`; choose with --overlay: {listed(owners, 10)}")
    destination, job = named[0]
    return check_standalone(Loaded([job], [], []), workspace.clusters[destination.cluster], workspace=workspace)


def workload_of(collector: FindingCollector, name: str | None) -> tuple[Workload | None, list[Finding]]:
    """The job's prediction, or else the errors that keep Trainer from building it."""
    jobs = _jobs(collector.view.resources)
    chosen = [job for job in jobs if name in (None, job.name, written_name(job))]
    file_errors = [finding for finding in collector.findings if _is_file_error(finding)]
    if not chosen and file_errors:
        return None, file_errors
    if not jobs:
        raise UsageError("these files hold no TrainJob; a v1 job can be converted with `trainops migrate` first")
    if not chosen:
        raise unknown_job(f"{name}", map(written_name, jobs))
    if len(chosen) > 1:
        names = listed(job.name for job in chosen)
        raise UsageError(f"these files hold several TrainJobs; choose with --job: {names}")
    collector.view.resources = chosen  # what is wrong with the others is no obstacle
    _, obstacles = rendered(collector)
    if obstacles:
        return None, obstacles
    workload = next(workload for workload in collector.workloads if workload.owner is chosen[0])
    if workload.runtime:
        _require_torch_or_plain(workload.runtime)
    return workload, []


def _require_torch_or_plain(runtime: Resource) -> None:
    for policy, framework in _FRAMEWORKS.items():
        if policy in map_at(runtime.spec, "mlPolicy"):
            problem = f"`run` serves torch and plain runtimes, and this job's runtime is for {framework}"
            raise UsageError(f"{problem}; `trainops render` shows its pods")


def _jobs(resources: Sequence[Resource]) -> list[Resource]:
    return [resource for resource in resources if resource.group_kind == TRAIN_JOB]


def _is_file_error(finding: Finding) -> bool:
    return finding.severity == "error" and finding.affected[0].object is None
