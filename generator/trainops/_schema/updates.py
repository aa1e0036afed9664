"""An object beside its earlier version: what may not change, and what is excused because it did not."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from trainops._documents.paths import Path, spell
from trainops._schema.builtin_cel import Breach, built_in_rule
from trainops._schema.messages import subject
from trainops._schema.nodes import Kind, Node
from trainops._schema.walker import identity_of

_ABSENT = object()


def paired(node: Node, new: Any, old: Any, path: Path = ()) -> Iterator[tuple[Node, Any, Any, Path]]:
    """Every value, outermost first, with its earlier self or None. Items have one only in a list with keys."""
    yield node, new, old, path
    for step, item, earlier in _children(node, new, old):
        if (child := node.child(step)) and item is not None:
            yield from paired(child, item, earlier, (*path, step))


def _children(node: Node, new: Any, old: Any) -> Iterator[tuple[str | int, Any, Any]]:
    if isinstance(new, dict):
        earlier = old if isinstance(old, dict) else {}
        yield from ((key, item, earlier.get(key)) for key, item in new.items())
    elif isinstance(new, list):
        earlier = {identity_of(node, item): item for item in old} if node.list_keys and isinstance(old, list) else {}
        earlier.pop(None, None)
        for index, item in enumerate(new):
            yield index, item, earlier.get(identity_of(node, item)) if earlier else None


def difference(node: Node | None, new: Any, old: Any) -> Path | None:
    """The first place where two values differ; None if nowhere. Order does not count in a set or a list with keys."""
    if new == old:
        return None
    if node is None or not isinstance(new, dict | list) or type(new) is not type(old):
        return ()
    if isinstance(new, list) and node.unique:
        return None if sorted(map(repr, new)) == sorted(map(repr, old)) else ()
    by_position = isinstance(new, list) and not node.list_keys
    pairs = zip(range(len(new)), new, old, strict=False) if by_position else _children(node, new, old)
    for step, item, earlier in pairs:
        if (below := difference(node.child(step), item, earlier)) is not None:
            return (step, *below)
    return None if len(new) == len(old) else ()


def change_breaches(kind: Kind, new: Any, old: Any) -> Iterator[Breach]:
    """As on the server, a field is compared only if both versions have it."""
    for node, value, earlier, path in paired(kind.root, new, old):
        if earlier is None:
            continue
        for rule in node.transitions:
            yield from (breach._replace(path=(*path, *breach.path)) for breach in built_in_rule(rule)(value, earlier))
        if node.immutable and (below := difference(node, value, earlier)) is not None:
            message = f"{subject(path)} cannot change once the {kind.kind} exists"
            if below:
                message += f", and `{spell(below)}` in it does"
            remedy = f"undo the edit, or give the {kind.kind} a new name"
            if kind.kind == "TrainJob":
                remedy += "; the annotation `trainops/on-change: rerun` does that on each such edit"
            yield Breach("immutable-field", message, remedy, (*path, *below))


def is_unchanged(root: Node, new: Any, old: Any, path: Path) -> bool:
    """Whether the value at `path`, or one around it, is as it was. The server then excuses what is wrong with it."""
    node: Node | None = root
    for step in path:
        if new == old or node is None or old is None:
            break
        pairs = {own: (item, earlier) for own, item, earlier in _children(node, new, old)}
        (new, old), node = pairs.get(step, (None, None)), node.child(step)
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
        pairs = _children(node, new, old)
        return [as_applied(node.items, item, was, emptied, (*path, step)) for step, item, was in pairs]
    if not isinstance(new, dict):
        return new
    if not new and node.defaults.keys() <= old.keys() and node.default is None and not node.nullable:
        emptied.append(path)
    kept = {key: as_applied(node.child(key), item, old.get(key), emptied, (*path, key)) for key, item in new.items()}
    return {key: item for key, item in kept.items() if item is not _ABSENT}


def _claims_nothing(node: Node | None, value: Any) -> bool:
    if node is None or node.atomic:
        return False
    if isinstance(value, dict):
        return bool(value) and all(_claims_nothing(node.fields.get(key), item) for key, item in value.items())
    return value == [] and bool(node.list_keys or node.unique)
