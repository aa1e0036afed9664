"""Patches that match nothing, and job files that nothing lists. Each is a fault only if that is so in every overlay."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import NamedTuple

from trainops._documents.files import is_within
from trainops._findings import Finding, NotChecked, Position
from trainops._pipeline.check_overlay import OverlayResult
from trainops._pipeline.index import Summary
from trainops._pipeline.workspace import Workspace
from trainops._project.model import Destination


class Unmatched(NamedTuple):
    findings: dict[Destination, tuple[Finding, ...]]
    not_checked: set[NotChecked]


def unmatched_patches(workspace: Workspace, summaries: Mapping[Destination, Summary]) -> Unmatched:
    matched: set[Position] = set().union(*(summary.matched for summary in summaries.values()))
    broken = {destination.overlay for destination, summary in summaries.items() if summary.failed}

    def may_match_in_a_broken_overlay(finding: Finding, destination: Destination) -> bool:
        if destination.overlay in broken:
            return True
        is_shared = not is_within(finding.position.file, workspace.overlays[destination].path)
        return is_shared and bool(broken)

    listed: set[str] = set()
    if any(summary.unlisted for summary in summaries.values()):
        listed.update(*(summary.sources for summary in summaries.values()))

    unmatched = Unmatched({}, set())
    for destination, summary in summaries.items():
        findings = [finding for finding in summary.unlisted if finding.position.file not in listed]
        for finding in summary.unmatched:
            if finding.position in matched:
                continue
            if may_match_in_a_broken_overlay(finding, destination):
                what = f"whether {finding.position} matches"
                unmatched.not_checked.add(NotChecked(what, "an overlay cannot be composed"))
            else:
                findings.append(finding._replace(severity="error"))
        if findings:
            unmatched.findings[destination] = tuple(findings)
    return unmatched


def unmatched_argocd_patches(results: Iterable[OverlayResult]) -> list[Finding]:
    """The entries of `argocd.patches` that match no Application or AppProject at all."""
    matched: set[Position] = set()
    missed: dict[Position, Finding] = {}
    for result in results:
        for position, finding in result.argocd_patches.items():
            if finding is None:
                matched.add(position)
            else:
                missed[position] = finding
    return [finding for position, finding in missed.items() if position not in matched]
