"""Whether each GPU gets one process."""

from __future__ import annotations

from typing import NamedTuple

from trainops._documents.paths import Json, Path, dig, list_at, map_at
from trainops._documents.resources import Fault
from trainops._findings import Severity
from trainops._k8s.devices import Device, device_of, mixed_vendors
from trainops._predict.container.commands import SHELLS
from trainops._predict.container.launchers import MPIRUN, PROGRAMS, PYTHON, TORCHRUN, Flag, Launch, Launcher
from trainops._predict.container.reader import Run
from trainops._predict.container.words import as_count
from trainops._predict.model.cluster_view import ClusterView
from trainops._predict.model.workload import Workload
from trainops._rules.rule import Results, rule
from trainops._rules.trainer._launches import (
    LAUNCHED_KINDS,
    NodeLaunch,
    asked_nodes,
    container_run,
    node_launches,
    uses_job_hostfile,
)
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
from trainops._rules.trainer.uncounted_devices import ambiguous_count_fault, claimed_gpu_faults
from trainops._text import counted

# For each plugin, the variable through which Trainer passes the count.
_VARIABLES = {"torch": "PET_NPROC_PER_NODE", "mpi": "OMPI_MCA_orte_set_default_slots", "xgboost": "DMLC_NUM_WORKER"}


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


class _Held(NamedTuple):
    """The accelerators of one node, or of all."""

    resource: str
    devices: int
    device: Device

    @property
    def processes(self) -> int:
        return self.devices * self.device.processes[0]

    @property
    def advice(self) -> str:
        if self.device.advice:
            return f": {self.device.advice}"
        return ", or ask for as many devices as there are processes"

    def suits(self, processes: int) -> bool:
        return any(processes == self.devices * count for count in self.device.processes)


def _held_by(container: Json) -> _Held | None:
    """None if there are none, or if their number says nothing about the processes."""
    counts = accelerators(container)
    resource = next(iter(counts), "")
    device = device_of(resource)
    if device is None or mixed_vendors(counts):
        return None
    if device.sort in ("slice", "share") and sum(counts.values()) == 1:
        device = device._replace(processes=(1,))  # more than one is a fault of its own
    return _Held(resource, sum(counts.values()), device) if device.processes else None


@rule("workload", kinds=LAUNCHED_KINDS)
def process_count_mismatch(view: ClusterView, workload: Workload) -> Results:
    """A node starts more or fewer processes than it has GPUs."""
    for node in node_launches(view, workload):
        yield from _commands_count(workload, node)
    if workload.job.kind in TRAINJOB:
        yield from _trainers_count(view, workload)


def _commands_count(workload: Workload, node: NodeLaunch) -> Results:
    """The command sets the count. It may be meant, so it is a warning."""
    launch = node.launch
    flag = _count_flag(node.run, launch)
    held = _held_by(node.worker)
    if flag is None or flag.number is None or held is None or _starts_more(launch):
        return
    if _chooses_devices(launch):
        if flag.name in launch.launcher.processes:
            yield from _hidden_devices(node.run, flag.number)
        return
    if flag.value == node.run.environment.values.get(_VARIABLES["torch"]) and workload.job.kind in TRAINJOB:
        return  # Trainer's count, which is checked where it is set
    starts = f"starts {counted(flag.number, 'process')}"
    if flag.name not in launch.launcher.total:
        mismatch = f"each node holds {held.devices} `{held.resource}` and {starts}"
    elif _spans_the_job(workload, node, flag.number):
        held = held._replace(devices=held.devices * node.nodes)
        mismatch = f"the job holds {held.devices} `{held.resource}` and `{flag.spelling}` {starts} in all"
    else:
        return
    if not held.suits(flag.number):
        yield flag.place.fault("", mismatch, f"set `{flag.spelling}` to {held.processes}{held.advice}", "warning")


def _count_flag(run: Run, launch: Launch) -> Flag | None:
    """The flag, or the script's own variable, that outranks what the operator sets up."""
    flag = launch.setting(*launch.launcher.processes) or launch.flag(*launch.launcher.total)
    if flag and not flag.words and flag.value == run.environment.values.get(flag.spelling):
        return None
    return flag


def _starts_more(launch: Launch) -> bool:
    """Whether mpirun has further programs after a `:`, or starts a shell or a launcher that may start several."""
    if launch.launcher is not MPIRUN or not launch.target:
        return False
    starters = {":", *PROGRAMS, *SHELLS}
    return any(word.basename in starters or word.text.startswith("torch.distributed") for word in launch.target)


def _hidden_devices(run: Run, processes: int) -> Results:
    visible = run.variable("CUDA_VISIBLE_DEVICES")
    devices = visible.text.split(",") if visible else []
    if visible and all(map(str.isdecimal, devices)) and len(devices) < processes:
        message = f"each node starts {processes} processes, and `CUDA_VISIBLE_DEVICES` shows them {len(devices)}"
        yield visible.place.fault("", f"{message} of its GPUs", "remove the variable", "warning")


def _chooses_devices(launch: Launch) -> bool:
    return "CUDA_VISIBLE_DEVICES" in launch.command.environment.values or launch.flag("gpu-ids", "cpu") is not None


def _spans_the_job(workload: Workload, node: NodeLaunch, total: int) -> bool:
    """Whether a count of all processes is spread over just these nodes. If not, another rule says so."""
    if node.launch.launcher is MPIRUN:
        fits = node.is_mpi and total <= node.nodes * (node.slots or 0)
        return fits and uses_job_hostfile(node.launch) and asked_nodes(workload, node) == node.nodes
    machines = node.launch.flag(*node.launch.launcher.nodes)
    return node.nodes == (machines.number if machines else 1)


