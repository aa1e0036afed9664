"""A launcher's flags, against the job that the cluster starts."""

from __future__ import annotations

import re
from collections.abc import Iterator

from trainops._documents.paths import dig
from trainops._documents.resources import Fault
from trainops._findings import Severity
from trainops._k8s.kinds import TRAIN_JOB
from trainops._predict.container.launchers import ACCELERATE, DEEPSPEED, MPIRUN, TORCHRUN, Flag, Launch
from trainops._predict.container.words import OWN_ADDRESS, as_count, is_known, shown
from trainops._predict.model.cluster_view import ClusterView
from trainops._predict.model.workload import Workload
from trainops._rules.rule import Results, rule
from trainops._rules.trainer._launches import LAUNCHED_KINDS, NodeLaunch, node_launches, uses_job_hostfile
from trainops._text import counted

_LOOPBACK = re.compile(r"(localhost|127(\.\d+){3}|0\.0\.0\.0|\[?::1\]?)(:.*)?")


@rule("workload", kinds=LAUNCHED_KINDS)
def launcher_contradicts_job(view: ClusterView, workload: Workload) -> Results:
    """A launcher is told of other nodes, ranks or addresses than the job has."""
    for node in node_launches(view, workload):
        # Several flags of one command are one mistake, such as a command that was written for one machine.
        fault = next(_contradictions(workload, node), None)
        if fault:
            yield fault if node.launch.command.is_certain else fault._replace(severity="warning")


def _contradictions(workload: Workload, node: NodeLaunch) -> Iterator[Fault]:
    launch = node.launch
    if node.is_mpi:
        yield from _too_many_ranks(workload, node)
    elif launch.launcher in (TORCHRUN, ACCELERATE) or (launch.launcher is DEEPSPEED and launch.flag("no-ssh")):
        yield from _standalone(node)
        yield from _node_count(workload, node)
        if node.nodes > 1:
            yield from _rank(node)
            yield from _address(node)


def _fault(flag: Flag, message: str, help: str, severity: Severity | None = None) -> Fault:
    return flag.place.fault("", message, help, severity)


def _remedy(node: NodeLaunch, flag: Flag, variable: str, otherwise: str) -> str:
    """`variable` is the one through which the operator gives the right value."""
    if variable not in node.run.environment.values or not flag.words:
        return otherwise if flag.words else f"remove `{flag.spelling}`"
    if node.launch.launcher is TORCHRUN:
        return f"remove `{flag.spelling}`, since torchrun reads `{variable}` by itself"
    return f"give it `$({variable})`"


def _standalone(node: NodeLaunch) -> Iterator[Fault]:
    flag = node.launch.setting("standalone")
    if flag and node.nodes > 1 and (flag.words or flag.number):
        message = f"with `{flag.spelling}` each of the {node.nodes} nodes holds a rendezvous of its own"
        yield _fault(flag, message, "remove it, or run on one node")


def _node_count(workload: Workload, node: NodeLaunch) -> Iterator[Fault]:
    flag = node.launch.setting(*node.launch.launcher.nodes)
    if flag is None or not (flag.words or flag.value != node.run.environment.values.get(flag.spelling)):
        return  # the operator's own
    least, _, most = flag.value.partition(":")
    low, high = as_count(least), as_count(most or least)
    if low is None or high is None or low <= node.nodes <= high:
        return
    # An elastic job may grow. accelerate on one machine falls back on torchrun's variables.
    is_elastic = dig(workload.job.spec, "elasticPolicy") is not None
    may_work = is_elastic or (node.launch.launcher is ACCELERATE and high == 1)
    message = f"`{flag.spelling}` is {flag.value}, and the job has {counted(node.nodes, 'node')}"
    help = _remedy(node, flag, "PET_NNODES", f"set it to {node.nodes}")
    yield _fault(flag, message, help, "warning" if may_work else None)


def _is_static(launch: Launch) -> bool:
    """Whether ranks are given. Under c10d and etcd they are handed out."""
    backend = launch.setting("rdzv-backend")
    if backend:
        return backend.value == "static"
    return not launch.flag("config-file") and not (
        launch.command.environment.is_open and launch.setting("rdzv-endpoint")
    )


