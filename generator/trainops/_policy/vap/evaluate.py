"""Evaluates policies on one object, as the API server does, but without stopping at the first denial."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from trainops._cel.engine import Budget, CelError, CelUnknown, Expression
from trainops._cel.values import Lazy, type_name
from trainops._documents.paths import Json, Path
from trainops._documents.resources import Fault, Resource
from trainops._findings import NotChecked, Outcome
from trainops._policy.vap.locate import deciding_field
from trainops._policy.vap.match import matches
from trainops._policy.vap.model import GROUP, Binding, Clause, Policies, Policy
from trainops._policy.vap.parameters import parameters
from trainops._policy.vap.request import Request
from trainops._predict.model.admission_context import AdmissionContext

if TYPE_CHECKING:
    from trainops._cel.evaluator import Read

_LONGEST_MESSAGE = 5 * 1024


class Decision(NamedTuple):
    """What one binding made of an object. A policy that does not apply makes none."""

    verdict: Literal["pass", "violation", "error", "unknown"]
    binding: Binding | None = None
    denies: bool = False
    message: str = ""
    clause: Clause | None = None
    path: Path = ()


def faults(policies: Policies, subject: Resource, context: AdmissionContext) -> list[Fault | NotChecked]:
    request = Request(subject, context)
    found: dict[Any, Fault | NotChecked] = {}
    for policy in policies.naming(subject.group, request.plural):
        for decision in decide(policy, request, policies.others):
            if decision.verdict == "unknown":
                skipped = NotChecked(f"policy `{policy.source.name}`", decision.message)
                found[skipped] = skipped
            elif decision.verdict != "pass":
                fault = _fault(policy, decision, request)
                if decision.denies or (fault.message, fault.path) not in found:  # two bindings, one cause
                    found[fault.message, fault.path] = fault
    for other in policies.others:
        if other.group == GROUP and not other.kind.endswith("Binding"):
            skipped = NotChecked(f"`{other.title}`", f"trainops does not run a {other.kind}")
            found[skipped] = skipped
    return list(found.values())


def decide(policy: Policy, request: Request, beside: Sequence[Resource]) -> Iterator[Decision]:
    doubt = None
    try:
        if not matches(policy.match, request):
            return
    except CelUnknown as unknown:
        doubt = unknown  # which is no matter if no binding applies
    if not policy.bindings:
        yield Decision("unknown", message="no binding under `policies/` puts it in force")
    for binding in policy.bindings:
        try:
            if not matches(binding.match, request):
                continue
            if doubt:
                raise doubt
            if "Deny" not in binding.actions and "Warn" not in binding.actions:
                yield Decision("unknown", message=f"its binding `{binding.source.name}` only audits")
                continue
            for params in parameters(policy, binding, request, beside):
                evaluation = _Evaluation(policy, binding, request, params)
                yield from evaluation.decisions()
                del evaluation.bindings  # a cycle, which would keep the whole request in memory
        except CelUnknown as unknown:
            yield _undecided(unknown)
        except CelError as error:
            # A binding that cannot be used denies, whatever its actions.
            yield Decision("error", binding, policy.fails_closed, str(error))


def _undecided(unknown: CelUnknown) -> Decision:
    return Decision("unknown", message=f"it depends on {unknown}, which only the cluster knows")


class _Evaluation:
    """One policy on one object with one value of `params`."""

    def __init__(
        self, policy: Policy, binding: Binding, request: Request, params: Json | None, reads: list[Read] | None = None
    ) -> None:
        self.policy, self.binding, self.request, self.params, self.reads = policy, binding, request, params, reads
        self.bindings = Lazy(None, self._bound)
        self.budget = Budget()

    @cached_property
    def budget_for_locating(self) -> Budget:
        return Budget()

    def decisions(self) -> Iterator[Decision]:
        policy, denies = self.policy, "Deny" in self.binding.actions
        if policy.conditions:
            # The server has not looked the namespace up yet.
            early = Lazy(None, lambda name: None if name == "namespaceObject" else self.bindings[name])
            results = [(clause, self._test(clause, early)) for clause in policy.conditions]
            if any(result is False for _, result in results):
                return
            failures = [(clause, result) for clause, result in results if isinstance(result, CelError)]
            if failures:
                clause, error = next((each for each in failures if isinstance(each[1], CelUnknown)), failures[0])
                yield self._failed(clause, error, denies)
                return
        for clause in policy.validations:
            result = self._test(clause, self.bindings)
            if result is True:
                yield Decision("pass", self.binding)
            elif result is False:
                yield Decision("violation", self.binding, denies, self._message(clause), clause, self._field(clause))
            else:
                yield self._failed(clause, result, denies)
        for clause in policy.annotations:
            try:
                self._evaluate(clause.expression)
                yield Decision("pass", self.binding)
            except CelError as failure:
                yield self._failed(clause, failure, True)

    def _evaluate(self, expression: Expression) -> Any:
        return expression.evaluate(self.bindings, self.reads, self.budget)

    def _bound(self, name: str) -> Any:
        if name == "variables":
            variables = self.policy.variables
            return Lazy(variables, lambda name: self._evaluate(variables[name]))
        if name == "authorizer":
            raise CelUnknown("`authorizer`")
        return self.params if name == "params" else self.request.variable(name, self.policy.metadata_only)

    def _test(self, clause: Clause, bindings: Json) -> bool | CelError:
        try:
            value = clause.expression.evaluate(bindings, self.reads, self.budget)
        except CelError as error:
            return error
        return value if isinstance(value, bool) else CelError(f"it gives {type_name(value)}, not true or false")

    def _failed(self, clause: Clause, error: CelError, denies: bool) -> Decision:
        if isinstance(error, CelUnknown):
            return _undecided(error)
        return Decision(
            "error", self.binding, denies and self.policy.fails_closed, str(error), clause, self._field(clause)
        )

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
        text = text.strip() if isinstance(text, str) else ""
        return text if 0 < len(text) <= _LONGEST_MESSAGE and "\n" not in text else fixed

    def _field(self, clause: Clause) -> Path:
        """Evaluates once more, recording what is read, so that an object that passes pays nothing for this."""
        reads: list[Read] = []
        again = _Evaluation(self.policy, self.binding, self.request, self.params, reads)
        again.budget = self.budget_for_locating
        again._test(clause, again.bindings)
        return deciding_field(self.bindings["object"], reads)


def _fault(policy: Policy, decision: Decision, request: Request) -> Fault:
    assert decision.binding
    name, binding, context = policy.source.name, decision.binding.source, request.context
    at = policy.source.position(decision.clause.path) if decision.clause else binding.position(("spec", "paramRef"))
    if decision.verdict == "violation":
        message, help = f"`{name}`: {decision.message}", f"meet the policy at {at}, or ask its owner for a waiver"
    else:
        ignored = "" if policy.fails_closed else ", and its `failurePolicy` lets the object pass"
        message = f"`{name}` could not be evaluated{ignored}: {decision.message}"
        help = f"supply what the policy expects, or correct it at {at}"
    outcome: Outcome = None
    if decision.denies and context.find(binding.identity._replace(namespace="")):  # the cluster enforces it as well
        outcome = "stuck" if context.predicted else "rejected"
    severity: Literal["error", "warning"] = "error" if decision.denies else "warning"
    return Fault(message, help, request.subject, decision.path, "policy-violation", outcome, severity)
