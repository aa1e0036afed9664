"""Checks a traced value against one of our shapes."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from trainops._documents.origins import Traced, position_of
from trainops._documents.paths import Json
from trainops._findings import Finding, Position
from trainops._k8s.names import dns_subdomain_problem
from trainops._k8s.quantities import parse_quantity
from trainops._k8s.versions import parse_version
from trainops._text import comma_quoted, did_you_mean, nearest


class _Type(NamedTuple):
    classes: type | tuple[type, ...]
    noun: str


class _Problem(NamedTuple):
    message: str  # follows the setting's name
    help: str


_TYPES = {
    "boolean": _Type(bool, "true or false"),
    "integer": _Type(int, "a whole number"),
    "number": _Type((int, float), "a number"),
    "string": _Type(str, "a string"),
    "array": _Type(list, "a list"),
    "object": _Type(dict, "a map"),
}
_LIMITS = frozenset(("enum", "minLength", "format"))


def spelling(value: Any) -> str:
    """A scalar as it was typed, so that a bare 1.30 is not 1.3."""
    if isinstance(value, Traced) and value.origin.spelling:
        return value.origin.spelling
    if isinstance(value, bool):
        return str(value).lower()
    return f"{value}"


def bad_setting(message: str, help: str, at: Position) -> Finding:
    return Finding("invalid-setting", message, help, at)


def shape_findings(value: Any, shape: Json, name: str, at: Position) -> Iterator[Finding]:
    """`at` is the position of the key that holds `value`."""
    if isinstance(value, str) and shape.get("type") == "string" and _LIMITS.isdisjoint(shape):
        return  # most values are this
    if isinstance(value, Traced):
        at = value.origin.position
    fitting = _shape_that_fits(value, shape)
    if fitting is None:
        yield _wrong_type(value, shape, name, at)
    elif isinstance(value, dict):
        yield from _map_findings(value, fitting, name, at)
    elif isinstance(value, list):
        for index, item in enumerate(value):
            yield from shape_findings(item, fitting["items"], f"{name}[{index}]", position_of(item) or at)
    elif problem := _scalar_problem(value, fitting):
        yield bad_setting(f"`{name}` {problem.message}", problem.help, at)


def _options(shape: Json) -> list[Json]:
    options: list[Json] = shape.get("anyOf", [shape])
    return options


def _type_names(shape: Json) -> list[str]:
    if isinstance(shape["type"], str):
        return [shape["type"]]
    return list(shape["type"])


def _has_type(value: Any, type_name: str) -> bool:
    if isinstance(value, bool):
        return type_name == "boolean"
    return isinstance(value, _TYPES[type_name].classes)


def _shape_that_fits(value: Any, shape: Json) -> Json | None:
    for option in _options(shape):
        for type_name in _type_names(option):
            if _has_type(value, type_name):
                return option
    return None


def _wrong_type(value: Any, shape: Json, name: str, at: Position) -> Finding:
    allowed = dict.fromkeys(type_name for option in _options(shape) for type_name in _type_names(option))
    wanted = " or ".join(_TYPES[type_name].noun for type_name in allowed)
    found = next((_TYPES[type_name].noun for type_name in _TYPES if _has_type(value, type_name)), "empty")
    help = f"write {wanted}. {shape.get('description', '')}".rstrip(". ")
    if "string" in allowed and isinstance(value, int | float):
        help = "quote it"
    return bad_setting(f"`{name}` must be {wanted}, and is {found}", help, at)


def _map_findings(value: Json, shape: Json, name: str, at: Position) -> Iterator[Finding]:
    known = shape.get("properties", {})
    others = shape.get("additionalProperties")
    required = shape.get("required", ())
    misspelt = set()
    for key, item in value.items():
        key_position = position_of(key) or at
        if key in known and item is None and key not in required:
            continue  # a key whose entries are all commented out
        if key in known or others:
            yield from shape_findings(item, known.get(key, others), key, key_position)
        elif others is False:
            misspelt.add(nearest(key, known))
            help = did_you_mean(key, known, f"the keys here are {', '.join(known)}")
            yield bad_setting(f"`{name}` has no key `{key}`", help, key_position)
    missing = [key for key in required if key not in value and key not in misspelt]
    if missing:
        yield bad_setting(f"`{name}` lacks {comma_quoted(missing)}", f"add {comma_quoted(missing)}", at)


def _scalar_problem(value: Any, shape: Json) -> _Problem | None:
    typed = spelling(value)
    if "enum" in shape and value not in shape["enum"]:
        return _Problem(f"cannot be `{typed}`", did_you_mean(typed, shape["enum"], f"use {' or '.join(shape['enum'])}"))
    if "minimum" in shape and value < shape["minimum"]:
        return _Problem(f"must be at least {shape['minimum']}", "raise it")
    if "minLength" in shape and not value.strip():
        return _Problem("is empty", "fill it in")
    return _format_problem(value, typed, shape.get("format"))


def _format_problem(value: Any, typed: str, format: str | None) -> _Problem | None:
    if format == "version" and parse_version(typed) is None:
        return _Problem(f"is `{typed}`, which is not a version", 'write the major and minor release, such as "1.34"')
    if format == "quantity" and not _is_amount(value):
        help = "write a number with an optional suffix, such as 8 or 64Gi"
        return _Problem(f"is `{typed}`, which is not an amount", help)
    if format == "date" and not _is_date(typed):
        return _Problem(f"is `{typed}`, which is not a date", "write it as 2027-03-01")
    if format == "dns-subdomain":
        problem = dns_subdomain_problem(value)
        if problem:
            return _Problem(problem, "rename it")
    return None


def _is_amount(value: Any) -> bool:
    quantity = parse_quantity(value)
    return quantity is not None and quantity.nanos >= 0


def _is_date(text: str) -> bool:
    from datetime import date

    try:
        return bool(re.fullmatch(r"\d{4}-\d\d-\d\d", text) and date.fromisoformat(text))
    except ValueError:
        return False
