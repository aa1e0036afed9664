"""Turns a fault in an object into a finding at the line to edit."""

from __future__ import annotations

from typing import NamedTuple

from trainops._documents.origins import origin_at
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
