"""Composing gives a summary of each overlay; together they make the index of a cluster."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping
from functools import cache
from typing import NamedTuple

from trainops._documents.files import Unreadable
from trainops._documents.resources import Identity
from trainops._findings import Finding, InputError, Position
from trainops._pipeline.workspace import Workspace
from trainops._predict.model.inventory import Contribution, Inventory, contribution
from trainops._project.confinement import is_permitted
from trainops._project.model import Destination


class Summary(NamedTuple):
    failed: bool
    contribution: Contribution
    matched: frozenset[Position]  # patches and images that matched something
    unmatched: tuple[Finding, ...]


class ClusterIndex(NamedTuple):
    inventory: Inventory
    rivals: dict[Identity, list[str]]  # objects that several overlays emit
    incumbents: dict[Identity, str]  # of those, the overlay that has been generating it


def summarise(workspace: Workspace, destination: Destination) -> Summary:
    composition = workspace.composed(destination).composition
    emitted = contribution(composition.resources, workspace.project.providers)
    overlay = workspace.overlays[destination]
    if overlay.namespaces is not None:
        strays = frozenset(identity for identity in emitted.identities if not is_permitted(overlay, identity))
        emitted = emitted._replace(strays=strays)
    return Summary(composition.failed, emitted, composition.matched, tuple(composition.unmatched))


def index_cluster(workspace: Workspace, cluster: str, contributions: Mapping[str, Contribution | None]) -> ClusterIndex:
    """`contributions` is by overlay, and None for one that could not be composed."""
    known = {overlay: emitted for overlay, emitted in contributions.items() if emitted is not None}
    broken = [Destination(cluster, overlay) for overlay in contributions if overlay not in known]
    rivals = _rivals(known)
    incumbents = _incumbents(workspace, cluster, rivals)
    inventory = Inventory(
        workspace.clusters[cluster],
        workspace.schemas[cluster],
        known,
        lambda overlay: workspace.composed(Destination(cluster, overlay)).objects,
        _broken_source_finder(workspace, broken, known),
        whole=not broken,
        lenient=workspace.lenient,
    )
    inventory.owners.update(incumbents)
    return ClusterIndex(inventory, rivals, incumbents)


def _rivals(contributions: Mapping[str, Contribution]) -> dict[Identity, list[str]]:
    first_owners: dict[Identity, str] = {}
    rivals: dict[Identity, list[str]] = {}
    for overlay, emitted in contributions.items():
        for identity in emitted.identities:
            first = first_owners.setdefault(identity, overlay)
            if first != overlay:
                rivals.setdefault(identity, [first]).append(overlay)
    return rivals


def _incumbents(workspace: Workspace, cluster: str, rivals: Mapping[Identity, list[str]]) -> dict[Identity, str]:
    incumbents = {}
    for identity, overlays in rivals.items():
        holders = [name for name in overlays if identity in workspace.stored.objects(Destination(cluster, name))]
        if len(holders) == 1:
            incumbents[identity] = holders[0]
    return incumbents


def _broken_source_finder(
    workspace: Workspace, broken: list[Destination], known: Mapping[str, Contribution]
) -> Callable[[Identity], str | None]:
    """A function that names the overlay that could not be composed and may hold an object."""
    if not broken:
        return lambda _: None
    known_kinds = {identity.kind for emitted in known.values() for identity in emitted.identities}

    @cache
    def find(identity: Identity) -> str | None:
        for destination in broken:
            if _may_hold(workspace, destination, identity):
                return destination.overlay
        # With no sign of the kind anywhere else, an overlay that cannot be read is the likely source.
        if not identity.namespace and identity.kind not in known_kinds:
            return broken[0].overlay
        return None

    return find


def _may_hold(workspace: Workspace, destination: Destination, identity: Identity) -> bool:
    if identity in workspace.stored.objects(destination):
        return True
    if identity.namespace:
        return False
    for path in workspace.composed(destination).composition.files:
        try:
            text = workspace.library.text(path)
        except (Unreadable, InputError):
            continue
        if re.search(rf"^kind: *{identity.kind}\b", text, re.MULTILINE):
            return True
    return False
