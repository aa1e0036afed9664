"""The programs that start training processes, and their flags."""

from __future__ import annotations

from typing import NamedTuple

from trainops._predict.container.commands import Command, is_python
from trainops._predict.container.words import Place, Word, as_count, is_known


class Launcher(NamedTuple):
    """Flags are spelt without their leading dashes and with `-` for `_`. The first of several is the usual one."""

    name: str
    nodes: tuple[str, ...] = ()
    rank: tuple[str, ...] = ()
    address: tuple[str, ...] = ()
    processes: tuple[str, ...] = ()  # on each node
    total: tuple[str, ...] = ()  # processes on all nodes
    others: tuple[str, ...] = ()  # that rules ask for, and that take a value
    switches: tuple[str, ...] = ()  # that take none
    pairs: tuple[str, ...] = ()  # that take a name and a value
    variable_prefix: str = ""  # of the variables that stand in for flags

    @property
    def valued(self) -> tuple[str, ...]:
        return (*self.nodes, *self.rank, *self.address, *self.processes, *self.total, *self.others)


TORCHRUN = Launcher(
    "torchrun",
    nodes=("nnodes",),
    rank=("node-rank",),
    address=("master-addr",),
    processes=("nproc-per-node",),
    others=("rdzv-endpoint", "rdzv-backend", "master-port"),
    switches=("standalone", "m", "module", "no-python", "run-path", "use-env", "virtual-local-rank"),
    variable_prefix="PET_",
)
ACCELERATE = Launcher(
    "accelerate",
    nodes=("num-machines",),
    rank=("machine-rank",),
    address=("main-process-ip",),
    total=("num-processes",),
    others=("config-file", "rdzv-backend", "gpu-ids", "deepspeed-hostfile"),
    switches=("m", "module", "no-python", "multi-gpu", "cpu", "use-fsdp", "use-deepspeed", "same-network", "debug"),
)
DEEPSPEED = Launcher(
    "deepspeed",
    nodes=("num-nodes",),
    rank=("node-rank",),
    address=("master-addr",),
    processes=("num-gpus", "num-accelerators"),
    others=("hostfile", "H", "include", "i", "exclude", "e"),
    switches=("module", "no-python", "no-ssh", "no-ssh-check", "no-local-rank", "force-multi"),
)
MPIRUN = Launcher(
    "mpirun",
    processes=("npernode", "N", "ppn"),
    total=("np", "n", "c"),
    others=("x", "H", "host", "hosts", "hostfile", "machinefile", "f", "map-by", "bind-to", "wdir", "prefix", "tune"),
    switches=("allow-run-as-root", "oversubscribe", "tag-output", "report-bindings", "display-map", "pernode", "v"),
    pairs=("mca", "gmca", "prtemca", "pmixmca", "env", "genv"),
)
PYTHON = Launcher("python", others=("c", "m", "W", "X"), switches=tuple("bBdEiIOPqsSuv"))

_BY_WORDS = {
    ("torchrun",): TORCHRUN,
    ("tune", "run"): TORCHRUN,
    ("accelerate", "launch"): ACCELERATE,
    ("accelerate-launch",): ACCELERATE,
    ("deepspeed",): DEEPSPEED,
    ("mpirun",): MPIRUN,
    ("mpiexec",): MPIRUN,
    ("orterun",): MPIRUN,
}
_BY_MODULE = {
    "torch.distributed.run": TORCHRUN,
    "torch.distributed.launch": TORCHRUN,
    "accelerate.commands.launch": ACCELERATE,
    "deepspeed.launcher.runner": DEEPSPEED,
}
PROGRAMS = frozenset(words[0] for words in _BY_WORDS)
_HOUSEKEEPING_MODULES = ("pip", "ensurepip", "venv", "uv", "compileall")
_SHORTEST_ABBREVIATION = 5


class Flag(NamedTuple):
    name: str
    value: str
    spelling: str  # `--nproc_per_node`, or the name of the variable that stands in for it
    place: Place
    words: tuple[Word, ...] = ()  # none for a variable

    @property
    def number(self) -> int | None:
        return as_count(self.value)


