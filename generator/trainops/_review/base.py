"""The state that a change is compared with. Only what is asked for is read."""

from __future__ import annotations

import posixpath
from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property

from trainops._documents.files import Entry, Files, Unreadable
from trainops._findings import InputError
from trainops._output.argocd.bootstrap import project_files
from trainops._output.committed import stored_paths
from trainops._output.manifests import same_content
from trainops._pipeline.check_overlay import CheckedOverlay
from trainops._pipeline.run import Request, evaluate
from trainops._pipeline.workspace import Workspace, open_workspace
from trainops._project.load import is_platform_file
from trainops._project.model import PROJECT_FILE, Project
from trainops._review.model import BaseSource


class _FilesInMemory(Files):
    """Generated files that exist only in memory."""

    def __init__(self, contents: Mapping[str, bytes]) -> None:
        super().__init__()
        self._contents = contents
        self._folders: dict[str, dict[str, Entry]] = {}
        for path in contents:
            entry: Entry = "file"
            while path:
                path, name = posixpath.split(path)
                self._folders.setdefault(path or ".", {})[name] = entry
                entry = "folder"

    def _list(self, folder: str) -> dict[str, Entry]:
        return self._folders.get(folder, {})

    def _link_target(self, path: str) -> str:
        raise Unreadable(f"`{path}` is not a link", "name a file")

    def _content(self, path: str) -> bytes:
        return self._contents[path]


class Before:
    """A project at a revision. `files` holds what it generated: as committed, or else composed from its sources."""

    def __init__(self, root: str, project: Project, revision: Files, jobs: int | None) -> None:
        self._root, self._project, self._revision = root, project, revision
        self.committed = next(stored_paths(revision, f"{project.output}/clusters"), None) is not None
        self.files = revision
        if not self.committed:
            self.files = _FilesInMemory(dict(self._generated(jobs)))

    @property
    def source(self) -> BaseSource:
        if self.committed:
            return "manifests"
        return "sources" if self.workspace else "nothing"

    @cached_property
    def workspace(self) -> Workspace | None:
        """None if there was no project, or its platform's files had errors."""
        try:
            if PROJECT_FILE not in self._revision.entries("."):
                return None
            return open_workspace(self._root, self._revision, self._revision if self.committed else None)
        except InputError:
            return None

    @cached_property
    def same_platform(self) -> bool:
        """Whether the settings, clusters, policies and CRDs are as they were."""
        try:
            paths = _platform_files(self._project.files)
            return paths == _platform_files(self._revision) and self.has_same(paths)
        except Unreadable:
            return False

    def has_same(self, paths: Iterable[str]) -> bool:
        try:
            return all(map(self._is_unchanged, paths))
        except Unreadable:
            return False

    def _is_unchanged(self, path: str) -> bool:
        content = self._project.files.read(path)
        return self._revision.surely_holds(path, content) or same_content(content, self._revision.read(path))

    def _generated(self, jobs: int | None) -> Iterator[tuple[str, bytes]]:
        """What the base's sources give, at the paths that the project uses now."""
        if self.workspace is None:
            return
        earlier = self.workspace.project
        files = project_files(earlier, self.workspace.path_in_repository)
        for overlay in evaluate(self.workspace, Request(jobs=jobs, inspect=_files)).overlays.values():
            files |= overlay.inspected
        for path, content in files.items():
            yield self._project.output + path.removeprefix(earlier.output), content


def _files(checked: CheckedOverlay) -> dict[str, bytes]:
    return checked.files


def _platform_files(files: Files) -> list[str]:
    paths: list[str] = []
    for name in sorted(filter(is_platform_file, files.entries("."))):
        if files.kind(name) == "folder":
            paths += files.walk(name)
        else:
            paths.append(name)
    return paths
