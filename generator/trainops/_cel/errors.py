"""The ways in which an expression fails, and the bound on its work."""

from __future__ import annotations

from contextvars import ContextVar

# A step is one operation, one item of a list or ten characters, much as the API server counts towards the same figure.
STEPS = 1_000_000
_LONGEST = 600  # of a message, which may quote the input


class Budget:
    """Steps that several expressions share, so that many costly ones are stopped too."""

    __slots__ = ("left",)

    def __init__(self) -> None:
        self.left = 10 * STEPS


steps_left: ContextVar[list[int]] = ContextVar("steps_left")


class CelCompileError(Exception):
    """The text is not a valid expression. `line` and `column` lie within it, count from 1, and are 0 if unknown."""

    def __init__(self, message: str, line: int = 0, column: int = 0, help: str = "") -> None:
        super().__init__(message)
        self.message, self.line, self.column, self.help = message, line, column, help


class CelError(Exception):
    """The expression failed on this input, as it would on the API server. `||`, `&&`, `all` and `exists` absorb it."""

    def __init__(self, message: str) -> None:
        super().__init__(message if len(message) <= _LONGEST else f"{message[: _LONGEST // 2]}...{message[-100:]}")


class CelUnknown(CelError):
    """The result depends on something that only a cluster knows. The message names it."""


class CelLimitError(CelError):
    """The expression used up its steps here, so what the API server would say is not known. Nothing absorbs it."""


def spend(steps: int) -> None:
    left = steps_left.get()
    left[0] -= steps
    if left[0] < 0:
        raise CelLimitError(
            f"it takes too long: trainops stops an expression at {STEPS:,} steps, and a policy at ten times that"
        )
