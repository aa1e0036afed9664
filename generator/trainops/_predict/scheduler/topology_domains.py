"""Topology-aware scheduling: Kueue admits a job only once it has found nodes for all its pods, within their domains.

A label that a pool leaves out is taken to be the same on all nodes. That gives the most room, so a lack is a proof.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from trainops._documents.resources import Fault, Resource
from trainops._k8s.scheduling import HOSTNAME
from trainops._predict.apiserver.pod_demand import Demand
from trainops._predict.kueue.admit import admit
from trainops._predict.kueue.local_queues import admission_checks, is_job
from trainops._predict.kueue.topology import (
    PREFERRED,
    REQUIRED,
    Slices,
    annotation_path,
    has_topology,
    levels_of,
    topology_of,
    topology_request,
)
from trainops._predict.model.cluster_view import ClusterView
from trainops._predict.model.workload import Additions, Workload
from trainops._predict.scheduler.nodes import Nodes
from trainops._predict.scheduler.packing import Member, room_in, shortfall, spell_pools
from trainops._project.model import NodePool
from trainops._text import quoted

_RULE = "unavailable-topology"


class Candidate(NamedTuple):
    """A pod set on one choice of flavors."""

    demand: Demand
    additions: Additions
    pools: list[NodePool]  # that take its pods


def topology_faults(
    view: ClusterView, workload: Workload, nodes: Nodes, pod_sets: Sequence[Sequence[Candidate]]
) -> Iterator[Fault]:
    queue = view.once(admit, workload).cluster_queue
    if queue is None or admission_checks(queue) or not is_job(workload):
        return  # an admission check may bring nodes of its own
    for candidates in pod_sets:
        faults = [_fault(view, nodes, candidate, pod_sets) for candidate in candidates if candidate.pools]
        if all(faults):
            yield from filter(None, faults[:1])
            return
    yield from _all_at_once(workload, pod_sets)


def _fault(
    view: ClusterView, nodes: Nodes, candidate: Candidate, pod_sets: Sequence[Sequence[Candidate]]
) -> Fault | None:
    flavor = next(filter(has_topology, candidate.additions.flavors))
    topology = topology_of(view, flavor)
    if topology is None:
        return None
    levels = levels_of(topology)
    if all(_unlabelled_level(nodes, pool, levels) for pool in candidate.pools):
        return _no_nodes(nodes, topology, candidate.pools)
    # Where some pools list every level, the file is explicit, and Kueue does not count the others.
    pools = [pool for pool in candidate.pools if not _unlabelled_level(nodes, pool, levels)]
    return _no_domain(candidate._replace(pools=pools), levels, _partners(candidate, pod_sets))


def _unlabelled_level(nodes: Nodes, pool: NodePool, levels: Sequence[str]) -> str | None:
    for level in levels:
        if level != HOSTNAME and level not in pool.labels and not nodes.may_carry(level, pool):
            return level
    return None


def _no_nodes(nodes: Nodes, topology: Resource, pools: Sequence[NodePool]) -> Fault:
    levels = levels_of(topology)
    level = _unlabelled_level(nodes, pools[0], levels)
    assert level
    message = (
        f"Kueue counts only nodes that have the label of every level, and `{level}` is not on {spell_pools(pools)}"
    )
    help = "label the nodes and list the label in their pool, with a pool for each value; or remove this level"
    fault = Fault(message, help, topology, ("spec", "levels", levels.index(level), "nodeLabel"), _RULE)
    if nodes.declared.isdisjoint(levels):  # a pool may leave out labels that differ from node to node
        return fault._replace(severity="warning")
    return fault._replace(outcome="stuck")


def _partners(candidate: Candidate, pod_sets: Sequence[Sequence[Candidate]]) -> list[Candidate]:
    """The other pod sets of its group, on the same flavors."""
    group = topology_request(candidate.demand.pods).group
    if group is None:
        return []
    partners = []
    for candidates in pod_sets:
        for other in candidates:
            is_other_member = (
                other.demand is not candidate.demand and topology_request(other.demand.pods).group == group
            )
            if is_other_member and other.additions == candidate.additions:
                partners.append(other)
    return partners


def _no_domain(candidate: Candidate, levels: Sequence[str], partners: Sequence[Candidate]) -> Fault | None:
    pods = candidate.demand.pods
    request = topology_request(pods)
    domains = [candidate.pools]
    if request.mode == REQUIRED and request.level:
        domains = [domain.pools for domain in _domains(candidate.pools, levels, request.level)]
        roomy = [pools for pools in domains if _holds(pools, candidate, partners, request.level)]
        if not roomy:
            return _too_small(candidate, request.level, domains, partners)
        domains = roomy
    for slices in request.slices:
        counts = [_slices_in(pools, candidate.demand, levels, slices) for pools in domains]
        if all(count is not None and count < pods.size // slices.size for count in counts):
            message = (
                f"the pods of `{pods.name}` need {pods.size // slices.size} slices of {slices.size}, "
                f"each within one `{slices.level}`; the nodes hold {max(count or 0 for count in counts)}"
            )
            help = "write a smaller size or a wider level, or run fewer pods"
            return Fault(message, help, pods.holder, annotation_path(pods, slices.size_key), _RULE, "stuck")
    return None


class _Domain(NamedTuple):
    pools: list[NodePool]
    copies: int = 1  # each node of a pool is a domain of the hostname


def _domains(pools: Sequence[NodePool], levels: Sequence[str], level: str) -> list[_Domain]:
    if level == HOSTNAME:
        return [_Domain([pool._replace(nodes=1)], pool.nodes) for pool in pools]
    by_place: dict[tuple[str, ...], list[NodePool]] = {}
    for pool in pools:
        by_place.setdefault(_place(pool, pools, levels, level), []).append(pool)
    return [_Domain(members) for members in by_place.values()]


def _place(pool: NodePool, pools: Sequence[NodePool], levels: Sequence[str], level: str) -> tuple[str, ...]:
    """Its labels down to a level, as far as all the pools list them."""
    wider = levels[: levels.index(level) + 1]
    return tuple(pool.labels[key] for key in wider if all(key in other.labels for other in pools))


def _holds(pools: list[NodePool], candidate: Candidate, partners: Sequence[Candidate], level: str) -> bool:
    members = [Member(candidate.demand, [pools])]
    names = {pool.name for pool in pools}
    for partner in partners:
        could_be_elsewhere = level != HOSTNAME and any(pool not in candidate.pools for pool in partner.pools)
        if could_be_elsewhere:
            continue  # it may fit on other nodes of this domain
        if names.isdisjoint(pool.name for pool in partner.pools):
            return False
        members.append(Member(partner.demand, [pools]))
    return shortfall(members) is None


def _too_small(
    candidate: Candidate, level: str, domains: Sequence[list[NodePool]], partners: Sequence[Candidate]
) -> Fault:
    pods = candidate.demand.pods
    room = max(room_in(pools, candidate.demand.requests) or 0 for pools in domains)
    message = f"the {pods.size} pods of `{pods.name}` must share one `{level}`"
    if room < pods.size:
        message += f", and the largest holds {room}"
    elif partners:
        message += f" with {quoted(partner.demand.pods.name for partner in partners)}, and none holds them all"
    else:
        message += ", and none holds them all"
    help = f"ask for a wider level, or use `{PREFERRED}`"
    return Fault(message, help, pods.holder, annotation_path(pods, REQUIRED), _RULE, "stuck")


def _slices_in(pools: Sequence[NodePool], demand: Demand, levels: Sequence[str], slices: Slices) -> int | None:
    count = 0
    for domain in _domains(pools, levels, slices.level):
        room = room_in(domain.pools, demand.requests)
        if room is None:
            return None
        count += domain.copies * (room // slices.size)
    return count


def _all_at_once(workload: Workload, pod_sets: Sequence[Sequence[Candidate]]) -> Iterator[Fault]:
    """Kueue sets nodes aside for every pod set from the start, even for those that run in turn."""
    members = [Member(choices[0].demand, [candidate.pools for candidate in choices]) for choices in pod_sets]
    short = shortfall(members)
    if short is None:
        return
    names = quoted(member.demand.pods.name for member in short.group)
    message = f"Kueue sets nodes aside for all the pods of {names} from the start, which needs {short.message}"
    pods, path = short.largest.pods, short.path_to_edit(workload)
    yield Fault(message, "run fewer or smaller pods, the initializers included", pods.holder, path, _RULE, "stuck")
