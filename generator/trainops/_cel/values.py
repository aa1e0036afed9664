"""CEL's values. Those of a document stand for themselves; the rest have a class here or beside their functions."""

from __future__ import annotations

from collections.abc import Callable, Container
from typing import Any, NamedTuple

from trainops._cel.errors import CelError, CelUnknown, spend


class Uint(int):
    """An unsigned integer, which CEL does not mix with signed ones."""


class Optional(NamedTuple):
    present: bool
    value: Any = None


class Duration(NamedTuple):
    nanos: int


class Timestamp(NamedTuple):
    nanos: int  # since 1970 in UTC


class Type(NamedTuple):
    name: str


class Lazy(dict[str, Any]):
    """A map in which each of `names` is worked out by `make` when it is first read, and so may fail only then.

    With None for `names`, any name is.
    """

    __slots__ = ("_failures", "_make", "_names")

    def __init__(self, names: Container[str] | None, make: Callable[[str], Any]) -> None:
        self._names, self._make = names, make
        self._failures: dict[str, CelError] = {}

    def __contains__(self, name: object) -> bool:
        return self._names is None or name in self._names or super().__contains__(name)

    def __missing__(self, name: str) -> Any:
        if name not in self:
            raise KeyError(name)
        if name in self._failures:  # or variables that each use the one before twice would take exponential time
            raise self._failures[name].with_traceback(None)
        try:
            value = self[name] = self._make(name)
        except CelError as error:
            self._failures[name] = error
            raise
        return value


def partly_known(known: dict[str, Any], unknown: Container[str], title: str) -> Lazy:
    """A map with further fields, whose values only a cluster knows."""

    def refuse(name: str) -> Any:
        raise CelUnknown(f"`{title}.{name}`")

    fields = Lazy(unknown, refuse)
    fields.update(known)
    return fields


NONE = Optional(False)

TYPE_NAMES: dict[type, str] = {
    type(None): "null_type",
    bool: "bool",
    int: "int",
    Uint: "uint",
    float: "double",
    str: "string",
    bytes: "bytes",
    list: "list",
    dict: "map",
    Lazy: "map",
    Optional: "optional_type",
    Duration: "google.protobuf.Duration",
    Timestamp: "google.protobuf.Timestamp",
    Type: "type",
}
_NUMBERS = (int, Uint, float)
_ORDERED = (*_NUMBERS, bool, str, bytes, Duration, Timestamp)


def type_name(value: Any) -> str:
    return TYPE_NAMES.get(type(value)) or type(value).__name__


def checked_int(value: int) -> int:
    if not -(2**63) <= value < 2**63:
        raise CelError("integer overflow")
    return value


def checked_uint(value: int) -> Uint:
    if not 0 <= value < 2**64:
        raise CelError("unsigned integer overflow")
    return Uint(value)


def quotient(left: int, right: int) -> int:
    """Rounded towards zero, where Python rounds down."""
    if right == 0:
        raise CelError("division by zero")
    size = abs(left) // abs(right)
    if (left < 0) != (right < 0):
        return -size
    return size


def equal(left: Any, right: Any) -> bool:
    """Unlike Python's, this never takes `true` for 1."""
    kind = type(left)
    if isinstance(left, dict) and isinstance(right, dict):
        spend(len(left))
        return left.keys() == right.keys() and all(equal(value, right[key]) for key, value in left.items())
    if kind is not type(right):
        return kind in _NUMBERS and type(right) in _NUMBERS and left == right
    if kind is list:
        spend(len(left))
        return len(left) == len(right) and all(map(equal, left, right))
    if kind is Optional:
        return left.present == right.present and equal(left.value, right.value)
    if kind is str and len(left) > 1000:
        spend(len(left) // 1000)
    return left == right  # type: ignore[no-any-return]


def compare(left: Any, right: Any) -> int:
    """-1, 0 or 1."""
    kind = type(left)
    are_numbers = kind in _NUMBERS and type(right) in _NUMBERS
    if kind not in _ORDERED or not (are_numbers or kind is type(right)):
        raise CelError(f"{type_name(left)} cannot be compared with {type_name(right)}")
    if kind in (str, bytes):
        spend(len(left) // 1000)
    if left != left or right != right:
        raise CelError("NaN cannot be ordered")
    return (left > right) - (left < right)  # type: ignore[no-any-return]


def holds(items: list[Any], wanted: Any) -> bool:
    spend(len(items))
    if type(wanted) is str and len(wanted) <= 1000:  # the common case, at Python's own speed
        return wanted in items
    return any(equal(item, wanted) for item in items)
