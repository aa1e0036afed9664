"""Whether one pod can be placed in a node pool, and how many like it a node holds."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from trainops._documents.paths import Json, dig, list_at, map_at
from trainops._k8s.amounts import is_gpu, scarcest_first
from trainops._k8s.quantities import ONE
from trainops._k8s.requests import Amounts, is_extended, is_sidecar
from trainops._k8s.scheduling import AFFINITY, affinity_terms, untolerated
from trainops._k8s.selectors import Requirement, requirements_of
from trainops._predict.apiserver.pod_demand import Demand
from trainops._predict.model.workload import Additions
from trainops._project.model import NodePool

# The steps that a pool must pass, in order. The pool that gets furthest explains why a pod has no place.
SELECTOR, REQUIRED_AFFINITY, FLAVOR, SIZE, TAINT, EMPTY, FITS = range(7)

OWN_DOMAINS = ("kubernetes.io", "k8s.io")
LABELLERS = ("nvidia.com", "amd.com", "google.com", "gke.io", "amazonaws.com", "k8s.aws", "karpenter.sh", "azure.com")
_ON_EVERY_NODE = ("cpu", "memory", "ephemeral-storage", "pods")


class Verdict(NamedTuple):
    step: int
    pool: NodePool
    detail: str = ""  # the label or resource that fails
    taint: Json | None = None
    additions: Additions = Additions()


class Nodes:
    """A cluster's pools. `assumed` gathers the labels and resources that were taken on trust."""

    def __init__(self, pools: Sequence[NodePool], tolerate_devices: bool) -> None:
        self.pools, self._tolerate_devices = pools, tolerate_devices
        self.declared = {key for pool in pools for key in pool.labels}
        self.assumed: set[str] = set()

    def judge(self, demand: Demand, additions: Additions) -> list[Verdict]:
        tolerations = [*list_at(demand.spec, "tolerations"), *additions.tolerations]
        if self._tolerate_devices:
            tolerations += [
                {"key": name, "operator": "Exists", "effect": "NoSchedule"}
                for name in demand.requests
                if is_extended(name)
            ]
        return [self._judge(demand, additions, tolerations, pool) for pool in self.pools]

    def _judge(self, demand: Demand, additions: Additions, tolerations: Sequence[Json], pool: NodePool) -> Verdict:
        if (selector := demand.spec.get("nodeSelector")) and (key := self._unmet(selector, pool)):
            return Verdict(SELECTOR, pool, key)
        if "affinity" in demand.spec and not self._affine(demand.spec, pool):
            return Verdict(REQUIRED_AFFINITY, pool)
        if additions.labels and (key := self._unmet(dict(additions.labels), pool)):
            return Verdict(FLAVOR, pool, key, additions=additions)
        if short := self._short(demand.requests, pool):
            return Verdict(SIZE, pool, scarcest_first(short)[0], additions=additions)
        if taint := untolerated(pool.taints, tolerations):
            return Verdict(TAINT, pool, taint=taint, additions=additions)
        return Verdict(FITS if pool.nodes else EMPTY, pool, additions=additions)

    def _unmet(self, labels: Json, pool: NodePool) -> str | None:
        for key, value in labels.items():
            if pool.labels.get(key) != value and not self._open(key, pool):
                return key
        return None

    def _affine(self, spec: Json, pool: NodePool) -> bool:
        # A term that asks for nothing matches no node. `matchFields` names nodes, which pools do not.
        terms = [
            each
            for term, each in zip(list_at(spec, *AFFINITY), affinity_terms(spec), strict=True)
            if each or dig(term, "matchFields")
        ]
        met = (all(self._open(each.key, pool) or each.met_by(pool.labels) for each in term) for term in terms)
        return not list_at(spec, *AFFINITY) or any(met)

    def _open(self, key: str, pool: NodePool) -> bool:
        """Whether nodes may carry a label that their pool does not list, because something else puts it there."""
        if key in pool.labels or "/" not in key:
            return False
        domain = f".{key.partition('/')[0]}"
        domains = OWN_DOMAINS if key in self.declared else OWN_DOMAINS + LABELLERS
        if domain.endswith(tuple(f".{each}" for each in domains)):
            self.assumed.add(f"node label {key}")
            return True
        return False

    def _short(self, requests: Amounts, pool: NodePool) -> list[str]:
        short = []
        for resource, amount in requests.items():
            if amount > pool.allocatable.get(resource, 0):
                if offer(pool, resource) is None:
                    self.assumed.add(f"{resource} on nodes")
                else:
                    short.append(resource)
        return short


def offer(pool: NodePool, resource: str) -> int | None:
    """What one node has. A device that a pool leaves out is absent; its CPUs and memory are just not declared."""
    return pool.allocatable.get(resource, 0 if pool.allocatable and resource not in _ON_EVERY_NODE else None)


def pods_per_node(pool: NodePool, requests: Amounts) -> tuple[int, str] | None:
    """How many such pods an empty node holds, and the resource that runs out. None if nothing declared does."""
    wanted = requests | {"pods": ONE}
    offers = ((name, offer(pool, name)) for name, amount in wanted.items() if amount > 0)
    counts = ((offered // wanted[name], name) for name, offered in offers if offered is not None)
    return min(counts, key=lambda count: (count[0], not is_gpu(count[1])), default=None)


def why_one_per_node(demand: Demand) -> str | None:
    """What keeps two pods of one set off the same node."""
    spec = demand.spec
    for container in [*filter(is_sidecar, list_at(spec, "initContainers")), *list_at(spec, "containers")]:
        for port in list_at(container, "ports"):
            if number := port.get("hostPort") or (spec.get("hostNetwork") and port.get("containerPort")):
                return f"host port {number}"
    labels = map_at(demand.pods.template, "metadata", "labels")
    for term in list_at(spec, "affinity", "podAntiAffinity", "requiredDuringSchedulingIgnoredDuringExecution"):
        own_namespace = not term.get("namespaces") and not term.get("namespaceSelector")
        plain = own_namespace and not term.get("mismatchLabelKeys") and not term.get("matchLabelKeys")
        if plain and term.get("topologyKey") == "kubernetes.io/hostname" and _certainly_selects(term, labels):
            return "their anti-affinity"
    return None


def _certainly_selects(term: Json, labels: Json) -> bool:
    """Controllers add labels to a pod, so the absence of one in the template proves nothing."""
    requirements: tuple[Requirement, ...] = requirements_of(term.get("labelSelector"))
    return term.get("labelSelector") is not None and all(
        each.key in labels and each.met_by(labels) for each in requirements
    )
