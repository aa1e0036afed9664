"""Puts the walker's flaws in the user's terms."""

from __future__ import annotations

import json
import re
from typing import Any

from trainops._documents.paths import Json, spell
from trainops._k8s.quantities import parse_quantity
from trainops._schema.breach import Breach
from trainops._schema.formats import INTEGER_BITS, TEXT_FORMATS
from trainops._schema.nodes import subject
from trainops._schema.walker import Flaw, identity_of
from trainops._text import all_quoted, did_you_mean

_EXPECTED = {
    "object": "a map",
    "array": "a list",
    "string": "a string",
    "integer": "a whole number",
    "number": "a number",
    "boolean": "true or false",
    "int-or-string": "a whole number or a string",
    "quantity": "a quantity such as 500m or 16Gi",
}
_EMPTY = {"object": "{}", "array": "[]", "string": '""'}
_SIZE_UNITS = {"Length": "character", "Items": "item", "Properties": "field"}
_CHOICES = {"allOf": "all", "anyOf": "at least one", "oneOf": "exactly one", "not": "none"}
_MISSPELT_QUANTITY = r"(?i)\s*([0-9]+(?:\.[0-9]+)?)\s*(?:([kmgtp])(i?)(b?))?\s*"  # 16GB, 2 gi


def shown(value: Any) -> str:
    if isinstance(value, dict):
        return "a map"
    if isinstance(value, list):
        return "a list"
    text = json.dumps(value, ensure_ascii=False)
    if len(text) > 60:
        return f'{text[:56]}..."'
    return text


def describe(flaw: Flaw) -> Breach:
    """Any flaw but an unknown field. The breach's path is below the flaw's."""
    name = subject(flaw.path)
    match flaw.what:
        case "rule":
            breach: Breach = flaw.detail
            return breach
        case "type":
            return _wrong_type(flaw, name)
        case "null":
            return _no_value(flaw, name)
        case "dropped":
            return _dropped(flaw.detail, name)
        case "missing":
            return Breach("missing-field", f"{name} needs `{flaw.detail}`", _how_to_add(flaw))
        case "duplicate":
            return _duplicate(flaw, name)
        case "quantity":
            return _bad_quantity(flaw.value, name)
        case "format":
            return _bad_format(flaw, name)
        case _:
            return _beyond_limit(flaw, name)


def _wrong_type(flaw: Flaw, name: str) -> Breach:
    expected = _EXPECTED[flaw.node.type]
    found = shown(flaw.value)
    if isinstance(flaw.value, str):
        found = f"the string {found}"
    remedy = _yaml_advice(flaw.node.type, flaw.value) or f"write {expected}"
    return Breach("wrong-type", f"{name} must be {expected}, and is {found}", remedy)


def _yaml_advice(expected: str, value: Any) -> str | None:
    """Most wrong types come from YAML's syntax, and not from a wrong idea of the field."""
    match expected, value:
        case "string", bool():
            return "quote it: unquoted, words such as true, yes, no, on, off, y and n are booleans"
        case "string", int() | float():
            return "quote it"
        case "string", dict() if len(value) == 1:
            return "quote it, if it is text that contains `: ` or starts with `{`"
        case "array", dict():
            return "start each item with `- `"
        case "array", _:
            return "write each item on its own line, after `- `"
        case "object", list():
            return "write `key: value` lines, without `- `"
        case "boolean", "true" | "false":
            return "remove the quotes"
        case "integer" | "number", str() if re.fullmatch(r"-?[0-9]+", value):
            return "remove the quotes"
    return None


def _no_value(flaw: Flaw, name: str) -> Breach:
    remedy = f"give it {_EXPECTED[flaw.node.type]}, or remove it"
    if flaw.node.type in _EMPTY:
        remedy += f", or write `{_EMPTY[flaw.node.type]}`"
    return Breach("wrong-type", f"{name} has no value", remedy)


def _dropped(key: str, name: str) -> Breach:
    message = f"the API server drops `{key}` without a word, since {name} has no fields"
    remedy = "remove it"
    if key == "numProcPerNode":
        remedy = "set it on the TrainJob, as `spec.trainer.numProcPerNode`"
    return Breach("dropped-field", message, remedy, (key,), on_key=True)


def _how_to_add(flaw: Flaw) -> str:
    key = flaw.detail
    field = flaw.node.fields.get(key)
    if field is None:
        return f"add `{key}`"
    if field.limits and "enum" in field.limits:
        return f"add `{key}`: {_alternatives(field.limits['enum'])}"
    return f"add `{spell((key, *field.required[:1]))}`"


