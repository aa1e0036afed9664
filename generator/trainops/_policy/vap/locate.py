"""Tells from what an expression read which field it objects to."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from trainops._documents.paths import Json, Path

if TYPE_CHECKING:
    from trainops._cel.evaluator import Read


def deciding_field(document: Json, reads: list[Read]) -> Path:
    """The last field of `document` that was read. Evaluation stops once the result is settled, so that one settled it.

    A field that only says which thing this is, as in `c.image != '' || c.name == 'proxy'`, gives way to one before it.
    """
    places: dict[int, Path] = {}
    _index(document, (), places)
    paths: list[Path] = []
    for holder, key in reads:
        if id(holder) in places:
            path = (*places[id(holder)], key if isinstance(key, str | int) else str(key))
            paths.append(path)
            child = holder.get(key) if isinstance(holder, dict) else holder[key] if 0 <= key < len(holder) else None
            if isinstance(child, dict | list):
                places[id(child)] = path  # one map can stand in several places
    if not paths:
        return ()
    last = paths[-1]
    if len(paths) > 1 and last[-1] == "name" and len(last) > 2:
        earlier = paths[-2]
        if earlier[: len(last) - 1] == last[:-1] and len(earlier) >= len(last):
            return earlier
    return last


def _index(value: Any, path: Path, places: dict[int, Path]) -> None:
    places.setdefault(id(value), path)
    for key, item in value.items() if isinstance(value, dict) else enumerate(value):
        if isinstance(item, dict | list):
            _index(item, (*path, key), places)
