"""The gate's last check. Whatever differs from the base under the output folder must be what the sources generate."""

from __future__ import annotations

import posixpath
from collections.abc import Collection, Iterator

from trainops._findings import Affected, Finding, Position
from trainops._output.argocd.bootstrap import project_files
from trainops._output.committed import Change, StoredOutput, argocd_reads, stored_paths
from trainops._output.manifests import PLACEHOLDER
from trainops._pipeline.run import RunResult
from trainops._pipeline.workspace import Workspace
from trainops._project.model import Destination

_MESSAGES = {
    "add": "this file is new, and the sources do not generate it",
    "update": "this file has changed, and not to what the sources generate",
    "remove": "this generated file was deleted, and its source was not",
}


def unaccounted_changes(workspace: Workspace, base: StoredOutput, run: RunResult) -> list[Change]:
    """Files that differ from the base and are not what the sources generate, each with how it differs."""
    suspects = {change.path for change in run.changes} | set(run.foreign) | set(_unplanned_paths(workspace, base, run))
    changes = (workspace.stored.change_since(base, path) for path in sorted(suspects))
    return [change for change in changes if change]


def _unplanned_paths(workspace: Workspace, base: StoredOutput, run: RunResult) -> Iterator[str]:
    """What the run has not compared with the sources: the files of held overlays, and maybe those of the project."""
    for destination in run.held:
        yield from _paths_of(workspace, base, destination)
    if len(run.overlays) < len(workspace.overlays):
        return  # a narrowed run answers only for its overlays
    bootstrap = project_files(workspace.project, workspace.path_in_repository)
    yield from (path for path, content in bootstrap.items() if not workspace.stored.holds(path, content))
    yield from (path for path in workspace.unowned_paths(bootstrap) if argocd_reads(workspace.project.files, path))


def _paths_of(workspace: Workspace, base: StoredOutput, destination: Destination) -> Iterator[str]:
    folder, *applications = workspace.output_paths(destination)
    yield from applications
    for output in (workspace.stored, base):
        for path in stored_paths(output.files, output.moved(folder, workspace.stored), links=True):
            if argocd_reads(output.files, path) or posixpath.basename(path) == PLACEHOLDER:
                yield workspace.stored.moved(path, output)


def hand_edits(
    workspace: Workspace, base: StoredOutput, run: RunResult, excused: Collection[Destination]
) -> list[Finding]:
    """An error for each unaccounted change that would not fail the check by itself."""
    owners = {path: owner for owner in run.overlays for path in workspace.output_paths(owner)}
    reported = {change.path for change in run.changes} | set(run.foreign)
    findings = []
    for path, action in unaccounted_changes(workspace, base, run):
        owner = _owner(path, owners)
        if owner not in excused and path in reported:
            continue
        help = "undo that; change the sources instead, and run `trainops generate`"
        affected = (Affected(owner.cluster, owner.overlay),) if owner else ()
        findings.append(Finding("hand-edited-output", _MESSAGES[action], help, Position(path), affected=affected))
    return findings


def _owner(path: str, owners: dict[str, Destination]) -> Destination | None:
    while path and path not in owners:
        path = posixpath.dirname(path)
    return owners.get(path)
