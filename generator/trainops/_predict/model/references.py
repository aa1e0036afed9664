"""The objects that a pod needs by name."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, NamedTuple

from trainops._documents.paths import Json, Path, list_at
from trainops._documents.resources import Identity
from trainops._predict.model.workload import PodSet

_CLUSTER_SCOPED = {
    "priorityClassName": ("scheduling.k8s.io", "PriorityClass"),
    "runtimeClassName": ("node.k8s.io", "RuntimeClass"),
}
_ACCOUNT = ("serviceAccountName", "serviceAccount")  # the second is deprecated, and counts only by itself
_NAMING = frozenset((*_ACCOUNT, *_CLUSTER_SCOPED, "imagePullSecrets", "resourceClaims"))
CLAIM_KINDS = {"resourceClaimName": "ResourceClaim", "resourceClaimTemplateName": "ResourceClaimTemplate"}
_ENV_FROM = {"secretRef": "Secret", "configMapRef": "ConfigMap"}
_VALUE_FROM = {"secretKeyRef": "Secret", "configMapKeyRef": "ConfigMap"}
_FILES = {"secret": "Secret", "configMap": "ConfigMap"}


class Reference(NamedTuple):
    group: str
    kind: str
    name: str
    path: Path  # of the name
    keys: tuple[tuple[str, Path], ...] = ()  # that a Secret or ConfigMap must hold
    namespaced: bool = True
    needed: bool = True  # False: the pod may start without it

    def identity(self, namespace: str) -> Identity:
        """Of what a pod in this namespace would get."""
        return Identity(self.group, self.kind, namespace if self.namespaced else "", self.name)


def references(pods: PodSet) -> Iterator[Reference]:
    """All but those marked `optional`. Every pod of every run comes through here, and most name little."""
    spec = pods.spec
    if not _NAMING.isdisjoint(spec):
        yield from _of_pod(spec, (*pods.path, "spec"))
    for index, volume in enumerate(spec.get("volumes") or ()):
        if "emptyDir" not in volume:
            yield from _of_volume(pods, volume, (*pods.path, "spec", "volumes", index))
    for field in ("initContainers", "containers"):
        for position, container in enumerate(spec.get(field) or ()):
            path = (*pods.path, "spec", field, position)
            for index, source in enumerate(container.get("envFrom") or ()):
                yield from _of_source(source, _ENV_FROM, (*path, "envFrom", index))
            for index, variable in enumerate(container.get("env") or ()):
                source = variable.get("valueFrom")
                if source and not _VALUE_FROM.keys().isdisjoint(source):
                    yield from _of_source(source, _VALUE_FROM, (*path, "env", index, "valueFrom"))


def _of_pod(spec: Json, at: Path) -> Iterator[Reference]:
    for field in _ACCOUNT:
        if spec.get(field):
            yield Reference("", "ServiceAccount", spec[field], (*at, field))
            break
    for field, (group, kind) in _CLUSTER_SCOPED.items():
        if spec.get(field):
            yield Reference(group, kind, spec[field], (*at, field), namespaced=False)
    for index, secret in enumerate(spec.get("imagePullSecrets") or ()):
        yield Reference("", "Secret", secret.get("name"), (*at, "imagePullSecrets", index, "name"), needed=False)
    for index, claim in enumerate(spec.get("resourceClaims") or ()):
        for field, kind in CLAIM_KINDS.items():
            if field in claim:
                yield Reference("resource.k8s.io", kind, claim[field], (*at, "resourceClaims", index, field))


def _of_volume(pods: PodSet, volume: Json, path: Path) -> Iterator[Reference]:
    if claim := volume.get("persistentVolumeClaim"):
        name_path = (*path, "persistentVolumeClaim", "claimName")
        yield Reference("", "PersistentVolumeClaim", claim.get("claimName"), name_path)
        return
    # The scheduler waits for every claim, but the kubelet sets up only the volumes that a container mounts.
    if _is_mounted(pods.spec, volume.get("name")):
        yield from _of_source(volume, _FILES, path)
        for index, source in enumerate(list_at(volume, "projected", "sources")):
            yield from _of_source(source, _FILES, (*path, "projected", "sources", index))


def _is_mounted(spec: Json, name: str | None) -> bool:
    for field in ("containers", "initContainers"):
        for container in spec.get(field) or ():
            for mount in container.get("volumeMounts") or ():
                if mount.get("name") == name:
                    return True
    return False


def _of_source(source: Any, kinds: dict[str, str], path: Path) -> Iterator[Reference]:
    for field, kind in kinds.items():
        named = source and source.get(field)
        if not named or named.get("optional"):
            continue
        at = (*path, field)
        name_field = "secretName" if "secretName" in named else "name"
        yield Reference("", kind, named.get(name_field), (*at, name_field), tuple(_keys(named, at)))


def _keys(named: Json, path: Path) -> Iterator[tuple[str, Path]]:
    if named.get("key"):
        yield named["key"], (*path, "key")
    for index, item in enumerate(list_at(named, "items")):
        yield item.get("key"), (*path, "items", index, "key")
