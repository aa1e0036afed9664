"""What a cluster holds that the project does not make: objects, names and CRDs."""

from __future__ import annotations

from collections.abc import Collection as Among
from collections.abc import Iterator
from typing import Any, NamedTuple

from trainops._documents.paths import Json, dig, list_at, map_at, without
from trainops._live.cluster.client import METADATA, TABLE, WHOLE, Collection, Forbidden, Server, side_by_side
from trainops._live.cluster.releases import KUEUE, TRAINER

EVERYWHERE = "*"


class Wanted(NamedTuple):
    group: str
    kind: str
    form: str  # WHOLE if checks read the content; else only the name is kept
    needed_for: str


_QUEUES, _RUNTIMES = "queues and their quotas", "the pods of jobs on such runtimes"
WANTED = (
    Wanted("", "Namespace", WHOLE, "namespaces' labels"),
    Wanted(TRAINER, "ClusterTrainingRuntime", WHOLE, _RUNTIMES),
    Wanted(TRAINER, "TrainingRuntime", WHOLE, _RUNTIMES),
    *(Wanted(KUEUE, kind, WHOLE, _QUEUES) for kind in ("ClusterQueue", "LocalQueue", "ResourceFlavor", "Cohort")),
    *(Wanted(KUEUE, kind, WHOLE, _QUEUES) for kind in ("Topology", "AdmissionCheck", "WorkloadPriorityClass")),
    Wanted("", "ResourceQuota", WHOLE, "fit to quotas"),
    Wanted("", "LimitRange", WHOLE, "default requests and their limits"),
    *(
        Wanted(group, kind, form, f"references to a {kind}")
        for group, kind, form in (
            ("scheduling.k8s.io", "PriorityClass", WHOLE),
            ("node.k8s.io", "RuntimeClass", WHOLE),
            ("storage.k8s.io", "StorageClass", METADATA),
            ("", "ServiceAccount", METADATA),
            ("", "ConfigMap", METADATA),
            ("", "PersistentVolumeClaim", METADATA),
            ("resource.k8s.io", "ResourceClaim", METADATA),
            ("resource.k8s.io", "ResourceClaimTemplate", METADATA),
            ("pipelines.kubeflow.org", "Pipeline", METADATA),
            # Even a Secret's metadata may hold its data, in the annotation that `kubectl apply` leaves.
            ("", "Secret", TABLE),
        )
    ),
)
_BUILT_IN = (("ServiceAccount", "default"), ("ConfigMap", "kube-root-ca.crt"))
_SHORT_LIVED_OWNERS = ("TrainJob", "Job", "Pod", "Workflow", "MPIJob", "Suggestion", "Trial")
_SECRETS = {"includeObject": "None", "fieldSelector": "type!=helm.sh/release.v1"}


class Listing(NamedTuple):
    wanted: Wanted
    entries: list[Json]  # as an `existing` file has them
    forbidden: list[str]  # the namespaces that could not be listed; EVERYWHERE for a cluster-scoped kind


def place_of(entry: Json) -> tuple[str, str, str]:
    """The kind, namespace and name of a whole object or of a name."""
    holder = entry.get("metadata", entry)
    return entry["kind"], holder.get("namespace", ""), holder["name"]


def listings(server: Server, namespaces: Among[str]) -> Iterator[Listing]:
    for wanted in WANTED:
        if collection := server.preferred(wanted.group, wanted.kind):
            yield _listing(server, wanted, collection, namespaces)


def _listing(server: Server, wanted: Wanted, collection: Collection, namespaces: Among[str]) -> Listing:
    def listed(namespace: str) -> list[Json] | None:
        try:
            if wanted.form == TABLE:
                names = (row["cells"][0] for row in server.items(collection.path(namespace), TABLE, **_SECRETS))
                lasting = (name for name in names if not name.endswith(("-mpi-ssh-auth", "-flux-curve")))
                return [{"metadata": {"namespace": namespace, "name": name}} for name in lasting]
            return server.items(collection.path(namespace), wanted.form)
        except Forbidden:
            return None

    if collection.namespaced and not namespaces:
        return Listing(wanted, [], [])
    # A table does not say which namespace a row is of.
    found = {EVERYWHERE: None if wanted.form == TABLE else listed("")}
    if found[EVERYWHERE] is None and collection.namespaced:
        found = dict(zip(sorted(namespaces), side_by_side(listed, sorted(namespaces)), strict=True))
    items = (item for each in found.values() for item in each or () if _matters(wanted, item, namespaces))
    entries = [_entry(wanted, collection, item) for item in items]
    return Listing(wanted, entries, [namespace for namespace, each in found.items() if each is None])


def _matters(wanted: Wanted, item: Json, namespaces: Among[str]) -> bool:
    metadata = item["metadata"]
    home = metadata["name"] if wanted.kind == "Namespace" else metadata.get("namespace")
    return not (
        (home and home not in namespaces)
        or (wanted.kind, metadata["name"]) in _BUILT_IN
        or (wanted.kind == "PriorityClass" and metadata["name"].startswith("system-"))
        or any(owner.get("kind") in _SHORT_LIVED_OWNERS for owner in list_at(metadata, "ownerReferences"))
    )


def _entry(wanted: Wanted, collection: Collection, item: Json) -> Json:
    """Without status, annotations and all else that changes by itself."""
    names = {key: item["metadata"][key] for key in ("namespace", "name") if key in item["metadata"]}
    if wanted.form != WHOLE:
        return {"kind": wanted.kind, **names}
    metadata = names | ({"labels": labels} if (labels := map_at(item, "metadata", "labels")) else {})
    content = without(item, "status", *(["spec"] if wanted.kind == "Namespace" else []))
    return content | {"apiVersion": collection.api_version, "kind": wanted.kind, "metadata": metadata}


def crd_name(server: Server, group: str, kind: str) -> str | None:
    """What the kind's CRD would be called. None if it is not served, or cannot have one."""
    collection = server.preferred(group, kind) if "." in group else None
    return collection and f"{collection.plural}.{group}"


def read_crd(server: Server, name: str) -> Json | None:
    """All that checking needs of it. Raises Forbidden."""
    if (crd := server.read(f"/apis/apiextensions.k8s.io/v1/customresourcedefinitions/{name}")) is None:
        return None
    versions = [
        without(each, "additionalPrinterColumns")
        | {"schema": {"openAPIV3Schema": _undescribed(dig(each, "schema", "openAPIV3Schema") or {"type": "object"})}}
        for each in list_at(crd, "spec", "versions")
    ]
    spec = without(crd["spec"], "conversion") | {"versions": versions}
    return {"apiVersion": crd["apiVersion"], "kind": crd["kind"], "metadata": {"name": name}, "spec": spec}


def _undescribed(schema: Any) -> Any:
    """Descriptions are most of a CRD, and it is parsed on every run. A field may itself be called `description`."""
    if not isinstance(schema, dict):
        return schema
    inner = {key: _undescribed(schema[key]) for key in ("items", "additionalProperties") if key in schema}
    if "properties" in schema:
        inner["properties"] = {name: _undescribed(each) for name, each in schema["properties"].items()}
    return without(schema, "description") | inner
