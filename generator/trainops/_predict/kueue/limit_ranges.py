"""Kueue applies a LimitRange to the pod template, with results that the API server would not have on a pod."""

from __future__ import annotations

from collections.abc import Iterator

from trainops._documents.paths import Json, Path, list_at, map_at
from trainops._documents.resources import Fault
from trainops._k8s.amounts import number, say, scarcest_first
from trainops._k8s.requests import container_limits, container_requests
from trainops._predict.kueue.charges import charges
from trainops._predict.model.cluster_view import ClusterView
from trainops._predict.model.edit_paths import setting_path
from trainops._predict.model.workload import PodSet, Workload


def requests_above_limits(view: ClusterView, workload: Workload) -> Iterator[Fault]:
    for demand in view.once(charges, workload):
        defaulted = list_at(demand.spec, "initContainers") + list_at(demand.spec, "containers")
        by_name = {container.get("name"): container for container in defaulted}
        for path, container in demand.pods.containers():
            yield from _of_container(demand.pods, path, container, by_name.get(container.get("name"), {}))


def _of_container(pods: PodSet, path: Path, written: Json, defaulted: Json) -> Iterator[Fault]:
    requests, limits = container_requests(defaulted), container_limits(defaulted)
    for resource in scarcest_first(limits):
        request, limit = requests[resource], limits[resource]
        if request <= limit:
            continue
        message = (
            f"with the LimitRange's defaults, Kueue finds that container `{written.get('name')}` requests "
            f"{say(resource, request)}, above its limit of {number(resource, limit)}"
        )
        if resource in map_at(written, "resources", "requests"):
            help = f"set a {resource} limit beside the request"
            at = setting_path(path, written, resource, ("requests",))
        else:
            help = f"set a {resource} request of at most {number(resource, limit)} beside the limit"
            at = setting_path(path, written, resource, ("limits",))
        yield Fault(message, help, pods.holder, at, outcome="stuck")
