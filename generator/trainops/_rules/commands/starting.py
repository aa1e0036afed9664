"""Commands that cannot start."""

from __future__ import annotations

import json
import re
import shlex
from collections.abc import Iterator

from trainops._documents.resources import Fault
from trainops._predict.container.commands import SHELLS, Command
from trainops._predict.container.files import MountedFile
from trainops._predict.container.launchers import PYTHON, Launch
from trainops._predict.container.reader import Run
from trainops._predict.container.words import Word, is_known, shown
from trainops._text import did_you_mean

_RULE = "unrunnable-command"
_IN_A_SHELL = "run it in a shell: `command: [bash, -c, SCRIPT]`"
_BUILT_INS = ("cd", "source", ".", "export", "exec", "set", "eval", "ulimit")
_OPERATORS = ("&&", "||", "|", ">", ">>", "2>&1")
_SHELL_SYNTAX = re.compile(r"[|&;<>`\n]|\$(?!\()|^\w+=|^(cd|source|export|exec) ")
_JOINED_FLAG = re.compile(r"--[\w-]+ +\S")
_EXECUTABLE = 0o111


def faults(run: Run) -> Iterator[Fault]:
    if not run.commands:
        return
    if run.files.container.get("command"):
        yield from _first_word(run.words[0])
    for command in run.commands:
        if command.file:
            yield from _mounted_file(command)
        elif command.program in SHELLS:
            yield from _missing_dash_c(command)
    for launch in run.launches:
        if not launch.command.steps and launch.command.is_certain:
            yield from _shell_operators(launch)
            yield from _joined_words(launch)
        yield from _missing_program(run, launch)


def _first_word(word: Word) -> Iterator[Fault]:
    text = word.text
    if not is_known(text[:1]):
        return
    if re.search(r"\s", text):
        message = f"no shell splits `{shown(text)}`, so all of it is taken for the name of a program"
        is_path = text.startswith("/") and not re.search(r"\s-", text)  # which may hold a space
        yield word.place.fault(_RULE, message, _how_to_split(word), "warning" if is_path else None)
    elif text in _BUILT_INS or re.match(r"\w+=", text):
        yield word.place.fault(_RULE, f"`{shown(text)}` is no program, and only a shell understands it", _IN_A_SHELL)
    elif text.startswith("-"):
        message = f"`command` replaces the image's entrypoint, so `{shown(text)}` is taken for a program"
        yield word.place.fault(_RULE, message, "name the program first, or move these words to `args`")


def _how_to_split(word: Word) -> str:
    if _SHELL_SYNTAX.search(word.written.strip()):
        return _IN_A_SHELL
    try:
        words = shlex.split(word.written)
    except ValueError:  # an open quote
        return _IN_A_SHELL
    return f"make each word an item of the list: {json.dumps(words)}"


def _missing_dash_c(shell: Command) -> Iterator[Fault]:
    if len(shell.words) < 2 or shell.steps:
        return
    word = shell.words[1]
    if re.match(r"-c +\S", word.text):
        yield word.place.fault(_RULE, "`-c` and its script are one word", "make them two items of the list")
    elif re.match(r"[^\s-]\S*\s+\S", word.text):
        message = f"without `-c` the shell takes `{shown(word.text)}` for the name of a file"
        yield word.place.fault(_RULE, message, f"put `-c` after `{shell.program}`")


def _shell_operators(launch: Launch) -> Iterator[Fault]:
    if any(word.basename in SHELLS for word in launch.target):
        return
    for word in launch.target:
        if word.text in _OPERATORS:
            message = f"no shell runs here, so `{word.text}` and what follows go to the program as arguments"
            yield word.place.fault(_RULE, message, _IN_A_SHELL, "warning")


def _joined_words(launch: Launch) -> Iterator[Fault]:
    if not launch.target:
        return
    first = launch.target[0]
    is_program = not (launch.launcher is PYTHON and launch.flag("c", "m"))
    if is_program and re.match(r"(-\S+|\S+\.py|python[\d.]*)\s+\S", first.text):
        message = f"no shell splits `{shown(first.text)}`, so {launch.launcher.name} gets it as one word"
        yield first.place.fault(_RULE, message, _how_to_split(first))
        return
    for previous, word in zip((launch.command.words[0], *launch.target), launch.target, strict=False):
        may_be_a_value = previous.text.startswith("-") and not re.search("[= ]", previous.text)
        if _JOINED_FLAG.match(word.text) and not may_be_a_value:
            message = f"no shell splits `{shown(word.text)}`, so the program gets the flag and its value as one word"
            yield word.place.fault(_RULE, message, _how_to_split(word), "warning")


def _mounted_file(command: Command) -> Iterator[Fault]:
    file = command.file
    if file is None or command.is_conditional:
        return
    is_executed = command.program not in SHELLS
    word = command.words[0]
    if file.key is None:
        yield _no_such_file(file)
    elif is_executed and not file.mode & _EXECUTABLE:
        message = f"`{word.text}` comes from a ConfigMap with mode {file.mode:04o}, so it cannot be executed"
        help = f"set `defaultMode: 0755` on the volume `{file.volume}`, or put its interpreter before it"
        yield word.place.fault(_RULE, message, help)
    elif is_executed and _needs_shebang(command) and file.text is not None and not file.text.startswith("#!"):
        message = f"`{word.text}` does not begin with `#!`, so it cannot be executed"
        yield word.place.fault(_RULE, message, "begin it with a line such as `#!/bin/bash`")


def _needs_shebang(command: Command) -> bool:
    """A shell, and a wrapper such as `env`, fall back on `sh`."""
    return not command.steps and not command.wrappers


def _missing_program(run: Run, launch: Launch) -> Iterator[Fault]:
    if launch.command.is_conditional or not launch.target or not launch.target[0].text.endswith(".py"):
        return
    if launch.flag("c", "m", "wdir"):
        return
    file = run.files.at(launch.target[0], launch.command.folder)
    if file and file.key is None:
        yield _no_such_file(file)


def _no_such_file(file: MountedFile) -> Fault:
    word = file.named_by
    message = f"`{shown(word.text)}` lies in a volume made from a ConfigMap, which has no such file"
    help = did_you_mean(word.basename, file.names, "add the file to the ConfigMap, or correct the path")
    return word.place.fault(_RULE, message, help)
