"""What an overlay with `namespaces` may write. The rule and the AppProject both ask here, so they agree."""

from __future__ import annotations

from trainops._documents.patterns import matches, matches_any
from trainops._documents.resources import Identity
from trainops._project.model import Overlay

# A team may have its own of these, under its own name.
_NAMED_FOR_THE_TEAM = ("ClusterTrainingRuntime", "ClusterQueue")


def is_permitted(overlay: Overlay, identity: Identity) -> bool:
    if identity.namespace:
        return overlay.namespaces is None or matches_any(identity.namespace, overlay.namespaces)
    return matches_any(identity.name, cluster_scoped_names(overlay, identity.kind))


def cluster_scoped_names(overlay: Overlay, kind: str) -> list[str]:
    """Patterns of the names that the overlay may give to objects of a cluster-scoped kind."""
    if overlay.namespaces is None:
        return ["*"]
    names = []
    for entry in overlay.cluster_resources:
        listed_kind, _, name = entry.partition("/")
        if matches(kind, listed_kind):
            names.append(name or "*")
    if kind == "Namespace":
        names += overlay.namespaces
    elif kind in _NAMED_FOR_THE_TEAM:
        for team in (overlay.name, *overlay.namespaces):
            names += [team, f"{team}-*"]
    return sorted(set(names))
