"""Where each value came from.

A normal run works on plain values and pays nothing for positions. To explain a value, the same steps are replayed on
a *traced* reading of the files, in which keys, strings and numbers are subclasses that carry an `Origin`. A step that
only moves values therefore traces them without knowing it. A step has two duties:

- a value that it computes goes through `derive`, which names the source responsible;
- a value that it writes over another goes through `assign` or `override`, which keep the history.

Booleans, nulls, maps and lists cannot carry an origin, so the key that holds them speaks for them. On plain values
all these functions do the obvious thing and nothing more. Code that may be replayed tests types with `isinstance`.
"""

from __future__ import annotations

from typing import Any, NamedTuple, TypeVar

from trainops._findings import Position

T = TypeVar("T")


class Origin(NamedTuple):
    position: Position
    spelling: str | None = None  # of an unquoted scalar, as typed: `1.30` is the number 1.3
    content: Position | None = None  # where the text of a `|` block begins
    overrode: Overridden | None = None


class Overridden(NamedTuple):
    value: Any  # not a copy: a list that many patches add to would be held once for each
    origin: Origin | None  # None if no file set it


class Traced:
    origin: Origin


class TracedStr(str, Traced):
    pass


class TracedInt(int, Traced):
    pass


class TracedFloat(float, Traced):
    pass


def with_origin(value: T, origin: Origin) -> T:
    """`value` carrying `origin`, if it is of a type that can."""
    traced: Any
    if isinstance(value, str):
        traced = TracedStr(value)
    elif isinstance(value, float):
        traced = TracedFloat(value)
    elif isinstance(value, int) and not isinstance(value, bool):
        traced = TracedInt(value)
    else:
        return value
    traced.origin = origin
    return traced  # type: ignore[no-any-return]


def origin_of(value: Any) -> Origin | None:
    """The origin of a scalar or key. A map or list is where its first traced content is."""
    if isinstance(value, Traced):
        return value.origin
    if isinstance(value, dict):
        value = [part for entry in value.items() for part in entry]
    if isinstance(value, list):
        return next(filter(None, map(origin_of, value)), None)
    return None


def position_of(value: Any) -> Position | None:
    origin = origin_of(value)
    if origin is None:
        return None
    return origin.position


def key_in(mapping: dict[Any, Any], key: str) -> str:
    """The mapping's own copy of `key`, which knows where it was written."""
    return next((own for own in mapping if own == key), key)


def derive(value: T, source: Any) -> T:
    """Blame a computed scalar or key on `source`, the scalar or key that a person would edit to change it."""
    if isinstance(source, Traced):
        return with_origin(value, Origin(source.origin.position))
    return value


def override(old: Any, new: T) -> T:
    """`new`, remembering that it took the place of the scalar `old`."""
    if isinstance(new, Traced):
        return _replacing(new, old, origin_of(old))
    return new


def assign(fresh: dict[str, Any], key: str, value: Any) -> None:
    """Set a key in a map that the caller has just made or copied, keeping the history of what was there."""
    if key not in fresh or not (isinstance(key, Traced) or isinstance(value, Traced)):
        fresh[key] = value
        return
    old = fresh[key]
    if isinstance(old, Traced):
        before: Origin | None = old.origin
    else:
        before = origin_of(key_in(fresh, key))
    if isinstance(key, Traced):
        key = _replacing(key, old, before)
    else:
        key = derive(key, value)
    # A dict keeps its first key object, so it is rebuilt, in the same order as a plain run has.
    entries = list(fresh.items())
    entries[list(fresh).index(key)] = (key, _replacing(value, old, before))
    fresh.clear()
    fresh.update(entries)


def _replacing(new: T, old: Any, before: Origin | None) -> T:
    if not isinstance(new, Traced) or old is None or (before and before.position == new.origin.position):
        return new
    return with_origin(new, new.origin._replace(overrode=Overridden(old, before)))


def origin_at(traced: Any, path: tuple[str | int, ...], on_key: bool = False) -> Origin | None:
    """The origin of what `path` names in a traced document, or else of the nearest thing around it that has one."""
    found = origin_of(traced)
    for depth, step in enumerate(path, 1):
        if isinstance(traced, dict) and isinstance(step, str) and step in traced:
            key, traced = key_in(traced, step), traced[step]
            prefer_key = not isinstance(traced, Traced) or (on_key and depth == len(path))
            if prefer_key and isinstance(key, Traced):
                found = key.origin
            else:
                found = origin_of(traced) or found
        elif isinstance(traced, list) and isinstance(step, int) and 0 <= step < len(traced):
            traced = traced[step]
            found = origin_of(traced) or found
        else:
            break
    return found


def plain(value: Any) -> Any:
    """A copy without origins."""
    if isinstance(value, dict):
        return {plain(key): plain(item) for key, item in value.items()}
    if isinstance(value, list):
        return [plain(item) for item in value]
    if isinstance(value, TracedStr):
        return str.__str__(value)
    if isinstance(value, TracedInt):
        return int(value)
    if isinstance(value, TracedFloat):
        return float(value)
    return value
