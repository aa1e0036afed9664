"""`requires` in trainops.yaml: a range of trainops releases, written as for pip."""

from __future__ import annotations

import operator
import re

_CLAUSE = re.compile(r"\s*(>=|<=|==|!=|~=|>|<)\s*([0-9]{1,6}(?:\.[0-9]{1,6}){0,2})(\.\*)?\s*")
_COMPARISONS = {
    ">=": operator.ge,
    "<=": operator.le,
    "==": operator.eq,
    "!=": operator.ne,
    ">": operator.gt,
    "<": operator.lt,
}


def is_in_range(version: str, requires: str) -> bool:
    """Raises ValueError if `requires` is not a range."""
    return all(_meets(_numbers(version), clause) for clause in requires.split(","))


def _meets(version: tuple[int, ...], clause: str) -> bool:
    match = _CLAUSE.fullmatch(clause)
    if match is None:
        raise ValueError(clause)
    sign, written, wildcard = match.groups()
    bound = _numbers(written)
    depth = written.count(".") + 1
    if wildcard:
        if sign not in ("==", "!="):
            raise ValueError(clause)
        return bool(_COMPARISONS[sign](version[:depth], bound[:depth]))
    if sign == "~=":
        return version >= bound and version[: depth - 1] == bound[: depth - 1]
    return bool(_COMPARISONS[sign](version, bound))


def _numbers(version: str) -> tuple[int, ...]:
    major, minor, patch, *_ = (*map(int, version.split(".")), 0, 0)
    return major, minor, patch
