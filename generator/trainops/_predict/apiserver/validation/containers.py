"""Containers, init containers and sidecars."""

from __future__ import annotations

from typing import NamedTuple

from trainops._documents.paths import Json, Path
from trainops._k8s.requests import is_sidecar
from trainops._predict.apiserver.validation import environment, mounts, probes, security, syntax
from trainops._predict.apiserver.validation.combinators import (
    Check,
    as_rule,
    between,
    by_feature,
    each,
    forbidden,
    gated,
    one_of,
    record,
    refuse_missing,
    unique,
)
from trainops._predict.apiserver.validation.context import ValidationContext, containers_of
from trainops._predict.apiserver.validation.resources import RESOURCES

PULL_POLICY = one_of("Always", "IfNotPresent", "Never")
PROTOCOL = one_of("TCP", "UDP", "SCTP")
RESTART_POLICY = one_of("Always", "OnFailure", "Never")


def _image(context: ValidationContext, container: Json, path: Path) -> None:
    image = container.get("image")
    if not image:
        message = f"the container `{container.get('name')}` has no image"
        context.refuse((*path, "image"), message, "set its `image`", "missing-image")
    elif image != image.strip():
        remedy = "remove it; a `|` or `>` block ends in a line break"
        context.refuse_later((*path, "image"), f"the image `{image.strip()}` has white space around it", remedy)


def _resize_policy(context: ValidationContext, policy: str, path: Path) -> None:
    one_of("NotRequired", "RestartContainer")(context, policy, path)
    if policy == "RestartContainer" and context.spec.get("restartPolicy") == "Never":
        context.refuse(path, "a pod that never restarts cannot restart a container to resize it", "write `NotRequired`")


def _restart_rules(context: ValidationContext, container: Json, path: Path) -> None:
    rules = container.get("restartPolicyRules")
    if not rules or not context.has_feature("ContainerRestartRules"):
        return
    policy = container.get("restartPolicy")
    is_init = path[-2] == "initContainers"
    where = (*path, "restartPolicyRules")
    if policy is None:
        if not is_init:  # the server does not read the rules of an init container without a policy
            refuse_missing(context, path, "restartPolicy", ", which `restartPolicyRules` need")
    elif is_init and policy == "Always" and not context.has_feature("RestartAllContainersOnContainerExits"):
        context.refuse(where, "a sidecar always restarts, and cannot have `restartPolicyRules`", "remove them")
    else:
        each(_RESTART_RULE, most=20)(context, rules, where)


_PORT = record(
    {
        "name": syntax.PORT_NAME,
        "containerPort": syntax.PORT_NUMBER,
        "hostPort": between(0, 65535),
        "protocol": PROTOCOL,
    },
    required=("containerPort",),
)
_RESIZE = record(
    {"resourceName": one_of("cpu", "memory"), "restartPolicy": _resize_policy},
    required=("resourceName", "restartPolicy"),
)
_RESTART_RULE = record(
    {
        "action": by_feature(
            "RestartAllContainersOnContainerExits", one_of("Restart", "RestartAllContainers"), one_of("Restart")
        ),
        "exitCodes": record(
            {"operator": one_of("In", "NotIn"), "values": each(between(-(2**31)), most=255)}, required=("operator",)
        ),
    },
    required=("action", "exitCodes"),
)
_FIELDS = {
    "name": syntax.LABEL,
    "imagePullPolicy": PULL_POLICY,
    "terminationMessagePolicy": one_of("File", "FallbackToLogsOnError"),
    "env": environment.ENV,
    "envFrom": environment.ENV_FROM,
    "ports": as_rule("invalid-port", each(_PORT, unique("name"))),
    "resources": RESOURCES,
    "resizePolicy": gated("InPlacePodVerticalScaling", each(_RESIZE, unique("resourceName"))),
    "restartPolicyRules": gated("ContainerRestartRules"),
    "volumeMounts": mounts.MOUNTS,
    "volumeDevices": mounts.DEVICES,
    "securityContext": as_rule("invalid-security-context", security.CONTAINER_CONTEXT),
}
_PROBES = {
    "livenessProbe": as_rule("invalid-probe", probes.LIVENESS),
    "startupProbe": as_rule("invalid-probe", probes.LIVENESS),
    "readinessProbe": as_rule("invalid-probe", probes.READINESS),
    "lifecycle": as_rule("invalid-probe", probes.LIFECYCLE),
}
_ONLY_ON_SIDECARS = forbidden(
    "is not allowed on an init container that runs to its end",
    "remove it, or make the container a sidecar with `restartPolicy: Always`",
)


