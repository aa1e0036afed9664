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
from trainops._pipeline.check_overlay import ARGOCD_KINDS, Inspect, Verdict, conclude, judge_for
from trainops._pipeline.index import ClusterIndex, Summary, index_cluster, summarise
from trainops._pipeline.workers import Progress, Workers, process_count, workers
from trainops._pipeline.workspace import Workspace
from trainops._pipeline.write_plan import HAS_ERRORS, breaking_others, held_pairs, safe_removals
from trainops._policy.lint import policy_slips
from trainops._policy.waivers import Waivers
from trainops._predict.model.inventory import Contribution
from trainops._project.load import is_platform_file
from trainops._project.model import Pair
from trainops._text import did_you_mean


class Request(NamedTuple):
    pairs: tuple[Pair, ...] | None = None  # None: the whole project
    write: bool = False
    jobs: int | None = None
    progress: Progress | None = None
    inspect: Inspect | None = None
    assumed: Mapping[Pair, Summary] = {}  # of pairs not chosen, which are then composed only if another looks into them


class Evaluation(NamedTuple):
    findings: list[Finding]  # not yet grouped
    waived: list[Waived]
    not_checked: set[NotChecked]
    verdicts: dict[Pair, Verdict]
    held: dict[Pair, str]  # pairs that keep their previous files, and why
    changes: list[Change]  # what was written, or would be
    summaries: Mapping[Pair, Summary]


def select_pairs(workspace: Workspace, clusters: Sequence[str], overlays: Sequence[str]) -> tuple[Pair, ...] | None:
    """Raises UsageError for a name or pattern that selects nothing."""
    pairs = list(workspace.overlays)
    for side, patterns in (("cluster", clusters), ("overlay", overlays)):
        names = sorted(workspace.clusters if side == "cluster" else {pair.overlay for pair in pairs})
        for pattern in patterns:
            if not any(matches_any(name, [pattern]) for name in names):
                hint = did_you_mean(pattern, names, f"there are: {', '.join(names[:10]) or 'none'}")
                raise UsageError(f"no {side} is named `{pattern}`; {hint}")
        pairs = [pair for pair in pairs if not patterns or matches_any(getattr(pair, side), patterns)]
    return tuple(pairs) if clusters or overlays else None


def evaluate(workspace: Workspace, request: Request) -> Evaluation:
    everything = list(workspace.overlays)
    chosen = everything if request.pairs is None else list(request.pairs)
    processes = process_count(len(everything), request.jobs)
    with workers(_Process(workspace), processes, request.progress) as pool:
        clusters = {pair.cluster for pair in chosen}
        needed = [pair for pair in everything if pair.cluster in clusters and pair not in request.assumed]
        summaries = pool.run("composing", _summarise, needed)
        if any(summaries[pair].unmatched for pair in chosen):
            summaries |= pool.run("composing", _summarise, [pair for pair in everything if pair not in summaries])
        unmatched, undecided = _unmatched_everywhere(workspace, summaries)
        summaries = {pair: each for pair in everything if (each := summaries.get(pair) or request.assumed.get(pair))}
        given = {pair: None if each.failed else each.contribution for pair, each in summaries.items()}
        verdicts = _check_with_dependencies(pool, chosen, _Orders(given, unmatched, request.inspect))
        waivers = Waivers(workspace.project.policy)
        findings, waived, failing = _sift(workspace, waivers, verdicts, summaries, set(chosen))
        failing += [pair for pair in verdicts if summaries[pair].failed]
        failing += breaking_others(findings, verdicts)
        if request.pairs is None and not failing:
            findings += _idle_argocd_patches(verdicts)
        held = held_pairs(workspace, failing, summaries, verdicts)
        if any(each.severity == "error" and is_platform_file(each.position.file) for each in findings):
            held = dict.fromkeys(verdicts, "the platform's files have errors") | held
        findings += waivers.stale([pair for pair in everything if not _fully_checked(pair, verdicts, held)])
        writing = [pair for pair in chosen if pair not in held and verdicts[pair].changes]
        unowned: list[Change] = []
        shared = project_files(workspace.project, workspace.path_in_repository)
        if request.pairs is None and (not held or len(held) < len(verdicts)):
            disk, others = workspace.project.files, _other_files(workspace, shared)
            synced = [path for path in others if is_within(path, f"{workspace.project.output}/argocd")]
            unowned, foreign = plan(disk, shared, (path for path in synced if not is_ours(disk, path)))
            unowned += safe_removals(workspace, plan(disk, {}, others)[0], held, summaries)
            findings += foreign
        if request.write:
            pool.run("writing", _write, writing, movable=False)
            apply_changes(workspace.root, unowned, shared)
    return Evaluation(
        findings=findings,
        waived=waived,
        not_checked=undecided.union(*(verdicts[pair].not_checked for pair in chosen)),
        verdicts={pair: verdicts[pair] for pair in chosen},
        held={pair: held[pair] for pair in chosen if pair in held},
        changes=sorted([*unowned, *(change for pair in writing for change in verdicts[pair].changes)]),
        summaries=summaries,
    )


class _Orders(NamedTuple):
    contributions: dict[Pair, Contribution | None]
    unmatched: dict[Pair, tuple[Finding, ...]]
    inspect: Inspect | None


