"""What the API server checks about literals once it knows the types."""

from __future__ import annotations

from collections.abc import Iterator

from trainops._cel.checker import Checker
from trainops._cel.errors import CelCompileError, CelError
from trainops._cel.functions import dispatcher, regex
from trainops._cel.functions.formatting import VERB_TYPES, verbs_in
from trainops._cel.tree import Call, Constant, Item, ListLiteral, MapLiteral, Node, children, walk
from trainops._cel.types import DYN, StaticType
from trainops._text import counted

_CONVERSIONS = ("int", "uint", "double", "bool", "string", "duration", "timestamp")
_PATTERN_TAKERS = ("matches", "find", "findAll")


def check_arguments(root: Node, checker: Checker) -> None:
    """Tries the conversions, patterns and templates that are literals. Raises CelCompileError."""
    for call in walk(root):
        if not isinstance(call, Call):
            continue
        try:
            match call.arguments:
                case [Constant() as literal] if call.function in _CONVERSIONS:
                    dispatcher(call.function)(literal.value)
                case [_, Constant(value=str(pattern)) as literal, *_] if call.function in _PATTERN_TAKERS:
                    regex.compiled(pattern)
                case [Constant(value=str(template)) as literal, ListLiteral() as values] if call.function == "format":
                    _check_template(template, [checker.type_of(item.value) for item in values.items])
        except CelError as error:
            raise CelCompileError(str(error), literal.offset) from None


def _check_template(template: str, arguments: list[StaticType]) -> None:
    verbs = verbs_in(template)
    if len(verbs) != len(arguments):
        raise CelError(f"`format` has {counted(len(verbs), 'clause')} for {counted(len(arguments), 'argument')}")
    for verb, argument in zip(verbs, arguments, strict=True):
        if verb not in VERB_TYPES:
            raise CelError(f"`format` has no clause `%{verb}`")
        if argument != DYN and argument.name not in VERB_TYPES[verb]:
            raise CelError(f"`%{verb}` does not format a value of type {argument}")


def check_items_are_alike(node: Node, checker: Checker) -> None:
    """Kubernetes wants one type for the items of a list, and one each for a map's keys and values."""
    if isinstance(node, Call) and node.function == "format":
        return
    for group in _item_groups(node):
        types = [_item_type(item, checker) for item in group]
        for item, static in zip(group, types, strict=True):
            if static != types[0]:
                raise _mixed_types(item.value, types[0], static)
    for child in children(node):
        check_items_are_alike(child, checker)


def _item_groups(node: Node) -> Iterator[tuple[Item, ...]]:
    if isinstance(node, MapLiteral):
        yield tuple(Item(key, is_optional=False) for key in node.keys)
    if isinstance(node, ListLiteral | MapLiteral):
        yield node.items


def _item_type(item: Item, checker: Checker) -> StaticType:
    static = checker.type_of(item.value)
    if item.is_optional and static.parameters:
        (static,) = static.parameters
    return static


def _mixed_types(item: Node, first: StaticType, other: StaticType) -> CelCompileError:
    help = f"they are {first} and {other}: wrap each of them in `dyn(...)`"
    if DYN in (first, other):
        help = "a field's type is unknown, so wrap the other items in `dyn(...)`"
    return CelCompileError("the items of a list or map must be of one type", item.offset, help)
