"""What an unquoted scalar means. kustomize and the API server disagree, so there are two dialects."""

from __future__ import annotations

import math
import re
from datetime import date, time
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
_NUMBER = re.compile(f"(?P<integer>{_INTEGER})|{_FLOAT}")
_LONGEST_NUMBER = 400
_TIME = (
    r"(?P<year>\d{4})-(?P<month>\d\d?)-(?P<day>\d\d?)"
    r"(?:(?P<separator>[Tt]| +)(?P<hour>\d\d?):(?P<minute>\d\d?):(?P<second>\d\d?)"
    r"(?:\.(?P<fraction>\d+))?(?P<zone>Z|[-+]\d\d:\d\d)?)?"
)
_NANOSECOND_DIGITS = 9


def resolve(text: str, dialect: Dialect) -> Any:
    """The value of an unquoted scalar. Raises ValueError for infinity and NaN, which JSON cannot hold."""
    if text in _WORDS:
        return _WORDS[text]
    if dialect == "server" and text in OLD_BOOLEANS:
        return OLD_BOOLEANS[text]
    if text in NOT_NUMBERS:
        raise ValueError(text)
    if text[0] not in NUMBER_START:
        return text
    if dialect == "kustomize" and text[4:5] == "-" and (stamp := _timestamp(text)):
        return stamp
    number = _number(text)
    if number is None:
        return text
    return number


def _number(text: str) -> int | float | None:
    if not text.startswith("."):
        text = text.replace("_", "")
    if len(text) >= _LONGEST_NUMBER or not (match := _NUMBER.fullmatch(text)):
        return None
    if match["integer"]:
        digits = text.lstrip("+-")
        if digits.startswith("0") and digits.isdigit():
            whole = int(text, 8)
        else:
            whole = int(text, 0)
        if -(2**63) <= whole < 2**64:
            return whole
        if not digits.isdigit():
            return None
    number = float(text)
    if math.isinf(number):
        return None
    # Both readers go through JSON, which does not tell 1.0 from 1.
    if number.is_integer() and abs(number) < 2**63:
        return int(number)
    return number


def _timestamp(text: str) -> str | None:
    match = re.fullmatch(_TIME, text, re.ASCII)
    if not match:
        return None
    zone = match["zone"]
    if (match["separator"] in ("T", "t")) != bool(zone):
        return None  # Go wants a zone after a `T`, and none after a space
    parts = match.groupdict("0")
    try:
        day = date(int(parts["year"]), int(parts["month"]), int(parts["day"]))
        clock = time(int(parts["hour"]), int(parts["minute"]), int(parts["second"]))
    except ValueError:
        return None
    fraction = f".{parts['fraction'][:_NANOSECOND_DIGITS]}".rstrip("0").rstrip(".")
    if zone in (None, "+00:00", "-00:00"):
        zone = "Z"
    return f"{day}T{clock}{fraction}{zone}"
