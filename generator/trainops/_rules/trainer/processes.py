"""Whether each GPU gets one process."""

from __future__ import annotations

from typing import NamedTuple

from trainops._documents.paths import Path, dig, list_at, map_at
from trainops._documents.resources import Fault
from trainops._findings import Severity
from trainops._predict.model.cluster_view import ClusterView
from trainops._predict.model.workload import Workload
from trainops._rules.rule import Results, rule
from trainops._rules.trainer._pods import (
    PER_NODE,
    PROCESSES,
    TRAINJOB,
    Container,
    Variable,
    accelerators,
    framework,
    node_container,
    pods_named,
    resources_of,
    runtime_spec,
    trainer_pods,
)
from trainops._text import counted

# For each plugin, the variable through which Trainer passes the count.
_VARIABLES = {"torch": "PET_NPROC_PER_NODE", "mpi": "OMPI_MCA_orte_set_default_slots", "xgboost": "DMLC_NUM_WORKER"}
_TORCH_LAUNCHERS = ("torchrun", "torch.distributed")
_MPI_COUNT_FLAGS = (" -n ", " -np", "--np", " -N ", " -H ", "-npernode", "-map-by", "-host", "--num_gpus")
_MOST_DIGITS = 11


class _Launch(NamedTuple):
    """How many processes Trainer sets up on each node."""

    plugin: str
    processes: int
    worker: Container  # where they run
    variable: Variable  # that says so, in the JobSet
    is_obeyed: bool  # the command is known to read the variable

    @property
    def value_path(self) -> Path:
        return (*self.variable.path, "value")

    def follows(self, num_proc_per_node: object) -> bool:
        """Whether this setting explains the count."""
        return str(num_proc_per_node) in (str(self.processes), "cpu")


@rule("workload", kinds=TRAINJOB)
def process_count_mismatch(view: ClusterView, workload: Workload) -> Results:
    """A node starts more or fewer processes than it has GPUs."""
    launch = _launch_of(workload)
    if launch is None:
        return
    held = accelerators(launch.worker.body)
    if not held:
        if launch.plugin == "torch" and not launch.processes:
            help = "set `numProcPerNode` to 1 or more"
            subject = launch.worker.subject
            yield Fault("each node starts no process", help, subject, launch.value_path, severity="warning")
        return
    devices = sum(held.values())
    if launch.processes == devices:
        return
    device = next(iter(held))
    mismatch = f"each node holds {devices} `{device}` and starts {counted(launch.processes, 'process')}"
    chosen = _chosen_count(workload, launch, devices, mismatch)
    if chosen:
        yield chosen
    else:
        yield from _miscounted_devices(view, workload, launch, device, devices, mismatch)


def _chosen_count(workload: Workload, launch: _Launch, devices: int, mismatch: str) -> Fault | None:
    """The fault at the line where somebody set the count, if anybody did. It may be meant, so it is a warning."""
    job = workload.job
    if launch.plugin != "xgboost" and launch.follows(dig(job.body, *PROCESSES)):
        help = f"set `numProcPerNode: {devices}`, or ask for as many devices as there are processes"
        return Fault(mismatch, help, job, PROCESSES, severity="warning")
    # Releases that do not reserve the variable let a job set it.
    in_job_env = launch.variable.body in list_at(job.spec, "trainer", "env")
    if in_job_env or _is_runtimes_choice(workload, launch):
        help = f"set the count to {devices}, or ask for as many devices as there are processes"
        return Fault(mismatch, help, launch.worker.subject, launch.value_path, severity="warning")
    return None


def _is_runtimes_choice(workload: Workload, launch: _Launch) -> bool:
    if launch.plugin == "torch" and workload.job.spec.get("trainer") is None:
        return True  # Trainer set no variable, so the runtime did
    chosen = dig(runtime_spec(workload), "mlPolicy", launch.plugin, "numProcPerNode")
    if launch.plugin == "mpi" and chosen == 1:
        return False  # that is the default, which gives way to the GPUs
    return launch.follows(chosen)


def _miscounted_devices(
    view: ClusterView, workload: Workload, launch: _Launch, device: str, devices: int, mismatch: str
) -> Results:
    """Trainer worked the count out, and overlooked devices."""
    job, worker = workload.job, launch.worker
    per_node = dig(job.body, *PER_NODE)
    limit_path = (*worker.path, "resources", "limits", device)
    severity: Severity = "error" if launch.is_obeyed else "warning"
    if "gpu" not in device.lower():
        if launch.plugin != "xgboost" and not workload.hypothetical:
            message = f"{mismatch}, because Trainer does not take that for a GPU"
            help = f"set `spec.trainer.numProcPerNode` in the TrainJob, usually to {devices}"
            yield Fault(message, help, worker.subject, limit_path, severity="warning", on_key=True)
    elif per_node is not None and device not in resources_of({"resources": per_node}):
        message = f"{mismatch}, because Trainer counts only the GPUs in `resourcesPerNode`"
        help = f"restate `{device}: {devices}` under `limits` here"
        yield Fault(message, help, job, PER_NODE, severity=severity, on_key=True)
    elif per_node is not None and launch.plugin == "torch" and device not in map_at(per_node, "requests"):
        message = f"{mismatch}, because Trainer {view.cluster.trainer} overlooks GPUs that are only a limit"
        help = f"add `{device}: {devices}` under `requests` here"
        yield Fault(message, help, job, PER_NODE, severity=severity, on_key=True)
    else:
        help = f"set `numProcPerNode: {devices}` in the TrainJob or in the runtime's policy"
        yield Fault(mismatch, help, worker.subject, limit_path, severity="warning")


def _launch_of(workload: Workload) -> _Launch | None:
    """None if the count is not known, or if the command sets its own."""
    plugin = framework(workload)
    if plugin not in _VARIABLES:
        return None
    pods = pods_named(workload, "launcher") if plugin == "mpi" else trainer_pods(workload)
    container = node_container(pods)
    if pods is None or container is None:
        return None
    variable = container.variable(_VARIABLES[plugin])
    if variable is None or not _is_number(variable.text):
        return None  # `auto` and `gpu` give one process for each GPU
    if plugin == "torch":
        return _torch_launch(container, variable)
    if plugin == "mpi":
        return _mpi_launch(workload, container, variable)
    if pods.size <= 0:
        return None
    # XGBoost's variable counts the workers of all nodes.
    return _Launch(plugin, int(variable.text) // pods.size, container, variable, is_obeyed=True)


def _is_number(text: str) -> bool:
    return text.isascii() and text.isdigit() and len(text) <= _MOST_DIGITS


def _torch_launch(container: Container, variable: Variable) -> _Launch | None:
    command = container.command_line()
    if "--nproc" in command:
        return None
    is_obeyed = not command or command.startswith("tune run") or any(name in command for name in _TORCH_LAUNCHERS)
    return _Launch("torch", int(variable.text), container, variable, is_obeyed)


def _mpi_launch(workload: Workload, launcher: Container, variable: Variable) -> _Launch | None:
    command = launcher.command_line()
    if any(flag in command for flag in _MPI_COUNT_FLAGS):
        return None
    worker = node_container(pods_named(workload, "node")) or launcher
    return _Launch("mpi", int(variable.text), worker, variable, is_obeyed=not command or "mpirun" in command)
