"""Whether the pods that must run at once have room on empty nodes. Pods are counted, never placed one by one.

Every shortfall is a proof. Pods of one shape, with or without one launcher, are counted exactly. For other mixes the
bounds are only necessary ones, so a gang that just fails to pack may pass.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import combinations
from typing import NamedTuple

from trainops._k8s.amounts import number, say, scarcest_first, total
from trainops._k8s.quantities import ONE
from trainops._k8s.requests import Amounts
from trainops._predict.apiserver.pod_demand import Demand
from trainops._predict.scheduler.nodes import offer, pods_per_node, why_one_per_node
from trainops._project.model import NodePool
from trainops._text import quoted

_MOST_SETS_COMBINED = 5


class Member(NamedTuple):
    demand: Demand
    choices: list[list[NodePool]]  # the pools open to it, for each choice of flavors


def shortfall(members: Sequence[Member], copies: int) -> tuple[Sequence[Member], str] | None:
    for group in _groups(members):
        # Kueue never splits a set between flavors, so one choice must hold it all.
        choices = list(filter(None, group[0].choices)) if len(group) == 1 else [_open_to(*group)]
        lacks = [_lack([member.demand for member in group], pools, copies) for pools in choices]
        if all(lacks):
            return group, max(filter(None, lacks))[1]
        if (
            len(group) == 2
            and copies == 1
            and (crowded_out := _beside(*sorted(group, key=lambda each: each.demand.pods.size)))
        ):
            return group, crowded_out
    return None


def _groups(members: Sequence[Member]) -> Iterator[Sequence[Member]]:
    """The whole gang first, since that is what a person counts, and then its parts."""
    sizes = range(len(members), 0, -1) if len(members) <= _MOST_SETS_COMBINED else (len(members), 1)
    return (group for size in sizes for group in combinations(members, size))


def _lack(group: Sequence[Demand], pools: Sequence[NodePool], copies: int) -> tuple[int, str] | None:
    """How much room there is, and the words for it, if that is too little."""
    count = copies * sum(each.pods.size for each in group)
    where = _have(pools)
    needed = total((copies * each.pods.size, each.requests) for each in group)
    for resource in scarcest_first(needed):
        offers = [offer(pool, resource) for pool in pools]
        capacity = sum(pool.nodes * (each or 0) for pool, each in zip(pools, offers, strict=True))
        if None not in offers and needed[resource] > capacity:
            return capacity * count // needed[
                resource
            ], f"{say(resource, needed[resource])} at once; {where} {number(resource, capacity)}"
    node_count = sum(pool.nodes for pool in pools)
    if len(group) == 1 and group[0].pods.size > node_count and (why := why_one_per_node(group[0])):
        return node_count, f"{group[0].pods.size} nodes, because of {why}; {where} {node_count}"
    smallest = {name: min(each.requests.get(name, 0) for each in group) for name in needed}
    room = _room(pools, smallest)
    if room is None or count <= room:
        return None
    resource = next(each[1] for pool in pools if (each := pods_per_node(pool, smallest)))
    each_needs = f" with {say(resource, smallest[resource])} each" if resource in smallest else ""
    return room, f"{count} pods at once{each_needs}; {where} room for {room}"


def _beside(leader: Member, workers: Member) -> str | None:
    """A launcher or master with its workers, the usual mixed gang, is settled by trying the one pod in each pool."""
    pools, requests = _open_to(workers), workers.demand.requests
    room = _room(pools, requests)
    if leader.demand.pods.size > 1 or room is None:
        return None

    def displaced(pool: NodePool) -> int:
        if pool not in pools:
            return 0
        taken = leader.demand.requests | {"pods": ONE}
        left = {name: amount - taken.get(name, 0) for name, amount in pool.allocatable.items()}
        whole, rest = (_room([pool._replace(nodes=1, allocatable=each)], requests) for each in (pool.allocatable, left))
        return (whole or 0) - (rest or 0)

    room -= min(map(displaced, _open_to(leader)))
    pods, where = workers.demand.pods, _have(pools)
    return (
        f"{pods.size} pods of `{pods.name}` beside `{leader.demand.pods.name}`; {where} room for {room}"
        if pods.size > room
        else None
    )


def _room(pools: Sequence[NodePool], requests: Amounts) -> int | None:
    """How many such pods the pools hold. None if one of them declares nothing that runs out."""
    fitting = [pods_per_node(pool, requests) for pool in pools]
    return (
        None
        if None in fitting
        else sum(pool.nodes * each[0] for pool, each in zip(pools, fitting, strict=True) if each)
    )


def _open_to(*members: Member) -> list[NodePool]:
    return list({pool.name: pool for each in members for pools in each.choices for pool in pools}.values())


def _have(pools: Sequence[NodePool]) -> str:
    return f"{spell_pools(pools)} {'has' if len(pools) == 1 else 'have'}"


def spell_pools(pools: Sequence[NodePool]) -> str:
    names = dict.fromkeys(pool.name for pool in pools)
    return f"pool{'s' * (len(names) > 1)} {quoted(names)}"
