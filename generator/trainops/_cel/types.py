"""The types that an expression has before it runs, and how the open ones among them are inferred."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from trainops._cel.errors import spend


class StaticType(NamedTuple):
    """A name that starts with `~` is a type variable: it stands for a type that is yet to be inferred."""

    name: str
    parameters: tuple[StaticType, ...] = ()
    fields: Mapping[str, StaticType] | None = None  # of an object whose fields are declared

    @property
    def is_variable(self) -> bool:
        return self.name.startswith("~")

    def __str__(self) -> str:
        if self.is_variable:
            return "dyn"
        if not self.parameters:
            return self.name
        return f"{self.name}({', '.join(map(str, self.parameters))})"


DYN = StaticType("dyn")  # any type: it shows only when the expression runs
BOOL = StaticType("bool")
INT = StaticType("int")
STRING = StaticType("string")
NULL = StaticType("null_type")
TYPE = StaticType("type")
_NEVER_NULL = ("bool", "int", "uint", "double", "string", "bytes", "list", "map", "type")


def list_of(item: StaticType) -> StaticType:
    return StaticType("list", (item,))


def map_of(key: StaticType, value: StaticType) -> StaticType:
    return StaticType("map", (key, value))


def optional_of(value: StaticType) -> StaticType:
    return StaticType("optional_type", (value,))


def parse_type(text: str) -> StaticType:
    """Reads `map<string,list<~T>>` and the like."""
    levels: list[list[StaticType]] = [[]]
    for token in re.findall(r"[<>]|[^<>,]+", text):
        if token == "<":
            levels.append([])
        elif token == ">":
            parameters = tuple(levels.pop())
            levels[-1][-1] = levels[-1][-1]._replace(parameters=parameters)
        else:
            levels[-1].append(StaticType(token))
    return levels[0][0]


class Inference:
    """What the type variables of one expression stand for so far. It follows cel-go, which the API server uses."""

    def __init__(self) -> None:
        self._bindings: dict[str, StaticType] = {}
        self._replaced: list[tuple[str, StaticType | None]] = []
        self._count = 0

    def new_variable(self) -> StaticType:
        self._count += 1
        return StaticType(f"~{self._count}")

    def instantiate(self, declared: StaticType, variables: dict[str, StaticType]) -> StaticType:
        """A type of a signature, with variables of its own for one call. `variables` gathers them."""
        if declared.is_variable:
            return variables.setdefault(declared.name, self.new_variable())
        if not declared.parameters:
            return declared
        return StaticType(declared.name, tuple(self.instantiate(part, variables) for part in declared.parameters))

    def resolve(self, static: StaticType, unbound: StaticType | None = None) -> StaticType:
        """With each variable replaced by what it stands for, or else by `unbound` if that is given."""
        spend(1)  # a type can double in size with each operation
        if static.name in self._bindings:
            return self.resolve(self._bindings[static.name], unbound)
        if static.is_variable:
            return unbound or static
        if not static.parameters:
            return static
        return StaticType(static.name, tuple(self.resolve(part, unbound) for part in static.parameters))

    def unify(self, given: Iterable[StaticType], wanted: Iterable[StaticType]) -> bool:
        """Whether each given type can be used as the wanted one. Variables are bound only if all can."""
        self._replaced.clear()
        if all(map(self._fits, given, wanted)):
            return True
        for name, before in reversed(self._replaced):
            if before is None:
                del self._bindings[name]
            else:
                self._bindings[name] = before
        return False

    def _fits(self, given: StaticType, wanted: StaticType) -> bool:
        spend(1)
        if wanted.is_variable:
            if self._bind(wanted, given):
                return True
            if wanted.name in self._bindings:
                return False
        if given.is_variable:
            return self._bind(given, wanted)
        if DYN in (given, wanted):
            return True
        if NULL in (given, wanted):
            return given.name not in _NEVER_NULL and wanted.name not in _NEVER_NULL
        return given.name == wanted.name and all(map(self._fits, given.parameters, wanted.parameters))

    def _bind(self, variable: StaticType, static: StaticType) -> bool:
        before = self._bindings.get(variable.name)
        if static in (variable, before):
            return True
        if before is not None:
            if not self._fits(static, before):
                return False
            static = more_general(static, before)
        if self._occurs(variable, static):
            return before is not None
        self._replaced.append((variable.name, before))
        self._bindings[variable.name] = static
        return True

    def _occurs(self, variable: StaticType, within: StaticType) -> bool:
        spend(1)
        if within == variable:
            return True
        if within.name in self._bindings:
            return self._occurs(variable, self._bindings[within.name])
        return any(self._occurs(variable, part) for part in within.parameters)


def more_general(one: StaticType, other: StaticType) -> StaticType:
    if _is_as_general(one, other):
        return one
    return other


def _is_as_general(one: StaticType, other: StaticType) -> bool:
    if one == DYN or one.is_variable:
        return True
    return one.name == other.name and all(map(_is_as_general, one.parameters, other.parameters))
