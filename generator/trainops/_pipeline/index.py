"""Composing gives a summary of each overlay; together they make the index of a cluster."""

from __future__ import annotations

import re
from collections.abc import Callable, Collection, Mapping
from functools import cache
from typing import NamedTuple

from trainops._documents.files import Unreadable
from trainops._documents.resources import Identity, Resource
from trainops._findings import Finding, InputError, Position
from trainops._pipeline.unlisted import unlisted_jobs
from trainops._pipeline.workspace import Workspace
from trainops._predict.model.inventory import Contribution, Inventory, contribution
from trainops._project.confinement import is_permitted
from trainops._project.model import Destination


class Summary(NamedTuple):
    failed: bool
    contribution: Contribution
    matched: frozenset[Position]  # patches and images that matched something
    unmatched: tuple[Finding, ...]
    sources: tuple[str, ...]  # every file that composing read, or looked for
    unlisted: tuple[Finding, ...]  # job files in its folder that are not among them

    @property
    def known_contribution(self) -> Contribution | None:
        return None if self.failed else self.contribution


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
    unlisted = () if composition.failed else tuple(unlisted_jobs(workspace, overlay.path, composition.files))
    unmatched = tuple(composition.unmatched)
    return Summary(composition.failed, emitted, composition.matched, unmatched, tuple(composition.files), unlisted)


def index_cluster(
    workspace: Workspace,
    cluster: str,
    contributions: Mapping[str, Contribution | None],
    as_committed: Collection[str] = (),
) -> ClusterIndex:
    """`contributions` is by overlay, and None for one that could not be composed.

    The overlays in `as_committed` count as their generated files have them, and not as their sources do.
    """

    def objects_of(overlay: str) -> Mapping[Identity, Resource]:
        destination = Destination(cluster, overlay)
        if overlay in as_committed:
            return workspace.stored.objects(destination)
        return workspace.composed(destination).objects

    known = {overlay: emitted for overlay, emitted in contributions.items() if emitted is not None}
    for overlay in as_committed:
        known[overlay] = contribution(objects_of(overlay).values(), workspace.project.providers)
    broken = [Destination(cluster, overlay) for overlay in contributions if overlay not in known]
    rivals = _rivals(known)
    incumbents = _incumbents(workspace, cluster, rivals)
    inventory = Inventory(
        workspace.clusters[cluster],
        workspace.schemas[cluster],
        known,
        objects_of,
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
