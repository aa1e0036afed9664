"""The syntax tree of an expression. A node's `offset` counts the characters of the source before it."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple


class Constant(NamedTuple):
    offset: int
    value: object


class Name(NamedTuple):
    offset: int
    name: str


class Select(NamedTuple):
    """`operand.field`, or `operand.?field`."""

    offset: int
    operand: Node
    field: str
    is_optional: bool = False


class Has(NamedTuple):
    """`has(operand.field)`"""

    offset: int
    operand: Node
    field: str


class Call(NamedTuple):
    """A method's receiver is its first argument. Operators are named as CEL names them: `_+_`, `_[_]`, `@in`."""

    offset: int
    function: str
    arguments: tuple[Node, ...]
    is_method: bool = False


class Item(NamedTuple):
    """Of a list or map literal. One marked `?` is an optional value, and is left out if it is empty."""

    value: Node
    is_optional: bool


class ListLiteral(NamedTuple):
    offset: int
    items: tuple[Item, ...]


class MapLiteral(NamedTuple):
    offset: int
    keys: tuple[Node, ...]
    items: tuple[Item, ...]


class Macro(NamedTuple):
    """`operand.name(variables, condition, body)`: `all`, `map` and the other forms that bind variables."""

    offset: int
    name: str
    operand: Node
    variables: tuple[str, ...]
    condition: Node | None
    body: Node


Node = Constant | Name | Select | Has | Call | ListLiteral | MapLiteral | Macro


def children(node: Node) -> list[Node]:
    match node:
        case Select() | Has():
            return [node.operand]
        case Call():
            return list(node.arguments)
        case ListLiteral():
            return [item.value for item in node.items]
        case MapLiteral():
            return [*node.keys, *(item.value for item in node.items)]
        case Macro():
            return [part for part in (node.operand, node.condition, node.body) if part is not None]
    return []


def walk(node: Node) -> Iterator[Node]:
    yield node
    for child in children(node):
        yield from walk(child)


def spelling(node: Node) -> str | None:
    """`object.spec.replicas`, if the node is such a chain of fields."""
    fields = []
    while isinstance(node, Select) and not node.is_optional:
        fields.append(node.field)
        node = node.operand
    if not isinstance(node, Name):
        return None
    return ".".join([node.name, *reversed(fields)])


def free_names(node: Node, parent: Node | None = None) -> Iterator[tuple[str, Node | None]]:
    """Each use of a name that no macro binds, with the node around it."""
    if isinstance(node, Name):
        yield node.name, parent
    for child in children(node):
        bound: tuple[str, ...] = ()
        if isinstance(node, Macro) and child is not node.operand:
            bound = node.variables
        yield from ((name, around) for name, around in free_names(child, node) if name not in bound)
