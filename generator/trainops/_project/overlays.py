"""Expands a cluster's `overlays` into named folders."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterator
from typing import Any

from trainops._documents.files import Files, Unreadable, join
from trainops._documents.paths import Json
from trainops._documents.patterns import matches_any
from trainops._findings import Finding
from trainops._project.config_files import Reading, strings, where
from trainops._project.model import ArgoCD, Overlay, Vacancy


def read_overlays(reading: Reading, cluster: Json, argocd: ArgoCD) -> tuple[tuple[Overlay, ...], tuple[Vacancy, ...]]:
    entries: list[Json] = [{"path": entry} if isinstance(entry, str) else entry for entry in cluster["overlays"]]
    excluded = strings(cluster.get("exclude"))
    excluded += tuple(name for entry in entries if list(entry) == ["exclude"] for name in strings(entry["exclude"]))
    components = _components(reading, cluster.get("components"))
    explicit: list[Overlay] = []
    globbed: list[Overlay] = []
    vacancies: list[Vacancy] = []
    for entry in entries:
        if entry.get("path"):
            with reading.guard(where(entry["path"])):
                found = list(_expand(reading, entry, components, reading.argocd(entry.get("argocd"), argocd), excluded))
                vacancies += (item for item in found if isinstance(item, Vacancy))
                (globbed if "*" in entry["path"] else explicit).extend(
                    item for item in found if isinstance(item, Overlay)
                )
        elif list(entry) != ["exclude"]:
            reading.refuse("this overlay has no `path`", "add the folder of its kustomization", entry or cluster)
    names, paths = {overlay.name for overlay in explicit}, {overlay.path for overlay in explicit}
    chosen: dict[str, Overlay] = {}
    for overlay in explicit + [each for each in globbed if each.name not in names and each.path not in paths]:
        first = chosen.setdefault(overlay.name, overlay)
        if first._replace(position=overlay.position) != overlay:
            message = f"two overlays are named `{overlay.name}`: {first.path} and {overlay.path}"
            reading.findings.append(Finding("invalid-setting", message, "give one a `name`", overlay.position))
    return tuple(chosen[name] for name in sorted(chosen)), tuple(vacancies)


def _expand(
    reading: Reading, entry: Json, components: tuple[str, ...], argocd: ArgoCD, excluded: tuple[str, ...]
) -> Iterator[Overlay | Vacancy]:
    pattern, position = posixpath.normpath(entry["path"]), where(entry["path"])
    fixed = posixpath.dirname(pattern.partition("*")[0]) or "." if "*" in pattern else pattern
    _require_folder(reading.files, fixed)
    found = list(_glob(reading.files, ".", pattern.split("/"), ()))
    # Git leaves empty folders behind, and a fresh clone would not have them.
    empty = {path for path, matched in found if matched and not next(reading.files.walk(path, ("",)), None)}
    if len(empty) == len(found):
        message = f"`{pattern}` matches no folder"
        reading.findings.append(Finding("invalid-setting", message, "correct or remove it", position, "warning"))
    if not found:
        yield Vacancy(None, pattern, position)
    left_out = [posixpath.normpath(each) for each in excluded + strings(entry.get("exclude"))] if "*" in pattern else []
    components += _components(reading, entry.get("components"))
    for path, matched in found:
        name = f"{entry.get('name') or '-'.join(filter(None, matched)) or posixpath.basename(path)}"
        if matches_any(path, left_out) or matches_any(name, left_out):
            continue
        if path in empty:
            yield Vacancy(name, path, position)
        else:
            namespaces = None if entry.get("namespaces") is None else _for_overlay(entry["namespaces"], name)
            allowed = _for_overlay(entry.get("clusterResources"), name)
            yield Overlay(name, path, position, namespaces, allowed, components, argocd)


def _for_overlay(patterns: Any, name: str) -> tuple[str, ...]:
    return tuple(pattern.replace("{overlay}", name) for pattern in strings(patterns))


def _glob(
    files: Files, folder: str, parts: list[str], matched: tuple[str, ...]
) -> Iterator[tuple[str, tuple[str, ...]]]:
    if not parts:
        yield folder, matched
        return
    part = re.compile("(.*?)".join(map(re.escape, re.split(r"\*+", parts[0]))), re.DOTALL)
    for name in sorted(files.entries(folder)) if "*" in parts[0] else [parts[0]]:
        match = part.fullmatch(name)
        hidden = name.startswith(".") and not parts[0].startswith(".")
        kind = files.kind(join(folder, name)) if match and not hidden else "file"
        is_dangling = kind is None and name in files.entries(folder)
        if match and (kind == "folder" or is_dangling):
            yield from _glob(files, join(folder, name), parts[1:], matched + match.groups())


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
