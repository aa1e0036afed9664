"""Whether the pods that must run at once have room on empty nodes. Pods are counted, never placed one by one.

Every shortfall is a proof. Pods of one shape, with or without one launcher, are counted exactly. For other mixes the
bounds are only necessary ones, so a gang that just fails to pack may pass.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import combinations
from typing import NamedTuple

from trainops._documents.paths import Path
from trainops._k8s.amounts import number, say, scarcest_first, total
from trainops._k8s.quantities import ONE
from trainops._k8s.requests import Amounts
from trainops._predict.apiserver.pod_demand import Demand
from trainops._predict.model.edit_paths import gang_path
from trainops._predict.model.workload import Workload
from trainops._predict.scheduler.nodes import node_capacity, offer, why_one_per_node
from trainops._project.model import NodePool
from trainops._text import quoted

_MOST_SETS_COMBINED = 5


class Member(NamedTuple):
    demand: Demand
    choices: list[list[NodePool]]  # the pools open to it, for each choice of flavors

    @property
    def size(self) -> int:
        return self.demand.pods.size


class Shortfall(NamedTuple):
    group: Sequence[Member]
    message: str  # follows "needs"

    @property
    def largest(self) -> Demand:
        return max(self.group, key=lambda member: member.size).demand

    def path_to_edit(self, workload: Workload) -> Path:
        """In the holder of the largest pod set."""
        scarcest = next(iter(scarcest_first(self.largest.requests)), "pods")
        return gang_path(workload, self.largest.pods, scarcest)


class _Lack(NamedTuple):
    room: int  # in pods
    message: str


def shortfall(members: Sequence[Member], copies: int = 1) -> Shortfall | None:
    for group in _groups(members):
        choices = [_open_to(*group)]
        if len(group) == 1:  # Kueue never splits a set between flavors, so one choice must hold it all
            choices = [pools for pools in group[0].choices if pools]
        lacks = [_lack([member.demand for member in group], pools, copies) for pools in choices]
        if all(lacks):
            return Shortfall(group, max(filter(None, lacks)).message)
        if len(group) == 2 and copies == 1:
            leader, workers = sorted(group, key=lambda member: member.size)
            if message := _crowded_out(leader, workers):
                return Shortfall(group, message)
    return None


def _groups(members: Sequence[Member]) -> Iterator[Sequence[Member]]:
    """The whole gang first, since that is what a person counts, and then its parts."""
    sizes: Sequence[int] = range(len(members), 0, -1)
    if len(members) > _MOST_SETS_COMBINED:
        sizes = (len(members), 1)
    for size in sizes:
        yield from combinations(members, size)


def _lack(group: Sequence[Demand], pools: Sequence[NodePool], copies: int) -> _Lack | None:
    count = copies * sum(demand.pods.size for demand in group)
    needed = total((copies * demand.pods.size, demand.requests) for demand in group)
    for resource in scarcest_first(needed):
        capacity = _capacity(pools, resource)
        if capacity is not None and needed[resource] > capacity:
            message = f"{say(resource, needed[resource])} at once; {_have(pools)} {number(resource, capacity)}"
            return _Lack(capacity * count // needed[resource], message)
    node_count = sum(pool.nodes for pool in pools)
    if len(group) == 1 and group[0].pods.size > node_count and (why := why_one_per_node(group[0])):
        return _Lack(node_count, f"{group[0].pods.size} nodes, because of {why}; {_have(pools)} {node_count}")
    smallest = {name: min(demand.requests.get(name, 0) for demand in group) for name in needed}
    return _too_many_pods(count, smallest, pools)


def _too_many_pods(count: int, requests: Amounts, pools: Sequence[NodePool]) -> _Lack | None:
    room = room_in(pools, requests)
    if room is None or count <= room:
        return None
    capacity = node_capacity(pools[0], requests)
    pods = f"{count} pods at once"
    if capacity and capacity.limited_by in requests:
        pods += f" with {say(capacity.limited_by, requests[capacity.limited_by])} each"
    return _Lack(room, f"{pods}; {_have(pools)} room for {room}")


def _capacity(pools: Sequence[NodePool], resource: str) -> int | None:
    capacity = 0
    for pool in pools:
        offered = offer(pool, resource)
        if offered is None:
            return None
        capacity += pool.nodes * offered
    return capacity


def _crowded_out(leader: Member, workers: Member) -> str | None:
    """A launcher or master with its workers, the usual mixed gang, is decided by trying the one pod in each pool."""
    pools, requests = _open_to(workers), workers.demand.requests
    room = room_in(pools, requests)
    if leader.size > 1 or room is None:
        return None

    def displaced(pool: NodePool) -> int:
        if pool not in pools:
            return 0
        taken = leader.demand.requests | {"pods": ONE}
        left = {name: amount - taken.get(name, 0) for name, amount in pool.allocatable.items()}
        node = pool._replace(nodes=1)
        return (room_in([node], requests) or 0) - (room_in([node._replace(allocatable=left)], requests) or 0)

    room -= min(map(displaced, _open_to(leader)))
    if workers.size <= room:
        return None
    pods = f"{workers.size} pods of `{workers.demand.pods.name}` beside `{leader.demand.pods.name}`"
    return f"{pods}; {_have(pools)} room for {room}"


def room_in(pools: Sequence[NodePool], requests: Amounts) -> int | None:
    """How many such pods the pools hold. None if one of them declares nothing that runs out."""
    room = 0
    for pool in pools:
        capacity = node_capacity(pool, requests)
        if capacity is None:
            return None
        room += pool.nodes * capacity.pods
    return room


def _open_to(*members: Member) -> list[NodePool]:
    by_name = {pool.name: pool for member in members for pools in member.choices for pool in pools}
    return list(by_name.values())


def _have(pools: Sequence[NodePool]) -> str:
    return f"{spell_pools(pools)} {'has' if len(pools) == 1 else 'have'}"


def spell_pools(pools: Sequence[NodePool]) -> str:
    names = dict.fromkeys(pool.name for pool in pools)
    return f"{'pool' if len(names) == 1 else 'pools'} {quoted(names)}"
