"""The rule functions, by the names that they report. A fault found while composing or predicting has only a page."""

from __future__ import annotations

from collections.abc import Iterable
from functools import cache
from types import ModuleType

from trainops._rules import (
    argocd,
    capacity,
    commands,
    devices,
    kubeflow,
    lifecycle,
    network,
    ownership,
    placeholders,
    runtime_references,
    storage,
    trainer,
    versions,
)
from trainops._rules.page import read_page
from trainops._rules.rule import Rule

_MODULES = (
    *argocd.MODULES,
    *capacity.MODULES,
    *commands.MODULES,
    *devices.MODULES,
    *kubeflow.MODULES,
    *lifecycle.MODULES,
    *network.MODULES,
    *storage.MODULES,
    *trainer.MODULES,
    ownership,
    placeholders,
    runtime_references,
    versions,
)


@cache
def default_rules() -> dict[str, Rule]:
    """Those that run until a policy turns them off."""
    return _declared_in(_MODULES)


@cache
def opt_in_rules() -> dict[str, Rule]:
    from trainops._rules import opt_in

    return _declared_in(opt_in.MODULES)


@cache
def argocd_rules() -> frozenset[str]:
    """Those that bear only on what Argo CD itself applies."""
    return frozenset(_declared_in(argocd.MODULES)) | {"queued-job-sets-suspend"}


def rules() -> dict[str, Rule]:
    return default_rules() | opt_in_rules()


def find_rule(name: str) -> Rule | None:
    """The function behind a name that has a page, if there is one."""
    if read_page(name).opt_in:
        return opt_in_rules()[name]
    return default_rules().get(name)


def _declared_in(modules: Iterable[ModuleType]) -> dict[str, Rule]:
    declared = [value for module in modules for value in vars(module).values() if isinstance(value, Rule)]
    return {name: rule for rule in declared for name in rule.names}