def _init_lifecycle(context: ValidationContext, lifecycle: Json, path: Path) -> None:
    given = [key for key, value in lifecycle.items() if value is not None]
    if given == ["stopSignal"]:
        # The server drops the signal, and the empty `lifecycle` with it, before it validates.
        _PROBES["lifecycle"](context, lifecycle, path)
    else:
        _ONLY_ON_SIDECARS(context, lifecycle, path)


def _container(fields: dict[str, Check]) -> Check:
    relations = (_image, _restart_rules, mounts.container_allows_mounts)
    return record(_FIELDS | fields, *relations, required=("name",), even_empty=("restartPolicy",))


_OWN_POLICY = gated("ContainerRestartRules", RESTART_POLICY)
_ONLY_INIT = forbidden("is allowed only on an init container", "remove it; the pod has a `restartPolicy` of its own")
_REGULAR = _container(
    {**_PROBES, "restartPolicy": by_feature("any container has a restart policy", _OWN_POLICY, _ONLY_INIT)}
)
_SIDECAR = _container(_PROBES)
_INIT = _container(
    {
        **dict.fromkeys(_PROBES, as_rule("invalid-probe", _ONLY_ON_SIDECARS)),
        "lifecycle": as_rule("invalid-probe", _init_lifecycle),
        "restartPolicy": by_feature("any container has a restart policy", _OWN_POLICY, one_of("Always")),
    }
)


def _init_container(context: ValidationContext, container: Json | None, path: Path) -> None:
    if container and is_sidecar(container):
        _SIDECAR(context, container, path)
    else:
        _INIT(context, container, path)


class _HostPort(NamedTuple):
    protocol: str
    address: str
    number: int


def names_and_ports_are_unique(context: ValidationContext, spec: Json, path: Path) -> None:
    """Names are unique in the pod. Host ports are too, except that each init container runs alone."""
    names = set()
    taken: dict[_HostPort, bool] = {}
    for container, where in containers_of(spec, path):
        name = container.get("name")
        if name and name in names:
            context.refuse((*where, "name"), f"two containers are named `{name}`", "rename one", "invalid-container")
        names.add(name)
        if where[-2] == "initContainers":
            taken = {}
        for index, port in enumerate(container.get("ports") or ()):
            if port and (port.get("hostPort") or spec.get("hostNetwork")):
                _host_port(context, port, (*where, "ports", index), taken)


def _host_port(context: ValidationContext, port: Json, path: Path, taken: dict[_HostPort, bool]) -> None:
    """`taken` tells for each port whether a `hostPort` names it. With `hostNetwork`, a Pod takes the others too."""
    host_port = port.get("hostPort")
    container_port = port.get("containerPort") or 0
    where = (*path, "hostPort" if host_port else "containerPort")
    is_init = "initContainers" in path[-4:]
    if host_port and host_port != container_port and context.spec.get("hostNetwork") and not is_init:
        message = f"with `hostNetwork`, `hostPort` ({host_port}) must equal `containerPort` ({container_port})"
        context.refuse(where, message, "remove `hostPort`", "invalid-port")
    wanted = _HostPort(port.get("protocol") or "TCP", port.get("hostIP") or "", host_port or container_port)
    if wanted in taken:
        both_written = bool(host_port) and taken[wanted]
        with context.later(unless=both_written):
            message = f"the pod takes the host's port {wanted.number} twice"
            context.refuse(where, message, "choose another port", "invalid-port")
    taken[wanted] = bool(host_port) or taken.get(wanted, False)


CONTAINERS = as_rule("invalid-container", each(_REGULAR))
INIT_CONTAINERS = as_rule("invalid-container", each(_init_container))
