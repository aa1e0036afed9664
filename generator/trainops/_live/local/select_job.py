"""Finds the one job to run."""

from __future__ import annotations

from collections.abc import Sequence

from trainops._documents.paths import map_at
from trainops._documents.resources import Resource
from trainops._findings import Finding, InputError, UsageError
from trainops._k8s.kinds import TRAIN_JOB
from trainops._pipeline.collector import Judge
from trainops._pipeline.on_change import rerun_hash
from trainops._pipeline.render import rendered
from trainops._pipeline.run import select_pairs
from trainops._pipeline.standalone import Loaded, judge_loose
from trainops._pipeline.workspace import Workspace
from trainops._predict.model.workload import Workload
from trainops._text import did_you_mean, listed

_FRAMEWORKS = {"mpi": "MPI", "jax": "JAX", "xgboost": "XGBoost", "flux": "Flux"}


def written_name(job: Resource) -> str:
    """Without the hash that `rerun` adds."""
    return job.name.removesuffix(f"-{rerun_hash(job.spec)}")


def from_project(workspace: Workspace, name: str, clusters: Sequence[str], overlays: Sequence[str]) -> Judge:
    """The job alone, judged against its cluster. Of several clusters that have its overlay, the first is taken."""
    pairs = select_pairs(workspace, clusters, overlays)
    composed = {pair: workspace.composed(pair).composition for pair in (workspace.overlays if pairs is None else pairs)}
    jobs = [(pair, each) for pair, found in composed.items() for each in _jobs(found.resources)]
    named = [(pair, job) for pair, job in jobs if name in (job.name, written_name(job))]
    if not named:
        # It may lie in an overlay that cannot be read.
        if broken := [each for found in composed.values() if found.failed for each in found.findings]:
            raise InputError(*broken)
        raise _unknown(name, [job for _, job in jobs])
    if len(owners := sorted({pair.overlay for pair, _ in named})) > 1:
        raise UsageError(f"several overlays have a TrainJob `{name}`; choose with --overlay: {listed(owners, 10)}")
    pair, job = named[0]
    return judge_loose(Loaded([job], [], []), workspace.clusters[pair.cluster], lender=workspace)


def workload_of(judge: Judge, name: str | None) -> tuple[Workload | None, list[Finding]]:
    """The job's prediction, or else the errors that keep Trainer from building it."""
    jobs = _jobs(judge.context.resources)
    chosen = [job for job in jobs if name in (None, job.name, written_name(job))]
    if not chosen and (unread := [each for each in judge.findings if _is_of_no_object(each)]):
        return None, unread
    if not jobs:
        raise UsageError("these files hold no TrainJob; a v1 job can be converted with `trainops migrate` first")
    if not chosen:
        raise _unknown(f"{name}", jobs)
    if len(chosen) > 1:
        raise UsageError(f"these files hold several TrainJobs; choose with --job: {listed(j.name for j in chosen)}")
    judge.context.resources = chosen  # what is wrong with the others is no obstacle
    if obstacles := rendered(judge)[1]:
        return None, obstacles
    workload = next(each for each in judge.workloads if each.owner is chosen[0])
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
