"""Containers, init containers and sidecars."""

from __future__ import annotations

from collections.abc import Iterator

from trainops._documents.paths import Json, Path
from trainops._k8s.requests import is_sidecar
from trainops._predict.apiserver.validation import environment, mounts, syntax
from trainops._predict.apiserver.validation.combinators import (
    Check,
    between,
    depending,
    each,
    forbidden,
    gated,
    inherited,
    lacks,
    lazily,
    one_of,
    record,
    under,
    unique,
)
from trainops._predict.apiserver.validation.context import ValidationContext
from trainops._predict.apiserver.validation.resources import RESOURCES

PULL_POLICY = one_of("Always", "IfNotPresent", "Never")
PROTOCOL = one_of("TCP", "UDP", "SCTP")
RESTART_POLICY = one_of("Always", "OnFailure", "Never")


def containers_of(spec: Json, path: Path) -> Iterator[tuple[Json, Path]]:
    for field in ("containers", "initContainers"):
        for index, container in enumerate(spec.get(field) or ()):
            yield container or {}, (*path, field, index)


def _image(review: ValidationContext, container: Json, path: Path) -> None:
    image = container.get("image")
    if not image:
        message = f"the container `{container.get('name')}` has no image"
        review.refuse((*path, "image"), message, "set its `image`", "missing-image")
    elif image != image.strip():
        remedy = "remove it; a `|` or `>` block ends in a line break"
        review.refuse_later((*path, "image"), f"the image `{image.strip()}` has white space around it", remedy)


def _resize_policy(review: ValidationContext, policy: str, path: Path) -> None:
    one_of("NotRequired", "RestartContainer")(review, policy, path)
    if policy == "RestartContainer" and review.spec.get("restartPolicy") == "Never":
        review.refuse(path, "a pod that never restarts cannot restart a container to resize it", "write `NotRequired`")


def _restart_rules(review: ValidationContext, container: Json, path: Path) -> None:
    rules, policy = container.get("restartPolicyRules"), container.get("restartPolicy")
    if not rules or not review.has("ContainerRestartRules"):
        return
    is_init, where = path[-2] == "initContainers", (*path, "restartPolicyRules")
    if policy is None:
        if not is_init:  # there the server does not read them
            lacks(review, path, "restartPolicy", ", which `restartPolicyRules` need")
    elif is_init and policy == "Always" and not review.has("RestartAllContainersOnContainerExits"):
        review.refuse(where, "a sidecar always restarts, and cannot have `restartPolicyRules`", "remove them")
    else:
        each(_RESTART_RULE, most=20)(review, rules, where)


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
        "action": depending(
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
    "env": inherited(environment.ENV),
    "envFrom": environment.ENV_FROM,
    "ports": under("invalid-port", each(_PORT, unique("name"))),
    "resources": inherited(RESOURCES),
    "resizePolicy": gated("InPlacePodVerticalScaling", each(_RESIZE, unique("resourceName"))),
    "restartPolicyRules": gated("ContainerRestartRules"),
    "volumeMounts": mounts.MOUNTS,
    "volumeDevices": mounts.DEVICES,
    "securityContext": inherited(under("invalid-security-context", lazily("security", "CONTAINER_CONTEXT"))),
}
_PROBES = {
    "livenessProbe": under("invalid-probe", lazily("probes", "LIVENESS")),
    "startupProbe": under("invalid-probe", lazily("probes", "LIVENESS")),
    "readinessProbe": under("invalid-probe", lazily("probes", "READINESS")),
    "lifecycle": under("invalid-probe", lazily("probes", "LIFECYCLE")),
}
_RUNS_TO_ITS_END = forbidden(
    "is not allowed on an init container that runs to its end",
    "remove it, or make the container a sidecar with `restartPolicy: Always`",
)


def _no_hooks(review: ValidationContext, lifecycle: Json, path: Path) -> None:
    if [key for key, value in lifecycle.items() if value is not None] == ["stopSignal"]:
        _PROBES["lifecycle"](review, lifecycle, path)  # dropped whole before anyone objects
    else:
        _RUNS_TO_ITS_END(review, lifecycle, path)


def _container(fields: dict[str, Check]) -> Check:
    whole = (_image, _restart_rules, mounts.container_allows_mounts)
    return record(_FIELDS | fields, *whole, required=("name",), even_empty=("restartPolicy",))


_OWN_POLICY = gated("ContainerRestartRules", RESTART_POLICY)
_ONLY_INIT = forbidden("is allowed only on an init container", "remove it; the pod has a `restartPolicy` of its own")
_REGULAR = _container(
    {**_PROBES, "restartPolicy": depending("any container has a restart policy", _OWN_POLICY, _ONLY_INIT)}
)
_SIDECAR = _container(_PROBES)
_INIT = _container(
    {
        **dict.fromkeys(_PROBES, under("invalid-probe", _RUNS_TO_ITS_END)),
        "lifecycle": under("invalid-probe", _no_hooks),
        "restartPolicy": depending("any container has a restart policy", _OWN_POLICY, one_of("Always")),
    }
)


def _init_container(review: ValidationContext, container: Json | None, path: Path) -> None:
    (_SIDECAR if container and is_sidecar(container) else _INIT)(review, container, path)


def containers_coexist(review: ValidationContext, spec: Json, path: Path) -> None:
    """Names are unique in the pod. Host ports are too, except that init containers run alone."""
    seen = set()
    shared: dict[tuple[str, str, int], bool] = {}
    for container, where in containers_of(spec, path):
        name = container.get("name")
        if name and name in seen:
            review.refuse((*where, "name"), f"two containers are named `{name}`", "rename one", "invalid-container")
        seen.add(name)
        for index, port in enumerate(container.get("ports") or ()):
            if index == 0 and where[-2] == "initContainers":
                shared = {}
            if port and (port.get("hostPort") or spec.get("hostNetwork")):
                _host_port(review, port, (*where, "ports", index), shared)


def _host_port(review: ValidationContext, port: Json, path: Path, taken: dict[tuple[str, str, int], bool]) -> None:
    """`taken` tells for each port whether it was written out. On the host's network, a Pod takes the others too."""
    written, inner = port.get("hostPort"), port.get("containerPort") or 0
    where = (*path, "hostPort" if written else "containerPort")
    if written and written != inner and review.spec.get("hostNetwork") and path[-4] == "containers":
        message = f"with `hostNetwork`, `hostPort` ({written}) must equal `containerPort` ({inner})"
        review.refuse(where, message, "remove `hostPort`", "invalid-port")
    key = (port.get("protocol") or "TCP", port.get("hostIP") or "", written or inner)
    if key in taken:
        refuse = review.refuse if written and taken[key] else review.refuse_later
        refuse(where, f"the pod takes the host's port {key[2]} twice", "choose another port", "invalid-port")
    taken[key] = bool(written) or taken.get(key, False)


CONTAINERS = under("invalid-container", each(_REGULAR))
INIT_CONTAINERS = under("invalid-container", each(_init_container))
