"""The annotation that places an object on some of its overlay's clusters."""

from __future__ import annotations

from trainops._documents.paths import Json, map_at
from trainops._documents.patterns import is_pattern, matches_any

ANNOTATION = "trainops/clusters"


def placement_of(body: Json) -> str | None:
    """None if the object is for every cluster."""
    annotations = map_at(body, "metadata", "annotations")
    if ANNOTATION not in annotations:
        return None
    value = annotations[ANNOTATION]
    return value if isinstance(value, str) else ""


def patterns_in(placement: str) -> list[str]:
    return placement.replace(",", " ").split()


def are_placed_apart(one: Json, other: Json) -> bool:
    """Whether two objects may share a name. Only a build for a cluster can tell if two patterns overlap."""
    ours, theirs = patterns_in(placement_of(one) or ""), patterns_in(placement_of(other) or "")
    if not ours or not theirs or set(ours) & set(theirs):
        return False
    return not any(
        matches_any(name, patterns)
        for names, patterns in ((ours, theirs), (theirs, ours))
        for name in names
        if not is_pattern(name)
    )
