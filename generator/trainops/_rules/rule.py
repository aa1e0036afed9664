"""How a function becomes a rule.

The function's name is the rule's, and its keyword arguments are the rule's options. Its default severity is on its
page, `pages/NAME.md`. It yields a `Fault` for what is wrong, and `NotChecked` when it lacks a fact. It never prints,
and never sees an object that breaks its schema, unless it says that it is `tolerant`.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Concatenate, Literal, NamedTuple, TypedDict, Unpack, overload

from trainops._documents.paths import Json
from trainops._documents.resources import Fault, Resource
from trainops._findings import Finding, NotChecked
from trainops._predict.model.cluster_view import ClusterView
from trainops._predict.model.workload import PodSet, Workload
from trainops._rules.page import read_page

Result = Fault | Finding | NotChecked  # a Finding is for a fault in the platform's own files
Results = Iterator[Result]
Check = Callable[..., Results]
Scope = Literal["overlay", "object", "workload", "pods", "update"]


class Rule(NamedTuple):
    scope: Scope
    check: Check
    # The rules that it reports. With several, each fault names its own. Default: the function's name.
    names: tuple[str, ...]
    # Call it only for objects of these kinds, or workloads whose `job` is of one. Default: all.
    kinds: tuple[str, ...]
    # The shape of each option, by its name in a policy file. `maxGpus` arrives as `max_gpus`.
    options: Json
    # The options without which the rule cannot be switched on.
    required: tuple[str, ...]
    # Call it for an object that breaks its schema, too.
    tolerant: bool

    @property
    def name(self) -> str:
        return self.names[0]

    def is_for(self, scope: Scope, kind: str) -> bool:
        return scope == self.scope and (not self.kinds or kind in self.kinds)

    def label(self, result: Result) -> Result:
        """The result with its rule's name and, unless it has one of its own, the severity on the rule's page."""
        if isinstance(result, NotChecked):
            return result
        name = result.rule if result.rule in self.names else self.name
        return result._replace(rule=name, severity=result.severity or read_page(name).severity)


class _Declaration(TypedDict, total=False):
    names: tuple[str, ...]
    kinds: tuple[str, ...]
    options: Json
    required: tuple[str, ...]
    tolerant: bool


@overload
def rule(
    scope: Literal["overlay"], **declared: Unpack[_Declaration]
) -> Callable[[Callable[Concatenate[ClusterView, ...], Results]], Rule]: ...
@overload
def rule(
    scope: Literal["object"], **declared: Unpack[_Declaration]
) -> Callable[[Callable[Concatenate[ClusterView, Resource, ...], Results]], Rule]: ...
@overload
def rule(
    scope: Literal["workload"], **declared: Unpack[_Declaration]
) -> Callable[[Callable[Concatenate[ClusterView, Workload, ...], Results]], Rule]: ...
@overload
def rule(
    scope: Literal["pods"], **declared: Unpack[_Declaration]
) -> Callable[[Callable[Concatenate[ClusterView, Workload, PodSet, ...], Results]], Rule]: ...
@overload
def rule(
    scope: Literal["update"], **declared: Unpack[_Declaration]
) -> Callable[[Callable[Concatenate[ClusterView, Resource, Resource, ...], Results]], Rule]: ...
def rule(scope: Scope, **declared: Unpack[_Declaration]) -> Callable[[Check], Rule]:
    """Declare a rule. The overloads say what each scope calls it with, and `Rule` what can be declared.

    An `update` rule runs under `--base` and `--previous`, and gets an object and then its earlier version.
    """

    def declare(check: Check) -> Rule:
        return Rule(
            scope,
            check,
            names=declared.get("names", (check.__name__.replace("_", "-"),)),
            kinds=declared.get("kinds", ()),
            options=declared.get("options", {}),
            required=declared.get("required", ()),
            tolerant=declared.get("tolerant", False),
        )

    return declare
