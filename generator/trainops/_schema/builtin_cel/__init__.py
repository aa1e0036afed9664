"""What CRDs say in CEL and built-in kinds in Go, as functions that the tables name. Each gets a well-typed value."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import cache
from importlib import import_module
from typing import NamedTuple

from trainops._documents.paths import Path


class Breach(NamedTuple):
    rule: str
    message: str
    help: str
    path: Path = ()  # below the value that the rule was given
    on_key: bool = False


@cache
def built_in_rule(name: str) -> Callable[..., Iterator[Breach]]:
    """The function `module.function` of this package."""
    module, _, function = name.partition(".")
    rule: Callable[..., Iterator[Breach]] = getattr(import_module(f"{__name__}.{module}"), function)
    return rule
