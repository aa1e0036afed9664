"""Annotations that keep Argo CD from deleting data because of one wrong commit."""

from __future__ import annotations

from trainops._documents.origins import derive
from trainops._documents.paths import Json, put
from trainops._documents.resources import Resource
from trainops._k8s.argocd import COMPARE_OPTIONS, SYNC_OPTIONS, annotation_items, annotation_path

NAMESPACE = ("", "Namespace")
CLAIM = ("", "PersistentVolumeClaim")
HOLDS_DATA = (NAMESPACE, CLAIM)
_AWAITED = "trainops/awaited"  # read by health/persistentvolumeclaim.lua
_OWNER_ALLOWS_PRUNING = {"Prune=true", "Prune=confirm"}


def with_data_guards(resource: Resource) -> Json:
    """The body of a Namespace or a claim with our defaults, beside its owner's options. Any other body is unchanged."""
    body = resource.body
    if resource.group_kind not in HOLDS_DATA:
        return body
    if _OWNER_ALLOWS_PRUNING.isdisjoint(annotation_items(resource, SYNC_OPTIONS)):
        body = _with_option(body, resource, SYNC_OPTIONS, "Prune=false")
        # Without this, an object that is left behind keeps its Application OutOfSync.
        body = _with_option(body, resource, COMPARE_OPTIONS, "IgnoreExtraneous")
    if resource.group_kind == CLAIM and _AWAITED not in resource.annotations:
        # A claim that binds at its first pod would hold up a sync in which that pod's job was refused.
        body = put(body, annotation_path(_AWAITED), "false")
    return body


def _with_option(body: Json, resource: Resource, annotation: str, option: str) -> Json:
    options = annotation_items(resource, annotation)
    if option in options:
        return body
    merged = derive(",".join([*options, option]), resource.annotations.get(annotation))
    annotated: Json = put(body, annotation_path(annotation), merged)
    return annotated
