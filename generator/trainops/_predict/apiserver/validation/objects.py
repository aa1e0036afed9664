"""What Kubernetes demands of the kinds that stand around a team's jobs."""

from __future__ import annotations

from trainops._documents.paths import Json, Path, dig, list_at
from trainops._documents.resources import Fault, Resource
from trainops._predict.apiserver.validation import labels, syntax
from trainops._predict.apiserver.validation.combinators import Check, lazily, one_of, record, text
from trainops._predict.apiserver.validation.context import ValidationContext
from trainops._predict.model.workload import TargetCluster

_MODES = tuple(f"pod-security.kubernetes.io/{mode}" for mode in ("enforce", "audit", "warn"))
_POD_SECURITY = {
    **dict.fromkeys(_MODES, one_of("privileged", "baseline", "restricted")),
    **dict.fromkeys(
        (f"{mode}-version" for mode in _MODES),
        text(syntax.pattern(r"latest|v1\.(?:0|[1-9][0-9]*)", "must be `latest` or a release such as `v1.34`")),
    ),
}


def _pod_security(review: ValidationContext, body: Json, path: Path) -> None:
    for key, value in review.holder.labels.items():
        if key in _POD_SECURITY:
            _POD_SECURITY[key](review, value, ("metadata", "labels", key))


def _runtime_class(review: ValidationContext, body: Json, path: Path) -> None:
    if fixed := dig(body, "overhead", "podFixed"):
        lazily("pod_resources", "overhead")(review, fixed, ("overhead", "podFixed"))
    seen = set()
    for index, toleration in enumerate(list_at(body, "scheduling", "tolerations")):
        identity = tuple(dig(toleration, key) or "" for key in ("key", "operator", "value", "effect"))
        if identity in seen:
            review.refuse(("scheduling", "tolerations", index), "the toleration repeats an earlier one", "keep one")
        seen.add(identity)


_RBAC = "rbac.authorization.k8s.io"
_SCHEDULING = record({"nodeSelector": labels.label_map, "tolerations": lazily("pods", "TOLERATIONS")})
_CHECKS: dict[tuple[str, str], Check] = {
    ("", "ConfigMap"): lazily("data", "config_map"),
    ("", "Secret"): lazily("data", "secret"),
    ("", "Service"): lazily("services", "service"),
    ("", "ServiceAccount"): record({}),
    ("", "PersistentVolumeClaim"): lazily("claims", "claim"),
    ("", "ResourceQuota"): lazily("quotas", "QUOTA"),
    ("", "LimitRange"): lazily("quotas", "LIMIT_RANGE"),
    ("", "Namespace"): record({"spec": labels.FINALIZERS}, _pod_security),
    (_RBAC, "Role"): lazily("rbac", "ROLE"),
    (_RBAC, "ClusterRole"): lazily("rbac", "ROLE"),
    (_RBAC, "RoleBinding"): lazily("rbac", "ROLE_BINDING"),
    (_RBAC, "ClusterRoleBinding"): lazily("rbac", "CLUSTER_ROLE_BINDING"),
    ("scheduling.k8s.io", "PriorityClass"): lazily("classes", "PRIORITY_CLASS"),
    ("node.k8s.io", "RuntimeClass"): record(
        {"handler": syntax.LABEL, "scheduling": _SCHEDULING}, _runtime_class, required=("handler",)
    ),
}


def object_faults(resource: Resource, target: TargetCluster, previous: Resource | None = None) -> list[Fault]:
    """The faults of creating `resource`, or of applying it over `previous`. None for other kinds than these."""
    check = _CHECKS.get((resource.group, resource.kind))
    if check is None:
        return []
    review = ValidationContext(resource, target.kubernetes, "rejected")
    check(review, resource.body, ())
    if dig(resource.body, "metadata", "finalizers") and resource.group != "node.k8s.io":
        labels.FINALIZERS(review, resource.body["metadata"], ("metadata",))
    if previous:
        from trainops._predict.apiserver.validation.updates import review_update

        review_update(review, previous)
    return review.faults