def _duplicate(flaw: Flaw, name: str) -> Breach:
    keys = flaw.node.list_keys
    first, second = flaw.detail
    item = flaw.value[second]
    if not keys:
        return Breach("duplicate-item", f"{name} lists {shown(item)} twice", "remove one", (second,))
    shared = [f"`{key}: {value}`" for key, value in zip(keys, identity_of(flaw.node, item), strict=True)]
    message = f"{name} has two items with {' and '.join(shared)}"
    remedy = f"merge this one with item {first + 1}, or give it another `{keys[0]}`"
    if flaw.path[-1:] == ("volumeMounts",) and keys == ("name",):
        remedy = "a patch can mount a volume once in a container: declare a second volume, or mount it in the runtime"
    return Breach("duplicate-item", message, remedy, (second, keys[0]))


def _bad_quantity(value: Any, name: str) -> Breach:
    if isinstance(value, float):
        message = f"{name} is the unquoted fraction {value}, which a custom resource does not accept"
        return Breach("invalid-quantity", message, f'write "{value}" in quotes, or {parse_quantity(value)}')
    return Breach("invalid-quantity", f"{name} is {shown(value)}, which is not a quantity", _quantity_advice(value))


def _quantity_advice(text: str) -> str:
    match = re.fullmatch(_MISSPELT_QUANTITY, text)
    if match is None:
        return "write a number with an optional unit: m, k, M, G, T, or Ki, Mi, Gi, Ti"
    number, unit, binary, byte = match.groups("")
    if unit and (binary or byte or unit not in "mkMGTP"):
        unit = f"{unit.upper()}i"
    return f"did you mean `{number}{unit}`?"


def _bad_format(flaw: Flaw, name: str) -> Breach:
    if bits := INTEGER_BITS.get(flaw.node.format):
        bound = f"at most {(1 << bits) - 1}" if flaw.value > 0 else f"at least {-(1 << bits)}"
        return _invalid(f"{name} must be {bound}, and is {flaw.value}", "use a number in range")
    form = TEXT_FORMATS[flaw.node.format].description
    if flaw.node.format == "byte":  # the value may be a secret, so it is not repeated
        return _invalid(f"{name} must be {form}", "encode it; a Secret takes plain text in `stringData`")
    return _invalid(f"{name} must be {form}, and is {shown(flaw.value)}", "write it in that form")


def _invalid(message: str, remedy: str) -> Breach:
    return Breach("invalid-value", message, remedy)


def _alternatives(values: list[Any]) -> str:
    return all_quoted(f"{value}" for value in values if value != "") or '""'


def _beyond_limit(flaw: Flaw, name: str) -> Breach:
    keyword, value, limits = flaw.detail, flaw.value, flaw.node.limits or {}
    if keyword in _CHOICES:
        return _no_fitting_choice(keyword, limits, name)
    limit = limits[keyword]
    match keyword:
        case "enum":
            remedy = did_you_mean(str(value), map(str, limit), "use an allowed value")
            return _invalid(f"{name} must be {_alternatives(limit)}, and is {shown(value)}", remedy)
        case "pattern":
            return _invalid(f"{name} must match `{limit}`, and is {shown(value)}", "change it to fit the pattern")
        case "multipleOf":
            return _invalid(f"{name} must be a multiple of {limit}, and is {value}", "round it")
        case "minimum":
            bound = "more than" if limits.get("exclusiveMinimum") else "at least"
            return _invalid(f"{name} must be {bound} {limit}, and is {value}", "raise it")
        case "maximum":
            bound = "less than" if limits.get("exclusiveMaximum") else "at most"
            return _invalid(f"{name} must be {bound} {limit}, and is {value}", "lower it")
    return _wrong_size(keyword, limit, len(value), name)


def _no_fitting_choice(keyword: str, limits: Json, name: str) -> Breach:
    how_many = _CHOICES[keyword]
    forms = [" and ".join(option.required) for option in limits["choices"][keyword]]
    if all(forms):
        return _invalid(f"{name} must have {how_many} of {_alternatives(forms)}", "add or remove fields to fit")
    return _invalid(f"{name} must fit {how_many} of the forms in its CRD", f"see `{keyword}` in the CRD's schema")


def _wrong_size(keyword: str, limit: int, size: int, name: str) -> Breach:
    """`keyword` is one such as maxLength or minItems."""
    amount = f"{limit} {_SIZE_UNITS[keyword.removeprefix('min').removeprefix('max')]}"
    if limit != 1:
        amount += "s"
    if keyword.startswith("max"):
        return _invalid(f"{name} may have {amount}, and has {size}", f"shorten it by {max(size - limit, 1)}")
    message = f"{name} must have at least {amount}"
    if size:
        message += f", and has {size}"
    return _invalid(message, "fill it in")