class _Process:
    """What one process keeps between phases."""

    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace
        self.indexes: dict[str, ClusterIndex] = {}
        self.pending: dict[Pair, tuple[Sequence[Change], dict[str, bytes]]] = {}


def _summarise(process: _Process, pairs: list[Pair], _: None) -> list[Summary]:
    return [summarise(process.workspace, pair) for pair in pairs]


def _check(process: _Process, pairs: list[Pair], orders: _Orders) -> list[Verdict]:
    workspace, indexes = process.workspace, process.indexes
    for cluster in {pair.cluster for pair in pairs} - indexes.keys():
        given = {each.overlay: value for each, value in orders.contributions.items() if each.cluster == cluster}
        indexes[cluster] = index_cluster(workspace, cluster, given)
    judges = [judge_for(workspace, pair, indexes[pair.cluster], orders.unmatched.get(pair, ())) for pair in pairs]
    check_overlays(judges)
    verdicts = []
    for pair, judge in zip(pairs, judges, strict=True):
        verdict, contents = conclude(workspace, pair, indexes[pair.cluster], judge, orders.inspect)
        process.pending[pair] = (verdict.changes, contents)
        verdicts.append(verdict)
        judge.context.forget()
    return verdicts


def _write(process: _Process, pairs: list[Pair], _: None) -> list[None]:
    for pair in pairs:
        apply_changes(process.workspace.root, *process.pending.pop(pair))
    return [None] * len(pairs)


def _check_with_dependencies(pool: Workers, chosen: list[Pair], orders: _Orders) -> dict[Pair, Verdict]:
    """A narrowed run must still know whether what it leans on is sound."""
    verdicts: dict[Pair, Verdict] = {}
    while chosen:
        verdicts |= pool.run("checking", _check, chosen, orders)
        needed = {Pair(pair.cluster, overlay) for pair in chosen for overlay in verdicts[pair].depends_on}
        chosen = sorted(needed - verdicts.keys())
    return verdicts


def _unmatched_everywhere(
    workspace: Workspace, summaries: Mapping[Pair, Summary]
) -> tuple[dict[Pair, tuple[Finding, ...]], set[NotChecked]]:
    """A patch in a shared base is at fault only if it matches nothing in any overlay that uses it."""
    matched: set[Position] = set().union(*(each.matched for each in summaries.values()))
    failed = {pair.overlay for pair, each in summaries.items() if each.failed}
    unmatched, undecided = {}, set()
    for pair, summary in summaries.items():
        found = [each._replace(severity="error") for each in summary.unmatched if each.position not in matched]
        own = workspace.overlays[pair].path
        shared = [
            each for each in found if failed and (pair.overlay in failed or not is_within(each.position.file, own))
        ]
        undecided |= {
            NotChecked(f"whether {each.position} matches", "an overlay cannot be composed") for each in shared
        }
        if found:
            unmatched[pair] = tuple(each for each in found if each not in shared)
    return unmatched, undecided


def _idle_argocd_patches(verdicts: Mapping[Pair, Verdict]) -> list[Finding]:
    sites = [entry for verdict in verdicts.values() for entry in verdict.argocd_patches.items()]
    matched = {site for site, finding in sites if finding is None}
    return list({site: finding for site, finding in sites if finding and site not in matched}.values())


def _sift(
    workspace: Workspace,
    waivers: Waivers,
    verdicts: Mapping[Pair, Verdict],
    summaries: Mapping[Pair, Summary],
    chosen: set[Pair],
) -> tuple[list[Finding], list[Waived], list[Pair]]:
    findings, waived, failing = [*workspace.project.warnings, *name_clashes(workspace.project)], [], []
    findings += policy_slips(workspace.project, set(workspace.schemas.values()))
    for pair, verdict in verdicts.items():
        # An overlay that cannot be composed has nothing to write, whatever is accepted.
        standing, excused = (list(verdict.findings), []) if summaries[pair].failed else waivers.sift(verdict.findings)
        errors = [finding for finding in standing if finding.severity == "error"]
        findings += standing if pair in chosen else errors
        waived += excused if pair in chosen else []
        failing += [pair] if errors else []
    return findings, waived, failing


def _fully_checked(pair: Pair, verdicts: Mapping[Pair, Verdict], held: Mapping[Pair, str]) -> bool:
    """A refused object has no pods to check, and neither has one whose runtime is broken."""
    if pair not in verdicts or not verdicts[pair].thorough or held.get(pair, HAS_ERRORS) != HAS_ERRORS:
        return False
    return not any(finding.outcome for finding in verdicts[pair].findings if pair in held)


def _other_files(workspace: Workspace, shared: Mapping[str, bytes]) -> list[str]:
    """The files of the output that belong neither to a pair nor to the project."""
    output, files = workspace.project.output, workspace.project.files

    def owned() -> Iterator[str]:
        for pair in workspace.overlays:
            yield workspace.folder(pair)
            yield from (argocd_file(output, pair, kind) for kind in ARGOCD_KINDS)

    skipped = {*owned(), *shared}
    return [path for path in stored_paths(files, output, skipped) if path not in skipped]
