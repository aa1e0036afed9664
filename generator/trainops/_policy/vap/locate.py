"""Tells from what an expression read which field it objects to."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from trainops._documents.paths import Json, Path, dig
from trainops._k8s.requests import is_amount_path

if TYPE_CHECKING:
    from trainops._cel.frame import Read


def deciding_field(document: Json, reads: list[Read]) -> Path:
    """The last field of `document` that was read. Evaluation stops once the result is known, so that one decided it.

    A field that only says which thing this is, as in `c.image != '' || c.name == 'proxy'`, gives way to one before it.
    """
    paths = _paths_read(document, reads)
    if not paths:
        return ()
    if len(paths) > 1 and _names_holder_of(paths[-1], paths[-2]):
        return paths[-2]
    return paths[-1]


def amounts_read_before(document: Json, reads: list[Read], field: Path) -> list[Path]:
    """If `field` is one of a container's requests or limits, the others of that container that were read."""
    if not is_amount_path(field):
        return []
    paths = dict.fromkeys(_paths_read(document, reads))
    return [path for path in paths if path != field and is_amount_path(path) and path[:-2] == field[:-2]]


def as_written(body: Json, field: Path) -> Path:
    """The server copies a limit to a request that is left out, so the limit is what set it."""
    for depth in range(1, len(field)):
        if field[depth - 1 : depth + 1] == ("resources", "requests") and dig(body, *field) is None:
            limit = (*field[:depth], "limits", *field[depth + 1 :])
            if dig(body, *limit) is not None:
                return limit
    return field


def _names_holder_of(path: Path, other: Path) -> bool:
    """Whether `path` is the `name` of a list item, such as a container, that `other` lies in."""
    holder = path[:-1]
    return path[-1] == "name" and len(holder) > 1 and len(other) > len(holder) and other[: len(holder)] == holder


def _paths_read(document: Json, reads: list[Read]) -> list[Path]:
    """In the order of reading. A read of something outside `document`, such as `params`, is left out."""
    path_by_id: dict[int, Path] = {}
    _index(document, (), path_by_id)
    paths: list[Path] = []
    for holder, key in reads:
        if id(holder) not in path_by_id:
            continue
        step = key if isinstance(key, str | int) else str(key)
        path = (*path_by_id[id(holder)], step)
        paths.append(path)
        child = dig(holder, step)
        if isinstance(child, dict | list):
            path_by_id[id(child)] = path  # one map can stand in several places
    return paths


def _index(value: Json | list[Any], path: Path, path_by_id: dict[int, Path]) -> None:
    path_by_id.setdefault(id(value), path)
    children = value.items() if isinstance(value, dict) else enumerate(value)
    for step, child in children:
        if isinstance(child, dict | list):
            _index(child, (*path, step), path_by_id)
