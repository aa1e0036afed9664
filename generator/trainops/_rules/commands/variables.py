"""References to variables that nothing expands, or that nothing sets."""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import groupby

from trainops._documents.paths import Json
from trainops._documents.resources import Fault
from trainops._findings import Severity
from trainops._k8s.kinds import TRAIN_JOB
from trainops._predict.container.commands import SHELLS
from trainops._predict.container.environment import REFERENCE, Environment, entry_value, inherited_environment
from trainops._predict.container.launchers import PYTHON, Launch
from trainops._predict.container.reader import Run
from trainops._predict.container.words import Place, Word, is_known, unset_names
from trainops._predict.model.workload import Workload
from trainops._text import did_you_mean, quoted

_UNEXPANDED = "unexpanded-variable"
_UNSET = "unset-variable"
# Not `${oc.env:X}` or `${trialParameters.x}`, which are other tools', nor what `$$` escapes.
_SHELL_REFERENCE = re.compile(r"(?<![$\\])\$(?:([A-Z][A-Z0-9_]+)\b|\{([A-Z][A-Z0-9_]+)(?::?-[^}]*)?\})")
_FROM_THE_IMAGE = ("PATH", "HOME", "USER", "PWD", "HOSTNAME", "LD_LIBRARY_PATH", "PYTHONPATH", "CUDA_HOME")
_ADDED_LAST = ("PET_", "JAX_", "DMLC_", "OMPI_MCA_", "JOB_COMPLETION_INDEX", "MASTER_", "RANK", "WORLD_SIZE")
_IN_A_SHELL = "`export` this variable in a script that `bash -c` runs"
_EVALUATES = r"\b(eval|envsubst)\b"
# What other operators and schedulers set, and Trainer's name for it.
_V1_VARIABLES = {
    "RANK": "PET_NODE_RANK",
    "MASTER_ADDR": "PET_MASTER_ADDR",
    "MASTER_PORT": "PET_MASTER_PORT",
    "WORLD_SIZE": "PET_NNODES",
}
_TRAINERS_NAMES = _V1_VARIABLES | {
    "NODE_RANK": "PET_NODE_RANK",
    "GROUP_RANK": "PET_NODE_RANK",
    "NNODES": "PET_NNODES",
    "NPROC_PER_NODE": "PET_NPROC_PER_NODE",
    "SLURM_NODEID": "PET_NODE_RANK",
    "SLURM_PROCID": "PET_NODE_RANK",
    "SLURM_NNODES": "PET_NNODES",
    "COORDINATOR_ADDRESS": "JAX_COORDINATOR_ADDRESS",
    "NUM_PROCESSES": "JAX_NUM_PROCESSES",
    "PROCESS_ID": "JAX_PROCESS_ID",
}
_OF_A_WORKER = ("RANK", "LOCAL_RANK", "WORLD_SIZE", "LOCAL_WORLD_SIZE")  # torchrun sets them, later


def has_references(container: Json) -> bool:
    return any("$" in f"{entry.get('value')}" for entry in container.get("env") or ())


def in_env(workload: Workload, run: Run) -> Iterator[Fault]:
    container, find = run.files.container, run.files.find
    if not has_references(container):
        return
    holder = run.environment.container
    earlier = inherited_environment(holder, container, find)
    for index, entry in enumerate(container["env"]):
        name = entry.get("name", "")
        text = f"{entry.get('value') or ''}"
        value = entry_value(entry, earlier, find)
        if "$" in text and not _is_script(run, name, text):
            place = Place(holder.subject, (*holder.path, "env", index, "value"))
            fault = _kubelet_reference(workload, run, text, earlier, place) or _shell_reference(run, name, text, place)
            if fault:
                yield _with_lost_path(run, text, fault) if name == "PATH" else fault
        earlier.values[name] = value


def _is_script(run: Run, name: str, text: str) -> bool:
    """Whether a shell may yet read the value."""
    if re.search(r"\s", text.strip()):
        return True
    return bool(run.scripts) and run.mentions(rf"{_EVALUATES}|\$\({re.escape(name)}\)")


def _kubelet_reference(workload: Workload, run: Run, text: str, earlier: Environment, place: Place) -> Fault | None:
    for name in filter(None, REFERENCE.findall(text)):
        if name in earlier.values or not unset_names(earlier.expand(f"$({name})")):
            continue
        if name in run.environment.values and name not in _FROM_THE_IMAGE:
            message = f"`$({name})` stays as text, because `{name}` is set after this variable"
            help = f"move this variable below `{name}`"
            if name.startswith(_ADDED_LAST):
                help = f"controllers add their variables last, so {_IN_A_SHELL}"
            return place.fault(_UNEXPANDED, message, help)
        if name in _FROM_THE_IMAGE:
            message = f"`$({name})` stays as text, because the kubelet does not know the image's variables"
            return place.fault(_UNEXPANDED, message, f"write the value out, or {_IN_A_SHELL}")
        if not workload.hypothetical:  # a job may yet set it
            message = f"`$({name})` stays as text, because the container has no such variable"
            return place.fault(_UNEXPANDED, message, did_you_mean(name, earlier.values, "set it above this variable"))
    return None


