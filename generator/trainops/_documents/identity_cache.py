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


def remember(memo: Memo[T], part: Any, result: T) -> T:
    if len(memo) >= _MOST_ENTRIES:
        memo.clear()  # what is shared comes back at once
    memo[id(part)] = (part, result)
    return result
