"""Selectors, affinity and tolerations, as the scheduler and Kueue both read them."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from trainops._documents.paths import Json, list_at
from trainops._k8s.selectors import Requirement, requirements_of

HOSTNAME = "kubernetes.io/hostname"
VOLCANO_QUEUE = "scheduling.volcano.sh/queue-name"
SYSTEM_PRIORITIES = {"system-cluster-critical": 2_000_000_000, "system-node-critical": 2_000_001_000}
AFFINITY = ("affinity", "nodeAffinity", "requiredDuringSchedulingIgnoredDuringExecution", "nodeSelectorTerms")


def affinity_terms(spec: Json) -> list[tuple[Requirement, ...]]:
    """What each term of the required node affinity asks of a node's labels. One term must be met."""
    return [requirements_of(term) for term in list_at(spec, *AFFINITY)]


def untolerated(taints: Iterable[Json], tolerations: Sequence[Json]) -> Json | None:
    """The first taint that keeps the pod away."""
    for taint in taints:
        if taint.get("effect") == "PreferNoSchedule":
            continue
        if not any(_tolerates(toleration, taint) for toleration in tolerations if toleration):
            return taint
    return None


def spell_taint(taint: Json) -> str:
    if taint.get("value"):
        return f"{taint.get('key')}={taint['value']}:{taint.get('effect')}"
    return f"{taint.get('key')}:{taint.get('effect')}"


def spell_toleration(taint: Json) -> str:
    return f"{{key: {taint.get('key')}, operator: Exists, effect: {taint.get('effect')}}}"


def _tolerates(toleration: Json, taint: Json) -> bool:
    key, effect = toleration.get("key"), toleration.get("effect")
    if (key and key != taint.get("key")) or (effect and effect != taint.get("effect")):
        return False
    operator, value = toleration.get("operator") or "Equal", toleration.get("value") or ""
    if operator in ("Gt", "Lt"):
        return Requirement("", operator, (value,)).met_by({"": taint.get("value")})
    return operator == "Exists" or value == (taint.get("value") or "")
