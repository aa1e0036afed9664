"""Commands that never join the other nodes of their job."""

from __future__ import annotations

import re

from trainops._documents.resources import Fault
from trainops._predict.container.commands import SHELLS, is_python
from trainops._predict.container.launchers import ACCELERATE, DEEPSPEED, MPIRUN, PYTHON, TORCHRUN
from trainops._predict.model.workload import Workload
from trainops._rules.trainer._launches import HOSTFILE, NodeLaunch, asked_nodes
from trainops._rules.trainer._pods import accelerators, framework

_OWN_SETUP = ("RANK", "NODE_RANK", "MASTER_ADDR")
_MENTIONS_SETUP = (
    r"PET_|JOB_COMPLETION_INDEX|torchrun|distributed\.(run|launch)"
    r"|--(master.addr|dist.url|node.rank)|tcp://|MASTER_ADDR.\] *=[^=]"
)
_MAY_LAUNCH = re.compile(r"launch|torchrun|torchx|\bray\b|llamafactory|axolotl|\bswift\b")
_JOINS_A_GROUP = r"init_process_group|DistributedDataParallel|init_distributed"
_CHORES = frozenset(
    {"cd", "echo", "printf", "export", "set", "ls", "pwd", "cat", "cp", "mv", "rm", "mkdir", "touch", "tar", "tee"}
    | {"pip", "pip3", "git", "wget", "curl", "aws", "gsutil", "apt-get", "sleep", "date", "exit", "true", "wait", "env"}
    | {"source", ".", "conda", "ulimit", "trap", "nvidia-smi", "hostname", "chmod", "ln", "sed", "grep", "unset", "uv"}
)


def lone_node_fault(workload: Workload, node: NodeLaunch) -> Fault | None:
    nodes = asked_nodes(workload, node)
    help = _remedy(workload, node) if nodes > 1 else None
    if help is None:
        return None
    name = node.launch.launcher.name
    message = f"nothing tells {name} of the other nodes, so each of the {nodes} works alone"
    if node.is_mpi:
        message = f"nothing tells {name} of the workers, so only the launcher of the {nodes} nodes works"
    elif node.launch.launcher is PYTHON:
        message = f"Trainer sets only torchrun's variables, so a plain script on {nodes} nodes fails or trains alone"
    return node.launch.place.fault("", message, help, "warning")


def _remedy(workload: Workload, node: NodeLaunch) -> str | None:
    """None if the nodes do meet, or may."""
    launch = node.launch
    if launch.launcher is DEEPSPEED:
        return _for_deepspeed(node)
    if node.is_mpi:
        if launch.launcher is TORCHRUN and not launch.setting("nnodes"):
            return "start the program with `mpirun`, or use a torch runtime"
        return None
    if launch.launcher is TORCHRUN:
        if launch.setting("nnodes") or launch.setting("standalone") or launch.command.environment.is_open:
            return None
        return "use a runtime with `mlPolicy.torch`, or give it `--nnodes`, `--node-rank` and `--master-addr`"
    if launch.launcher is ACCELERATE:
        return _for_accelerate(node)
    if framework(workload) != "torch":
        return None
    if launch.launcher is MPIRUN:
        has_hosts = launch.flag("H", "host", "hosts", "hostfile", "machinefile", "f") or node.run.mentions(
            "PET_|hostfile"
        )
        return None if has_hosts else "start the script with `torchrun`, or use an MPI runtime"
    return "start the script with `torchrun`" if _is_plain_script(node) else None


def _for_deepspeed(node: NodeLaunch) -> str | None:
    mounts = [mount.get("mountPath") or "" for mount in node.run.files.container.get("volumeMounts") or ()]
    has_default_hostfile = any(path.startswith("/job") for path in mounts) or node.run.mentions("/job/hostfile")
    if has_default_hostfile or node.launch.flag("hostfile", "H", "no-ssh"):
        return None
    if node.is_mpi:
        return f"add `--hostfile={HOSTFILE}`, or start the script with `mpirun`"
    return "start the script with `torchrun`, under which DeepSpeed finds the other nodes"


def _for_accelerate(node: NodeLaunch) -> str | None:
    launch = node.launch
    if launch.flag("config-file", "deepspeed-hostfile"):
        return None
    machines = launch.flag(*ACCELERATE.nodes)
    if machines is None:
        # For several GPUs it calls torchrun, which reads Trainer's variables.
        calls_torchrun = sum(accelerators(node.worker).values()) > 1 or launch.flag(
            "multi-gpu", "use-fsdp", "use-deepspeed"
        )
        if calls_torchrun and "PET_NNODES" in launch.command.environment.values:
            return None
    elif machines.number not in (None, node.nodes) or (
        launch.flag(*ACCELERATE.rank) and launch.flag(*ACCELERATE.address)
    ):
        return None
    return "give it `--num_machines`, `--machine_rank` and `--main_process_ip`, or start the script with `torchrun`"


def _is_plain_script(node: NodeLaunch) -> bool:
    run, launch = node.run, node.launch
    environment = launch.command.environment
    if environment.is_open or environment.values.keys() & _OWN_SETUP or run.mentions(_MENTIONS_SETUP):
        return False
    if not all(_is_understood(command.program) for command in run.commands if not command.file):
        return False  # it may be the launcher
    module = launch.flag("m")
    name = module.value if module else "".join(word.text for word in launch.target[:1])
    if launch.flag("c") or name in ("", "-"):
        return run.mentions(_JOINS_A_GROUP)  # the code is in view
    file = run.files.at(launch.target[0], launch.command.folder) if not module else None
    if file and re.search(_MENTIONS_SETUP, file.text or ""):
        return False
    return not _MAY_LAUNCH.search(name)


def _is_understood(program: str) -> bool:
    return program in _CHORES or program in SHELLS or is_python(program)
