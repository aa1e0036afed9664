"""Puts the walker's flaws in the user's terms."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable
from typing import Any

from trainops._documents.paths import Path, spell
from trainops._k8s.quantities import parse_quantity
from trainops._schema.builtin_cel import Breach
from trainops._schema.formats import INTEGER_BITS, TEXT_FORMATS
from trainops._schema.walker import Flaw, identity_of
from trainops._text import did_you_mean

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
_UNITS = {"Length": "character", "Items": "item", "Properties": "field"}
_CHOICES = {"allOf": "all", "anyOf": "at least one", "oneOf": "exactly one", "not": "none"}


def subject(path: Path) -> str:
    """What to call the value at `path` in a sentence."""
    if not path:
        return "the object"
    return f"an item of {subject(path[:-1])}" if isinstance(path[-1], int) else f"`{path[-1]}`"


def shown(value: Any) -> str:
    if isinstance(value, dict | list):
        return "a map" if isinstance(value, dict) else "a list"
    text = json.dumps(value, ensure_ascii=False)
    return text if len(text) <= 60 else f'{text[:56]}..."'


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
            empty = {"object": ", or write `{}`", "array": ", or write `[]`", "string": ', or write `""`'}
            remedy = f"give it {_EXPECTED[flaw.node.type]}, or remove it{empty.get(flaw.node.type, '')}"
            return Breach("wrong-type", f"{name} has no value", remedy)
        case "dropped":
            message = f"the API server drops `{flaw.detail}` without a word, since {name} has no fields"
            remedy = "set it on the TrainJob, as `spec.trainer.numProcPerNode`"
            remedy = remedy if flaw.detail == "numProcPerNode" else "remove it"
            return Breach("dropped-field", message, remedy, (flaw.detail,), True)
        case "missing":
            return Breach("missing-field", f"{name} needs `{flaw.detail}`", _how_to_add(flaw))
        case "duplicate":
            return _duplicate(flaw, name)
        case "quantity":
            return _bad_quantity(flaw.value, name)
        case "format":
            return _bad_format(flaw, name)
        case _:
            return Breach("invalid-value", *_beyond_limit(flaw, name))


def _wrong_type(flaw: Flaw, name: str) -> Breach:
    value, expected = flaw.value, flaw.node.type
    remedy = f"write {_EXPECTED[expected]}"
    if expected == "string" and isinstance(value, bool):
        remedy = "quote it: unquoted, words such as true, yes, no, on, off, y and n are booleans"
    elif expected == "string" and isinstance(value, int | float):
        remedy = "quote it"
    elif expected == "string" and isinstance(value, dict) and len(value) == 1:
        remedy = "quote it, if it is text that contains `: ` or starts with `{`"
    elif expected == "array":
        remedy = (
            "start each item with `- `" if isinstance(value, dict) else "write each item on its own line, after `- `"
        )
    elif expected == "object" and isinstance(value, list):
        remedy = "write `key: value` lines, without `- `"
    elif isinstance(value, str) and re.fullmatch("true|false" if expected == "boolean" else r"-?[0-9]+", value):
        remedy = remedy if expected == "object" else "remove the quotes"
    found = f"the string {shown(value)}" if isinstance(value, str) else shown(value)
    return Breach("wrong-type", f"{name} must be {_EXPECTED[expected]}, and is {found}", remedy)


def _how_to_add(flaw: Flaw) -> str:
    field = flaw.node.fields.get(flaw.detail)
    if field and field.limits and "enum" in field.limits:
        return f"add `{flaw.detail}`: {_alternatives(field.limits['enum'])}"
    return f"add `{spell((flaw.detail, *field.required[:1])) if field else flaw.detail}`"


def _duplicate(flaw: Flaw, name: str) -> Breach:
    keys, (first, second) = flaw.node.list_keys, flaw.detail
    if not keys:
        return Breach("duplicate-item", f"{name} lists {shown(flaw.value[second])} twice", "remove one", (second,))
    parts = zip(keys, identity_of(flaw.node, flaw.value[second]), strict=True)
    message = f"{name} has two items with {' and '.join(f'`{key}: {part}`' for key, part in parts)}"
    remedy = f"merge this one with item {first + 1}, or give it another `{keys[0]}`"
    if flaw.path[-1:] == ("volumeMounts",) and keys == ("name",):
        remedy = "a patch can mount a volume once in a container: declare a second volume, or mount it in the runtime"
    return Breach("duplicate-item", message, remedy, (second, keys[0]))


def _bad_quantity(value: Any, name: str) -> Breach:
    if isinstance(value, float):
        message = f"{name} is the unquoted fraction {value}, which a custom resource does not accept"
        return Breach("invalid-quantity", message, f'write "{value}" in quotes, or {parse_quantity(value)}')
    remedy = "write a number with an optional unit: m, k, M, G, T, or Ki, Mi, Gi, Ti"
    if match := re.fullmatch(r"\s*([0-9]+(?:\.[0-9]+)?)\s*(?:([kmgtp])(i?)(b?))?\s*", value, re.IGNORECASE):
        number, prefix, binary, byte = match.groups("")
        unit = f"{prefix.upper()}i" if prefix and (binary or byte or prefix not in "mkMGTP") else prefix
        remedy = f"did you mean `{number}{unit}`?"
    return Breach("invalid-quantity", f"{name} is {shown(value)}, which is not a quantity", remedy)


def _bad_format(flaw: Flaw, name: str) -> Breach:
    if bits := INTEGER_BITS.get(flaw.node.format):
        bound = f"at most {(1 << bits) - 1}" if flaw.value > 0 else f"at least {-(1 << bits)}"
        return Breach("invalid-value", f"{name} must be {bound}, and is {flaw.value}", "use a number in range")
    form = TEXT_FORMATS[flaw.node.format][1]
    if flaw.node.format == "byte":  # the value may be a secret, so it is not repeated
        return Breach("invalid-value", f"{name} must be {form}", "encode it; a Secret takes plain text in `stringData`")
    return Breach("invalid-value", f"{name} must be {form}, and is {shown(flaw.value)}", "write it in that form")


def _alternatives(values: list[Any]) -> str:
    *others, last = [f"`{value}`" for value in values if value != ""] or ['""']
    return f"{', '.join(others)} or {last}" if others else last


def _beyond_limit(flaw: Flaw, name: str) -> tuple[str, str]:
    keyword, value, limits = flaw.detail, flaw.value, flaw.node.limits or {}
    if keyword in _CHOICES:
        forms = [" and ".join(option.required) for option in limits["choices"][keyword]]
        if all(forms):
            return f"{name} must have {_CHOICES[keyword]} of {_alternatives(forms)}", "add or remove fields to fit"
        return f"{name} must fit {_CHOICES[keyword]} of the forms in its CRD", f"see `{keyword}` in the CRD's schema"
    limit = limits[keyword]
    if keyword == "enum":
        remedy = did_you_mean(str(value), map(str, limit), "use an allowed value")
        return f"{name} must be {_alternatives(limit)}, and is {shown(value)}", remedy
    if keyword == "pattern":
        return f"{name} must match `{limit}`, and is {shown(value)}", "change it to fit the pattern"
    if keyword == "multipleOf":
        return f"{name} must be a multiple of {limit}, and is {value}", "round it"
    if keyword == "minimum":
        bound = "more than" if limits.get("exclusiveMinimum") else "at least"
        return f"{name} must be {bound} {limit}, and is {value}", "raise it"
    if keyword == "maximum":
        bound = "less than" if limits.get("exclusiveMaximum") else "at most"
        return f"{name} must be {bound} {limit}, and is {value}", "lower it"
    amount = f"{limit} {_UNITS[keyword[3:]]}{'s' * (limit != 1)}"
    if keyword.startswith("max"):
        return f"{name} may have {amount}, and has {len(value)}", f"shorten it by {max(len(value) - limit, 1)}"
    return f"{name} must have at least {amount}" + (f", and has {len(value)}" if value else ""), "fill it in"


def slip_of(word: str, choices: Iterable[str], edits: int = 1) -> str | None:
    """The choice that differs only in case, by two swapped letters, or in one run of at most `edits` letters."""
    for choice in sorted(choices):
        one, other = word.lower(), choice.lower()
        start = _shared_length(one, other)
        one, other = one[start:][::-1], other[start:][::-1]
        end = _shared_length(one, other)
        one, other = one[end:], other[end:]
        # A first letter tells kinds such as MXJob and TFJob apart.
        if (start or not one + other) and (
            max(len(one), len(other)) <= edits or (len(one) == 2 and one == other[::-1])
        ):
            return choice
    return None


def _shared_length(one: str, other: str) -> int:
    differing = (index for index, (own, theirs) in enumerate(zip(one, other, strict=False)) if own != theirs)
    return next(differing, min(len(one), len(other)))
