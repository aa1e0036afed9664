"""What a rule may know: the overlay in hand, and its view of the cluster."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeVar

from trainops._documents.resources import Identity, Resource
from trainops._findings import Position
from trainops._predict.model.inventory import Inventory
from trainops._predict.model.workload import TargetCluster, Workload
from trainops._project.model import Cluster, Overlay

T = TypeVar("T")

_MOST_COMPARED = 5_000  # names, for all the suggestions of one overlay


class ClusterView:
    """For standalone files `overlay` is None, and `cluster` has only the facts that flags or `--cluster` give."""

    def __init__(
        self, cluster: Cluster, overlay: Overlay | None, resources: Sequence[Resource], inventory: Inventory
    ) -> None:
        self.cluster = cluster
        self.overlay = overlay
        self.resources = resources
        self.inventory = inventory
        self.schemas = inventory.schemas
        self.target = TargetCluster(
            cluster.kubernetes, cluster.trainer, self.schemas, self.find, inventory.lenient, cluster.trainer_gates
        )
        self.workloads: list[Workload] = []  # of its own objects, once they are predicted
        self.depends_on: set[str] = set()  # other overlays, which must be written if this one is
        self.schema_invalid: set[Identity] = set()  # its own objects that break their schema
        self.already_generated: set[Identity] = set()  # its own jobs that have a generated file, and may be running
        self.edits: Mapping[Identity, tuple[Position, ...]] = {}  # the patches that hit each of its own objects
        self._own = {resource.identity: resource for resource in resources}
        self._compared = 0
        self._remembered: dict[Any, Any] = {}

    def find(self, identity: Identity) -> Resource | None:
        """An object's content. None if it is absent, known by name alone, or breaks its schema."""
        if identity not in self._own:
            return self.inventory.find(identity)
        if identity in self.schema_invalid:
            return None
        return self._own[identity]

    def exists(self, identity: Identity) -> bool | None:
        """Whether something that this overlay needs will be on the cluster; None if that cannot be known.

        Asking makes this overlay depend on the one that supplies it.
        """
        if identity in self._own:
            return True
        source = self.inventory.source(identity)
        supplier = source
        if source is None:
            supplier = self.inventory.broken(identity)
        if supplier and self.overlay and supplier != self.overlay.name:
            self.depends_on.add(supplier)
        if source is not None:
            return True
        if supplier or not self.inventory.complete:
            return None
        return False

    def all(self, group: str, kind: str, namespace: str | None = None) -> list[Resource]:
        """Every object of a kind whose content is known, in one namespace or in all."""
        found = map(self.find, self.inventory.identities(group, kind, namespace))
        return [resource for resource in found if resource is not None]

    def sees_all(self, group: str, kind: str, namespace: str = "") -> bool:
        """Whether `all` is the whole truth: no such object is unlisted, known by name alone, or malformed."""
        if not self.inventory.complete or self.inventory.named(kind, namespace):
            return False
        return all(map(self.find, self.inventory.identities(group, kind, namespace)))

    def names(self, group: str, kind: str, namespace: str = "") -> list[str]:
        """The names that exist."""
        listed = [identity.name for identity in self.inventory.identities(group, kind, namespace)]
        return listed + [entry.name for entry, _ in self.inventory.named(kind, namespace)]

    def suggestions(self, group: str, kind: str, namespace: str = "") -> list[str]:
        """The names for a "did you mean". Each is compared with the wanted one, so only the first findings get any."""
        self._compared += len(self.inventory.identities(group, kind, namespace))
        return self.names(group, kind, namespace) if self._compared <= _MOST_COMPARED else []

    def remember(self, key: Any, work: Callable[[], T]) -> T:
        """The result of `work`, done once for this overlay however many rules ask."""
        if key not in self._remembered:
            self._remembered[key] = work()
        return self._remembered[key]  # type: ignore[no-any-return]

    def once(self, work: Callable[[ClusterView, Workload], T], workload: Workload) -> T:
        """The same, for work on one workload. That is kept with the result, so that its id stays its own."""
        key = (work, id(workload))
        if key not in self._remembered:
            self._remembered[key] = (work(self, workload), workload)
        result: T = self._remembered[key][0]
        return result

    def forget(self) -> None:
        """Frees what was remembered. A view refers to itself, and the program runs without the cycle collector."""
        self._remembered.clear()
        self.workloads = []
