"""Compiling and evaluating CEL with the functions that Kubernetes gives it."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, NamedTuple

from trainops._cel import literals
from trainops._cel.checker import Checker
from trainops._cel.errors import STEPS, Budget, CelCompileError, CelError, CelLimitError, CelUnknown, steps_left
from trainops._cel.evaluator import Builder
from trainops._cel.frame import Frame, Read, Run
from trainops._cel.parser import parse
from trainops._cel.tree import Node
from trainops._cel.types import StaticType

__all__ = ["Budget", "CelCompileError", "CelError", "CelLimitError", "CelUnknown", "Expression", "compile_expression"]


class Expression(NamedTuple):
    source: str
    result_type: StaticType
    tree: Node
    run: Run

    def evaluate(self, bindings: dict[str, Any], reads: list[Read] | None = None, budget: Budget | None = None) -> Any:
        """The value of the expression. `reads` is extended with the look-ups that decided it. Raises CelError."""
        allowed = STEPS
        if budget:
            allowed = min(STEPS, budget.left)
        own = Budget(allowed)
        token = steps_left.set(own)
        try:
            return self.run(Frame(bindings, reads))
        except OverflowError:  # a document can hold a number that CEL cannot
            raise CelError("integer overflow") from None
        except RecursionError:
            raise CelLimitError("the values or variables nest more deeply than trainops follows") from None
        finally:
            if budget:
                budget.left -= allowed - max(own.left, 0)
            steps_left.reset(token)


def compile_expression(source: str, variables: Mapping[str, StaticType], server_knows_more: bool = False) -> Expression:
    """Raises CelCompileError.

    With `server_knows_more`, the server has exact types for what is `dyn` here, so a literal may seem to mix types.
    """
    token = steps_left.set(Budget(STEPS))
    try:
        root = parse(source)
        checker = Checker()
        checker.check(root, variables)
        literals.check_arguments(root, checker)
        if not server_knows_more:
            literals.check_items_are_alike(root, checker)
        return Expression(source, checker.type_of(root), root, Builder(checker).build(root, {}))
    except (CelLimitError, RecursionError):
        raise CelCompileError("it is too intricate for trainops to check", help="simplify it") from None
    except CelCompileError as error:
        error.locate_in(source)
        raise
    finally:
        steps_left.reset(token)
