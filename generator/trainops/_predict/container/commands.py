"""The commands that a container runs, and how its shells run them."""

from __future__ import annotations

import re
from itertools import pairwise
from typing import NamedTuple

from trainops._predict.container.environment import Environment
from trainops._predict.container.files import MountedFile
from trainops._predict.container.words import Place, Word

SHELLS = frozenset({"sh", "bash", "dash", "ash", "ksh", "zsh"})
STRAY_BACKSLASH = "\\ "  # how a word is written that was meant to continue a line
_OPTION_LETTERS = {"e": "errexit", "a": "allexport"}
_PYTHON = re.compile(r"python[\d.]*")


def is_python(program: str) -> bool:
    return _PYTHON.fullmatch(program) is not None


def never_ends(words: tuple[Word, ...]) -> bool:
    """Whether the command is one of those that only keep a container alive."""
    texts = [word.text for word in words if word.text != "exec"]
    return texts[:2] in (["sleep", "infinity"], ["sleep", "inf"], ["tail", "-f"])


def with_options(options: frozenset[str], arguments: list[str]) -> frozenset[str]:
    """A shell's options after `set ARGUMENTS`, or after these arguments on its own command line."""
    for argument, following in pairwise([*arguments, ""]):
        if not re.fullmatch(r"[-+][a-zA-Z]+", argument):
            continue
        names = {_OPTION_LETTERS[letter] for letter in argument if letter in _OPTION_LETTERS}
        if "o" in argument:
            names.add(following)
        options = options | names if argument.startswith("-") else options - names
    return options


class Script(NamedTuple):
    shell: str
    text: str
    place: Place
    is_file: bool  # or else the text that follows `-c`
    name: Word | None  # $0
    arguments: tuple[Word, ...]  # $1 and so on
    options: frozenset[str]  # errexit and pipefail, if the shell starts with them

    def mentions(self, pattern: str) -> bool:
        return re.search(pattern, self.text) is not None


class Statement(NamedTuple):
    """A command of a script, or a whole `if`, loop or group, which has no words."""

    words: tuple[Word, ...]
    place: Place
    operator: str  # what follows it: `;`, `&&`, `||`, `|` or `&`
    is_compound: bool  # or a test in brackets

    @property
    def program(self) -> str:
        return self.words[0].basename if self.words else ""


class Step(NamedTuple):
    """How one shell runs a command."""

    script: Script
    block: list[Statement]
    position: int  # in `block`
    options: frozenset[str]
    is_nested: bool  # in an `if`, a loop, a function or a group
    is_conditional: bool  # some pods may not run it
    is_redirected: bool

    @property
    def statement(self) -> Statement:
        return self.block[self.position]

    @property
    def later(self) -> list[Statement]:
        return self.block[self.position + 1 :]


class Command(NamedTuple):
    words: tuple[Word, ...]  # without wrappers such as `exec`, `env` and `timeout`
    environment: Environment
    folder: str | None = None
    steps: tuple[Step, ...] = ()  # outermost shell first; none if the container runs it directly
    wrappers: tuple[str, ...] = ()
    is_certain: bool = True  # no entrypoint out of view stands before it
    file: MountedFile | None = None  # the program, or the script that a shell is given, if a ConfigMap holds it

    @property
    def program(self) -> str:
        return self.words[0].basename

    @property
    def is_conditional(self) -> bool:
        return any(step.is_conditional for step in self.steps)

    def reference(self, variable: str) -> str:
        """How to write a variable in this command, so that it is expanded."""
        return f"${variable}" if self.steps else f"$({variable})"
