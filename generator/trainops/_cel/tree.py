"""The syntax tree of a checked expression, read from the protocol buffer that cel-expr-python writes.

The field numbers are those of `cel.expr.CheckedExpr`. Macros such as `all` and `map` have become loops by then.
"""

from __future__ import annotations

import struct
from collections.abc import Iterator
from typing import Any, Literal, NamedTuple

from trainops._cel.errors import CelCompileError
from trainops._cel.values import Uint

_Message = dict[int, list[Any]]


class Node(NamedTuple):
    """
    | kind        | value                                  | children                            |
    | constant    | itself                                 |                                     |
    | name        | the name                               |                                     |
    | select, has | the field                              | the operand                         |
    | call        | the function's name                    | the receiver, if any, and arguments |
    | list, map   | indexes of the optional items, entries | items; or key, value, key, ...      |
    | loop        | names: the accumulator, the item's     | range, start, step, result          |
    """

    kind: Literal["constant", "name", "select", "has", "call", "list", "map", "loop"]
    value: Any
    children: tuple[Node, ...]
    id: int

    def walk(self) -> Iterator[Node]:
        yield self
        for child in self.children:
            yield from child.walk()

    def spelling(self) -> str | None:
        """`object.spec.replicas`, if the node is such a chain of fields."""
        if self.kind == "select" and (operand := self.children[0].spelling()):
            return f"{operand}.{self.value}"
        return self.value if self.kind == "name" else None


class Tree:
    def __init__(self, serialized: bytes) -> None:
        self._checked = _fields(_fields(serialized)[2][0])
        self.root = _node(self._checked[4][0])

    def offset(self, node: Node) -> int:
        """How many characters of the source come before the node."""
        entries = map(_fields, _fields(self._checked[5][0]).get(4, ()))
        return next((_one(entry, 2, 0) for entry in entries if entry[1][0] == node.id), 0)


def _node(data: bytes) -> Node:
    expression = _fields(data)
    id = _one(expression, 2, 0)
    number = max(expression)
    part = _fields(expression[number][0])
    match number:
        case 3:
            return Node("constant", _constant(part), (), id)
        case 4:
            return Node("name", _text(part, 1), (), id)
        case 5:
            return Node("has" if _one(part, 3, 0) else "select", _text(part, 2), _nodes(part, 1), id)
        case 6:
            return Node("call", _text(part, 2), _nodes(part, 1, 3), id)
        case 7:
            return Node("list", frozenset(_varints(_one(part, 2, b""))), _nodes(part, 1), id)
        case 8:
            if 1 in part:
                raise CelCompileError(f"trainops cannot build a `{_text(part, 1)}` from its fields")
            entries = [_fields(entry) for entry in part.get(2, ())]
            optional = frozenset(index for index, entry in enumerate(entries) if _one(entry, 5, 0))
            return Node("map", optional, tuple(node for entry in entries for node in _nodes(entry, 3, 4)), id)
        case _:
            names = tuple(_text(part, number) for number in (3, 1, 8) if number in part)
            return Node("loop", names, _nodes(part, 2, 4, 6, 7), id)


def _constant(constant: _Message) -> Any:
    ((number, (value,)),) = constant.items()
    match number:
        case 1:
            return None
        case 2:
            return bool(value)
        case 3:
            return value - 2**64 if value >= 2**63 else value
        case 4:
            return Uint(value)
        case 5:
            return struct.unpack("<d", value)[0]
        case 6:
            return value.decode()
        case _:
            return value


def _nodes(message: _Message, *numbers: int) -> tuple[Node, ...]:
    return tuple(_node(data) for number in numbers for data in message.get(number, ()))


def _one(message: _Message, number: int, default: Any) -> Any:
    return message[number][0] if number in message else default


def _text(message: _Message, number: int) -> str:
    return bytes.decode(_one(message, number, b""))


def _fields(data: bytes) -> _Message:
    message: _Message = {}
    at = 0
    while at < len(data):
        tag, at = _varint(data, at)
        value: int | bytes
        if tag & 7 == 0:
            value, at = _varint(data, at)
        else:
            size, at = (8, at) if tag & 7 == 1 else _varint(data, at)
            value, at = data[at : at + size], at + size
        message.setdefault(tag >> 3, []).append(value)
    return message


def _varints(data: bytes) -> Iterator[int]:
    at = 0
    while at < len(data):
        value, at = _varint(data, at)
        yield value


def _varint(data: bytes, at: int) -> tuple[int, int]:
    value = shift = 0
    while data[at] & 0x80:
        value |= (data[at] & 0x7F) << shift
        at, shift = at + 1, shift + 7
    return value | data[at] << shift, at + 1