class Launch(NamedTuple):
    launcher: Launcher
    command: Command
    flags: tuple[Flag, ...]
    target: tuple[Word, ...]  # the program that it starts, and that program's arguments

    @property
    def place(self) -> Place:
        return self.command.words[0].place

    @property
    def is_complete(self) -> bool:
        """False if a word that is not known may hold more flags."""
        return not self.target or is_known(self.target[0].text[:1]) or self.target[0].text.endswith(".py")

    def flag(self, *names: str) -> Flag | None:
        """The one that takes effect: the last."""
        for flag in reversed(self.flags):
            if flag.name in names:
                return flag
        return None

    def setting(self, *names: str) -> Flag | None:
        """The flag, or else the variable that gives its default."""
        flag = self.flag(*names)
        if flag or not (names and self.launcher.variable_prefix):
            return flag
        variable = self.launcher.variable_prefix + names[0].upper().replace("-", "_")
        value = self.command.environment.exported(variable)
        if value is None:
            return None
        return Flag(names[0], value, variable, self.command.environment.place(variable))


def launch_of(command: Command) -> Launch | None:
    words = command.words
    program = command.program
    if program in PROGRAMS:
        return _named_launch(command, words)
    if not is_python(program):
        return None
    python = _read_flags(PYTHON, command, words[1:])
    module = python.flag("m")
    if module and module.value in _BY_MODULE:
        return _read_flags(_BY_MODULE[module.value], command, python.target)
    if module and module.value in _HOUSEKEEPING_MODULES:
        return None
    if not module and python.target and python.target[0].basename in PROGRAMS:
        return _named_launch(command, python.target)
    return python if python.target or python.flag("c", "m") or command.steps else None


def _named_launch(command: Command, words: tuple[Word, ...]) -> Launch | None:
    start = (words[0].basename, *(word.text for word in words[1:2]))
    for length in (1, 2):
        if start[:length] in _BY_WORDS:
            return _read_flags(_BY_WORDS[start[:length]], command, words[length:])
    return None


def _read_flags(launcher: Launcher, command: Command, words: tuple[Word, ...]) -> Launch:
    flags = []
    while words and _is_flag(words[0].text):
        spelling, equals, value = words[0].text.partition("=")
        name = _full_name(launcher, spelling)
        length = 1 if equals else 1 + _value_count(launcher, name, words[1:])
        own, words = words[:length], words[length:]
        if spelling == "--":
            break
        if not equals:
            value = " ".join(word.text for word in own[1:])
        flags.append(Flag(name, value, spelling, own[-1].place, own))
        if launcher is PYTHON and name in ("c", "m"):
            break
    return Launch(launcher, command, tuple(flags), words)


def _is_flag(text: str) -> bool:
    return len(text) > 1 and text.startswith("-") and " " not in text.partition("=")[0]


def _full_name(launcher: Launcher, spelling: str) -> str:
    """argparse takes `--nnode` for `--nnodes`."""
    name = spelling.lstrip("-").replace("_", "-")
    if launcher is PYTHON and len(name) > 1 and name[-1] in "cm":
        return name[-1]  # as in `-um`
    if launcher is MPIRUN or len(name) < _SHORTEST_ABBREVIATION:
        return name
    longer = [known for known in (*launcher.valued, *launcher.switches) if known.startswith(name)]
    return longer[0] if len(longer) == 1 else name


def _value_count(launcher: Launcher, name: str, following: tuple[Word, ...]) -> int:
    if not name or name in launcher.switches or not following:
        return 0
    if name in launcher.pairs:
        return 2
    if name in launcher.valued:
        return 1
    # A flag that is not in the table has a value unless another flag, or the program, comes next.
    word = following[0]
    is_program = word.text.endswith((".py", ".sh")) or is_python(word.basename) or len(following) == 1
    return 0 if is_program or word.text.startswith("-") else 1
