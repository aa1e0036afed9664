"""Scripts whose lines were joined or parted by mistake, most often by YAML's `>`."""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import pairwise

from trainops._documents.resources import Fault
from trainops._findings import Severity
from trainops._predict.container.commands import STRAY_BACKSLASH, Command, is_python
from trainops._predict.container.launchers import PROGRAMS
from trainops._predict.container.reader import Run
from trainops._predict.container.words import Word, shown

_RULE = "broken-script"
_KEEP_LINES = "write the script as a `|` block, since `>` and plain text join its lines"
_NEVER_RUN_ARGUMENTS = ("cd", "export", "set", "ulimit", "mkdir", "sleep")
_MAY_NAME_A_PROGRAM = ("echo", "source", ".", "pip", "pip3", "nvidia-smi")
_COMMENTED_OUT = re.compile(r"\s*(#[^\n]*\b(torchrun|mpirun|deepspeed|accelerate|python[\d.]*) [^\n]*)\s*")


def faults(run: Run) -> Iterator[Fault]:
    for script in run.scripts:
        if _COMMENTED_OUT.fullmatch(script.text):
            yield script.place.fault(_RULE, "the whole script is one comment, so it runs nothing", _KEEP_LINES)
    for launch in run.launches:
        yield from _stray_backslash(launch.command)
    for command in run.commands:
        if command.steps:
            yield from _parted_line(command)
            yield from _joined_lines(command)


def _stray_backslash(command: Command) -> Iterator[Fault]:
    for word in command.words:
        if word.written == STRAY_BACKSLASH:
            message = "a backslash is followed by a blank and not by the end of the line, so it continues nothing"
            help = "write the script as a `|` block, and end each continued line with the backslash itself"
            yield word.place.fault(_RULE, message, help)


def _parted_line(command: Command) -> Iterator[Fault]:
    first = command.words[0]
    if re.match(r"--?[a-zA-Z]", first.written):
        message = f"`{shown(first.written)}` begins a line, so the shell takes it for a command of its own"
        help = "write the script as a `|` block, and end the line before this one with a backslash"
        yield first.place.fault(_RULE, message, help)


def _joined_lines(command: Command) -> Iterator[Fault]:
    program = command.program
    if program not in (*_NEVER_RUN_ARGUMENTS, *_MAY_NAME_A_PROGRAM) or len(command.words) < 3:
        return
    if program == "echo" and not command.words[1].written.startswith(("'", '"')):
        return  # `echo running torchrun train.py` may be meant
    for word, following in pairwise(command.words[1:]):
        if _starts_training(word, following, program):
            message = f"`{word.basename}` is an argument of `{program}` here, so it never runs"
            severity: Severity = "error" if program in _NEVER_RUN_ARGUMENTS else "warning"
            yield word.place.fault(_RULE, message, f"{_KEEP_LINES}; or put `&&` before it", severity)


def _starts_training(word: Word, following: Word, program: str) -> bool:
    if word.written != word.text or not (word.text in PROGRAMS or is_python(word.text)):
        return False
    if following.text.endswith(".py") or following.text == "launch":
        return True
    if program.startswith("pip") and word.text not in ("torchrun", "mpirun"):
        return False  # a package
    return following.text.startswith("-") or is_python(following.text)
