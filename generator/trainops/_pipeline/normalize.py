"""Makes an object what it will be on the cluster: in a namespace if its kind has one, and free of server-set fields."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from functools import cache
from typing import TYPE_CHECKING

from trainops._documents.origins import derive
from trainops._documents.paths import Json, list_at, map_at, put, without
from trainops._documents.resources import Fault, Identity, Resource, resource
from trainops._findings import Severity
from trainops._k8s.quantities import parse_quantity

if TYPE_CHECKING:
    from trainops._schema.catalog import Schemas

# What `kubectl get -o yaml` adds. Applying these fails, or makes Argo CD disown the object.
_SERVER_METADATA = ("uid", "resourceVersion", "generation", "creationTimestamp", "managedFields", "selfLink")
_SERVER_ANNOTATIONS = ("kubectl.kubernetes.io/last-applied-configuration", "argocd.argoproj.io/tracking-id")


def edited(original: Resource, edit: Callable[[Json], Json]) -> Resource:
    """The object after one more step, which is replayed with the rest when it is traced."""
    body = edit(original.body)
    return original if body is original.body else resource(body, cache(lambda: edit(original.trace())))


def settle(original: Resource, schemas: Schemas, namespace: str) -> Resource:
    namespaced = schemas.is_namespaced(original.group, original.kind)
    return edited(original, lambda body: _placed(_as_written(body, namespaced is not None), namespaced, namespace))


def repeated(resources: Iterable[Resource], severity: Severity) -> Iterator[Fault]:
    """Objects that are one and the same, once settled."""
    seen: dict[Identity, Resource] = {}
    for each in resources:
        first = seen.setdefault(each.identity, each)
        if first is not each and "name" in map_at(each.body, "metadata"):
            message = f"{each.kind} `{each.name}` is also defined in {(first.position() or ('',))[0]}"
            yield Fault(
                message, "rename or remove one", each, ("metadata", "name"), "duplicate-object", severity=severity
            )


def with_canonical_quantities(original: Resource) -> Resource:
    """Trainer's webhook may store `4000m` as `4`, and Argo CD would then see a difference for ever."""

    def respell(body: Json) -> Json:
        for side in ("requests", "limits"):
            path = ("spec", "trainer", "resourcesPerNode", side)
            for name, amount in map_at(body, *path).items():
                if isinstance(amount, str) and (quantity := parse_quantity(amount)) and str(quantity) != amount:
                    body = put(body, (*path, name), derive(str(quantity), amount))
        return body

    return edited(original, respell) if original.kind == "TrainJob" else original


def _placed(body: Json, namespaced: bool | None, namespace: str) -> Json:
    metadata = body.get("metadata")
    if not isinstance(metadata, dict):
        return body
    if namespaced is False:
        return {**body, "metadata": without(metadata, "namespace")} if "namespace" in metadata else body
    if namespaced and metadata.get("namespace") in (None, ""):
        return {**body, "metadata": {**without(metadata, "namespace"), "namespace": namespace}}
    return body


def _as_written(body: Json, known_kind: bool) -> Json:
    metadata = map_at(body, "metadata")
    exported = not metadata.keys().isdisjoint(_SERVER_METADATA)
    if exported:
        body = put(body, ("metadata",), without(metadata, *_SERVER_METADATA))
    if "status" in body and (known_kind or exported):
        body = without(body, "status")
    annotations = map_at(metadata, "annotations")
    if not annotations.keys().isdisjoint(_SERVER_ANNOTATIONS):
        kept = without(annotations, *_SERVER_ANNOTATIONS)
        rest = without(body["metadata"], "annotations")
        body = {**body, "metadata": {**body["metadata"], "annotations": kept} if kept else rest}
    if exported and body.get("kind") == "TrainJob" and (patches := list_at(body, "spec", "runtimePatches")):
        unstamped = [without(patch, "time") if isinstance(patch, dict) else patch for patch in patches]
        body = put(body, ("spec", "runtimePatches"), unstamped)
    return body
