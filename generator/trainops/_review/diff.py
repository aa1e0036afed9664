"""`diff`, from a folder and a revision to a review."""

from __future__ import annotations

import posixpath
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from functools import partial

from trainops._documents.files import WorkTree
from trainops._documents.git import GitRevision
from trainops._findings import Affected
from trainops._output.argocd.bootstrap import project_files
from trainops._output.committed import StoredOutput, objects_of_bytes, stored_paths
from trainops._output.names import argocd_file, portable
from trainops._pipeline.check_overlay import ARGOCD_KINDS
from trainops._pipeline.run import Request, RunResult, evaluate, select_destinations
from trainops._pipeline.workers import Progress
from trainops._pipeline.workspace import Workspace
from trainops._predict.trainer.webhook import GROUP, RUNTIME_KINDS
from trainops._project.load import load_project
from trainops._project.model import Destination
from trainops._report.report import group
from trainops._review.base import Before
from trainops._review.compare import compare_objects, compare_pair, compare_removed_pair
from trainops._review.fields import FieldChange
from trainops._review.introduced import introduced
from trainops._review.jobs import Past, Releases
from trainops._review.model import Edit, Gpus, Held, Move, PairChange, Place, Review, Shared

_PROJECT = Destination("", "")  # where the files lie that belong to no overlay


def diff(
    root: str,
    revision: str,
    clusters: Sequence[str] = (),
    overlays: Sequence[str] = (),
    jobs: int | None = None,
    progress: Progress | None = None,
) -> tuple[Review, Workspace]:
    """Raises InputError for a fault in the platform's files, and UsageError."""
    with closing(GitRevision(root, revision)) as files:
        project = load_project(WorkTree(root))
        before = Before(root, project, files, jobs)
        workspace = Workspace(root, project, before.files)
        destinations = select_destinations(workspace, clusters, overlays)
        now = {cluster.name: Releases.of(cluster) for cluster in project.clusters}
        then = now if before.same_platform or not before.workspace else _releases(before.workspace)
        earlier = {name: releases for name, releases in then.items() if now.get(name) != releases}
        inspect = partial(compare_pair, earlier)
        evaluation = evaluate(workspace, Request(destinations, jobs=jobs, progress=progress, inspect=inspect))
        changes: dict[Destination, PairChange] = {
            destination: verdict.inspected for destination, verdict in evaluation.verdicts.items()
        }
        held = dict(evaluation.held)
        if destinations is None:
            for destination, change, is_spared in _removed_pairs(workspace, evaluation, now | earlier):
                changes[destination] = change
                held |= {destination: "it is gone, and what takes its place is not written"} if is_spared else {}
            changes[_PROJECT] = _project_change(workspace)
        steady = {
            destination: evaluation.summaries[destination]
            for destination in evaluation.verdicts
            if destination not in held and not (changes[destination].added or changes[destination].removed)
        }
        findings = introduced(evaluation.findings, _manners(changes.values()), steady, before, jobs)
    review = _gathered(changes, held)._replace(
        revision=revision,
        commit=files.commit,
        before="manifests" if before.committed else "sources" if before.workspace else "nothing",
        releases={name: (f"{releases}", f"{now[name]}") for name, releases in earlier.items() if name in now},
        findings=group(findings),
    )
    newly_kept = {each.affected[0] for each in findings if each.rule == "job-kept"}
    return review._replace(kept=[place for place in review.kept if _affected(place) in newly_kept]), workspace


def _releases(workspace: Workspace) -> dict[str, Releases]:
    return {name: Releases.of(cluster) for name, cluster in workspace.clusters.items()}


def _affected(place: Place) -> Affected:
    return Affected(*place.destination, place.identity.namespace or None, place.title)


def _manners(changes: Iterable[PairChange]) -> dict[Affected, tuple[str, ...]]:
    """How each object changes: the fields, without their values."""
    manners: dict[Affected, tuple[str, ...]] = {}
    for change in changes:
        manners |= dict.fromkeys(map(_affected, change.added), ("(added)",))
        for place, fields in (*change.edits, *change.pod_edits):
            manners[_affected(place)] = (*manners.get(_affected(place), ()), *(each.field for each in fields))
    return manners


def _base(workspace: Workspace) -> StoredOutput:
    assert workspace.base is not None
    return workspace.base


