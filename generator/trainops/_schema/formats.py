"""The syntax of scalars: OpenAPI's formats, quantities, and a schema's own patterns."""

from __future__ import annotations

import re
from functools import lru_cache
from typing import Any, NamedTuple

from trainops._k8s.quantities import parse_quantity
from trainops._regex.pattern import PatternError, compile_pattern

INTEGER_BITS = {"int32": 31, "int64": 63}

_DATE = r"[0-9]{4}-(?:0[1-9]|1[0-2])-(?:0[1-9]|[12][0-9]|3[01])"
_TIME = r"(?:[01][0-9]|2[0-3]):[0-5][0-9]:[0-5][0-9](?:\.[0-9]+)?(?:[Zz]|[-+][0-9]{2}:[0-9]{2})"
_OCTET = r"0*(?:25[0-5]|2[0-4][0-9]|1?[0-9]?[0-9])"
_BASE64 = r"[A-Za-z0-9+/][\r\n]*"
_BASE64_TEXT = rf"[\r\n]*(?:(?:{_BASE64}){{4}})*+(?:(?:{_BASE64}){{2}}==|(?:{_BASE64}){{3}}=)?[\r\n]*"


class TextFormat(NamedTuple):
    pattern: str
    description: str


TEXT_FORMATS = {
    "byte": TextFormat(_BASE64_TEXT, "base64"),
    "date": TextFormat(_DATE, "a date such as 2027-01-31"),
    "date-time": TextFormat(f"{_DATE}[Tt]{_TIME}", "a time such as 2027-01-31T12:00:00Z"),
    "ipv4": TextFormat(rf"(?:.*:)?{_OCTET}(?:\.{_OCTET}){{3}}", "an IPv4 address"),
    "ipv6": TextFormat(r"[0-9a-fA-F]*:[0-9a-fA-F]*:[0-9a-fA-F:.]*", "an IPv6 address"),
    "cidr": TextFormat(r"[0-9a-fA-F:.]+/[0-9]+", "an address range such as 10.0.0.0/8"),
    "uuid": TextFormat(r"[0-9a-fA-F]{8}(?:-?[0-9a-fA-F]{4}){3}-?[0-9a-fA-F]{12}", "a UUID"),
    "duration": TextFormat(r"(?s)[-+]?0|.*[0-9]\s*[A-Za-zµ].*", "a duration such as 90s"),
}


def fits_format(name: str, value: Any) -> bool:
    if isinstance(value, int):
        bits = INTEGER_BITS.get(name)
        return bits is None or -(1 << bits) <= value < 1 << bits
    if name in TEXT_FORMATS and isinstance(value, str):
        return re.fullmatch(TEXT_FORMATS[name].pattern, value) is not None
    return True


@lru_cache(maxsize=4096, typed=True)
def is_quantity(value: str | float, in_crd: bool) -> bool:
    """A CRD is stricter than Go: it wants a digit, no space around, and a fraction in quotes."""
    if not isinstance(value, str):
        return not in_crd or isinstance(value, int)
    if in_crd:
        return value.lstrip("+-").removeprefix(".")[:1].isdigit() and parse_quantity(value) is not None
    return parse_quantity(value.strip(" ")) is not None


def matches(pattern: str, text: str) -> bool:
    """Whether a schema's pattern finds anything in `text`. One that cannot be read refuses nothing."""
    try:
        return compile_pattern(pattern).search(text)
    except PatternError:
        return True
