"""Admission policies, once read and compiled."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

from trainops._documents.paths import Path
from trainops._documents.resources import Resource
from trainops._k8s.kinds import GroupKind
from trainops._k8s.selectors import Requirement

if TYPE_CHECKING:
    from trainops._cel.engine import Expression

GROUP = "admissionregistration.k8s.io"
POLICY, BINDING = "ValidatingAdmissionPolicy", "ValidatingAdmissionPolicyBinding"


class ResourceRule(NamedTuple):
    operations: tuple[str, ...]
    groups: tuple[str, ...]
    versions: tuple[str, ...]
    resources: tuple[str, ...]  # without those that name only a subresource
    names: tuple[str, ...]
    scope: str


class Match(NamedTuple):
    rules: tuple[ResourceRule, ...]  # none: every resource
    excluded: tuple[ResourceRule, ...]
    namespace_selector: tuple[Requirement, ...]
    object_selector: tuple[Requirement, ...]
    exact: bool  # a rule that names one version of a kind does not reach the others

    def names(self, group: str, plural: str) -> bool:
        return not self.rules or any(among(group, rule.groups) and among(plural, rule.resources) for rule in self.rules)


def among(value: str, listed: tuple[str, ...]) -> bool:
    return value in listed or "*" in listed


def regular_plural(kind: str) -> str:
    """The resource's name, for a kind without a schema."""
    name = kind.lower()
    if name.endswith("y") and not name.endswith(("ay", "ey", "oy", "uy")):
        return f"{name.removesuffix('y')}ies"
    if name.endswith(("s", "x", "ch", "sh")):
        return f"{name}es"
    return f"{name}s"


class Clause(NamedTuple):
    """A match condition, validation or audit annotation."""

    expression: Expression
    path: Path  # of the expression in its policy
    message: str = ""
    message_expression: Expression | None = None


class ParamRef(NamedTuple):
    name: str  # empty: chosen by the selector
    namespace: str
    selector: tuple[Requirement, ...]
    required: bool


class Binding(NamedTuple):
    source: Resource
    actions: tuple[str, ...]
    match: Match
    params: ParamRef | None


class Policy(NamedTuple):
    source: Resource
    match: Match
    conditions: tuple[Clause, ...]
    variables: dict[str, Expression]
    validations: tuple[Clause, ...]
    annotations: tuple[Clause, ...]
    param_kind: GroupKind | None
    fails_closed: bool
    metadata_only: bool  # nothing else of an object is read, so the rest need not be given its defaults
    bindings: tuple[Binding, ...] = ()

    @property
    def name(self) -> str:
        return self.source.name


class AdmissionPolicies:
    """These hold compiled code, so they cannot be pickled."""

    def __init__(self, policies: tuple[Policy, ...] = (), others: tuple[Resource, ...] = ()) -> None:
        self.policies = policies
        self.others = others  # what lies beside them: parameters, mostly
        self._naming: dict[tuple[str, str], list[Policy]] = {}

    def __bool__(self) -> bool:
        return bool(self.policies or self.others)

    @property
    def on_delete(self) -> list[Policy]:
        return [
            policy for policy in self.policies if any(among("DELETE", rule.operations) for rule in policy.match.rules)
        ]

    def naming(self, group: str, plural: str) -> list[Policy]:
        """Those that may apply to a resource."""
        if (group, plural) not in self._naming:
            self._naming[group, plural] = [policy for policy in self.policies if policy.match.names(group, plural)]
        return self._naming[group, plural]
