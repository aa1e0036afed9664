"""Deployments, StatefulSets, DaemonSets and ReplicaSets."""

from __future__ import annotations

import re

from trainops._documents.paths import Json, Path, dig, list_at, map_at
from trainops._predict.apiserver.validation import claims, labels, syntax
from trainops._predict.apiserver.validation.combinators import NOT_NEGATIVE, Check, as_rule, each, gated, one_of, record
from trainops._predict.apiserver.validation.context import ValidationContext
from trainops._predict.apiserver.validation.jobs import selects_pods
from trainops._predict.apiserver.validation.pods import validate_pod_template

_DEFAULT_PROGRESS_DEADLINE = 600


def _selector_matches_pods(context: ValidationContext, spec: Json, path: Path) -> None:
    selector, where = spec.get("selector"), (*path, "selector")
    if not selector or not any(selector.values()):
        context.refuse(where, f"a {context.holder.kind} needs a `selector`", "set `matchLabels` to the pods' labels")
    elif not selects_pods(selector, map_at(spec, "template", "metadata", "labels")):
        context.refuse(where, "`selector` does not match the pods' labels", "make it agree with `template.metadata`")


def _pods_run_forever(context: ValidationContext, spec: Json, path: Path) -> None:
    kind = context.holder.kind
    pod = map_at(spec, "template", "spec")
    pod_path = (*path, "template", "spec")
    remedy = "remove it, or use a Job"
    if pod.get("restartPolicy") not in (None, "", "Always"):
        context.refuse((*pod_path, "restartPolicy"), f"a {kind}'s pods always restart", remedy)
    if pod.get("activeDeadlineSeconds") is not None:
        context.refuse((*pod_path, "activeDeadlineSeconds"), f"a {kind}'s pods have no deadline", remedy)


def _number(value: int | str | None, default: int = 0) -> int | None:
    """The number in a count or a percentage. None for text that is no percentage."""
    if value is None:
        return default
    if not isinstance(value, str):
        return value
    if re.fullmatch(r"[0-9]{1,18}%", value):
        return int(value.removesuffix("%"))
    return None


def _count_or_percent(capped: bool, least: int = 0) -> Check:
    """If `capped`, a percentage is at most 100."""

    def is_valid(value: int | str) -> bool:
        number = _number(value)
        if number is None or number < least:
            return False
        return not (capped and isinstance(value, str) and number > 100)

    def check(context: ValidationContext, value: int | str, path: Path) -> None:
        if not is_valid(value):
            remedy = f"write a number from {least}, or a percentage such as `25%`"
            context.refuse(path, f"`{path[-1]}` cannot be `{value}`", remedy)

    return check


def _rolling_update(max_surge: Check, default_unavailable: int, default_surge: int, exclusive: bool = False) -> Check:
    def makes_progress(context: ValidationContext, update: Json, path: Path) -> None:
        unavailable = _number(update.get("maxUnavailable"), default_unavailable)
        surge = _number(update.get("maxSurge"), default_surge)
        if unavailable == 0 and surge == 0:
            context.refuse(path, "`maxUnavailable` and `maxSurge` cannot both be 0", "raise one of them")
        elif exclusive and unavailable and surge:
            context.refuse(path, "`maxSurge` needs `maxUnavailable: 0` in a DaemonSet", "set one of them to 0")

    fields = {"maxUnavailable": _count_or_percent(capped=True), "maxSurge": max_surge}
    return record(fields, makes_progress, even_empty=fields)


def _strategy(other_type: str, rolling_update: Check, ignores_unused: bool = False) -> Check:
    """If `ignores_unused`, a `rollingUpdate` beside the other type is ignored, not refused."""
    known_type = one_of("RollingUpdate", other_type)

    def check(context: ValidationContext, strategy: Json, path: Path) -> None:
        strategy_type = strategy.get("type") or "RollingUpdate"
        known_type(context, strategy_type, (*path, "type"))
        if strategy.get("rollingUpdate") is None:
            return
        where = (*path, "rollingUpdate")
        if strategy_type == "RollingUpdate":
            rolling_update(context, strategy["rollingUpdate"], where)
        elif strategy_type == other_type and not ignores_unused:
            context.refuse(where, f"`rollingUpdate` cannot go with `type: {other_type}`", "remove it", on_key=True)

    return check


