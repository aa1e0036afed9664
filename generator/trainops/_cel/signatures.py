"""The notation of the function tables.

`.split(string, string) list<string>` is a method of its first parameter, and without the leading dot a function.
`int|uint` stands for one overload each, and `~T` for any one type.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from itertools import product
from typing import Any, NamedTuple

from trainops._cel.types import DYN, StaticType, parse_type

Functions = dict[str, Callable[..., Any]]


class Overload(NamedTuple):
    is_method: bool
    parameters: tuple[StaticType, ...]
    result: StaticType

    def accepts(self, type_names: tuple[str, ...]) -> bool:
        """Whether it takes values of these types. What a list or map holds is for the function to check."""
        if len(type_names) != len(self.parameters):
            return False
        return all(
            parameter.name == name or parameter == DYN or parameter.is_variable
            for parameter, name in zip(self.parameters, type_names, strict=True)
        )


def name_in(signature: str) -> str:
    head, _, _ = signature.partition("(")
    return head.removeprefix(".")


def overloads_in(signature: str) -> Iterator[Overload]:
    _, _, tail = signature.partition("(")
    parameters, _, result = tail.partition(") ")
    choices = [map(parse_type, parameter.split("|")) for parameter in parameters.split(", ") if parameter]
    for chosen in product(*choices):
        yield Overload(signature.startswith("."), chosen, parse_type(result))
