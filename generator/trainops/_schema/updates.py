"""An object beside its earlier version: what may not change, and what is excused because it did not."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from trainops._documents.paths import Json, Path, map_at, spell
from trainops._schema.breach import Breach
from trainops._schema.builtin_cel import TRANSITION_RULES
from trainops._schema.nodes import Kind, Node, subject
from trainops._schema.walker import identity_of

_ABSENT = object()


def values_with_old(node: Node, new: Any, old: Any, path: Path = ()) -> Iterator[tuple[Node, Any, Any, Path]]:
    """Every value, outermost first, with its old self or None. Items have one only in a list with keys."""
    yield node, new, old, path
    for step, item, old_item in _children(node, new, old):
        child = node.child(step)
        if child and item is not None:
            yield from values_with_old(child, item, old_item, (*path, step))


def _children(node: Node, new: Any, old: Any) -> Iterator[tuple[str | int, Any, Any]]:
    """Each key or index of `new`, with its value and its old value."""
    if isinstance(new, dict):
        old_values = map_at(old)
        for key, item in new.items():
            yield key, item, old_values.get(key)
    elif isinstance(new, list) and node.list_keys and isinstance(old, list):
        old_items = {identity_of(node, item): item for item in old}
        old_items.pop(None, None)
        for index, item in enumerate(new):
            yield index, item, old_items.get(identity_of(node, item))
    elif isinstance(new, list):
        for index, item in enumerate(new):
            yield index, item, None


def difference(node: Node | None, new: Any, old: Any) -> Path | None:
    """The first place where two values differ; None if nowhere. Order does not count in a set or a list with keys."""
    if new == old:
        return None
    if node is None or not isinstance(new, dict | list) or type(new) is not type(old):
        return ()
    if isinstance(new, list) and node.unique:
        if sorted(map(repr, new)) == sorted(map(repr, old)):
            return None
        return ()
    children = _children(node, new, old)
    if isinstance(new, list) and not node.list_keys:
        children = zip(range(len(new)), new, old, strict=False)
    for step, item, old_item in children:
        below = difference(node.child(step), item, old_item)
        if below is not None:
            return (step, *below)
    if len(new) != len(old):
        return ()
    return None


def change_breaches(kind: Kind, new: Any, old: Any) -> Iterator[Breach]:
    """As on the server, a field is compared only if both versions have it."""
    reported: Path | None = None
    for node, value, old_value, path in values_with_old(kind.root, new, old):
        if old_value is None or (reported and path[: len(reported)] == reported):
            continue  # a change in an immutable field is one fault, whatever is immutable within it
        for rule in node.transitions:
            for breach in TRANSITION_RULES[rule](value, old_value):
                yield breach._replace(path=(*path, *breach.path))
        if node.immutable:
            below = difference(node, value, old_value)
            if below is not None:
                reported = path
                yield _immutable_breach(kind, path, below)


def _immutable_breach(kind: Kind, path: Path, below: Path) -> Breach:
    message = f"{subject(path)} cannot change once the {kind.kind} exists"
    if below:
        message += f", and `{spell(below)}` in it does"
    remedy = f"undo the edit, or give the {kind.kind} a new name"
    if kind.kind == "TrainJob":
        remedy += "; the annotation `trainops/on-change: rerun` does that on each such edit"
    return Breach("immutable-field", message, remedy, (*path, *below))


def emptied_map_breach(path: Path) -> Breach:
    message = f"{subject(path)} is emptied to `{{}}`, which server-side apply turns into null"
    return Breach("emptied-map", message, "remove the field itself", path)


def is_unchanged(root: Node, new: Any, old: Any, path: Path) -> bool:
    """Whether the value at `path`, or one around it, is as it was. The server then excuses what is wrong with it."""
    node: Node | None = root
    for step in path:
        if new == old or node is None or old is None:
            break
        children = {key: (item, old_item) for key, item, old_item in _children(node, new, old)}
        new, old = children.get(step, (None, None))
        node = node.child(step)
    return old is not None and bool(new == old)


def as_applied(node: Node | None, new: Any, old: Any, emptied: list[Path], path: Path = ()) -> Any:
    """What is left of `new` when server-side apply has taken away what only `old` had; both are as written.

    A list with keys that loses all its items is then absent, and so is a map that held nothing else. A map that is
    written as `{}` and loses all its keys becomes null: its path is added to `emptied`, and it is kept as it is.
    """
    if node is None or node.atomic or not old or new == old or type(new) is not type(old):
        return new
    if _claims_nothing(node, new):
        return _ABSENT
    if isinstance(new, list) and node.list_keys:
        children = _children(node, new, old)
        return [as_applied(node.items, item, old_item, emptied, (*path, index)) for index, item, old_item in children]
    if isinstance(new, dict):
        return _map_as_applied(node, new, old, emptied, path)
    return new


def _map_as_applied(node: Node, new: Json, old: Json, emptied: list[Path], path: Path) -> Json:
    if not new and node.defaults.keys() <= old.keys() and node.default is None and not node.nullable:
        emptied.append(path)
    kept = {}
    for key, item in new.items():
        applied = as_applied(node.child(key), item, old.get(key), emptied, (*path, key))
        if applied is not _ABSENT:
            kept[key] = applied
    return kept


def _claims_nothing(node: Node | None, value: Any) -> bool:
    if node is None or node.atomic:
        return False
    if isinstance(value, dict):
        return bool(value) and all(_claims_nothing(node.fields.get(key), item) for key, item in value.items())
    return value == [] and bool(node.list_keys or node.unique)
