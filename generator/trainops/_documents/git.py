"""The files of a git revision, read without touching the work tree or the index."""

from __future__ import annotations

import hashlib
import os
import posixpath
import subprocess
from typing import IO

from trainops._documents import limits
from trainops._documents.files import Entry, Files, Unreadable
from trainops._findings import UsageError

_LINK, _SUBMODULE = b"120000", b"160000"


def git(folder: str, *arguments: str) -> subprocess.CompletedProcess[bytes]:
    try:
        return subprocess.run(["git", "-C", folder, *arguments], capture_output=True, stdin=subprocess.DEVNULL)
    except FileNotFoundError:
        raise UsageError("--base needs the git program; install it") from None


def resolve_commit(folder: str, revision: str) -> str:
    """Raises UsageError, with the command that mends a missing revision."""
    inside = git(folder, "rev-parse", "--is-shallow-repository")
    if inside.returncode:
        reason = inside.stderr.decode(errors="replace").strip().removeprefix("fatal: ")
        raise UsageError(f"--base needs a git repository, and git says: {reason}")
    found = git(folder, "rev-parse", "--verify", "--quiet", "--end-of-options", f"{revision}^{{commit}}")
    if found.returncode == 0:
        return found.stdout.decode().strip()
    remote, slash, branch = revision.partition("/")
    shallow = inside.stdout.strip() == b"true"
    relative = any(sign in revision for sign in "~^")
    if relative:
        remedy = "run `git fetch --unshallow`" if shallow else "check it with `git log --oneline`"
    elif slash and remote.encode() in git(folder, "remote").stdout.split():
        remedy = f"run `git fetch {remote} {branch}:refs/remotes/{revision}`"
    elif slash and remote == "origin":
        remedy = "there is no remote `origin`: name a local branch, or run `git remote add origin URL` and fetch it"
    elif revision == "HEAD":
        remedy = "make a first commit with `git commit`"
    elif all(character in "0123456789abcdef" for character in revision):
        remedy = "run `git fetch --unshallow`" if shallow else f"run `git fetch origin {revision}`"
    else:
        remedy = f"run `git fetch origin {revision}:{revision}`"
    raise UsageError(f"git has no revision `{revision}`{' in this shallow clone' if shallow else ''}; {remedy}")


class GitRevision(Files):
    """The folder `root` of the work tree, as it was at `revision`. It is empty if it was not there."""

    def __init__(self, root: str, revision: str) -> None:
        super().__init__()
        self.root, self.revision, self.commit = root, revision, resolve_commit(root, revision)
        self._folders: dict[str, dict[str, Entry]] = {}
        self._blobs: dict[str, bytes] = {}
        self._readers: dict[int, subprocess.Popen[bytes]] = {}
        for line in filter(None, git(root, "ls-tree", "-r", "-z", self.commit, "--", ".").stdout.split(b"\0")):
            details, _, name = line.partition(b"\t")
            mode, _, blob = details.split()
            self._add(os.fsdecode(name), mode, blob)

    def _add(self, path: str, mode: bytes, blob: bytes) -> None:
        self._blobs[path] = blob
        entry: Entry = "link" if mode == _LINK else "folder" if mode == _SUBMODULE else "file"
        while path:
            folder, name = posixpath.split(path)
            known = (folder or ".") in self._folders
            self._folders.setdefault(folder or ".", {})[name] = entry
            path, entry = "" if known else folder, "folder"

    def surely_holds(self, path: str, content: bytes) -> bool:
        blob = self._blobs.get(path, b"")
        digest = hashlib.new("sha1" if len(blob) == 40 else "sha256", usedforsecurity=False)
        digest.update(b"blob %d\0%b" % (len(content), content))
        return digest.hexdigest().encode() == blob

    def _list(self, folder: str) -> dict[str, Entry]:
        return self._folders.get(folder, {})

    def _link_target(self, path: str) -> str:
        return os.fsdecode(self._content(path))

    def _content(self, path: str) -> bytes:
        requests, replies = self._reader()
        requests.write(self._blobs[path] + b"\n")
        requests.flush()
        header = replies.readline().split()
        if header[1:2] != [b"blob"]:
            raise Unreadable(f"git cannot read `{path}` at {self.revision}", "run `git fetch --refetch`")
        size = int(header[2])
        if size <= limits.FILE_BYTES:
            return replies.read(size + 1)[:-1]
        content = replies.read(limits.FILE_BYTES + 1)
        self.close()
        return content

    def _reader(self) -> tuple[IO[bytes], IO[bytes]]:
        """One for each process, since workers are forked."""
        if os.getpid() not in self._readers:
            command = ["git", "-C", self.root, "cat-file", "--batch"]
            self._readers[os.getpid()] = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        reader = self._readers[os.getpid()]
        assert reader.stdin and reader.stdout
        return reader.stdin, reader.stdout

    def close(self) -> None:
        if reader := self._readers.pop(os.getpid(), None):
            with reader:
                reader.kill()
