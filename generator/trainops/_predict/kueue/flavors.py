"""Which flavors Kueue may give a pod set."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from trainops._documents.paths import Path, dig, list_at, map_at
from trainops._documents.resources import Resource
from trainops._k8s.kinds import KUEUE
from trainops._k8s.scheduling import AFFINITY, affinity_terms, spell_taint, spell_toleration, untolerated
from trainops._k8s.selectors import selects
from trainops._predict.kueue.local_queues import kueue_object
from trainops._predict.model.cluster_view import ClusterView
from trainops._predict.model.workload import PodSet

_LEVELS = tuple(f"{KUEUE}/podset-{mode}-topology" for mode in ("required", "preferred", "slice-required"))
_ANY_LEVEL = f"{KUEUE}/podset-unconstrained-topology"


class Objection(NamedTuple):
    rule: str
    reason: str  # follows the flavor's name
    help: str
    path: Path | None  # None for a taint, where the fault is something absent


def objection(view: ClusterView, pods: PodSet, flavor: Resource) -> Objection | None:
    """Labels come first: a taint is worth a word only on a flavor that the pods were meant for."""
    return _labels(pods, flavor) or _taints(pods, flavor) or _topology(view, pods, flavor)


def most_telling(objections: Sequence[Objection]) -> Objection:
    """That of the flavor that came closest."""
    return max(objections, key=lambda each: (each.rule == "unavailable-topology", each.path is None))


def _labels(pods: PodSet, flavor: Resource) -> Objection | None:
    """Kueue compares only the keys that this flavor defines, and leaves the rest to the scheduler."""
    labels, spec = map_at(flavor.spec, "nodeLabels"), (*pods.path, "spec")
    for key, value in map_at(pods.spec, "nodeSelector").items():
        if labels.get(key, value) != value:
            reason = f"has `{key}: {labels[key]}`, not `{value}`"
            help = "select nodes that the queue has a flavor for, or use another queue"
            return Objection("no-eligible-flavor", reason, help, (*spec, "nodeSelector", key))
    terms = [[each for each in term if each.key in labels] for term in affinity_terms(pods.spec)]
    if terms and not any(selects(term, labels) for term in terms):
        help = "change the affinity's terms, or use another queue"
        return Objection("no-eligible-flavor", "fails their required node affinity", help, (*spec, *AFFINITY))
    return None


def _taints(pods: PodSet, flavor: Resource) -> Objection | None:
    tolerations = list_at(pods.spec, "tolerations") + list_at(flavor.spec, "tolerations")
    taint = untolerated(list_at(flavor.spec, "nodeTaints"), tolerations)
    if taint is None:
        return None
    help = f"add the toleration {spell_toleration(taint)} to the pods, or to the flavor"
    reason = f"has the taint `{spell_taint(taint)}`"
    return Objection("no-eligible-flavor", reason, help, None)


def _topology(view: ClusterView, pods: PodSet, flavor: Resource) -> Objection | None:
    annotations = map_at(pods.template, "metadata", "annotations")
    name = flavor.spec.get("topologyName")
    for key in (*_LEVELS, _ANY_LEVEL):
        if key not in annotations or annotations[key] == "false":
            continue
        path = (*pods.path, "metadata", "annotations", key)
        if not name:
            help = "drop the annotation, or give the flavor a `topologyName`"
            return Objection("unavailable-topology", "has no topology", help, path)
        topology = view.find(kueue_object("Topology", name))
        levels = [dig(level, "nodeLabel") for level in list_at(topology.spec, "levels")] if topology else []
        if key != _ANY_LEVEL and levels and annotations[key] not in levels:
            help = f"name a level of Topology `{name}`: {', '.join(map(str, levels))}"
            return Objection("unavailable-topology", f"has no topology level `{annotations[key]}`", help, path)
    return None
