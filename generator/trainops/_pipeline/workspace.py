"""A project being worked on: what each process composes once, and keeps."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from trainops._compose.composer import Clusters, Composer, Composition, Options
from trainops._documents.files import Files, WorkTree, path_in_repository
from trainops._documents.parsed_files import Library
from trainops._documents.patterns import is_pattern
from trainops._documents.resources import Identity, Resource
from trainops._findings import Finding, InputError
from trainops._output.committed import StoredOutput, stored_paths
from trainops._output.names import argocd_file, overlay_folder
from trainops._pipeline.collector import describe_bug
from trainops._pipeline.locator import Locator
from trainops._pipeline.normalize import normalize, with_canonical_quantities
from trainops._pipeline.on_change import named_for_attempt, named_for_rerun
from trainops._policy.settings import Policies
from trainops._project.load import load_project, output_at
from trainops._project.model import Cluster, Destination, Overlay, Project
from trainops._schema.catalog import Schemas, schemas_for

if TYPE_CHECKING:
    from trainops._policy.vap.model import AdmissionPolicies

ARGOCD_KINDS = ("Application", "AppProject")


class Composed(NamedTuple):
    composition: Composition
    objects: dict[Identity, Resource]  # normalized; `stored_jobs` has yet to respell the jobs
    finished: tuple[Resource, ...] = ()  # jobs that are left out, because the cluster has recorded their end


class Workspace:
    """`root` is the project's folder on disk. Raises InputError for a fault in a policy or a CRD."""

    def __init__(self, root: str, project: Project, base: Files | None = None) -> None:
        self.root = root
        self.project = project
        self.library = Library(project.files)
        self.locator = Locator()
        self.lenient = "unknown-field" in project.policy.mentioned  # the policy may accept an unknown field
        self.clusters = {cluster.name: cluster for cluster in project.clusters}
        self.overlays = {
            Destination(cluster.name, overlay.name): overlay
            for cluster in project.clusters
            for overlay in cluster.overlays
        }
        self.stored = StoredOutput(project.files, project.output)
        self.base = StoredOutput(base, output_at(base, project.output)) if base else None
        self.accepted_reverts: frozenset[str] = frozenset()  # objects whose change undoes a refused edit
        self.schemas: dict[str, Schemas] = {}
        self.admission: AdmissionPolicies | None = None
        self._composers: dict[str, Composer] = {}
        self._composed: dict[Destination, Composed] = {}
        self._read_platform_files()

    def _read_platform_files(self) -> None:
        """Raises InputError with all their faults at once, before any manifest is checked."""
        findings: list[Finding] = []
        for cluster in self.project.clusters:
            with _gathering(findings):
                self.schemas[cluster.name] = schemas_for(
                    cluster.kubernetes, cluster.trainer, cluster.kueue, cluster.crds
                )
        with _gathering(findings):
            self.policies = Policies(self.project.policy.policies)
            for destination in self.overlays:
                self.policies.settings(destination)
        if self.project.policy.objects:
            from trainops._policy.vap.load import load_policies

            with _gathering(findings):
                self.admission = load_policies(self.project.policy.objects)
        if findings:
            raise InputError(*findings)

    def composer(self, cluster: Cluster) -> Composer:
        if cluster.name not in self._composers:
            settings = self.project.kustomize
            options = Options(
                fallback=bool(settings.get("fallback")),
                restrict_loads=settings.get("loadRestrictor") != "none",
                fallback_arguments=tuple(settings.get("arguments") or ()),
                cluster=cluster.name,
                mirrors=cluster.mirrors,
            )
            self._composers[cluster.name] = Composer(self.library, self.schemas[cluster.name], options)
        return self._composers[cluster.name]

    def composed(self, destination: Destination) -> Composed:
        if destination not in self._composed:
            overlay = self.overlays[destination]
            try:
                self._composed[destination] = self._compose(self.clusters[destination.cluster], overlay)
            except Exception as error:
                finding = Finding("internal-error", *describe_bug(error), overlay.position)
                self._composed[destination] = Composed(Composition((), (finding,), True, frozenset(), (), (), {}), {})
        return self._composed[destination]

    def forget_replays(self) -> None:
        """Frees what it took to find the lines of findings."""
        self.library.tracing.forget()
        for composer in self._composers.values():
            composer.forget_replays()

    def _compose(self, cluster: Cluster, overlay: Overlay) -> Composed:
        clusters = Clusters(self._clusters_by_path[overlay.path], list(self.clusters))
        composition = self.composer(cluster).build(overlay.path, overlay.components, clusters)
        if composition.failed:
            return Composed(composition._replace(resources=(), edits={}), {})
        namespace = _default_namespace(overlay, composition)
        resources = tuple(self._normalized(resource, cluster, namespace) for resource in composition.resources)
        edits = {}
        if composition.edits:
            for old, new in zip(composition.resources, resources, strict=True):
                edits[new.identity] = composition.edits.get(old.identity, ())
        finished = tuple(job for job in resources if cluster.finished and cluster.has_finished(job.identity))
        if finished:
            resources = tuple(resource for resource in resources if not cluster.has_finished(resource.identity))
        composition = composition._replace(resources=resources, edits=edits)
        return Composed(composition, {resource.identity: resource for resource in resources}, finished)

    @cached_property
    def _clusters_by_path(self) -> dict[str, list[str]]:
        """The clusters that list each overlay."""
        clusters: dict[str, list[str]] = {}
        for destination, overlay in self.overlays.items():
            clusters.setdefault(overlay.path, []).append(destination.cluster)
        return clusters

    def _normalized(self, resource: Resource, cluster: Cluster, namespace: str) -> Resource:
        resource = with_canonical_quantities(normalize(resource, self.schemas[cluster.name], namespace))
        return named_for_rerun(named_for_attempt(resource), self.project.on_change)

    def folder(self, destination: Destination) -> str:
        return overlay_folder(self.project.output, destination)

    def output_paths(self, destination: Destination) -> list[str]:
        """Its folder, and then the files of its Application and AppProject."""
        applications = [argocd_file(self.project.output, destination, kind) for kind in ARGOCD_KINDS]
        return [self.folder(destination), *applications]

    def unowned_paths(self, bootstrap: Iterable[str]) -> list[str]:
        """The files and links of the output that belong neither to a destination nor to the `bootstrap` files."""
        owned = set(bootstrap)
        for destination in self.overlays:
            owned.update(self.output_paths(destination))
        paths = stored_paths(self.project.files, self.project.output, skip=owned, links=True)
        return [path for path in paths if path not in owned]

    def is_changed(self, path: str) -> bool:
        """Whether a path of the output differs from the base, if there is one."""
        return self.base is not None and self.stored.change_since(self.base, path) is not None

    @cached_property
    def clusters_at_base(self) -> dict[str, Cluster]:
        """Empty if there is no base, if no cluster's file differs from it, or if its project cannot be read."""
        if self.base is None:
            return {}
        paths = {position.file for cluster in self.project.clusters for position in cluster.positions.values()}
        if all(self.base.holds(path, self.project.files.read(path)) for path in paths):
            return {}
        try:
            return {cluster.name: cluster for cluster in load_project(self.base.files).clusters}
        except InputError:
            return {}

    @cached_property
    def path_in_repository(self) -> str:
        """Where Argo CD finds the project, unless `argocd.path` says."""
        return path_in_repository(self.root)


def open_workspace(root: str, files: Files | None = None, base: Files | None = None) -> Workspace:
    """The project in the work tree, or in `files`. Raises InputError for a fault in the platform's files."""
    return Workspace(root, load_project(files or WorkTree(root)), base)


def _default_namespace(overlay: Overlay, composition: Composition) -> str:
    """Argo CD would fill in the Application's namespace; we write it down, so that review sees it."""
    for name in overlay.namespaces or ():
        if not is_pattern(name):
            return name
    used = {resource.namespace for resource in composition.resources if resource.kind != "Namespace"}
    used |= {resource.name for resource in composition.resources if resource.kind == "Namespace"}
    used.discard("")
    return used.pop() if len(used) == 1 else "default"


@contextmanager
def _gathering(findings: list[Finding]) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        findings += error.findings
