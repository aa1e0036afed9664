"""Runs git, and finds the commit that `--base` names."""

from __future__ import annotations

import os
import string
import subprocess

from trainops._findings import UsageError


def git(folder: str, *arguments: str) -> subprocess.CompletedProcess[bytes]:
    command = ["git", "-C", folder, *arguments]
    try:
        return subprocess.run(command, capture_output=True, stdin=subprocess.DEVNULL, env=git_environment())
    except FileNotFoundError:
        raise UsageError("--base needs the git program; install it") from None


def git_environment() -> dict[str, str]:
    """A hook is given GIT_DIR alone, which makes git take whatever folder it runs in for the top of the work tree."""
    environment = dict(os.environ)
    git_dir = environment.pop("GIT_DIR", None)
    work_tree = environment.pop("GIT_WORK_TREE", None)
    if git_dir and work_tree and not os.path.exists(os.path.join(work_tree, ".git")):
        # The repository lies apart from its work tree, so git could not find it by itself.
        environment |= {"GIT_DIR": os.path.abspath(git_dir), "GIT_WORK_TREE": os.path.abspath(work_tree)}
    return environment


def reason_given(failure: subprocess.CompletedProcess[bytes]) -> str:
    last_line = failure.stderr.decode(errors="replace").strip().rpartition("\n")[2]
    return last_line.removeprefix("fatal: ")


def resolve_commit(folder: str, revision: str) -> str:
    """As in `git diff`, `A...B` is the merge base of the two, and a side that is left out is HEAD.

    Raises UsageError, with the command that fetches a missing revision.
    """
    inside = git(folder, "rev-parse", "--is-shallow-repository")
    if inside.returncode:
        reason = inside.stderr.decode(errors="replace").strip().removeprefix("fatal: ")
        raise UsageError(f"--base needs a git repository, and git says: {reason}")
    shallow = inside.stdout.strip() == b"true"
    if "..." in revision:
        left, _, right = revision.partition("...")
        return _merge_base(folder, left or "HEAD", right or "HEAD", shallow)
    if ".." in revision:
        start = revision.partition("..")[0] or "HEAD"
        raise UsageError(f"`{revision}` is a range; write `{start}...` for where this branch left it, or `{start}`")
    return _commit(folder, revision, shallow)


def _merge_base(folder: str, left: str, right: str, shallow: bool) -> str:
    found = git(folder, "merge-base", _commit(folder, left, shallow), _commit(folder, right, shallow))
    if found.returncode == 0:
        return found.stdout.decode().strip()
    if shallow:
        raise UsageError(f"this shallow clone lacks where `{right}` left `{left}`; run `git fetch --unshallow`")
    raise UsageError(f"`{left}` and `{right}` have no commit in common; write `--base {left}`")


def _commit(folder: str, revision: str, shallow: bool) -> str:
    found = git(folder, "rev-parse", "--verify", "--quiet", "--end-of-options", f"{revision}^{{commit}}")
    if found.returncode == 0:
        return found.stdout.decode().strip()
    where = " in this shallow clone" if shallow else ""
    raise UsageError(f"git has no revision `{revision}`{where}; {_how_to_get(folder, revision, shallow)}")


def _how_to_get(folder: str, revision: str, shallow: bool) -> str:
    if "~" in revision or "^" in revision:
        return "run `git fetch --unshallow`" if shallow else "check it with `git log --oneline`"
    remote, slash, branch = revision.partition("/")
    if slash and remote.encode() in git(folder, "remote").stdout.split():
        return f"run `git fetch {remote} {branch}:refs/remotes/{revision}`"
    if slash and remote == "origin":
        return "there is no remote `origin`: name a local branch, or run `git remote add origin URL` and fetch it"
    if revision == "HEAD":
        return "make a first commit with `git commit`"
    if set(revision) <= set(string.hexdigits):
        return "run `git fetch --unshallow`" if shallow else f"run `git fetch origin {revision}`"
    return f"run `git fetch origin {revision}:{revision}`"
