"""Runs the phases over a project, and decides what is written."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from trainops._documents.files import is_within
from trainops._documents.patterns import matches_any
from trainops._findings import Finding, NotChecked, Position, UsageError, Waived
from trainops._output.argocd.applications import name_clashes
from trainops._output.argocd.bootstrap import project_files
from trainops._output.committed import Change, is_ours, plan, stored_paths
from trainops._output.disk import apply_changes
from trainops._output.names import argocd_file
from trainops._pipeline.check import check_overlays
from trainops._pipeline.check_overlay import ARGOCD_KINDS, Inspect, OverlayResult, collector_for, conclude
from trainops._pipeline.index import ClusterIndex, Summary, index_cluster, summarise
from trainops._pipeline.workers import Progress, Workers, process_count, workers
from trainops._pipeline.workspace import Workspace
from trainops._pipeline.write_plan import HAS_ERRORS, breaking_others, held_destinations, safe_removals
from trainops._policy.lint import lint_policy
from trainops._policy.waivers import Waivers
from trainops._predict.model.inventory import Contribution
from trainops._project.load import is_platform_file
from trainops._project.model import Destination
from trainops._text import did_you_mean


class Request(NamedTuple):
    destinations: tuple[Destination, ...] | None = None  # None: the whole project
    write: bool = False
    jobs: int | None = None
    progress: Progress | None = None
    inspect: Inspect | None = None
    assumed: Mapping[
        Destination, Summary
    ] = {}  # of pairs not chosen, which are then composed only if another looks into them


class RunResult(NamedTuple):
    findings: list[Finding]  # not yet grouped
    waived: list[Waived]
    not_checked: set[NotChecked]
    verdicts: dict[Destination, OverlayResult]
    held: dict[Destination, str]  # pairs that keep their previous files, and why
    changes: list[Change]  # what was written, or would be
    summaries: Mapping[Destination, Summary]


def select_destinations(
    workspace: Workspace, clusters: Sequence[str], overlays: Sequence[str]
) -> tuple[Destination, ...] | None:
    """Raises UsageError for a name or pattern that selects nothing."""
    destinations = list(workspace.overlays)
    for side, patterns in (("cluster", clusters), ("overlay", overlays)):
        names = sorted(
            workspace.clusters if side == "cluster" else {destination.overlay for destination in destinations}
        )
        for pattern in patterns:
            if not any(matches_any(name, [pattern]) for name in names):
                hint = did_you_mean(pattern, names, f"there are: {', '.join(names[:10]) or 'none'}")
                raise UsageError(f"no {side} is named `{pattern}`; {hint}")
        destinations = [
            destination
            for destination in destinations
            if not patterns or matches_any(getattr(destination, side), patterns)
        ]
    return tuple(destinations) if clusters or overlays else None


def evaluate(workspace: Workspace, request: Request) -> RunResult:
    everything = list(workspace.overlays)
    chosen = everything if request.destinations is None else list(request.destinations)
    processes = process_count(len(everything), request.jobs)
    with workers(_Process(workspace), processes, request.progress) as pool:
        clusters = {destination.cluster for destination in chosen}
        needed = [
            destination
            for destination in everything
            if destination.cluster in clusters and destination not in request.assumed
        ]
        summaries = pool.run("composing", _summarise, needed)
        if any(summaries[destination].unmatched for destination in chosen):
            summaries |= pool.run(
                "composing", _summarise, [destination for destination in everything if destination not in summaries]
            )
        unmatched, undecided = _unmatched_everywhere(workspace, summaries)
        summaries = {
            destination: each
            for destination in everything
            if (each := summaries.get(destination) or request.assumed.get(destination))
        }
        given = {destination: None if each.failed else each.contribution for destination, each in summaries.items()}
        verdicts = _check_with_dependencies(pool, chosen, _Orders(given, unmatched, request.inspect))
        waivers = Waivers(workspace.project.policy)
        findings, waived, failing = _sift(workspace, waivers, verdicts, summaries, set(chosen))
        failing += [destination for destination in verdicts if summaries[destination].failed]
        failing += breaking_others(findings, verdicts)
        if request.destinations is None and not failing:
            findings += _idle_argocd_patches(verdicts)
        held = held_destinations(workspace, failing, summaries, verdicts)
        if any(each.severity == "error" and is_platform_file(each.position.file) for each in findings):
            held = dict.fromkeys(verdicts, "the platform's files have errors") | held
        findings += waivers.stale(
            [destination for destination in everything if not _fully_checked(destination, verdicts, held)]
        )
        writing = [destination for destination in chosen if destination not in held and verdicts[destination].changes]
        unowned: list[Change] = []
        shared = project_files(workspace.project, workspace.path_in_repository)
        if request.destinations is None and (not held or len(held) < len(verdicts)):
            disk, others = workspace.project.files, _other_files(workspace, shared)
            synced = [path for path in others if is_within(path, f"{workspace.project.output}/argocd")]
            unowned, foreign = plan(disk, shared, (path for path in synced if not is_ours(disk, path)))
            unowned += safe_removals(workspace, plan(disk, {}, others)[0], held, summaries)
            findings += foreign
        if request.write:
            pool.run("writing", _write, writing, movable=False)
            apply_changes(workspace.root, unowned, shared)
    return RunResult(
        findings=findings,
        waived=waived,
        not_checked=undecided.union(*(verdicts[destination].not_checked for destination in chosen)),
        verdicts={destination: verdicts[destination] for destination in chosen},
        held={destination: held[destination] for destination in chosen if destination in held},
        changes=sorted([*unowned, *(change for destination in writing for change in verdicts[destination].changes)]),
        summaries=summaries,
    )


class _Orders(NamedTuple):
    contributions: dict[Destination, Contribution | None]
    unmatched: dict[Destination, tuple[Finding, ...]]
    inspect: Inspect | None


class _Process:
    """What one process keeps between phases."""

    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace
        self.indexes: dict[str, ClusterIndex] = {}
        self.pending: dict[Destination, tuple[Sequence[Change], dict[str, bytes]]] = {}


def _summarise(process: _Process, destinations: list[Destination], _: None) -> list[Summary]:
    return [summarise(process.workspace, destination) for destination in destinations]


def _check(process: _Process, destinations: list[Destination], orders: _Orders) -> list[OverlayResult]:
    workspace, indexes = process.workspace, process.indexes
    for cluster in {destination.cluster for destination in destinations} - indexes.keys():
        given = {each.overlay: value for each, value in orders.contributions.items() if each.cluster == cluster}
        indexes[cluster] = index_cluster(workspace, cluster, given)
    collectors = [
        collector_for(workspace, destination, indexes[destination.cluster], orders.unmatched.get(destination, ()))
        for destination in destinations
    ]
    check_overlays(collectors)
    verdicts = []
    for destination, collector in zip(destinations, collectors, strict=True):
        verdict, contents = conclude(workspace, destination, indexes[destination.cluster], collector, orders.inspect)
        process.pending[destination] = (verdict.changes, contents)
        verdicts.append(verdict)
        collector.view.forget()
    return verdicts


def _write(process: _Process, destinations: list[Destination], _: None) -> list[None]:
    for destination in destinations:
        apply_changes(process.workspace.root, *process.pending.pop(destination))
    return [None] * len(destinations)


def _check_with_dependencies(
    pool: Workers, chosen: list[Destination], orders: _Orders
) -> dict[Destination, OverlayResult]:
    """A narrowed run must still know whether what it leans on is sound."""
    verdicts: dict[Destination, OverlayResult] = {}
    while chosen:
        verdicts |= pool.run("checking", _check, chosen, orders)
        needed = {
            Destination(destination.cluster, overlay)
            for destination in chosen
            for overlay in verdicts[destination].depends_on
        }
        chosen = sorted(needed - verdicts.keys())
    return verdicts


def _unmatched_everywhere(
    workspace: Workspace, summaries: Mapping[Destination, Summary]
) -> tuple[dict[Destination, tuple[Finding, ...]], set[NotChecked]]:
    """A patch in a shared base is at fault only if it matches nothing in any overlay that uses it."""
    matched: set[Position] = set().union(*(each.matched for each in summaries.values()))
    failed = {destination.overlay for destination, each in summaries.items() if each.failed}
    unmatched, undecided = {}, set()
    for destination, summary in summaries.items():
        found = [each._replace(severity="error") for each in summary.unmatched if each.position not in matched]
        own = workspace.overlays[destination].path
        shared = [
            each
            for each in found
            if failed and (destination.overlay in failed or not is_within(each.position.file, own))
        ]
        undecided |= {
            NotChecked(f"whether {each.position} matches", "an overlay cannot be composed") for each in shared
        }
        if found:
            unmatched[destination] = tuple(each for each in found if each not in shared)
    return unmatched, undecided


def _idle_argocd_patches(verdicts: Mapping[Destination, OverlayResult]) -> list[Finding]:
    sites = [entry for verdict in verdicts.values() for entry in verdict.argocd_patches.items()]
    matched = {site for site, finding in sites if finding is None}
    return list({site: finding for site, finding in sites if finding and site not in matched}.values())


def _sift(
    workspace: Workspace,
    waivers: Waivers,
    verdicts: Mapping[Destination, OverlayResult],
    summaries: Mapping[Destination, Summary],
    chosen: set[Destination],
) -> tuple[list[Finding], list[Waived], list[Destination]]:
    findings, waived, failing = [*workspace.project.warnings, *name_clashes(workspace.project)], [], []
    findings += lint_policy(workspace.project, set(workspace.schemas.values()))
    for destination, verdict in verdicts.items():
        # An overlay that cannot be composed has nothing to write, whatever is accepted.
        standing, excused = (
            (list(verdict.findings), []) if summaries[destination].failed else waivers.sift(verdict.findings)
        )
        errors = [finding for finding in standing if finding.severity == "error"]
        findings += standing if destination in chosen else errors
        waived += excused if destination in chosen else []
        failing += [destination] if errors else []
    return findings, waived, failing


def _fully_checked(
    destination: Destination, verdicts: Mapping[Destination, OverlayResult], held: Mapping[Destination, str]
) -> bool:
    """A refused object has no pods to check, and neither has one whose runtime is broken."""
    if (
        destination not in verdicts
        or not verdicts[destination].thorough
        or held.get(destination, HAS_ERRORS) != HAS_ERRORS
    ):
        return False
    return not any(finding.outcome for finding in verdicts[destination].findings if destination in held)


def _other_files(workspace: Workspace, shared: Mapping[str, bytes]) -> list[str]:
    """The files of the output that belong neither to a pair nor to the project."""
    output, files = workspace.project.output, workspace.project.files

    def owned() -> Iterator[str]:
        for destination in workspace.overlays:
            yield workspace.folder(destination)
            yield from (argocd_file(output, destination, kind) for kind in ARGOCD_KINDS)

    skipped = {*owned(), *shared}
    return [path for path in stored_paths(files, output, skipped) if path not in skipped]
