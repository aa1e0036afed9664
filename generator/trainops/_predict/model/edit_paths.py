"""Where in a pod template a person would edit."""

from __future__ import annotations

from trainops._documents.paths import Json, Path, dig, map_at
from trainops._documents.resources import Fault
from trainops._k8s.amounts import scarcest_first
from trainops._k8s.quantities import nanos
from trainops._k8s.requests import pod_requests
from trainops._predict.model.workload import PodSet, Workload
from trainops._project.sweeps import is_point


def amount_path(pods: PodSet, resource: str, fields: tuple[str, ...] = ("requests", "limits")) -> Path:
    """The pod's largest setting of a resource, or else the resources of its first container."""
    holders = [((*pods.path, "spec"), pods.spec), *pods.containers()]
    amounts: dict[Path, int] = {}
    for path, holder in holders:
        setting = _setting(holder, resource, fields)
        if setting:
            amounts[(*path, *setting)] = nanos(dig(holder, *setting))
    if amounts:
        return max(amounts, key=amounts.__getitem__)
    return (*pods.path, "spec", "containers", 0, "resources")


def setting_path(path: Path, container: Json, resource: str, fields: tuple[str, ...]) -> Path:
    """Where the container at `path` sets a resource, or would."""
    setting = _setting(container, resource, fields) or ("resources",)
    return (*path, *setting)


def size_path(pods: PodSet) -> Path:
    """What sets the number of pods: a Job's `parallelism`, or the `replicas` of a role or a replicated job."""
    spec = pods.path[:-1]  # the Job's or the role's, which holds the pod template
    replicated_job = spec[:-2]  # holds a Job's spec in `template.spec`
    for path in ((*spec, "parallelism"), (*spec, "replicas"), (*replicated_job, "replicas")):
        if dig(pods.holder.body, *path) not in (None, 1):
            return path
    return pods.path


def in_own_file(workload: Workload, pods: PodSet, *paths: Path) -> Path:
    """Of several edits that would help, the first that the job's own file has a line for; a team cannot edit a shared
    runtime. Otherwise the first that any file has. This replays, so call it only for a fault."""
    present = [path for path in paths if dig(pods.holder.body, *path)] or [paths[0]]
    if len(present) == 1:
        return present[0]
    home = workload.owner.position()
    for path in present:
        position = pods.holder.position(path)
        if home and position and position.file == home.file:
            return path
    return present[0]


def gang_path(workload: Workload, pods: PodSet, resource: str) -> Path:
    """Where to edit when the pods fit singly and are too many."""
    amount = amount_path(pods, resource)
    if pods.size <= 1:
        return amount
    if is_point(workload.job) and dig(workload.job.spec, "trainer", "numNodes"):
        return size_path(pods)  # the team's own, though it may stand in the Sweep's file
    return in_own_file(workload, pods, size_path(pods), amount)


def taint_path(workload: Workload, pods: PodSet) -> Path:
    """Where to edit when a taint is in the way: the tolerations, or whatever sends the pods to those nodes."""
    paths: list[Path] = [(*pods.path, "spec", field) for field in ("tolerations", "nodeSelector", "affinity")]
    resources = scarcest_first(pod_requests(pods.spec))
    if resources:
        paths.append(amount_path(pods, resources[0]))
    return in_own_file(workload, pods, *paths)


def stuck(workload: Workload, message: str, help: str, pods: PodSet, path: Path) -> Fault:
    """A runtime or a pipeline only gets a warning, because whoever runs it may change what is wrong with it."""
    if not workload.is_submitted:
        return Fault(message, help, pods.holder, path, severity="warning")
    return Fault(message, help, pods.holder, path, outcome="stuck")


def refused(workload: Workload, message: str, help: str, pods: PodSet, path: Path) -> Fault:
    """The API server refuses the pod, which fails the apply only if the pod itself is what is applied."""
    fault = stuck(workload, message, help, pods, path)
    if workload.owner.kind == "Pod":
        return fault._replace(outcome="rejected")
    return fault


def crowded(workload: Workload, need: str, most: int) -> Fault:
    """Each copy fits, but not all of them: their pods race, and several copies can be left with only some."""
    field = "parallelTrials" if "parallelTrials" in workload.owner.spec else "parallelTrialCount"
    message = f"{workload.copies} trials side by side need {need}"
    help = f"run at most {most} at a time or queue them, since half-started trials can block each other"
    return Fault(message, help, workload.owner, ("spec", field), severity="warning")


def _setting(container: Json, resource: str, fields: tuple[str, ...]) -> Path | None:
    for field in fields:
        if resource in map_at(container, "resources", field):
            return "resources", field, resource
    return None