def _rank(node: NodeLaunch) -> Iterator[Fault]:
    flag = node.launch.setting(*node.launch.launcher.rank)
    if flag is None or flag.number is None or not _is_static(node.launch):
        return
    help = _remedy(node, flag, "PET_NODE_RANK", "give it `$(JOB_COMPLETION_INDEX)`")
    if node.pods.size > 1:
        yield _fault(flag, f"`{flag.spelling}` gives {node.pods.size} nodes the same rank, {flag.number}", help)
    elif (flag.number == 0) != (node.pods.name == "Master") and "PET_NODE_RANK" in node.run.environment.values:
        yield _fault(flag, f"`{flag.spelling}` is {flag.number}, and rank 0 must be the Master's alone", help)


def _address(node: NodeLaunch) -> Iterator[Fault]:
    launch = node.launch
    endpoint = launch.setting("rdzv-endpoint") if launch.launcher is TORCHRUN else None
    if endpoint and not endpoint.value:
        endpoint = None
    flag = endpoint or launch.setting(*launch.launcher.address)
    backend = launch.setting("rdzv-backend")
    if launch.launcher is TORCHRUN and backend and backend.value == "c10d" and endpoint is None:
        if not launch.command.environment.is_open:
            message = "c10d ignores the master's address, so without `--rdzv-endpoint` each node meets at localhost"
            yield _fault(backend, message, "add `--rdzv-endpoint=$(PET_MASTER_ADDR):$(PET_MASTER_PORT)`")
    elif flag and _is_own_address(flag.value) and node.pods.name != "Master":
        message = f"`{flag.spelling}` names the pod itself, so each of the {node.nodes} nodes waits alone"
        yield _fault(flag, message, _address_remedy(node, flag))
    elif endpoint and _is_static(launch) and is_known(endpoint.value) and not re.search(r"[:$]", endpoint.value):
        message = f"`{endpoint.spelling}` has no port, which torchrun's default backend needs"
        yield _fault(endpoint, message, _address_remedy(node, endpoint))


def _is_own_address(address: str) -> bool:
    return _LOOPBACK.fullmatch(address) is not None or address.partition(":")[0] == OWN_ADDRESS


def _address_remedy(node: NodeLaunch, flag: Flag) -> str:
    if flag.name == "rdzv-endpoint" and flag.words and "PET_MASTER_ADDR" in node.run.environment.values:
        return "give it `$(PET_MASTER_ADDR):$(PET_MASTER_PORT)`"
    return _remedy(node, flag, "PET_MASTER_ADDR", "give it the address of the first node")


def _too_many_ranks(workload: Workload, node: NodeLaunch) -> Iterator[Fault]:
    launch = node.launch
    if launch.launcher is not MPIRUN or not node.slots or not node.nodes or not uses_job_hostfile(launch):
        return
    if _may_oversubscribe(node):
        return
    is_open_mpi = workload.job.group_kind == TRAIN_JOB or workload.job.spec.get("mpiImplementation") == "OpenMPI"
    if not is_open_mpi and workload.job.spec.get("mpiImplementation"):
        return  # the others start as many as they are asked to
    setting = "numProcPerNode" if workload.job.group_kind == TRAIN_JOB else "slotsPerWorker"
    total = launch.flag(*MPIRUN.total)
    per_node = launch.flag(*MPIRUN.processes)
    for flag, most in ((total, node.slots * node.nodes), (per_node, node.slots)):
        if flag and (flag.number or 0) > most:
            slots = f"{counted(node.nodes, 'node')} with {counted(node.slots, 'slot')} each"
            message = f"`{flag.spelling}` asks for {shown(flag.value)} ranks, and the job has {slots}"
            help = f"remove `{flag.spelling}` to get one rank for each slot, or raise `{setting}`"
            yield _fault(flag, message, help, None if is_open_mpi else "warning")


def _may_oversubscribe(node: NodeLaunch) -> bool:
    environment = node.launch.command.environment
    settings = [f"{flag.name} {flag.value}" for flag in node.launch.flags]
    settings += [f"{name} {value}" for name, value in environment.values.items() if "_MCA_rmaps" in name]
    return environment.is_open or any(re.search(r"(?<!no)oversubscribe", text.lower()) for text in settings)
