"""Job files that lie in an overlay and that no kustomization lists, so that the job silently never runs."""

from __future__ import annotations

from collections.abc import Collection, Iterator

from trainops._compose.kustomization import FILE_NAMES
from trainops._documents.files import MANIFEST_SUFFIXES, Unreadable, join
from trainops._documents.manifests import read_objects
from trainops._findings import Finding, InputError, Position
from trainops._k8s.kinds import JOB_KINDS
from trainops._pipeline.workspace import Workspace
from trainops._project.load import is_platform_file


def unlisted_jobs(workspace: Workspace, folder: str, sources: Collection[str]) -> Iterator[Finding]:
    """By this overlay's `sources`. Another overlay may still list such a file."""
    for path in _unread_files(workspace, folder, set(sources)):
        try:
            jobs = [found for found in read_objects(workspace.library, path) if found.group_kind in JOB_KINDS]
        except (Unreadable, InputError):
            continue  # any other file may lie beside the manifests
        if jobs:
            message = f"no kustomization lists this file, so its {jobs[0].kind} never runs"
            help = "add the file to `resources`, or move it out of the overlay's folder"
            yield Finding("unlisted-job-file", message, help, jobs[0].position(("kind",)) or Position(path), "warning")


def _unread_files(workspace: Workspace, folder: str, sources: set[str]) -> Iterator[str]:
    entries = workspace.project.files.entries(folder)
    kustomizations = [join(folder, name) for name in FILE_NAMES if name in entries]
    if kustomizations and sources.isdisjoint(kustomizations):
        return  # it is another overlay, or a variant that is not in use
    for name, entry in sorted(entries.items()):
        path = join(folder, name)
        if path in sources or name.startswith(".") or path == workspace.project.output or is_platform_file(path):
            continue
        if entry == "folder":
            yield from _unread_files(workspace, path, sources)
        elif entry == "file" and name.lower().endswith(MANIFEST_SUFFIXES):
            yield path
