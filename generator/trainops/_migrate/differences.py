"""Where two pod templates differ in meaning."""

from __future__ import annotations

import json
from collections.abc import Iterator
from itertools import takewhile
from typing import Any, NamedTuple

from trainops._documents import diff
from trainops._documents.diff import Item, Step, TreeDiff
from trainops._documents.paths import Path, spell
from trainops._k8s.quantities import parse_quantity

_LONGEST = 60
_CONTEXT = 20  # characters shown before the first that differs
_KEYS = {
    **dict.fromkeys(("containers", "initContainers", "env", "volumes", "imagePullSecrets"), "name"),
    "volumeMounts": "mountPath",
}
_WHOLE = ("env", "volumes", "volumeMounts")  # an item of these reads best as one value


class Difference(NamedTuple):
    """`field` names list items by their keys. A side that lacks the value has None."""

    field: Path
    old: Any
    new: Any
    old_path: Path
    new_path: Path

    @property
    def name(self) -> str:
        return spell(self.field).removeprefix("spec.")


def differences(old: Any, new: Any) -> Iterator[Difference]:
    for found in _TemplateDiff().between(old, new):
        field = tuple(f"{step.name}" if isinstance(step, Item) else step for step in found.steps)
        # Only init containers run in their order.
        if not found.is_reorder or field[-1] == "initContainers":
            yield Difference(field, found.old, found.new, found.old_path, found.new_path)


def shown(value: Any, beside: Any = None) -> str:
    """A long value is cut to where it begins to differ from the one `beside` it."""
    if _is_empty(value):
        return "unset"
    text = _text(value)
    shared_length = sum(takewhile(bool, map(str.__eq__, text, _text(beside))))
    start = shared_length - _CONTEXT
    if len(text) > _LONGEST and start > 0:
        text = f"...{text[start:]}"
    if len(text) > _LONGEST:
        text = f"{text[: _LONGEST - 3]}..."
    return f"`{text}`"


def _text(value: Any) -> str:
    if isinstance(value, dict) and value.keys() == {"name", "value"}:
        value = value["value"]
    return value if isinstance(value, str) and value.isprintable() else json.dumps(value)


def _is_empty(value: Any) -> bool:
    return value is None or value in ("", [], {})


class _TemplateDiff(TreeDiff):
    def is_same(self, at: diff.Difference) -> bool:
        parent = _parent(at)
        if parent in ("limits", "requests"):
            old, new = parse_quantity(at.old), parse_quantity(at.new)
            if old and new:
                return old.nanos == new.nanos
        if parent == "env" and at.old and at.new:
            return all((at.old.get(key) or None) == (at.new.get(key) or None) for key in ("value", "valueFrom"))
        return bool(at.old == at.new) or (_is_empty(at.old) and _is_empty(at.new))

    def is_whole(self, at: diff.Difference) -> bool:
        if isinstance(at.old or at.new, list):
            return self.list_key(at) is None
        return _parent(at) in _WHOLE

    def list_key(self, at: diff.Difference) -> str | None:
        return _KEYS.get(f"{at.steps[-1]}")


def _parent(at: diff.Difference) -> Step | None:
    """The field that holds the map or list in which the value lies."""
    return at.steps[-2] if len(at.steps) > 1 else None
