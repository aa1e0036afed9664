"""What a cluster holds that the project does not make: objects, names and CRDs."""

from __future__ import annotations

from collections.abc import Iterator, Set
from typing import Any, NamedTuple

from trainops._documents.paths import Json, dig, list_at, map_at, without
from trainops._k8s.kinds import KUEUE, PIPELINES, TRAINER
from trainops._live.cluster.client import METADATA, TABLE, WHOLE, Collection, Forbidden, Server, side_by_side

EVERYWHERE = "*"


class Wanted(NamedTuple):
    group: str
    kind: str
    form: str  # WHOLE if checks read the content; else only the name is kept
    needed_for: str


def _referenced(group: str, kind: str, form: str) -> Wanted:
    return Wanted(group, kind, form, f"references to a {kind}")


_QUEUES = "queues and their quotas"
_RUNTIMES = "the pods of jobs on such runtimes"
WANTED = (
    Wanted("", "Namespace", WHOLE, "namespaces' labels"),
    Wanted(TRAINER, "ClusterTrainingRuntime", WHOLE, _RUNTIMES),
    Wanted(TRAINER, "TrainingRuntime", WHOLE, _RUNTIMES),
    Wanted(KUEUE, "ClusterQueue", WHOLE, _QUEUES),
    Wanted(KUEUE, "LocalQueue", WHOLE, _QUEUES),
    Wanted(KUEUE, "ResourceFlavor", WHOLE, _QUEUES),
    Wanted(KUEUE, "Cohort", WHOLE, _QUEUES),
    Wanted(KUEUE, "Topology", WHOLE, _QUEUES),
    Wanted(KUEUE, "AdmissionCheck", WHOLE, _QUEUES),
    Wanted(KUEUE, "WorkloadPriorityClass", WHOLE, _QUEUES),
    Wanted("", "ResourceQuota", WHOLE, "fit to quotas"),
    Wanted("", "LimitRange", WHOLE, "default requests and their limits"),
    _referenced("scheduling.k8s.io", "PriorityClass", WHOLE),
    _referenced("node.k8s.io", "RuntimeClass", WHOLE),
    _referenced("storage.k8s.io", "StorageClass", METADATA),
    _referenced("", "ServiceAccount", METADATA),
    _referenced("", "ConfigMap", METADATA),
    _referenced("", "PersistentVolumeClaim", METADATA),
    _referenced("resource.k8s.io", "ResourceClaim", METADATA),
    _referenced("resource.k8s.io", "ResourceClaimTemplate", METADATA),
    _referenced(PIPELINES, "Pipeline", METADATA),
    # Even a Secret's metadata may hold its data, in the annotation that `kubectl apply` leaves.
    _referenced("", "Secret", TABLE),
)
_BUILT_IN = (("ServiceAccount", "default"), ("ConfigMap", "kube-root-ca.crt"))
_SHORT_LIVED_OWNERS = ("TrainJob", "Job", "Pod", "Workflow", "MPIJob", "Suggestion", "Trial")
_SHORT_LIVED_SECRETS = ("-mpi-ssh-auth", "-flux-curve")  # a table shows no owners, so these go by name
_SECRETS = {"includeObject": "None", "fieldSelector": "type!=helm.sh/release.v1"}


class Listing(NamedTuple):
    wanted: Wanted
    entries: list[Json]  # as an `existing` file has them
    forbidden: list[str]  # the namespaces that could not be listed; EVERYWHERE for a cluster-scoped kind


class Place(NamedTuple):
    kind: str
    namespace: str
    name: str


def place_of(entry: Json) -> Place:
    """An entry is a whole object, or only a name."""
    holder = entry.get("metadata", entry)
    return Place(entry["kind"], holder.get("namespace", ""), holder["name"])


def listings(server: Server, namespaces: Set[str]) -> Iterator[Listing]:
    for wanted in WANTED:
        collection = server.preferred(wanted.group, wanted.kind)
        if collection:
            yield _listing(server, wanted, collection, namespaces)