def _removed_pairs(
    workspace: Workspace, evaluation: RunResult, releases: Mapping[str, Releases]
) -> Iterator[tuple[Destination, PairChange, bool]]:
    """Each with whether `generate` spares its files for now."""
    base, output = _base(workspace), workspace.project.output
    present = set(map(workspace.folder, workspace.overlays))
    removals = {change.path for change in evaluation.changes}
    names = {portable(name): name for name in releases}
    folders: dict[str, list[str]] = {}
    for path in stored_paths(base.files, f"{output}/clusters", present):
        if path.removeprefix(output).count("/") == 4:
            folders.setdefault(posixpath.dirname(path), []).append(path)
    for folder, paths in folders.items():
        cluster, overlay = folder.split("/")[-2:]
        destination = Destination(names.get(cluster, cluster), overlay)
        past = Past(
            base,
            destination,
            releases.get(destination.cluster) or max(releases.values(), key=lambda each: each.trainer),
        )
        ours = [path for path in paths if base.read(path)]
        if ours:
            beside = [argocd_file(output, destination, kind) for kind in ARGOCD_KINDS]
            is_spared = any(workspace.stored.has(path) and path not in removals for path in ours)
            yield destination, compare_removed_pair(past, ours + beside), is_spared


def _project_change(workspace: Workspace) -> PairChange:
    base, output = _base(workspace), workspace.project.output
    files = project_files(workspace.project, workspace.path_in_repository)
    # Only the files of an overlay have `_` in their names.
    stored = stored_paths(base.files, output, {f"{output}/clusters"})
    old = {each.identity: each for path in stored if "_" not in posixpath.basename(path) for each in base.read(path)}
    new = {each.identity: each.body for path, content in files.items() for each in objects_of_bytes(content, path)}
    return compare_objects(_PROJECT, old, new, {})


def _gathered(changes: Mapping[Destination, PairChange], held: Mapping[Destination, str]) -> Review:
    """All but what is known of the revision and the findings."""
    sources = {
        (destination.cluster, place.identity): destination
        for destination, each in changes.items()
        for place in each.removed
    }
    moved = [
        Move(place, source)
        for each in changes.values()
        for place in each.added
        if (source := sources.get((place.destination.cluster, place.identity)))
    ]
    ends = {
        place._replace(destination=destination)
        for place, source in moved
        for destination in (place.destination, source)
    }
    everything = list(changes.values())
    written = [change for destination, change in changes.items() if destination not in held]
    removed = [place for each in written for place in each.removed if place not in ends]
    return Review(
        revision="",
        commit="",
        before="nothing",
        releases={},
        findings=(),
        started=[job for each in written for job in each.started],
        pruned=[job for each in written for job in each.pruned if job.place not in ends],
        refused={place: reason for each in everything for place, reason in each.refused.items()},
        kept=[place for each in everything for place in each.kept],
        held=[
            Held(
                destination,
                reason,
                changes[destination].started,
                [job for job in changes[destination].pruned if job.place not in ends],
            )
            for destination, reason in held.items()
        ],
        gpus=[
            Gpus(destination, queue, before, before if destination in held else after)
            for destination in sorted(changes)
            for queue, (before, after) in changes[destination].gpus.items()
            if before or destination not in held
        ],
        effects={place: effect for each in everything for place, effect in each.effects.items()},
        removed_runtimes=[
            each for each in removed if each.identity.group == GROUP and each.identity.kind in RUNTIME_KINDS
        ],
        added=[place for each in written for place in each.added if place not in ends],
        removed=removed,
        replaced={new: old for each in written for new, old in each.replaced.items() if old not in ends},
        moved=moved,
        objects=_shared(edit for each in everything for edit in each.edits),
        pods=_shared(edit for each in everything for edit in each.pod_edits),
    )


def _shared(edits: Iterable[Edit]) -> list[Shared]:
    """Each change once, with those of the same objects together. The widest come first."""
    reach: dict[FieldChange, list[Place]] = {}
    for place, changes in edits:
        for change in changes:
            reach.setdefault(change, []).append(place)
    together: dict[tuple[Place, ...], list[FieldChange]] = {}
    for change, places in reach.items():
        together.setdefault(tuple(places), []).append(change)
    shared = (Shared(places, tuple(changes)) for places, changes in together.items())
    return sorted(shared, key=lambda each: (-len(each.places), each.places))
