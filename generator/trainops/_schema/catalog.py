"""The kinds that one cluster serves."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import cache

from trainops._documents.resources import Resource
from trainops._k8s.kinds import GroupKind
from trainops._k8s.versions import Version
from trainops._schema.nodes import Kind
from trainops._schema.tables import (
    Edition,
    built_in_kinds_of,
    kind_entry,
    product_of,
    root_node,
    table,
    variant,
    version,
)

OLDEST_KUBERNETES, NEWEST_KUBERNETES = Version(1, 29), Version(1, 37)
OLDEST_TRAINER, NEWEST_TRAINER = Version(2, 0), Version(2, 4)
DEFAULT_TRAINER = Version(2, 3)  # for files that name no release: the newest that is recorded
OLDEST_KUEUE, NEWEST_KUEUE = Version(0, 14), Version(0, 20)
RECORDED_KUEUE = Version(0, 19)  # which a cluster that names none is checked as


class Schemas:
    """`kubernetes` and `trainer` are the releases checked against: the nearest known to those asked for."""

    def __init__(self, kubernetes: Version, trainer: Version, kueue: Version | None, supplied: Iterable[Kind]) -> None:
        self.kubernetes = min(max(kubernetes, OLDEST_KUBERNETES), NEWEST_KUBERNETES)
        self.trainer = min(max(trainer, OLDEST_TRAINER), NEWEST_TRAINER)
        self.kueue = kueue
        self.releases = {"Kubernetes": self.kubernetes, "Trainer": self.trainer, "Kueue": kueue or RECORDED_KUEUE}
        is_newer = {
            "Kubernetes": kubernetes > NEWEST_KUBERNETES,
            "Trainer": trainer > NEWEST_TRAINER,
            "Kueue": self.releases["Kueue"] > NEWEST_KUEUE,
        }
        # These products may have fields and kinds that our tables lack.
        self.newer = frozenset(product for product, newer in is_newer.items() if newer)
        self._kinds: dict[tuple[str, str], Kind | None] = {}  # by apiVersion and kind; built-in ones join on first use
        self.supplied: dict[GroupKind, bool] = {}  # whether each kind of a supplied CRD is namespaced
        for kind in supplied:
            self._kinds[kind.api_version, kind.kind] = kind
            self.supplied[kind.group, kind.kind] = kind.namespaced

    def kind(self, api_version: str, kind: str) -> Kind | None:
        key = (api_version, kind)
        if key not in self._kinds:
            self._kinds[key] = self._built_in(api_version, kind)
        return self._kinds[key]

    def is_namespaced(self, group: str, kind: str) -> bool | None:
        """None if the kind is unknown. Scope is known for more kinds than have a schema."""
        if (group, kind) in self.supplied:
            return self.supplied[group, kind]
        return built_in_kinds_of(group).get(kind)

    def kinds(self) -> Iterable[Kind]:
        keys = set(self._kinds)
        for api_version, names in table("kinds")["kinds"].items():
            keys.update((api_version, name) for name in names)
        kinds = [self.kind(api_version, name) for api_version, name in sorted(keys)]
        return [kind for kind in kinds if kind]

    def kind_names(self) -> set[GroupKind]:
        """Group and name of each kind whose scope is known."""
        names = set(self.supplied)
        for group, kinds in table("kinds")["namespaced"].items():
            names.update((group, kind) for kind in kinds)
        return names

    def versions_of(self, kind: str) -> list[str]:
        """The apiVersions that serve a kind of this name, in any group, the most mature first."""
        candidates = {*table("kinds")["kinds"], *(api_version for api_version, name in self._kinds if name == kind)}
        served = [name for name in sorted(candidates, reverse=True) if self.kind(name, kind)]
        return sorted(served, key=lambda name: ("alpha" in name, "beta" in name))

    def _built_in(self, api_version: str, kind: str) -> Kind | None:
        group = api_version.rpartition("/")[0]
        entry = kind_entry(api_version, kind)
        product = product_of(group)
        if entry is None or product is None or (group, kind) in self.supplied:
            return None
        release = self.releases.get(product, Version(0, 0))
        facts = variant(entry, release)
        if facts is None:
            return None
        embedded_kubernetes = self.kubernetes
        if "kubernetes" in facts:
            embedded_kubernetes = version(facts["kubernetes"])
        custom = product != "Kubernetes"
        enforced = facts.get("enforced", True)
        root = root_node(facts, Edition(product, release, embedded_kubernetes, custom and enforced))
        namespaced = built_in_kinds_of(group)[kind]
        return Kind(api_version, group, kind, facts["plural"], namespaced, custom, root, product, enforced)


def schemas_for(
    kubernetes: Version, trainer: Version, kueue: Version | None = None, crds: Sequence[Resource] = ()
) -> Schemas:
    """Later CRDs outrank earlier ones, and all outrank the built-in tables. Raises InputError for a malformed CRD."""
    built_in = _built_in_schemas(kubernetes, trainer, kueue)
    if not crds:
        return built_in
    from trainops._schema.crds import served_kinds

    return Schemas(kubernetes, trainer, kueue, served_kinds(crds, built_in.kind, built_in.kubernetes))


@cache
def _built_in_schemas(kubernetes: Version, trainer: Version, kueue: Version | None) -> Schemas:
    return Schemas(kubernetes, trainer, kueue, ())
