"""Reads `clusters/`."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterable, Iterator
from typing import Any

from trainops._documents.files import MANIFEST_SUFFIXES
from trainops._documents.manifests import flatten, objects_of
from trainops._documents.origins import plain
from trainops._documents.paths import Json, dig, list_at, map_at, without
from trainops._documents.resources import Resource
from trainops._findings import Position
from trainops._k8s.quantities import nanos
from trainops._k8s.versions import Version, parse_patch, parse_version
from trainops._project import config_schemas
from trainops._project.config_files import Reading, where
from trainops._project.model import (
    PROJECT_FILE,
    ArgoCD,
    Cluster,
    ExistingName,
    FinishedJob,
    NodePool,
    TrainerChart,
    finished_file,
)
from trainops._project.overlays import read_overlays
from trainops._schema.config_schema import bad_setting, spelling

_IMAGE_PREFIX = r"(?:localhost|[\w-]+(?:\.[\w-]+)+|[\w-]+(?=:))(?::\d+)?(?:/[\w.-]+)*/?"


def read_clusters(reading: Reading, argocd: ArgoCD) -> tuple[Cluster, ...]:
    documents = {path: reading.documents(path) for path in _paths(reading)}
    inventories = _inventory_paths(documents.values())
    crds = reading.objects("crds")
    clusters: dict[str, Cluster] = {}
    for path, in_file in documents.items():
        if in_file is None or path in inventories:
            continue
        # An empty file is an error, or a cluster's manifests would be removed without a word.
        for document in in_file or [{}]:
            if not reading.fits(document, config_schemas.CLUSTER, "Cluster", path):
                continue
            cluster = _cluster(reading, document, argocd, crds)
            first = clusters.setdefault(cluster.name, cluster)
            if first is not cluster:
                message = f"{first.positions['name'].file} also describes a cluster `{cluster.name}`"
                reading.refuse(message, "rename one", document["name"])
    if not any(finding.severity == "error" for finding in reading.findings):
        _refuse_unread_records(reading, inventories.union(map(finished_file, clusters)))
    return tuple(clusters[name] for name in sorted(clusters))


def _refuse_unread_records(reading: Reading, read: set[str]) -> None:
    """A record of finished jobs under another name, or in the folder of no cluster, would let them all run again."""
    for path in reading.files.walk("clusters"):
        name = posixpath.basename(path).lower()
        if path in read or not (name.startswith("finish") and name.endswith(MANIFEST_SUFFIXES)):
            continue
        if any(dig(document, "kind") == "FinishedJobs" for document in reading.documents(path) or ()):
            help = f"move it to {finished_file('<cluster>')}, or delete it if its cluster is gone"
            message = "no cluster reads this file, so the jobs that it records would run again"
            reading.findings.append(bad_setting(message, help, Position(path)))


def _paths(reading: Reading) -> list[str]:
    names = sorted(name for name in reading.files.entries("clusters") if not name.startswith("."))
    paths = [f"clusters/{name}" for name in names if name.lower().endswith(MANIFEST_SUFFIXES)]
    if not paths:
        help = "describe one in clusters/<name>.yaml"
        reading.findings.append(bad_setting("the project has no cluster", help, Position(PROJECT_FILE)))
    return paths


def _inventory_paths(files: Iterable[list[Any] | None]) -> set[str]:
    """The files that a cluster lists under `existing`. They may lie beside the clusters' own."""
    paths = set()
    for documents in files:
        for document in documents or ():
            paths |= {posixpath.normpath(entry) for entry in list_at(document, "existing") if isinstance(entry, str)}
    return paths


def _cluster(reading: Reading, document: Json, argocd: ArgoCD, crds: tuple[Resource, ...]) -> Cluster:
    settings = map_at(document, "argocd")
    argocd = reading.argocd(without(settings, "installTrainer"), argocd)
    chart = settings.get("installTrainer")
    if chart:
        argocd = argocd._replace(install_trainer=_trainer_chart(reading, chart, _version(document["trainer"])))
    names, objects = _existing(reading, list_at(document, "existing"))
    overlays, vacancies = read_overlays(reading, document, argocd)
    return Cluster(
        name=plain(document["name"]),
        kubernetes=_version(document["kubernetes"]),
        trainer=_version(document["trainer"]),
        positions=_positions(document),
        kueue=None if document.get("kueue") is None else _version(document["kueue"]),
        kueue_patch=parse_patch(spelling(document.get("kueue", ""))),
        kueue_config=plain(document.get("kueueConfig")),
        server=plain(document.get("server")),
        overlays=overlays,
        vacancies=vacancies,
        node_pools=tuple(map(_node_pool, list_at(document, "nodePools"))),
        existing_names=names,
        existing_objects=objects,
        crds=crds + reading.objects(f"clusters/{document['name']}/crds"),
        argocd=argocd,
        trainer_gates=frozenset(plain(list_at(document, "trainerFeatureGates"))),
        mirrors=tuple(_mirrors(reading, map_at(document, "registryMirrors"))),
        finished=frozenset(_finished_jobs(reading, finished_file(document["name"]))),
        extended_resource_toleration=bool(document.get("extendedResourceToleration")),
    )


