"""Which flavors Kueue may give a pod set."""

from __future__ import annotations

from enum import IntEnum
from typing import NamedTuple

from trainops._documents.paths import Path, list_at, map_at
from trainops._documents.resources import Resource
from trainops._k8s.requests import pod_requests
from trainops._k8s.scheduling import AFFINITY, affinity_terms, spell_taint, spell_toleration, untolerated
from trainops._k8s.selectors import selects
from trainops._predict.kueue.queues import ResourceGroup
from trainops._predict.kueue.topology import (
    UNCONSTRAINED,
    TopologyRequest,
    annotation_path,
    has_topology,
    levels_of,
    topology_of,
    topology_request,
)
from trainops._predict.model.cluster_view import ClusterView
from trainops._predict.model.workload import PodSet


class Obstacle(IntEnum):
    """In the order of checking. The flavor that gets furthest is the one that the pods were meant for."""

    LABELS = 0
    TAINT = 1
    TOPOLOGY = 2


class Mismatch(NamedTuple):
    obstacle: Obstacle
    reason: str  # follows the flavor's name
    help: str
    path: Path | None  # None where the fault is something absent


def mismatch(
    view: ClusterView, pods: PodSet, flavor: Resource, group: ResourceGroup, implies_topology: bool
) -> Mismatch | None:
    """`implies_topology` says that every flavor of the queue has a topology, so that pods need not ask for one."""
    return _labels(pods, flavor) or _taints(pods, flavor) or _topology(view, pods, flavor, group, implies_topology)


def _labels(pods: PodSet, flavor: Resource) -> Mismatch | None:
    """Kueue compares only the keys that this flavor defines, and leaves the rest to the scheduler."""
    labels = map_at(flavor.spec, "nodeLabels")
    for key, value in map_at(pods.spec, "nodeSelector").items():
        if labels.get(key, value) != value:
            reason = f"has `{key}: {labels[key]}`, not `{value}`"
            help = "select nodes that the queue has a flavor for, or use another queue"
            return Mismatch(Obstacle.LABELS, reason, help, (*pods.path, "spec", "nodeSelector", key))
    terms = [[requirement for requirement in term if requirement.key in labels] for term in affinity_terms(pods.spec)]
    if terms and not any(selects(term, labels) for term in terms):
        help = "change the affinity's terms, or use another queue"
        return Mismatch(Obstacle.LABELS, "fails their required node affinity", help, (*pods.path, "spec", *AFFINITY))
    return None


def _taints(pods: PodSet, flavor: Resource) -> Mismatch | None:
    tolerations = list_at(pods.spec, "tolerations") + list_at(flavor.spec, "tolerations")
    taint = untolerated(list_at(flavor.spec, "nodeTaints"), tolerations)
    if taint is None:
        return None
    help = f"add the toleration {spell_toleration(taint)} to the pods, or to the flavor"
    return Mismatch(Obstacle.TAINT, f"has the taint `{spell_taint(taint)}`", help, None)


def _topology(
    view: ClusterView, pods: PodSet, flavor: Resource, group: ResourceGroup, implies_topology: bool
) -> Mismatch | None:
    request = topology_request(pods)
    if request.key is None:
        if implies_topology or not has_topology(flavor):
            return None
        help = f'give the pods the annotation `{UNCONSTRAINED}: "true"`, or ask for a level of the topology'
        return Mismatch(Obstacle.TOPOLOGY, "takes only pods that ask for a topology", help, None)
    path = annotation_path(pods, request.key)
    if not has_topology(flavor):
        if pod_requests(pods.spec).keys().isdisjoint(group.covered):
            return None  # the group counts something that no node holds, such as credits
        help = "drop the annotation, or give the flavor a `topologyName`"
        return Mismatch(Obstacle.TOPOLOGY, "has no topology", help, path)
    if request.is_switched_off:
        return Mismatch(Obstacle.TOPOLOGY, "needs a level, and `false` names none", 'write "true"', path)
    topology = topology_of(view, flavor)
    return topology and _levels(pods, request, topology)


def _levels(pods: PodSet, request: TopologyRequest, topology: Resource) -> Mismatch | None:
    levels = levels_of(topology)
    asked = [(slices.level_key, slices.level) for slices in request.slices]
    if request.mode and request.level:
        asked.insert(0, (request.mode, request.level))
    wider = levels[0]
    for key, level in asked:
        path = annotation_path(pods, key)
        if level not in levels:
            help = f"name a level of Topology `{topology.name}`: {', '.join(levels)}"
            return Mismatch(Obstacle.TOPOLOGY, f"has no topology level `{level}`", help, path)
        if levels.index(level) < levels.index(wider):
            help = f"give the slices the level `{wider}`, or a narrower one"
            return Mismatch(Obstacle.TOPOLOGY, f"has the slices' level `{level}` above `{wider}`", help, path)
        wider = level
    return None
