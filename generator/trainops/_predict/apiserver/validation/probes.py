"""Probes and lifecycle hooks."""

from __future__ import annotations

from trainops._documents.paths import Json, Path
from trainops._predict.apiserver.validation import syntax
from trainops._predict.apiserver.validation.combinators import (
    NOT_NEGATIVE,
    Check,
    between,
    by_feature,
    choice,
    each,
    forbidden,
    gated,
    one_of,
    record,
    requires,
    text,
)
from trainops._predict.apiserver.validation.context import ValidationContext

_DEFAULT_GRACE_PERIOD = 30
_HEADER = record(
    {"name": text(syntax.pattern(r"[-A-Za-z0-9]+", "must have only letters, digits and `-`"))}, required=("name",)
)
_ACTIONS = {
    "exec": requires("command"),
    "httpGet": record(
        {
            "port": syntax.port,
            "scheme": one_of("HTTP", "HTTPS"),
            "httpHeaders": each(_HEADER),
            "protocol": gated("H2CContainerProbe"),
        },
        required=("port",),
    ),
    "tcpSocket": record({"port": syntax.port}, required=("port",)),
}
_GRPC = record({"port": syntax.PORT_NUMBER, "mode": gated("GRPCContainerProbeTLS")}, required=("port",))


def _probe(success_threshold: Check, grace_period: Check) -> Check:
    counts = ("initialDelaySeconds", "timeoutSeconds", "periodSeconds", "failureThreshold")
    fields = {"grpc": _GRPC, "successThreshold": success_threshold, "terminationGracePeriodSeconds": grace_period}
    return record({**_ACTIONS, **fields, **dict.fromkeys(counts, NOT_NEGATIVE)}, choice(*_ACTIONS, "grpc"))


def _one_success(context: ValidationContext, threshold: int, path: Path) -> None:
    if threshold not in (0, 1):
        context.refuse(path, f"`successThreshold` must be 1 in a `{path[-2]}`, and is {threshold}", "remove it")


def _grace_period(context: ValidationContext) -> int:
    seconds: int | None = context.spec.get("terminationGracePeriodSeconds")
    if seconds is None:
        return _DEFAULT_GRACE_PERIOD
    if seconds < 0 and context.is_pod:
        return 1  # the server corrects a Pod, but not a template
    return seconds


def _sleep(context: ValidationContext, action: Json, path: Path) -> None:
    seconds = action.get("seconds") or 0
    where = (*path, "seconds")
    by_feature("PodLifecycleSleepActionAllowZero", between(0), between(1))(context, seconds, where)
    grace = _grace_period(context)
    if seconds > grace:
        message = f"the hook sleeps {seconds} seconds, and the pod's grace period is {grace}"
        context.refuse(where, message, "sleep less, or raise `terminationGracePeriodSeconds`")


_HANDLER = record(
    {**_ACTIONS, "sleep": gated("PodLifecycleSleepAction", _sleep)},
    choice(*_ACTIONS, "sleep", gates={"sleep": "PodLifecycleSleepAction"}),
)

LIVENESS = _probe(_one_success, between(1))
READINESS = _probe(NOT_NEGATIVE, forbidden("means nothing in a `readinessProbe`, which stops no container"))
LIFECYCLE = record({"postStart": _HANDLER, "preStop": _HANDLER, "stopSignal": gated("ContainerStopSignals")})
