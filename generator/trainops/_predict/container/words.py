"""A word of a command line. What the manifests do not settle is a hole in its text, which survives any expansion."""

from __future__ import annotations

import re
from typing import NamedTuple

from trainops._documents.paths import Path
from trainops._documents.resources import Fault, Resource
from trainops._findings import Severity

# Private-use characters, which a shell takes for letters.
_OPEN = "\ue000"
_CLOSE = "\ue001"
_UNSET = f"{_OPEN}unset"

UNKNOWN = f"{_OPEN}{_CLOSE}"
OWN_INDEX = f"{_OPEN}index{_CLOSE}"  # differs from pod to pod
OWN_ADDRESS = f"{_OPEN}address{_CLOSE}"  # the name or IP address of the pod itself
MOST_CHARACTERS = 1 << 17  # Linux passes no longer word to a program, and variables can double at each step


def unset(name: str) -> str:
    """The hole for a variable that no manifest sets. The image still may."""
    return f"{_UNSET}{name}{_CLOSE}"


def unset_names(text: str) -> list[str]:
    return re.findall(rf"{_UNSET}(\w+){_CLOSE}", text)


def is_known(text: str) -> bool:
    return _OPEN not in text


def shown(text: str) -> str:
    """For a message: holes as an ellipsis, on one short line."""
    line = " ".join(re.sub(f"{_OPEN}[^{_CLOSE}]*{_CLOSE}", "...", text).replace("`", "'").split())
    return line if len(line) <= 60 else f"{line[:57]}..."


def as_count(text: str) -> int | None:
    if text.isascii() and text.isdigit() and len(text) <= 11:
        return int(text)
    return None


class Place(NamedTuple):
    """Where something is written: a string in an object and, if the string is a script, a line of it from 0."""

    subject: Resource
    path: Path
    line: int | None = None

    def fault(self, rule: str, message: str, help: str, severity: Severity | None = None) -> Fault:
        return Fault(message, help, self.subject, self.path, rule, severity=severity, line=self.line)


class Word(NamedTuple):
    text: str  # what the program gets
    written: str  # before expansion
    place: Place

    @property
    def basename(self) -> str:
        return self.text.rpartition("/")[2]
