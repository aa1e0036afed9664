"""Storage classes and secondary networks. A cluster's file need not list these, so only what is in view counts."""

from __future__ import annotations

import json
from collections.abc import Iterator

from trainops._documents.paths import Path, dig, list_at
from trainops._documents.resources import Fault, Identity, Resource
from trainops._findings import NotChecked
from trainops._k8s.pods import NETWORKS
from trainops._predict.model.cluster_view import ClusterView
from trainops._predict.model.workload import Workload
from trainops._rules.runtime_references import there_is_no
from trainops._text import did_you_mean, typo_of

_NETWORK = ("k8s.cni.cncf.io", "NetworkAttachmentDefinition")
_STORAGE_CLASS = ("storage.k8s.io", "StorageClass")


def absent_platform_objects(view: ClusterView, workload: Workload) -> Iterator[Fault | NotChecked]:
    for pods in workload.pod_sets:
        path = (*pods.path, "metadata", "annotations", NETWORKS)
        networks = dig(pods.template, "metadata", "annotations", NETWORKS)
        if networks and workload.namespace:
            for namespace, name in _networks(f"{networks}"):
                yield from _absence(view, Identity(*_NETWORK, namespace or workload.namespace, name), pods.holder, path)
        for index, volume in enumerate(list_at(pods.spec, "volumes")):
            if "ephemeral" in volume:
                spec = (*pods.path, "spec", "volumes", index, "ephemeral", "volumeClaimTemplate", "spec")
                yield from _absent_class(view, pods.holder, spec)
            elif name := dig(volume, "persistentVolumeClaim", "claimName"):
                claim = view.find(Identity("", "PersistentVolumeClaim", workload.namespace, name))
                if claim:
                    yield from _absent_class(view, claim, ("spec",))


def _absent_class(view: ClusterView, subject: Resource, spec: Path) -> Iterator[Fault | NotChecked]:
    path = (*spec, "storageClassName")
    name = dig(subject.body, *path)
    # A volume that was made by hand may carry the name of a class that does not exist.
    is_made_by_hand = any(volume.spec.get("storageClassName") == name for volume in view.all("", "PersistentVolume"))
    if name and not is_made_by_hand and not dig(subject.body, *spec, "volumeName"):
        yield from _absence(view, Identity(*_STORAGE_CLASS, "", name), subject, path)


def _absence(view: ClusterView, wanted: Identity, subject: Resource, path: Path) -> Iterator[Fault | NotChecked]:
    """An error only for what looks like a misspelling of a name that is known."""
    exists = view.exists(wanted)
    if exists:
        return
    names = view.names(wanted.group, wanted.kind, wanted.namespace)
    if exists is None or not (names or view.inventory.identities(wanted.group, wanted.kind)):
        yield NotChecked(f"{wanted.kind} {wanted.name}", "no overlay has that kind, and `existing` does not list it")
        return
    help = "add it to an overlay, or list it under the cluster's `existing`"
    if meant := typo_of(wanted.name, names):
        yield Fault(there_is_no(wanted), f"did you mean `{meant}`? If not, {help}", subject, path, outcome="stuck")
    else:
        yield Fault(there_is_no(wanted), did_you_mean(wanted.name, names, help), subject, path, severity="warning")


def _networks(annotation: str) -> Iterator[tuple[str, str]]:
    """Namespaces and names, from `namespace/name@interface, ...` or from a JSON list."""
    if not annotation.lstrip().startswith("["):
        for entry in filter(None, map(str.strip, annotation.split(","))):
            namespace, _, name = entry.partition("@")[0].rpartition("/")
            yield namespace, name
        return
    try:
        entries = json.loads(annotation)
    except (ValueError, RecursionError):
        return
    for entry in entries:
        if dig(entry, "name"):
            yield f"{entry.get('namespace') or ''}", f"{entry['name']}"
