"""Compares a value with its schema. This is the hottest code there is, so it words nothing and builds no path until
it has found something."""

from __future__ import annotations

from typing import Any, Literal, NamedTuple

from trainops._documents.identity_cache import remember
from trainops._documents.paths import Json, Path
from trainops._schema.builtin_cel import RULES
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
    """None if there are none. Maps are walked in here, since one more call for each would slow every run."""
    found = None
    given = type(value)
    if given is dict and node.type == "object":
        fields = node.fields
        for key, item in value.items():
            child = fields.get(key) or node.values
            if child is None:
                found = _add_undeclared(found, node, value, key)
            elif type(item) is not child.plain and id(item) not in child.flawless:
                inner = flaws_in(child, item)
                if inner:
                    found = _add_below(found, key, inner)
        for key in node.required:
            if value.get(key) is None:
                found = _add_if_missing(found, node, value, key)
    elif given is list and node.type == "array":
        found = _in_list(node, value)
    elif what := _scalar_flaw(node, value):
        return [Flaw(what, node, value)]
    elif value is None:
        return None
    if node.limits or node.rules:
        found = _refine(node, value, found)
    # Most maps lie on the way to an edit, and are never seen again, so they are not worth remembering.
    if found is None and given is not dict:
        remember(node.flawless, value, None)
    return found


def _add(found: list[Flaw] | None, flaw: Flaw) -> list[Flaw]:
    found = found or []
    found.append(flaw)
    return found


def _add_below(found: list[Flaw] | None, step: str | int, inner: list[Flaw]) -> list[Flaw]:
    found = found or []
    found.extend(flaw._replace(path=(step, *flaw.path)) for flaw in inner)
    return found


def _add_undeclared(found: list[Flaw] | None, node: Node, value: Json, key: str) -> list[Flaw] | None:
    if node.open:
        return found
    what: What = "unknown" if node.fields else "dropped"
    return _add(found, Flaw(what, node, value, key))


def _add_if_missing(found: list[Flaw] | None, node: Node, value: Json, key: str, path: Path = ()) -> list[Flaw] | None:
    """For a field that is absent or null."""
    field = node.fields.get(key)
    if field is not None:
        if field.default is not None:
            return found
        if key in value and not field.null_is_absent:
            return found  # a null that is refused is a flaw already
    return _add(found, Flaw("missing", node, value, key, path))


def _scalar_flaw(node: Node, value: Any) -> What | None:
    if node.type == "any":
        return None
    if value is None:
        if node.nullable or node.default is not None:
            return None
        return "null"
    if isinstance(value, float) and value.is_integer() and abs(value) < 1 << 63:
        value = int(value)  # which is what reaches the server
    if not isinstance(value, _CLASSES[node.type]) or (isinstance(value, bool) and node.type != "boolean"):
        return "type"
    if node.type == "quantity":
        if not is_quantity(value, in_crd=bool(node.format)):
            return "quantity"
    elif node.format and not fits_format(node.format, value):
        return "format"
    return None


def _in_list(node: Node, items: list[Any]) -> list[Flaw] | None:
    child = node.items
    if child is None:
        return None
    found = None
    plain, flawless = child.plain, child.flawless
    for index, item in enumerate(items):
        if type(item) is not plain and id(item) not in flawless:
            inner = flaws_in(child, item)
            if inner:
                found = _add_below(found, index, inner)
    if node.list_keys or node.unique:
        return _add_identity_flaws(found, node, child, items)
    return found


def _add_identity_flaws(found: list[Flaw] | None, node: Node, child: Node, items: list[Any]) -> list[Flaw] | None:
    """In a keyed list or a set, each item needs an identity, and one of its own."""
    if child.nullable and None in items:
        found = _add(found, Flaw("null", child, None, path=(items.index(None),)))
    for key in node.list_keys:
        if key in child.required or key in child.defaults:
            continue
        for index, item in enumerate(items):
            if type(item) is dict and item.get(key) is None:
                found = _add_if_missing(found, child, item, key, (index,))
    if len(items) > 1:
        first_index: dict[Any, int] = {}
        for index, item in enumerate(items):
            identity = identity_of(node, item)
            if identity is not None and first_index.setdefault(identity, index) != index:
                found = _add(found, Flaw("duplicate", node, items, (first_index[identity], index)))
    return found


def identity_of(node: Node, item: Any) -> Any:
    """What tells an item of a keyed list or a set from the others. None if the item is too broken to say."""
    if item is None:
        return None
    if not node.list_keys:
        return repr(item)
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
        keyword = _broken_limit(node, node.limits, value)
        if keyword:
            return _add(found, Flaw("limit", node, value, keyword))
    if node.rules and not (found and any(flaw.blocks_rules for flaw in found)):
        for rule in node.rules:
            for breach in RULES[rule](value):
                found = _add(found, Flaw("rule", node, value, breach))
    return found


def _broken_limit(node: Node, limits: Json, value: Any) -> str | None:
    """The keyword of the first limit that the value breaks. One for a value is enough."""
    if "enum" in limits and value not in limits["enum"]:
        return "enum"
    broken = None
    if isinstance(value, str):
        broken = _broken_size(limits, len(value), "minLength", "maxLength")
        if broken is None and "pattern" in limits and not matches(limits["pattern"], value):
            broken = "pattern"
    elif isinstance(value, list):
        broken = _broken_size(limits, len(value), "minItems", "maxItems")
    elif isinstance(value, dict):
        broken = _broken_size(limits, len(node.defaults | value), "minProperties", "maxProperties")
    elif not isinstance(value, bool):
        broken = _broken_bound(limits, value)
    if broken is None and "choices" in limits:
        return _broken_choice(limits["choices"], value)
    return broken


def _broken_size(limits: Json, size: int, least: str, most: str) -> str | None:
    if size > limits.get(most, size):
        return most
    if size < limits.get(least, size):
        return least
    return None


def _broken_bound(limits: Json, number: float) -> str | None:
    minimum, maximum = limits.get("minimum"), limits.get("maximum")
    if minimum is not None and (number < minimum or (number == minimum and limits.get("exclusiveMinimum"))):
        return "minimum"
    if maximum is not None and (number > maximum or (number == maximum and limits.get("exclusiveMaximum"))):
        return "maximum"
    if limits.get("multipleOf") and round(number / limits["multipleOf"], 9) % 1:
        return "multipleOf"
    return None


def _broken_choice(choices: dict[str, list[Node]], value: Any) -> str | None:
    for keyword, options in choices.items():
        fitting = sum(not flaws_in(option, value) for option in options)
        holds = {"allOf": fitting == len(options), "anyOf": fitting > 0, "oneOf": fitting == 1, "not": fitting == 0}
        if not holds[keyword]:
            return keyword
    return None
