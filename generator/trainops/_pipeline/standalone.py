"""Files given on the command line, checked as `kubectl apply` would send them."""

from __future__ import annotations

import os
import posixpath
import sys
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple

from trainops._documents import limits
from trainops._documents.files import MANIFEST_SUFFIXES, Unreadable, WorkTree, join
from trainops._documents.manifests import flatten, objects_of, read_objects
from trainops._documents.origins import plain
from trainops._documents.parsed_files import Library
from trainops._documents.resources import Identity, Resource
from trainops._findings import Finding, InputError, NotChecked, Position, UsageError
from trainops._k8s.versions import Version
from trainops._pipeline.check import check_overlays
from trainops._pipeline.collector import FindingCollector
from trainops._pipeline.locator import Locator
from trainops._pipeline.normalize import repeated, settle
from trainops._policy.settings import Policies
from trainops._predict.model.cluster_view import ClusterView
from trainops._predict.model.inventory import Inventory, contribution
from trainops._project.model import BUILT_IN_PROVIDERS, Cluster, Destination
from trainops._schema.catalog import NEWEST_KUBERNETES, NEWEST_TRAINER, Schemas, schemas_for

if TYPE_CHECKING:
    from trainops._pipeline.workspace import Workspace

STDIN = "<stdin>"
_COMMAND_LINE = Position("<command line>")
_KUSTOMIZATIONS = ("kustomization.yaml", "kustomization.yml", "Kustomization")
_LOOSE = "<files>"


class LooseFiles(WorkTree):
    """Any file that the user names, standard input and pipes included."""

    def __init__(self) -> None:
        super().__init__(os.curdir, confined=False)
        self._streams: dict[str, bytes] = {}

    def name(self, argument: str) -> str:
        """What findings will call it. Raises UsageError if there is no such thing."""
        path = STDIN if argument == "-" else posixpath.normpath(argument.replace(os.sep, "/"))
        if path not in self._streams and (argument == "-" or not (os.path.isfile(path) or os.path.isdir(path))):
            try:
                with open(path, "rb") if argument != "-" else open(sys.stdin.fileno(), "rb", closefd=False) as stream:
                    self._streams[path] = stream.read(limits.FILE_BYTES + 1)
            except FileNotFoundError:
                raise UsageError(f"`{argument}` does not exist; {self.missing(path).help}") from None
            except OSError as error:
                raise UsageError(f"`{argument}` cannot be read: {error.strerror}") from None
        return path

    def read(self, path: str) -> bytes:
        if len(self._streams.get(path, b"")) > limits.FILE_BYTES:
            raise Unreadable(f"`{path}` is larger than {limits.FILE_BYTES >> 20} MiB", "split it", "limit-exceeded")
        return self._streams[path] if path in self._streams else super().read(path)


class Loaded(NamedTuple):
    resources: list[Resource]
    findings: list[Finding]
    not_checked: list[NotChecked]


def loose_cluster(kubernetes: Version | None, trainer: Version | None, lent: Cluster | None = None) -> Cluster:
    """Releases that nobody chose are not a fault, so they have no position."""
    cluster = lent or Cluster("", NEWEST_KUBERNETES, NEWEST_TRAINER, {})
    flags = {name: _COMMAND_LINE for name, given in (("kubernetes", kubernetes), ("trainer", trainer)) if given}
    return cluster._replace(
        kubernetes=kubernetes or cluster.kubernetes,
        trainer=trainer or cluster.trainer,
        positions=cluster.positions | flags,
    )


def load(library: Library, arguments: Sequence[str], cluster: Cluster) -> Loaded:
    """A folder is searched, and one with a kustomization is built. Raises UsageError for a missing path."""
    files = library.files
    assert isinstance(files, LooseFiles)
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

    composition = Composer(library, _schemas(cluster, ()), Options()).build(folder)
    loaded.resources.extend(() if composition.failed else composition.resources)
    loaded.findings.extend(
        [*composition.findings, *(each._replace(severity="warning") for each in composition.unmatched)]
    )


