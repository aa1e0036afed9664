"""Turns a checked syntax tree into closures that work on documents in place."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from trainops._cel.checker import Checker
from trainops._cel.errors import CelError, spend
from trainops._cel.frame import Frame, Run, as_boolean, as_key, as_optional, decide
from trainops._cel.functions import dispatcher
from trainops._cel.functions.lists import ZEROS
from trainops._cel.macros import MACROS, Loop
from trainops._cel.tree import (
    Call,
    Constant,
    Has,
    Item,
    ListLiteral,
    Macro,
    MapLiteral,
    Name,
    Node,
    Select,
    spelling,
    walk,
)
from trainops._cel.values import NONE, TYPE_NAMES, Optional, Type, Uint, equal, type_name

Slots = dict[str, int]  # the variables of the macros around a node, and their keys in `Frame.locals`

_ABSENT = object()


class Builder:
    def __init__(self, checker: Checker) -> None:
        self._checker = checker

    def build(self, node: Node, slots: Slots) -> Run:
        match node:
            case Constant(value=value):
                return lambda frame: value
            case Name():
                return _name(node.name, slots)
            case Select():
                return _select(node, self.build(node.operand, slots))
            case Has(field=field):
                operand = self.build(node.operand, slots)
                return lambda frame: _look_up(frame, operand(frame), field) is not _ABSENT
            case ListLiteral():
                items = self._items(node.items, slots)
                return lambda frame: [value for _, value in items(frame)]
            case MapLiteral():
                keys = [self.build(key, slots) for key in node.keys]
                items = self._items(node.items, slots)
                return lambda frame: {as_key(keys[index](frame)): value for index, value in items(frame)}
            case Macro():
                return self._macro(node, slots)
            case Call():
                return self._call(node, [self.build(argument, slots) for argument in node.arguments])

    def _items(self, items: tuple[Item, ...], slots: Slots) -> Callable[[Frame], Iterator[tuple[int, Any]]]:
        """The index and value of a literal's items, without those marked `?` that have no value."""
        runs = [(self.build(item.value, slots), item.is_optional) for item in items]

        def given(frame: Frame) -> Iterator[tuple[int, Any]]:
            for index, (run, is_optional) in enumerate(runs):
                if not is_optional:
                    yield index, run(frame)
                elif (optional := as_optional(run(frame))).present:
                    yield index, optional.value

        return given

    def _macro(self, macro: Macro, outer: Slots) -> Run:
        first_free = max(outer.values(), default=-1) + 1
        own = {name: slot for slot, name in enumerate(macro.variables, first_free)}
        inner = outer | own
        steps = 2 + len(list(walk(macro.body)))
        condition = None
        if macro.condition is not None:
            condition = self.build(macro.condition, inner)
            steps += len(list(walk(macro.condition)))
        operand = self.build(macro.operand, outer)
        loop = Loop(operand, tuple(own.values()), condition, self.build(macro.body, inner), steps)
        return partial(MACROS[macro.name], loop)

    def _call(self, call: Call, arguments: list[Run]) -> Run:
        match call.function, arguments:
            case "_&&_" | "_||_", _:
                decisive = call.function == "_||_"
                return lambda frame: decide(frame, arguments, decisive)
            case "_?_:_", [condition, if_true, if_false]:
                return _conditional(condition, if_true, if_false)
            case "_[_]", [holder, key]:
                return lambda frame: _index(frame, call.arguments[0], holder(frame), key(frame))
            case "_[?_]", [holder, key]:
                return lambda frame: _optional(_look_up(frame, holder(frame), key(frame)))
            case "or" | "orValue", [optional, fallback]:
                return _fallback(optional, fallback, unwrap=call.function == "orValue")
            case "_==_" | "_!=_", [left, right]:
                wanted = call.function == "_==_"
                return lambda frame: equal(left(frame), right(frame)) is wanted
            case "sum", [items]:
                return _sum(items, zero=ZEROS.get(self._checker.type_of(call).name, 0))
        return _function_call(dispatcher(call.function), arguments)


def _name(name: str, slots: Slots) -> Run:
    if name in slots:
        slot = slots[name]
        return lambda frame: frame.locals[slot]
    if name in TYPE_NAMES.values():
        return lambda frame: Type(name)

    def variable(frame: Frame) -> Any:
        try:
            return frame.bindings[name]
        except KeyError:
            raise CelError(f"`{name}` has no value") from None

    return variable


def _function_call(function: Callable[..., Any], arguments: list[Run]) -> Run:
    if len(arguments) == 2:  # most calls; this spares them a list
        first, second = arguments
        return lambda frame: function(first(frame), second(frame))
    return lambda frame: function(*[argument(frame) for argument in arguments])


def _conditional(condition: Run, if_true: Run, if_false: Run) -> Run:
    def conditional(frame: Frame) -> Any:
        if as_boolean(condition(frame)):
            return if_true(frame)
        return if_false(frame)

    return conditional


def _sum(items_of: Run, zero: object) -> Run:
    """An empty list has no item to tell its type by, so its sum is the zero of the type that was inferred."""
    add_up = dispatcher("sum")

    def total(frame: Frame) -> Any:
        items = items_of(frame)
        if items == []:
            return zero
        return add_up(items)

    return total


def _fallback(first: Run, second: Run, unwrap: bool) -> Run:
    def fallback(frame: Frame) -> Any:
        optional = as_optional(first(frame))
        if not optional.present:
            return second(frame)
        if unwrap:
            return optional.value
        return optional

    return fallback


def _select(node: Select, operand: Run) -> Run:
    field = node.field
    if node.is_optional:
        return lambda frame: _optional(_look_up(frame, operand(frame), field))

    def select(frame: Frame) -> Any:
        holder = operand(frame)
        if type(holder) is dict and field in holder and frame.reads is None:
            return holder[field]
        return _index(frame, node.operand, holder, field)

    return select


def _index(frame: Frame, operand: Node, holder: Any, key: Any) -> Any:
    value = _look_up(frame, holder, key)
    if type(holder) is Optional:
        return _optional(value)
    if value is _ABSENT:
        raise _missing(operand, holder, key)
    return value


def _missing(operand: Node, holder: object, key: object) -> CelError:
    if isinstance(key, str):
        spend(len(key) // 100)  # for quoting it
    what = "the value"
    if written := spelling(operand):
        what = f"`{written}`"
    if isinstance(holder, dict):
        return CelError(f"{what} has no field `{key}`")
    if isinstance(holder, list):
        return CelError(f"{what} has no item {key}, as its size is {len(holder)}")
    if holder is None:
        return CelError(f"{what} is null, and has no `{key}`")
    return CelError(f"{what} is of type {type_name(holder)}, and has no `{key}`")


def _look_up(frame: Frame, holder: Any, key: Any) -> Any:
    if type(holder) is Optional:
        holder = holder.value
    if isinstance(holder, dict):
        present = as_key(key) in holder
    elif isinstance(holder, list):
        key = _as_index(key)
        present = 0 <= key < len(holder)
    else:
        return _ABSENT
    if frame.reads is not None:
        frame.reads.append((holder, key))
    if not present:
        return _ABSENT
    return holder[key]


def _as_index(key: Any) -> int:
    if type(key) in (int, Uint) or (type(key) is float and key.is_integer()):
        return int(key)
    raise CelError(f"a list has no `{key}`: its items go by whole numbers")


def _optional(value: object) -> Optional:
    if value is _ABSENT:
        return NONE
    return Optional(True, value)
