"""The notation of the function tables.

`.split(string, string) list<string>` is a method of its first parameter, and without the leading dot a function.
`int|uint` stands for one overload each, and `~T` for any type.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from itertools import product
from typing import Any, NamedTuple

Functions = dict[str, Callable[..., Any]]


class Overload(NamedTuple):
    is_method: bool
    parameters: tuple[str, ...]
    result: str

    def accepts(self, type_names: tuple[str, ...]) -> bool:
        return len(type_names) == len(self.parameters) and all(
            parameter.partition("<")[0] in (name, "dyn") or parameter.startswith("~")
            for parameter, name in zip(self.parameters, type_names, strict=True)
        )


def name_in(signature: str) -> str:
    return signature.partition("(")[0].removeprefix(".")


def overloads_in(signature: str) -> Iterator[Overload]:
    parameters, _, result = signature.partition("(")[2].partition(")")
    for choice in product(*(parameter.split("|") for parameter in parameters.split(", ") if parameter)):
        yield Overload(signature.startswith("."), choice, result.strip())
