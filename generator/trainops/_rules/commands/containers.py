"""The one pass over the containers, which reads each command and hands it to the checks."""

from __future__ import annotations

from trainops._documents.paths import Json, Path
from trainops._findings import NotChecked
from trainops._k8s.kinds import JOB_KINDS, PIPELINES
from trainops._predict.container.runs import run_of
from trainops._predict.model.cluster_view import ClusterView
from trainops._predict.model.workload import PodSet, Workload
from trainops._rules.commands import arguments, ending, folding, starting, variables
from trainops._rules.rule import Results, rule

_NAMES = (
    "unrunnable-command",
    "broken-script",
    "unused-arguments",
    "unexpanded-variable",
    "unset-variable",
    "hidden-exit-status",
    "swallowed-stop-signal",
)


@rule("pods", names=_NAMES)
def commands(view: ClusterView, workload: Workload, pods: PodSet) -> Results:
    """A container's command cannot start, loses words or variables on the way, or ends badly."""
    if workload.job.group == PIPELINES:
        return  # its commands are templates, which another program fills in and runs
    for path, container in pods.containers():
        if container.get("command") or container.get("args") or variables.has_references(container):
            yield from _check(view, workload, pods, path, container)


def _check(view: ClusterView, workload: Workload, pods: PodSet, path: Path, container: Json) -> Results:
    run = run_of(view, workload, pods, path, container)
    yield from variables.in_env(workload, run)
    fatal = list(starting.faults(run)) or list(folding.faults(run))
    if fatal:
        yield fatal[0]  # what follows is probably not what its author meant
        return
    yield from arguments.faults(run)
    yield from variables.in_command(workload, run)
    is_job = workload.job.group_kind in JOB_KINDS
    if is_job and run.scripts and path[-2] == "containers":
        yield from ending.faults(workload, run)
    if is_job and run.unread:
        what = f"the script of container `{container.get('name')}` in {workload.owner.title}"
        yield NotChecked(what, "its shell syntax is not understood")
