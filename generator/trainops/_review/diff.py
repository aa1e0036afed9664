"""`diff`, from a folder and a revision to a review."""

from __future__ import annotations

import posixpath
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from functools import partial

from trainops._documents.files import WorkTree
from trainops._documents.git import GitRevision
from trainops._output.argocd.bootstrap import project_files
from trainops._output.committed import StoredOutput, stored_paths
from trainops._output.names import argocd_file, portable
from trainops._pipeline.check_overlay import ARGOCD_KINDS
from trainops._pipeline.run import Request, RunResult, evaluate, select_destinations
from trainops._pipeline.workers import Progress
from trainops._pipeline.workspace import Workspace
from trainops._project.load import load_project, output_at
from trainops._project.model import Destination
from trainops._report.report import group
from trainops._review.base import Before
from trainops._review.compare import bodies_in, compare_objects, compare_overlay, compare_removed_overlay, objects_at
from trainops._review.departures import Departures
from trainops._review.gather import gather
from trainops._review.introduced import introduced
from trainops._review.model import OverlayChange, Review
from trainops._review.past import Past, Releases
from trainops._review.unaccounted import unaccounted_files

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
        releases = _releases(workspace)
        earlier_releases = _earlier_releases(before, releases)

        inspect = partial(compare_overlay, earlier_releases)
        result = evaluate(workspace, Request(destinations, jobs=jobs, progress=progress, inspect=inspect))
        changes = {destination: overlay.inspected for destination, overlay in result.overlays.items()}
        held = dict(result.held)
        if destinations is None:
            _add_removed_overlays(changes, held, workspace, result, releases | earlier_releases)
            changes[_PROJECT] = _project_change(workspace)

        findings = group(introduced(result, changes, before, jobs))
        review = Review(revision, files.commit, before.source, _upgrades(earlier_releases, releases), findings)
        gather(review, changes, held, Departures(workspace, _base(workspace), result.summaries))
        committed = StoredOutput(files, output_at(files, project.output))
        review.unaccounted = unaccounted_files(workspace, committed, result)
    return review, workspace


def _releases(workspace: Workspace) -> dict[str, Releases]:
    return {name: Releases.of(cluster) for name, cluster in workspace.clusters.items()}


def _earlier_releases(before: Before, now: Mapping[str, Releases]) -> dict[str, Releases]:
    """Of the clusters that had other releases at the base, or are gone."""
    if before.same_platform or before.workspace is None:
        return {}
    return {name: releases for name, releases in _releases(before.workspace).items() if releases != now.get(name)}


def _upgrades(earlier: Mapping[str, Releases], now: Mapping[str, Releases]) -> dict[str, tuple[str, str]]:
    return {name: (f"{releases}", f"{now[name]}") for name, releases in earlier.items() if name in now}


def _base(workspace: Workspace) -> StoredOutput:
    assert workspace.base is not None
    return workspace.base


def _add_removed_overlays(
    changes: dict[Destination, OverlayChange],
    held: dict[Destination, str],
    workspace: Workspace,
    result: RunResult,
    releases: Mapping[str, Releases],
) -> None:
    removals = {change.path for change in result.changes}
    cluster_names = {portable(name): name for name in releases}
    for folder, paths in _abandoned_folders(workspace):
        cluster_folder, overlay = posixpath.split(folder)
        cluster = posixpath.basename(cluster_folder)
        destination = Destination(cluster_names.get(cluster, cluster), overlay)
        then = releases.get(destination.cluster) or max(releases.values(), key=lambda known: known.trainer)
        argocd_paths = [argocd_file(workspace.project.output, destination, kind) for kind in ARGOCD_KINDS]
        changes[destination] = compare_removed_overlay(Past(_base(workspace), destination, then), paths + argocd_paths)
        if any(workspace.stored.has(path) and path not in removals for path in paths):
            held[destination] = "it is gone, and what takes its place is not written"


def _abandoned_folders(workspace: Workspace) -> Iterator[tuple[str, list[str]]]:
    """The base's `clusters/<cluster>/<overlay>` folders that no overlay writes now, with their generated files."""
    base, clusters = _base(workspace), f"{workspace.project.output}/clusters"
    present = set(map(workspace.folder, workspace.overlays))
    folders: dict[str, list[str]] = {}
    for path in stored_paths(base.files, clusters, present):
        folder = posixpath.dirname(path)
        if posixpath.dirname(posixpath.dirname(folder)) == clusters and base.read(path):
            folders.setdefault(folder, []).append(path)
    yield from folders.items()


def _project_change(workspace: Workspace) -> OverlayChange:
    base, output = _base(workspace), workspace.project.output
    stored = stored_paths(base.files, output, {f"{output}/clusters"})
    # Only the files of an overlay have `_` in their names.
    old = objects_at(base, (path for path in stored if "_" not in posixpath.basename(path)))
    new = bodies_in(project_files(workspace.project, workspace.path_in_repository))
    return compare_objects(_PROJECT, old, new, {})
