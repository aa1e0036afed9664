"""The ways in which an expression fails, and the bound on its work."""

from __future__ import annotations

from collections.abc import Collection
from contextvars import ContextVar

from trainops._text import did_you_mean

# A step is one operation, one item of a list or ten characters, much as the API server counts towards the same figure.
STEPS = 1_000_000
_LONGEST = 600  # of a message, which may quote the input


class Budget:
    """Steps that may still be taken. A policy's expressions share one, so that many costly ones are stopped too."""

    __slots__ = ("left",)

    def __init__(self, left: int = 10 * STEPS) -> None:
        self.left = left


steps_left: ContextVar[Budget] = ContextVar("steps_left")


class CelCompileError(Exception):
    """The text is not a valid expression. `line` and `column` lie within it, count from 1, and are 0 if unknown."""

    def __init__(self, message: str, offset: int | None = None, help: str = "") -> None:
        self.message = _shortened(message)
        super().__init__(self.message)
        self.offset = offset
        self.help = help
        self.line = self.column = 0

    def locate_in(self, source: str) -> None:
        if self.offset is not None:
            self.line = source.count("\n", 0, self.offset) + 1
            self.column = self.offset - source.rfind("\n", 0, self.offset)


class UnknownName(CelCompileError):
    def __init__(self, name: str, meant: str | None, offset: int) -> None:
        message = f"`{name}` is not a variable, nor a function with these arguments"
        if meant:
            message += f" (did you mean `{meant}`?)"
        super().__init__(message, offset)
        self.name = name


class UnknownField(CelCompileError):
    def __init__(self, owner: str, field: str, known: Collection[str], offset: int) -> None:
        super().__init__(
            f"`{owner}` has no `{field}`", offset, did_you_mean(field, known, f"it has {', '.join(known)}")
        )
        self.owner = owner
        self.field = field


class CelError(Exception):
    """The expression failed on this input, as it would on the API server. `||`, `&&`, `all` and `exists` absorb it."""

    def __init__(self, message: str) -> None:
        super().__init__(_shortened(message))


class CelUnknown(CelError):
    """The result depends on something that only a cluster knows. The message names it."""


class CelLimitError(CelError):
    """The expression used up its steps here, so what the API server would say is not known. Nothing absorbs it."""


def spend(steps: int) -> None:
    budget = steps_left.get()
    budget.left -= steps
    if budget.left < 0:
        raise CelLimitError(
            f"it takes too long: trainops stops an expression at {STEPS:,} steps, and a policy at ten times that"
        )


def _shortened(message: str) -> str:
    if len(message) <= _LONGEST:
        return message
    return f"{message[: _LONGEST // 2]}...{message[-100:]}"
