"""The functions that an expression can call: CEL's own, and those that Kubernetes adds."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache
from typing import Any

from trainops._cel.errors import CelError, spend
from trainops._cel.functions import (
    formats,
    formatting,
    lists,
    network,
    quantities,
    regex,
    semver,
    standard,
    strings,
    times,
)
from trainops._cel.signatures import Functions, name_in, overloads_in
from trainops._cel.values import type_name

_LIBRARIES = (standard, times, strings, formatting, regex, lists, quantities, semver, network, formats)
_FUNCTIONS: Functions = {
    signature: function for library in _LIBRARIES for signature, function in library.FUNCTIONS.items()
}
# The evaluator runs these itself: they skip an argument, record what they read, or take values of any type.
_BUILT_INTO_EVALUATOR = (
    "_?_:_(bool, ~T, ~T) ~T",
    "_==_(~T, ~T) bool",
    "_!=_(~T, ~T) bool",
    "_[_](list<~T>, int) ~T",
    "_[_](map<~K,~V>, ~K) ~V",
    "_[_](optional_type<list<~T>>, int) optional_type<~T>",
    "_[_](optional_type<map<~K,~V>>, ~K) optional_type<~V>",
    "_[?_](list<~T>|optional_type<list<~T>>, int) optional_type<~T>",
    "_[?_](map<~K,~V>|optional_type<map<~K,~V>>, ~K) optional_type<~V>",
    ".or(optional_type<~T>, optional_type<~T>) optional_type<~T>",
    ".orValue(optional_type<~T>, ~T) ~T",
)


def _by_name(*signatures: str) -> dict[str, list[str]]:
    grouped: dict[str, list[str]] = {}
    for signature in signatures:
        grouped.setdefault(name_in(signature), []).append(signature)
    return grouped


SIGNATURES = _by_name(*_FUNCTIONS, *_BUILT_INTO_EVALUATOR)


@cache
def dispatcher(name: str) -> Callable[..., Any]:
    """A function that calls the overload of `name` that fits the types of its arguments."""
    chosen: dict[tuple[type, ...], Callable[..., Any]] = {}

    def call(*arguments: Any) -> Any:
        types = tuple(map(type, arguments))
        if types not in chosen:
            chosen[types] = _choose(name, tuple(map(type_name, arguments)))
        if types and types[0] is str and len(arguments[0]) > 100:  # even a function that fails reads or quotes its text
            spend(len(arguments[0]) // 100)
        return chosen[types](*arguments)

    return call


def _choose(name: str, type_names: tuple[str, ...]) -> Callable[..., Any]:
    for signature in SIGNATURES[name]:
        if any(overload.accepts(type_names) for overload in overloads_in(signature)):
            return _FUNCTIONS[signature]
    raise CelError(f"`{name.strip('_@')}` does not apply to ({', '.join(type_names)})")
