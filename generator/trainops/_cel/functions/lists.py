"""Lists and sets."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from functools import cmp_to_key
from itertools import pairwise
from typing import Any

from trainops._cel.errors import CelError, spend
from trainops._cel.functions.times import DURATION, TIMESTAMP
from trainops._cel.signatures import Functions
from trainops._cel.values import NONE, Duration, Optional, Uint, checked_int, checked_uint, compare, equal, holds

_in_order = cmp_to_key(compare)
# The types that `sum` adds, each with the sum of an empty list.
ZEROS = {"int": 0, "uint": Uint(0), "double": 0.0, DURATION: Duration(0)}
_ORDERED = (*ZEROS, "bool", "string", "bytes", TIMESTAMP)


def _walked(items: list[Any]) -> list[Any]:
    spend(len(items))
    return items


def _sum(items: list[Any]) -> Any:
    kinds = set(map(type, _walked(items)))
    if kinds == {int}:
        return checked_int(sum(items))
    if kinds == {Uint}:
        return checked_uint(sum(items))
    if kinds == {float}:
        return sum(items)
    if kinds == {Duration}:
        return Duration(checked_int(sum(item.nanos for item in items)))
    raise CelError("`sum` needs numbers of one type, or durations")


def _extreme(choose: Callable[..., Any]) -> Callable[[list[Any]], Any]:
    def extreme(items: list[Any]) -> Any:
        if not items:
            raise CelError(f"`{choose.__name__}` needs a list that is not empty")
        return choose(_walked(items), key=_in_order)

    return extreme


def _place(items: list[Any], wanted: Any, indexes: Iterable[int]) -> int:
    spend(len(items))
    for index in indexes:
        if equal(items[index], wanted):
            return index
    return -1


def _covers(items: list[Any], others: list[Any]) -> bool:
    return all(holds(items, other) for other in _walked(others))


def _slice(items: list[Any], start: int, end: int) -> list[Any]:
    if not 0 <= start <= end <= len(items):
        raise CelError(f"a list of size {len(items)} has no slice from {start} to {end}")
    return _walked(items[start:end])


def _flatten(items: list[Any], depth: int = 1) -> list[Any]:
    if depth < 0:
        raise CelError("the depth of `flatten` cannot be negative")
    spend(len(items))
    flat = []
    for item in items:
        if depth and type(item) is list:
            flat += _flatten(item, depth - 1)
        else:
            flat.append(item)
    return flat


def _distinct(items: list[Any]) -> list[Any]:
    kept: list[Any] = []
    for item in items:
        if not holds(kept, item):
            kept.append(item)
    return kept


def sorted_by(items: list[Any], keys: list[Any]) -> list[Any]:
    spend(len(items) * len(items).bit_length())
    return [items[index] for index in sorted(range(len(items)), key=lambda index: _in_order(keys[index]))]


def _range(count: int) -> list[int]:
    spend(max(count, 0))
    return list(range(count))


def _item_at(items: list[Any], index: int) -> Optional:
    if not items:
        return NONE
    return Optional(True, items[index])


def _is_sorted(items: list[Any]) -> bool:
    return all(compare(earlier, later) <= 0 for earlier, later in pairwise(_walked(items)))


def _includes(target: Any, wanted: Any) -> bool:
    """A value that is not a list counts as a list of itself."""
    if type(target) is list:
        return holds(target, wanted)
    return equal(target, wanted)


FUNCTIONS: Functions = {
    "sets.contains(list<~T>, list<~T>) bool": _covers,
    "sets.equivalent(list<~T>, list<~T>) bool": lambda left, right: _covers(left, right) and _covers(right, left),
    "sets.intersects(list<~T>, list<~T>) bool": lambda left, right: any(holds(left, item) for item in _walked(right)),
    ".first(list<~T>) optional_type<~T>": lambda items: _item_at(items, 0),
    ".last(list<~T>) optional_type<~T>": lambda items: _item_at(items, -1),
    ".slice(list<~T>, int, int) list<~T>": _slice,
    ".flatten(list<list<~T>>) list<~T>": _flatten,
    ".flatten(list<dyn>, int) list<dyn>": _flatten,
    ".distinct(list<~T>) list<~T>": _distinct,
    ".reverse(list<~T>) list<~T>": lambda items: _walked(items)[::-1],
    ".sort(list<~T>) list<~T>": lambda items: sorted_by(items, items),
    "lists.range(int) list<int>": _range,
    **{f".sum(list<{item}>) {item}": _sum for item in ZEROS},
    **{f".min(list<{item}>) {item}": _extreme(min) for item in _ORDERED},
    **{f".max(list<{item}>) {item}": _extreme(max) for item in _ORDERED},
    **{f".isSorted(list<{item}>) bool": _is_sorted for item in _ORDERED},
    ".indexOf(list<~T>, ~T) int": lambda items, wanted: _place(items, wanted, range(len(items))),
    ".lastIndexOf(list<~T>, ~T) int": lambda items, wanted: _place(items, wanted, reversed(range(len(items)))),
    ".includes(dyn, dyn) bool": _includes,
}
