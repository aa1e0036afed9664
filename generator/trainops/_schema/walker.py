"""Compares a value with its schema. This is the hottest code there is, so it words nothing and builds no path until
it has found something."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, Literal, NamedTuple

from trainops._documents.identity_cache import remember
from trainops._documents.paths import Json, Path
from trainops._schema.builtin_cel import built_in_rule
from trainops._schema.formats import fits_format, is_quantity, matches
from trainops._schema.nodes import Node

What = Literal["type", "null", "unknown", "dropped", "missing", "duplicate", "quantity", "format", "limit", "rule"]

_CLASSES: dict[str, tuple[type, ...]] = {
    "object": (),
    "array": (),
    "string": (str,),
    "integer": (int,),
    "number": (int, float),
    "boolean": (bool,),
    "int-or-string": (int, str),
    "quantity": (int, float, str),
}


class Flaw(NamedTuple):
    """Something wrong with `value`, whose schema is `node`."""

    what: What
    node: Node
    value: Any
    detail: Any = None  # the key, the two indexes, the limit's keyword, or a rule's Breach
    path: Path = ()

    @property
    def blocks_rules(self) -> bool:
        """Rules may take for granted that a value has the declared types and the required fields."""
        return self.what in ("type", "null", "missing", "quantity", "format")


def flaws_in(node: Node, value: Any) -> list[Flaw] | None:
    given = type(value)
    if given is dict and node.type == "object":
        found = None
        fields = node.fields
        for key, item in value.items():
            child = fields.get(key) or node.values
            if child is None:
                if not node.open:
                    found = _add(found, Flaw("unknown" if fields else "dropped", node, value, key))
            elif type(item) is not child.plain and id(item) not in child.flawless and (inner := flaws_in(child, item)):
                found = _add_below(found, key, inner)
        for key in node.required:
            if value.get(key) is None and _lacks(node, value, key):
                found = _add(found, Flaw("missing", node, value, key))
    elif given is list and node.type == "array":
        found = _in_list(node, value)
    elif what := _scalar_flaw(node, value):
        return [Flaw(what, node, value)]
    elif value is None:
        return None
    else:
        found = None
    if node.limits or node.rules:
        found = _refine(node, value, found)
    # Most maps lie on the way to an edit, and are never seen again.
    return found if found or given is dict else remember(node.flawless, value, None)


def _add(found: list[Flaw] | None, flaw: Flaw) -> list[Flaw]:
    found = found or []
    found.append(flaw)
    return found


def _add_below(found: list[Flaw] | None, step: str | int, inner: list[Flaw]) -> list[Flaw]:
    found = found or []
    found.extend(flaw._replace(path=(step, *flaw.path)) for flaw in inner)
    return found


def _lacks(node: Node, value: Json, key: str) -> bool:
    """Whether an absent or null field counts as missing. A null that is refused is a flaw already."""
    field = node.fields.get(key)
    return field is None or (field.default is None and (key not in value or field.null_is_absent))


def _scalar_flaw(node: Node, value: Any) -> What | None:
    if node.type == "any":
        return None
    if value is None:
        return None if node.nullable or node.default is not None else "null"
    if isinstance(value, float) and value.is_integer() and abs(value) < 1 << 63:
        value = int(value)  # which is what reaches the server
    if not isinstance(value, _CLASSES[node.type]) or (isinstance(value, bool) and node.type != "boolean"):
        return "type"
    if node.type == "quantity":
        return None if is_quantity(value, in_crd=bool(node.format)) else "quantity"
    return "format" if node.format and not fits_format(node.format, value) else None


def _in_list(node: Node, items: list[Any]) -> list[Flaw] | None:
    found = None
    child = node.items
    if child is None:
        return None
    plain, flawless = child.plain, child.flawless
    for index, item in enumerate(items):
        if type(item) is not plain and id(item) not in flawless and (inner := flaws_in(child, item)):
            found = _add_below(found, index, inner)
    if not (node.list_keys or node.unique):
        return found
    if child.nullable and None in items:
        found = _add(found, Flaw("null", child, None, path=(items.index(None),)))
    for key in node.list_keys:
        if key not in child.required and key not in child.defaults:
            for index, item in enumerate(items):
                if type(item) is dict and item.get(key) is None and _lacks(child, item, key):
                    found = _add(found, Flaw("missing", child, item, key, (index,)))
    if len(items) > 1:
        first: dict[Any, int] = {}
        for index, item in enumerate(items):
            identity = identity_of(node, item)
            if identity is not None and first.setdefault(identity, index) != index:
                found = _add(found, Flaw("duplicate", node, items, (first[identity], index)))
    return found


def identity_of(node: Node, item: Any) -> Any:
    """What tells an item of a keyed list or a set from the others. None if the item is too broken to say."""
    if not node.list_keys:
        return None if item is None else repr(item)
    if not isinstance(item, dict) or node.items is None:
        return None
    identity = []
    for key in node.list_keys:
        part = item.get(key)
        if part is None:
            part = node.items.defaults.get(key)
        if not isinstance(part, (str, int, float)):
            return None
        identity.append(part)
    return tuple(identity)


def _refine(node: Node, value: Any, found: list[Flaw] | None) -> list[Flaw] | None:
    if node.limits:
        for keyword in _broken_limits(node, node.limits, value):
            return _add(found, Flaw("limit", node, value, keyword))  # one for a value is enough
    if node.rules and not (found and any(flaw.blocks_rules for flaw in found)):
        for rule in node.rules:
            for breach in built_in_rule(rule)(value):
                found = _add(found, Flaw("rule", node, value, breach))
    return found


def _broken_limits(node: Node, limits: Json, value: Any) -> Iterator[str]:
    if "enum" in limits and value not in limits["enum"]:
        yield "enum"
    if isinstance(value, str | list | dict):
        measure = "Length" if isinstance(value, str) else "Items" if isinstance(value, list) else "Properties"
        size = len({**node.defaults, **value} if isinstance(value, dict) else value)
        if size > limits.get("max" + measure, size):
            yield "max" + measure
        if size < limits.get("min" + measure, size):
            yield "min" + measure
        if "pattern" in limits and isinstance(value, str) and not matches(limits["pattern"], value):
            yield "pattern"
    elif not isinstance(value, bool):
        if value < limits.get("minimum", value) or (limits.get("exclusiveMinimum") and value == limits.get("minimum")):
            yield "minimum"
        if value > limits.get("maximum", value) or (limits.get("exclusiveMaximum") and value == limits.get("maximum")):
            yield "maximum"
        if limits.get("multipleOf") and round(value / limits["multipleOf"], 9) % 1:
            yield "multipleOf"
    if "choices" in limits:
        yield from _broken_choices(limits["choices"], value)


def _broken_choices(choices: dict[str, list[Node]], value: Any) -> Iterator[str]:
    for keyword, options in choices.items():
        fitting = sum(not flaws_in(option, value) for option in options)
        if not {"allOf": fitting == len(options), "anyOf": fitting, "oneOf": fitting == 1, "not": not fitting}[keyword]:
            yield keyword
