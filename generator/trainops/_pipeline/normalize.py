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
from trainops._project.placement import are_placed_apart

if TYPE_CHECKING:
    from trainops._schema.catalog import Schemas

# What `kubectl get -o yaml` adds. Applying these fails, or makes Argo CD disown the object.
_SERVER_METADATA = ("uid", "resourceVersion", "generation", "creationTimestamp", "managedFields", "selfLink")
_SERVER_ANNOTATIONS = ("kubectl.kubernetes.io/last-applied-configuration", "argocd.argoproj.io/tracking-id")


def edited(original: Resource, edit: Callable[[Json], Json]) -> Resource:
    """The object after one more step, which is replayed with the rest when it is traced."""
    body = edit(original.body)
    if body is original.body:
        return original
    return resource(body, cache(lambda: edit(original.trace())))


def normalize(original: Resource, schemas: Schemas, namespace: str) -> Resource:
    namespaced = schemas.is_namespaced(original.group, original.kind)

    def edit(body: Json) -> Json:
        body = _without_server_fields(body, is_known_kind=namespaced is not None)
        return _in_namespace(body, namespaced, namespace)

    return edited(original, edit)


def repeated(resources: Iterable[Resource], severity: Severity) -> Iterator[Fault]:
    """Objects that turn out to be one and the same, once they are normalized."""
    seen: dict[Identity, Resource] = {}
    for current in resources:
        first = seen.setdefault(current.identity, current)
        if first is current or "name" not in map_at(current.body, "metadata"):
            continue
        if are_placed_apart(first.body, current.body):
            continue
        position = first.position()
        message = f"{current.kind} `{current.name}` is also defined in {position.file if position else ''}"
        yield Fault(message, "rename or remove one", current, ("metadata", "name"), "duplicate-object", None, severity)


def with_canonical_quantities(original: Resource) -> Resource:
    """Respells `4000m` as `4` in `resourcesPerNode`, and leaves numbers alone.

    Frozen: `rerun` hashes the result, so any change here would restart jobs. `stored_jobs` does the rest, later.
    """

    def respell(body: Json) -> Json:
        for side in ("requests", "limits"):
            path = ("spec", "trainer", "resourcesPerNode", side)
            for name, amount in map_at(body, *path).items():
                quantity = parse_quantity(amount) if isinstance(amount, str) else None
                if quantity is not None and str(quantity) != amount:
                    body = put(body, (*path, name), derive(str(quantity), amount))
        return body

    return edited(original, respell) if original.kind == "TrainJob" else original


def _in_namespace(body: Json, namespaced: bool | None, namespace: str) -> Json:
    """`namespaced` is None for a kind that is not known."""
    metadata = body.get("metadata")
    if not isinstance(metadata, dict):
        return body
    if namespaced is False and "namespace" in metadata:
        return body | {"metadata": without(metadata, "namespace")}
    if namespaced and metadata.get("namespace") in (None, ""):
        return body | {"metadata": without(metadata, "namespace") | {"namespace": namespace}}
    return body


def _without_server_fields(body: Json, is_known_kind: bool) -> Json:
    metadata = map_at(body, "metadata")
    is_exported = not metadata.keys().isdisjoint(_SERVER_METADATA)
    if is_exported:
        body = put(body, ("metadata",), without(metadata, *_SERVER_METADATA))
    if "status" in body and (is_known_kind or is_exported):
        body = without(body, "status")
    if is_exported and body.get("kind") == "TrainJob":
        body = _without_patch_times(body)
    return _without_server_annotations(body)


def _without_server_annotations(body: Json) -> Json:
    annotations = map_at(body, "metadata", "annotations")
    if annotations.keys().isdisjoint(_SERVER_ANNOTATIONS):
        return body
    if kept := without(annotations, *_SERVER_ANNOTATIONS):
        return body | {"metadata": body["metadata"] | {"annotations": kept}}
    return body | {"metadata": without(body["metadata"], "annotations")}


def _without_patch_times(job: Json) -> Json:
    for index, patch in enumerate(list_at(job, "spec", "runtimePatches")):
        if isinstance(patch, dict) and "time" in patch:
            job = put(job, ("spec", "runtimePatches", index), without(patch, "time"))
    return job
