"""Runs the admission policies on DELETE over what Argo CD will prune."""

from __future__ import annotations

import posixpath
from collections.abc import Collection, Iterator, Mapping

from trainops._compose.kustomization import FILE_NAMES
from trainops._documents.files import join
from trainops._documents.resources import Identity, Resource
from trainops._findings import Affected, Finding, NotChecked, Position
from trainops._k8s.argocd import is_skipped
from trainops._output.committed import StoredOutput
from trainops._output.names import portable
from trainops._pipeline.collector import FindingCollector
from trainops._pipeline.index import Summary
from trainops._pipeline.removals import FormerOwner
from trainops._pipeline.workspace import Workspace
from trainops._predict.model.admission_context import AdmissionContext
from trainops._project.model import Destination


def check_deletions(
    workspace: Workspace, destination: Destination, collector: FindingCollector, dropped: Collection[Identity]
) -> None:
    """For an overlay that stays. `dropped` are the objects whose files this run would remove."""
    if not (workspace.admission and workspace.admission.on_delete):
        return
    base, view = workspace.base, collector.view
    if base is None:
        if dropped:
            collector.add(None, [NotChecked("admission policies on DELETE", "they need `--base`")])
        return
    owner = FormerOwner(workspace, base, destination)
    context = AdmissionContext(view.schemas, view.find, view.all, sees_all=view.sees_all)
    for identity, earlier in base.objects(destination).items():
        new_overlay = view.inventory.source(identity)
        if new_overlay or view.inventory.broken(identity):
            continue  # it stays, or moves, which is `unsafe-move`
        if owner.fate_of_removed(earlier).is_deleted:
            position = _kustomization(workspace, destination)
            collector.add(earlier, _refusals(workspace, earlier, context, position))


def check_removed_overlays(
    workspace: Workspace, summaries: Mapping[Destination, Summary]
) -> Iterator[Finding | NotChecked]:
    """The objects of a removed overlay are deleted only if its Application has a finalizer."""
    base = workspace.base
    if base is None or not (workspace.admission and workspace.admission.on_delete):
        return
    for cluster in workspace.clusters:
        generated = {
            identity
            for destination, summary in summaries.items()
            if destination.cluster == cluster
            for identity in summary.contribution.identities
        }
        for destination in _removed_overlays(workspace, base, cluster):
            yield from _check_removed_overlay(workspace, base, destination, generated)


def _removed_overlays(workspace: Workspace, base: StoredOutput, cluster: str) -> list[Destination]:
    present = {portable(overlay.name) for overlay in workspace.clusters[cluster].overlays}
    folder = base.moved(posixpath.dirname(workspace.folder(Destination(cluster, "any"))), workspace.stored)
    return [Destination(cluster, name) for name in sorted(base.files.entries(folder)) if name not in present]


def _check_removed_overlay(
    workspace: Workspace, base: StoredOutput, destination: Destination, generated: set[Identity]
) -> Iterator[Finding | NotChecked]:
    def find(identity: Identity) -> Resource | None:
        return base.find(destination, identity)

    owner = FormerOwner(workspace, base, destination)
    context = AdmissionContext(workspace.schemas[destination.cluster], find, lambda group, kind, namespace: [])
    cluster_file = next(iter(workspace.clusters[destination.cluster].positions.values())).file
    for identity, earlier in base.objects(destination).items():
        if identity in generated or not owner.fate_of_removed(earlier).is_deleted:
            continue
        affected = Affected(destination.cluster, destination.overlay, earlier.namespace or None, earlier.title)
        for result in _refusals(workspace, earlier, context, Position(cluster_file)):
            if isinstance(result, Finding):
                result = result._replace(affected=(affected,))
            yield result


def _refusals(
    workspace: Workspace, earlier: Resource, context: AdmissionContext, position: Position
) -> Iterator[Finding | NotChecked]:
    """The object has no line any more, so its findings stand at `position`, where it would be put back."""
    from trainops._policy.vap.check import policy_faults

    if workspace.admission is None or is_skipped(earlier):
        return
    for result in policy_faults(workspace.admission, earlier, context, is_deletion=True):
        if isinstance(result, NotChecked):
            yield result
            continue
        message = f"this change prunes `{earlier.title}`, against the policy {result.message}"
        help = f"put it back, or {result.help}"
        severity = result.severity or "error"
        yield Finding(result.rule, message, help, position, severity, result.outcome, policy=result.policy)


def _kustomization(workspace: Workspace, destination: Destination) -> Position:
    folder = workspace.overlays[destination].path
    entries = workspace.project.files.entries(folder)
    return Position(next((join(folder, name) for name in FILE_NAMES if name in entries), folder))
