"""The state that a change is compared with. Only what is asked for is read."""

from __future__ import annotations

import posixpath
from collections.abc import Iterator, Mapping
from functools import cached_property

from trainops._documents.files import Entry, Files, Unreadable
from trainops._findings import InputError
from trainops._output.committed import stored_paths
from trainops._output.manifests import same_content
from trainops._pipeline.check_overlay import CheckedOverlay
from trainops._pipeline.run import Request, evaluate
from trainops._pipeline.workspace import Workspace, open_workspace
from trainops._project.load import is_platform_file
from trainops._project.model import PROJECT_FILE, Project


class Composed(Files):
    """Generated files that exist only in memory."""

    def __init__(self, contents: Mapping[str, bytes]) -> None:
        super().__init__()
        self._contents = contents
        self._folders: dict[str, dict[str, Entry]] = {}
        for path in contents:
            entry: Entry = "file"
            while path:
                path, name = posixpath.split(path)
                self._folders.setdefault(path or ".", {})[name], entry = entry, "folder"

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
            self.files = Composed(dict(self._generated(jobs)))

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
        now, then = self._project.files, self._revision
        try:
            paths = _platform_files(now)
            return paths == _platform_files(then) and all(
                then.surely_holds(path, content := now.read(path)) or same_content(content, then.read(path))
                for path in paths
            )
        except Unreadable:
            return False

    def _generated(self, jobs: int | None) -> Iterator[tuple[str, bytes]]:
        if self.workspace is None:
            return
        from trainops._output.argocd.bootstrap import project_files

        verdicts = evaluate(self.workspace, Request(jobs=jobs, inspect=_files)).verdicts.values()
        earlier = self.workspace.project
        for files in (project_files(earlier, self.workspace.path_in_repository), *(v.inspected for v in verdicts)):
            for path, content in files.items():
                yield self._project.output + path.removeprefix(earlier.output), content


def _files(checked: CheckedOverlay) -> dict[str, bytes]:
    return checked.files


def _platform_files(files: Files) -> list[str]:
    names = sorted(filter(is_platform_file, files.entries(".")))
    return [path for name in names for path in (files.walk(name) if files.kind(name) == "folder" else [name])]
