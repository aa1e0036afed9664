"""Fields of an object, with list items named by their keys, and the fields in which two objects differ."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from trainops._documents.writer import scalar

# Tried in turn. Going by the items, not by a schema, also serves kinds that have none.
_KEYS = ("mountPath", "name", "manager", "containerPort", "port", "key", "topologyKey", "ip", "kind", "type")
_PLAIN_KEY = re.compile(r"[\w-]+")


class FieldChange(NamedTuple):
    """Values are JSON text, so that equal changes are equal and can be counted. None: the field is absent."""

    field: str
    before: str | None
    after: str | None


def below(field: str, key: str) -> str:
    return f"{field}.{key}".removeprefix(".") if _PLAIN_KEY.fullmatch(key) else f"{field}[{key}]"


def list_key(*lists: list[Any]) -> str | None:
    """A field that tells the items of each list apart."""

    def tells_apart(key: str, items: list[Any]) -> bool:
        names = [item.get(key) if isinstance(item, dict) else None for item in items]
        return all(isinstance(name, str | int) for name in names) and len(set(names)) == len(names)

    return next((key for key in _KEYS if all(tells_apart(key, items) for items in lists)), None)


def item_label(key: str, name: object) -> str:
    return f"{name}" if key == "name" and not f"{name}".isdigit() else f"{key}={name}"


def differences(before: Any, after: Any, field: str = "") -> Iterator[FieldChange]:
    """A null counts as absent, as it does for the API server."""
    if before == after:
        return
    if _both(dict, before, after):
        before, after = before or {}, after or {}
        for key in sorted(before.keys() | after.keys()):
            if before.get(key) != after.get(key):
                yield from differences(before.get(key), after.get(key), below(field, key))
    elif _both(list, before, after) and any(isinstance(item, dict) for item in (*(before or ()), *(after or ()))):
        yield from _item_differences(before or [], after or [], field)
    else:
        yield _change(field, before, after)


def _both(kind: type, before: Any, after: Any) -> bool:
    """One that is new, or gone, is opened too: its parts may be changes that other objects share."""
    return bool(before or after) and all(each is None or isinstance(each, kind) for each in (before, after))


def _item_differences(before: list[Any], after: list[Any], field: str) -> Iterator[FieldChange]:
    if key := list_key(before, after):
        old, new = ({item[key]: item for item in items} for items in (before, after))
        for name in old | new:
            yield from _item(old.get(name), new.get(name), f"{field}[{item_label(key, name)}]")
        # Order matters to `$(VAR)`, to init containers and to patches.
        was, now = [name for name in old if name in new], [name for name in new if name in old]
        if was != now:
            yield _change(f"{field} (order)", was, now)
    elif len(before) == len(after):
        for index, (old_item, new_item) in enumerate(zip(before, after, strict=True)):
            yield from _item(old_item, new_item, f"{field}[{index}]")
    else:
        gone = [_change(f"{field}[{at}]", item, None) for at, item in enumerate(before) if item not in after]
        come = [_change(f"{field}[{at}]", None, item) for at, item in enumerate(after) if item not in before]
        yield from gone + come or [_change(field, before, after)]


def _item(before: Any, after: Any, field: str) -> Iterator[FieldChange]:
    if before is None or after is None:
        yield _change(field, before, after)
    else:
        yield from differences(before, after, field)


def _change(field: str, before: Any, after: Any) -> FieldChange:
    old, new = (None if each is None else json.dumps(each, sort_keys=True) for each in (before, after))
    return FieldChange(field, old, new)


def one_line(value: Any) -> str:
    """A value in YAML's flow style."""
    if value and isinstance(value, dict):
        keys = sorted(value, key=lambda key: (key != "name", key))
        return "{" + ", ".join(f"{scalar(key)}: {one_line(value[key])}" for key in keys) + "}"
    return f"[{', '.join(map(one_line, value))}]" if value and isinstance(value, list) else scalar(value)
