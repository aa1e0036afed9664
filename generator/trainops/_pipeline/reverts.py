"""Tells the undoing of a refused edit from a new edit. The cluster never took that one, so it is behind the base."""

from __future__ import annotations

from collections.abc import Callable, Iterator

from trainops._documents.files import Files
from trainops._documents.resources import Resource
from trainops._output.committed import objects_of_bytes

FLAG = "--accept-revert"
_MOST_COMMITS = 100

IsRefused = Callable[[Resource, Resource], bool]  # takes the new object, and the one that it is applied over


def is_named(resource: Resource, names: frozenset[str]) -> bool:
    """Whether the flag names the object."""
    return not names.isdisjoint((resource.name, f"{resource.namespace}/{resource.name}"))


def shown_by_git(base: Files, current: Resource, at_base: Resource, is_refused: IsRefused) -> bool:
    """Whether the cluster holds an earlier version than the base's, over which it accepts `current`."""
    versions = list(_versions(base, at_base))
    if len(versions) < 2:
        return False
    live = versions.pop()
    for version in reversed(versions):
        if not is_refused(version, live):
            live = version
    return not is_refused(current, live)


def _versions(base: Files, latest: Resource) -> Iterator[Resource]:
    """The object in each commit that changed its file, the newest first, back to when it was added."""
    from trainops._documents.git import GitRevision
    from trainops._documents.git_commits import git

    position = latest.position()
    if position is None or not isinstance(base, GitRevision):
        return
    path = position.file
    log = git(base.root, "log", "--first-parent", "--format=%H", f"-{_MOST_COMMITS}", base.commit, "--", path)
    for commit in log.stdout.decode().split():
        content = git(base.root, "cat-file", "blob", f"{commit}:./{path}").stdout
        found = [version for version in objects_of_bytes(content, path) if version.identity == latest.identity]
        if not found:
            return  # it was pruned then, and what came before is another object
        yield found[0]
