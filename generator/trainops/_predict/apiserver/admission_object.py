"""An object as the API server shows it to a policy: decoded, defaulted, and past the admission plugins that edit it."""

from __future__ import annotations

from typing import NamedTuple

from trainops._cel.values import partly_known
from trainops._documents.paths import Json, map_at
from trainops._documents.resources import Resource
from trainops._k8s.selectors import NAME_LABEL
from trainops._predict.apiserver.defaults import set_defaults
from trainops._predict.apiserver.encoding import RoundTrip
from trainops._predict.apiserver.pod_plugins import admitted_pod
from trainops._predict.model.admission_context import AdmissionContext
from trainops._schema.defaults import with_defaults


class _Owner(NamedTuple):
    api_version: str
    kind: str
    name_label: str  # the label of the owned object that names it


_OWNERS = {
    "Pod": _Owner("batch/v1", "Job", "batch.kubernetes.io/job-name"),
    "Job": _Owner("jobset.x-k8s.io/v1alpha2", "JobSet", "jobset.sigs.k8s.io/jobset-name"),
}
_ASSIGNED_BY_SERVER = ("uid", "creationTimestamp", "resourceVersion", "generation", "managedFields")
_decoded = RoundTrip(drops_unknown=True, set_defaults=set_defaults)


def shown(resource: Resource, namespace: str, context: AdmissionContext) -> Json:
    """The value of `object` in a policy's expressions."""
    body = resource.body
    kind = context.schemas.kind(f"{body.get('apiVersion')}", resource.kind)
    if kind and kind.custom:
        body = with_defaults(kind, body)
    elif kind:
        body = _decoded(kind.root, body)
        if resource.group_kind == ("", "Pod"):
            body = admitted_pod(body, namespace, context)
    return body | {"metadata": shown_metadata(resource, namespace, context.predicted)}


def shown_metadata(resource: Resource, namespace: str, predicted: bool = False) -> Json:
    """`predicted` says that a controller will create the object, and so may give it an owner."""
    given = map_at(resource.body, "metadata")
    metadata = {key: value for key, value in given.items() if value and key != "namespace"}
    if namespace:
        metadata["namespace"] = namespace
    if "name" not in metadata and "generateName" in metadata:
        metadata["name"] = f"{resource.name[:58]}xxxxx"  # the server draws five characters
    if labels := _labels(resource):
        metadata["labels"] = labels
    if not predicted:
        return partly_known(metadata, _ASSIGNED_BY_SERVER, "metadata")
    if reference := _owner_reference(resource):
        metadata.setdefault("ownerReferences", [reference])
    return partly_known(metadata, (*_ASSIGNED_BY_SERVER, "ownerReferences"), "metadata")


def _labels(resource: Resource) -> Json:
    if resource.group_kind == ("", "Namespace"):
        return resource.labels | {NAME_LABEL: resource.name}
    if resource.group_kind == ("batch", "Job") and not resource.labels:
        return map_at(resource.spec, "template", "metadata", "labels")  # it shares those of its pods
    return resource.labels


def _owner_reference(resource: Resource) -> Json | None:
    owner = _OWNERS.get(resource.kind)
    if owner is None or owner.name_label not in resource.labels:
        return None
    reference = {
        "apiVersion": owner.api_version,
        "kind": owner.kind,
        "name": resource.labels[owner.name_label],
        "controller": True,
        "blockOwnerDeletion": True,
    }
    return partly_known(reference, ("uid",), "metadata.ownerReferences[0]")
