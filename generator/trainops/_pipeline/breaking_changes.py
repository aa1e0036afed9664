"""Overlays whose change breaks what another overlay already has on the cluster, as by cutting its queue."""

from __future__ import annotations

from collections.abc import Iterable, Mapping

from trainops._findings import Affected, Finding
from trainops._output.committed import objects_in
from trainops._pipeline.check import check_overlays
from trainops._pipeline.check_overlay import OverlayResult, collector_for, conclude
from trainops._pipeline.index import ClusterIndex, Summary, index_cluster
from trainops._pipeline.workspace import Workspace
from trainops._project.model import Destination

Results = Mapping[Destination, OverlayResult]
_Error = tuple[str, Affected]  # a rule and an object; the line and the message may depend on the change


def breaking_changes(
    workspace: Workspace, summaries: Mapping[Destination, Summary], results: Results, errors: Iterable[Finding]
) -> dict[Destination, Destination]:
    """Each such overlay, with one that it breaks.

    An overlay with errors is checked again against what its suppliers generated before. If an error on an unchanged
    object is then gone, they are its cause. An error on an object that is itself new or edited is its own team's:
    otherwise one team could stop the platform, and so every other team.
    """
    breaking: dict[Destination, Destination] = {}
    earlier_indexes: dict[tuple[str, frozenset[str]], ClusterIndex] = {}
    changed = {destination for destination, result in results.items() if result.changes and result.composed}
    for user, found in _errors_by_overlay(errors).items():
        if user not in results or not results[user].composed:
            continue
        suppliers = _changed_suppliers(user, results, changed)
        if suppliers <= breaking.keys():
            continue
        unchanged = _unchanged_objects(workspace, user, results[user])
        suspects = {(rule, place) for rule, place in found if place in unchanged}
        if not suspects:
            continue
        reverted = frozenset(supplier.overlay for supplier in suppliers)
        if (user.cluster, reverted) not in earlier_indexes:
            earlier_indexes[user.cluster, reverted] = _earlier_index(workspace, summaries, user.cluster, reverted)
        earlier = _check_again(workspace, user, earlier_indexes[user.cluster, reverted])
        if suspects - _errors_by_overlay(earlier.findings).get(user, set()):
            needed = results[user].depends_on | earlier.depends_on
            breaking |= {supplier: user for supplier in suppliers if supplier.overlay in needed}
    return breaking


def _errors_by_overlay(findings: Iterable[Finding]) -> dict[Destination, set[_Error]]:
    errors: dict[Destination, set[_Error]] = {}
    for finding in findings:
        if finding.severity != "error":
            continue
        for place in finding.affected:
            errors.setdefault(Destination(place.cluster or "", place.overlay or ""), set()).add((finding.rule, place))
    return errors


def _changed_suppliers(user: Destination, results: Results, changed: set[Destination]) -> set[Destination]:
    """One that drops an object may have been a supplier until now."""
    others = (other for other in changed if other.cluster == user.cluster and other != user)
    return {other for other in others if other.overlay in results[user].depends_on or results[other].dropped}


def _unchanged_objects(workspace: Workspace, destination: Destination, result: OverlayResult) -> set[Affected]:
    files = workspace.project.files
    edited = {found.identity for change in result.changes for found in objects_in(files, change.path)}
    return {
        Affected(destination.cluster, destination.overlay, committed.namespace or None, committed.title)
        for identity, committed in workspace.stored.objects(destination).items()
        if identity not in edited
    }


def _earlier_index(
    workspace: Workspace, summaries: Mapping[Destination, Summary], cluster: str, reverted: frozenset[str]
) -> ClusterIndex:
    contributions = {
        destination.overlay: summary.known_contribution
        for destination, summary in summaries.items()
        if destination.cluster == cluster
    }
    return index_cluster(workspace, cluster, contributions, as_committed=reverted)


def _check_again(workspace: Workspace, destination: Destination, index: ClusterIndex) -> OverlayResult:
    collector = collector_for(workspace, destination, index, ())
    check_overlays([collector])
    result, _ = conclude(workspace, destination, index, collector, None)
    collector.view.forget()
    return result
