"""Which lists of an object merge, and by which keys."""

from __future__ import annotations

from functools import cache
from typing import NamedTuple

from trainops._compose.build import Build
from trainops._compose.builtin_kinds import ADMISSION, POD_TEMPLATES, RBAC
from trainops._compose.field_specs import split
from trainops._compose.objects import text_of
from trainops._documents.paths import Json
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
        f"{each}/{name}": keys
        for each in ("containers", "initContainers", "ephemeralContainers")
        for name, keys in _IN_CONTAINERS.items()
        if (each, name) != ("ephemeralContainers", "ports")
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
    return Layout(_built_in(kind) if is_built_in else None)


@cache
def _built_in(kind: str) -> Node:
    lists = {"status/conditions": ("type",), **_IN_KINDS.get(kind, {})}
    template = POD_TEMPLATES.get(kind)
    for holder in {"", template or ""}:
        lists |= {f"{holder}metadata/{name}": keys for name, keys in _IN_METADATA.items()}
    if template is not None:
        lists |= {f"{template}spec/{name}": keys for name, keys in _IN_PODS.items()}
    return _node({split(path): keys for path, keys in lists.items()})


def _node(lists: dict[tuple[str, ...], tuple[str, ...]]) -> Node:
    def fields() -> dict[str, Node]:
        names = {steps[0] for steps in lists if steps}
        return {name: _node({s[1:]: keys for s, keys in lists.items() if s[:1] == (name,)}) for name in names}

    holder = Node("object", fields=fields)
    return Node("array", items=holder, list_keys=lists[()], patch_merges=True) if () in lists else holder
