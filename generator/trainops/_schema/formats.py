"""The syntax of scalars: OpenAPI's formats, quantities, and a schema's own patterns."""

from __future__ import annotations

import re
from functools import cache, lru_cache
from typing import Any, NamedTuple

from trainops._k8s.quantities import parse_quantity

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
_POSIX_CLASSES = {
    "alnum": "0-9A-Za-z",
    "alpha": "A-Za-z",
    "digit": "0-9",
    "lower": "a-z",
    "space": r"\s",
    "upper": "A-Z",
    "word": r"\w",
    "xdigit": "0-9A-Fa-f",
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
    """Whether a Go regular expression finds anything in `text`. One that Python cannot read refuses nothing."""
    compiled = python_pattern(pattern)
    return compiled is None or compiled.search(text) is not None


@cache
def python_pattern(pattern: str) -> re.Pattern[str] | None:
    def translate(match: re.Match[str]) -> str:
        token = match[0]
        if token.startswith("["):
            inside = re.sub(r"\[:(\w+):\]", lambda named: _POSIX_CLASSES[named[1]], token[1:])
            return "[" + re.sub(r"(\\.)|[\[&~|]", lambda sign: sign[1] or "\\" + sign[0], inside)
        # Python's `$` also matches before a final newline.
        return r"\Z" if token == r"\z" or (token == "$" and "(?m" not in pattern) else token

    try:
        return re.compile(re.sub(r"\\.|\[\^?\]?(?:\[:\w+:\]|\\.|[^\]\\])*+\]|\$", translate, pattern), re.ASCII)
    except (re.error, KeyError, OverflowError, RecursionError):
        return None
