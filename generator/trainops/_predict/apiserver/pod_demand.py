"""A workload's pods as the API server admits them: with their namespace's defaults and their RuntimeClass."""

from __future__ import annotations

from typing import NamedTuple

from trainops._documents.paths import Json, dig, list_at, map_at
from trainops._documents.resources import Identity, Resource
from trainops._k8s.requests import Amounts, pod_requests
from trainops._predict.apiserver.limit_ranger import with_defaults
from trainops._predict.model.cluster_view import ClusterView
from trainops._predict.model.phases import phases
from trainops._predict.model.workload import PodSet, Workload


class Demand(NamedTuple):
    pods: PodSet
    spec: Json
    requests: Amounts  # of one pod


def in_namespace(view: ClusterView, kind: str, namespace: str) -> list[Resource]:
    if not namespace or not view.inventory.identities("", kind, namespace):
        return []
    return view.remember((kind, namespace), lambda: view.all("", kind, namespace))


def all_in_view(view: ClusterView, group: str, kind: str, namespace: str = "") -> bool:
    """Whether every object of a kind is known, with none hidden in an overlay that cannot be composed."""
    hidden = view.inventory.broken(Identity(group, kind, namespace, "*"))
    return not hidden and view.sees_all(group, kind, namespace)


def demands(view: ClusterView, workload: Workload) -> list[list[Demand]]:
    """By phase."""
    return view.once(_demands, workload)


def _demands(view: ClusterView, workload: Workload) -> list[list[Demand]]:
    ranges = in_namespace(view, "LimitRange", workload.namespace)

    def demand(pods: PodSet) -> Demand:
        spec = with_defaults(with_runtime_class(view, pods.spec), ranges)
        return Demand(pods, spec, pod_requests(spec))

    return [[demand(pods) for pods in phase] for phase in phases(workload)]


def with_runtime_class(view: ClusterView, spec: Json) -> Json:
    name = spec.get("runtimeClassName")
    if not name:
        return spec
    found = view.find(Identity("node.k8s.io", "RuntimeClass", "", name))
    if found is None:
        return spec
    return spec | {
        "overhead": dig(found.body, "overhead", "podFixed"),
        "nodeSelector": map_at(found.body, "scheduling", "nodeSelector") | map_at(spec, "nodeSelector"),
        "tolerations": list_at(spec, "tolerations") + list_at(found.body, "scheduling", "tolerations"),
    }
