"""The functions that an expression can call: CEL's own, and those that Kubernetes adds."""

from __future__ import annotations

import re
from collections.abc import Callable
from functools import cache
from typing import Any

from trainops._cel.errors import CelError, spend
from trainops._cel.functions import formats, lists, network, quantities, regex, semver, standard, strings, times
from trainops._cel.signatures import Functions, name_in, overloads_in
from trainops._cel.values import type_name

_KNOWN_TO_CHECKER: Functions = standard.KNOWN | lists.KNOWN | times.KNOWN | regex.KNOWN
_ADDED: Functions = {
    signature: function
    for module in (standard, strings, regex, lists, quantities, semver, network, formats)
    for signature, function in module.ADDED.items()
}


def declarations_for(source: str) -> tuple[str, ...]:
    """The signatures that the checker must be told of. Only those mentioned are, since each takes time."""
    words = set(re.findall(r"\w+(?=\s*\()|[<>]=?", source))
    return tuple(signature for signature in _ADDED if name_in(signature).strip("_").rpartition(".")[2] in words)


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
    for signature, function in (_KNOWN_TO_CHECKER | _ADDED).items():
        if name_in(signature) == name and any(overload.accepts(type_names) for overload in overloads_in(signature)):
            return function
    raise CelError(f"`{name.strip('_@')}` does not apply to ({', '.join(type_names)})")
