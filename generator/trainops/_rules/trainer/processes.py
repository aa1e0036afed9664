"""Whether the GPUs that were meant reach the pods, and whether each gets a process."""

from __future__ import annotations

from typing import NamedTuple

from trainops._documents.paths import Path, dig, list_at, map_at
from trainops._documents.resources import Fault
from trainops._findings import Severity
from trainops._predict.model.cluster_view import ClusterView
from trainops._predict.model.workload import Workload
from trainops._rules.rule import Results, rule
from trainops._rules.trainer._pods import (
    TRAINJOB,
    Container,
    accelerators,
    framework,
    is_accelerator,
    node_container,
    pods_named,
    resources_of,
    runtime_node_container,
    trainer_pods,
)
from trainops._text import counted

_PER_NODE: Path = ("spec", "trainer", "resourcesPerNode")
_PROCESSES: Path = ("spec", "trainer", "numProcPerNode")
_TORCH_LAUNCHERS = ("torchrun", "torch.distributed")
_TORCH_COUNT_FLAGS = ("--nproc",)
_MPI_COUNT_FLAGS = (" -n ", " -np", "--np", " -N ", " -H ", "-npernode", "-map-by", "-host", "--num_gpus")


@rule("workload", kinds=TRAINJOB)
def lost_resources(view: ClusterView, workload: Workload) -> Results:
    """`resourcesPerNode` takes away resources that the runtime gives."""
    job = workload.job
    override = dig(job.body, *_PER_NODE)
    if override is None:
        return
    trainer = f"Trainer {view.cluster.trainer}"
    for pods in workload.pod_sets:
        if pods.step != "trainer" and pods.name != "node":
            continue
        after, before = node_container(pods), runtime_node_container(workload, pods.name)
        if after is None or before is None:
            continue
        claims = list_at(before.body, "resources", "claims") or list_at(override, "claims")
        if claims and not list_at(after.body, "resources", "claims") and _applied(workload, after):
            names = ", ".join(f"`{claim.get('name')}`" for claim in claims)
            message = f"with `resourcesPerNode`, {trainer} leaves the container without its resource claim {names}"
            help = "set requests, limits and claims in the runtime, and remove `resourcesPerNode`"
            if view.cluster.trainer < (2, 3):
                help = "restate `claims` here"
            yield Fault(message, help, job, _PER_NODE, on_key=True)
            return
        had, has = resources_of(before.body), resources_of(after.body)
        lost = [name for name in had if name not in has]
        if not lost or not accelerators(before.body):
            continue
        if any(map(is_accelerator, has)):  # another kind of device takes the place of the runtime's
            lost = [name for name in lost if not is_accelerator(name)]
        if lost:
            severity: Severity = "error" if any(map(is_accelerator, lost)) else "warning"
            names = ", ".join(f"`{name}`" for name in lost)
            message = f"in {trainer} `resourcesPerNode` replaces all of the runtime's resources, so pods lose {names}"
            restated = ", ".join(f"{name}: {had[name]}" for name in lost)
            yield Fault(message, f"restate `{restated}` here", job, _PER_NODE, severity=severity, on_key=True)
            return


def _applied(workload: Workload, container: Container) -> bool:
    """Where `resourcesPerNode` does not arrive at all, `ignored-override` says so."""
    wanted = resources_of({"resources": dig(workload.job.body, *_PER_NODE)})
    return wanted.keys() <= resources_of(container.body).keys()


class _Count(NamedTuple):
    """How many processes Trainer sets up on each node."""

    processes: int
    worker: Container  # where they run
    set_at: Path  # of the variable that says so, in the JobSet
    certain: bool  # the command is known to obey it


