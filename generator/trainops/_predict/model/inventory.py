"""The index of one cluster: what every overlay puts there, and what is there already."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from typing import TYPE_CHECKING, NamedTuple

from trainops._documents.paths import dig
from trainops._documents.patterns import is_pattern, matches
from trainops._documents.resources import Identity, Resource
from trainops._project.model import Cluster, ExistingName, Provider
from trainops._schema.check import check_object, is_checkable

if TYPE_CHECKING:
    from trainops._schema.catalog import Schemas


class Contribution(NamedTuple):
    """What one overlay puts on the cluster, by name: small enough to pass between processes."""

    identities: tuple[Identity, ...] = ()
    provided: tuple[ExistingName, ...] = ()  # what controllers will make from those
    strays: frozenset[Identity] = frozenset()  # those outside its `namespaces`, which must not bind another team


def contribution(resources: Iterable[Resource], providers: Iterable[Provider]) -> Contribution:
    resources = list(resources)
    provided = (
        ExistingName(provider.creates, each.namespace or "*", f"{dig(each.body, *provider.name) or each.name}")
        for provider in providers
        for each in resources
        if each.kind == provider.kind
    )
    return Contribution(tuple(each.identity for each in resources), tuple(provided))


class Inventory:
    """`contributions` is by overlay, and where two emit one object the first owns it. `fetch` gives an overlay's
    objects. `broken` names the overlay that could not be composed and may hold an object, if there is one.
    `complete` says that what is not listed is not on the cluster, which loose files cannot know.
    `whole` says that every overlay could be composed. `lenient` says that the policy may accept an unknown field,
    which must then not spare an object the other checks."""

    def __init__(
        self,
        cluster: Cluster,
        schemas: Schemas,
        contributions: Mapping[str, Contribution],
        fetch: Callable[[str], Mapping[Identity, Resource]],
        broken: Callable[[Identity], str | None] = lambda _: None,
        complete: bool = True,
        whole: bool = True,
        lenient: bool = False,
    ) -> None:
        self.schemas, self.broken, self.complete, self.whole = schemas, broken, complete, whole
        self.lenient, self._fetch = lenient, fetch
        self._existing = {each.identity: each for each in cluster.existing_objects}
        self._sound: dict[Identity, Resource | None] = {}
        self.owners: dict[Identity, str] = {}
        self._names: dict[tuple[str, str], list[tuple[ExistingName, str]]] = {}
        for overlay, given in [*contributions.items(), ("", Contribution((), cluster.existing_names))]:
            for identity in given.identities:
                if identity not in given.strays:
                    self.owners.setdefault(identity, overlay)
            for entry in given.provided:
                namespace = "*" if is_pattern(entry.namespace) else entry.namespace
                self._names.setdefault((entry.kind, namespace), []).append((entry, overlay))
        self._by_kind: dict[tuple[str, str, str | None], list[Identity]] = {}
        for identity in sorted({*self.owners, *self._existing}):
            for scope in (None, identity.namespace):
                self._by_kind.setdefault((identity.group, identity.kind, scope), []).append(identity)
        for overlay, given in contributions.items():
            for identity in given.strays:  # they are found by name, in case they are waived, but never listed
                self.owners.setdefault(identity, overlay)

    def source(self, identity: Identity) -> str | None:
        """The overlay that an object comes from: empty if it is there already, None if it is nowhere."""
        if identity in self.owners:
            return self.owners[identity]
        if identity in self._existing:
            return ""
        named = self.named(identity.kind, identity.namespace)
        return next((overlay for entry, overlay in named if matches(identity.name, entry.name)), None)

    def named(self, kind: str, namespace: str) -> list[tuple[ExistingName, str]]:
        """Objects that are known by name alone, each with its source."""
        entries = self._names.get((kind, namespace), []) + self._names.get((kind, "*"), [])
        return [(entry, overlay) for entry, overlay in entries if not namespace or matches(namespace, entry.namespace)]

    def identities(self, group: str, kind: str, namespace: str | None = None) -> list[Identity]:
        return self._by_kind.get((group, kind, namespace), [])

    def find(self, identity: Identity) -> Resource | None:
        """An object's content, if it is known and fits its schema."""
        if identity not in self._sound:
            owner = self.owners.get(identity)
            found = self._existing.get(identity) if owner is None else self._fetch(owner).get(identity)
            self._sound[identity] = found if found is None or self._fits(found, owner is None) else None
        return self._sound[identity]

    def _fits(self, resource: Resource, existing: bool) -> bool:
        # An export from a live cluster may hold fields that our tables lack, and it was admitted all the same.
        faults = check_object(self.schemas, resource)
        return is_checkable(self.schemas, resource, faults, existing or self.lenient)
