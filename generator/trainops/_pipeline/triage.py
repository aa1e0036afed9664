"""Applies the waivers to every overlay's findings, and so learns which overlays fail."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping
from typing import NamedTuple

from trainops._findings import Finding, Waived
from trainops._output.argocd.applications import name_clashes
from trainops._pipeline.check_overlay import OverlayResult
from trainops._pipeline.unmatched import unmatched_argocd_patches
from trainops._pipeline.workspace import Workspace
from trainops._policy.lint import lint_policy
from trainops._policy.waivers import Waivers
from trainops._project.model import Destination


class Triage(NamedTuple):
    findings: list[Finding]
    waived: list[Waived]
    failing: list[Destination]
    waivers: Waivers  # it now knows which of them were used


def add_project_findings(workspace: Workspace, triage: Triage, findings: Iterable[Finding]) -> None:
    """Findings that belong to no overlay get their severity from the policies that apply everywhere."""
    settings = workspace.policies.settings(Destination("", ""))
    for finding in findings:
        severity = settings.severity(finding.rule, finding.severity)
        if severity:
            standing, waived = triage.waivers.sift([finding._replace(severity=severity)])
            triage.findings.extend(standing)
            triage.waived.extend(waived)


def apply_waivers(
    workspace: Workspace, results: Mapping[Destination, OverlayResult], selected: Collection[Destination] | None
) -> Triage:
    """Of an overlay that was checked only because a selected one needs it, just the errors are reported."""
    project = workspace.project
    findings = [*project.warnings, *name_clashes(project), *lint_policy(project, set(workspace.schemas.values()))]
    triage = Triage(findings, [], [], Waivers(project.policy))
    reported = set(results if selected is None else selected)
    for destination, result in results.items():
        standing: list[Finding] = list(result.findings)
        waived: list[Waived] = []
        # An overlay that cannot be composed has nothing to write, whatever is waived.
        if result.composed:
            standing, waived = triage.waivers.sift(result.findings)
        errors = [finding for finding in standing if finding.severity == "error"]
        if errors or not result.composed:
            triage.failing.append(destination)
        if destination in reported:
            triage.findings.extend(standing)
            triage.waived.extend(waived)
        else:
            triage.findings.extend(errors)
    if selected is None and not triage.failing:
        triage.findings.extend(unmatched_argocd_patches(results.values()))
    return triage
