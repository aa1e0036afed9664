"""What a rule may know: the overlay in hand, and its view of the cluster."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeVar

from trainops._documents.resources import Identity, Resource
from trainops._findings import Position
from trainops._predict.model.inventory import Inventory
from trainops._predict.model.workload import TargetCluster
from trainops._project.model import Cluster, Overlay

T = TypeVar("T")


class ClusterView:
    """For loose files `overlay` is None, and so is every fact of `cluster` that was not lent to them."""

    def __init__(
        self, cluster: Cluster, overlay: Overlay | None, resources: Sequence[Resource], inventory: Inventory
    ) -> None:
        self.cluster = cluster
        self.overlay = overlay
        self.resources = resources
        self.inventory = inventory
        self.schemas = inventory.schemas
        self.target = TargetCluster(cluster.kubernetes, cluster.trainer, self.schemas, self.find, inventory.lenient)
        self.depends_on: set[str] = set()  # other overlays, which must be written if this one is
        self.schema_invalid: set[Identity] = set()  # its own objects that break their schema
        self.edits: Mapping[Identity, tuple[Position, ...]] = {}  # the patches that hit each of its own objects
        self._own = {each.identity: each for each in resources}
        self._remembered: dict[Any, Any] = {}

    def find(self, identity: Identity) -> Resource | None:
        """An object's content. None if it is absent, known by name alone, or breaks its schema."""
        if identity in self._own:
            return None if identity in self.schema_invalid else self._own[identity]
        return self.inventory.find(identity)

    def exists(self, identity: Identity) -> bool | None:
        """Whether something that this overlay needs will be on the cluster; None if that cannot be known.

        Asking makes this overlay depend on the one that supplies it.
        """
        if identity in self._own:
            return True
        source = self.inventory.source(identity)
        supplier = self.inventory.broken(identity) if source is None else source
        if supplier and self.overlay and supplier != self.overlay.name:
            self.depends_on.add(supplier)
        if source is not None:
            return True
        return False if self.inventory.complete and not supplier else None

    def all(self, group: str, kind: str, namespace: str | None = None) -> list[Resource]:
        """Every object of a kind whose content is known, in one namespace or in all."""
        found = map(self.find, self.inventory.identities(group, kind, namespace))
        return [each for each in found if each is not None]

    def sees_all(self, group: str, kind: str, namespace: str = "") -> bool:
        """Whether `all` is the whole truth: no such object is unlisted, known by name alone, or malformed."""
        listed = self.inventory.identities(group, kind, namespace)
        return self.inventory.complete and not self.inventory.named(kind, namespace) and all(map(self.find, listed))

    def names(self, group: str, kind: str, namespace: str = "") -> list[str]:
        """The names that exist, for a "did you mean"."""
        listed = [identity.name for identity in self.inventory.identities(group, kind, namespace)]
        return listed + [entry.name for entry, _ in self.inventory.named(kind, namespace)]

    def remember(self, key: Any, work: Callable[[], T]) -> T:
        """The result of `work`, done once for this overlay however many rules ask."""
        if key not in self._remembered:
            self._remembered[key] = work()
        return self._remembered[key]  # type: ignore[no-any-return]

    def forget(self) -> None:
        """Frees what was remembered. A context refers to itself, and the program runs without the cycle collector."""
        self._remembered.clear()
