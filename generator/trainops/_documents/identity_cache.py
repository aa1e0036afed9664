"""Results by the identity of a part of a document.

Parts are never mutated, and what an overlay leaves alone is the base's own object. So work on a part that a thousand
teams inherit is done once. A memo is a plain dict, which a hot loop can look into without a call.
"""

from __future__ import annotations

from typing import Any, TypeVar

T = TypeVar("T")

# By `id`. Each entry holds its part, so that no other object can get that id.
Memo = dict[int, tuple[Any, T]]

_MOST_ENTRIES = 256
_MOST_KEYS = 1024
_in_use: dict[int, Memo[Any] | set[Any]] = {}


def remember(memo: Memo[T], part: Any, result: T) -> T:
    if len(memo) >= _MOST_ENTRIES:
        memo.clear()  # what is shared comes back at once
    if not memo:
        _in_use[id(memo)] = memo
    memo[id(part)] = (part, result)
    return result


def remember_key(keys: set[T], key: T) -> None:
    """For a fact about content that teams copy, and so do not share by identity."""
    if len(keys) >= _MOST_KEYS:
        keys.clear()
    _in_use[id(keys)] = keys
    keys.add(key)


def forget_all() -> None:
    """Call it when a run ends, so that a program that calls the API does not keep that run's documents alive."""
    for memo in _in_use.values():
        memo.clear()
    _in_use.clear()
