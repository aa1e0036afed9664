"""Evaluates a policy on one request, as the API server does, but without stopping at the first denial."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from trainops._cel.engine import Budget, CelError, CelUnknown, Expression
from trainops._cel.values import Lazy, type_name
from trainops._documents.paths import Json, Path, put
from trainops._documents.resources import Resource
from trainops._policy.vap.locate import amounts_read_before, deciding_field
from trainops._policy.vap.match import matches
from trainops._policy.vap.model import Binding, Clause, Policy
from trainops._policy.vap.parameters import parameters
from trainops._policy.vap.request import Request

if TYPE_CHECKING:
    from trainops._cel.frame import Read

_LONGEST_MESSAGE = 5 * 1024


class Decision(NamedTuple):
    """What one binding made of an object. A policy that does not apply makes none."""

    result: Literal["pass", "violation", "error", "unknown"]
    binding: Binding | None = None
    denies: bool = False
    message: str = ""
    clause: Clause | None = None
    path: Path = ()


def decide(policy: Policy, request: Request, beside: Sequence[Resource]) -> Iterator[Decision]:
    """`beside` are the other objects under `policies/`, which may be parameters."""
    unknown_match = None
    try:
        if not matches(policy.match, request):
            return
    except CelUnknown as unknown:
        unknown_match = unknown  # this matters only if a binding applies
    if not policy.bindings:
        yield Decision("unknown", message="no binding under `policies/` puts it in force")
    for binding in policy.bindings:
        try:
            if not matches(binding.match, request):
                continue
            if unknown_match:
                yield _undecided(unknown_match)
            else:
                yield from _decide_for_binding(policy, binding, request, beside)
        except CelUnknown as unknown:
            yield _undecided(unknown)
        except CelError as error:
            # A binding that cannot be used denies, whatever its actions.
            yield Decision("error", binding, policy.fails_closed, str(error))


def _decide_for_binding(
    policy: Policy, binding: Binding, request: Request, beside: Sequence[Resource]
) -> Iterator[Decision]:
    if "Deny" not in binding.actions and "Warn" not in binding.actions:
        yield Decision("unknown", message=f"its binding `{binding.source.name}` only audits")
        return
    for params in parameters(policy, binding, request, beside):
        evaluation = _Evaluation(policy, binding, request, params)
        yield from evaluation.decisions()
        del evaluation.names  # a cycle, which would keep the whole request in memory


def _undecided(unknown: CelUnknown) -> Decision:
    return Decision("unknown", message=f"it depends on {unknown}, which only the cluster knows")


class _Evaluation:
    """One policy on one object with one value of `params`."""

    def __init__(
        self, policy: Policy, binding: Binding, request: Request, params: Json | None, reads: list[Read] | None = None
    ) -> None:
        self.policy = policy
        self.binding = binding
        self.request = request
        self.params = params
        self.reads = reads  # if given, every field that an expression reads is added to it
        self.denies = "Deny" in binding.actions
        self.names = Lazy(None, self._value_of)
        self.budget = Budget()

    @cached_property
    def budget_for_locating(self) -> Budget:
        return Budget()

    def decisions(self) -> Iterator[Decision]:
        conditions = self._match_conditions()
        if conditions is True:
            yield from map(self._validate, self.policy.validations)
            yield from map(self._annotate, self.policy.annotations)
        elif conditions is not False:
            yield conditions

    def _match_conditions(self) -> bool | Decision:
        """Whether all hold. One that is false outweighs one that fails; else a failure is the decision."""
        if not self.policy.conditions:
            return True
        names = Lazy(None, self._value_in_condition)
        failures = []
        for clause in self.policy.conditions:
            result = self._test(clause, names)
            if result is False:
                return False
            if isinstance(result, CelError):
                failures.append((clause, result))
        for _, error in failures:
            if isinstance(error, CelUnknown):
                return _undecided(error)
        if not failures:
            return True
        clause, error = failures[0]
        return self._failed(clause, error, self.denies)

    def _validate(self, clause: Clause) -> Decision:
        result = self._test(clause, self.names)
        if isinstance(result, CelError):
            return self._failed(clause, result, self.denies)
        if result:
            return Decision("pass", self.binding)
        return Decision("violation", self.binding, self.denies, self._message(clause), clause, self._field(clause))

    def _annotate(self, clause: Clause) -> Decision:
        """An audit annotation that fails denies, whatever the binding's actions."""
        try:
            self._evaluate(clause.expression)
        except CelError as error:
            return self._failed(clause, error, denies=True)
        return Decision("pass", self.binding)

    def _value_in_condition(self, name: str) -> Any:
        if name == "namespaceObject":
            return None  # the server has not looked the namespace up yet
        return self.names[name]

    def _evaluate(self, expression: Expression) -> Any:
        return expression.evaluate(self.names, self.reads, self.budget)

    def _value_of(self, name: str) -> Any:
        if name == "variables":
            variables = self.policy.variables
            return Lazy(variables, lambda name: self._evaluate(variables[name]))
        if name == "authorizer":
            raise CelUnknown("`authorizer`")
        if name == "params":
            return self.params
        return self.request.variable(name, self.policy.metadata_only)

    def _test(self, clause: Clause, names: Json) -> bool | CelError:
        try:
            value = clause.expression.evaluate(names, self.reads, self.budget)
        except CelError as error:
            return error
        if not isinstance(value, bool):
            return CelError(f"it gives {type_name(value)}, not true or false")
        return value

    def _failed(self, clause: Clause, error: CelError, denies: bool) -> Decision:
        if isinstance(error, CelUnknown):
            return _undecided(error)
        denies = denies and self.policy.fails_closed
        return Decision("error", self.binding, denies, str(error), clause, self._field(clause))

    def _message(self, clause: Clause) -> str:
        fixed = clause.message or f"`{' '.join(clause.expression.source.split())}` is false"
        if clause.message_expression is None:
            return fixed
        try:
            text = self._evaluate(clause.message_expression)
        except CelUnknown:
            return fixed
        except CelError as error:
            return f"{fixed} (its `messageExpression` failed: {error})"
        if not isinstance(text, str):
            return fixed
        text = text.strip()
        if not text or len(text) > _LONGEST_MESSAGE or "\n" in text:
            return fixed  # as the server does
        return text

    def _field(self, clause: Clause) -> Path:
        """Evaluates once more, recording what is read, so that an object that passes pays nothing for this."""
        document = self.names["object"]
        if document is None:
            return ()  # it is being deleted
        reads: list[Read] = []
        self._passes(clause, document, reads)
        field = deciding_field(document, reads)
        # Where two amounts are compared, as in CPUs per GPU, the one to edit is the one that is too large.
        for amount in amounts_read_before(document, reads, field):
            lowered = put(document, amount, "1")
            if not self._passes(clause, lowered):
                continue
            is_only_a_guard = self._passes(clause, put(lowered, field, "not an amount"))
            if not is_only_a_guard:
                return amount
        return field

    def _passes(self, clause: Clause, document: Json, reads: list[Read] | None = None) -> bool:
        """With `document` in the place of `object`."""
        again = _Evaluation(self.policy, self.binding, self.request, self.params, reads)
        again.budget = self.budget_for_locating
        again.names["object"] = document
        return again._test(clause, again.names) is True
