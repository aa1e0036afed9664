"""What is under `manifests/` now, in the work tree or in a revision, and how it differs from what is wanted."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from typing import Literal, NamedTuple

from trainops._documents.files import MANIFEST_SUFFIXES, Entry, Files, Unreadable
from trainops._documents.manifests import objects_of, read_objects
from trainops._documents.parsed_files import Library
from trainops._documents.reader import parse
from trainops._documents.resources import Identity, Resource
from trainops._documents.syntax import decode
from trainops._findings import Finding, InputError, Position, Severity
from trainops._output.manifests import PLACEHOLDER, is_generated, same_content
from trainops._output.names import file_stem, overlay_folder
from trainops._project.model import Destination

TEMPORARY_SUFFIX = ".trainops-tmp"
_READ_BY_ARGOCD = (*MANIFEST_SUFFIXES, ".jsonnet", ".libsonnet", "/kustomization")
_NAMESPACE = rb"""\n  namespace: ["']?([-.\w]+)"""


class Change(NamedTuple):
    path: str
    action: Literal["add", "update", "remove"]


def stored_bytes(files: Files, path: str) -> bytes | None:
    """The content of a plain file that no link leads to."""
    try:
        return files.read(path) if _entry(files, path) == "file" else None
    except Unreadable:
        return None


def _entry(files: Files, path: str) -> Entry | None:
    folder, _, name = path.rpartition("/")
    return _entries(files, folder).get(name)


def _entries(files: Files, folder: str) -> dict[str, Entry]:
    """None if the way to the folder leads through a link."""
    try:
        return files.entries(folder) if files.resolve(folder) == folder else {}
    except Unreadable:
        return {}


def stored_paths(files: Files, folder: str, skip: Collection[str] = (), links: bool = False) -> Iterator[str]:
    """Every plain file below `folder`, and every link if asked, but not in the folders to `skip`."""
    for name, entry in sorted(_entries(files, folder).items()):
        path = f"{folder}/{name}"
        if entry == "folder":
            if path not in skip:
                yield from stored_paths(files, path, skip, links)
        elif entry == "file" or links:
            yield path


def argocd_reads(files: Files, path: str) -> bool:
    """Whether a file in an Application's folder would be applied, or would change how the folder is read."""
    return path.lower().endswith(_READ_BY_ARGOCD) or _entry(files, path) == "link"


class StoredOutput:
    """The generated files of a work tree or a revision."""

    def __init__(self, files: Files, output: str) -> None:
        self.files = files
        self._output = output
        self._objects: dict[Destination, dict[Identity, Resource]] = {}
        self._contents: dict[str, bytes] = {}
        self._read: dict[str, list[Resource]] = {}
        self._by_stem: dict[str, dict[str, list[str]]] = {}
        self._by_namespace: dict[tuple[str, str], dict[str, list[str]]] = {}

    def read(self, path: str) -> list[Resource]:
        """Nothing, if the file is absent or not ours."""
        if path not in self._read:
            self._read[path] = objects_of_bytes(self._bytes(path), path)
        return self._read[path]

    def objects(self, destination: Destination) -> dict[Identity, Resource]:
        if destination not in self._objects:
            paths = stored_paths(self.files, overlay_folder(self._output, destination))
            self._objects[destination] = {found.identity: found for path in paths for found in self.read(path)}
        return self._objects[destination]

    def find(self, destination: Destination, identity: Identity) -> Resource | None:
        """In the destination's files, or else in another overlay's on that cluster. File names keep the reads few."""
        folder = overlay_folder(self._output, destination)
        stem = file_stem(identity)
        own = self._find_in([f"{folder}/{stem}.yaml"], identity)
        if own:
            return own
        namesakes = self._namesakes(posixpath.dirname(folder), stem)
        return self._find_in(namesakes.get(identity.namespace, ()), identity)

    def _find_in(self, paths: Iterable[str], identity: Identity) -> Resource | None:
        for path in paths:
            for found in self.read(path):
                if found.identity == identity:
                    return found
        return None

    def _namesakes(self, cluster: str, stem: str) -> dict[str, list[str]]:
        """A thousand teams may each have a file of one name, so these are sorted by namespace without parsing."""
        if (cluster, stem) not in self._by_namespace:
            by_namespace = self._by_namespace[cluster, stem] = {}
            for path in self._paths_by_stem(cluster).get(stem, ()):
                for name in {b"", *re.findall(_NAMESPACE, self._bytes(path))}:
                    by_namespace.setdefault(name.decode(), []).append(path)
        return self._by_namespace[cluster, stem]

    def _paths_by_stem(self, cluster: str) -> dict[str, list[str]]:
        if cluster not in self._by_stem:
            by_stem = self._by_stem[cluster] = {}
            for path in stored_paths(self.files, cluster):
                stem = posixpath.basename(path).removesuffix(".yaml").partition("_")[0]
                by_stem.setdefault(stem, []).append(path)
        return self._by_stem[cluster]

    def has(self, path: str) -> bool:
        return _entry(self.files, path) == "file"

    def holds(self, path: str, content: bytes) -> bool:
        return self.has(path) and (self.files.surely_holds(path, content) or same_content(self._bytes(path), content))

    def moved(self, path: str, other: StoredOutput) -> str:
        """A path in the `other` output, as it is here. They differ once a project has changed its `output`."""
        return self._output + path.removeprefix(other._output)

    def change_since(self, base: StoredOutput, path: str) -> Change | None:
        """How a file or link differs from the base's, line ends apart."""
        now = self._state(path)
        then = base._state(base.moved(path, self))
        if now == then:
            return None
        if then is None:
            return Change(path, "add")
        return Change(path, "remove" if now is None else "update")

    def _state(self, path: str) -> bytes | str | None:
        """A file's content, or a link's target."""
        entry = _entry(self.files, path)
        if entry == "link":
            return self.files.link_target(path)
        return self._bytes(path).replace(b"\r\n", b"\n") if entry == "file" else None

    def _bytes(self, path: str) -> bytes:
        if path not in self._contents:
            self._contents[path] = stored_bytes(self.files, path) or b""
        return self._contents[path]


def objects_in(files: Files, path: str) -> list[Resource]:
    """A generated file that someone has broken, such as by a merge conflict, holds nothing. It will be rewritten."""
    try:
        return read_objects(Library(files), path)
    except (Unreadable, InputError):
        return []


def objects_of_bytes(content: bytes, path: str) -> list[Resource]:
    """As `objects_in`, for a file that is already read. One without our mark holds nothing either."""
    if not (path.endswith(".yaml") and is_generated(content)):
        return []
    try:
        return objects_of(lambda traced: parse(decode(content, path), path, "server", traced).documents, path)
    except InputError:
        return []


def is_ours(files: Files, path: str) -> bool:
    if path.endswith(TEMPORARY_SUFFIX):
        return True  # left by a run that was killed
    return path.endswith((".yaml", f"/{PLACEHOLDER}")) and is_generated(stored_bytes(files, path) or b"")


def plan(
    files: Files, wanted: Mapping[str, bytes], present: Iterable[str], is_changed: Callable[[str], bool]
) -> tuple[list[Change], list[Finding]]:
    """The changes that leave exactly `wanted`, of our files among `present`; and the files that are not ours.

    Such a file is an error if it is in the way, or if `is_changed` says that the change under review brings it.
    """
    changes = []
    findings = []
    for path, content in wanted.items():
        stored = stored_bytes(files, path)
        blocked_at = obstacle(files, path) if stored is None else None
        if blocked_at:
            findings.append(_in_the_way(blocked_at, "a link, or something else that trainops did not write"))
        elif stored is None:
            changes.append(Change(path, "add"))
        elif not is_generated(stored):
            findings.append(_in_the_way(path, "a file that trainops did not write"))
        elif not same_content(stored, content):
            changes.append(Change(path, "update"))
    for path in present:
        if path in wanted:
            continue
        if is_ours(files, path):
            changes.append(Change(path, "remove"))
        elif wanted and argocd_reads(files, path):
            message = "trainops did not write or check this file, and it lies in a folder that Argo CD syncs"
            severity: Severity = "error" if is_changed(path) else "warning"
            findings.append(Finding("foreign-file", message, "move it to an overlay", Position(path), severity))
    return changes, list(dict.fromkeys(findings))


def obstacle(files: Files, path: str) -> str | None:
    """The first thing on the way to a new file that is not a folder."""
    folder = "."
    for name in path.split("/"):
        entry = files.entries(folder).get(name)
        folder = name if folder == "." else f"{folder}/{name}"
        if entry is None:
            return None
        if entry != "folder":
            return folder
    return path


def _in_the_way(path: str, what: str) -> Finding:
    return Finding("foreign-file", f"generated output belongs here, and this is {what}", "move it away", Position(path))
