"""What may not change in an object that exists. Versions are compared as the server stores them."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from trainops._documents.paths import Json, Path, dig, list_at, map_at, put, spell, without
from trainops._documents.resources import Resource
from trainops._k8s.images import parse_image
from trainops._k8s.pods import CONTAINER_LISTS
from trainops._predict.apiserver.validation.context import ValidationContext
from trainops._predict.apiserver.validation.data import secret_values
from trainops._predict.apiserver.validation.job_size import completions, parallelism
from trainops._predict.apiserver.validation.labels import nulls_as_empty
from trainops._predict.apiserver.validation.resources import amount, amounts

# Writing one of these out, or taking it away, changes nothing.
_DEFAULTS = {
    **dict.fromkeys(("hostNetwork", "hostPID", "hostIPC", "readOnly", "stdin", "stdinOnce", "tty"), False),
    **dict.fromkeys(("hostPort", "initialDelaySeconds"), 0),
    "affinity": {},
    "apiGroup": "rbac.authorization.k8s.io",
    "apiVersion": "v1",
    "completionMode": "NonIndexed",
    "defaultMode": 0o644,
    "dnsPolicy": "ClusterFirst",
    "emptyDir": {},
    "enableServiceLinks": True,
    "expirationSeconds": 3600,
    "failureThreshold": 3,
    "metadata": {},
    "path": "/",
    "periodSeconds": 10,
    "podManagementPolicy": "OrderedReady",
    "preemptionPolicy": "PreemptLowerPriority",
    "protocol": "TCP",
    "resources": {},
    "revisionHistoryLimit": 10,
    "schedulerName": "default-scheduler",
    "scheme": "HTTP",
    "securityContext": {},
    "status": "True",
    "successThreshold": 1,
    "terminationGracePeriodSeconds": 30,
    "terminationMessagePath": "/dev/termination-log",
    "terminationMessagePolicy": "File",
    "timeoutSeconds": 1,
    "type": "Opaque",
    "volumeMode": "Filesystem",
}
_TEXT_MAPS = ("labels", "annotations", "nodeSelector", "matchLabels", "data", "binaryData", "volumeAttributes")
_AMOUNT_MAPS = ("limits", "requests", "overhead")
_NODE_AFFINITY = ("spec", "affinity", "nodeAffinity")
_NODE_TERMS = (*_NODE_AFFINITY, "requiredDuringSchedulingIgnoredDuringExecution", "nodeSelectorTerms")
_JOB_POD = ("spec", "template", "spec")
_MUTABLE_WHILE_SUSPENDED = (
    (*_JOB_POD, "nodeSelector"),
    (*_JOB_POD, "tolerations"),
    (*_JOB_POD, "schedulingGates"),
    ("spec", "template", "metadata", "labels"),
    ("spec", "template", "metadata", "annotations"),
    (*_JOB_POD, "affinity", "nodeAffinity"),
)


def _is_replaced(resource: Resource) -> bool:
    """Argo CD deletes a hook, or an object that it syncs by force, and creates it anew."""
    annotations = resource.annotations
    forced = "Force=true" in (annotations.get("argocd.argoproj.io/sync-options") or "")
    return forced or "argocd.argoproj.io/hook" in annotations or "helm.sh/hook" in annotations


def _refuse_changes(context: ValidationContext, new: Json, old: Json, paths: Iterable[Path], when: str = "") -> None:
    kind = context.holder.kind
    when = when or f"once the {kind} exists"
    for path in paths:
        new_value = _comparable(dig(new, *path), path[-1])
        old_value = _comparable(dig(old, *path), path[-1])
        below = _first_difference(new_value, old_value)
        if below is None:
            continue
        message = f"`{spell(path)}` cannot change {when}"
        fields = [step for step in below if isinstance(step, str)]
        if fields and fields[-1]:
            message += f", and `{fields[-1]}` in it does"
        context.refuse((*path, *below), message, f"undo the edit, or give the {kind} a new name", "immutable-field")


def _comparable(value: Any, key: str | int) -> Any:
    """The `value` of the field `key` without defaults and empty fields, or None if nothing is left."""
    if isinstance(value, list):
        value = [_comparable(item, index) for index, item in enumerate(value)] or None
    elif isinstance(value, dict):
        value = _comparable_map(value, key)
    elif key in ("sizeLimit", "divisor") and value is not None:
        value = amount(value)
    if isinstance(key, str) and value in ("", _DEFAULTS.get(key)):
        return None
    return value


def _comparable_map(value: Json, key: str | int) -> Json | None:
    if key in _TEXT_MAPS:
        return nulls_as_empty(value) or None
    if key in _AMOUNT_MAPS:
        return amounts(value) or None
    if value.get("imagePullPolicy") == _default_pull_policy(value.get("image")):
        value = without(value, "imagePullPolicy")
    fields = {name: _comparable(item, name) for name, item in value.items()}
    return {name: item for name, item in fields.items() if item is not None}


def _default_pull_policy(image: Any) -> str:
    if not isinstance(image, str):
        return "Always"
    _, tag, digest = parse_image(image)
    if tag == "latest" or not (tag or digest):
        return "Always"
    return "IfNotPresent"


def _first_difference(new: Any, old: Any) -> Path | None:
    if new == old:
        return None
    steps: Iterable[Any] = ()
    if isinstance(new, dict) and isinstance(old, dict):
        steps = new | old
    elif isinstance(new, list) and isinstance(old, list):
        steps = range(len(new))
    for step in steps:
        below = _first_difference(dig(new, step), dig(old, step))
        if below is not None:
            return (step, *below)
    return ()


def _with_allowed_changes(new: Json, old: Json, paths: Iterable[Path]) -> Json:
    """`old` with the changes at `paths` made, so that only the others are left to find."""
    for path in paths:
        if dig(new, *path) != dig(old, *path):
            old = put(old, path, dig(new, *path))
    return old


def _container_fields(new: Json, old: Json, pod_spec: Path, field: str) -> list[Path]:
    """The path of `field` in each container that both versions have."""
    paths: list[Path] = []
    for key in CONTAINER_LISTS:
        count = min(len(list_at(new, *pod_spec, key)), len(list_at(old, *pod_spec, key)))
        paths += [(*pod_spec, key, index, field) for index in range(count)]
    return paths


def _job(context: ValidationContext, new: Json, old: Json) -> None:
    if dig(old, "spec", "suspend"):
        old = _with_allowed_changes(new, old, _MUTABLE_WHILE_SUSPENDED)
        if context.has_feature("MutablePodResourcesForSuspendedJobs"):
            old = _with_allowed_changes(new, old, _container_fields(new, old, _JOB_POD, "resources"))
    immutable = ["template", "selector", "completionMode", "podFailurePolicy", "backoffLimitPerIndex"]
    if context.has_feature("JobManagedBy"):
        immutable.append("managedBy")
    if context.has_feature("JobSuccessPolicy"):
        immutable.append("successPolicy")
    _refuse_changes(context, new, old, [("spec", key) for key in immutable])
    _job_completions(context, new, old)


def _job_completions(context: ValidationContext, new: Json, old: Json) -> None:
    spec = map_at(new, "spec")
    stored = completions(map_at(old, "spec"))  # the server keeps the number that it once filled in
    is_elastic = spec.get("completionMode") == "Indexed" and completions(spec) == parallelism(spec)
    if spec.get("completions") not in (None, stored) and not is_elastic:
        path = ("spec", "completions")
        when = "unless the Job is `Indexed` and `parallelism` changes to the same number"
        _refuse_changes(context, new, put(old, path, stored), [path], when)


def _pod(context: ValidationContext, new: Json, old: Json) -> None:
    spec, old_spec = map_at(new, "spec"), map_at(old, "spec")
    allowed = _container_fields(new, old, ("spec",), "image")
    allowed += _container_fields(new, old, ("spec",), "imagePullPolicy")
    if _is_no_later(spec.get("activeDeadlineSeconds"), old_spec.get("activeDeadlineSeconds")):
        allowed.append(("spec", "activeDeadlineSeconds"))
    if _is_subset(_tolerated(old_spec), _tolerated(spec)):
        allowed.append(("spec", "tolerations"))
    if _is_subset(list_at(spec, "schedulingGates"), list_at(old_spec, "schedulingGates")):
        allowed.append(("spec", "schedulingGates"))
    if old_spec.get("schedulingGates"):  # a pod that waits may still be narrowed to fewer nodes
        if _narrows(list_at(new, *_NODE_TERMS), list_at(old, *_NODE_TERMS)):
            allowed.append(_NODE_AFFINITY)
        if map_at(old_spec, "nodeSelector").items() <= map_at(spec, "nodeSelector").items():
            allowed.append(("spec", "nodeSelector"))
    if {spec.get("restartPolicy"), old_spec.get("restartPolicy")} <= {None, "Always"}:
        allowed.append(("spec", "restartPolicy"))
    _refuse_changes(context, new, _with_allowed_changes(new, old, allowed), [("spec",)])


def _is_no_later(deadline: int | None, old_deadline: int | None) -> bool:
    if old_deadline is None:
        return True
    return deadline is not None and deadline <= old_deadline


def _tolerated(spec: Json) -> list[Json]:
    return [without(toleration or {}, "tolerationSeconds") for toleration in list_at(spec, "tolerations")]


def _is_subset(items: list[Json], others: list[Json]) -> bool:
    return all(item in others for item in items)


def _narrows(terms: list[Any], old_terms: list[Any]) -> bool:
    """Whether node selector terms only gain requirements, at their ends."""
    if not old_terms:
        return True
    if len(terms) != len(old_terms):
        return False
    for term, old_term in zip(terms, old_terms, strict=True):
        for key in ("matchExpressions", "matchFields"):
            old_requirements = list_at(old_term, key)
            if list_at(term, key)[: len(old_requirements)] != old_requirements:
                return False
    return True


def _selector(context: ValidationContext, new: Json, old: Json) -> None:
    _refuse_changes(context, new, old, [("spec", "selector")])


def _stateful_set(context: ValidationContext, new: Json, old: Json) -> None:
    immutable = ["selector", "serviceName", "podManagementPolicy", "volumeClaimTemplates"]
    if not context.has_feature("mutable StatefulSet history limit"):
        immutable.append("revisionHistoryLimit")
    new = put(new, ("spec", "volumeClaimTemplates"), _claim_templates(new))
    old = put(old, ("spec", "volumeClaimTemplates"), _claim_templates(old))
    _refuse_changes(context, new, old, [("spec", key) for key in immutable])


def _claim_templates(body: Json) -> list[Json]:
    return [without(claim or {}, "kind", "status") for claim in list_at(body, "spec", "volumeClaimTemplates")]


def _claim(context: ValidationContext, new: Json, old: Json) -> None:
    """A claim is taken to be bound, so that it may grow. A name that the cluster filled in may be written out."""
    size = ("spec", "resources", "requests", "storage")
    names = [("spec", key) for key in ("storageClassName", "volumeName")]
    allowed = [size, ("spec", "volumeAttributesClassName"), *(path for path in names if dig(old, *path) is None)]
    _refuse_changes(context, new, _with_allowed_changes(new, old, allowed), [("spec",)])
    if amount(dig(new, *size)) < amount(dig(old, *size)):
        message = f"a claim cannot shrink, and this one goes from {dig(old, *size)} to {dig(new, *size)}"
        context.refuse(size, message, "undo the edit, or make a new claim and copy the data", "immutable-field")


def _config_map(context: ValidationContext, new: Json, old: Json) -> None:
    if old.get("immutable"):
        _refuse_changes(
            context, new, old, [("immutable",), ("data",), ("binaryData",)], "while the object is `immutable`"
        )


def _secret(context: ValidationContext, new: Json, old: Json) -> None:
    _refuse_changes(context, new, old, [("type",)])
    if not old.get("immutable"):
        return
    immutable = [("immutable",)]
    if secret_values(new) != secret_values(old):  # a value may move between the two fields
        immutable += [("data",), ("stringData",)]
    _refuse_changes(context, new, old, immutable, "while the object is `immutable`")


def _service(context: ValidationContext, new: Json, old: Json) -> None:
    types = {dig(body, "spec", "type") for body in (new, old)}
    address, earlier = dig(new, "spec", "clusterIP"), dig(old, "spec", "clusterIP")
    if "ExternalName" not in types and address and (earlier or address == "None"):
        _refuse_changes(context, new, old, [("spec", "clusterIP")])
    if types == {"LoadBalancer"}:
        _refuse_changes(context, new, old, [("spec", "loadBalancerClass")])


def _quota(context: ValidationContext, new: Json, old: Json) -> None:
    if set(list_at(new, "spec", "scopes")) != set(list_at(old, "spec", "scopes")):
        _refuse_changes(context, new, old, [("spec", "scopes")])


def _binding(context: ValidationContext, new: Json, old: Json) -> None:
    _refuse_changes(context, new, old, [("roleRef",)])


def _priority_class(context: ValidationContext, new: Json, old: Json) -> None:
    _refuse_changes(context, {"value": 0} | new, {"value": 0} | old, [("value",), ("preemptionPolicy",)])


def _runtime_class(context: ValidationContext, new: Json, old: Json) -> None:
    _refuse_changes(context, new, old, [("handler",)])


_CHECKS = {
    "Job": _job,
    "Pod": _pod,
    "StatefulSet": _stateful_set,
    **dict.fromkeys(("Deployment", "DaemonSet", "ReplicaSet"), _selector),
    "PersistentVolumeClaim": _claim,
    "ConfigMap": _config_map,
    "Secret": _secret,
    "Service": _service,
    "ResourceQuota": _quota,
    **dict.fromkeys(("RoleBinding", "ClusterRoleBinding"), _binding),
    "PriorityClass": _priority_class,
    "RuntimeClass": _runtime_class,
}


def validate_update(context: ValidationContext, previous: Resource) -> None:
    resource = context.holder
    if resource.kind in _CHECKS and resource.body != previous.body and not _is_replaced(resource):
        _CHECKS[resource.kind](context, resource.body, previous.body)
