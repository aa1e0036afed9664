"""Which lists of an object merge, and by which keys."""

from __future__ import annotations

from functools import cache
from typing import NamedTuple

from trainops._compose.build import Build
from trainops._compose.builtin_kinds import POD_TEMPLATES
from trainops._compose.field_specs import Steps, split
from trainops._compose.objects import text_of
from trainops._documents.paths import Json
from trainops._k8s.kinds import ADMISSION, RBAC
from trainops._schema.nodes import Node


class Layout(NamedTuple):
    node: Node | None  # None: nothing is known, and every list is replaced
    native: bool = False  # a custom kind with a schema: merged our way, not kustomize's


# kustomize merges by the schema of Kubernetes 1.21, so kinds and lists that came later are replaced.
_KINDS_OF_1_21 = {
    "v1": "Binding ConfigMap Endpoints LimitRange Namespace Node PersistentVolume PersistentVolumeClaim Pod "
    "PodTemplate ReplicationController ResourceQuota Secret Service ServiceAccount",
    "apps/v1": "ControllerRevision DaemonSet Deployment ReplicaSet StatefulSet",
    "batch/v1": "CronJob Job",
    "batch/v1beta1": "CronJob",
    "extensions/v1beta1": "Ingress",
    "policy/v1": "PodDisruptionBudget",
    "policy/v1beta1": "PodDisruptionBudget PodSecurityPolicy",
    **{f"autoscaling/{version}": "HorizontalPodAutoscaler" for version in ("v1", "v2beta1", "v2beta2")},
    **{
        f"{group}/{version}": kinds
        for version in ("v1", "v1beta1")
        for group, kinds in {
            ADMISSION: "MutatingWebhookConfiguration ValidatingWebhookConfiguration",
            RBAC: "ClusterRole ClusterRoleBinding Role RoleBinding",
            "apiextensions.k8s.io": "CustomResourceDefinition",
            "apiregistration.k8s.io": "APIService",
            "coordination.k8s.io": "Lease",
            "discovery.k8s.io": "EndpointSlice",
            "networking.k8s.io": "Ingress IngressClass NetworkPolicy",
            "node.k8s.io": "RuntimeClass",
            "scheduling.k8s.io": "PriorityClass",
            "storage.k8s.io": "CSIDriver CSINode StorageClass VolumeAttachment",
        }.items()
    },
}
_IN_METADATA = {"finalizers": (), "ownerReferences": ("uid",)}
_IN_CONTAINERS = {
    "env": ("name",),
    "ports": ("containerPort", "protocol"),
    "volumeMounts": ("mountPath",),
    "volumeDevices": ("devicePath",),
}
_IN_PODS = {
    **dict.fromkeys(("containers", "initContainers", "ephemeralContainers", "volumes", "imagePullSecrets"), ("name",)),
    "hostAliases": ("ip",),
    "topologySpreadConstraints": ("topologyKey", "whenUnsatisfiable"),
    **{
        f"{containers}/{name}": keys
        for containers in ("containers", "initContainers", "ephemeralContainers")
        for name, keys in _IN_CONTAINERS.items()
        if (containers, name) != ("ephemeralContainers", "ports")
    },
}
_IN_KINDS: dict[str, dict[str, tuple[str, ...]]] = {
    "Service": {"spec/ports": ("port", "protocol")},
    "ServiceAccount": {"secrets": ("name",)},
    "Node": {"spec/podCIDRs": ()},
    "CSINode": {"spec/drivers": ("name",)},
    "MutatingWebhookConfiguration": {"webhooks": ("name",)},
    "ValidatingWebhookConfiguration": {"webhooks": ("name",)},
}


def layout_of(build: Build, body: Json) -> Layout:
    api_version, kind = text_of(body.get("apiVersion")), text_of(body.get("kind"))
    is_built_in = kind in _KINDS_OF_1_21.get(api_version, "").split()
    if not is_built_in and (schema := build.schemas.kind(api_version, kind)) and schema.custom:
        return Layout(schema.root, native=True)
    if build.openapi:
        return Layout(build.openapi.node(api_version, kind))
    if is_built_in:
        return Layout(_built_in(kind))
    return Layout(None)


def child_of(node: Node | None, key: str) -> Node | None:
    if node is None:
        return None
    return node.child(key)


def merge_keys_of(node: Node) -> tuple[str, ...]:
    """The fields that tell the items of a list apart. A list of scalars has none."""
    if node.list_keys:
        return node.list_keys
    if node.patch_key:
        return (node.patch_key,)
    return ()


@cache
def _built_in(kind: str) -> Node:
    lists = {"status/conditions": ("type",), **_IN_KINDS.get(kind, {})}
    template = POD_TEMPLATES.get(kind)
    for holder in {"", template or ""}:
        lists |= {f"{holder}metadata/{name}": keys for name, keys in _IN_METADATA.items()}
    if template is not None:
        lists |= {f"{template}spec/{name}": keys for name, keys in _IN_PODS.items()}
    return _node({split(path): keys for path, keys in lists.items()})


def _node(lists: dict[Steps, tuple[str, ...]]) -> Node:
    """A schema that knows only these lists, given by their paths from it, and their merge keys."""

    def fields() -> dict[str, Node]:
        by_field: dict[str, dict[Steps, tuple[str, ...]]] = {}
        for steps, keys in lists.items():
            if steps:
                by_field.setdefault(steps[0], {})[steps[1:]] = keys
        return {name: _node(inner) for name, inner in by_field.items()}

    node = Node("object", fields=fields)
    if () in lists:
        return Node("array", items=node, list_keys=lists[()], patch_merges=True)
    return node