def _deadline_follows_readiness(context: ValidationContext, spec: Json, path: Path) -> None:
    deadline = spec.get("progressDeadlineSeconds")
    if deadline is None:
        deadline = _DEFAULT_PROGRESS_DEADLINE
    ready = spec.get("minReadySeconds") or 0
    if deadline <= ready:
        message = f"`progressDeadlineSeconds` ({deadline}) must be above `minReadySeconds` ({ready})"
        context.refuse((*path, "progressDeadlineSeconds"), message, "raise it")


def _controller(fields: dict[str, Check], *relations: Check) -> Check:
    common = {"selector": labels.SELECTOR, "replicas": NOT_NEGATIVE, "minReadySeconds": NOT_NEGATIVE}
    return as_rule("invalid-workload", record(common | fields, _selector_matches_pods, _pods_run_forever, *relations))


_NAMED = record({"metadata": record({"name": syntax.LABEL}, required=("name",))}, required=("metadata", "spec"))
_CLAIM_TEMPLATE = as_rule("invalid-volume", record({"spec": claims.SPEC}, _NAMED))
_CLAIM = as_rule("invalid-volume", record({"metadata": labels.METADATA}, _NAMED, claims.validate_claim))
_SERVICE_NAME = as_rule("invalid-workload", record({"serviceName": syntax.LABEL}))
_RETENTION = one_of("Retain", "Delete")
_STATEFUL_ROLLING_UPDATE = record(
    {
        "partition": NOT_NEGATIVE,
        "maxUnavailable": gated("MaxUnavailableStatefulSet", _count_or_percent(capped=True, least=1)),
    },
    even_empty=("maxUnavailable",),
)
_SPECS = {
    "ReplicaSet": _controller({}),
    "Deployment": _controller(
        {
            "strategy": _strategy(
                "Recreate", _rolling_update(_count_or_percent(capped=False), default_unavailable=25, default_surge=25)
            ),
            "revisionHistoryLimit": NOT_NEGATIVE,
        },
        _deadline_follows_readiness,
    ),
    "DaemonSet": _controller(
        {
            "updateStrategy": _strategy(
                "OnDelete",
                _rolling_update(_count_or_percent(capped=True), default_unavailable=1, default_surge=0, exclusive=True),
                ignores_unused=True,
            ),
            "revisionHistoryLimit": NOT_NEGATIVE,
        }
    ),
    "StatefulSet": _controller(
        {
            "podManagementPolicy": one_of("OrderedReady", "Parallel"),
            "updateStrategy": _strategy("OnDelete", _STATEFUL_ROLLING_UPDATE),
            "ordinals": record({"start": NOT_NEGATIVE}),
            "persistentVolumeClaimRetentionPolicy": record({"whenDeleted": _RETENTION, "whenScaled": _RETENTION}),
        }
    ),
}


def validate_controller(context: ValidationContext, body: Json) -> None:
    spec = map_at(body, "spec")
    _SPECS[context.holder.kind](context, spec, ("spec",))
    if context.holder.kind == "StatefulSet":
        _stateful_templates(context, spec)
    else:
        validate_pod_template(context, map_at(spec, "template"), ("spec", "template"))


def _stateful_templates(context: ValidationContext, spec: Json) -> None:
    """Older releases look at little of a StatefulSet's templates until they make a Pod or a claim of one."""
    template = map_at(spec, "template")
    labels.METADATA(context, template.get("metadata"), ("spec", "template", "metadata"))
    claim_templates = list_at(spec, "volumeClaimTemplates")
    # Of templates with one name, the last is made into a claim.
    index_by_name = {dig(claim, "metadata", "name") or "": index for index, claim in enumerate(claim_templates)}
    is_validated = context.has_feature("StatefulSet templates are validated")
    with context.later(unless=is_validated):
        validate_pod_template(context, template, ("spec", "template"), extra_volumes=index_by_name)
    if is_validated:
        each(_CLAIM_TEMPLATE)(context, claim_templates, ("spec", "volumeClaimTemplates"))
    with context.later():
        for index in index_by_name.values():
            _CLAIM(context, claim_templates[index], ("spec", "volumeClaimTemplates", index))
    with context.later(unless=context.has_feature("StatefulSet service names are validated")):
        _SERVICE_NAME(context, spec, ("spec",))
