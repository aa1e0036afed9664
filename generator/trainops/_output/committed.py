"""What is under `manifests/` now, in the work tree or in a revision, and how it differs from what is wanted."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import Literal, NamedTuple

from trainops._documents.files import MANIFEST_SUFFIXES, Files, Unreadable
from trainops._documents.manifests import objects_of, read_objects
from trainops._documents.parsed_files import Library
from trainops._documents.reader import parse
from trainops._documents.resources import Identity, Resource
from trainops._documents.syntax import decode
from trainops._findings import Finding, InputError, Position
from trainops._output.manifests import PLACEHOLDER, is_generated, same_content
from trainops._output.names import file_stem, pair_folder
from trainops._project.model import Destination

TEMPORARY_SUFFIX = ".trainops-tmp"
_NAMESPACE = rb"""\n  namespace: ["']?([-.\w]+)"""


class Change(NamedTuple):
    path: str
    action: Literal["add", "update", "remove"]


def stored_bytes(files: Files, path: str) -> bytes | None:
    """The content of a plain file that no link leads to."""
    try:
        return files.read(path) if _is_plain_file(files, path) else None
    except Unreadable:
        return None


def _is_plain_file(files: Files, path: str) -> bool:
    folder, _, name = path.rpartition("/")
    try:
        return files.resolve(folder) == folder and files.entries(folder).get(name) == "file"
    except Unreadable:
        return False


def stored_paths(files: Files, folder: str, skip: Collection[str] = ()) -> Iterator[str]:
    """Every plain file below `folder`, except in the folders to `skip`. Links are never followed."""
    try:
        entries = files.entries(folder) if files.resolve(folder) == folder else {}
    except Unreadable:
        return
    for name, entry in sorted(entries.items()):
        path = f"{folder}/{name}"
        if entry == "folder" and path not in skip:
            yield from stored_paths(files, path, skip)
        elif entry == "file":
            yield path


class StoredOutput:
    """The generated files of a work tree or a revision."""

    def __init__(self, files: Files, output: str) -> None:
        self.files, self._output = files, output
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
            paths = stored_paths(self.files, pair_folder(self._output, destination))
            self._objects[destination] = {each.identity: each for path in paths for each in self.read(path)}
        return self._objects[destination]

    def find(self, destination: Destination, identity: Identity) -> Resource | None:
        """In the pair's files, or else in another overlay's on that cluster. It goes by file names, to read few."""
        folder, stem = pair_folder(self._output, destination), file_stem(identity)

        def among(paths: Iterable[str]) -> Resource | None:
            return next((each for path in paths for each in self.read(path) if each.identity == identity), None)

        cluster = folder.rpartition("/")[0]
        return among([f"{folder}/{stem}.yaml"]) or among(self._alike(cluster, stem).get(identity.namespace, ()))

    def _alike(self, cluster: str, stem: str) -> dict[str, list[str]]:
        """A thousand teams may each have a file of one name, so these are sorted by namespace without parsing."""
        if cluster not in self._by_stem:
            stems = self._by_stem[cluster] = {}
            for path in stored_paths(self.files, cluster):
                stems.setdefault(path.rpartition("/")[2].removesuffix(".yaml").partition("_")[0], []).append(path)
        if (cluster, stem) not in self._by_namespace:
            namespaces = self._by_namespace[cluster, stem] = {}
            for path in self._by_stem[cluster].get(stem, ()):
                for name in {b"", *re.findall(_NAMESPACE, self._bytes(path))}:
                    namespaces.setdefault(name.decode(), []).append(path)
        return self._by_namespace[cluster, stem]

    def has(self, path: str) -> bool:
        return _is_plain_file(self.files, path)

    def holds(self, path: str, content: bytes) -> bool:
        return self.has(path) and (self.files.surely_holds(path, content) or same_content(self._bytes(path), content))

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


def plan(files: Files, wanted: Mapping[str, bytes], present: Iterable[str]) -> tuple[list[Change], list[Finding]]:
    """The changes that leave exactly `wanted`, of our files among `present`; and what is in the way."""
    changes, findings = [], []
    for path, content in wanted.items():
        stored = stored_bytes(files, path)
        if stored is None and (found := obstacle(files, path)):
            findings.append(_in_the_way(found, "a link, or something else that trainops did not write"))
        elif stored is not None and not is_generated(stored):
            findings.append(_in_the_way(path, "a file that trainops did not write"))
        elif not same_content(stored, content):
            changes.append(Change(path, "add" if stored is None else "update"))
    for path in present:
        if path in wanted:
            continue
        if is_ours(files, path):
            changes.append(Change(path, "remove"))
        elif wanted and path.endswith(MANIFEST_SUFFIXES):
            message = "trainops did not write or check this file, and it lies in a folder that Argo CD syncs"
            findings.append(Finding("foreign-file", message, "move it to an overlay", Position(path), "warning"))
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
