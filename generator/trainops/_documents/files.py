"""The one way to read input. Paths are relative to a root, with forward slashes, and "." is the root."""

from __future__ import annotations

import os
import posixpath
from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import Literal

from trainops._documents import limits
from trainops._text import did_you_mean

Entry = Literal["file", "folder", "link"]
MANIFEST_SUFFIXES = (".yaml", ".yml", ".json")
_MOST_LINKS = 40


class Unreadable(Exception):
    """A path cannot be read. The caller knows which line named it, and makes the finding."""

    def __init__(self, problem: str, help: str, rule: str = "unreadable-file") -> None:
        super().__init__(problem, help, rule)
        self.problem, self.help, self.rule = problem, help, rule


def join(folder: str, path: str) -> str:
    return posixpath.normpath(posixpath.join(folder, path))


def is_within(path: str, folder: str) -> bool:
    if folder == ".":
        return not (path == ".." or path.startswith(("../", "/")))
    return path == folder or path.startswith(folder + "/")


def within_size_limit(path: str, content: bytes) -> bytes:
    if len(content) > limits.FILE_BYTES:
        raise Unreadable(f"`{path}` is larger than {limits.FILE_BYTES >> 20} MiB", "split it", "limit-exceeded")
    return content


def path_in_repository(folder: str) -> str:
    """The path of a folder on disk from the top of its git checkout; "." if it is in none."""
    folder = top = os.path.realpath(folder)
    while not os.path.exists(os.path.join(top, ".git")):
        if top == os.path.dirname(top):
            return "."
        top = os.path.dirname(top)
    return os.path.relpath(folder, top).replace(os.sep, "/")


class Files(ABC):
    """A tree of files: a folder on disk, or a git revision. If `confined`, no path or link leads out of it."""

    root = ""  # the folder on disk that the paths start from, if there is one

    def __init__(self, confined: bool = True) -> None:
        self.confined = confined
        self._listings: dict[str, dict[str, Entry]] = {}
        self._resolved: dict[str, str] = {".": ".", "/": "/"}

    @abstractmethod
    def _list(self, folder: str) -> dict[str, Entry]:
        """The entries of a resolved folder; none if it is not one."""

    @abstractmethod
    def _link_target(self, path: str) -> str: ...

    @abstractmethod
    def _content(self, path: str) -> bytes:
        """The bytes of a resolved file; it may stop once past the size limit."""

    def entries(self, folder: str) -> dict[str, Entry]:
        folder = self.resolve(folder)
        if folder not in self._listings:
            self._listings[folder] = self._list(folder)
        return self._listings[folder]

    def resolve(self, path: str, links: int = 0) -> str:
        """The path with links followed. Raises Unreadable if it leaves a confined tree."""
        if path in self._resolved:
            return self._resolved[path]
        resolved = posixpath.normpath(path)
        if self.confined and (not is_within(resolved, ".") or "\\" in path or path[1:2] == ":"):
            raise Unreadable(f"`{path}` lies outside the project", "move it into the project", "path-outside-project")
        folder, name = posixpath.split(resolved)
        if name not in ("", ".", ".."):
            folder = self.resolve(folder or ".", links)
            resolved = join(folder, name)
            if self.entries(folder).get(name) == "link":
                if links >= _MOST_LINKS:
                    raise Unreadable(f"`{path}` is a loop of links", "point the link at a real file")
                resolved = self.resolve(join(folder, self._link_target(resolved)), links + 1)
        self._resolved[path] = resolved
        return resolved

    def kind(self, path: str) -> Entry | None:
        """Whether `path` is a file or a folder. Case counts on every system, as it does for Argo CD."""
        folder, name = posixpath.split(self.resolve(path))
        if name in ("", ".", ".."):
            return "folder"
        return self.entries(folder or ".").get(name)

    def read(self, path: str) -> bytes:
        """Raises Unreadable."""
        kind = self.kind(path)
        if kind is None:
            raise self.missing(path)
        if kind != "file":
            raise Unreadable(f"`{path}` is a folder", "name a file")
        return within_size_limit(path, self._content(self.resolve(path)))

    def link_target(self, path: str) -> str:
        """Where a link points, without following it."""
        return self._link_target(path)

    def surely_holds(self, path: str, content: bytes) -> bool:
        """Whether a file is known to hold `content`, without reading it."""
        return False

    def missing(self, path: str) -> Unreadable:
        folder, name = posixpath.split(posixpath.normpath(path))
        help = did_you_mean(name, self.entries(folder or "."), "create it, or correct the path")
        return Unreadable(f"`{path}` does not exist", help, "missing-file")

    def walk(self, folder: str, suffixes: tuple[str, ...] = MANIFEST_SUFFIXES) -> Iterator[str]:
        """Files below `folder`, sorted. Hidden names and links to folders are passed over."""
        for name, entry in sorted(self.entries(folder).items()):
            path = join(folder, name)
            if name.startswith("."):
                continue
            if entry == "folder":
                yield from self.walk(path, suffixes)
            elif name.lower().endswith(suffixes):
                yield path


class WorkTree(Files):
    def __init__(self, root: str, confined: bool = True) -> None:
        super().__init__(confined)
        self.root = os.path.realpath(root)

    def _list(self, folder: str) -> dict[str, Entry]:
        listing: dict[str, Entry] = {}
        try:
            with os.scandir(os.path.join(self.root, folder)) as found:
                for entry in found:
                    if entry.is_symlink():
                        listing[entry.name] = "link"
                    elif entry.is_dir():
                        listing[entry.name] = "folder"
                    elif entry.is_file():  # a pipe or a device could block for ever
                        listing[entry.name] = "file"
        except (FileNotFoundError, NotADirectoryError, ValueError):
            pass
        except OSError as error:
            raise Unreadable(f"`{folder}` cannot be listed: {error.strerror}", "check its permissions") from None
        return listing

    def _link_target(self, path: str) -> str:
        link = os.path.join(self.root, path)
        target = os.readlink(link)
        if os.path.isabs(target):
            target = os.path.relpath(os.path.realpath(target), os.path.realpath(os.path.dirname(link)))
        return target.replace(os.sep, "/")

    def _content(self, path: str) -> bytes:
        try:
            with open(os.path.join(self.root, path), "rb", buffering=0) as file:
                if os.fstat(file.fileno()).st_size > limits.FILE_BYTES:
                    return file.read(limits.FILE_BYTES + 1)
                return file.readall()
        except OSError as error:
            raise Unreadable(f"`{path}` cannot be read: {error.strerror}", "check its permissions") from None
