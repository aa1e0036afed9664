"""Where two pod templates differ in meaning."""

from __future__ import annotations

import json
from collections.abc import Iterator
from itertools import takewhile
from typing import Any, NamedTuple

from trainops._documents.paths import Path, dig, spell
from trainops._k8s.quantities import parse_quantity

_LONGEST = 60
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
        return spell(self.field[1:] if self.field[:1] == ("spec",) and self.field[1:] else self.field)


def differences(old: Any, new: Any) -> Iterator[Difference]:
    return _between(Difference((), old, new, (), ()))


def shown(value: Any, beside: Any = None) -> str:
    """A long value is cut to where it begins to differ from the one `beside` it."""
    text = _text(value)
    alike = sum(takewhile(bool, map(str.__eq__, text, _text(beside))))
    start = max(alike - 20, 0) if len(text) > _LONGEST else 0
    text = f"...{text[start:]}" if start else text
    return "unset" if _is_empty(value) else f"`{text if len(text) <= _LONGEST else text[: _LONGEST - 3] + '...'}`"


def _text(value: Any) -> str:
    if isinstance(value, dict) and value.keys() == {"name", "value"}:
        value = value["value"]
    return value if isinstance(value, str) and value.isprintable() else json.dumps(value)


def _is_empty(value: Any) -> bool:
    return value is None or value in ("", [], {})


def _between(at: Difference) -> Iterator[Difference]:
    field, old, new, old_path, new_path = at
    if _same(field, old, new):
        return
    whole = len(field) > 1 and (field[-2] in _WHOLE or (field[-2] in _KEYS and None in (old, new)))
    if not whole and all(isinstance(side, dict) or side is None for side in (old, new)):
        for key in dict.fromkeys([*(old or ()), *(new or ())]):
            yield from _between(
                Difference((*field, key), dig(old, key), dig(new, key), (*old_path, key), (*new_path, key))
            )
    elif not whole and field[-1] in _KEYS:
        olds, news = (
            {dig(item, _KEYS[f"{field[-1]}"]): at for at, item in enumerate(side or ())} for side in (old, new)
        )
        for key in olds | news:
            sides = [
                (side[places[key]], (*path, places[key])) if key in places else (None, path)
                for side, places, path in ((old, olds, old_path), (new, news, new_path))
            ]
            yield from _between(Difference((*field, f"{key}"), sides[0][0], sides[1][0], sides[0][1], sides[1][1]))
        if field[-1] == "initContainers" and [key for key in olds if key in news] != [
            key for key in news if key in olds
        ]:
            yield at._replace(old=list(olds), new=list(news))
    else:
        yield at


def _same(field: Path, old: Any, new: Any) -> bool:
    if (
        field[-2:-1] in (("limits",), ("requests",))
        and (first := parse_quantity(old))
        and (second := parse_quantity(new))
    ):
        return first.nanos == second.nanos
    if field[-2:-1] == ("env",) and old and new:
        return all((old.get(key) or None) == (new.get(key) or None) for key in ("value", "valueFrom"))
    return bool(old == new) or (_is_empty(old) and _is_empty(new))