@rule("workload", kinds=TRAINJOB)
def process_count_mismatch(view: ClusterView, workload: Workload) -> Results:
    """A node starts more or fewer processes than it has GPUs."""
    plugin = framework(workload)
    count = _count(workload, plugin)
    if count is None:
        return
    held = accelerators(count.worker.body)
    devices = sum(held.values())
    if not devices and not count.processes and plugin == "torch":
        help = "set `numProcPerNode` to 1 or more"
        yield Fault("each node starts no process", help, count.worker.subject, count.set_at, severity="warning")
    if not devices or count.processes == devices:
        return
    job, name = workload.job, next(iter(held))
    state = f"each node holds {devices} `{name}` and starts {counted(count.processes, 'process')}"
    override = dig(job.body, *_PER_NODE)
    chosen = None if plugin == "xgboost" else dig(job.body, *_PROCESSES)
    severity: Severity = "error" if count.certain else "warning"
    if chosen is not None and str(chosen) in (str(count.processes), "cpu"):
        help = f"set `numProcPerNode: {devices}`, or ask for as many devices as there are processes"
        yield Fault(state, help, job, _PROCESSES, severity="warning")
    elif _is_runtimes_choice(workload, plugin, count) or _is_jobs_variable(workload, count):
        help = f"set the count to {devices}, or ask for as many devices as there are processes"
        yield Fault(state, help, count.worker.subject, count.set_at, severity="warning")
    elif "gpu" not in name.lower():
        message = f"{state}, because Trainer does not take that for a GPU"
        path = (*count.worker.path, "resources", "limits", name)
        help = f"set `spec.trainer.numProcPerNode` in the TrainJob, usually to {devices}"
        if plugin != "xgboost" and not workload.hypothetical:
            yield Fault(message, help, count.worker.subject, path, severity="warning", on_key=True)
    elif override is not None and name not in resources_of({"resources": override}):
        message = f"{state}, because Trainer counts only the GPUs in `resourcesPerNode`"
        help = f"restate `{name}: {devices}` under `limits` here"
        yield Fault(message, help, job, _PER_NODE, severity=severity, on_key=True)
    elif override is not None and plugin == "torch" and name not in map_at(override, "requests"):
        message = f"{state}, because Trainer {view.cluster.trainer} overlooks GPUs that are only a limit"
        help = f"add `{name}: {devices}` under `requests` here"
        yield Fault(message, help, job, _PER_NODE, severity=severity, on_key=True)
    else:
        help = f"set `numProcPerNode: {devices}` in the TrainJob or in the runtime's policy"
        path = (*count.worker.path, "resources", "limits", name)
        yield Fault(state, help, count.worker.subject, path, severity="warning")


def _count(workload: Workload, plugin: str | None) -> _Count | None:
    pods = trainer_pods(workload) if plugin != "mpi" else pods_named(workload, "launcher")
    variable = _VARIABLES.get(plugin or "")
    container = node_container(pods)
    found = container.variable(variable) if container and variable else None
    if pods is None or container is None or found is None:
        return None
    path, value = (*found[0], "value"), f"{found[1].get('value')}"
    if not (value.isascii() and value.isdigit() and len(value) < 12):
        return None  # `auto` and `gpu` give one process for each GPU
    command = container.command_line()
    if plugin == "xgboost":
        return _Count(int(value) // pods.size, container, path, True) if pods.size > 0 else None
    if plugin == "mpi":
        worker = node_container(pods_named(workload, "node")) or container
        own_count = any(flag in command for flag in _MPI_COUNT_FLAGS)
        return None if own_count else _Count(int(value), worker, path, not command or "mpirun" in command)
    if any(flag in command for flag in _TORCH_COUNT_FLAGS):
        return None
    obeyed = not command or command.startswith("tune run") or any(name in command for name in _TORCH_LAUNCHERS)
    return _Count(int(value), container, path, obeyed)


_VARIABLES = {"torch": "PET_NPROC_PER_NODE", "mpi": "OMPI_MCA_orte_set_default_slots", "xgboost": "DMLC_NUM_WORKER"}


def _is_runtimes_choice(workload: Workload, plugin: str | None, count: _Count) -> bool:
    """An MPI runtime's 1 is the default, and gives way to the GPUs."""
    chosen = dig(workload.runtime and workload.runtime.body, "spec", "mlPolicy", plugin or "", "numProcPerNode")
    if plugin == "torch" and dig(workload.job.body, "spec", "trainer") is None:
        return True  # Trainer set no variable, so the runtime did
    return str(chosen) in (str(count.processes), "cpu") and (plugin, chosen) != ("mpi", 1)


def _is_jobs_variable(workload: Workload, count: _Count) -> bool:
    """Before 2.2 a job may set the variable itself."""
    entry = dig(count.worker.subject.body, *count.set_at[:-1])
    return entry in list_at(workload.job.body, "spec", "trainer", "env")
