"""Devices from resource claims, which Kueue charges under the names that its configuration gives their classes."""

from __future__ import annotations

from trainops._documents.paths import list_at
from trainops._documents.resources import Fault
from trainops._findings import NotChecked
from trainops._k8s.quantities import ONE
from trainops._k8s.requests import Amounts
from trainops._predict.kueue.queues import Problems
from trainops._predict.model.cluster_view import ClusterView
from trainops._predict.model.device_claims import DeviceRequest, PodClaim, pod_claims
from trainops._predict.model.workload import PodSet


def claimed_amounts(view: ClusterView, pods: PodSet, namespace: str) -> Amounts:
    amounts: Amounts = {}
    for claim in pod_claims(view, pods, namespace):
        for request in claim.requests():
            name = _charged_as(view, request)
            if name and request.devices and claim.is_template:
                amounts[name] = amounts.get(name, 0) + request.devices * ONE
    return amounts


def claim_problems(view: ClusterView, pods: PodSet, namespace: str) -> Problems:
    for claim in pod_claims(view, pods, namespace):
        if not claim.is_template:
            message = f"Kueue admits no job whose pods share a ResourceClaim, as these do `{claim.wanted.name}`"
            help = "make it a ResourceClaimTemplate, and name that in `resourceClaimTemplateName`"
            yield Fault(message, help, pods.holder, claim.path, "unqueueable-claim", "stuck")
        elif claim.source is None:
            yield NotChecked(f"quota for the devices of {claim.wanted.name}", "its template is not in view")
        for request in claim.requests():
            if claim.is_template:
                yield from _request_problems(view, pods, claim, request)


def _request_problems(view: ClusterView, pods: PodSet, claim: PodClaim, request: DeviceRequest) -> Problems:
    assert claim.source
    if request.devices is None or request.admin_access:
        message = "Kueue admits only a request for a fixed count of one class of devices, without `adminAccess`"
        help = "write `exactly` with a `deviceClassName` and a `count`"
        yield Fault(message, help, claim.source, request.path, "unqueueable-claim", "stuck", on_key=True)
    elif _charged_as(view, request):
        return
    elif view.cluster.name:
        message = f"the pods claim devices of class `{request.device_class}`, which Kueue has no name to charge under"
        mapping = f"[{{name: RESOURCE, deviceClassNames: [{request.device_class}]}}]"
        help = f"add `deviceClassMappings: {mapping}` to Kueue's configuration, and to the cluster's `kueueConfig`"
        yield Fault(message, help, pods.holder, claim.path, "uncovered-resource", "stuck")
    else:
        yield NotChecked("quota for devices from resource claims", "Kueue's configuration names their classes")


def _charged_as(view: ClusterView, request: DeviceRequest) -> str | None:
    for mapping in list_at(view.cluster.kueue_config, "deviceClassMappings"):
        if request.device_class in mapping["deviceClassNames"]:
            return f"{mapping['name']}"
    return None