def _listing(server: Server, wanted: Wanted, collection: Collection, namespaces: Set[str]) -> Listing:
    if collection.namespaced and not namespaces:
        return Listing(wanted, [], [])
    entries = []
    forbidden = []
    for namespace, items in _items_by_namespace(server, wanted, collection, sorted(namespaces)).items():
        if items is None:
            forbidden.append(namespace)
        else:
            entries += [_entry(wanted, collection, item) for item in items if _matters(wanted, item, namespaces)]
    return Listing(wanted, entries, forbidden)


def _items_by_namespace(
    server: Server, wanted: Wanted, collection: Collection, namespaces: list[str]
) -> dict[str, list[Json] | None]:
    """One list for the whole cluster if the user may have it, or else one for each namespace. None if forbidden."""

    def items_in(namespace: str) -> list[Json] | None:
        try:
            if wanted.form == TABLE:
                return _secret_names(server, collection, namespace)
            return server.items(collection.path(namespace), wanted.form)
        except Forbidden:
            return None

    if wanted.form != TABLE:  # a table does not say which namespace a row is of
        everything = items_in("")
        if everything is not None or not collection.namespaced:
            return {EVERYWHERE: everything}
    return dict(zip(namespaces, side_by_side(items_in, namespaces), strict=True))


def _secret_names(server: Server, collection: Collection, namespace: str) -> list[Json]:
    names = [row["cells"][0] for row in server.items(collection.path(namespace), TABLE, **_SECRETS)]
    lasting = [name for name in names if not name.endswith(_SHORT_LIVED_SECRETS)]
    return [{"metadata": {"namespace": namespace, "name": name}} for name in lasting]


def _matters(wanted: Wanted, item: Json, namespaces: Set[str]) -> bool:
    metadata = item["metadata"]
    name = metadata["name"]
    namespace = name if wanted.kind == "Namespace" else metadata.get("namespace")
    if namespace and namespace not in namespaces:
        return False
    if (wanted.kind, name) in _BUILT_IN:
        return False
    if wanted.kind == "PriorityClass" and name.startswith("system-"):
        return False
    return not any(owner.get("kind") in _SHORT_LIVED_OWNERS for owner in list_at(metadata, "ownerReferences"))


def _entry(wanted: Wanted, collection: Collection, item: Json) -> Json:
    """Without status, annotations and all else that changes by itself."""
    metadata = {key: item["metadata"][key] for key in ("namespace", "name") if key in item["metadata"]}
    if wanted.form != WHOLE:
        return {"kind": wanted.kind, **metadata}
    labels = map_at(item, "metadata", "labels")
    if labels:
        metadata["labels"] = labels
    content = without(item, "status")
    if wanted.kind == "Namespace":
        content = without(content, "spec")
    return content | {"apiVersion": collection.api_version, "kind": wanted.kind, "metadata": metadata}


def crd_name(server: Server, group: str, kind: str) -> str | None:
    """What the kind's CRD would be called. None if it is not served, or cannot have one."""
    if "." not in group:
        return None
    collection = server.preferred(group, kind)
    return collection and f"{collection.plural}.{group}"


def read_crd(server: Server, name: str) -> Json | None:
    """All that checking needs of it. Raises Forbidden."""
    crd = server.read(f"/apis/apiextensions.k8s.io/v1/customresourcedefinitions/{name}")
    if crd is None:
        return None
    versions = []
    for version in list_at(crd, "spec", "versions"):
        schema = _without_descriptions(dig(version, "schema", "openAPIV3Schema") or {"type": "object"})
        versions.append(without(version, "additionalPrinterColumns") | {"schema": {"openAPIV3Schema": schema}})
    spec = without(crd["spec"], "conversion") | {"versions": versions}
    return {"apiVersion": crd["apiVersion"], "kind": crd["kind"], "metadata": {"name": name}, "spec": spec}


def _without_descriptions(schema: Any) -> Any:
    """Descriptions are most of a CRD, and it is parsed on every run. A field may itself be called `description`."""
    if not isinstance(schema, dict):
        return schema
    inner = {key: _without_descriptions(schema[key]) for key in ("items", "additionalProperties") if key in schema}
    if "properties" in schema:
        inner["properties"] = {name: _without_descriptions(field) for name, field in schema["properties"].items()}
    return without(schema, "description") | inner
