"""What a run changes under the output folder."""

from __future__ import annotations

import posixpath
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from trainops._documents.files import is_within
from trainops._findings import Finding
from trainops._output.argocd.bootstrap import project_files
from trainops._output.committed import Change, is_ours, objects_in, plan
from trainops._output.names import portable
from trainops._pipeline.accidents import lost_overlays
from trainops._pipeline.check_overlay import OverlayResult
from trainops._pipeline.index import Summary
from trainops._pipeline.workspace import Workspace
from trainops._project.model import Destination

_APPLIED_FOLDERS = ("argocd", "bootstrap/root")


class WritePlan(NamedTuple):
    overlays: dict[Destination, Sequence[Change]]  # each is written by the process that has its contents
    project: Sequence[Change] = ()  # the bootstrap files, and those of overlays that are gone
    contents: Mapping[str, bytes] = {}  # of the bootstrap files
    foreign: Sequence[Finding] = ()  # files that trainops did not write, outside any overlay's folder
    accidents: Sequence[Finding] = ()  # why files that have lost their source stay

    @property
    def changes(self) -> list[Change]:
        of_overlays = [change for changes in self.overlays.values() for change in changes]
        return sorted([*self.project, *of_overlays])


def plan_writes(
    workspace: Workspace,
    selected: Sequence[Destination] | None,
    summaries: Mapping[Destination, Summary],
    results: Mapping[Destination, OverlayResult],
    held: Mapping[Destination, str],
) -> WritePlan:
    overlays: dict[Destination, Sequence[Change]] = {}
    for destination in workspace.overlays if selected is None else selected:
        if destination not in held and results[destination].changes:
            overlays[destination] = results[destination].changes
    is_all_held = bool(held) and len(held) == len(results)
    if selected is not None or is_all_held:
        return WritePlan(overlays)

    files = workspace.project.files
    contents = project_files(workspace.project, workspace.path_in_repository)
    unowned = workspace.unowned_paths(contents)
    stale = [path for path in unowned if is_ours(files, path)]
    strangers = [path for path in unowned if not is_ours(files, path) and _matters(workspace, path)]
    changes, foreign = plan(files, contents, strangers, workspace.is_changed)

    gone = _by_former_owner(workspace, stale)
    lost = lost_overlays(workspace, list(gone))
    spared = lost.spared | _old_names(workspace, gone, held, summaries)
    changes += _removals(workspace, stale, spared)
    return WritePlan(overlays, changes, contents, foreign, lost.findings)


def _matters(workspace: Workspace, path: str) -> bool:
    """Elsewhere in the output a file is applied only by an Application that we no longer generate."""
    output = workspace.project.output
    return any(is_within(path, f"{output}/{folder}") for folder in _APPLIED_FOLDERS) or workspace.is_changed(path)


def _by_former_owner(workspace: Workspace, stale: list[str]) -> dict[Destination, list[str]]:
    clusters = f"{workspace.project.output}/clusters"
    gone: dict[Destination, list[str]] = {}
    for path in stale:
        above, overlay = posixpath.split(posixpath.dirname(path))
        above, cluster = posixpath.split(above)
        if above == clusters:
            gone.setdefault(Destination(cluster, overlay), []).append(path)
    return gone


def _old_names(
    workspace: Workspace,
    gone: Mapping[Destination, list[str]],
    held: Iterable[Destination],
    summaries: Mapping[Destination, Summary],
) -> set[Destination]:
    """A renamed overlay that has errors keeps the files of its old name, or its jobs would be pruned."""
    names: set[Destination] = set()
    if not gone:
        return names
    for new in held:
        if workspace.stored.objects(new):
            continue
        wanted = set(summaries[new].contribution.identities)
        for old, paths in gone.items():
            if old.cluster != portable(new.cluster):
                continue
            had = (found.identity for path in paths for found in objects_in(workspace.project.files, path))
            if summaries[new].failed or not wanted.isdisjoint(had):
                names.add(old)
    return names


def _removals(workspace: Workspace, stale: list[str], spared: set[Destination]) -> list[Change]:
    if {destination.cluster for destination in spared} - set(map(portable, workspace.clusters)):
        return []  # a cluster has files beyond its overlays', such as Trainer's Application
    kept = {path for destination in spared for path in workspace.output_paths(destination)}
    return [Change(path, "remove") for path in stale if kept.isdisjoint((path, posixpath.dirname(path)))]
