"""Which destinations keep their previous files, so that what is on disk always fits together."""

from __future__ import annotations

from collections.abc import Mapping

from trainops._pipeline.breaking_changes import Results, breaking_changes
from trainops._pipeline.index import Summary
from trainops._pipeline.triage import Triage
from trainops._pipeline.workspace import Workspace
from trainops._project.load import is_platform_file
from trainops._project.model import Destination

HAS_ERRORS = "it has errors"


def held_destinations(
    workspace: Workspace, summaries: Mapping[Destination, Summary], results: Results, triage: Triage
) -> dict[Destination, str]:
    """Each with its reason."""
    errors = [finding for finding in triage.findings if finding.severity == "error"]
    reasons = dict.fromkeys(triage.failing, HAS_ERRORS)
    if errors:
        for supplier, user in breaking_changes(workspace, summaries, results, errors).items():
            reasons.setdefault(supplier, f"its change would break what {user.overlay} has on the cluster")
    held = _with_dependents(workspace, reasons, summaries, results)
    if any(is_platform_file(error.position.file) for error in errors):
        return dict.fromkeys(results, "the platform's files have errors") | held
    return held


def _with_dependents(
    workspace: Workspace, reasons: dict[Destination, str], summaries: Mapping[Destination, Summary], results: Results
) -> dict[Destination, str]:
    held = dict(reasons)
    waiting = list(held)
    while waiting:
        cause = waiting.pop()
        committed = workspace.stored.objects(cause).keys()
        arriving = set(summaries[cause].contribution.identities) - committed
        for destination, result in results.items():
            if destination in held or destination.cluster != cause.cluster:
                continue
            if cause.overlay in result.depends_on:
                held[destination] = f"it depends on {cause.overlay}, which is not written"
                waiting.append(destination)
            elif result.changes:
                gives = not arriving.isdisjoint(result.dropped)
                takes = not committed.isdisjoint(summaries[destination].contribution.identities)
                if gives or takes:
                    held[destination] = f"an object moves between it and {cause.overlay}, which is not written"
                    waiting.append(destination)
    return dict(sorted(held.items()))


def partly_checked(workspace: Workspace, results: Results, held: Mapping[Destination, str]) -> list[Destination]:
    """Destinations that some rule has not seen, so that a waiver for them may be needed though it was not used."""

    def is_fully_checked(destination: Destination) -> bool:
        result = results.get(destination)
        if result is None or not result.thorough:
            return False
        if destination not in held:
            return True
        # A refused object has no pods to check, and neither has one whose runtime is broken.
        return held[destination] == HAS_ERRORS and not any(finding.outcome for finding in result.findings)

    return [destination for destination in workspace.overlays if not is_fully_checked(destination)]
