"""A project being worked on: what each process composes once, and keeps."""

from __future__ import annotations

from functools import cached_property
from typing import Any, NamedTuple

from trainops._compose.composer import Composer, Composition, Options
from trainops._documents.files import Files, WorkTree, path_in_repository
from trainops._documents.parsed_files import Library
from trainops._documents.patterns import is_pattern
from trainops._documents.resources import Identity, Resource
from trainops._findings import Finding, InputError
from trainops._output.committed import StoredOutput
from trainops._output.names import pair_folder
from trainops._pipeline.collector import describe_bug
from trainops._pipeline.locator import Locator
from trainops._pipeline.normalize import settle, with_canonical_quantities
from trainops._pipeline.on_change import named_for_rerun
from trainops._policy.settings import Policies
from trainops._project.load import load_project, output_at
from trainops._project.model import Cluster, Destination, Overlay, Project
from trainops._schema.catalog import Schemas, schemas_for


class Composed(NamedTuple):
    composition: Composition
    objects: dict[Identity, Resource]  # as they will be written


class Workspace:
    """`root` is the project's folder on disk. Raises InputError for a fault in a policy or a CRD."""

    def __init__(self, root: str, project: Project, base: Files | None = None) -> None:
        self.root, self.project = root, project
        self.library = Library(project.files)
        self.locator = Locator()
        self.lenient = "unknown-field" in project.policy.mentioned  # as for `Inventory`
        self.clusters = {cluster.name: cluster for cluster in project.clusters}
        self.overlays = {
            Destination(each.name, overlay.name): overlay for each in project.clusters for overlay in each.overlays
        }
        self.stored = StoredOutput(project.files, project.output)
        self.base = StoredOutput(base, output_at(base, project.output)) if base else None
        self._composers: dict[str, Composer] = {}
        self._composed: dict[Destination, Composed] = {}
        self._read_platform_files()

    def _read_platform_files(self) -> None:
        """All their faults at once, before any manifest is judged."""
        findings: list[Finding] = []
        self.schemas: dict[str, Schemas] = {}
        self.admission: Any = None
        for cluster in self.project.clusters:
            try:
                self.schemas[cluster.name] = schemas_for(
                    cluster.kubernetes, cluster.trainer, cluster.kueue, cluster.crds
                )
            except InputError as error:
                findings += error.findings
        try:
            self.policies = Policies(self.project.policy.policies)
            for destination in self.overlays:
                self.policies.settings(destination)
        except InputError as error:
            findings += error.findings
        if self.project.policy.objects:
            from trainops._policy.vap.policies import load_policies

            try:
                self.admission = load_policies(self.project.policy.objects)
            except InputError as error:
                findings += error.findings
        if findings:
            raise InputError(*findings)

    def composer(self, cluster: Cluster) -> Composer:
        if cluster.name not in self._composers:
            settings = self.project.kustomize
            options = Options(
                fallback=bool(settings.get("fallback")),
                restrict_loads=settings.get("loadRestrictor") != "none",
                fallback_arguments=tuple(settings.get("arguments") or ()),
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

    def _compose(self, cluster: Cluster, overlay: Overlay) -> Composed:
        composition = self.composer(cluster).build(overlay.path, overlay.components)
        namespace, schemas = _default_namespace(overlay, composition), self.schemas[cluster.name]
        resources = tuple(
            named_for_rerun(with_canonical_quantities(settle(each, schemas, namespace)), self.project.on_change)
            for each in (() if composition.failed else composition.resources)
        )
        renamed = zip(composition.resources, resources, strict=False) if composition.edits else ()
        edits = {new.identity: composition.edits.get(old.identity, ()) for old, new in renamed}
        composition = composition._replace(resources=resources, edits=edits)
        return Composed(composition, {each.identity: each for each in resources})

    def folder(self, destination: Destination) -> str:
        return pair_folder(self.project.output, destination)

    @cached_property
    def path_in_repository(self) -> str:
        """Where Argo CD finds the project, unless `argocd.path` says."""
        return path_in_repository(self.root)


def open_workspace(root: str, files: Files | None = None, base: Files | None = None) -> Workspace:
    """The project in the work tree, or in `files`. Raises InputError for a fault in the platform's files."""
    return Workspace(root, load_project(files or WorkTree(root)), base)


def _default_namespace(overlay: Overlay, composition: Composition) -> str:
    """Argo CD would fill in the Application's namespace; we write it down, so that review sees it."""
    literal = [name for name in overlay.namespaces or () if not is_pattern(name)]
    used = {each.name if each.kind == "Namespace" else each.namespace for each in composition.resources} - {""}
    return literal[0] if literal else used.pop() if len(used) == 1 else "default"
