"""Gathers one overlay's findings, each at its line and with the severity that the policy gives it."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator
from typing import Any

from trainops._documents.paths import spell
from trainops._documents.resources import Fault, Resource
from trainops._findings import Affected, Finding, NotChecked, Position
from trainops._pipeline.locator import Locator
from trainops._policy.settings import Settings
from trainops._predict.model.cluster_view import ClusterView
from trainops._predict.model.workload import Workload
from trainops._rules.rule import Scope

Result = Fault | Finding | NotChecked


class FindingCollector:
    """Gathers what there is to say of one overlay. `admission` is the project's admission policies, if it has any."""

    def __init__(self, view: ClusterView, settings: Settings, locator: Locator, admission: Any = None) -> None:
        self.view, self.settings, self._locator, self.admission = view, settings, locator, admission
        self.findings: list[Finding] = []
        self.not_checked: set[NotChecked] = set()
        self.workloads: list[Workload] = []

    def of(self, view: ClusterView) -> FindingCollector:
        """A fresh judge with the same policies."""
        return FindingCollector(view, self.settings, self._locator, self.admission)

    def check_update(self, resource: Resource, previous: Resource) -> None:
        self.add(resource, self.run_rules("update", resource.kind, resource, previous))

    def add(self, owner: Resource | None, results: Iterable[Result], binding: bool = False) -> None:
        """Place results at their lines, with the severity that the policy gives them, unless theirs is `binding`."""
        for result in results:
            if isinstance(result, NotChecked):
                self.not_checked.add(result)
                continue
            own = result.severity or "error"
            if severity := own if binding and own == "error" else self.settings.severity(result.rule, own):
                subject = owner or (result.subject if isinstance(result, Fault) else None)
                finding = result if isinstance(result, Finding) else self._placed(result, owner or result.subject)
                self.findings.append(finding._replace(severity=severity, affected=(self._affected(subject),)))

    def _placed(self, fault: Fault, owner: Resource) -> Finding:
        overlay = self.view.overlay
        position = self._locator.position(fault, owner) or (overlay.position if overlay else Position("<input>"))
        field = spell(fault.path) or None
        return Finding(fault.rule, fault.message, fault.help, position, outcome=fault.outcome, field=field)

    def _affected(self, owner: Resource | None) -> Affected:
        cluster, overlay = self.view.cluster.name or None, self.view.overlay
        place = Affected(cluster, overlay.name if overlay else None)
        return place._replace(namespace=owner.namespace or None, object=owner.title) if owner else place

    def run_rules(self, scope: Scope, kind: str, *subjects: Any, tolerant: bool = False) -> Iterator[Result]:
        arguments = (self.view, *subjects)
        for rule, check in self.settings.rules_for(scope, kind):
            if rule.tolerant or not tolerant:
                for result in check(*arguments):
                    yield rule.label(result)


def describe_bug(error: Exception) -> tuple[str, str]:
    """A message and a help line. A bug of ours must neither pass an object nor stop the other teams."""
    if os.environ.get("TRAINOPS_DEBUG"):
        raise error
    help = "this is a bug in trainops: run again with TRAINOPS_DEBUG=1, and report the traceback"
    return f"trainops failed on this input: {error!r:.200}", help


def internal_error(error: Exception, resource: Resource) -> Fault:
    return Fault(*describe_bug(error), resource, rule="internal-error")
