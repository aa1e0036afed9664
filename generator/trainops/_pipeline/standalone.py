"""Files given on the command line, checked as `kubectl apply` would send them."""

from __future__ import annotations

import os
import posixpath
import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from trainops._documents import limits
from trainops._documents.files import MANIFEST_SUFFIXES, Unreadable, WorkTree, join, within_size_limit
from trainops._documents.manifests import flatten, objects_of, read_objects
from trainops._documents.origins import plain
from trainops._documents.parsed_files import Library
from trainops._documents.resources import Identity, Resource
from trainops._findings import Finding, InputError, NotChecked, Position, UsageError
from trainops._k8s.versions import Version
from trainops._pipeline.check import check_overlays
from trainops._pipeline.collector import FindingCollector
from trainops._pipeline.locator import Locator
from trainops._pipeline.normalize import normalize, repeated
from trainops._policy.settings import Policies
from trainops._predict.model.cluster_view import ClusterView
from trainops._predict.model.inventory import Inventory, contribution
from trainops._project.model import BUILT_IN_PROVIDERS, Cluster, Destination
from trainops._schema.catalog import DEFAULT_TRAINER, NEWEST_KUBERNETES, Schemas, schemas_for

if TYPE_CHECKING:
    from trainops._pipeline.workspace import Workspace

STDIN = "<stdin>"
_COMMAND_LINE = Position("<command line>")
_KUSTOMIZATIONS = ("kustomization.yaml", "kustomization.yml", "Kustomization")
_FILES = "<files>"  # stands for an overlay's name


class StandaloneFiles(WorkTree):
    """Any file that the user names, standard input and pipes included."""

    def __init__(self) -> None:
        super().__init__(os.curdir, confined=False)
        self._streams: dict[str, bytes] = {}

    def name(self, argument: str) -> str:
        """What findings will call it. Raises UsageError if there is no such thing."""
        if argument == "-":
            self._read_stream(STDIN, argument, sys.stdin.fileno())
            return STDIN
        path = posixpath.normpath(argument.replace(os.sep, "/"))
        if not (os.path.isfile(path) or os.path.isdir(path)):
            self._read_stream(path, argument, path)
        return path

    def _read_stream(self, path: str, argument: str, source: str | int) -> None:
        """A pipe can be read only once, and finding a position reads a file again."""
        if path in self._streams:
            return
        try:
            with open(source, "rb", closefd=path != STDIN) as stream:
                self._streams[path] = stream.read(limits.FILE_BYTES + 1)
        except FileNotFoundError:
            raise UsageError(f"`{argument}` does not exist; {self.missing(path).help}") from None
        except OSError as error:
            raise UsageError(f"`{argument}` cannot be read: {error.strerror}") from None

    def read(self, path: str) -> bytes:
        if path not in self._streams:
            return super().read(path)
        return within_size_limit(path, self._streams[path])


class Loaded(NamedTuple):
    resources: list[Resource]
    findings: list[Finding]
    not_checked: list[NotChecked]


def standalone_cluster(
    kubernetes: Version | None,
    trainer: Version | None,
    named: Cluster | None = None,
    gates: frozenset[str] | None = None,
) -> Cluster:
    """Releases that nobody chose are not a fault, so they have no position."""
    cluster = named or Cluster("", NEWEST_KUBERNETES, DEFAULT_TRAINER, {})
    if gates is not None:
        positions = cluster.positions | {"trainerFeatureGates": _COMMAND_LINE}
        cluster = cluster._replace(trainer_gates=gates, positions=positions)
    flags = {name: _COMMAND_LINE for name, given in (("kubernetes", kubernetes), ("trainer", trainer)) if given}
    return cluster._replace(
        kubernetes=kubernetes or cluster.kubernetes,
        trainer=trainer or cluster.trainer,
        positions=cluster.positions | flags,
    )


def load(library: Library, arguments: Sequence[str], cluster: Cluster) -> Loaded:
    """A folder is searched, and one with a kustomization is built. Raises UsageError for a missing path."""
    files = library.files
    assert isinstance(files, StandaloneFiles)
    loaded = Loaded([], [], [])
    for path in dict.fromkeys([files.name(argument) for argument in arguments]):
        if posixpath.basename(path) in _KUSTOMIZATIONS:
            _build(library, posixpath.dirname(path) or ".", cluster, loaded)
        elif path != STDIN and os.path.isdir(path):
            _search(library, path, cluster, loaded)
        else:
            _read(library, path, loaded, named=True)
    return loaded


def _search(library: Library, folder: str, cluster: Cluster, loaded: Loaded) -> None:
    try:
        entries = library.files.entries(folder)
    except Unreadable as error:
        loaded.findings.append(Finding(error.rule, error.problem, error.help, Position(folder)))
        return
    if not entries.keys().isdisjoint(_KUSTOMIZATIONS):
        _build(library, folder, cluster, loaded)
        return
    for name, entry in sorted(entries.items()):
        if entry == "folder" and not name.startswith("."):
            _search(library, join(folder, name), cluster, loaded)
        elif name.lower().endswith(MANIFEST_SUFFIXES) and not name.startswith("."):
            _read(library, join(folder, name), loaded, named=False)


