"""The objects of a build, each with the names that it has had."""

from __future__ import annotations

from collections.abc import Callable, Collection, Hashable, Iterable, Iterator
from typing import Any, NamedTuple

from trainops._documents.paths import Json, Path, map_at
from trainops._findings import Position
from trainops._schema.catalog import Schemas

NO_NAMESPACE = "(cluster)"
_REMOVED_CLUSTER_KIND = ("policy", "PodSecurityPolicy")
_MOST_INDEXES = 32


class Id(NamedTuple):
    group: str
    version: str
    kind: str
    namespace: str  # `default` if the object names none; NO_NAMESPACE for a cluster-scoped kind
    name: str

    @property
    def title(self) -> str:
        return f"{self.kind}/{self.name}"

    @property
    def api_version(self) -> str:
        return f"{self.group}/{self.version}".removeprefix("/")

    @property
    def is_complete(self) -> bool:
        return bool(self.version and self.kind and self.name)


class Entry(NamedTuple):
    body: Json
    id: Id
    source: Json  # the file or generator that made it, as `buildMetadata` reports it
    earlier: tuple[Id, ...] = ()  # oldest first
    edits: tuple[Position, ...] = ()  # the patches and replacements that hit it
    prefixes: tuple[str, ...] = ()
    suffixes: tuple[str, ...] = ()
    hashed: bool = False  # its name will end in a hash of its content
    variables: tuple[Json, ...] = ()  # the `vars` that read it
    links: tuple[tuple[Path, ...], ...] = ()  # see label_aliasing.py
    reread: bool = False  # kustomize has read it back from JSON, which forgets how it was typed
    transformers: tuple[Json, ...] = ()  # kept only if `buildMetadata` asks
    swept_elsewhere: bool = False  # it is the template of a Sweep that is for other clusters

    @property
    def original(self) -> Id:
        if self.earlier:
            return self.earlier[0]
        return self.id

    @property
    def ids(self) -> tuple[Id, ...]:
        return (*self.earlier, self.id)


Terms = Callable[[Entry], Iterable[Hashable]]


def text_of(value: Any) -> str:
    """A scalar as YAML spells it."""
    if type(value) is str:
        return value
    if value is None:
        return ""
    if isinstance(value, bool):
        return f"{value}".lower()
    return f"{value}"


class Objects:
    """Entries in the order of gathering, each in a slot that it keeps. Look-ups go through indexes that are made on
    first use, so that a patch for each of many objects does not look at them all."""

    def __init__(self, schemas: Schemas) -> None:
        self.schemas = schemas
        self.slots: dict[int, Entry] = {}
        self.cluster_scoped: frozenset[tuple[str, str]] = frozenset()  # by `openapi`: apiVersion and kind
        self._next = 0
        self._indexes: dict[Hashable, tuple[Terms, dict[Hashable, set[int]]]] = {}

    def __iter__(self) -> Iterator[Entry]:
        return iter(self.slots.values())

    def identify(self, body: Json) -> Id:
        api_version = text_of(body.get("apiVersion"))
        kind = text_of(body.get("kind"))
        metadata = map_at(body, "metadata")
        group, _, version = api_version.rpartition("/")
        namespaced = self.schemas.is_namespaced(group, kind)
        if namespaced is None:
            namespaced = (api_version, kind) not in self.cluster_scoped and (group, kind) != _REMOVED_CLUSTER_KIND
        namespace = NO_NAMESPACE
        if namespaced:
            namespace = text_of(metadata.get("namespace")) or "default"
        return Id(group, version, kind, namespace, text_of(metadata.get("name")))

    def add(self, entry: Entry) -> None:
        self.set(self._next, entry)
        self._next += 1

    def set(self, slot: int, entry: Entry) -> None:
        self.slots[slot] = entry
        for terms, index in self._indexes.values():
            for term in terms(entry):
                index.setdefault(term, set()).add(slot)

    def edit(self, slot: int, body: Json, remember: bool = False, site: Position | None = None) -> None:
        """Give an object a new body. With `remember`, later patches and references still find it by its old id."""
        entry = self.slots[slot]
        id = self.identify(body)
        earlier = entry.earlier
        if remember and (not earlier or earlier[-1] != entry.id):
            earlier = entry.ids
        if id.group != entry.id.group or id.version != entry.id.version:
            earlier = tuple(old._replace(group=id.group, version=id.version) for old in earlier)
        edits = entry.edits
        if site:
            edits = (*edits, site)
        _, _, source, _, _, *unchanged = entry
        self.set(slot, Entry._make((body, id, source, earlier, edits, *unchanged)))  # faster than _replace

    def remove(self, slot: int) -> None:
        del self.slots[slot]

    def sweep(self) -> list[tuple[int, Entry]]:
        """Every slot, for a step that changes most of them. Indexes would only slow it down."""
        self._indexes.clear()
        return list(self.slots.items())

    def has_index(self, name: Hashable) -> bool:
        return name in self._indexes

    def lookup(self, name: Hashable, terms: Terms, term: Hashable) -> Collection[int]:
        """The slots whose entries have, or once had, `term` among their `terms`. Some may since have been emptied."""
        if name not in self._indexes:
            if len(self._indexes) >= _MOST_INDEXES:
                self._indexes.clear()
            index: dict[Hashable, set[int]] = {}
            for slot, entry in self.slots.items():
                for own_term in terms(entry):
                    index.setdefault(own_term, set()).add(slot)
            self._indexes[name] = (terms, index)
        _, index = self._indexes[name]
        return index.get(term, ())

    def called(self, name: str) -> list[int]:
        """The slots of the objects that have this name, or had it."""
        return sorted(slot for slot in self.lookup("names", _names, name) if slot in self.slots)

    def known_as(self, wanted: Id) -> list[int]:
        """The slots of the objects that have this id, or had it."""
        slots = self.lookup("id", _ids, wanted)
        return [slot for slot in sorted(slots) if slot in self.slots and wanted in self.slots[slot].ids]


def _names(entry: Entry) -> list[str]:
    return [id.name for id in entry.ids]


def _ids(entry: Entry) -> tuple[Id, ...]:
    return entry.ids
