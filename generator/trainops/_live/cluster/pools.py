"""Nodes as pools, merged with the pools that a person has written."""

from __future__ import annotations

import re
from collections.abc import Collection, Sequence
from typing import NamedTuple

from trainops._documents.paths import Json, dig, list_at, map_at
from trainops._k8s.quantities import ONE, Quantity, nanos
from trainops._predict.scheduler.nodes import LABELLERS, OWN_DOMAINS
from trainops._schema.config_schema import spelling

# The first of these that a node has names its pool.
_NAME_LABELS = (
    "pool",
    "cloud.google.com/gke-nodepool",
    "eks.amazonaws.com/nodegroup",
    "karpenter.sh/nodepool",
    "kubernetes.azure.com/agentpool",
    "agentpool",
    "node.kubernetes.io/instance-type",
    "nvidia.com/gpu.product",
)
_RECORDED_LABELS = (*_NAME_LABELS, "kubernetes.io/arch", "kubernetes.io/os", "cloud.google.com/gke-accelerator")
_PER_NODE_LABEL = r"(?:hostname|instance-id|node-?name|node-?id|uuid|serial)$"
# What a node is going through, and not what it is.
_TRANSIENT_TAINTS = (
    "node.kubernetes.io/",
    "node.cloudprovider.kubernetes.io/",
    "karpenter.sh/",
    "node.cilium.io/",
    "ToBeDeletedByClusterAutoscaler",
    "DeletionCandidateOfClusterAutoscaler",
)
_GIB = ONE << 30
_MIB = ONE << 20
_SHARED_WITH_DAEMONS = ("cpu", "memory", "ephemeral-storage", "pods")


class _Node(NamedTuple):
    labels: Json
    taints: list[Json]
    allocatable: dict[str, int]


def merged_pools(nodes: Sequence[Json], written: Sequence[Json], selected: Collection[str]) -> list[Json]:
    """`selected` has more label keys to record. A written pool without nodes stays: it may have scaled to zero."""
    keys = {*_RECORDED_LABELS, *selected}
    for pool in written:
        keys.update(map_at(pool, "labels"))
    live = _live_pools(nodes, keys)
    matches = _best_matches(written, live)
    pools = list(written)
    for written_index, live_index in matches.items():
        pools[written_index] = _refreshed(written[written_index], live[live_index])
    for live_index, pool in enumerate(live):
        if live_index not in matches.values():
            pools.append(pool | {"name": _unused_name(pool["name"], pools)})
    return pools


def _best_matches(written: Sequence[Json], live: list[Json]) -> dict[int, int]:
    """The index of the live pool that each written one describes. The most alike go first, then the largest."""
    candidates = []
    for written_index, written_pool in enumerate(written):
        for live_index, live_pool in enumerate(live):
            likeness = _likeness(written_pool, live_pool)
            if likeness:
                candidates.append((-likeness, -live_pool["nodes"], written_index, live_index))
    matches: dict[int, int] = {}
    for _, _, written_index, live_index in sorted(candidates):
        if written_index not in matches and live_index not in matches.values():
            matches[written_index] = live_index
    return matches


def _unused_name(stem: str, pools: list[Json]) -> str:
    taken = {pool["name"] for pool in pools}
    name = stem
    number = 1
    while name in taken:
        number += 1
        name = f"{stem}-{number}"
    return name


def _live_pools(nodes: Sequence[Json], keys: Collection[str]) -> list[Json]:
    groups: dict[str, list[_Node]] = {}
    for body in nodes:
        node = _Node(_labels(body, keys), _taints(body), _allocatable(body))
        if node.allocatable:  # a node that has only just registered has none
            groups.setdefault(_shape(node), []).append(node)
    pools = [_pool(groups[shape]) for shape in sorted(groups)]
    return sorted(pools, key=lambda pool: (pool["name"], -pool["nodes"]))


def _shape(node: _Node) -> str:
    """Equal for the nodes of one pool. Like machines differ by some KiB of memory, and by their disks."""
    rounded = {"memory": round(node.allocatable.get("memory", 0) / _GIB), "ephemeral-storage": 0}
    return repr((node.labels, node.taints, sorted((node.allocatable | rounded).items())))


def _pool(nodes: list[_Node]) -> Json:
    first = nodes[0]
    allocatable = {}
    for name, amount in first.allocatable.items():
        least = min(node.allocatable.get(name, amount) for node in nodes)
        allocatable[name] = _spelt(name, least)
    pool = {
        "name": _pool_name(first),
        "nodes": len(nodes),
        "labels": first.labels,
        "taints": first.taints,
        "allocatable": allocatable,
    }
    return {key: value for key, value in pool.items() if value}


