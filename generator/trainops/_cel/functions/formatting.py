"""`'%s has %d'.format([name, count])`, as version 2 of cel-go's string extension has it."""

from __future__ import annotations

import re
from typing import Any

from trainops._cel.errors import CelError, spend
from trainops._cel.functions.standard import decoded, double_text
from trainops._cel.functions.strings import quote, scanned
from trainops._cel.functions.times import DURATION, TIMESTAMP, duration_text, timestamp_text
from trainops._cel.signatures import Functions
from trainops._cel.values import Duration, Timestamp, Type, type_name

_CLAUSE = r"(?s)%%|%(?:\.(?P<places>[0-9]{1,9}))?(?P<verb>.?)"
_SUPERSCRIPTS = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹", "+")
_MOST_PLACES = 100
_WHOLE = ("int", "uint")
VERB_TYPES = {
    "s": (*_WHOLE, "double", "bool", "string", "bytes", "list", "map", "null_type", "type", DURATION, TIMESTAMP),
    "d": _WHOLE,
    "o": _WHOLE,
    "b": (*_WHOLE, "bool"),
    "x": (*_WHOLE, "string", "bytes"),
    "X": (*_WHOLE, "string", "bytes"),
    "f": ("double", "string"),  # a string passes the server's type check, for the sake of "NaN"
    "e": ("double", "string"),
}


def verbs_in(template: str) -> list[str]:
    return [clause["verb"] for clause in re.finditer(_CLAUSE, template) if clause[0] != "%%"]


def _format(template: str, arguments: list[Any]) -> str:
    waiting = arguments[::-1]

    def fill(clause: re.Match[str]) -> str:
        spend(1)
        if clause[0] == "%%":
            return "%"
        if not waiting:
            raise CelError(f"`format` has more clauses than its {len(arguments)} arguments")
        places = min(int(clause["places"] or 6), _MOST_PLACES)
        return scanned(_formatted(waiting.pop(), clause["verb"], places))

    return re.sub(_CLAUSE, fill, scanned(template))


def _formatted(value: Any, verb: str, places: int) -> str:
    if type_name(value) in VERB_TYPES.get(verb, ()):
        match verb, value:
            case "s", _:
                return _as_text(value)
            case _, int():
                return format(int(value), verb)
            case "x", _:
                return _as_hex(value)
            case "X", _:
                return _as_hex(value).upper()
            case "f", float():
                return f"{value:,.{places}f}"
            case "e", float():
                digits, _, exponent = f"{value:.6e}".partition("e")
                return f"{digits}\xd710{exponent.translate(_SUPERSCRIPTS)}"
    raise CelError(f"`%{verb}` does not format a value of type {type_name(value)}")


def _as_hex(value: str | bytes) -> str:
    if isinstance(value, str):
        value = value.encode(errors="replace")
    return value.hex()


def _as_text(value: object) -> str:
    match value:
        case None:
            return "null"
        case bool():
            return str(value).lower()
        case str() | int():
            return str(value)
        case float():
            return double_text(value)
        case bytes():
            return decoded(value)
        case Duration():
            return duration_text(value)
        case Timestamp():
            return timestamp_text(value)
        case Type():
            return value.name
        case list():
            return "[" + ", ".join(map(_as_literal, value)) + "]"
        case dict():
            entries = sorted(f"{_as_literal(key)}:{_as_literal(item)}" for key, item in value.items())
            return "{" + ", ".join(entries) + "}"
    raise CelError(f"`%s` does not format a value of type {type_name(value)}")


def _as_literal(value: object) -> str:
    """How a value is shown inside a list or map."""
    spend(1)
    match value:
        case str():
            return quote(value)
        case bytes():
            return f"b{quote(decoded(value))}"
        case float():
            return f"{value:.6f}"
        case Duration():
            return f'duration("{duration_text(value)}")'
        case Timestamp():
            return f'timestamp("{timestamp_text(value)}")'
    return _as_text(value)


FUNCTIONS: Functions = {".format(string, list<dyn>) string": _format}
