"""Phase two, for one pair: judge it against its cluster's index, and work out its files."""

from __future__ import annotations

import posixpath
from collections.abc import Callable
from typing import Any, NamedTuple

from trainops._documents.resources import Fault, Identity, Resource, resource
from trainops._findings import Finding, NotChecked, Position
from trainops._output.argocd.applications import argocd_objects
from trainops._output.committed import Change, objects_in, plan, stored_paths
from trainops._output.manifests import generated_bytes, object_files
from trainops._output.names import argocd_file
from trainops._pipeline import on_change
from trainops._pipeline.base_revision import check_updates
from trainops._pipeline.collector import FindingCollector
from trainops._pipeline.duplicates import contested
from trainops._pipeline.index import ClusterIndex
from trainops._pipeline.kept_jobs import as_written
from trainops._pipeline.moves import check_moves
from trainops._pipeline.normalize import repeated
from trainops._pipeline.workspace import Workspace
from trainops._predict.kueue.local_queues import runs_kueue
from trainops._predict.model.cluster_view import ClusterView
from trainops._predict.model.workload import Workload
from trainops._predict.scheduler.gpu_usage import gpu_usage
from trainops._project.model import Destination

ARGOCD_KINDS = ("Application", "AppProject")


class CheckedOverlay(NamedTuple):
    """All that is known of a pair. It stays in the process that made it."""

    workspace: Workspace
    destination: Destination
    view: ClusterView
    workloads: list[Workload]  # of the objects as their sources have them now
    written: list[Resource]  # the same objects, but for jobs that are kept as they were
    files: dict[str, bytes]  # none if the overlay could not be composed
    refused: dict[Identity, list[Fault]]  # updates of the base revision that the cluster would refuse


Inspect = Callable[[CheckedOverlay], Any]  # a module-level function, whose result can be pickled


class OverlayResult(NamedTuple):
    findings: tuple[Finding, ...]
    not_checked: tuple[NotChecked, ...]
    depends_on: frozenset[str]
    changes: tuple[Change, ...]
    dropped: frozenset[Identity]  # objects whose files would be removed
    objects: int
    thorough: bool  # every object got as far as the rules
    usage: Any
    digest: bytes  # of its files, if they differ from those stored and there is a base
    sources: tuple[str, ...]
    argocd_patches: dict[Position, Finding | None]  # by site: the finding, if it matched nothing here
    inspected: Any


def collector_for(
    workspace: Workspace, destination: Destination, index: ClusterIndex, unmatched: tuple[Finding, ...]
) -> FindingCollector:
    """It knows what composing found, and has yet to see the objects."""
    composition, overlay = workspace.composed(destination).composition, workspace.overlays[destination]
    view = ClusterView(workspace.clusters[destination.cluster], overlay, composition.resources, index.inventory)
    view.edits = composition.edits
    collector = FindingCollector(view, workspace.policies.settings(destination), workspace.locator, workspace.admission)
    collector.add(None, composition.findings, binding=composition.failed)
    collector.add(None, [*unmatched, *repeated(composition.resources, "error")])
    return collector


def conclude(
    workspace: Workspace,
    destination: Destination,
    index: ClusterIndex,
    collector: FindingCollector,
    inspect: Inspect | None,
) -> tuple[OverlayResult, dict[str, bytes]]:
    """Once the judge has seen the objects. With the verdict come the contents of the files that change."""
    composition, view = workspace.composed(destination).composition, collector.view
    for owner, finding in contested(workspace, destination, index):
        collector.add(owner, [finding])
    for namespace in {each.namespace for each in composition.resources}:
        if (identity := Identity("", "Namespace", "", namespace)) in index.inventory.owners:
            view.exists(identity)
    written = as_written(workspace, destination, collector)
    files: dict[str, bytes] = {}
    changes: list[Change] = []
    refused: dict[Identity, list[Fault]] = {}
    argocd_patches: dict[Position, Finding | None] = {}
    if not composition.failed:
        folder, disk = workspace.folder(destination), workspace.project.files
        files = object_files(folder, written)
        refused = check_updates(workspace, destination, collector, written, files)
        check_moves(workspace, destination, collector)
        applications, argocd_patches = _argocd_files(workspace, destination, collector, written)
        files |= applications
        beside = (argocd_file(workspace.project.output, destination, kind) for kind in ARGOCD_KINDS)
        changes, in_the_way = plan(disk, files, [*stored_paths(disk, folder), *filter(workspace.stored.has, beside)])
        collector.add(None, in_the_way)
    removed = (change.path for change in changes if change.action == "remove")
    checked = CheckedOverlay(workspace, destination, view, collector.workloads, written, files, refused)
    verdict = OverlayResult(
        findings=tuple(on_change.with_suffix_explained(collector.findings, written, workspace.project.on_change)),
        not_checked=tuple(collector.not_checked),
        usage=gpu_usage(view, collector.workloads),
        depends_on=frozenset(view.depends_on),
        changes=tuple(changes),
        dropped=frozenset(each.identity for path in removed for each in objects_in(workspace.project.files, path)),
        objects=len(written),
        thorough=not (composition.failed or view.schema_invalid),
        digest=_digest(files) if changes and workspace.base else b"",
        sources=tuple(composition.files),
        argocd_patches=argocd_patches,
        inspected=inspect(checked) if inspect else None,
    )
    return verdict, {change.path: files[change.path] for change in changes if change.action != "remove"}


def _digest(files: dict[str, bytes]) -> bytes:
    import hashlib

    return hashlib.sha256(b"".join(files.values())).digest()


def _argocd_files(
    workspace: Workspace, destination: Destination, collector: FindingCollector, written: list[Resource]
) -> tuple[dict[str, bytes], dict[Position, Finding | None]]:
    cluster, overlay = workspace.clusters[destination.cluster], workspace.overlays[destination]
    folder = posixpath.join(overlay.argocd.path or workspace.path_in_repository, workspace.folder(destination))
    bodies = argocd_objects(cluster, overlay, written, folder, runs_kueue(collector.view))
    sites: dict[Position, Finding | None] = {}
    if bodies and overlay.argocd.patches:
        objects = [resource(body, body.copy) for body in bodies]
        patched = workspace.composer(cluster).apply_patches(objects, overlay.argocd.patches, ".")
        collector.add(None, patched.findings)
        bodies = [each.body for each in patched.resources]
        sites = {each.position: each for each in patched.unmatched} | dict.fromkeys(patched.matched)
    return {
        argocd_file(workspace.project.output, destination, body["kind"]): generated_bytes(body) for body in bodies
    }, sites
