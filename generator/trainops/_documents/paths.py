"""Reading and copy-on-write editing of documents, by path."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Any

from trainops._documents.origins import assign, override

Json = dict[str, Any]
Path = tuple[str | int, ...]


def dig(value: Any, *path: str | int) -> Any:
    """What lies at `path`, or None if the document has another shape."""
    for step in path:
        if isinstance(value, dict):
            value = value.get(step)
        elif isinstance(value, list) and isinstance(step, int) and -len(value) <= step < len(value):
            value = value[step]
        else:
            return None
    return value


def map_at(value: Any, *path: str | int) -> Json:
    for step in path:
        # Checks call this more than anything else, so the usual case makes no further call.
        value = value.get(step) if type(value) is dict else dig(value, step)
        if value is None:
            return {}
    if isinstance(value, dict):
        return value
    return {}


def list_at(value: Any, *path: str | int) -> list[Any]:
    for step in path:
        value = value.get(step) if type(value) is dict else dig(value, step)
        if value is None:
            return []
    if isinstance(value, list):
        return value
    return []


def children(value: Any) -> Iterable[tuple[str | int, Any]]:
    """The keys and values of a map, or the indexes and items of a list. A scalar has none."""
    if isinstance(value, dict):
        return value.items()
    if isinstance(value, list):
        return enumerate(value)
    return ()


def leaves(value: Any, path: Path = ()) -> Iterator[Path]:
    """The path of every scalar, and of every empty map or list."""
    if isinstance(value, dict | list) and value:
        for step, item in children(value):
            yield from leaves(item, (*path, step))
    else:
        yield path


def put(document: Any, path: Path, value: Any) -> Any:
    """A document with `value` at `path`. Only the maps and lists on the way are copied; missing maps are made."""
    step, rest = path[0], path[1:]
    if isinstance(step, int):
        items = list(document)
        if rest:
            items[step] = put(items[step], rest, value)
        else:
            items[step] = override(items[step], value)
        return items
    fresh = {}
    if isinstance(document, dict):
        fresh = dict(document)
    if rest:
        fresh[step] = put(fresh.get(step), rest, value)
    else:
        assign(fresh, step, value)
    return fresh


def replaced(document: Json, path: Path, value: Any) -> Json:
    """As `put`, for an object. An empty path names the object itself."""
    result: Json = value
    if path:
        result = put(document, path, value)
    return result


def without(mapping: Json, *keys: str) -> Json:
    return {key: value for key, value in mapping.items() if key not in keys}


def spell(path: Path) -> str:
    """A path as people write it: `spec.containers[0].resources.limits[nvidia.com/gpu]`."""
    text = ""
    for step in path:
        if isinstance(step, int) or "." in step or "[" in step:
            text += f"[{step}]"
        else:
            text += f".{step}"
    return text.removeprefix(".")
