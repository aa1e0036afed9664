"""What an unquoted scalar means. kustomize and the API server disagree, so there are two dialects."""

from __future__ import annotations

import re
from typing import Any, Literal

# kustomize: YAML 1.2 booleans, and dates become timestamps. server: YAML 1.1, as kubectl and the API server read it.
Dialect = Literal["kustomize", "server"]

_WORDS: dict[str, Any] = {
    **dict.fromkeys(("", "~", "null", "Null", "NULL")),
    **dict.fromkeys(("true", "True", "TRUE"), True),
    **dict.fromkeys(("false", "False", "FALSE"), False),
}
OLD_BOOLEANS = {
    **dict.fromkeys(("y", "Y", "yes", "Yes", "YES", "on", "On", "ON"), True),
    **dict.fromkeys(("n", "N", "no", "No", "NO", "off", "Off", "OFF"), False),
}
NOT_NUMBERS = frozenset(
    [sign + word for sign in ("", "+", "-") for word in (".inf", ".Inf", ".INF")] + [".nan", ".NaN", ".NAN"]
)
SPECIAL_WORDS = frozenset({*_WORDS, *OLD_BOOLEANS, *NOT_NUMBERS, "<<"})
NUMBER_START = frozenset("0123456789+-.")

_INTEGER = r"[-+]?(?:0[xX][0-9a-fA-F]+|0[bB][01]+|0[oO]?[0-7]+|0|[1-9][0-9]*)"
_FLOAT = r"[-+]?(?:\.[0-9]+|[0-9]+(?:\.[0-9]*)?)(?:[eE][-+]?[0-9]+)?"
_NUMBER = re.compile(f"({_INTEGER})|{_FLOAT}")
_TIME = r"(\d{4})-(\d\d?)-(\d\d?)(?:([Tt]| +)(\d\d?):(\d\d?):(\d\d?)(?:\.(\d+))?(Z|[-+]\d\d:\d\d)?)?"


def resolve(text: str, dialect: Dialect) -> Any:
    """The value of an unquoted scalar. Raises ValueError for infinity and NaN, which JSON cannot hold."""
    if text in _WORDS:
        return _WORDS[text]
    if text in OLD_BOOLEANS:
        return OLD_BOOLEANS[text] if dialect == "server" else text
    if text in NOT_NUMBERS:
        raise ValueError(text)
    if text[0] not in NUMBER_START:
        return text
    if dialect == "kustomize" and text[4:5] == "-" and (stamp := _timestamp(text)):
        return stamp
    digits = text if text[0] == "." else text.replace("_", "")
    match = _NUMBER.fullmatch(digits) if len(digits) < 400 else None
    if not match:
        return text
    if match[1]:
        bare = digits.lstrip("+-")
        whole = int(digits, 8 if bare[0] == "0" and bare.isdigit() else 0)
        if -(2**63) <= whole < 2**64:
            return whole
        if not bare.isdigit():
            return text
    number = float(digits)
    if abs(number) == float("inf"):
        return text
    # Both readers go through JSON, which does not tell 1.0 from 1.
    return int(number) if number.is_integer() and abs(number) < 2**63 else number


def _timestamp(text: str) -> str | None:
    match = re.fullmatch(_TIME, text, re.ASCII)
    if not match or (match[4] in ("T", "t")) != bool(match[9]):
        return None
    from datetime import datetime

    year, month, day, hour, minute, second = (int(match[group] or 0) for group in (1, 2, 3, 5, 6, 7))
    try:
        moment = datetime(year, month, day, hour, minute, second)
    except ValueError:
        return None
    fraction = f".{(match[8] or '')[:9]}".rstrip("0").rstrip(".")
    return moment.isoformat() + fraction + ("Z" if match[9] in (None, "+00:00", "-00:00") else match[9])
