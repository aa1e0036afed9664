"""The index of one cluster: what every overlay puts there, and what is there already."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

from trainops._documents.paths import dig
from trainops._documents.patterns import is_pattern, matches
from trainops._documents.resources import Identity, Resource
from trainops._project.model import Cluster, ExistingName, Provider
from trainops._schema.check import check_object, is_checkable

if TYPE_CHECKING:
    from trainops._schema.catalog import Schemas

T = TypeVar("T")


class Contribution(NamedTuple):
    """What one overlay puts on the cluster, by name: small enough to pass between processes."""

    identities: tuple[Identity, ...] = ()
    provided: tuple[ExistingName, ...] = ()  # what controllers will make from those
    strays: frozenset[Identity] = frozenset()  # those outside its `namespaces`, which must not bind another team


def contribution(resources: Iterable[Resource], providers: Iterable[Provider]) -> Contribution:
    resources = list(resources)
    provided = []
    for provider in providers:
        for resource in resources:
            if resource.kind == provider.kind:
                name = dig(resource.body, *provider.name) or resource.name
                provided.append(ExistingName(provider.creates, resource.namespace or "*", f"{name}"))
    return Contribution(tuple(resource.identity for resource in resources), tuple(provided))


class Inventory:
    """Every object on a cluster, by name. Its content is fetched only when it is asked for."""

    def __init__(
        self,
        cluster: Cluster,
        schemas: Schemas,
        contributions: Mapping[str, Contribution],  # by overlay; where two emit one object, the first owns it
        fetch: Callable[[str], Mapping[Identity, Resource]],  # an overlay's objects
        broken: Callable[[Identity], str | None] = lambda _: None,  # an overlay that failed, and may hold the object
        complete: bool = True,  # what is not listed is not on the cluster, which standalone files cannot know
        whole: bool = True,  # every overlay could be composed
        lenient: bool = False,  # the policy may accept an unknown field, which must not spare an object other checks
    ) -> None:
        self.schemas = schemas
        self.broken = broken
        self.complete = complete
        self.whole = whole
        self.lenient = lenient
        self.owners: dict[Identity, str] = {}
        self._fetch = fetch
        self._remembered: dict[object, Any] = {}
        self._existing = {resource.identity: resource for resource in cluster.existing_objects}
        self._found: dict[Identity, Resource | None] = {}
        self._names: dict[tuple[str, str], list[tuple[ExistingName, str]]] = {}  # by kind and namespace
        self._by_kind: dict[tuple[str, str, str | None], list[Identity]] = {}

        for overlay, given in contributions.items():
            self._add_names(given.provided, overlay)
            for identity in given.identities:
                if identity not in given.strays:
                    self.owners.setdefault(identity, overlay)
        self._add_names(cluster.existing_names, "")
        for identity in sorted({*self.owners, *self._existing}):
            for scope in (None, identity.namespace):
                self._by_kind.setdefault((identity.group, identity.kind, scope), []).append(identity)
        # Strays come last, so that they are found by name, in case they are waived, but are never listed.
        for overlay, given in contributions.items():
            for identity in given.strays:
                self.owners.setdefault(identity, overlay)

    def _add_names(self, entries: Iterable[ExistingName], overlay: str) -> None:
        for entry in entries:
            namespace = "*" if is_pattern(entry.namespace) else entry.namespace
            self._names.setdefault((entry.kind, namespace), []).append((entry, overlay))

    def remember(self, key: object, work: Callable[[], T]) -> T:
        """The result of `work`, done once for the cluster however many overlays ask."""
        if key not in self._remembered:
            self._remembered[key] = work()
        result: T = self._remembered[key]
        return result

    def source(self, identity: Identity) -> str | None:
        """The overlay that an object comes from: empty if it is there already, None if it is nowhere."""
        if identity in self.owners:
            return self.owners[identity]
        if identity in self._existing:
            return ""
        for entry, overlay in self.named(identity.kind, identity.namespace):
            if matches(identity.name, entry.name):
                return overlay
        return None

    def named(self, kind: str, namespace: str) -> list[tuple[ExistingName, str]]:
        """Objects that are known by name alone, each with its source."""
        entries = self._names.get((kind, namespace), []) + self._names.get((kind, "*"), [])
        return [(entry, overlay) for entry, overlay in entries if not namespace or matches(namespace, entry.namespace)]

    def identities(self, group: str, kind: str, namespace: str | None = None) -> list[Identity]:
        return self._by_kind.get((group, kind, namespace), [])

    def find(self, identity: Identity) -> Resource | None:
        """An object's content, if it is known and fits its schema."""
        if identity not in self._found:
            self._found[identity] = self._load(identity)
        return self._found[identity]

    def _load(self, identity: Identity) -> Resource | None:
        owner = self.owners.get(identity)
        if owner is None:
            resource = self._existing.get(identity)
            # An export from a live cluster may hold fields that our tables lack, and it was admitted all the same.
            lenient = True
        else:
            resource = self._fetch(owner).get(identity)
            lenient = self.lenient
        if resource and is_checkable(self.schemas, resource, check_object(self.schemas, resource), lenient):
            return resource
        return None
