"""The state of one evaluation, and the steps that operators and macros share."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any

from trainops._cel.errors import CelError, CelLimitError, CelUnknown
from trainops._cel.values import Optional, type_name

# A map or list, and the key or index that was looked up in it.
Read = tuple[Any, Any]


class Frame:
    """`reads`, if not None, gathers the look-ups that decided the result, in order."""

    __slots__ = ("bindings", "locals", "reads")

    def __init__(self, bindings: dict[str, Any], reads: list[Read] | None) -> None:
        self.bindings = bindings
        self.reads = reads
        self.locals: dict[int, Any] = {}  # the variables of macros, by slot


Run = Callable[[Frame], Any]


def decide(frame: Frame, tests: Iterable[Run], decisive: bool) -> bool:
    """`||` or `&&` over any number of tests: one decisive result outweighs the failures of the others."""
    failure: CelError | None = None
    for test in tests:
        try:
            if as_boolean(test(frame)) is decisive:
                return decisive
        except CelLimitError:
            raise
        except CelUnknown as unknown:
            if not isinstance(failure, CelUnknown):  # what a cluster knows might have been decisive
                failure = unknown
        except CelError as error:
            failure = failure or error
    if failure:
        raise failure
    return not decisive


def as_boolean(value: object) -> bool:
    if type(value) is not bool:
        raise CelError(f"expected true or false, and got {type_name(value)}")
    return value


def as_optional(value: object) -> Optional:
    if type(value) is not Optional:
        raise CelError(f"expected an optional value, and got {type_name(value)}")
    return value


def as_key(value: object) -> str | int | float:
    if not isinstance(value, str | int | float):
        raise CelError(f"the key of a map cannot be of type {type_name(value)}")
    return value
