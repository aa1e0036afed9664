"""What Argo CD does with an object that has left the overlay which had it at the base revision."""

from __future__ import annotations

from typing import NamedTuple

from trainops._documents.paths import dig, list_at
from trainops._documents.resources import Resource
from trainops._k8s.argocd import SYNC_OPTIONS, annotation_items
from trainops._output.argocd.applications import application_name
from trainops._output.committed import StoredOutput
from trainops._output.names import argocd_file, portable
from trainops._pipeline.workspace import Workspace
from trainops._project.confinement import is_permitted
from trainops._project.model import Destination, Overlay

_CASCADING_FINALIZER = "resources-finalizer.argocd.argoproj.io"


class Fate(NamedTuple):
    is_deleted: bool
    note: str = ""
    is_automatic: bool = True  # else it hangs on a person, or on an Application that we did not write
    guard: str = "Prune=false"  # the sync option that would have saved it


class FormerOwner:
    """The Application that synced an overlay at the base. Argo CD reads an object's options from the cluster, so
    those of the base count, and not those of the change."""

    def __init__(self, workspace: Workspace, base: StoredOutput, destination: Destination) -> None:
        found = base.read(argocd_file(workspace.project.output, destination, "Application"))
        self._application = found[0] if found else None
        self.overlay = self._overlay_now(workspace, destination)  # None: the Application is removed

    def _overlay_now(self, workspace: Workspace, destination: Destination) -> Overlay | None:
        if destination in workspace.overlays:
            return workspace.overlays[destination]
        cluster = workspace.clusters.get(destination.cluster)
        if cluster is None:
            return None
        for overlay in cluster.overlays:
            if portable(overlay.name) == destination.overlay:
                return overlay
            # `argocd.name` can give a renamed overlay the Application of its old name.
            if self._application and self._application.name == application_name(cluster, overlay):
                return overlay
        return None

    def fate_of_removed(self, earlier: Resource) -> Fate:
        """For an object that no overlay of the cluster has any more."""
        fate = self._fate(earlier)
        if fate.is_deleted and self._loses_permission(earlier):
            return Fate(False, "its AppProject no longer permits it, so it is pruned only if the root syncs last")
        return fate

    def fate_of_moved(self, earlier: Resource, new_overlay: str) -> Fate:
        """The two Applications race. This is what happens if the old one syncs first."""
        if self.overlay is None and self._application is None:
            return Fate(False)
        if self.overlay and self.overlay.name == new_overlay:
            return Fate(False)
        return self._fate(earlier)

    def _fate(self, earlier: Resource) -> Fate:
        options = annotation_items(earlier, SYNC_OPTIONS)
        if self._application and self.overlay is None:
            return _fate_without(self._application, options)
        if "Prune=false" in options:
            return Fate(False, "`Prune=false` leaves it on the cluster")
        if "Prune=confirm" in options:
            return Fate(True, "the sync waits for approval", is_automatic=False)
        if self._application is None:
            return Fate(True, is_automatic=False)
        if not _prunes_by_itself(self._application):
            return Fate(True, "once someone syncs with pruning", is_automatic=False)
        return Fate(True)

    def _loses_permission(self, earlier: Resource) -> bool:
        overlay = self.overlay
        if overlay is None or self._application is None or overlay.argocd.project:
            return False
        return not is_permitted(overlay, earlier.identity)


def _fate_without(application: Resource, options: list[str]) -> Fate:
    """When the root deletes the Application itself."""
    finalizers = list_at(application.body, "metadata", "finalizers")
    if not any(f"{finalizer}".startswith(_CASCADING_FINALIZER) for finalizer in finalizers):
        return Fate(False, "its Application is removed, and leaves it on the cluster")
    if "Delete=false" in options:
        return Fate(False, "`Delete=false` leaves it on the cluster")
    return Fate(True, "the finalizer of its Application deletes it", guard="Delete=false")


def _prunes_by_itself(application: Resource) -> bool:
    automated = dig(application.spec, "syncPolicy", "automated")
    return dig(automated, "prune") is True and dig(automated, "enabled") is not False
