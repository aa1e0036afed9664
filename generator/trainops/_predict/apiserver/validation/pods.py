"""What Kubernetes demands of a pod template, and of the Pod made from it."""

from __future__ import annotations

from collections.abc import Iterable

from trainops._documents.paths import Json, Path, dig, map_at
from trainops._documents.resources import Fault, Resource
from trainops._k8s.versions import Version
from trainops._predict.apiserver.validation import (
    classes,
    containers,
    labels,
    network,
    pod_annotations,
    pod_resources,
    scheduling,
    security,
    syntax,
    systems,
)
from trainops._predict.apiserver.validation.combinators import (
    INT32,
    Check,
    as_rule,
    between,
    each,
    every,
    forbidden,
    gated,
    one_of,
    record,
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
    context = ValidationContext(holder, kubernetes, "stuck", find)
    context.is_pod = True
    validate_pod_template(context, template, path, extra_volumes)
    return context.faults


def validate_pod(context: ValidationContext, pod: Json) -> None:
    """A Pod that is applied as it is."""
    context.is_pod = True
    validate_pod_template(context, pod, ())


def validate_pod_template(
    context: ValidationContext,
    template: Json,
    path: Path,
    extra_volumes: Iterable[str] = (),
    extra_labels: Iterable[str] = (),
) -> None:
    metadata, spec = map_at(template, "metadata"), map_at(template, "spec")
    context.spec = spec
    context.labels = {*map_at(metadata, "labels"), *extra_labels}
    context.volumes = {volume.get("name") or "": volume for volume in spec.get("volumes") or () if volume}
    context.volumes |= {name: {"persistentVolumeClaim": {}} for name in extra_volumes}
    if metadata:
        _METADATA(context, metadata, (*path, "metadata"))
    _SPEC(context, spec, (*path, "spec"))


def _annotations(context: ValidationContext, annotations: Json, path: Path) -> None:
    labels.annotation_map(context, annotations, path)
    pod_annotations.known_annotations(context, annotations, path)


def _finalizer(context: ValidationContext, name: str | None, path: Path) -> None:
    with context.later():
        labels.finalizer(context, name, path)


def _toleration(context: ValidationContext, toleration: Json, path: Path) -> None:
    if toleration.get("operator") == "Exists":
        if toleration.get("value"):
            context.refuse(
                (*path, "value"), "a toleration with `Exists` takes no `value`", "remove it, or write `Equal`"
            )
    elif not toleration.get("key"):
        message = "a toleration without a `key` matches every taint, and needs `operator: Exists`"
        context.refuse((*path, "operator"), message, "set `key`, or `operator: Exists`")
    if toleration.get("tolerationSeconds") is not None and toleration.get("effect") != "NoExecute":
        message = "`tolerationSeconds` needs `effect: NoExecute`"
        context.refuse((*path, "tolerationSeconds"), message, "remove it, or change `effect`")


def _node_name(context: ValidationContext, name: str, path: Path) -> None:
    syntax.SUBDOMAIN(context, name, path)
    if context.spec.get("schedulingGates"):
        context.refuse_later(
            path, "a pod with `schedulingGates` cannot have a `nodeName`", "use `nodeSelector` instead"
        )


def _deprecated_service_account(context: ValidationContext, name: str, path: Path) -> None:
    if not context.spec.get("serviceAccountName"):
        syntax.SUBDOMAIN(context, name, path)


def _dns_policy(context: ValidationContext, policy: str, path: Path) -> None:
    _DNS_POLICIES(context, policy, path)
    if policy == "None" and not dig(context.spec, "dnsConfig", "nameservers"):
        context.refuse(path, "`dnsPolicy: None` leaves the pod without a name server", "add `dnsConfig.nameservers`")


def _share_process_namespace(context: ValidationContext, shared: bool, path: Path) -> None:
    if shared and context.spec.get("hostPID"):
        context.refuse(path, "`shareProcessNamespace` cannot go with `hostPID`", "remove one of them")


def _all_as_rule(rule: str, fields: dict[str, Check]) -> dict[str, Check]:
    return {key: as_rule(rule, check) for key, check in fields.items()}


_DNS_POLICIES = one_of("ClusterFirst", "ClusterFirstWithHostNet", "Default", "None")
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
    "tolerations": TOLERATIONS,
    "affinity": scheduling.AFFINITY,
    "topologySpreadConstraints": scheduling.SPREAD,
    "schedulingGates": each(record({"name": syntax.QUALIFIED}, required=("name",)), unique("name")),
    "priorityClassName": syntax.SUBDOMAIN,
    "priority": classes.set_by_priority_class,
    "preemptionPolicy": every(one_of("PreemptLowerPriority", "Never"), classes.set_by_priority_class),
    "workloadRef": gated("GenericWorkload"),
    "schedulingGroup": gated("GenericWorkload"),
    "evictionResponders": gated("EvictionRequestAPI"),
}
_RESOURCES = {
    "resources": gated("PodLevelResources", pod_resources.pod_level),
    "resourceClaims": gated("DynamicResourceAllocation", pod_resources.CLAIMS),
    "overhead": pod_resources.overhead,
}
_SECURITY = {
    "securityContext": security.POD_CONTEXT,
    "hostUsers": gated("UserNamespacesSupport", security.user_namespace),
    "shareProcessNamespace": _share_process_namespace,
}
_FIELDS = {
    "containers": containers.CONTAINERS,
    "initContainers": containers.INIT_CONTAINERS,
    "ephemeralContainers": forbidden("can only be added to a running pod", "remove them, and use `kubectl debug`"),
    "volumes": VOLUMES,
    "restartPolicy": containers.RESTART_POLICY,
    "activeDeadlineSeconds": between(1, INT32),
    "serviceAccountName": syntax.SUBDOMAIN,
    "serviceAccount": _deprecated_service_account,
    "runtimeClassName": syntax.SUBDOMAIN,
    "readinessGates": each(record({"conditionType": syntax.QUALIFIED}, required=("conditionType",))),
    "os": systems.operating_system,
    "hostname": syntax.LABEL,
    "subdomain": syntax.LABEL,
    "hostnameOverride": gated("HostnameOverride", network.hostname_override),
    "hostAliases": network.HOST_ALIASES,
    "dnsPolicy": _dns_policy,
    "dnsConfig": network.DNS_CONFIG,
    **_all_as_rule("invalid-scheduling", _SCHEDULING),
    **_all_as_rule("invalid-resources", _RESOURCES),
    **_all_as_rule("invalid-security-context", _SECURITY),
}
_SPEC = as_rule(
    "invalid-pod",
    record(
        _FIELDS,
        containers.names_and_ports_are_unique,
        classes.set_by_runtime_class,
        required=("containers",),
        even_empty=("runtimeClassName", "preemptionPolicy", "hostnameOverride"),
    ),
)
_METADATA = as_rule(
    "invalid-metadata",
    record({"labels": labels.label_map, "annotations": _annotations, "finalizers": each(_finalizer)}),
)
