"""The objects in a file, read as the API server would read them."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import cache, partial
from typing import Any

from trainops._documents.origins import position_of
from trainops._documents.parsed_files import Library
from trainops._documents.paths import Json, map_at
from trainops._documents.resources import Resource, resource
from trainops._findings import Finding, InputError, Position
from trainops._text import nearest


def flatten(documents: list[Any]) -> Iterator[Any]:
    """Documents, with `kind: List` and bare lists opened."""
    for document in documents:
        if isinstance(document, list):
            yield from flatten([item for item in document if item is not None])
        elif isinstance(document, dict) and f"{document.get('kind')}".endswith("List") and "items" in document:
            yield from flatten([document["items"] or []])
        else:
            yield document


def read_objects(library: Library, path: str) -> list[Resource]:
    """Raises Unreadable or InputError."""
    return objects_of(lambda traced: library.reading(traced).load(path, "server").documents, path)


def objects_of(documents: Callable[[bool], list[Any]], path: str) -> list[Resource]:
    """`documents(traced)` reads the file. Raises InputError if it holds anything but objects."""
    traced = cache(lambda: list(flatten(documents(True))))

    def trace(index: int) -> Json:
        return traced()[index]  # type: ignore[no-any-return]

    bodies = list(flatten(documents(False)))
    findings = [_not_an_object(trace(index), path) for index, body in enumerate(bodies) if _lacking(body)]
    if findings:
        raise InputError(*findings)
    return [resource(body, partial(trace, index)) for index, body in enumerate(bodies)]


def _lacking(body: Any) -> str | None:
    given = map_at(body)
    return next((key for key in ("apiVersion", "kind") if not (given.get(key) and isinstance(given[key], str))), None)


def _not_an_object(traced: Any, path: str) -> Finding:
    key = _lacking(traced)
    near = next((name for name in map_at(traced) if name != key and nearest(name, [f"{key}"])), None)
    help = f"add `{key}`, or move the document out of this file"
    if near:
        help = f"write `{key}` for `{near}`"
    message = f"this is not a Kubernetes object: it has no `{key}`"
    return Finding("not-an-object", message, help, position_of(near or traced) or Position(path), outcome="rejected")
