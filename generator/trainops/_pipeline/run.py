"""The driver: compose every overlay, check it, apply the waivers, and write what has no errors."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping, Sequence
from typing import NamedTuple, TypeVar

from trainops._documents.patterns import matches_any
from trainops._findings import Finding, NotChecked, UsageError, Waived
from trainops._output.committed import Change
from trainops._output.disk import apply_changes
from trainops._pipeline.check_overlay import CheckedOverlay, Inspect, OverlayResult
from trainops._pipeline.deletions import check_removed_overlays
from trainops._pipeline.held import held_destinations, partly_checked
from trainops._pipeline.index import Summary
from trainops._pipeline.phases import CheckInputs, Worker
from trainops._pipeline.triage import add_project_findings, apply_waivers
from trainops._pipeline.unmatched import Unmatched, unmatched_patches
from trainops._pipeline.workers import Progress, Workers, process_count, workers
from trainops._pipeline.workspace import Workspace
from trainops._pipeline.write_plan import WritePlan, plan_writes
from trainops._project.model import Destination
from trainops._text import did_you_mean

T = TypeVar("T")

_MOST_SUGGESTED = 10


class Request(NamedTuple):
    destinations: tuple[Destination, ...] | None = None  # None: the whole project
    write: bool = False
    jobs: int | None = None
    progress: Progress | None = None
    inspect: Inspect | None = None
    # Summaries of destinations that are not selected. Such a one is composed only if another looks into it.
    assumed: Mapping[Destination, Summary] = {}


class RunResult(NamedTuple):
    findings: list[Finding]  # not yet grouped
    waived: list[Waived]
    not_checked: set[NotChecked]
    overlays: dict[Destination, OverlayResult]
    held: dict[Destination, str]  # destinations that keep their previous files, and why
    changes: list[Change]  # what was written, or would be
    foreign: list[str]  # files of the output that trainops did not write
    summaries: Mapping[Destination, Summary]


def evaluate(workspace: Workspace, request: Request) -> RunResult:
    selected = list(workspace.overlays if request.destinations is None else request.destinations)
    processes = process_count(len(workspace.overlays), request.jobs)
    with workers(Worker(workspace), processes, request.progress) as pool:
        summaries, unmatched = _compose(pool, workspace, selected, request.assumed)
        results = _check(pool, selected, summaries, unmatched, request.inspect)
        triage = apply_waivers(workspace, results, request.destinations)
        held = held_destinations(workspace, summaries, results, triage)
        plan = plan_writes(workspace, request.destinations, summaries, results, held)
        if request.write:
            _write(pool, workspace, plan)
    project_results: list[Finding | NotChecked] = [*workspace.project.policy.not_run, *plan.foreign, *plan.accidents]
    if request.destinations is None:
        project_results += check_removed_overlays(workspace, summaries)
    add_project_findings(workspace, triage, [found for found in project_results if isinstance(found, Finding)])
    foreign = [path for destination in selected for path in results[destination].foreign]
    stale_waivers = triage.waivers.stale(partly_checked(workspace, results, held))
    not_checked = unmatched.not_checked.union(found for found in project_results if isinstance(found, NotChecked))
    for destination in selected:
        not_checked.update(results[destination].not_checked)
    return RunResult(
        findings=[*triage.findings, *stale_waivers],
        waived=triage.waived,
        not_checked=not_checked,
        overlays={destination: results[destination] for destination in selected},
        held={destination: held[destination] for destination in selected if destination in held},
        changes=plan.changes,
        foreign=[*foreign, *(finding.position.file for finding in plan.foreign)],
        summaries=summaries,
    )


def _compose(
    pool: Workers[Worker], workspace: Workspace, selected: list[Destination], assumed: Mapping[Destination, Summary]
) -> tuple[dict[Destination, Summary], Unmatched]:
    """Every overlay of a selected cluster, since one may supply what another needs."""
    clusters = {destination.cluster for destination in selected}
    on_those = [destination for destination in workspace.overlays if destination.cluster in clusters]
    needed = [destination for destination in on_those if destination not in assumed]
    composed = pool.run("composing", Worker.compose, needed, None)
    if any(composed[destination].unmatched or composed[destination].unlisted for destination in selected):
        # A shared patch may match, or a file be listed, on another cluster.
        rest = [destination for destination in workspace.overlays if destination not in composed]
        composed |= pool.run("composing", Worker.compose, rest, None)
    known = {**assumed, **composed}
    summaries = {destination: known[destination] for destination in workspace.overlays if destination in known}
    return summaries, unmatched_patches(workspace, composed)


def _check(
    pool: Workers[Worker],
    selected: list[Destination],
    summaries: Mapping[Destination, Summary],
    unmatched: Unmatched,
    inspect: Inspect | None,
) -> dict[Destination, OverlayResult]:
    """The selected overlays, and then those that they depend on, whose errors would hold them too."""
    contributions = {destination: summary.known_contribution for destination, summary in summaries.items()}
    inputs = CheckInputs(contributions, unmatched.findings, inspect)
    results: dict[Destination, OverlayResult] = {}
    waiting = selected
    while waiting:
        results |= pool.run("checking", Worker.check, waiting, inputs)
        suppliers = {Destination(user.cluster, name) for user in waiting for name in results[user].depends_on}
        waiting = sorted(suppliers - results.keys())
    return results


def _write(pool: Workers[Worker], workspace: Workspace, plan: WritePlan) -> None:
    pool.run("writing", Worker.write, list(plan.overlays), None)
    apply_changes(workspace.root, plan.project, plan.contents)


def inspect_overlays(
    workspace: Workspace,
    clusters: Sequence[str],
    overlays: Sequence[str],
    inspect: Callable[[CheckedOverlay], T],
    jobs: int | None,
) -> tuple[list[T], list[Finding]]:
    """What `inspect` makes of each selected overlay, and the errors of those that could not be composed."""
    request = Request(select_destinations(workspace, clusters, overlays), jobs=jobs, inspect=inspect)
    results = evaluate(workspace, request).overlays.values()
    failures = [finding for result in results if not result.composed for finding in result.findings]
    return [result.inspected for result in results], [finding for finding in failures if finding.severity == "error"]


def select_destinations(
    workspace: Workspace, clusters: Sequence[str], overlays: Sequence[str]
) -> tuple[Destination, ...] | None:
    """None if there is no pattern. Raises UsageError for one that selects nothing."""
    if not clusters and not overlays:
        return None
    _require_matches("cluster", clusters, workspace.clusters)
    on_clusters = [found for found in workspace.overlays if matches_any(found.cluster, clusters or ["*"])]
    _require_matches("overlay", overlays, {found.overlay for found in on_clusters})
    return tuple(found for found in on_clusters if matches_any(found.overlay, overlays or ["*"]))


def _require_matches(noun: str, patterns: Sequence[str], names: Collection[str]) -> None:
    for pattern in patterns:
        if not any(matches_any(name, [pattern]) for name in names):
            some = ", ".join(sorted(names)[:_MOST_SUGGESTED]) or "none"
            raise UsageError(f"no {noun} is named `{pattern}`; {did_you_mean(pattern, names, f'there are: {some}')}")
