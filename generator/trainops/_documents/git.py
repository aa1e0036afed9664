"""The files of a git revision, read without touching the work tree or the index.

Whatever git cannot read raises UsageError. A base that seemed empty would pass every change as new.
"""

from __future__ import annotations

import hashlib
import os
import posixpath
import subprocess
from typing import NamedTuple

from trainops._documents import limits
from trainops._documents.files import Entry, Files, join
from trainops._documents.git_commits import git, git_environment, reason_given, resolve_commit
from trainops._findings import UsageError

_LINK = b"120000"
_SUBMODULE = b"160000"
_SHA1_LENGTH = 40


class _Object(NamedTuple):
    repository: str  # the submodule that has it, or "."
    id: bytes


class GitRevision(Files):
    """The folder `root` of the work tree, as it was at `revision`. It is empty if it was not there."""

    def __init__(self, root: str, revision: str) -> None:
        super().__init__()
        self.root = root
        self.revision = revision
        self.commit = resolve_commit(root, revision)
        self._folders: dict[str, dict[str, Entry]] = {}
        self._objects: dict[str, _Object] = {}
        self._unread_submodules: set[str] = set()
        self._readers: dict[tuple[int, str], subprocess.Popen[bytes]] = {}  # by process and repository
        listing = git(root, "ls-tree", "-r", "-z", self.commit, "--", ".")
        if listing.returncode:
            remedy = "run `git fetch --refetch`, or clone without a filter"
            raise UsageError(f"git cannot list the files of `{revision}`: {reason_given(listing)}; {remedy}")
        self._add_listing(".", listing.stdout)

    def _add_listing(self, repository: str, listing: bytes) -> None:
        prefix = "" if repository == "." else f"{repository}/"
        for line in listing.split(b"\0")[:-1]:
            details, _, name = line.partition(b"\t")
            mode, _, object_id = details.split()
            path = prefix + os.fsdecode(name)
            self._objects[path] = _Object(repository, object_id)
            if mode == _SUBMODULE:
                self._unread_submodules.add(path)
                self._add_entry(path, "folder")
            else:
                self._add_entry(path, "link" if mode == _LINK else "file")

    def _add_entry(self, path: str, entry: Entry) -> None:
        folder, name = posixpath.split(path)
        if folder and folder not in self._folders:
            self._add_entry(folder, "folder")
        self._folders.setdefault(folder or ".", {})[name] = entry

    def _read_submodule(self, path: str) -> None:
        checkout = os.path.join(self.root, path)
        commit = self._objects[path].id.decode()
        listing = git(checkout, "ls-tree", "-r", "-z", commit)
        # In a folder that is not checked out, git would answer for the repository around it.
        if listing.returncode or not os.path.exists(os.path.join(checkout, ".git")):
            remedy = f"run `git submodule update --init {path}` and `git -C {path} fetch origin {commit}`"
            raise UsageError(f"git cannot read the submodule `{path}` as `{self.revision}` has it; {remedy}")
        self._unread_submodules.remove(path)
        self._add_listing(path, listing.stdout)

    def surely_holds(self, path: str, content: bytes) -> bool:
        stored = self._objects.get(path)
        if stored is None:
            return False
        digest = hashlib.new("sha1" if len(stored.id) == _SHA1_LENGTH else "sha256", usedforsecurity=False)
        digest.update(b"blob %d\0%b" % (len(content), content))
        return digest.hexdigest().encode() == stored.id

    def _list(self, folder: str) -> dict[str, Entry]:
        if folder in self._unread_submodules:
            self._read_submodule(folder)
        return self._folders.get(folder, {})

    def _link_target(self, path: str) -> str:
        return os.fsdecode(self._content(path))

    def _content(self, path: str) -> bytes:
        stored = self._objects[path]
        reader = self._reader(stored.repository)
        assert reader.stdin and reader.stdout
        reader.stdin.write(stored.id + b"\n")
        reader.stdin.flush()
        header = reader.stdout.readline().split()  # the id, the type and the size
        if header[1:2] != [b"blob"]:
            remedy = "run `git fetch --refetch`, or clone without a filter"
            raise UsageError(f"git cannot read `{path}` at `{self.revision}`; {remedy}")
        size = int(header[2])
        if size > limits.FILE_BYTES:
            start = reader.stdout.read(limits.FILE_BYTES + 1)
            self.close()  # rather than read the rest
            return start
        content = reader.stdout.read(size + 1)  # a line feed follows
        if len(content) <= size:
            raise UsageError(f"git stopped while reading `{path}` at `{self.revision}`; run `git fsck`")
        return content[:size]

    def _reader(self, repository: str) -> subprocess.Popen[bytes]:
        """Each process needs its own, since workers are forked."""
        key = (os.getpid(), repository)
        if key not in self._readers:
            command = ["git", "-C", join(self.root, repository), "cat-file", "--batch"]
            self._readers[key] = subprocess.Popen(
                command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=git_environment()
            )
        return self._readers[key]

    def close(self) -> None:
        for process, repository in list(self._readers):
            if process == os.getpid():
                with self._readers.pop((process, repository)) as reader:
                    reader.kill()
