"""Whether one pod can be placed in a node pool, and how many like it a node holds."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from enum import IntEnum
from typing import NamedTuple

from trainops._documents.paths import Json, dig, list_at, map_at
from trainops._k8s.amounts import scarcest_first
from trainops._k8s.devices import is_gpu
from trainops._k8s.quantities import ONE
from trainops._k8s.requests import Amounts, is_extended, is_sidecar
from trainops._k8s.scheduling import AFFINITY, HOSTNAME, affinity_terms, untolerated
from trainops._k8s.selectors import requirements_of
from trainops._predict.apiserver.pod_demand import Demand
from trainops._predict.model.workload import Additions
from trainops._project.model import NodePool

OWN_DOMAINS = ("kubernetes.io", "k8s.io")
LABELLERS = ("nvidia.com", "amd.com", "google.com", "gke.io", "amazonaws.com", "k8s.aws", "karpenter.sh", "azure.com")
_ON_EVERY_NODE = ("cpu", "memory", "ephemeral-storage", "pods")


class Step(IntEnum):
    """What a pool must pass, in order. The pool that gets furthest explains why a pod has no place."""

    SELECTOR = 0
    AFFINITY = 1
    FLAVOR = 2
    SIZE = 3
    TAINT = 4
    EMPTY = 5
    FITS = 6


class Fit(NamedTuple):
    step: Step  # at which the pool fails
    pool: NodePool
    additions: Additions
    detail: str = ""  # the label or resource that fails
    taint: Json | None = None


class Capacity(NamedTuple):
    pods: int
    limited_by: str  # the resource that runs out


class Nodes:
    """A cluster's pools. `assumed` gathers the labels and resources that were taken on trust."""

    def __init__(self, pools: Sequence[NodePool], tolerate_devices: bool) -> None:
        self.pools = pools
        self.declared = {key for pool in pools for key in pool.labels}
        self.assumed: set[str] = set()
        self._tolerate_devices = tolerate_devices

    def fits(self, demand: Demand, additions: Additions) -> list[Fit]:
        tolerations = self._tolerations(demand, additions)
        return [self._fit(demand, additions, tolerations, pool) for pool in self.pools]

    def may_carry(self, key: str, pool: NodePool) -> bool:
        """Whether nodes may have a label that their pool does not list, because something else puts it there."""
        if key in pool.labels or "/" not in key:
            return False
        domain = f".{key.partition('/')[0]}"
        domains = OWN_DOMAINS if key in self.declared else OWN_DOMAINS + LABELLERS
        if not domain.endswith(tuple(f".{name}" for name in domains)):
            return False
        self.assumed.add(f"node label {key}")
        return True

    def _tolerations(self, demand: Demand, additions: Additions) -> list[Json]:
        tolerations = list_at(demand.spec, "tolerations")
        if additions.replaces_tolerations:
            template = list_at(demand.pods.spec, "tolerations")
            tolerations = tolerations[len(template) :]  # what its RuntimeClass appends
        tolerations = [*tolerations, *additions.tolerations]
        if self._tolerate_devices:
            devices = filter(is_extended, demand.requests)
            tolerations += [{"key": name, "operator": "Exists", "effect": "NoSchedule"} for name in devices]
        return tolerations

    def _fit(self, demand: Demand, additions: Additions, tolerations: Sequence[Json], pool: NodePool) -> Fit:
        if key := self._unmet(map_at(demand.spec, "nodeSelector"), pool):
            return Fit(Step.SELECTOR, pool, additions, key)
        if "affinity" in demand.spec and not self._meets_affinity(demand.spec, pool):
            return Fit(Step.AFFINITY, pool, additions)
        if key := self._unmet(additions.labels, pool):
            return Fit(Step.FLAVOR, pool, additions, key)
        if short := self._short(demand.requests, pool):
            return Fit(Step.SIZE, pool, additions, scarcest_first(short)[0])
        if taint := untolerated(pool.taints, tolerations):
            return Fit(Step.TAINT, pool, additions, taint=taint)
        if not pool.nodes:
            return Fit(Step.EMPTY, pool, additions)
        return Fit(Step.FITS, pool, additions)

    def _unmet(self, labels: Mapping[str, str], pool: NodePool) -> str | None:
        for key, value in labels.items():
            if pool.labels.get(key) != value and not self.may_carry(key, pool):
                return key
        return None

    def _meets_affinity(self, spec: Json, pool: NodePool) -> bool:
        terms = list_at(spec, *AFFINITY)
        if not terms:
            return True
        for term, requirements in zip(terms, affinity_terms(spec), strict=True):
            # A term that asks for nothing matches no node. `matchFields` names nodes, which pools do not.
            if not requirements and not dig(term, "matchFields"):
                continue
            if all(self.may_carry(wanted.key, pool) or wanted.met_by(pool.labels) for wanted in requirements):
                return True
        return False

    def _short(self, requests: Amounts, pool: NodePool) -> list[str]:
        short = []
        for resource, amount in requests.items():
            if amount <= pool.allocatable.get(resource, 0):
                continue
            if offer(pool, resource) is None:
                self.assumed.add(f"{resource} on nodes")
            else:
                short.append(resource)
        return short


def offer(pool: NodePool, resource: str) -> int | None:
    """What one node has. A device that a pool leaves out is absent; its CPUs and memory are just not declared."""
    if resource in pool.allocatable:
        return pool.allocatable[resource]
    if pool.allocatable and resource not in _ON_EVERY_NODE:
        return 0
    return None


def node_capacity(pool: NodePool, requests: Amounts) -> Capacity | None:
    """How many such pods an empty node holds. None if nothing that the pool declares runs out."""
    capacities = []
    for resource, amount in (requests | {"pods": ONE}).items():
        offered = offer(pool, resource)
        if amount > 0 and offered is not None:
            capacities.append(Capacity(offered // amount, resource))
    return min(capacities, key=lambda capacity: (capacity.pods, not is_gpu(capacity.limited_by)), default=None)


def why_one_per_node(demand: Demand) -> str | None:
    """What keeps two pods of one set off the same node."""
    spec = demand.spec
    for container in [*filter(is_sidecar, list_at(spec, "initContainers")), *list_at(spec, "containers")]:
        for port in list_at(container, "ports"):
            if port.get("hostPort"):
                return f"host port {port['hostPort']}"
            if spec.get("hostNetwork") and port.get("containerPort"):
                return f"host port {port['containerPort']}"
    labels = map_at(demand.pods.template, "metadata", "labels")
    for term in list_at(spec, "affinity", "podAntiAffinity", "requiredDuringSchedulingIgnoredDuringExecution"):
        is_narrowed = any(map(term.get, ("namespaces", "namespaceSelector", "mismatchLabelKeys", "matchLabelKeys")))
        if not is_narrowed and term.get("topologyKey") == HOSTNAME and _certainly_selects(term, labels):
            return "their anti-affinity"
    return None


def _certainly_selects(term: Json, labels: Json) -> bool:
    """Controllers add labels to a pod, so the absence of one in the template proves nothing."""
    selector = term.get("labelSelector")
    if selector is None:
        return False
    return all(wanted.key in labels and wanted.met_by(labels) for wanted in requirements_of(selector))
