"""What the API server adds to a Pod, and not to a pod template, before any policy sees it."""

from __future__ import annotations

from trainops._cel.values import partly_known
from trainops._documents.paths import Json, dig, list_at, map_at
from trainops._documents.resources import Identity
from trainops._predict.apiserver.admission_object import shown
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
_NODE_TROUBLES = ("node.kubernetes.io/not-ready", "node.kubernetes.io/unreachable")
_SYSTEM_PRIORITIES = {"system-cluster-critical": 2_000_000_000, "system-node-critical": 2_000_001_000}


def admitted_pod(pod: Json, namespace: str, context: AdmissionContext) -> Json:
    """`pod` already has the defaults of a template. Items are only ever appended, so paths in it stay true."""
    spec: Json = {"enableServiceLinks": True} | map_at(pod, "spec")
    name = spec["serviceAccountName"] = spec["serviceAccount"] = spec.get("serviceAccountName", "default")
    found = context.find(Identity("", "ServiceAccount", namespace, name))
    account = found.body if found else {}
    if account.get("imagePullSecrets"):
        spec.setdefault("imagePullSecrets", account["imagePullSecrets"])
    mounts_token = spec.get("automountServiceAccountToken", account.get("automountServiceAccountToken")) is not False
    ranges = [
        item
        for each in context.list("", "LimitRange", namespace)
        for item in list_at(shown(each, namespace, context), "spec", "limits")
        if item.get("type") == "Container"
    ]
    needs_token = False
    for field in ("initContainers", "containers"):
        if field in spec:
            spec[field] = [_container(each, ranges, spec.get("hostNetwork", False)) for each in spec[field]]
            for container in spec[field] if mounts_token else ():
                mounts = list_at(container, "volumeMounts")
                if all(dig(mount, "mountPath") != _TOKEN_MOUNT["mountPath"] for mount in mounts):
                    container["volumeMounts"], needs_token = [*mounts, _TOKEN_MOUNT], True
    if needs_token:
        spec["volumes"] = [*list_at(spec, "volumes"), _TOKEN_VOLUME]
    spec["tolerations"] = _tolerations(list_at(spec, "tolerations"))
    return pod | {
        "spec": _with_priority(spec, context),
        "status": partly_known({"phase": "Pending"}, ("qosClass",), "status"),
    }


def _container(container: Json, ranges: list[Json], on_host: bool) -> Json:
    resources = map_at(container, "resources")
    limits = map_at(resources, "limits")
    requests = limits | map_at(resources, "requests")
    for item in ranges:
        limits, requests = map_at(item, "default") | limits, map_at(item, "defaultRequest") | requests
    amounts = {key: value for key, value in (("limits", limits), ("requests", requests)) if value}
    container = {**container, "resources": resources | amounts}
    if on_host and "ports" in container:
        container["ports"] = [{"hostPort": dig(port, "containerPort"), **port} for port in container["ports"]]
    return container


def _tolerations(given: list[Json]) -> list[Json]:
    evictions = {dig(each, "key") for each in given if dig(each, "effect") in (None, "NoExecute")}
    missing = [] if None in evictions else [key for key in _NODE_TROUBLES if key not in evictions]
    return given + [{"key": k, "operator": "Exists", "effect": "NoExecute", "tolerationSeconds": 300} for k in missing]


def _with_priority(spec: Json, context: AdmissionContext) -> Json:
    name, group = spec.get("priorityClassName"), "scheduling.k8s.io"
    if name:
        chosen = context.find(Identity(group, "PriorityClass", "", name))
    else:
        chosen = next(
            (each for each in context.list(group, "PriorityClass", "") if each.body.get("globalDefault")), None
        )
    if name and not chosen and name not in _SYSTEM_PRIORITIES:
        return partly_known(spec, ("priority", "preemptionPolicy"), "spec")
    body = chosen.body if chosen else {"value": _SYSTEM_PRIORITIES.get(name or "", 0)}
    policy = body.get("preemptionPolicy") or "PreemptLowerPriority"
    named = {"priorityClassName": chosen.name} if chosen else {}
    return spec | named | {"priority": body.get("value", 0), "preemptionPolicy": policy}
