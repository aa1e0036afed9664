"""What the API server adds to a Pod, and not to a pod template, before any policy sees it."""

from __future__ import annotations

from trainops._cel.values import partly_known
from trainops._documents.paths import Json, dig, list_at, map_at
from trainops._documents.resources import Identity, Resource
from trainops._k8s.scheduling import SYSTEM_PRIORITIES
from trainops._predict.apiserver import limit_ranger
from trainops._predict.apiserver.encoding import quantities
from trainops._predict.model.admission_context import AdmissionContext

_TOKEN = "kube-api-access-xxxxx"  # the server draws the last five characters
_TOKEN_MOUNT = {"name": _TOKEN, "readOnly": True, "mountPath": "/var/run/secrets/kubernetes.io/serviceaccount"}
_NAMESPACE_FILE = {"path": "namespace", "fieldRef": {"apiVersion": "v1", "fieldPath": "metadata.namespace"}}
_TOKEN_SOURCES = [
    {"serviceAccountToken": {"expirationSeconds": 3607, "path": "token"}},
    {"configMap": {"name": "kube-root-ca.crt", "items": [{"key": "ca.crt", "path": "ca.crt"}]}},
    {"downwardAPI": {"items": [_NAMESPACE_FILE]}},
]
_TOKEN_VOLUME = {"name": _TOKEN, "projected": {"defaultMode": 0o644, "sources": _TOKEN_SOURCES}}
_TOLERATED_TAINTS = ("node.kubernetes.io/not-ready", "node.kubernetes.io/unreachable")
_CONTAINER_FIELDS = ("initContainers", "containers")


def admitted_pod(pod: Json, namespace: str, context: AdmissionContext) -> Json:
    """`pod` already has the defaults of a template. Items are only ever appended, so paths in it stay true."""
    spec: Json = {"enableServiceLinks": True} | map_at(pod, "spec")
    defaults = limit_ranger.container_defaults(context.list("", "LimitRange", namespace))
    defaults = limit_ranger.Defaults(quantities(defaults.limits), quantities(defaults.requests))
    for field in _CONTAINER_FIELDS:
        if field in spec:
            containers = [limit_ranger.with_container_defaults(container, defaults) for container in spec[field]]
            if spec.get("hostNetwork"):
                containers = [_with_host_ports(container) for container in containers]
            spec[field] = containers
    spec = _with_service_account(spec, namespace, context)
    spec["tolerations"] = _with_default_tolerations(list_at(spec, "tolerations"))
    return pod | {
        "spec": _with_priority(spec, context),
        "status": partly_known({"phase": "Pending"}, ("qosClass",), "status"),
    }


def _with_host_ports(container: Json) -> Json:
    if "ports" not in container:
        return container
    return container | {"ports": [{"hostPort": dig(port, "containerPort"), **port} for port in container["ports"]]}


def _with_service_account(spec: Json, namespace: str, context: AdmissionContext) -> Json:
    name = spec.get("serviceAccountName", "default")
    spec = spec | {"serviceAccountName": name, "serviceAccount": name}
    found = context.find(Identity("", "ServiceAccount", namespace, name))
    account = found.body if found else {}
    if account.get("imagePullSecrets"):
        spec.setdefault("imagePullSecrets", account["imagePullSecrets"])
    if spec.get("automountServiceAccountToken", account.get("automountServiceAccountToken")) is False:
        return spec
    mounted = {field: list(map(_with_token_mount, spec[field])) for field in _CONTAINER_FIELDS if field in spec}
    if all(containers == spec[field] for field, containers in mounted.items()):
        return spec
    return spec | mounted | {"volumes": [*list_at(spec, "volumes"), _TOKEN_VOLUME]}


def _with_token_mount(container: Json) -> Json:
    mounts = list_at(container, "volumeMounts")
    if any(dig(mount, "mountPath") == _TOKEN_MOUNT["mountPath"] for mount in mounts):
        return container
    return container | {"volumeMounts": [*mounts, _TOKEN_MOUNT]}


def _with_default_tolerations(given: list[Json]) -> list[Json]:
    tolerated = {dig(toleration, "key") for toleration in given if dig(toleration, "effect") in (None, "NoExecute")}
    if None in tolerated:  # a toleration without a key matches every taint
        return given
    defaults = [
        {"key": key, "operator": "Exists", "effect": "NoExecute", "tolerationSeconds": 300}
        for key in _TOLERATED_TAINTS
        if key not in tolerated
    ]
    return given + defaults


def _with_priority(spec: Json, context: AdmissionContext) -> Json:
    name = spec.get("priorityClassName", "")
    chosen = _priority_class(name, context)
    if chosen:
        policy = chosen.body.get("preemptionPolicy") or "PreemptLowerPriority"
        value = chosen.body.get("value", 0)
        return spec | {"priorityClassName": chosen.name, "priority": value, "preemptionPolicy": policy}
    if name and name not in SYSTEM_PRIORITIES:
        return partly_known(spec, ("priority", "preemptionPolicy"), "spec")
    return spec | {"priority": SYSTEM_PRIORITIES.get(name, 0), "preemptionPolicy": "PreemptLowerPriority"}


def _priority_class(name: str, context: AdmissionContext) -> Resource | None:
    group = "scheduling.k8s.io"
    if name:
        return context.find(Identity(group, "PriorityClass", "", name))
    classes = context.list(group, "PriorityClass", "")
    return next((priority_class for priority_class in classes if priority_class.body.get("globalDefault")), None)
