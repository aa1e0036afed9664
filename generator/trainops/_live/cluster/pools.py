"""Nodes as pools, merged with the pools that a person has written."""

from __future__ import annotations

import re
from collections.abc import Collection, Sequence

from trainops._documents.paths import Json, dig, list_at, map_at
from trainops._k8s.quantities import ONE, Quantity, nanos
from trainops._predict.scheduler.nodes import LABELLERS, OWN_DOMAINS
from trainops._schema.config_schema import spelling

# The first of these that a node has names its pool.
_NAMING = (
    *("pool", "cloud.google.com/gke-nodepool", "eks.amazonaws.com/nodegroup", "karpenter.sh/nodepool"),
    *("kubernetes.azure.com/agentpool", "agentpool", "node.kubernetes.io/instance-type", "nvidia.com/gpu.product"),
)
_TELLING = (*_NAMING, "kubernetes.io/arch", "kubernetes.io/os", "cloud.google.com/gke-accelerator")
_OF_ONE_NODE = r"(?:hostname|instance-id|node-?name|node-?id|uuid|serial)$"
# What a node is going through, and not what it is.
_PASSING_TAINTS = (
    *("node.kubernetes.io/", "node.cloudprovider.kubernetes.io/", "karpenter.sh/", "node.cilium.io/"),
    *("ToBeDeletedByClusterAutoscaler", "DeletionCandidateOfClusterAutoscaler"),
)
_GIB, _MIB = ONE << 30, ONE << 20
_SHARED_WITH_DAEMONS = ("cpu", "memory", "ephemeral-storage", "pods")


def merged_pools(nodes: Sequence[Json], written: Sequence[Json], selected: Collection[str]) -> list[Json]:
    """`selected` has more label keys to record. A written pool without nodes stays: it may have scaled to zero."""
    keys = {*_TELLING, *selected, *(key for pool in written for key in map_at(pool, "labels"))}
    found = _pools(nodes, keys)
    ranked = sorted(
        (-fit, -pool["nodes"], place, index)
        for place, mine in enumerate(written)
        for index, pool in enumerate(found)
        if (fit := _likeness(mine, pool))
    )
    partners: dict[int, int] = {}
    for _, _, place, index in ranked:
        if place not in partners and index not in partners.values():
            partners[place] = index
    pools = [_refreshed(mine, found[partners[at]]) if at in partners else mine for at, mine in enumerate(written)]
    for pool in (each for index, each in enumerate(found) if index not in partners.values()):
        taken = {each["name"] for each in pools}
        names = (pool["name"], *(f"{pool['name']}-{number}" for number in range(2, len(taken) + 3)))
        pools.append(pool | {"name": next(name for name in names if name not in taken)})
    return pools


def _pools(nodes: Sequence[Json], keys: Collection[str]) -> list[Json]:
    groups: dict[str, list[Json]] = {}
    for node in nodes:
        offered = {name: nanos(value) for name, value in sorted(map_at(node, "status", "allocatable").items())}
        offered = {name: amount for name, amount in offered.items() if amount and "attachable-volumes" not in name}
        if offered:  # a node that has only just registered has none
            own: Json = {"labels": _labels(node, keys), "taints": _taints(node)}
            # Like machines differ by some KiB of memory, and by their disks.
            shape = offered | {"memory": round(offered.get("memory", 0) / _GIB), "ephemeral-storage": 0}
            groups.setdefault(repr((own, sorted(shape.items()))), []).append(own | {"allocatable": offered})
    pools = [_pool(members) for _, members in sorted(groups.items())]
    return sorted(pools, key=lambda pool: (pool["name"], -pool["nodes"]))


def _pool(members: list[Json]) -> Json:
    labels, taints, offered = (members[0][key] for key in ("labels", "taints", "allocatable"))
    least = {name: min(each["allocatable"].get(name, amount) for each in members) for name, amount in offered.items()}
    name = next((labels[key] for key in _NAMING if labels.get(key)), None)
    pool = {
        "name": name or ("gpu" if any(key.endswith("/gpu") for key in least) else "cpu"),
        "nodes": len(members),
        "labels": labels,
        "taints": taints,
        "allocatable": {key: _spelt(key, amount) for key, amount in least.items()},
    }
    return {key: value for key, value in pool.items() if value}


def _labels(node: Json, keys: Collection[str]) -> Json:
    """Checks of fit take a label of Kubernetes, a cloud or a vendor on trust, and any other as absent if unlisted."""
    trusted = tuple(f".{domain}" for domain in (*OWN_DOMAINS, *LABELLERS))
    return {
        key: value
        for key, value in sorted(map_at(node, "metadata", "labels").items())
        if key in keys
        or not (
            ("/" in key and f".{key.partition('/')[0]}".endswith(trusted))
            or re.search(_OF_ONE_NODE, key)
            or value == dig(node, "metadata", "name")
        )
    }


def _taints(node: Json) -> list[Json]:
    lasting = (each for each in list_at(node, "spec", "taints") if not each["key"].startswith(_PASSING_TAINTS))
    taints = [{key: each[key] for key in ("key", "value", "effect") if each.get(key)} for each in lasting]
    return sorted(taints, key=repr)


def _spelt(name: str, amount: int) -> int | str:
    if name in ("memory", "ephemeral-storage") or name.startswith("hugepages-"):
        unit = _GIB if name == "ephemeral-storage" else _MIB
        return f"{Quantity(amount // unit * unit or amount, 'binary')}"
    return f"{Quantity(amount)}" if amount % ONE else amount // ONE


def _texts(mapping: Json) -> dict[str, str]:
    return {key: spelling(value) for key, value in mapping.items() if value not in (None, "") or key != "value"}


def _likeness(mine: Json, pool: Json) -> int:
    """Zero if a written pool cannot be this one."""
    labels = _texts(map_at(mine, "labels"))
    selects, named = labels.items() <= map_at(pool, "labels").items(), bool(mine["name"] == pool["name"])
    offers = [
        _still_holds(key, value, pool["allocatable"].get(key)) for key, value in map_at(mine, "allocatable").items()
    ]
    same_size = bool(offers) and all(offers)
    if not (named or (selects and (labels or same_size))):
        return 0
    same_taints = _same_taints(list_at(mine, "taints"), list_at(pool, "taints"))
    return 1 + named + 2 * same_taints + 4 * same_size + 8 * selects * (1 + len(labels))


def _same_taints(mine: list[Json], found: list[Json]) -> bool:
    return sorted(sorted(_texts(each).items()) for each in mine) == sorted(sorted(each.items()) for each in found)


def _still_holds(name: str, written: object, found: object) -> bool:
    """Up to a tenth less than the node has is what a person allows for DaemonSets."""
    mine, real = nanos(written), nanos(found)
    return real * 9 <= mine * 10 <= real * 10 if name in _SHARED_WITH_DAEMONS else mine == real


def _refreshed(mine: Json, pool: Json) -> Json:
    """Whatever is still true keeps its spelling."""
    labels, offered = map_at(mine, "labels"), map_at(mine, "allocatable")
    taints = list_at(pool, "taints")
    facts = {
        "nodes": max(mine["nodes"], pool["nodes"]),
        "labels": {
            key: labels[key] if _texts(labels).get(key) == value else value
            for key, value in map_at(pool, "labels").items()
        },
        "taints": mine.get("taints") if _same_taints(list_at(mine, "taints"), taints) else taints,
        "allocatable": {
            key: offered[key] if key in offered and _still_holds(key, offered[key], value) else value
            for key, value in pool["allocatable"].items()
        },
    }
    return {key: value for key, value in (mine | facts).items() if value or (key in mine and not mine[key])}
