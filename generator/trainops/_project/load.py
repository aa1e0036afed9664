"""Finds a project and reads it whole."""

from __future__ import annotations

import os
import posixpath
from typing import Any

from trainops import __version__
from trainops._documents.files import Files, Unreadable, is_within
from trainops._documents.origins import plain
from trainops._documents.parsed_files import Library
from trainops._documents.paths import Json, dig, list_at
from trainops._findings import InputError, Position, UsageError
from trainops._project import config_schemas
from trainops._project.clusters import read_clusters
from trainops._project.config_files import Reading
from trainops._project.model import BUILT_IN_PROVIDERS, PROJECT_FILE, ArgoCD, Cluster, PolicyFolder, Project, Provider
from trainops._project.policies import read_policies
from trainops._project.requires import is_in_range

_DEFAULT_OUTPUT = "manifests"
_PLATFORM_PATHS = (PROJECT_FILE, "clusters", "policies", "crds")


def find_root(named: str | None) -> str:
    """The project's folder: the one named, or else the nearest at or above the current one."""
    folder = os.path.abspath(named or os.curdir)
    while not os.path.isfile(os.path.join(folder, PROJECT_FILE)):
        if named is not None:
            raise UsageError(f"{named} has no {PROJECT_FILE}; check the path, or run `trainops init {named}`")
        if folder == os.path.dirname(folder):
            raise UsageError(f"no {PROJECT_FILE} here or above; name a project with -C, or run `trainops init`")
        folder = os.path.dirname(folder)
    return folder


def is_platform_file(path: str) -> bool:
    return path.partition("/")[0] in _PLATFORM_PATHS


def load_project(files: Files) -> Project:
    """Raises InputError with every fault in the platform's files."""
    reading = Reading(Library(files))
    settings = _settings(reading)
    argocd = reading.argocd(settings.get("argocd"), ArgoCD())
    clusters: tuple[Cluster, ...] = ()
    policy = PolicyFolder()
    with reading.guard(Position("clusters")):
        clusters = read_clusters(reading, argocd)
    with reading.guard(Position("policies")):
        policy = read_policies(reading)
    output = _output(reading, settings, clusters)
    if any(finding.severity == "error" for finding in reading.findings):
        raise InputError(*reading.findings)
    return Project(
        files=files,
        output=output,
        on_change=f"{settings.get('onChange') or 'fail'}",
        argocd=argocd,
        providers=BUILT_IN_PROVIDERS + tuple(map(_provider, plain(list_at(settings, "provides")))),
        kustomize=plain(settings.get("kustomize") or {}),
        clusters=clusters,
        policy=policy,
        warnings=tuple(reading.findings),
    )


def output_at(revision: Files, now: str) -> str:
    """The folder of an earlier revision's generated files, which is `now` unless the project has moved it since."""
    try:
        if revision.kind(now) is not None:
            return now
        given = dig(Library(revision).load(PROJECT_FILE).documents, 0, "output")
    except (Unreadable, InputError):
        return now
    return posixpath.normpath(f"{given or _DEFAULT_OUTPUT}")


def _settings(reading: Reading) -> Json:
    documents = reading.documents(PROJECT_FILE)
    if documents is None:
        return {}
    if len(documents) > 1:
        message = f"{PROJECT_FILE} holds more than one document"
        reading.refuse(message, "move clusters to clusters/ and policies to policies/", documents)
    document: Json = documents[0] if documents else {}
    # A project for another release may have keys that this one lacks; the version is then the one cause.
    requires = dig(document, "requires")
    if isinstance(requires, str):
        _require_this_release(reading, requires)
    return document if reading.fits(document, config_schemas.PROJECT, "Project", PROJECT_FILE) else {}


def _require_this_release(reading: Reading, requires: str) -> None:
    try:
        if is_in_range(__version__, requires):
            return
        message = f"the project requires trainops {requires}, and this is {__version__}"
        reading.refuse(message, "install a release in that range, or widen it", requires)
    except ValueError:
        reading.refuse(f"`{requires}` is not a range of versions", 'write it as ">=0.2,<0.3"', requires)
    raise InputError(*reading.findings)


def _output(reading: Reading, settings: Json, clusters: tuple[Cluster, ...]) -> str:
    given = settings.get("output")
    output = posixpath.normpath(f"{given or _DEFAULT_OUTPUT}")
    is_inside = is_within(output, ".") and output != "." and "\\" not in output and ":" not in output
    if not is_inside:
        reading.refuse(f"`{given}` is not a folder inside the project", "use one such as `manifests`", given)
        return output
    overlays = [overlay.path for cluster in clusters for overlay in cluster.overlays if overlay.path != "."]
    for path in (*_PLATFORM_PATHS, ".git", *overlays):
        if is_within(output, path) or is_within(path, output):
            help = "set `output` to a folder of its own"
            reading.refuse(f"the output folder `{output}` overlaps `{path}`", help, given)
            break
    return output


def _provider(entry: dict[str, Any]) -> Provider:
    return Provider(entry["kind"], entry["creates"], tuple((entry.get("name") or "metadata.name").split(".")))