def _read(library: Library, path: str, loaded: Loaded, named: bool) -> None:
    try:
        documents = list(flatten(library.load(path, "server").documents))
        if pipeline := _compiled_pipeline(library, path, documents):
            loaded.resources.extend(pipeline)
        elif named or any(isinstance(each, dict) and ("kind" in each or "apiVersion" in each) for each in documents):
            loaded.resources.extend(read_objects(library, path))
        elif documents:
            loaded.not_checked.append(NotChecked(path, "it holds no Kubernetes object"))
    except Unreadable as error:
        loaded.findings.append(Finding(error.rule, error.problem, error.help, Position(path)))
    except InputError as error:
        loaded.findings.extend(error.findings)


def _compiled_pipeline(library: Library, path: str, documents: list[object]) -> list[Resource]:
    """As an overlay would wrap it; none if the file is something else. Raises InputError."""
    if all(isinstance(each, dict) and "kind" in each for each in documents):
        return []
    from trainops._compose.kfp import is_compiled_pipeline, wrap_pipeline

    if not is_compiled_pipeline(documents):
        return []
    traced = wrap_pipeline(library.tracing.load(path).documents)
    return objects_of(lambda tracing: traced if tracing else plain(traced), path)


def _schemas(cluster: Cluster, resources: Sequence[Resource]) -> Schemas:
    crds = (each for each in resources if each.group_kind == ("apiextensions.k8s.io", "CustomResourceDefinition"))
    return schemas_for(cluster.kubernetes, cluster.trainer, cluster.kueue, (*cluster.crds, *crds))


def check_standalone(
    loaded: Loaded, cluster: Cluster, previous: Loaded | None = None, lender: Workspace | None = None
) -> FindingCollector:
    """`lender` is the project whose cluster, objects and policy the files are checked against."""
    if not loaded.resources and not loaded.findings:
        loaded.not_checked.append(NotChecked("anything", "the input holds no Kubernetes object"))
    schemas = _schemas(cluster, loaded.resources)
    resources = [settle(each, schemas, "default") for each in loaded.resources]
    earlier = [settle(each, schemas, "default") for each in (previous.resources if previous else ())]
    before = {each.identity: each for each in earlier}
    # What was applied earlier is still on the cluster.
    present = before | {each.identity: each for each in resources}
    inventory = _inventory(cluster, schemas, list(present.values()), lender)
    policies = lender.policies if lender else Policies()
    view = ClusterView(cluster, None, resources, inventory)
    collector = FindingCollector(
        view, policies.settings(Destination(cluster.name, "")), Locator(), lender.admission if lender else None
    )
    collector.add(None, [*loaded.findings, *loaded.not_checked, *repeated(resources, "warning")])
    collector.add(None, previous.findings if previous else ())
    check_overlays([collector], before.get if previous else None)
    return collector


def _inventory(cluster: Cluster, schemas: Schemas, resources: list[Resource], lender: Workspace | None) -> Inventory:
    own = {each.identity: each for each in resources}
    if lender is None:
        given = {_LOOSE: contribution(resources, BUILT_IN_PROVIDERS)}
        return Inventory(cluster, schemas, given, lambda _: own, complete=False)
    composed = dict(_overlays(lender, cluster))
    objects = {_LOOSE: own} | {name: found for name, found in composed.items() if found is not None}
    given = {name: contribution(found.values(), lender.project.providers) for name, found in objects.items()}
    complete = None not in composed.values()
    return Inventory(cluster, schemas, given, objects.__getitem__, complete=complete, lenient=lender.lenient)


def _overlays(lender: Workspace, cluster: Cluster) -> Iterator[tuple[str, dict[Identity, Resource] | None]]:
    for overlay in cluster.overlays:
        composed = lender.composed(Destination(cluster.name, overlay.name))
        yield overlay.name, None if composed.composition.failed else composed.objects