def _positions(document: Json) -> dict[str, Position]:
    """Of each top-level scalar, and of the key of anything larger."""
    positions = {}
    for key, value in document.items():
        is_scalar = isinstance(value, str | float)
        positions[f"{key}"] = where(value if is_scalar else key)
    return positions


def _mirrors(reading: Reading, mirrors: Json) -> Iterator[tuple[str, str]]:
    for prefix, mirror in mirrors.items():
        for text in (prefix, mirror or ""):
            if not re.fullmatch(_IMAGE_PREFIX, text):
                help = "write a registry's host and perhaps a path, without a scheme or a tag"
                reading.refuse(f"`{text}` is not the start of an image's full name", help, text or prefix)
        yield prefix.rstrip("/").replace("index.docker.io", "docker.io"), f"{mirror}".rstrip("/")


def _finished_jobs(reading: Reading, path: str) -> Iterator[FinishedJob]:
    if not reading.files.kind(path):
        return
    documents = reading.documents(path)
    # An empty file is an error, or all that it recorded would run again.
    for document in [{}] if documents == [] else documents or ():
        if reading.fits(document, config_schemas.FINISHED_JOBS, "FinishedJobs", path):
            for job in list_at(document, "jobs"):
                yield FinishedJob(f"{job.get('kind') or 'TrainJob'}", f"{job['namespace']}", f"{job['name']}")


def _trainer_chart(reading: Reading, chart: Json, trainer: Version) -> TrainerChart:
    version, url = chart.get("version"), chart["repoURL"]
    if version and parse_version(version) != trainer:
        message = f"the chart's version `{version}` is not of Trainer {trainer}, which the jobs are checked against"
        reading.refuse(message, f"write one such as {trainer}.0, or change `trainer`", version)
    if url.startswith("oci://"):
        reading.refuse("Argo CD names the OCI repository of a chart without a scheme", "leave out `oci://`", url)
    namespace = f"{chart.get('namespace') or 'kubeflow-system'}"
    return TrainerChart(plain(url), plain(version), namespace, plain(map_at(chart, "values")))


def _version(value: Any) -> Version:
    version = parse_version(spelling(value))
    assert version is not None  # the shape has checked it
    return version


def _node_pool(pool: Json) -> NodePool:
    taints = (
        {f"{key}": spelling(value) for key, value in taint.items() if value is not None}
        for taint in list_at(pool, "taints")
    )
    return NodePool(
        name=plain(pool["name"]),
        nodes=plain(pool["nodes"]),
        labels={f"{key}": spelling(value) for key, value in (pool.get("labels") or {}).items()},
        taints=tuple(taints),
        allocatable={f"{key}": nanos(value) for key, value in (pool.get("allocatable") or {}).items()},
        position=where(pool["name"]),
        hourly_price=plain(pool.get("hourlyPrice")),
    )


def _existing(reading: Reading, entries: list[Any]) -> tuple[tuple[ExistingName, ...], tuple[Resource, ...]]:
    names = [entry for entry in entries if isinstance(entry, dict)]
    objects: list[Resource] = []
    for entry in entries:
        if isinstance(entry, str):
            with reading.guard(where(entry)):
                listed, whole = _existing_file(reading, posixpath.normpath(plain(entry)))
                names += listed
                objects += whole
    return tuple(map(_existing_name, names)), tuple(objects)


def _existing_name(entry: Json) -> ExistingName:
    return ExistingName(f"{entry['kind']}", f"{entry.get('namespace') or '*'}", f"{entry['name']}")


def _existing_file(reading: Reading, path: str) -> tuple[list[Json], list[Resource]]:
    """A file may mix whole objects with entries that only name one."""

    def entries(traced: bool) -> list[Any]:
        library = reading.library.tracing if traced else reading.library
        return list(flatten(library.load(path, "server").documents))

    def whole_objects(traced: bool) -> list[Any]:
        return list(filter(_is_whole_object, entries(traced)))

    names = []
    # A large export from a cluster has only whole objects, and is spared the slower reading with origins.
    if not all(map(_is_whole_object, entries(traced=False))):
        for entry in entries(traced=True):
            if not _is_whole_object(entry) and reading.fits(entry, config_schemas.EXISTING_NAME, "existing", path):
                names.append(entry)
    return names, objects_of(whole_objects, path)


def _is_whole_object(entry: object) -> bool:
    return isinstance(entry, dict) and "metadata" in entry
