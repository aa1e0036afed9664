"""Sources that seem lost by accident, where generating would take their objects out of Git."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from trainops._compose.kustomization import FILE_NAMES
from trainops._documents.files import MANIFEST_SUFFIXES, Files, Unreadable, join
from trainops._documents.origins import position_of
from trainops._documents.parsed_files import Library
from trainops._documents.paths import Json, list_at, map_at
from trainops._documents.resources import Identity
from trainops._findings import Affected, Finding, InputError, Position
from trainops._output.names import portable
from trainops._pipeline.workspace import Workspace
from trainops._project.model import Cluster, Destination
from trainops._text import listed

RULE = "accidental-removal"
_GENERATED_KINDS = {"ConfigMap", "Secret"}
_LISTS_OF_OBJECTS = ("resources", "bases", "components", "generators", "helmCharts")


def emptied_sources(workspace: Workspace, destination: Destination, dropped: Collection[Identity]) -> Iterator[Finding]:
    """A listed file that holds nothing, or a kustomization that lists nothing, while objects leave the overlay."""
    if not dropped:
        return
    lost = listed(sorted(f"{identity.kind}/{identity.name}" for identity in dropped))
    for path in workspace.composed(destination).composition.files:
        if posixpath.basename(path) not in FILE_NAMES:
            continue
        settings = map_at(_documents(workspace.library, path), 0)
        is_the_overlays = posixpath.dirname(path) == workspace.overlays[destination].path
        if _is_cut_off(settings, is_the_overlays, dropped):
            message = f"this kustomization lists no resources, and generating would remove {lost}"
            help = "restore the rest of the file; to remove the objects on purpose, write `resources: []`"
            yield Finding(RULE, message, help, Position(path))
        for key, entry in _listed_files(settings):
            if _is_emptied(workspace.library, join(posixpath.dirname(path), entry)):
                message = f"`{entry}` holds no object, and generating would remove {lost}"
                help = f"restore the file; to remove the objects on purpose, take it out of `{key}`"
                yield Finding(RULE, message, help, position_of(entry) or Position(path))


def _listed_files(settings: Json) -> Iterator[tuple[str, str]]:
    """A lost patch removes objects too: it renames a job under `rerun`, and a lost Sweep takes its points along."""
    for key in ("resources", "generators", "transformers", "patches"):
        for entry in list_at(settings, key):
            name = entry.get("path") if isinstance(entry, dict) else entry
            if isinstance(name, str) and "\n" not in name:
                yield key, name


def _is_cut_off(settings: Json, is_the_overlays: bool, dropped: Collection[Identity]) -> bool:
    if not settings or settings.get("kind") == "Component":
        return False
    if any(settings.get(key) is not None for key in _LISTS_OF_OBJECTS):
        return False
    if "configMapGenerator" not in settings and "secretGenerator" not in settings:
        return True
    # A base may hold nothing but generators, and an edit of one replaces its object.
    return is_the_overlays and any(identity.kind not in _GENERATED_KINDS for identity in dropped)


def _is_emptied(library: Library, path: str) -> bool:
    try:
        return library.files.kind(path) == "file" and not library.load(path).documents
    except (Unreadable, InputError):
        return False  # a remote base, which the kustomize program has read


def _documents(library: Library, path: str) -> list[object]:
    try:
        return library.tracing.load(path).documents
    except (Unreadable, InputError):
        return []  # a name that was only looked for


class LostOverlays(NamedTuple):
    findings: list[Finding]
    spared: set[Destination]  # whose files stay


def lost_overlays(workspace: Workspace, gone: Sequence[Destination]) -> LostOverlays:
    """`gone` have generated files and no source. They are named as their folders are."""
    lost = LostOverlays([], set())
    clusters = {portable(name): cluster for name, cluster in workspace.clusters.items()}
    for destination in gone:
        if destination.cluster in clusters:
            finding = _vacant_overlay(clusters[destination.cluster], destination)
        else:
            finding = _unread_cluster_file(workspace.project.files, destination.cluster)
        if finding:
            lost.findings.append(finding._replace(affected=(Affected(destination.cluster, destination.overlay),)))
            lost.spared.add(destination)
    return lost


def _vacant_overlay(cluster: Cluster, destination: Destination) -> Finding | None:
    for vacancy in cluster.vacancies:
        if vacancy.name is None:
            message = f"`{vacancy.path}` matches no folder, and generating would remove Applications"
            help = "correct it; to remove them on purpose, remove this entry"
            return Finding(RULE, message, help, vacancy.position)
        if portable(vacancy.name) == destination.overlay:
            message = f"`{vacancy.path}` holds no files, and generating would remove its Application"
            help = (
                "restore them, or check out its submodule; to remove the overlay on purpose, delete the folder or link"
            )
            return Finding(RULE, message, help, Position(vacancy.path))
    return None


def _unread_cluster_file(files: Files, cluster: str) -> Finding | None:
    for path in _files_below(files, "clusters"):
        if _describes(files, path, cluster):
            message = f"this file is not read, and generating would remove every Application of `{cluster}`"
            suffixes = ", ".join(MANIFEST_SUFFIXES)
            help = f"put it directly in clusters/, ending in one of {suffixes}; to remove the cluster, delete it"
            return Finding(RULE, message, help, Position(path))
    return None


def _files_below(files: Files, folder: str) -> Iterator[str]:
    """Unlike `Files.walk`, with hidden names and any suffix."""
    for name, entry in sorted(files.entries(folder).items()):
        if entry == "folder":
            yield from _files_below(files, join(folder, name))
        else:
            yield join(folder, name)


def _describes(files: Files, path: str, cluster: str) -> bool:
    try:
        content = files.read(path)
    except Unreadable:
        return posixpath.basename(path).startswith(f"{cluster}.")
    is_cluster = re.search(rb"""\bkind["']?: *["']?Cluster\b""", content)
    has_name = re.search(rb"""\bname["']?: *["']?%b(?![-.\w])""" % re.escape(cluster.encode()), content)
    return bool(is_cluster and has_name)
