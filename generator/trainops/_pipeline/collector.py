"""Gathers one overlay's findings, each at its line and with the severity that the policy gives it."""

from __future__ import annotations

import os
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from trainops._documents.paths import spell
from trainops._documents.resources import Fault, Resource
from trainops._findings import Affected, Finding, NotChecked, Position, UsageError
from trainops._pipeline.locator import Locator
from trainops._policy.settings import ActiveRule, Settings
from trainops._predict.model.cluster_view import ClusterView
from trainops._predict.model.workload import Workload
from trainops._rules.page import rule_names
from trainops._rules.rule import Result

if TYPE_CHECKING:
    from trainops._policy.vap.model import AdmissionPolicies


class FindingCollector:
    """`admission` is the project's admission policies, if it has any."""

    def __init__(
        self, view: ClusterView, settings: Settings, locator: Locator, admission: AdmissionPolicies | None = None
    ) -> None:
        self.view = view
        self.settings = settings
        self.admission = admission
        self.findings: list[Finding] = []
        self.not_checked: set[NotChecked] = set()
        self.workloads = view.workloads
        self.workloads_in_text: list[Workload] = []  # of jobs that stand in a ConfigMap, say
        self._locator = locator

    def of(self, view: ClusterView) -> FindingCollector:
        """An empty collector with the same policies."""
        return FindingCollector(view, self.settings, self._locator, self.admission)

    def add(self, owner: Resource | None, results: Iterable[Result], binding: bool = False) -> None:
        """`owner` is the object that the results are about. The policy cannot lower an error that is `binding`."""
        for result in results:
            if isinstance(result, NotChecked):
                self.not_checked.add(result)
                continue
            if os.environ.get("TRAINOPS_DEBUG"):
                assert result.rule in rule_names(), f"there is no page _rules/pages/{result.rule}.md"
            severity = result.severity or "error"
            if not (binding and severity == "error"):
                chosen = self.settings.severity(result.rule, severity)
                if chosen is None:
                    continue
                severity = chosen
            self.findings.append(self._finding(result, owner)._replace(severity=severity))

    def run_rule(self, active: ActiveRule, subjects: Sequence[object], owner: Resource | None) -> list[Result]:
        """The one place that calls a rule. A crash in it is a finding, and so stops this overlay alone."""
        results = []
        try:
            for result in active.check(self.view, *subjects):
                results.append(active.rule.label(result))
        except Exception as error:
            results.append(self.internal_error(error, owner))
        return results

    def check_overlay(self) -> None:
        for active in self.settings.rules_for("overlay"):
            self.add(None, self.run_rule(active, (), None))

    def check_update(self, resource: Resource, previous: Resource) -> None:
        for active in self.settings.rules_for("update", resource.kind):
            self.add(resource, self.run_rule(active, (resource, previous), resource))

    def internal_error(self, error: Exception, owner: Resource | None) -> Fault | Finding:
        message, help = describe_bug(error)
        if owner:
            return Fault(message, help, owner, rule="internal-error")
        return Finding("internal-error", message, help, self._overlay_position())

    def _finding(self, result: Fault | Finding, owner: Resource | None) -> Finding:
        if isinstance(result, Finding):
            return result._replace(affected=(self._affected(owner),))
        owner = owner or result.subject
        return Finding(
            result.rule,
            result.message,
            result.help,
            self._locator.position(result, owner) or self._overlay_position(),
            outcome=result.outcome,
            field=spell(result.path) or None,
            affected=(self._affected(owner),),
            policy=result.policy,
        )

    def _overlay_position(self) -> Position:
        overlay = self.view.overlay
        return overlay.position if overlay else Position("<input>")

    def _affected(self, owner: Resource | None) -> Affected:
        cluster = self.view.cluster.name or None
        overlay = self.view.overlay.name if self.view.overlay else None
        if owner is None:
            return Affected(cluster, overlay)
        return Affected(cluster, overlay, owner.namespace or None, owner.title)


def describe_bug(error: Exception) -> tuple[str, str]:
    """A message and a help line. A bug of ours must neither pass an object nor stop the other teams."""
    if isinstance(error, UsageError) or os.environ.get("TRAINOPS_DEBUG"):
        raise error  # a UsageError is no bug: git cannot read the base, say
    help = "this is a bug in trainops: run again with TRAINOPS_DEBUG=1, and report the traceback"
    return f"trainops failed on this input: {error!r:.200}", help
