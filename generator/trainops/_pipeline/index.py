"""Phase one gives a summary of each overlay; together they make the index of a cluster."""

from __future__ import annotations

import re
from collections.abc import Mapping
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
    given = contribution(composition.resources, workspace.project.providers)
    overlay = workspace.overlays[destination]
    if overlay.namespaces is not None:
        given = given._replace(strays=frozenset(each for each in given.identities if not is_permitted(overlay, each)))
    return Summary(composition.failed, given, composition.matched, tuple(composition.unmatched))


def index_cluster(workspace: Workspace, cluster: str, contributions: Mapping[str, Contribution | None]) -> ClusterIndex:
    """`contributions` is by overlay, and None for one that could not be composed."""
    known = {overlay: given for overlay, given in contributions.items() if given is not None}
    first: dict[Identity, str] = {}
    rivals: dict[Identity, list[str]] = {}
    for overlay, given in known.items():
        for identity in given.identities:
            if first.setdefault(identity, overlay) != overlay:
                rivals.setdefault(identity, [first[identity]]).append(overlay)
    incumbents = {}
    for identity, overlays in rivals.items():
        holders = [each for each in overlays if identity in workspace.stored.objects(Destination(cluster, each))]
        if len(holders) == 1:
            incumbents[identity] = holders[0]
    broken = [Destination(cluster, overlay) for overlay in contributions if overlay not in known]
    supplied = {identity.kind for identity in first} if broken else set()

    @cache
    def may_hold(identity: Identity) -> str | None:
        suspects = [destination for destination in broken if _may_hold(workspace, destination, identity)]
        # With no sign of the kind anywhere else, an overlay that cannot be read is the likely source.
        suspects = suspects or (broken if not identity.namespace and identity.kind not in supplied else [])
        return suspects[0].overlay if suspects else None

    inventory = Inventory(
        workspace.clusters[cluster],
        workspace.schemas[cluster],
        known,
        lambda overlay: workspace.composed(Destination(cluster, overlay)).objects,
        may_hold,
        whole=not broken,
        lenient=workspace.lenient,
    )
    inventory.owners.update(incumbents)
    return ClusterIndex(inventory, rivals, incumbents)


def _may_hold(workspace: Workspace, destination: Destination, identity: Identity) -> bool:
    if identity in workspace.stored.objects(destination):
        return True
    if identity.namespace:
        return False
    for path in workspace.composed(destination).composition.files:
        try:
            if re.search(rf"^kind: *{identity.kind}\b", workspace.library.text(path), re.MULTILINE):
                return True
        except (Unreadable, InputError):
            continue
    return False
