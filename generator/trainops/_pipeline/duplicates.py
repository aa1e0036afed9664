"""Objects that two overlays emit for one cluster."""

from __future__ import annotations

from collections.abc import Iterator

from trainops._documents.files import is_within, join
from trainops._documents.origins import position_of
from trainops._documents.paths import list_at
from trainops._documents.resources import Resource
from trainops._findings import Finding, Position
from trainops._pipeline.index import ClusterIndex
from trainops._pipeline.workspace import Workspace
from trainops._project.model import Destination

_NAME = ("metadata", "name")
_MOST_NAMED = 3


def contested(
    workspace: Workspace, destination: Destination, index: ClusterIndex
) -> Iterator[tuple[Resource, Finding]]:
    """A newcomer does not hold up the overlay that has been generating an object."""
    if not index.rivals:
        return
    for identity, resource in workspace.composed(destination).objects.items():
        overlays = index.rivals.get(identity)
        incumbent = index.incumbents.get(identity)
        if not overlays or incumbent == destination.overlay:
            continue
        names = " and ".join(f"`{name}`" for name in overlays[:_MOST_NAMED])
        if len(overlays) > _MOST_NAMED:
            names += " and more"
        message = f"{identity.kind} `{identity.name}` is emitted by overlays {names}, and Argo CD lets one own it"
        position = resource.position(_NAME) or workspace.overlays[destination].position
        owner = "one of them"
        if incumbent:
            owner = f"`{incumbent}`"
            position = _included_at(workspace, destination, position)
        help = f"leave it to {owner}, or give this one a name of its own"
        yield resource, Finding("duplicate-object", message, help, position, field="metadata.name")


def _included_at(workspace: Workspace, destination: Destination, defined: Position) -> Position:
    """For an object from a shared base, the line to edit is the one that includes the base."""
    folder = workspace.overlays[destination].path
    if is_within(defined.file, folder):
        return defined
    for path in workspace.composed(destination).composition.files:
        if path.lower().startswith(join(folder, "kustomization").lower()):
            for entry in list_at(workspace.library.tracing.load(path).documents, 0, "resources"):
                if is_within(defined.file, join(folder, entry)):
                    return position_of(entry) or defined
    return defined
