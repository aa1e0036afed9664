"""What Kubernetes demands of a pod template, and of the Pod made from it."""

from __future__ import annotations

from collections.abc import Iterable

from trainops._documents.paths import Json, Path, dig, map_at
from trainops._documents.resources import Fault, Resource
from trainops._k8s.versions import Version
from trainops._predict.apiserver.validation import containers, labels, syntax
from trainops._predict.apiserver.validation.combinators import (
    INT32,
    Check,
    between,
    each,
    every,
    forbidden,
    gated,
    inherited,
    lazily,
    one_of,
    record,
    under,
    unique,
)
from trainops._predict.apiserver.validation.context import Find, ValidationContext
from trainops._predict.apiserver.validation.volumes import VOLUMES


def pod_faults(
    holder: Resource,
    path: Path,
    template: Json,
    kubernetes: Version,
    extra_volumes: Iterable[str] = (),
    find: Find | None = None,
) -> list[Fault]:
    """The faults of a Pod that a controller makes from the template at `path` in `holder`.

    `extra_volumes` names the claims that the controller adds, and `find` looks up a PriorityClass or RuntimeClass.
    A fault without an outcome is a warning.
    """
    review = ValidationContext(holder, kubernetes, "stuck", find)
    review.is_pod = True
    review_template(review, template, path, extra_volumes)
    return review.faults


def review_template(
    review: ValidationContext,
    template: Json,
    path: Path,
    extra_volumes: Iterable[str] = (),
    extra_labels: Iterable[str] = (),
) -> None:
    metadata, spec = map_at(template, "metadata"), map_at(template, "spec")
    review.spec = spec
    review.labels = {*map_at(metadata, "labels"), *extra_labels}
    review.volumes = {volume.get("name") or "": volume for volume in spec.get("volumes") or () if volume}
    review.volumes |= {name: {"persistentVolumeClaim": {}} for name in extra_volumes}
    if metadata:
        _METADATA(review, metadata, (*path, "metadata"))
    _SPEC(review, spec, (*path, "spec"))


def _annotations(review: ValidationContext, annotations: Json, path: Path) -> None:
    labels.annotation_map(review, annotations, path)
    if any("kubernetes.io/" in key for key in annotations):
        lazily("pod_annotations", "known_annotations")(review, annotations, path)


def _finalizer(review: ValidationContext, name: str | None, path: Path) -> None:
    with review.later():
        labels.finalizer(review, name, path)


def _toleration(review: ValidationContext, toleration: Json, path: Path) -> None:
    if toleration.get("operator") == "Exists":
        if toleration.get("value"):
            review.refuse(
                (*path, "value"), "a toleration with `Exists` takes no `value`", "remove it, or write `Equal`"
            )
    elif not toleration.get("key"):
        message = "a toleration without a `key` matches every taint, and needs `operator: Exists`"
        review.refuse((*path, "operator"), message, "set `key`, or `operator: Exists`")
    if toleration.get("tolerationSeconds") is not None and toleration.get("effect") != "NoExecute":
        message = "`tolerationSeconds` needs `effect: NoExecute`"
        review.refuse((*path, "tolerationSeconds"), message, "remove it, or change `effect`")


def _node_name(review: ValidationContext, name: str, path: Path) -> None:
    syntax.SUBDOMAIN(review, name, path)
    if review.spec.get("schedulingGates"):
        review.refuse_later(path, "a pod with `schedulingGates` cannot have a `nodeName`", "use `nodeSelector` instead")


def _old_account_field(review: ValidationContext, name: str, path: Path) -> None:
    if not review.spec.get("serviceAccountName"):
        syntax.SUBDOMAIN(review, name, path)


def _dns_policy(review: ValidationContext, policy: str, path: Path) -> None:
    _DNS_POLICIES(review, policy, path)
    if policy == "None" and not dig(review.spec, "dnsConfig", "nameservers"):
        review.refuse(path, "`dnsPolicy: None` leaves the pod without a name server", "add `dnsConfig.nameservers`")


