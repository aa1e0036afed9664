"""How many nodes, and how many processes on each, a job gets on this machine."""

from __future__ import annotations

import re
from collections.abc import Mapping

from trainops._documents.paths import list_at
from trainops._documents.resources import resource
from trainops._findings import UsageError
from trainops._live.local.network import BEFORE_VALUE
from trainops._predict.container.environment import Environment
from trainops._predict.container.files import Files
from trainops._predict.container.launchers import TORCHRUN
from trainops._predict.container.reader import read_run
from trainops._predict.container.words import Place, Word, shown
from trainops._predict.model.workload import PodSet

NODES = "PET_NNODES"
PROCS = "PET_NPROC_PER_NODE"
MOST_UNASKED = 16  # processes at once; each imports torch, and a job for GPUs may ask for hundreds
_MOST_NODES = 256
_VALUE = r"(?:\$\{[^}]*\}|\$\([^)]*\)|[$\w:])+"  # as written, perhaps with a shell's variables
_FLAGS = {NODES: r"--nnodes", PROCS: r"--nproc[-_]per[-_]node"}

Sizes = dict[str, int]  # under NODES and PROCS, those that differ from the cluster's


def is_distributed(pod_set: PodSet) -> bool:
    """The trainer, or a later phase that is set up like it."""
    if pod_set.step == "trainer":
        return True
    return any(entry["name"] == NODES for _, container in pod_set.containers() for entry in list_at(container, "env"))


def pods_per_job(pod_set: PodSet, jobs: int, nodes: int | None) -> int:
    """`nodes` is the user's choice, if there is one."""
    if nodes and is_distributed(pod_set):
        if nodes > _MOST_NODES:
            raise UsageError(f"--nodes {nodes} is too many for one machine; choose at most {_MOST_NODES}")
        return nodes
    if pod_set.size > MOST_UNASKED:
        remedy = "lower its size in a copy of the runtime"
        if is_distributed(pod_set):
            remedy = "choose fewer with --nodes"
        raise UsageError(f"`{pod_set.name}` has {pod_set.size:,} pods, too many for one machine; {remedy}")
    return pod_set.size // (jobs or 1)


def procs_on_cluster(variables: Mapping[str, str], words: list[str]) -> str:
    """A number, or a word such as `auto`. torchrun's flag wins over its variable."""
    nowhere = Place(resource({}, dict), ())
    environment = Environment(nowhere, dict(variables))
    command = [Word(environment.expand(word), word, nowhere) for word in words]
    launch = read_run(command, environment, Files({}, {}, lambda kind, name: None)).launch
    if launch and launch.launcher is TORCHRUN and (flag := launch.setting(*TORCHRUN.processes)):
        return shown(flag.value)
    if re.search(_FLAGS[PROCS], " ".join(words)):
        return "a count that only the script knows"
    return variables.get(PROCS, "1")


def require_few_processes(nodes: int, procs: int) -> None:
    total = nodes * procs
    if procs > 1 and total > MOST_UNASKED:
        remedy = "choose with --nodes and --procs"
        raise UsageError(f"the job has {total:,} processes ({procs} a node), too many to start unasked; {remedy}")


def resized_command(command: str, sizes: Sizes) -> str:
    for name, size in sizes.items():
        command = re.sub(rf"({_FLAGS[name]}{BEFORE_VALUE}){_VALUE}", rf"\g<1>{size}", command)
    return command


def resized_variables(variables: Mapping[str, str], sizes: Sizes) -> dict[str, str]:
    """Only those that change."""
    changed = {name: str(size) for name, size in sizes.items() if name in variables}
    for name, value in variables.items():  # a script may take its flags from one
        if (resized := resized_command(value, sizes)) != value:
            changed[name] = resized
    nodes = variables.get(NODES, "")
    if not (sizes and nodes.isdecimal()):
        return changed
    # A migrated job spells out its WORLD_SIZE, which counts either nodes or processes.
    procs = variables.get(PROCS, "")
    world_size = variables.get("WORLD_SIZE")
    local_nodes = sizes.get(NODES, int(nodes))
    if world_size == nodes:
        changed["WORLD_SIZE"] = str(local_nodes)
    elif procs.isdecimal() and world_size == str(int(nodes) * int(procs)):
        changed["WORLD_SIZE"] = str(local_nodes * sizes.get(PROCS, int(procs)))
    return changed
