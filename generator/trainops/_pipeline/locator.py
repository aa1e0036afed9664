"""Turns a fault in an object into a finding at the line to edit."""

from __future__ import annotations

from typing import NamedTuple

from trainops._documents.origins import TracedStr, origin_at
from trainops._documents.paths import dig
from trainops._documents.resources import Fault, Resource
from trainops._findings import Position

_MOST_REMEMBERED = 4096


class _Known(NamedTuple):
    holder: object  # holding the map keeps any other from getting its id
    position: Position


class Locator:
    """Finding a position means a replay. But documents are never mutated, so a map that a thousand teams share with
    their base has the same origins for them all, and one replay answers for every team."""

    def __init__(self) -> None:
        self._known: dict[tuple[int, str | int, bool], _Known] = {}

    def position(self, fault: Fault, owner: Resource) -> Position | None:
        """Where the value was set; or else the nearest value around it; or else the owner."""
        if fault.line is not None and (in_script := _in_script(fault, fault.line)):
            return in_script
        return self._of_value(fault) or fault.subject.position(fault.path, fault.on_key) or owner.position()

    def _of_value(self, fault: Fault) -> Position | None:
        if not fault.path:
            return None
        *above, last = fault.path
        holder = dig(fault.subject.body, *above)
        if not isinstance(holder, dict | list):
            return None
        key = (id(holder), last, fault.on_key)
        if key in self._known:
            return self._known[key].position
        traced = dig(fault.subject.trace(), *above)
        if dig(traced, last) is None:
            return None
        origin = origin_at(traced, (last,), fault.on_key)
        if origin is None:
            return None
        if len(self._known) >= _MOST_REMEMBERED:
            self._known.clear()
        self._known[key] = _Known(holder, origin.position)
        return origin.position


def _in_script(fault: Fault, line: int) -> Position | None:
    """Only a `|` block and a file of its own keep a script's lines as they are."""
    script = dig(fault.subject.trace(), *fault.path)
    if not isinstance(script, TracedStr):
        return None
    start = script.origin.content or script.origin.position
    is_whole_file = start == Position(start.file)
    lines = script.split("\n")
    if not (script.origin.content or is_whole_file) or line >= len(lines):
        return None
    indent = len(lines[line]) - len(lines[line].lstrip())
    return Position(start.file, start.line + line, start.column + indent)
