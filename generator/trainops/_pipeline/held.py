"""Which destinations keep their previous files, so that what is on disk always fits together."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping

from trainops._findings import Finding
from trainops._pipeline.check_overlay import OverlayResult
from trainops._pipeline.index import Summary
from trainops._pipeline.triage import Triage
from trainops._pipeline.workspace import Workspace
from trainops._project.load import is_platform_file
from trainops._project.model import Destination

HAS_ERRORS = "it has errors"
Results = Mapping[Destination, OverlayResult]


def held_destinations(
    workspace: Workspace, summaries: Mapping[Destination, Summary], results: Results, triage: Triage
) -> dict[Destination, str]:
    """Each with its reason."""
    errors = [finding for finding in triage.findings if finding.severity == "error"]
    failing = [*triage.failing, *_breaking_others(errors, results)]
    held = _with_dependents(workspace, failing, summaries, results)
    if any(is_platform_file(error.position.file) for error in errors):
        return dict.fromkeys(results, "the platform's files have errors") | held
    return held


def _breaking_others(errors: Iterable[Finding], results: Results) -> Iterator[Destination]:
    """Destinations whose edit of a runtime or queue is an error for an overlay that uses it.

    That overlay must have no edit of its own. Otherwise a team could stop the platform, and so every other team.
    """
    for error in errors:
        for place in error.affected:
            cluster = place.cluster or ""
            user = results.get(Destination(cluster, place.overlay or ""))
            if user is None or user.changes or error.position.file in user.sources:
                continue
            for name in sorted(user.depends_on):
                supplier = Destination(cluster, name)
                if results[supplier].changes and error.position.file in results[supplier].sources:
                    yield supplier


def _with_dependents(
    workspace: Workspace, failing: Iterable[Destination], summaries: Mapping[Destination, Summary], results: Results
) -> dict[Destination, str]:
    held = dict.fromkeys(failing, HAS_ERRORS)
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
