"""Expands a cluster's `overlays` into named folders."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from trainops._documents.files import Files, Unreadable, join
from trainops._documents.paths import Json
from trainops._documents.patterns import matches_any
from trainops._findings import Finding
from trainops._project.config_files import Reading, strings, where
from trainops._project.model import ArgoCD, Overlay, Vacancy
from trainops._schema.config_schema import bad_setting

# Signs that we, or Argo CD in an AppProject, read as part of a pattern.
_PATTERN_SIGNS = re.compile(r"[*?\[\]{}!\\]")


class _Listed(NamedTuple):
    """An overlay, and the entry that it comes from."""

    overlay: Overlay
    entry: Json


def read_overlays(reading: Reading, cluster: Json, argocd: ArgoCD) -> tuple[tuple[Overlay, ...], tuple[Vacancy, ...]]:
    entries = [_as_map(entry) for entry in cluster["overlays"]]
    excluded = strings(cluster.get("exclude"))
    for entry in filter(_only_excludes, entries):
        excluded += strings(entry["exclude"])
    components = _components(reading, cluster.get("components"))
    listed: list[_Listed] = []
    vacancies: list[Vacancy] = []
    for entry in entries:
        if entry.get("path"):
            with reading.guard(where(entry["path"])):
                settings = reading.argocd(entry.get("argocd"), argocd)
                found = list(_expand(reading, entry, components, settings, excluded))
                listed += (_Listed(item, entry) for item in found if isinstance(item, Overlay))
                vacancies += (item for item in found if isinstance(item, Vacancy))
        elif not _only_excludes(entry):
            reading.refuse("this overlay has no `path`", "add the folder of its kustomization", entry or cluster)
    reading.findings += _lifted_confinements(listed)
    overlays = _chosen(reading, listed)
    reading.findings += _names_that_are_patterns(overlays)
    return overlays, tuple(vacancies)


def _as_map(entry: str | Json) -> Json:
    return {"path": entry} if isinstance(entry, str) else entry


def _only_excludes(entry: Json) -> bool:
    return list(entry) == ["exclude"]


def _is_glob(entry: Json) -> bool:
    return "*" in entry["path"]


def _chosen(reading: Reading, listed: list[_Listed]) -> tuple[Overlay, ...]:
    """By name. An explicit entry outranks a glob that gives the same name or folder."""
    explicit = [overlay for overlay, entry in listed if not _is_glob(entry)]
    names = {overlay.name for overlay in explicit}
    paths = {overlay.path for overlay in explicit}
    globbed = [overlay for overlay, _ in listed if overlay.name not in names and overlay.path not in paths]
    by_name: dict[str, Overlay] = {}
    for overlay in explicit + globbed:
        first = by_name.setdefault(overlay.name, overlay)
        if first._replace(position=overlay.position) != overlay:
            message = f"two overlays are named `{overlay.name}`: {first.path} and {overlay.path}"
            reading.findings.append(bad_setting(message, "give one a `name`", overlay.position))
    return tuple(by_name[name] for name in sorted(by_name))


def _lifted_confinements(listed: list[_Listed]) -> Iterator[Finding]:
    """Explicit entries that outrank a glob with `namespaces`, have none, and may not mean that."""
    confining: dict[str, int] = {}
    for index, (overlay, entry) in enumerate(listed):
        if _is_glob(entry) and overlay.namespaces is not None:
            confining.setdefault(overlay.path, index)
    for index, (overlay, entry) in enumerate(listed):
        if _is_glob(entry) or overlay.namespaces is not None or overlay.path not in confining:
            continue
        glob_index = confining[overlay.path]
        if list(entry) == ["path"] and index < glob_index:
            continue  # a bare path ahead of the glob has no other purpose: it is how the platform's overlay is listed
        glob = listed[glob_index]
        message = f"this entry lifts the `namespaces` of `{glob.entry['path']}`, so `{overlay.name}` may write anywhere"
        help = (
            f"repeat `namespaces: [{', '.join(glob.overlay.namespaces or ())}]` here; "
            f"if it is not to be confined, add `{glob.overlay.name}` to the glob's `exclude`"
        )
        yield Finding("invalid-setting", message, help, overlay.position, "warning")


def _names_that_are_patterns(overlays: tuple[Overlay, ...]) -> Iterator[Finding]:
    """A confined overlay's name says what it may write, and whoever adds a folder chooses that name."""
    for overlay in overlays:
        if overlay.namespaces is not None and _PATTERN_SIGNS.search(overlay.name):
            message = f"overlay `{overlay.name}` is confined by its name, which would be read as a pattern"
            help = f"rename {overlay.path} with lower-case letters, digits and `-`, as for a namespace"
            yield bad_setting(message, help, overlay.position)


