"""An object as the API server shows it to a policy: decoded, defaulted, and past the admission plugins that edit it."""

from __future__ import annotations

from typing import Any

from trainops._cel.values import partly_known
from trainops._documents.paths import Json, map_at
from trainops._documents.resources import Resource
from trainops._k8s.quantities import parse_quantity
from trainops._predict.model.admission_context import AdmissionContext
from trainops._schema.defaults import with_defaults
from trainops._schema.nodes import Node

NAME_LABEL = "kubernetes.io/metadata.name"

_ASSIGNED = ("uid", "creationTimestamp", "resourceVersion", "generation", "managedFields")
# The owner of a predicted object, and the label that names it.
_OWNERS = {
    "Pod": ("batch/v1", "Job", "batch.kubernetes.io/job-name"),
    "Job": ("jobset.x-k8s.io/v1alpha2", "JobSet", "jobset.sigs.k8s.io/jobset-name"),
}
# Go leaves an empty value out, unless it holds the field by pointer. Most flags and numbers it does, and few strings.
_LEFT_OUT_IF_ZERO = {
    "PodSpec": ("hostNetwork", "hostPID", "hostIPC"),
    "Container": ("stdin", "stdinOnce", "tty"),
    "ContainerPort": ("hostPort",),
    "VolumeMount": ("readOnly",),
    "PersistentVolumeClaimVolumeSource": ("readOnly",),
    "NFSVolumeSource": ("readOnly",),
    "Probe": ("initialDelaySeconds", "timeoutSeconds", "periodSeconds", "successThreshold", "failureThreshold"),
    "DeploymentSpec": ("paused", "minReadySeconds"),
    "StatefulSetSpec": ("minReadySeconds",),
    "DaemonSetSpec": ("minReadySeconds",),
    "ServiceSpec": ("publishNotReadyAddresses",),
    "ServicePort": ("nodePort", "targetPort"),
    "PriorityClass": ("globalDefault",),
}
_KEPT_IF_EMPTY = ("storageClassName", "volumeAttributesClassName", "apiGroup")
_MOST_REMEMBERED = 4096
_REMEMBERED_TYPES = ("PodSpec", "Container", "Volume")
# Documents are never mutated, and a thousand teams' pods share parts with one runtime.
_remembered: dict[tuple[int, int], tuple[Node, Json, Json]] = {}


def shown(resource: Resource, namespace: str, context: AdmissionContext) -> Json:
    body = resource.body
    kind = context.schemas.kind(f"{body.get('apiVersion')}", resource.kind)
    if kind and kind.custom:
        body = with_defaults(kind, body)
    elif kind:
        body = _decoded(kind.root, body)
        if (kind.group, kind.kind) == ("", "Pod"):
            from trainops._predict.apiserver.pod_plugins import admitted_pod

            body = admitted_pod(body, namespace, context)
    return body | {"metadata": shown_metadata(resource, namespace, context.predicted)}


def shown_metadata(resource: Resource, namespace: str, predicted: bool = False) -> Json:
    given = map_at(resource.body, "metadata")
    metadata = {key: value for key, value in given.items() if value and key != "namespace"}
    if namespace:
        metadata["namespace"] = namespace
    if "name" not in metadata and "generateName" in metadata:
        metadata["name"] = f"{resource.name[:58]}xxxxx"  # the server draws five characters
    if (resource.group, resource.kind) == ("", "Namespace"):
        metadata["labels"] = resource.labels | {NAME_LABEL: resource.name}
    elif (resource.group, resource.kind) == ("batch", "Job") and not resource.labels:
        # A Job without labels shares those of its pods.
        template = map_at(resource.spec, "template", "metadata", "labels")
        if template:
            metadata["labels"] = template
    if predicted and resource.kind in _OWNERS and "ownerReferences" not in metadata:
        api_version, kind, label = _OWNERS[resource.kind]
        if label in resource.labels:
            owner = {"apiVersion": api_version, "kind": kind, "name": resource.labels[label]}
            owner |= {"controller": True, "blockOwnerDeletion": True}
            metadata["ownerReferences"] = [partly_known(owner, ("uid",), "metadata.ownerReferences[0]")]
    return partly_known(metadata, (*_ASSIGNED, "ownerReferences") if predicted else _ASSIGNED, "metadata")


def _decoded(node: Node, value: Any) -> Any:
    """A value of a built-in kind, after its trip through a Go struct."""
    if node.type == "quantity":
        quantity = parse_quantity(value)
        return value if quantity is None else str(quantity)
    if isinstance(value, list) and node.items and not node.items.plain:
        return [_decoded(node.items, item) for item in value]
    if not isinstance(value, dict):
        return value
    if not node.fields:
        values = node.values
        return {key: _decoded(values, item) for key, item in value.items()} if values and not values.plain else value
    if node.name not in _REMEMBERED_TYPES:
        return _decoded_struct(node, value)
    key = (id(node), id(value))
    if key not in _remembered:
        if len(_remembered) >= _MOST_REMEMBERED:
            _remembered.clear()
        _remembered[key] = (node, value, _decoded_struct(node, value))  # holding them keeps their ids their own
    return _remembered[key][2]


def _decoded_struct(node: Node, value: Json) -> Json:
    from trainops._predict.apiserver.defaults import fill_in

    fields, struct = node.fields, {}
    for key, item in value.items():
        field = fields.get(key)
        if field is not None and (item or _is_kept(node, key, field, item)):
            struct[key] = item if field.plain else _decoded(field, item)
    fill_in(node.name, struct)
    return struct


def _is_kept(node: Node, key: str, field: Node, empty: Any) -> bool:
    if isinstance(empty, str):
        return key in _KEPT_IF_EMPTY
    if isinstance(empty, dict):
        return bool(field.fields)
    return isinstance(empty, int | float) and key not in _LEFT_OUT_IF_ZERO.get(node.name, ())