def _pool_name(node: _Node) -> str:
    for key in _NAME_LABELS:
        if node.labels.get(key):
            return str(node.labels[key])
    if any(name.endswith("/gpu") for name in node.allocatable):
        return "gpu"
    return "cpu"


def _allocatable(node: Json) -> dict[str, int]:
    amounts = {name: nanos(value) for name, value in sorted(map_at(node, "status", "allocatable").items())}
    return {name: amount for name, amount in amounts.items() if amount and "attachable-volumes" not in name}


def _labels(node: Json, keys: Collection[str]) -> Json:
    """Those of `keys`, and all that a check of fit would take as absent if they were not listed."""
    labels = {}
    for key, value in sorted(map_at(node, "metadata", "labels").items()):
        names_the_node = re.search(_PER_NODE_LABEL, key) or value == dig(node, "metadata", "name")
        if key in keys or not (names_the_node or _is_taken_on_trust(key)):
            labels[key] = value
    return labels


def _is_taken_on_trust(key: str) -> bool:
    """Checks of fit assume that a label of Kubernetes, a cloud or a vendor may be there."""
    domain, slash, _ = key.partition("/")
    return bool(slash) and any(f".{domain}".endswith(f".{trusted}") for trusted in (*OWN_DOMAINS, *LABELLERS))


def _taints(node: Json) -> list[Json]:
    taints = []
    for taint in list_at(node, "spec", "taints"):
        if not taint["key"].startswith(_TRANSIENT_TAINTS):
            taints.append({key: taint[key] for key in ("key", "value", "effect") if taint.get(key)})
    return sorted(taints, key=repr)


def _spelt(name: str, amount: int) -> int | str:
    if name == "ephemeral-storage":
        return _rounded_down(amount, _GIB)
    if name == "memory" or name.startswith("hugepages-"):
        return _rounded_down(amount, _MIB)
    if amount % ONE:
        return str(Quantity(amount))
    return amount // ONE


def _rounded_down(amount: int, unit: int) -> str:
    return str(Quantity(amount // unit * unit or amount, "binary"))


def _as_strings(mapping: Json) -> dict[str, str]:
    """Written labels, or a written taint, as the API server gives them: it leaves out a taint's empty `value`."""
    return {key: spelling(value) for key, value in mapping.items() if value not in (None, "") or key != "value"}


def _likeness(written: Json, live: Json) -> int:
    """Zero if a written pool cannot be this one. Labels count most, then size, taints and name."""
    labels = _as_strings(map_at(written, "labels"))
    labels_match = labels.items() <= map_at(live, "labels").items()
    same_name = bool(written["name"] == live["name"])
    amounts = map_at(written, "allocatable")
    same_size = bool(amounts) and all(
        _still_holds(name, amount, live["allocatable"].get(name)) for name, amount in amounts.items()
    )
    is_described = labels_match and (labels or same_size)
    if not (same_name or is_described):
        return 0
    return 1 + same_name + 2 * _same_taints(written, live) + 4 * same_size + 8 * labels_match * (1 + len(labels))


def _same_taints(written: Json, live: Json) -> bool:
    written_taints = [sorted(_as_strings(taint).items()) for taint in list_at(written, "taints")]
    live_taints = [sorted(taint.items()) for taint in list_at(live, "taints")]
    return sorted(written_taints) == sorted(live_taints)


def _still_holds(name: str, written: object, live: object) -> bool:
    """Up to a tenth less than the node has is what a person allows for DaemonSets."""
    if name in _SHARED_WITH_DAEMONS:
        return nanos(live) * 9 <= nanos(written) * 10 <= nanos(live) * 10
    return nanos(written) == nanos(live)


def _refreshed(written: Json, live: Json) -> Json:
    """Whatever is still true keeps its spelling."""
    labels = dict(map_at(live, "labels"))
    for key, value in _as_strings(map_at(written, "labels")).items():
        if labels.get(key) == value:
            labels[key] = written["labels"][key]
    allocatable = dict(live["allocatable"])
    for name, amount in map_at(written, "allocatable").items():
        if name in allocatable and _still_holds(name, amount, allocatable[name]):
            allocatable[name] = amount
    pool = written | {
        "nodes": max(written["nodes"], live["nodes"]),
        "labels": labels,
        "taints": written.get("taints") if _same_taints(written, live) else list_at(live, "taints"),
        "allocatable": allocatable,
    }
    written_empty = {key for key, value in written.items() if not value}
    return {key: value for key, value in pool.items() if value or key in written_empty}
