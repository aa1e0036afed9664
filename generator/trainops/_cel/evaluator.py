"""Turning a syntax tree into closures that work on documents in place."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any

from trainops._cel.errors import CelError, CelLimitError, CelUnknown, spend
from trainops._cel.functions import dispatcher
from trainops._cel.tree import Node
from trainops._cel.values import NONE, TYPE_NAMES, Optional, Type, Uint, equal, type_name

# A map or list, and the key or index that was looked up in it.
Read = tuple[Any, Any]


class Frame:
    """The state of one evaluation. `reads`, if not None, gathers the look-ups that decided the result, in order."""

    __slots__ = ("bindings", "locals", "reads")

    def __init__(self, bindings: dict[str, Any], reads: list[Read] | None) -> None:
        self.bindings, self.reads = bindings, reads
        self.locals: dict[int, Any] = {}


Run = Callable[[Frame], Any]
Scope = dict[str, int]  # the variables of the loops around a node, and their keys in `Frame.locals`

_ABSENT = object()


def build(node: Node, scope: Scope) -> Run:
    if node.kind == "constant":
        value = node.value
        return lambda frame: value
    if node.kind == "name":
        return _name(node.value, scope)
    if node.kind == "loop":
        return _loop(node, scope)
    parts = [build(child, scope) for child in node.children]
    match node.kind, node.value:
        case "select", field:
            return _select(node.children[0], parts[0], field)
        case "has", field:
            return lambda frame: _look_up(frame, parts[0](frame), field) is not _ABSENT
        case "list", optional:
            return lambda frame: [value for _, value in _given(frame, parts, optional)]
        case "map", optional:
            return lambda frame: {
                _key(parts[2 * index](frame)): value for index, value in _given(frame, parts[1::2], optional)
            }
        case "call", "_&&_" | "_||_":
            decisive = node.value == "_||_"
            return lambda frame: _decide(frame, parts, decisive)
        case "call", "_?_:_":
            return lambda frame: parts[1 if _boolean(parts[0](frame)) else 2](frame)
        case "call", "_[_]":
            return lambda frame: _index(frame, node.children[0], parts[0](frame), parts[1](frame))
        case "call", "_?._" | "_[?_]":
            return lambda frame: _optional(_look_up(frame, parts[0](frame), parts[1](frame)))
        case "call", "or" | "orValue":
            return _fallback(parts[0], parts[1], unwrap=node.value == "orValue")
        case "call", "_==_" | "_!=_":
            wanted = node.value == "_==_"
            return lambda frame: equal(parts[0](frame), parts[1](frame)) is wanted
    return _call(dispatcher(node.value), parts)


def _name(name: str, scope: Scope) -> Run:
    if name in scope:
        key = scope[name]
        return lambda frame: frame.locals[key]
    if name in TYPE_NAMES.values():
        return lambda frame: Type(name)

    def variable(frame: Frame) -> Any:
        try:
            return frame.bindings[name]
        except KeyError:
            raise CelError(f"`{name}` has no value") from None

    return variable


def _call(function: Callable[..., Any], arguments: list[Run]) -> Run:
    if len(arguments) == 2:
        first, second = arguments
        return lambda frame: function(first(frame), second(frame))
    return lambda frame: function(*[argument(frame) for argument in arguments])


def _select(operand: Node, run: Run, field: str) -> Run:
    def select(frame: Frame) -> Any:
        holder = run(frame)
        if type(holder) is dict and field in holder and frame.reads is None:
            return holder[field]
        return _index(frame, operand, holder, field)

    return select


def _index(frame: Frame, operand: Node, holder: Any, key: Any) -> Any:
    value = _look_up(frame, holder, key)
    if type(holder) is Optional:
        return _optional(value)
    if value is not _ABSENT:
        return value
    spend(len(key) // 100 if isinstance(key, str) else 0)
    what = f"`{spelling}`" if (spelling := operand.spelling()) else "the value"
    if isinstance(holder, dict):
        raise CelError(f"{what} has no field `{key}`")
    if isinstance(holder, list):
        raise CelError(f"{what} has no item {key}, as its size is {len(holder)}")
    raise CelError(f"{what} is {'null' if holder is None else f'of type {type_name(holder)}'}, and has no `{key}`")


def _look_up(frame: Frame, holder: Any, key: Any) -> Any:
    if type(holder) is Optional:
        holder = holder.value
    if isinstance(holder, dict):
        present = _key(key) in holder
    elif isinstance(holder, list):
        if type(key) not in (int, Uint) and not (type(key) is float and key.is_integer()):
            raise CelError(f"a list has no `{key}`: its items go by whole numbers")
        key = int(key)
        present = 0 <= key < len(holder)
    else:
        return _ABSENT
    if frame.reads is not None:
        frame.reads.append((holder, key))
    return holder[key] if present else _ABSENT


def _key(value: Any) -> Any:
    if not isinstance(value, str | int | float):
        raise CelError(f"the key of a map cannot be of type {type_name(value)}")
    return value


def _optional(value: Any) -> Optional:
    return NONE if value is _ABSENT else Optional(True, value)


def _as_optional(value: Any) -> Optional:
    if type(value) is not Optional:
        raise CelError(f"expected an optional value, and got {type_name(value)}")
    return value


def _boolean(value: Any) -> bool:
    if type(value) is not bool:
        raise CelError(f"expected true or false, and got {type_name(value)}")
    return value


def _given(frame: Frame, parts: list[Run], optional: frozenset[int]) -> Iterable[tuple[int, Any]]:
    """The items of a literal, without those marked `?` that have no value."""
    for index, part in enumerate(parts):
        if index not in optional:
            yield index, part(frame)
        elif (item := _as_optional(part(frame))).present:
            yield index, item.value


def _fallback(first: Run, second: Run, unwrap: bool) -> Run:
    def fallback(frame: Frame) -> Any:
        optional = _as_optional(first(frame))
        if not optional.present:
            return second(frame)
        return optional.value if unwrap else optional

    return fallback


def _decide(frame: Frame, tests: Iterable[Run], decisive: bool) -> bool:
    """`||` or `&&` over any number of tests: one decisive result outweighs the failures of the others."""
    failure = None
    for test in tests:
        try:
            if _boolean(test(frame)) is decisive:
                return decisive
        except CelLimitError:
            raise
        except CelError as error:
            if failure is None or (isinstance(error, CelUnknown) and not isinstance(failure, CelUnknown)):
                failure = error
    if failure:
        raise failure
    return not decisive


def _loop(node: Node, outer: Scope) -> Run:
    over, start, step, result = node.children
    keys = [3 * node.id + index for index in range(len(node.value))]
    scope = outer | dict(zip(node.value, keys, strict=True))
    total, first, last = keys[0], keys[1], keys[-1]
    items_of, cost = build(over, outer), sum(1 for _ in step.walk())

    def turns(frame: Frame, items: Any, run: Run) -> Iterable[Run]:
        """`run`, once for each item. A map is walked in the order of its document, where the server's is random."""
        if not isinstance(items, list | dict):
            raise CelError(f"cannot loop over {'null' if items is None else type_name(items)}")
        reads, alone = frame.reads, first == last and isinstance(items, dict)
        before = len(reads or ())
        for key, item in items.items() if isinstance(items, dict) else enumerate(items):
            spend(cost)
            frame.locals[first] = key
            frame.locals[last] = key if alone else item
            if reads is not None:
                reads.append((items, key))
            yield run
        if reads is not None:
            del reads[before:]  # no single item decided

    if step.kind == "call" and step.value in ("_&&_", "_||_"):
        test, decisive = build(step.children[1], scope), step.value == "_||_"
        return lambda frame: _decide(frame, turns(frame, items_of(frame), test), decisive)

    begin, advance, finish = build(start, outer), _step(step, scope, total), build(result, scope)
    filters = step.kind == "call" and step.value == "_?_:_"

    def fold(frame: Frame) -> Any:
        items = items_of(frame)
        frame.locals[total] = begin(frame)
        reads, kept = frame.reads, None
        for run in turns(frame, items, advance):
            before = len(reads or ())
            frame.locals[total] = so_far = run(frame)
            if filters and reads and kept is None and so_far:
                kept = reads[before - 1 :]
        if reads is not None and kept:
            reads += kept  # a filter mostly gathers offenders, so the first that it kept speaks for it
        return finish(frame)

    return fold


def _step(step: Node, scope: Scope, total: int) -> Run:
    """The step of a loop. A list is extended in place, or `map` would take quadratic time."""
    if step.kind == "call" and step.value == "_?_:_":
        test, then, otherwise = build(step.children[0], scope), *(_step(c, scope, total) for c in step.children[1:])
        return lambda frame: (then if _boolean(test(frame)) else otherwise)(frame)
    if step.kind == "call" and step.value == "_+_" and step.children[1].kind == "list":
        more = build(step.children[1], scope)
        return lambda frame: frame.locals[total].__iadd__(more(frame))
    return build(step, scope)