def _expand(
    reading: Reading, entry: Json, components: tuple[str, ...], argocd: ArgoCD, excluded: tuple[str, ...]
) -> Iterator[Overlay | Vacancy]:
    pattern = posixpath.normpath(entry["path"])
    position = where(entry["path"])
    _require_folder(reading.files, _fixed_part(pattern))
    found = list(_glob(reading.files, ".", pattern.split("/"), ()))
    # Git leaves empty folders behind, and a fresh clone would not have them.
    empty = {path for path, matched in found if matched and not next(reading.files.walk(path, ("",)), None)}
    if len(empty) == len(found):
        message = f"`{pattern}` matches no folder"
        reading.findings.append(Finding("invalid-setting", message, "correct or remove it", position, "warning"))
    if not found:
        yield Vacancy(None, pattern, position)
    left_out = []
    if _is_glob(entry):
        left_out = [posixpath.normpath(name) for name in excluded + strings(entry.get("exclude"))]
    components += _components(reading, entry.get("components"))
    for path, matched in found:
        name = _name(entry, path, matched)
        if matches_any(path, left_out) or matches_any(name, left_out):
            continue
        if path in empty:
            yield Vacancy(name, path, position)
            continue
        namespaces = None
        if entry.get("namespaces") is not None:
            namespaces = _for_overlay(entry["namespaces"], name)
        cluster_resources = _for_overlay(entry.get("clusterResources"), name)
        yield Overlay(name, path, position, namespaces, cluster_resources, components, argocd)


def _fixed_part(pattern: str) -> str:
    """The folder above the first `*`."""
    before, star, _ = pattern.partition("*")
    if not star:
        return pattern
    return posixpath.dirname(before) or "."


def _name(entry: Json, path: str, matched: tuple[str, ...]) -> str:
    if entry.get("name"):
        return f"{entry['name']}"
    return "-".join(filter(None, matched)) or posixpath.basename(path)


def _for_overlay(patterns: Any, name: str) -> tuple[str, ...]:
    return tuple(pattern.replace("{overlay}", name) for pattern in strings(patterns))


def _glob(
    files: Files, folder: str, parts: list[str], matched: tuple[str, ...]
) -> Iterator[tuple[str, tuple[str, ...]]]:
    """Each folder that the parts of a path lead to, with what their stars matched."""
    if not parts:
        yield folder, matched
        return
    part, *rest = parts
    expression = re.compile("(.*?)".join(map(re.escape, re.split(r"\*+", part))), re.DOTALL)
    names = sorted(files.entries(folder)) if "*" in part else [part]
    for name in names:
        match = expression.fullmatch(name)
        is_hidden = name.startswith(".") and not part.startswith(".")
        if match is None or is_hidden:
            continue
        kind = files.kind(join(folder, name))
        is_dangling = kind is None and name in files.entries(folder)
        if kind == "folder" or is_dangling:
            yield from _glob(files, join(folder, name), rest, matched + match.groups())


def _components(reading: Reading, paths: Any) -> tuple[str, ...]:
    for path in paths or ():
        with reading.guard(where(path)):
            _require_folder(reading.files, path)
    return tuple(posixpath.normpath(path) for path in strings(paths))


def _require_folder(files: Files, path: str) -> None:
    kind = files.kind(path)
    if kind is None:
        raise files.missing(path)
    if kind != "folder":
        raise Unreadable(f"`{path}` is a file", "name the folder that holds the kustomization")