def _shell_reference(run: Run, variable: str, text: str, place: Place) -> Fault | None:
    for match in _SHELL_REFERENCE.finditer(text):
        name = match[1] or match[2]
        if name not in run.environment.values and name not in (*_FROM_THE_IMAGE, *_V1_VARIABLES):
            continue  # a dollar sign of a password, or another tool's placeholder
        help = f"write the value out, or {_IN_A_SHELL}"
        names = list(run.environment.values)
        if name in names[: names.index(variable)]:
            help = f"write `$({name})`"
        return place.fault(_UNEXPANDED, f"`{match[0]}` stays as text, because no shell reads `env`", help)
    return None


def _with_lost_path(run: Run, text: str, fault: Fault) -> Fault:
    """The value replaces the image's PATH, through which a bare command is found."""
    folders = text.split(":")
    program = run.words[0].text if run.files.container.get("command") else "/"
    if "/" in program or not is_known(program) or {"/usr/bin", "/bin", "/usr/local/bin"} & set(folders):
        return fault
    if program not in SHELLS and re.search(rf"conda|env|python|mpi|\.local|{re.escape(program)}", text):
        return fault  # the folder that is named may well hold the program
    return fault._replace(message=f"{fault.message}, so `{program}` is not found", severity="error")


def in_command(workload: Workload, run: Run) -> Iterator[Fault]:
    if not run.mentions(r"\$"):
        return
    for launch in run.launches:
        if launch.command.is_conditional:
            continue
        if launch.command.is_certain and not launch.command.steps:
            yield from _without_a_shell(run, launch)
        if not workload.hypothetical:
            yield from _unset(workload, run, launch)


def _own_words(launch: Launch) -> list[Word]:
    """The flags of a launcher, which must be right. Python's own are few, and `-c` is code."""
    if launch.launcher is PYTHON:
        return []
    return [word for flag in launch.flags for word in flag.words]


def _program_words(launch: Launch) -> list[Word]:
    """Up to a shell or a piece of code, which expands what it is given."""
    words = []
    for word in launch.target:
        if word.basename in SHELLS or word.text == "-c":
            break
        if not re.search(r"\s", word.written.strip()):
            words.append(word)
    return words


def _without_a_shell(run: Run, launch: Launch) -> Iterator[Fault]:
    own = _own_words(launch)
    for word in (*own, *_program_words(launch)):
        match = _SHELL_REFERENCE.search(word.written)
        if match is None:
            continue
        name = match[1] or match[2]
        is_set = name in run.environment.values
        severity: Severity = "error" if is_set and word in own else "warning"
        help = f"write `$({name})`"
        if not is_set:
            help = _trainers_name(run, name, "$({})") or f"set `{name}` under `env` and {help}, or use `bash -c`"
        yield word.place.fault(_UNEXPANDED, f"`{match[0]}` stays as text, because no shell runs here", help, severity)


def _trainers_name(run: Run, name: str, form: str) -> str | None:
    theirs = _TRAINERS_NAMES.get(name)
    if theirs not in run.environment.values:
        return None
    return f"write `{form.format(theirs)}`"


def _unset(workload: Workload, run: Run, launch: Launch) -> Iterator[Fault]:
    """One finding for each line."""
    own = _own_words(launch)
    reported = {name for value in run.environment.values.values() for name in unset_names(value)}  # under `env`
    for place, on_line in groupby((*own, *_program_words(launch)), key=lambda word: word.place):
        words = list(on_line)
        names = [name for word in words for name in unset_names(word.text) if name not in reported]
        names = [name for name in names if _is_surely_unset(workload, launch, name)]
        if not names:
            continue
        in_flags = {name for word in words if word in own for name in unset_names(word.text)} & set(names)
        is_certain = bool(in_flags & _V1_VARIABLES.keys()) or (bool(in_flags) and not launch.command.steps)
        message = f"nothing sets {quoted(names)} in this container"
        if workload.job.group_kind == TRAIN_JOB and _V1_VARIABLES.keys() >= set(names):
            message = f"Trainer does not set {quoted(names)}, as the v1 operator did"
        help = _unset_help(run, launch, names, bool(in_flags))
        yield place.fault(_UNSET, message, help, "error" if is_certain and launch.command.is_certain else "warning")


def _is_surely_unset(workload: Workload, launch: Launch, name: str) -> bool:
    """A shell also sees the image's variables, but no image knows a job's ranks and addresses."""
    if not launch.command.steps:
        return True
    return workload.job.group_kind == TRAIN_JOB and (
        name in (*_TRAINERS_NAMES, *_OF_A_WORKER) or name.startswith("PET_")
    )


def _unset_help(run: Run, launch: Launch, names: list[str], in_flags: bool) -> str:
    values = run.environment.values
    if not in_flags and launch.launcher is not PYTHON and set(names) <= set(_OF_A_WORKER):
        return "the launcher sets it for each process that it starts, so read it in the program"
    theirs = [_TRAINERS_NAMES[name] for name in names if _TRAINERS_NAMES.get(name) in values]
    if not theirs:
        return did_you_mean(names[0], values, "set it under `env`")
    if in_flags and launch.launcher.variable_prefix:
        return f"use {quoted(theirs)}; or drop the flag, since torchrun reads those by itself"
    return f"use {quoted(theirs)}"