def _shared_processes(review: ValidationContext, shared: bool, path: Path) -> None:
    if shared and review.spec.get("hostPID"):
        review.refuse(path, "`shareProcessNamespace` cannot go with `hostPID`", "remove one of them")


def _runtime_class(review: ValidationContext, spec: Json, path: Path) -> None:
    if "overhead" in spec or spec.get("runtimeClassName"):
        lazily("classes", "set_by_runtime_class")(review, spec, path)


def _all_under(rule: str, fields: dict[str, Check]) -> dict[str, Check]:
    return {key: under(rule, check) for key, check in fields.items()}


_DNS_POLICIES = one_of("ClusterFirst", "ClusterFirstWithHostNet", "Default", "None")
_FROM_CLASS = lazily("classes", "set_by_priority_class")
_TOLERATION = record(
    {
        "key": syntax.QUALIFIED,
        "operator": one_of("Equal", "Exists"),
        "value": syntax.LABEL_VALUE,
        "effect": one_of("NoSchedule", "PreferNoSchedule", "NoExecute"),
    },
    _toleration,
)
TOLERATIONS = each(_TOLERATION)
_SCHEDULING: dict[str, Check] = {
    "nodeSelector": labels.label_map,
    "nodeName": _node_name,
    "tolerations": inherited(TOLERATIONS),
    "affinity": lazily("scheduling", "AFFINITY"),
    "topologySpreadConstraints": lazily("scheduling", "SPREAD"),
    "schedulingGates": each(record({"name": syntax.QUALIFIED}, required=("name",)), unique("name")),
    "priorityClassName": syntax.SUBDOMAIN,
    "priority": _FROM_CLASS,
    "preemptionPolicy": every(one_of("PreemptLowerPriority", "Never"), _FROM_CLASS),
    "workloadRef": gated("GenericWorkload"),
    "schedulingGroup": gated("GenericWorkload"),
    "evictionResponders": gated("EvictionRequestAPI"),
}
_RESOURCES = {
    "resources": gated("PodLevelResources", lazily("pod_resources", "pod_level")),
    "resourceClaims": gated("DynamicResourceAllocation", lazily("pod_resources", "CLAIMS")),
    "overhead": lazily("pod_resources", "overhead"),
}
_SECURITY = {
    "securityContext": inherited(lazily("security", "POD_CONTEXT")),
    "hostUsers": gated("UserNamespacesSupport", lazily("security", "user_namespace")),
    "shareProcessNamespace": _shared_processes,
}
_FIELDS = {
    "containers": containers.CONTAINERS,
    "initContainers": containers.INIT_CONTAINERS,
    "ephemeralContainers": forbidden("can only be added to a running pod", "remove them, and use `kubectl debug`"),
    "volumes": inherited(VOLUMES),
    "restartPolicy": containers.RESTART_POLICY,
    "activeDeadlineSeconds": between(1, INT32),
    "serviceAccountName": syntax.SUBDOMAIN,
    "serviceAccount": _old_account_field,
    "runtimeClassName": syntax.SUBDOMAIN,
    "readinessGates": each(record({"conditionType": syntax.QUALIFIED}, required=("conditionType",))),
    "os": lazily("systems", "operating_system"),
    "hostname": syntax.LABEL,
    "subdomain": syntax.LABEL,
    "hostnameOverride": gated("HostnameOverride", lazily("network", "hostname_override")),
    "hostAliases": lazily("network", "HOST_ALIASES"),
    "dnsPolicy": _dns_policy,
    "dnsConfig": lazily("network", "DNS_CONFIG"),
    **_all_under("invalid-scheduling", _SCHEDULING),
    **_all_under("invalid-resources", _RESOURCES),
    **_all_under("invalid-security-context", _SECURITY),
}
_SPEC = under(
    "invalid-pod",
    record(
        _FIELDS,
        containers.containers_coexist,
        _runtime_class,
        required=("containers",),
        even_empty=("runtimeClassName", "preemptionPolicy", "hostnameOverride"),
    ),
)
_METADATA = under(
    "invalid-metadata",
    record({"labels": labels.label_map, "annotations": _annotations, "finalizers": each(_finalizer)}),
)
