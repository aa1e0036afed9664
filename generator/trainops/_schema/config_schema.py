"""Checks a traced value against one of our shapes."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Any

from trainops._documents.origins import Traced, position_of
from trainops._documents.paths import Json
from trainops._findings import Finding, Position
from trainops._k8s.names import dns_subdomain_problem
from trainops._k8s.quantities import parse_quantity
from trainops._k8s.versions import parse_version
from trainops._text import did_you_mean

_TYPES: dict[str, tuple[type | tuple[type, ...], str]] = {
    "boolean": (bool, "true or false"),
    "integer": (int, "a whole number"),
    "number": ((int, float), "a number"),
    "string": (str, "a string"),
    "array": (list, "a list"),
    "object": (dict, "a map"),
}
_LIMITS = frozenset(("enum", "minLength", "format"))


def spelling(value: Any) -> str:
    """A scalar as it was typed, so that a bare 1.30 is not 1.3."""
    typed = value.origin.spelling if isinstance(value, Traced) else None
    return typed or (str(value).lower() if isinstance(value, bool) else f"{value}")


def bad_setting(message: str, help: str, at: Position) -> Finding:
    return Finding("invalid-setting", message, help, at)


def shape_findings(value: Any, shape: Json, name: str, at: Position) -> Iterator[Finding]:
    """`at` is the position of the key that holds `value`."""
    if isinstance(value, str) and shape.get("type") == "string" and _LIMITS.isdisjoint(shape):
        return  # most values are this
    shapes = shape.get("anyOf", [shape])
    at = value.origin.position if isinstance(value, Traced) else at
    fitting = next((each for each in shapes if any(_is(value, kind) for kind in _types(each))), None)
    if fitting is None:
        wanted = " or ".join(dict.fromkeys(_TYPES[kind][1] for each in shapes for kind in _types(each)))
        found = next((word for kind, (_, word) in _TYPES.items() if _is(value, kind)), "empty")
        quotable = "a string" in wanted and isinstance(value, int | float)
        help = "quote it" if quotable else f"write {wanted}. {shape.get('description', '')}".rstrip(". ")
        yield bad_setting(f"`{name}` must be {wanted}, and is {found}", help, at)
    elif isinstance(value, dict):
        yield from _map_findings(value, fitting, name, at)
    elif isinstance(value, list):
        for index, item in enumerate(value):
            yield from shape_findings(item, fitting["items"], f"{name}[{index}]", position_of(item) or at)
    elif problem := _scalar_problem(value, fitting):
        yield bad_setting(f"`{name}` {problem[0]}", problem[1], at)


def _types(shape: Json) -> list[str]:
    return [shape["type"]] if isinstance(shape["type"], str) else shape["type"]


def _is(value: Any, kind: str) -> bool:
    return isinstance(value, _TYPES[kind][0]) and isinstance(value, bool) == (kind == "boolean")


def _map_findings(value: Json, shape: Json, name: str, at: Position) -> Iterator[Finding]:
    known, others, required = shape.get("properties", {}), shape.get("additionalProperties"), shape.get("required", ())
    suggestions = ""
    for key, item in value.items():
        where = position_of(key) or at
        if key in known and item is None and key not in required:
            continue  # a key whose entries are all commented out
        if key in known or others:
            yield from shape_findings(item, known.get(key, others), key, where)
        elif others is False:
            help = did_you_mean(key, known, f"the keys here are {', '.join(known)}")
            suggestions += help
            yield bad_setting(f"`{name}` has no key `{key}`", help, where)
    if lacking := ", ".join(f"`{key}`" for key in required if key not in value and f"`{key}`" not in suggestions):
        yield bad_setting(f"`{name}` lacks {lacking}", f"add {lacking}", at)


def _scalar_problem(value: Any, shape: Json) -> tuple[str, str] | None:
    typed, form = spelling(value), shape.get("format")
    if "enum" in shape and value not in shape["enum"]:
        return f"cannot be `{typed}`", did_you_mean(typed, shape["enum"], f"use {' or '.join(shape['enum'])}")
    if "minimum" in shape and value < shape["minimum"]:
        return f"must be at least {shape['minimum']}", "raise it"
    if "minLength" in shape and not value.strip():
        return "is empty", "fill it in"
    if form == "version" and parse_version(typed) is None:
        return f"is `{typed}`, which is not a version", 'write the major and minor release, such as "1.34"'
    if form == "quantity" and (not (amount := parse_quantity(value)) or amount.nanos < 0):
        return f"is `{typed}`, which is not an amount", "write a number with an optional suffix, such as 8 or 64Gi"
    if form == "dns-subdomain" and (problem := dns_subdomain_problem(value)):
        return problem, "rename it"
    if form == "date" and not _is_date(typed):
        return f"is `{typed}`, which is not a date", "write it as 2027-03-01"
    return None


def _is_date(text: str) -> bool:
    from datetime import date

    try:
        return bool(re.fullmatch(r"\d{4}-\d\d-\d\d", text) and date.fromisoformat(text))
    except ValueError:
        return False