def _build(library: Library, folder: str, cluster: Cluster, loaded: Loaded) -> None:
    from trainops._compose.composer import Composer, Options

    composition = Composer(library, _schemas(cluster, ()), Options(cluster=cluster.name)).build(folder)
    if not composition.failed:
        loaded.resources.extend(composition.resources)
    loaded.findings.extend(composition.findings)
    loaded.findings.extend(finding._replace(severity="warning") for finding in composition.unmatched)


def _read(library: Library, path: str, loaded: Loaded, named: bool) -> None:
    try:
        documents = list(flatten(library.load(path, "server").documents))
        pipeline = _compiled_pipeline(library, path, documents)
        if pipeline:
            loaded.resources.extend(pipeline)
        elif named or any(map(_looks_like_an_object, documents)):
            loaded.resources.extend(read_objects(library, path))
        elif documents:
            loaded.not_checked.append(NotChecked(path, "it holds no Kubernetes object"))
    except Unreadable as error:
        loaded.findings.append(Finding(error.rule, error.problem, error.help, Position(path)))
    except InputError as error:
        loaded.findings.extend(error.findings)


def _looks_like_an_object(document: object) -> bool:
    return isinstance(document, dict) and ("kind" in document or "apiVersion" in document)


def _compiled_pipeline(library: Library, path: str, documents: list[object]) -> list[Resource]:
    """As an overlay would wrap it; none if the file is something else. Raises InputError."""
    if all(isinstance(document, dict) and "kind" in document for document in documents):
        return []
    from trainops._compose.kfp import is_compiled_pipeline, wrap_pipeline

    if not is_compiled_pipeline(documents):
        return []
    traced = wrap_pipeline(library.tracing.load(path).documents)
    return objects_of(lambda tracing: traced if tracing else plain(traced), path)


def _schemas(cluster: Cluster, resources: Sequence[Resource]) -> Schemas:
    crds = (found for found in resources if found.group_kind == ("apiextensions.k8s.io", "CustomResourceDefinition"))
    return schemas_for(cluster.kubernetes, cluster.trainer, cluster.kueue, (*cluster.crds, *crds))


def check_standalone(
    loaded: Loaded, cluster: Cluster, previous: Loaded | None = None, workspace: Workspace | None = None
) -> FindingCollector:
    """`workspace` is the project whose cluster, objects and policy the files are checked against."""
    if not loaded.resources and not loaded.findings:
        loaded.not_checked.append(NotChecked("anything", "the input holds no Kubernetes object"))
    schemas = _schemas(cluster, loaded.resources)
    resources = _normalized(loaded, schemas)
    before = _by_identity(_normalized(previous, schemas)) if previous else {}
    # What was applied earlier is still on the cluster.
    present = before | _by_identity(resources)
    if workspace:
        view = ClusterView(cluster, None, resources, _inventory_in_project(cluster, schemas, present, workspace))
        settings = workspace.policies.settings(Destination(cluster.name, ""))
        collector = FindingCollector(view, settings, Locator(), workspace.admission)
        collector.add(None, workspace.project.policy.not_run)
    else:
        view = ClusterView(cluster, None, resources, _inventory_alone(cluster, schemas, present))
        collector = FindingCollector(view, Policies().settings(Destination(cluster.name, "")), Locator())
    collector.add(None, [*loaded.findings, *loaded.not_checked, *repeated(resources, "warning")])
    if previous:
        collector.add(None, previous.findings)
    check_overlays([collector], before.get if previous else None)
    return collector


def _normalized(loaded: Loaded, schemas: Schemas) -> list[Resource]:
    return [normalize(resource, schemas, "default") for resource in loaded.resources]


def _by_identity(resources: Sequence[Resource]) -> dict[Identity, Resource]:
    return {resource.identity: resource for resource in resources}


def _inventory_alone(cluster: Cluster, schemas: Schemas, own: dict[Identity, Resource]) -> Inventory:
    contributions = {_FILES: contribution(own.values(), BUILT_IN_PROVIDERS)}
    return Inventory(cluster, schemas, contributions, lambda _: own, complete=False)


def _inventory_in_project(
    cluster: Cluster, schemas: Schemas, own: dict[Identity, Resource], workspace: Workspace
) -> Inventory:
    objects = {_FILES: own}
    complete = True
    for overlay in cluster.overlays:
        composed = workspace.composed(Destination(cluster.name, overlay.name))
        if composed.composition.failed:
            complete = False
        else:
            objects[overlay.name] = composed.objects
    contributions = {name: contribution(found.values(), workspace.project.providers) for name, found in objects.items()}
    return Inventory(cluster, schemas, contributions, objects.__getitem__, complete=complete, lenient=workspace.lenient)
