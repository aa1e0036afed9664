"""One overlay on one cluster, once its objects are checked: its files, and what the driver needs to know of it."""

from __future__ import annotations

import posixpath
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, NamedTuple

from trainops._documents.resources import Fault, Identity, Resource, resource
from trainops._findings import Finding, NotChecked, Position
from trainops._output.argocd.applications import argocd_objects
from trainops._output.committed import Change, objects_in, plan, stored_paths
from trainops._output.manifests import generated_bytes, object_files
from trainops._output.names import argocd_file
from trainops._pipeline import on_change
from trainops._pipeline.accidents import emptied_sources
from trainops._pipeline.base_revision import check_updates
from trainops._pipeline.collector import FindingCollector
from trainops._pipeline.deletions import check_deletions
from trainops._pipeline.duplicates import contested
from trainops._pipeline.index import ClusterIndex
from trainops._pipeline.kept_jobs import as_written
from trainops._pipeline.line_ends import turned_line_ends
from trainops._pipeline.moves import check_moves
from trainops._pipeline.normalize import repeated
from trainops._pipeline.stored_jobs import with_stored_jobs
from trainops._pipeline.stranded_jobs import check_stranded_jobs
from trainops._pipeline.workspace import ARGOCD_KINDS as ARGOCD_KINDS
from trainops._pipeline.workspace import Workspace
from trainops._predict.dispatch import predict
from trainops._predict.kueue.local_queues import runs_kueue
from trainops._predict.model.cluster_view import ClusterView
from trainops._predict.model.workload import Workload
from trainops._predict.scheduler.gpu_usage import Usage, gpu_usage
from trainops._project.model import Destination


class CheckedOverlay(NamedTuple):
    """All that is known of a destination. It stays in the process that made it."""

    workspace: Workspace
    destination: Destination
    view: ClusterView
    workloads: list[Workload]  # of the objects as their sources have them now
    written: list[Resource]  # the same objects, but for jobs that are kept as they were
    files: dict[str, bytes]  # none if the overlay could not be composed
    refused: dict[Identity, list[Fault]]  # updates of the base revision that the cluster would refuse
    findings: list[Finding]  # before the waivers
    workloads_in_text: list[Workload]

    def deployed(self) -> Iterator[tuple[Resource, Workload | None]]:
        """Each object as it is written, with its prediction. That of a kept job is not its source's."""
        workloads = {workload.owner.identity: workload for workload in self.workloads}
        for current in self.written:
            workload = workloads.get(current.identity)
            if workload and workload.owner.body is not current.body:
                workload = predict(current, self.view.target).workload
            yield current, workload

    def deployed_or_submitted(self) -> Iterator[tuple[Resource, Workload | None]]:
        """With the jobs that stand as text, for something on the cluster to submit."""
        yield from self.deployed()
        for workload in self.workloads_in_text:
            yield workload.owner, workload


Inspect = Callable[[CheckedOverlay], Any]  # a module-level function, whose result can be pickled


class OverlayResult(NamedTuple):
    """What is sent back to the driver."""

    findings: tuple[Finding, ...]
    not_checked: tuple[NotChecked, ...]
    depends_on: frozenset[str]
    changes: tuple[Change, ...]
    dropped: frozenset[Identity]  # objects whose files would be removed
    foreign: tuple[str, ...]  # files among its own that trainops did not write
    objects: int
    composed: bool  # it has files to write
    thorough: bool  # every object got as far as the rules
    usage: list[Usage]
    digest: bytes  # of its files, if they differ from those committed and there is a base
    sources: tuple[str, ...]
    argocd_patches: dict[Position, Finding | None]  # for each patch: the finding, if it matched nothing here
    inspected: Any  # what the request's `inspect` gave


class _Output(NamedTuple):
    written: list[Resource]
    files: dict[str, bytes]
    changes: list[Change]
    dropped: frozenset[Identity]
    foreign: tuple[str, ...]
    refused: dict[Identity, list[Fault]]
    argocd_patches: dict[Position, Finding | None]


def collector_for(
    workspace: Workspace, destination: Destination, index: ClusterIndex, unmatched: tuple[Finding, ...]
) -> FindingCollector:
    """It knows what composing found, and has yet to see the objects."""
    composition = workspace.composed(destination).composition
    cluster = workspace.clusters[destination.cluster]
    sources = ClusterView(cluster, workspace.overlays[destination], composition.resources, index.inventory)
    view, respelling = with_stored_jobs(workspace, destination, sources)
    view.edits = composition.edits
    collector = FindingCollector(view, workspace.policies.settings(destination), workspace.locator, workspace.admission)
    collector.add(None, composition.findings, binding=composition.failed)
    collector.add(None, [*unmatched, *repeated(composition.resources, "error"), *respelling])
    collector.add(None, turned_line_ends(workspace, destination, view))
    return collector


