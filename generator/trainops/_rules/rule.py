"""How a function becomes a rule.

The function's name is the rule's, its docstring is the rule's page, and its keyword arguments are the rule's options.
It yields a `Fault` for what is wrong, and `NotChecked` when it lacks a fact. It never prints, and never sees an object
that breaks its schema, unless it says that it is `tolerant`.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Literal, NamedTuple

from trainops._documents.paths import Json
from trainops._documents.resources import Fault
from trainops._findings import Finding, NotChecked, Severity

Results = Iterator[Fault | Finding | NotChecked]  # a Finding is for a fault in the platform's own files
Check = Callable[..., Results]
Scope = Literal["overlay", "object", "workload", "pods", "update"]


class Rule(NamedTuple):
    name: str
    scope: Scope
    check: Check
    severity: Severity
    kinds: tuple[str, ...]
    options: Json
    required: tuple[str, ...]
    opt_in: bool
    tolerant: bool


def rule(
    scope: Scope,
    severity: Severity = "error",
    *,
    kinds: tuple[str, ...] = (),
    options: Json | None = None,
    required: tuple[str, ...] = (),
    opt_in: bool = False,
    tolerant: bool = False,
) -> Callable[[Check], Rule]:
    """Declare a rule.

    scope: what the function is called with, after the `ClusterView`: nothing (overlay), a `Resource` (object), a
        `Workload` (workload), a `Workload` and one of its `PodSet`s (pods), or, under `--base` and `--previous`, a
        `Resource` and its earlier version (update).
    kinds: call it only for objects of these kinds, or workloads whose `job` is of one. Default: all.
    options: the shape of each option, by its name in a policy file. `maxGpus` arrives as `max_gpus`.
    required: options without which the rule cannot be switched on.
    house: the rule is off until a policy configures it.
    tolerant: call it for an object that breaks its schema, too.
    """

    def declare(check: Check) -> Rule:
        name = check.__name__.replace("_", "-")
        return Rule(name, scope, check, severity, kinds, options or {}, required, opt_in, tolerant)

    return declare
