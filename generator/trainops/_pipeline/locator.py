"""Turns a fault in an object into a finding at the line to edit."""

from __future__ import annotations

from typing import Any

from trainops._documents.origins import origin_at
from trainops._documents.paths import dig
from trainops._documents.resources import Fault, Resource
from trainops._findings import Position

_MOST_REMEMBERED = 4096


class Locator:
    """Finding a position means a replay. But documents are never mutated, so a map that a thousand teams share with
    their base has the same origins for them all, and one replay answers for every team."""

    def __init__(self) -> None:
        self._known: dict[tuple[int, str | int, bool], tuple[Any, Position]] = {}

    def position(self, fault: Fault, owner: Resource) -> Position | None:
        subject, path = fault.subject, fault.path
        holder = dig(subject.body, *path[:-1])
        if path and isinstance(holder, dict | list):
            key = (id(holder), path[-1], fault.on_key)
            if key in self._known:
                return self._known[key][1]
            traced = dig(subject.trace(), *path[:-1])
            if dig(traced, path[-1]) is not None and (origin := origin_at(traced, path[-1:], fault.on_key)):
                if len(self._known) >= _MOST_REMEMBERED:
                    self._known.clear()
                self._known[key] = (holder, origin.position)  # holding the map keeps its id its own
                return origin.position
        return subject.position(path, fault.on_key) or owner.position()