def conclude(
    workspace: Workspace,
    destination: Destination,
    index: ClusterIndex,
    collector: FindingCollector,
    inspect: Inspect | None,
) -> tuple[OverlayResult, dict[str, bytes]]:
    """With the result come the contents of the files that change."""
    composition, view = workspace.composed(destination).composition, collector.view
    output = _Output([], {}, [], frozenset(), (), {}, {})
    usage: list[Usage] = []
    if not composition.failed:
        try:
            _check_ownership(workspace, destination, index, collector)
            output = _output(workspace, destination, collector)
            usage = gpu_usage(view, collector.workloads)
        except Exception as error:
            collector.add(None, [collector.internal_error(error, None)], binding=True)
    checked = CheckedOverlay(
        workspace,
        destination,
        view,
        collector.workloads,
        output.written,
        output.files,
        output.refused,
        collector.findings,
        collector.workloads_in_text,
    )
    result = OverlayResult(
        findings=tuple(
            on_change.with_suffix_explained(collector.findings, output.written, workspace.project.on_change)
        ),
        not_checked=tuple(collector.not_checked),
        depends_on=frozenset(view.depends_on),
        changes=tuple(output.changes),
        dropped=output.dropped,
        foreign=output.foreign,
        objects=len(output.written),
        composed=bool(output.files),
        thorough=bool(output.files) and not view.schema_invalid,
        usage=usage,
        digest=_digest(output.files) if output.changes and workspace.base else b"",
        sources=tuple(composition.files),
        argocd_patches=output.argocd_patches,
        inspected=inspect(checked) if inspect else None,
    )
    contents = {change.path: output.files[change.path] for change in output.changes if change.action != "remove"}
    return result, contents


def _check_ownership(
    workspace: Workspace, destination: Destination, index: ClusterIndex, collector: FindingCollector
) -> None:
    for owner, finding in contested(workspace, destination, index):
        collector.add(owner, [finding])
    for name in {found.namespace for found in collector.view.resources}:
        namespace = Identity("", "Namespace", "", name)
        if namespace in index.inventory.owners:
            collector.view.exists(namespace)  # asking makes this overlay depend on the one that has it


def _output(workspace: Workspace, destination: Destination, collector: FindingCollector) -> _Output:
    written = as_written(workspace, destination, collector)
    files = object_files(workspace.folder(destination), written)
    refused = check_updates(workspace, destination, collector, written, files)
    check_stranded_jobs(workspace, destination, collector, written)
    check_moves(workspace, destination, collector)
    applications, argocd_patches = _argocd_files(workspace, destination, collector, written)
    files |= applications
    present = _committed_paths(workspace, destination)
    changes, foreign = plan(workspace.project.files, files, present, workspace.is_changed)
    collector.add(None, foreign)
    dropped = _dropped(workspace, changes)
    if dropped:
        lost = dropped - {kept.identity for kept in written}
        collector.add(None, emptied_sources(workspace, destination, lost))
    check_deletions(workspace, destination, collector, dropped)
    foreign_paths = tuple(finding.position.file for finding in foreign)
    return _Output(written, files, changes, dropped, foreign_paths, refused, argocd_patches)


def _committed_paths(workspace: Workspace, destination: Destination) -> list[str]:
    folder, *applications = workspace.output_paths(destination)
    return [*stored_paths(workspace.project.files, folder, links=True), *filter(workspace.stored.has, applications)]


def _dropped(workspace: Workspace, changes: Iterable[Change]) -> frozenset[Identity]:
    removed = [change.path for change in changes if change.action == "remove"]
    return frozenset(found.identity for path in removed for found in objects_in(workspace.project.files, path))


def _digest(files: Mapping[str, bytes]) -> bytes:
    import hashlib

    return hashlib.sha256(b"".join(files.values())).digest()


def _argocd_files(
    workspace: Workspace, destination: Destination, collector: FindingCollector, written: list[Resource]
) -> tuple[dict[str, bytes], dict[Position, Finding | None]]:
    cluster, overlay = workspace.clusters[destination.cluster], workspace.overlays[destination]
    folder = posixpath.join(overlay.argocd.path or workspace.path_in_repository, workspace.folder(destination))
    bodies = argocd_objects(cluster, overlay, written, folder, runs_kueue(collector.view))
    patches: dict[Position, Finding | None] = {}
    if bodies and overlay.argocd.patches:
        objects = [resource(body, body.copy) for body in bodies]
        patched = workspace.composer(cluster).apply_patches(objects, overlay.argocd.patches, ".")
        collector.add(None, patched.findings)
        bodies = [found.body for found in patched.resources]
        patches = {finding.position: finding for finding in patched.unmatched} | dict.fromkeys(patched.matched)
    files = {argocd_file(workspace.project.output, destination, body["kind"]): generated_bytes(body) for body in bodies}
    return files, patches
