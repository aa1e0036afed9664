"""What may not change in an object that exists. Versions are compared as the server stores them."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from trainops._documents.paths import Json, Path, dig, list_at, map_at, put, spell, without
from trainops._documents.resources import Resource
from trainops._k8s.images import parse_image
from trainops._predict.apiserver.validation.context import ValidationContext
from trainops._predict.apiserver.validation.jobs import completions, parallelism
from trainops._predict.apiserver.validation.resources import amount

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
_NODE_TERMS = (
    "spec",
    "affinity",
    "nodeAffinity",
    "requiredDuringSchedulingIgnoredDuringExecution",
    "nodeSelectorTerms",
)
_CONTAINER_LISTS = ("containers", "initContainers")


def _is_replaced(resource: Resource) -> bool:
    """Argo CD deletes a hook, or an object that it syncs by force, and creates it anew."""
    annotations = resource.annotations
    forced = "Force=true" in (annotations.get("argocd.argoproj.io/sync-options") or "")
    return forced or "argocd.argoproj.io/hook" in annotations or "helm.sh/hook" in annotations


def _keep(review: ValidationContext, new: Json, old: Json, paths: Iterable[Path], why: str = "") -> None:
    """Refuse a change at any of `paths`."""
    kind = review.holder.kind
    for path in paths:
        below = _difference(_stored(dig(new, *path), path[-1]), _stored(dig(old, *path), path[-1]))
        if below is not None:
            message = f"`{spell(path)}` cannot change {why or f'once the {kind} exists'}"
            if field := next((step for step in reversed(below) if isinstance(step, str)), None):
                message += f", and `{field}` in it does"
            remedy = f"undo the edit, or give the {kind} a new name"
            review.refuse((*path, *below), message, remedy, "immutable-field")


def _stored(value: Any, key: str | int) -> Any:
    """`value` without defaults and empty fields, or None if nothing is left."""
    if isinstance(value, list):
        value = [_stored(item, index) for index, item in enumerate(value)] or None
    elif isinstance(value, dict) and key in _TEXT_MAPS:
        value = {name: item or "" for name, item in value.items()} or None
    elif isinstance(value, dict) and key in _AMOUNT_MAPS:
        value = {name: amount(item) for name, item in value.items()} or None
    elif isinstance(value, dict):
        implied = ("imagePullPolicy",) if value.get("imagePullPolicy") == _pull_policy(value.get("image")) else ()
        fields = ((name, _stored(item, name)) for name, item in without(value, *implied).items())
        value = {name: item for name, item in fields if item is not None}
    elif key in ("sizeLimit", "divisor") and value is not None:
        value = amount(value)
    is_default = isinstance(key, str) and value in ("", _DEFAULTS.get(key))
    return None if is_default else value


def _pull_policy(image: Any) -> str:
    _, tag, digest = parse_image(image if isinstance(image, str) else "")
    return "Always" if tag == "latest" or not (tag or digest) else "IfNotPresent"


def _difference(new: Any, old: Any) -> Path | None:
    if new == old:
        return None
    steps: Iterable[Any] = ()
    if isinstance(new, dict) and isinstance(old, dict):
        steps = new | old
    elif isinstance(new, list) and isinstance(old, list):
        steps = range(len(new))
    for step in steps:
        if (below := _difference(dig(new, step), dig(old, step))) is not None:
            return (step, *below)
    return ()


def _granted(new: Json, old: Json, paths: Iterable[Path]) -> Json:
    """`old` with the changes at `paths` made, so that only the others are left to find."""
    for path in paths:
        if dig(new, *path) != dig(old, *path):
            old = put(old, path, dig(new, *path))
    return old


def _in_containers(new: Json, old: Json, spec: Path, field: str) -> list[Path]:
    shared = {key: min(len(list_at(body, *spec, key)) for body in (new, old)) for key in _CONTAINER_LISTS}
    return [(*spec, key, index, field) for key, count in shared.items() for index in range(count)]


def _job(review: ValidationContext, new: Json, old: Json) -> None:
    spec, before, pod = map_at(new, "spec"), map_at(old, "spec"), ("spec", "template", "spec")
    if before.get("suspend"):
        placing = [(*pod, key) for key in ("nodeSelector", "tolerations", "schedulingGates")]
        metadata = [("spec", "template", "metadata", key) for key in ("labels", "annotations")]
        old = _granted(new, old, [*placing, *metadata, (*pod, "affinity", "nodeAffinity")])
        if review.has("MutablePodResourcesForSuspendedJobs"):
            old = _granted(new, old, _in_containers(new, old, pod, "resources"))
    fixed = ["template", "selector", "completionMode", "podFailurePolicy", "backoffLimitPerIndex"]
    fixed += [
        key for key, gate in (("managedBy", "JobManagedBy"), ("successPolicy", "JobSuccessPolicy")) if review.has(gate)
    ]
    _keep(review, new, old, [("spec", key) for key in fixed])
    is_elastic = spec.get("completionMode") == "Indexed" and completions(spec) == parallelism(spec)
    # The server keeps the `completions` that it once filled in.
    if spec.get("completions") not in (None, completions(before)) and not is_elastic:
        why = "unless the Job is `Indexed` and `parallelism` changes to the same number"
        _keep(review, new, put(old, ("spec", "completions"), completions(before)), [("spec", "completions")], why)


def _pod(review: ValidationContext, new: Json, old: Json) -> None:
    spec, before = map_at(new, "spec"), map_at(old, "spec")
    free = _in_containers(new, old, ("spec",), "image") + _in_containers(new, old, ("spec",), "imagePullPolicy")
    deadline, earlier = spec.get("activeDeadlineSeconds"), before.get("activeDeadlineSeconds")
    if earlier is None or (deadline is not None and deadline <= earlier):
        free.append(("spec", "activeDeadlineSeconds"))
    kept = [without(item or {}, "tolerationSeconds") for item in list_at(spec, "tolerations")]
    if all(without(item or {}, "tolerationSeconds") in kept for item in list_at(before, "tolerations")):
        free.append(("spec", "tolerations"))
    if all(gate in list_at(before, "schedulingGates") for gate in list_at(spec, "schedulingGates")):
        free.append(("spec", "schedulingGates"))
    if before.get("schedulingGates"):  # a pod that waits may still be narrowed to fewer nodes
        if _narrows(list_at(new, *_NODE_TERMS), list_at(old, *_NODE_TERMS)):
            free.append(_NODE_TERMS[:3])
        if map_at(before, "nodeSelector").items() <= map_at(spec, "nodeSelector").items():
            free.append(("spec", "nodeSelector"))
    if {spec.get("restartPolicy"), before.get("restartPolicy")} <= {None, "Always"}:
        free.append(("spec", "restartPolicy"))
    _keep(review, new, _granted(new, old, free), [("spec",)])


def _narrows(terms: list[Any], earlier: list[Any]) -> bool:
    """Whether node selector terms only gain requirements, at their ends."""
    pairs = zip(terms, earlier, strict=False)
    lists = [
        (list_at(term, key), list_at(old, key)) for term, old in pairs for key in ("matchExpressions", "matchFields")
    ]
    return not earlier or (len(terms) == len(earlier) and all(new[: len(old)] == old for new, old in lists))


def _selector(review: ValidationContext, new: Json, old: Json) -> None:
    _keep(review, new, old, [("spec", "selector")])


def _stateful_set(review: ValidationContext, new: Json, old: Json) -> None:
    fixed = ["selector", "serviceName", "podManagementPolicy", "volumeClaimTemplates"]
    fixed += [] if review.has("mutable StatefulSet history limit") else ["revisionHistoryLimit"]
    new, old = (put(body, ("spec", "volumeClaimTemplates"), _bare_claims(body)) for body in (new, old))
    _keep(review, new, old, [("spec", key) for key in fixed])


def _bare_claims(body: Json) -> list[Json]:
    return [without(claim or {}, "kind", "status") for claim in list_at(body, "spec", "volumeClaimTemplates")]


def _claim(review: ValidationContext, new: Json, old: Json) -> None:
    """A claim is taken to be bound, so that it may grow. A name that the cluster filled in may be written out."""
    size = ("spec", "resources", "requests", "storage")
    names = [("spec", key) for key in ("storageClassName", "volumeName")]
    free = [size, ("spec", "volumeAttributesClassName"), *(path for path in names if dig(old, *path) is None)]
    _keep(review, new, _granted(new, old, free), [("spec",)])
    if amount(dig(new, *size)) < amount(dig(old, *size)):
        message = f"a claim cannot shrink, and this one goes from {dig(old, *size)} to {dig(new, *size)}"
        review.refuse(size, message, "undo the edit, or make a new claim and copy the data", "immutable-field")


def _config_map(review: ValidationContext, new: Json, old: Json) -> None:
    if old.get("immutable"):
        _keep(review, new, old, [("immutable",), ("data",), ("binaryData",)], "while the object is `immutable`")


def _secret(review: ValidationContext, new: Json, old: Json) -> None:
    from trainops._predict.apiserver.validation.data import secret_values

    _keep(review, new, old, [("type",)])
    if old.get("immutable"):
        same = [("data",), ("stringData",)] if secret_values(new) == secret_values(old) else []
        fixed = [("immutable",), ("data",), ("stringData",)]
        _keep(review, new, _granted(new, old, same), fixed, "while the object is `immutable`")


def _service(review: ValidationContext, new: Json, old: Json) -> None:
    types = {dig(body, "spec", "type") for body in (new, old)}
    address, earlier = dig(new, "spec", "clusterIP"), dig(old, "spec", "clusterIP")
    if "ExternalName" not in types and address and (earlier or address == "None"):
        _keep(review, new, old, [("spec", "clusterIP")])
    if types == {"LoadBalancer"}:
        _keep(review, new, old, [("spec", "loadBalancerClass")])


def _quota(review: ValidationContext, new: Json, old: Json) -> None:
    if set(list_at(new, "spec", "scopes")) != set(list_at(old, "spec", "scopes")):
        _keep(review, new, old, [("spec", "scopes")])


def _binding(review: ValidationContext, new: Json, old: Json) -> None:
    _keep(review, new, old, [("roleRef",)])


def _priority_class(review: ValidationContext, new: Json, old: Json) -> None:
    _keep(review, {"value": 0} | new, {"value": 0} | old, [("value",), ("preemptionPolicy",)])


def _runtime_class(review: ValidationContext, new: Json, old: Json) -> None:
    _keep(review, new, old, [("handler",)])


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


def review_update(review: ValidationContext, previous: Resource) -> None:
    resource = review.holder
    if resource.kind in _CHECKS and resource.body != previous.body and not _is_replaced(resource):
        _CHECKS[resource.kind](review, resource.body, previous.body)
