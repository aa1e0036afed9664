"""Lists and sets."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from functools import cmp_to_key
from itertools import pairwise
from typing import Any

from trainops._cel.errors import CelError, spend
from trainops._cel.signatures import Functions
from trainops._cel.values import NONE, Duration, Optional, Uint, checked_int, checked_uint, compare, equal, holds

_in_order = cmp_to_key(compare)


def _walked(items: list[Any]) -> list[Any]:
    spend(len(items))
    return items


def _sum(items: list[Any]) -> Any:
    kinds = set(map(type, _walked(items)))
    if kinds <= {int}:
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
    return next((index for index in indexes if equal(items[index], wanted)), -1)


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
    return [part for item in items for part in (_flatten(item, depth - 1) if depth and type(item) is list else [item])]


def _distinct(items: list[Any]) -> list[Any]:
    kept: list[Any] = []
    for item in items:
        if not holds(kept, item):
            kept.append(item)
    return kept


def _sort_by(items: list[Any], keys: list[Any]) -> list[Any]:
    spend(len(items) * len(items).bit_length())
    return [items[index] for index in sorted(range(len(items)), key=lambda index: _in_order(keys[index]))]


def _range(count: int) -> list[int]:
    spend(max(count, 0))
    return list(range(count))


KNOWN: Functions = {
    "sets.contains(list, list)": _covers,
    "sets.equivalent(list, list)": lambda left, right: _covers(left, right) and _covers(right, left),
    "sets.intersects(list, list)": lambda left, right: any(holds(left, item) for item in _walked(right)),
    ".first(list)": lambda items: Optional(True, items[0]) if items else NONE,
    ".last(list)": lambda items: Optional(True, items[-1]) if items else NONE,
    ".slice(list, int, int)": _slice,
    ".flatten(list)": _flatten,
    ".flatten(list, int)": _flatten,
    ".distinct(list)": _distinct,
    ".reverse(list)": lambda items: _walked(items)[::-1],
    ".sort(list)": lambda items: _sort_by(items, items),
    ".@sortByAssociatedKeys(list, list)": _sort_by,
    "lists.range(int)": _range,
}

ADDED: Functions = {
    ".isSorted(list<~T>) bool": lambda items: all(compare(*pair) <= 0 for pair in pairwise(_walked(items))),
    ".sum(list<~T>) ~T": _sum,
    ".min(list<~T>) ~T": _extreme(min),
    ".max(list<~T>) ~T": _extreme(max),
    ".indexOf(list<~T>, ~T) int": lambda items, wanted: _place(items, wanted, range(len(items))),
    ".lastIndexOf(list<~T>, ~T) int": lambda items, wanted: _place(items, wanted, reversed(range(len(items)))),
}
