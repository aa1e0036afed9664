"""The devices that a pod asks for through resource claims."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from trainops._documents.paths import Json, Path, list_at
from trainops._documents.resources import Identity, Resource
from trainops._predict.model.cluster_view import ClusterView
from trainops._predict.model.references import CLAIM_KINDS
from trainops._predict.model.workload import PodSet

_GROUP = "resource.k8s.io"


class DeviceRequest(NamedTuple):
    path: Path  # in the claim or its template
    device_class: str | None  # None if it lists alternatives
    devices: int | None  # None for all the devices of a node, or for alternatives
    admin_access: bool


class PodClaim(NamedTuple):
    name: str  # by which containers use it
    path: Path  # of the reference, in the pod set's holder
    wanted: Identity
    source: Resource | None  # the claim or its template, if it is in view

    @property
    def is_template(self) -> bool:
        return self.wanted.kind == "ResourceClaimTemplate"

    def requests(self) -> Iterator[DeviceRequest]:
        if self.source is None:
            return
        path = ("spec", "spec", "devices", "requests") if self.is_template else ("spec", "devices", "requests")
        for index, request in enumerate(list_at(self.source.body, *path)):
            yield _device_request(request, (*path, index))


def pod_claims(view: ClusterView, pods: PodSet, namespace: str) -> Iterator[PodClaim]:
    for index, claim in enumerate(pods.spec.get("resourceClaims") or ()):
        for field, kind in CLAIM_KINDS.items():
            if claim.get(field):
                wanted = Identity(_GROUP, kind, namespace, claim[field])
                path = (*pods.path, "spec", "resourceClaims", index, field)
                yield PodClaim(claim.get("name"), path, wanted, view.find(wanted))


def _device_request(request: Json, path: Path) -> DeviceRequest:
    if "firstAvailable" in request:
        return DeviceRequest((*path, "firstAvailable"), None, None, False)
    if "exactly" in request:  # before v1beta2, the same fields stand in the request itself
        request, path = request["exactly"], (*path, "exactly")
    count = None if request.get("allocationMode") == "All" else request.get("count") or 1
    return DeviceRequest(path, request.get("deviceClassName"), count, bool(request.get("adminAccess")))