def _trainers_count(view: ClusterView, workload: Workload) -> Results:
    pods = pods_named(workload, "node") or trainer_pods(workload)
    worker = node_container(pods)
    if pods is None or worker is None or framework(workload) not in _VARIABLES:
        return
    ambiguous = ambiguous_count_fault(view, workload, worker)
    if ambiguous and not any(_count_flag(node.run, node.launch) for node in node_launches(view, workload)):
        yield ambiguous
        return
    launch = _launch_of(view, workload)
    if launch is None:
        return
    if not accelerators(launch.worker.body):
        yield from claimed_gpu_faults(view, workload, pods, launch.worker, launch.processes, launch.is_obeyed)
        if launch.plugin == "torch" and not launch.processes:
            help = "set `numProcPerNode` to 1 or more"
            subject = launch.worker.subject
            yield Fault("each node starts no process", help, subject, launch.value_path, severity="warning")
        return
    held = _held_by(launch.worker.body)
    if held is None or held.suits(launch.processes):
        return
    mismatch = f"each node holds {held.devices} `{held.resource}` and starts {counted(launch.processes, 'process')}"
    chosen = _chosen_count(workload, launch, held, mismatch)
    if chosen:
        yield chosen
    else:
        yield from _miscounted_devices(view, workload, launch, held, mismatch)


def _chosen_count(workload: Workload, launch: _Launch, held: _Held, mismatch: str) -> Fault | None:
    """The fault at the line where somebody set the count, if anybody did. It may be meant, so it is a warning."""
    job = workload.job
    if launch.plugin != "xgboost" and launch.follows(dig(job.body, *PROCESSES)):
        help = f"set `numProcPerNode: {held.processes}`{held.advice}"
        return Fault(mismatch, help, job, PROCESSES, severity="warning")
    # Releases that do not reserve the variable let a job set it.
    in_job_env = launch.variable.body in list_at(job.spec, "trainer", "env")
    if in_job_env or _is_runtimes_choice(workload, launch):
        help = f"set the count to {held.processes}{held.advice}"
        return Fault(mismatch, help, launch.worker.subject, launch.value_path, severity="warning")
    return None


def _is_runtimes_choice(workload: Workload, launch: _Launch) -> bool:
    if launch.plugin == "torch" and workload.job.spec.get("trainer") is None:
        return True  # Trainer set no variable, so the runtime did
    chosen = dig(runtime_spec(workload), "mlPolicy", launch.plugin, "numProcPerNode")
    if launch.plugin == "mpi" and chosen == 1:
        return False  # that is the default, which gives way to the GPUs
    return launch.follows(chosen)


def _miscounted_devices(view: ClusterView, workload: Workload, launch: _Launch, held: _Held, mismatch: str) -> Results:
    """Trainer worked the count out, and overlooked devices."""
    job, worker = workload.job, launch.worker
    device, devices = held.resource, held.devices
    per_node = dig(job.body, *PER_NODE)
    limit_path = (*worker.path, "resources", "limits", device)
    severity: Severity = "error" if launch.is_obeyed else "warning"
    if "gpu" not in device.lower():
        if launch.plugin != "xgboost" and not workload.hypothetical:
            message = f"{mismatch}, because Trainer does not take that for a GPU"
            help = f"set `spec.trainer.numProcPerNode` in the TrainJob, usually to {held.processes}"
            if held.device.advice:
                help += held.advice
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


def _launch_of(view: ClusterView, workload: Workload) -> _Launch | None:
    """None if the count is not known, or if the command sets its own."""
    plugin = framework(workload)
    if plugin not in _VARIABLES:
        return None
    pods = pods_named(workload, "launcher") if plugin == "mpi" else trainer_pods(workload)
    container = node_container(pods)
    if pods is None or container is None:
        return None
    variable = container.variable(_VARIABLES[plugin])
    if variable is None or as_count(variable.text) is None:
        return None  # `auto` and `gpu` give one process for each GPU
    if plugin == "torch":
        return _torch_launch(container_run(view, workload, pods, container), container, variable)
    if plugin == "mpi":
        return _mpi_launch(workload, container_run(view, workload, pods, container), container, variable)
    if pods.size <= 0:
        return None
    # XGBoost's variable counts the workers of all nodes.
    return _Launch(plugin, int(variable.text) // pods.size, container, variable, is_obeyed=True)


def _torch_launch(run: Run, container: Container, variable: Variable) -> _Launch | None:
    flag = _count_flag(run, run.launch) if run.launch else None
    if flag and flag.value != variable.text:
        return None
    if not flag and _may_hide_a_count(run):
        return None
    return _Launch("torch", int(variable.text), container, variable, _is_obeyed(run, TORCHRUN))


def _mpi_launch(workload: Workload, run: Run, launcher: Container, variable: Variable) -> _Launch | None:
    launch = run.launch
    if launch and (_count_flag(run, launch) or launch.flag("map-by", "pernode") or not uses_job_hostfile(launch)):
        return None
    if _may_hide_a_count(run):
        return None
    worker = node_container(pods_named(workload, "node")) or launcher
    return _Launch("mpi", int(variable.text), worker, variable, _is_obeyed(run, MPIRUN))


def _may_hide_a_count(run: Run) -> bool:
    """A command that is not understood to the end, and that seems to count."""
    if run.launch and run.launch.launcher is not PYTHON:
        return not run.launch.is_complete
    return run.mentions(r"--nproc|--num_gpus|(^|\s)--?np\b")


def _is_obeyed(run: Run, launcher: Launcher) -> bool:
    """Without a command, it is the SDK's or the image's, which are made for Trainer."""
    return not run.words or (run.launch is not None and run.launch.launcher is launcher)
