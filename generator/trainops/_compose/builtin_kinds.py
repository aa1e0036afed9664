"""Where kustomize 5.8 looks in built-in kinds. Its gaps are kept, so that the objects come out the same."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cache

from trainops._compose.field_specs import Field, Reference, split
from trainops._k8s.kinds import ADMISSION, RBAC
from trainops._k8s.pods import CONTAINER_LISTS

POD_TEMPLATES = {
    "Pod": "",
    "PodTemplate": "template/",
    "CronJob": "spec/jobTemplate/spec/template/",
    **dict.fromkeys(
        ("Deployment", "ReplicaSet", "DaemonSet", "StatefulSet", "Job", "ReplicationController"), "spec/template/"
    ),
}
POD_REFERENCES = {
    "ConfigMap": (
        "volumes/configMap/name",
        "volumes/projected/sources/configMap/name",
        *(f"{containers}/env/valueFrom/configMapKeyRef/name" for containers in CONTAINER_LISTS),
        *(f"{containers}/envFrom/configMapRef/name" for containers in CONTAINER_LISTS),
    ),
    "Secret": (
        "volumes/secret/secretName",
        "volumes/projected/sources/secret/name",
        "imagePullSecrets/name",
        *(f"{containers}/env/valueFrom/secretKeyRef/name" for containers in CONTAINER_LISTS),
        *(f"{containers}/envFrom/secretRef/name" for containers in CONTAINER_LISTS),
    ),
    "ServiceAccount": ("serviceAccountName",),
    "PersistentVolumeClaim": ("volumes/persistentVolumeClaim/claimName",),
    "PriorityClass": ("priorityClassName",),
}
GROUPS = {
    "StorageClass": "storage.k8s.io",
    "PriorityClass": "scheduling.k8s.io",
    "Role": RBAC,
    "ClusterRole": RBAC,
    "ValidatingAdmissionPolicy": ADMISSION,
}

_SCALED = ("Deployment", "ReplicationController", "ReplicaSet", "StatefulSet")
_NGINX = "metadata/annotations/nginx.ingress.kubernetes.io\\/"
# By the kind that refers, then by the kind referred to.
_OTHER_REFERENCES: dict[str, dict[str, tuple[str, ...]]] = {
    "HorizontalPodAutoscaler": dict.fromkeys(_SCALED, ("spec/scaleTargetRef/name",)),
    "Node": {"ConfigMap": ("spec/configSource/configMap",)},
    "Role": dict.fromkeys(("ConfigMap", "Secret"), ("rules/resourceNames",)),
    "ClusterRole": dict.fromkeys(("ConfigMap", "PersistentVolume", "Secret"), ("rules/resourceNames",)),
    "RoleBinding": {"Role": ("roleRef/name",), "ClusterRole": ("roleRef/name",), "ServiceAccount": ("subjects",)},
    "ClusterRoleBinding": {"ClusterRole": ("roleRef/name",), "ServiceAccount": ("subjects",)},
    "Ingress": {
        "ConfigMap": (f"{_NGINX}fastcgi-params-configmap",),
        "Secret": (
            "spec/tls/secretName",
            "metadata/annotations/ingress.kubernetes.io\\/auth-secret",
            f"{_NGINX}auth-secret",
            f"{_NGINX}auth-tls-secret",
        ),
        "Service": (
            "spec/backend/serviceName",
            "spec/defaultBackend/service/name",
            "spec/rules/http/paths/backend/serviceName",
            "spec/rules/http/paths/backend/service/name",
        ),
    },
    "ServiceAccount": {"Secret": ("imagePullSecrets/name",)},
    "StorageClass": {
        "Secret": tuple(f"parameters/{key}" for key in ("secretName", "adminSecretName", "userSecretName", "secretRef"))
    },
    "Service": {"Secret": ("spec/template/spec/containers/env/valueFrom/secretKeyRef/name",)},  # Knative's
    "PersistentVolume": {"Secret": ("spec/azureFile/secretName",), "StorageClass": ("spec/storageClassName",)},
    "PersistentVolumeClaim": {"PersistentVolume": ("spec/volumeName",), "StorageClass": ("spec/storageClassName",)},
    "StatefulSet": {
        "Service": ("spec/serviceName",),
        "StorageClass": ("spec/volumeClaimTemplates/spec/storageClassName",),
    },
    "APIService": {"Service": ("spec/service/name",)},
    "ValidatingWebhookConfiguration": {"Service": ("webhooks/clientConfig/service",)},
    "MutatingWebhookConfiguration": {"Service": ("webhooks/clientConfig/service",)},
    "ValidatingAdmissionPolicyBinding": {"ValidatingAdmissionPolicy": ("spec/policyName",)},
}
_POD_REFERENCES_MISSED = {
    "ReplicationController": ("ConfigMap", "Secret"),
    **dict.fromkeys(("PodTemplate", "ReplicaSet"), ("ServiceAccount", "PersistentVolumeClaim", "PriorityClass")),
}


@cache
def references_in(kind: str) -> tuple[Reference, ...]:
    references = []
    for target, paths in _OTHER_REFERENCES.get(kind, {}).items():
        references += [_reference(target, path) for path in paths]
    if kind in POD_TEMPLATES:
        for target, paths in POD_REFERENCES.items():
            if target not in _POD_REFERENCES_MISSED.get(kind, ()):
                references += [_reference(target, f"{POD_TEMPLATES[kind]}spec/{path}") for path in paths]
    return tuple(references)


def _reference(target: str, path: str) -> Reference:
    reference = Reference(Field(split(path)), target, GROUPS.get(target, ""))
    if path == "roleRef/name":
        return reference._replace(default_kind="")  # only the `kind` beside it tells a Role from a ClusterRole
    return reference


def _field(kind: str, path: str, create: bool = True) -> Field:
    """`kind` reads `Kind`, `group/Kind` or `v1/Kind`."""
    qualifier, _, kind = kind.rpartition("/")
    if qualifier == "v1":
        return Field(split(path), create, kind, version="v1")
    return Field(split(path), create, kind, group=qualifier)


def _template_metadata(key: str, stateful_set: str) -> Iterator[Field]:
    for kind in ("v1/ReplicationController", "Deployment", "ReplicaSet", "DaemonSet", stateful_set, "batch/Job"):
        yield _field(kind, f"spec/template/metadata/{key}")
    yield _field("batch/CronJob", f"spec/jobTemplate/metadata/{key}")
    yield _field("batch/CronJob", f"spec/jobTemplate/spec/template/metadata/{key}")


def _template_labels() -> Iterator[Field]:
    yield _field("", "metadata/labels")
    yield from _template_metadata("labels", "apps/StatefulSet")
    yield _field("apps/StatefulSet", "spec/volumeClaimTemplates[]/metadata/labels")


def _common_labels() -> Iterator[Field]:
    yield from _template_labels()
    for kind in ("v1/Service", "v1/ReplicationController"):
        yield _field(kind, "spec/selector")
    for kind in ("Deployment", "ReplicaSet", "DaemonSet", "apps/StatefulSet"):
        yield _field(kind, "spec/selector/matchLabels")
    terms = (
        "preferredDuringSchedulingIgnoredDuringExecution/podAffinityTerm",
        "requiredDuringSchedulingIgnoredDuringExecution",
    )
    in_pods = [f"affinity/{side}/{term}" for side in ("podAffinity", "podAntiAffinity") for term in terms]
    selectors = [
        ("batch/Job", "spec/selector"),
        ("batch/CronJob", "spec/jobTemplate/spec/selector"),
        ("policy/PodDisruptionBudget", "spec/selector"),
        *(("networking.k8s.io/NetworkPolicy", f"spec/{at}podSelector") for at in ("", "ingress/from/", "egress/to/")),
        *(
            (kind, f"spec/template/spec/{at}/labelSelector")
            for kind in ("apps/Deployment", "apps/StatefulSet")
            for at in (*in_pods, "topologySpreadConstraints")
        ),
    ]
    for kind, path in selectors:
        yield _field(kind, f"{path}/matchLabels", create=False)


def _variables() -> Iterator[Field]:
    in_containers = ("args", "command", "env/value", "volumeMounts/mountPath")
    paths = [
        (kind, f"{POD_TEMPLATES[kind]}spec/{containers}/{path}")
        for kind in ("CronJob", "DaemonSet", "Deployment", "Job", "Pod", "ReplicaSet", "StatefulSet")
        for containers in CONTAINER_LISTS
        for path in in_containers
    ]
    paths += [
        (kind, f"{POD_TEMPLATES[kind]}spec/volumes/nfs/server")
        for kind in ("DaemonSet", "Deployment", "Job", "Pod", "ReplicaSet")
    ]
    paths += [("Ingress", f"spec/{path}") for path in ("rules/host", "tls/hosts", "tls/secretName")]
    paths += [("Service", "spec/ports/port"), ("Service", "spec/ports/targetPort")]
    paths += [("Deployment", "spec/template/metadata/annotations"), ("PersistentVolume", "spec/nfs/server")]
    paths += [("CronJob", "spec/jobTemplate/spec/template/volumes/nfs/server")]
    paths += [("StatefulSet", "spec/volumeClaimTemplates/spec/nfs/server")]
    paths += [("", "metadata/labels"), ("", "metadata/annotations")]
    return (_field(kind, path, create=False) for kind, path in paths)


@cache
def default_fields(key: str) -> tuple[Field, ...]:
    """By the key that extends them in a file of `configurations`."""
    match key:
        case "namePrefix" | "nameSuffix":
            return (_field("", "metadata/name", create=False),)
        case "namespace":
            conversion = "spec/conversion/webhook/clientConfig/service/namespace"
            return (
                _field("v1/Namespace", "metadata/name"),
                _field("apiregistration.k8s.io/APIService", "spec/service/namespace"),
                _field("apiextensions.k8s.io/CustomResourceDefinition", conversion, create=False),
            )
        case "labels":
            return (_field("", "metadata/labels"),)
        case "templateLabels":
            return tuple(_template_labels())
        case "commonLabels":
            return tuple(_common_labels())
        case "commonAnnotations":
            return (_field("", "metadata/annotations"), *_template_metadata("annotations", "StatefulSet"))
        case "replicas":
            return tuple(_field(kind, "spec/replicas") for kind in _SCALED)
        case "images":
            paths = ("containers[]/image", "initContainers[]/image", "volumes[]/image/reference")
            return tuple(_field("", pod + path, False) for pod in ("spec/", "spec/template/spec/") for path in paths)
        case "varReference":
            return tuple(_variables())
    raise KeyError(key)
