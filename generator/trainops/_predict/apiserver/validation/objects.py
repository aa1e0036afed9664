"""What Kubernetes demands of the kinds that stand around a team's jobs."""

from __future__ import annotations

from trainops._documents.paths import Json, Path, dig, list_at
from trainops._documents.resources import Fault, Resource
from trainops._findings import NotChecked
from trainops._k8s.kinds import ADMISSION, RBAC
from trainops._predict.apiserver.validation import (
    claims,
    classes,
    data,
    labels,
    pod_resources,
    pods,
    quotas,
    rbac,
    services,
    syntax,
    webhooks,
)
from trainops._predict.apiserver.validation.combinators import Check, one_of, record, text
from trainops._predict.apiserver.validation.context import ValidationContext
from trainops._predict.apiserver.validation.updates import validate_update
from trainops._predict.model.workload import TargetCluster

_LEVEL = one_of("privileged", "baseline", "restricted")
_LEVEL_VERSION = text(syntax.pattern(r"latest|v1\.(?:0|[1-9][0-9]*)", "must be `latest` or a release such as `v1.34`"))
_POD_SECURITY = {
    "pod-security.kubernetes.io/enforce": _LEVEL,
    "pod-security.kubernetes.io/audit": _LEVEL,
    "pod-security.kubernetes.io/warn": _LEVEL,
    "pod-security.kubernetes.io/enforce-version": _LEVEL_VERSION,
    "pod-security.kubernetes.io/audit-version": _LEVEL_VERSION,
    "pod-security.kubernetes.io/warn-version": _LEVEL_VERSION,
}


def _pod_security_labels(context: ValidationContext, body: Json, path: Path) -> None:
    for key, value in context.holder.labels.items():
        if key in _POD_SECURITY:
            _POD_SECURITY[key](context, value, ("metadata", "labels", key))


def _runtime_class(context: ValidationContext, body: Json, path: Path) -> None:
    if fixed := dig(body, "overhead", "podFixed"):
        pod_resources.overhead(context, fixed, ("overhead", "podFixed"))
    seen = set()
    for index, toleration in enumerate(list_at(body, "scheduling", "tolerations")):
        identity = tuple(dig(toleration, key) or "" for key in ("key", "operator", "value", "effect"))
        if identity in seen:
            context.refuse(("scheduling", "tolerations", index), "the toleration repeats an earlier one", "keep one")
        seen.add(identity)


_SCHEDULING = record({"nodeSelector": labels.label_map, "tolerations": pods.TOLERATIONS})
_CHECKS: dict[tuple[str, str], Check] = {
    ("", "ConfigMap"): data.validate_config_map,
    ("", "Secret"): data.validate_secret,
    ("", "Service"): services.validate_service,
    ("", "ServiceAccount"): record({}),
    ("", "PersistentVolumeClaim"): claims.validate_claim,
    ("", "ResourceQuota"): quotas.QUOTA,
    ("", "LimitRange"): quotas.LIMIT_RANGE,
    ("", "Namespace"): record({"spec": labels.FINALIZERS}, _pod_security_labels),
    (RBAC, "Role"): rbac.ROLE,
    (RBAC, "ClusterRole"): rbac.ROLE,
    (RBAC, "RoleBinding"): rbac.ROLE_BINDING,
    (RBAC, "ClusterRoleBinding"): rbac.CLUSTER_ROLE_BINDING,
    (ADMISSION, "MutatingWebhookConfiguration"): webhooks.WEBHOOK_CONFIGURATION,
    (ADMISSION, "ValidatingWebhookConfiguration"): webhooks.WEBHOOK_CONFIGURATION,
    ("scheduling.k8s.io", "PriorityClass"): classes.PRIORITY_CLASS,
    ("node.k8s.io", "RuntimeClass"): record(
        {"handler": syntax.LABEL, "scheduling": _SCHEDULING}, _runtime_class, required=("handler",)
    ),
}


def unchecked_values(resource: Resource) -> tuple[NotChecked, ...]:
    """For a built-in kind of which only the schema is known."""
    if resource.group_kind in _CHECKS:
        return ()
    why = "its fields and their types are checked; `validate --server` checks the rest"
    return (NotChecked(f"what Kubernetes demands of the values in a {resource.kind}", why),)


def object_faults(resource: Resource, target: TargetCluster, previous: Resource | None = None) -> list[Fault]:
    """The faults of creating `resource`, or of applying it over `previous`. Kinds that are not listed have none."""
    check = _CHECKS.get(resource.group_kind)
    if check is None:
        return []
    context = ValidationContext(resource, target.kubernetes, "rejected")
    check(context, resource.body, ())
    if dig(resource.body, "metadata", "finalizers") and resource.group != "node.k8s.io":
        labels.FINALIZERS(context, resource.body["metadata"], ("metadata",))
    if previous:
        validate_update(context, previous)
    return context.faults
