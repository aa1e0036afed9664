"""Fields of an object, with list items named by their keys, and the fields in which two objects differ."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from trainops._documents.diff import Difference, Item, Step, TreeDiff
from trainops._documents.paths import Json, dig
from trainops._documents.writer import scalar

# Tried in turn. Going by the items, not by a schema, also serves kinds that have none.
_KEYS = ("mountPath", "name", "manager", "containerPort", "port", "key", "topologyKey", "ip", "kind", "type")
_PLAIN_KEY = re.compile(r"[\w-]+")


class FieldChange(NamedTuple):
    """Values are JSON text, so that equal changes are equal and can be counted. None: the field is absent."""

    field: str
    before: str | None
    after: str | None


class _ObjectDiff(TreeDiff):
    def is_whole(self, at: Difference) -> bool:
        """A list of scalars, such as a command, is one value."""
        if isinstance(at.old or at.new, dict):
            return False
        return not any(isinstance(item, dict) for item in (at.old or []) + (at.new or []))

    def list_key(self, at: Difference) -> str | None:
        return list_key(at.old or [], at.new or [])

    def ordered_keys(self, old: Json, new: Json) -> Iterable[str]:
        return sorted(old | new)


def differences(before: Any, after: Any, root: str = "") -> Iterator[FieldChange]:
    for difference in _ObjectDiff().between(before, after):
        field = root
        for step in difference.steps:
            field = below(field, step)
        old, new = difference.old, difference.new
        if difference.is_reorder:  # order matters to `$(VAR)`, to init containers and to patches
            field += " (order)"
            old, new = [name for name in old if name in new], [name for name in new if name in old]
        yield FieldChange(field, _as_json(old), _as_json(new))


def _as_json(value: Any) -> str | None:
    return None if value is None else json.dumps(value, sort_keys=True)


def below(field: str, step: Step) -> str:
    if isinstance(step, Item):
        return f"{field}[{item_label(step.key, step.name)}]"
    if isinstance(step, str) and _PLAIN_KEY.fullmatch(step):
        return f"{field}.{step}".removeprefix(".")
    return f"{field}[{step}]"


def list_key(*lists: list[Any]) -> str | None:
    """A field that tells the items of each list apart."""
    for key in _KEYS:
        if all(_tells_apart(key, items) for items in lists):
            return key
    return None


def _tells_apart(key: str, items: list[Any]) -> bool:
    names = [dig(item, key) for item in items]
    return all(isinstance(name, str | int) for name in names) and len(set(names)) == len(names)


def item_label(key: str, name: object) -> str:
    """A name stands alone, unless it would read as an index."""
    if key == "name" and not f"{name}".isdigit():
        return f"{name}"
    return f"{key}={name}"


def one_line(value: Any) -> str:
    """A value in YAML's flow style."""
    if value and isinstance(value, dict):
        keys = sorted(value, key=lambda key: (key != "name", key))
        return "{" + ", ".join(f"{scalar(key)}: {one_line(value[key])}" for key in keys) + "}"
    if value and isinstance(value, list):
        return f"[{', '.join(map(one_line, value))}]"
    return scalar(value)
