"""What a run changes under the output folder."""

from __future__ import annotations

import posixpath
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from trainops._documents.files import is_within
from trainops._findings import Finding
from trainops._output.argocd.bootstrap import project_files
from trainops._output.committed import Change, is_ours, objects_in, plan, stored_paths
from trainops._output.names import portable
from trainops._pipeline.check_overlay import OverlayResult
from trainops._pipeline.index import Summary
from trainops._pipeline.workspace import Workspace
from trainops._project.model import Destination


class WritePlan(NamedTuple):
    overlays: dict[Destination, Sequence[Change]]  # each is written by the process that has its contents
    project: Sequence[Change] = ()  # the bootstrap files, and those of overlays that are gone
    contents: Mapping[str, bytes] = {}  # of the bootstrap files
    findings: Sequence[Finding] = ()  # what is in the way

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
    unowned = _unowned_paths(workspace, contents)
    stale = [Change(path, "remove") for path in unowned if is_ours(files, path)]
    applications = f"{workspace.project.output}/argocd"
    foreign = [path for path in unowned if is_within(path, applications) and not is_ours(files, path)]
    changes, findings = plan(files, contents, foreign)
    return WritePlan(overlays, [*changes, *_safe_removals(workspace, stale, held, summaries)], contents, findings)


def _unowned_paths(workspace: Workspace, bootstrap: Iterable[str]) -> list[str]:
    """The files of the output that belong neither to a destination nor to the project."""
    owned = set(bootstrap)
    for destination in workspace.overlays:
        owned.update(workspace.output_paths(destination))
    paths = stored_paths(workspace.project.files, workspace.project.output, skip=owned)
    return [path for path in paths if path not in owned]


def _safe_removals(
    workspace: Workspace, stale: list[Change], held: Iterable[Destination], summaries: Mapping[Destination, Summary]
) -> list[Change]:
    """A renamed overlay that has errors keeps the files of its old name, or its jobs would be pruned."""
    if not stale:
        return []
    spared: set[str] = set()
    for destination in held:
        if workspace.stored.objects(destination):
            continue
        for old in _possible_old_names(workspace, destination, summaries[destination], stale):
            spared.update(workspace.output_paths(old))
    return [change for change in stale if spared.isdisjoint((change.path, posixpath.dirname(change.path)))]


def _possible_old_names(
    workspace: Workspace, new: Destination, summary: Summary, stale: list[Change]
) -> set[Destination]:
    cluster_folder = posixpath.dirname(workspace.folder(new))
    wanted = set(summary.contribution.identities)
    names = set()
    for change in stale:
        above, overlay = posixpath.split(posixpath.dirname(change.path))
        if above != cluster_folder:
            continue
        objects = objects_in(workspace.project.files, change.path)
        if summary.failed or any(resource.identity in wanted for resource in objects):
            names.add(Destination(portable(new.cluster), overlay))
    return names
