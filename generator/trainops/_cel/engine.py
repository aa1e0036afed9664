"""Compiling and evaluating CEL with the functions that Kubernetes gives it."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cache
from typing import TYPE_CHECKING, Any, NamedTuple

from trainops._cel.errors import STEPS, Budget, CelCompileError, CelError, CelLimitError, CelUnknown, steps_left

if TYPE_CHECKING:
    from trainops._cel.evaluator import Frame, Read, Run
    from trainops._cel.tree import Node, Tree

__all__ = ["Budget", "CelCompileError", "CelError", "CelLimitError", "CelUnknown", "Expression", "compile_expression"]

# The API server tries these calls while it compiles, if their argument is a literal.
_CONVERSIONS = ("int", "uint", "double", "bool", "string", "duration", "timestamp")
_PATTERN_TAKERS = ("matches", "find", "findAll")
MIXED_TYPES = "the items of a list or map must be of one type"


class Expression(NamedTuple):
    source: str
    result_type: str  # `bool`, `string`, ..., or `dyn` if it depends on the input
    tree: Tree
    run: Run
    frame: type[Frame]

    def evaluate(self, bindings: dict[str, Any], reads: list[Read] | None = None, budget: Budget | None = None) -> Any:
        """The value of the expression. `reads` is extended with the look-ups that decided it. Raises CelError."""
        allowed = min(STEPS, budget.left) if budget else STEPS
        left = [allowed]
        token = steps_left.set(left)
        try:
            return self.run(self.frame(bindings, reads))
        except OverflowError:  # a document can hold a number that CEL cannot
            raise CelError("integer overflow") from None
        except RecursionError:
            raise CelLimitError("the values or variables nest more deeply than trainops follows") from None
        finally:
            if budget:
                budget.left -= allowed - max(left[0], min(allowed, 0))
            steps_left.reset(token)

    def error_at(self, node: Node, message: str, help: str = "") -> CelCompileError:
        before = self.source[: self.tree.offset(node)]
        return CelCompileError(message, before.count("\n") + 1, len(before) - before.rfind("\n"), help)


@cache
def compile_expression(source: str, variables: tuple[str, ...]) -> Expression:
    """Every variable may hold any type. Raises CelCompileError."""
    from trainops._cel import evaluator, functions, native, tree

    serialized, result_type = native.check(source, variables, functions.declarations_for(source))
    checked = tree.Tree(serialized)
    expression = Expression(source, result_type, checked, evaluator.build(checked.root, {}), evaluator.Frame)
    token = steps_left.set([STEPS])
    try:
        for node in checked.root.walk():
            if node.kind == "call":
                _try_literal(expression, node)
    finally:
        steps_left.reset(token)
    for items in literal_items(checked.root):
        constants = [item for item in items if item.kind == "constant"]
        if odd := next((item for item in constants if type(item.value) is not type(constants[0].value)), None):
            raise expression.error_at(odd, MIXED_TYPES, "wrap each of them in `dyn(...)`")
    return expression


def literal_items(node: Node) -> Iterator[tuple[Node, ...]]:
    """The items of each list literal, and the keys and the values of each map, which Kubernetes wants of one type."""
    if node.kind == "call" and node.value == "format":
        return
    if node.kind == "list" and not node.value:
        yield node.children
    elif node.kind == "map" and not node.value:
        yield from (node.children[::2], node.children[1::2])
    for child in node.children:
        yield from literal_items(child)


def _try_literal(expression: Expression, call: Node) -> None:
    from trainops._cel.functions import dispatcher, regex

    is_conversion = call.value in _CONVERSIONS
    if is_conversion or call.value in _PATTERN_TAKERS:
        argument = call.children[0 if is_conversion else 1]
        if argument.kind == "constant":
            try:
                dispatcher(call.value)(argument.value) if is_conversion else regex.matches("", argument.value)
            except CelError as error:
                raise expression.error_at(argument, str(error)) from None
