"""What Kueue writes into a job's pods: the labels and tolerations of their flavors."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import islice, product
from typing import NamedTuple

from trainops._documents.paths import Json, list_at, map_at
from trainops._documents.resources import Resource
from trainops._predict.kueue.admit import admit
from trainops._predict.kueue.local_queues import is_queued_trainjob
from trainops._predict.kueue.releases import kueue_release
from trainops._predict.model.cluster_view import ClusterView
from trainops._predict.model.workload import Additions, PodSet, Workload

_MOST_CHOICES = 64


class Choices(NamedTuple):
    every: list[Additions]  # empty if no flavor takes the pods, which the queue's rules report
    first: list[Additions]  # on an idle cluster; empty if that is not known


def flavor_choices(view: ClusterView, workload: Workload, pods: PodSet) -> Choices | None:
    """None if the flavors are not known, or too many."""
    by_pod_set = view.once(admit, workload).flavors
    if not by_pod_set:
        return None
    flavors = by_pod_set[pods.name]
    combinations = list(islice(product(*flavors.open), _MOST_CHOICES + 1))
    if len(combinations) > _MOST_CHOICES:
        return None
    replaces = _is_made_later(pods) and replaces_tolerations(view, workload)
    every = [additions for combination in combinations for additions in _additions(combination, replaces)]
    if len(flavors.first) < len(flavors.open):
        return Choices(every, [])
    return Choices(every, _additions(flavors.first, replaces))


def replaces_tolerations(view: ClusterView, workload: Workload) -> bool:
    """Kueue's patch has only the flavors' list, which replaces the pods' own in the JobSet."""
    return kueue_release(view.cluster).replaces_tolerations and is_queued_trainjob(view, workload)


def _is_made_later(pods: PodSet) -> bool:
    """A Job that existed while the JobSet was suspended keeps its own tolerations too. One that waits did not exist."""
    replicated_job = pods.path[:-3]  # which holds the pod template in `template.spec.template`
    return bool(list_at(pods.holder.body, *replicated_job, "dependsOn"))


def _additions(flavors: Sequence[Resource], replaces: bool) -> list[Additions]:
    """Two, if the flavors disagree on a label: Kueue copies them in no fixed order."""
    tolerations = tuple(toleration for flavor in flavors for toleration in list_at(flavor.spec, "tolerations"))
    labels, reversed_labels = _labels(flavors), _labels(flavors[::-1])
    additions = Additions(tuple(flavors), labels, tolerations, replaces and bool(tolerations))
    if labels == reversed_labels:
        return [additions]
    return [additions, additions._replace(labels=reversed_labels)]


def _labels(flavors: Sequence[Resource]) -> Json:
    labels: Json = {}
    for flavor in flavors:
        labels |= map_at(flavor.spec, "nodeLabels")
    return labels
