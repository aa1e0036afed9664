"""Deployments, StatefulSets, DaemonSets and ReplicaSets."""

from __future__ import annotations

import re

from trainops._documents.paths import Json, Path, dig, list_at, map_at
from trainops._predict.apiserver.validation import claims, labels, syntax
from trainops._predict.apiserver.validation.combinators import NOT_NEGATIVE, Check, gated, one_of, record, under
from trainops._predict.apiserver.validation.context import ValidationContext
from trainops._predict.apiserver.validation.jobs import selects_pods
from trainops._predict.apiserver.validation.pods import review_template

_PROGRESS_DEADLINE = 600


def _selection(review: ValidationContext, spec: Json, path: Path) -> None:
    selector, where = spec.get("selector"), (*path, "selector")
    if not selector or not any(selector.values()):
        review.refuse(where, f"a {review.holder.kind} needs a `selector`", "set `matchLabels` to the pods' labels")
    elif not selects_pods(selector, map_at(spec, "template", "metadata", "labels")):
        review.refuse(where, "`selector` does not match the pods' labels", "make it agree with `template.metadata`")


def _runs_for_good(review: ValidationContext, spec: Json, path: Path) -> None:
    pod, where, kind = map_at(spec, "template", "spec"), (*path, "template", "spec"), review.holder.kind
    if pod.get("restartPolicy") not in (None, "", "Always"):
        review.refuse((*where, "restartPolicy"), f"a {kind}'s pods always restart", "remove it, or use a Job")
    if pod.get("activeDeadlineSeconds") is not None:
        review.refuse((*where, "activeDeadlineSeconds"), f"a {kind}'s pods have no deadline", "remove it, or use a Job")


def _number(share: int | str) -> int | None:
    if isinstance(share, str):
        return int(share[:-1]) if re.fullmatch(r"[0-9]{1,18}%", share) else None
    return share


def _share(capped: bool, least: int = 0) -> Check:
    def check(review: ValidationContext, share: int | str, path: Path) -> None:
        number = _number(share)
        if number is None or number < least or (capped and isinstance(share, str) and number > 100):
            remedy = f"write a number from {least}, or a percentage such as `25%`"
            review.refuse(path, f"`{path[-1]}` cannot be `{share}`", remedy)

    return check


def _rolling(surge: Check, defaults: tuple[int, int], exclusive: bool = False) -> Check:
    keys = ("maxUnavailable", "maxSurge")

    def makes_progress(review: ValidationContext, update: Json, path: Path) -> None:
        shares = (
            default if update.get(key) is None else update[key] for key, default in zip(keys, defaults, strict=True)
        )
        unavailable, extra = map(_number, shares)
        if unavailable == 0 and extra == 0:
            review.refuse(path, "`maxUnavailable` and `maxSurge` cannot both be 0", "raise one of them")
        elif exclusive and unavailable and extra:
            review.refuse(path, "`maxSurge` needs `maxUnavailable: 0` in a DaemonSet", "set one of them to 0")

    return record({"maxUnavailable": _share(capped=True), "maxSurge": surge}, makes_progress, even_empty=keys)


def _strategy(other: str, rolling: Check, tolerant: bool = False) -> Check:
    """`tolerant`: settings of a rolling update are ignored, not refused, beside the `other` type."""

    def check(review: ValidationContext, strategy: Json, path: Path) -> None:
        kind, where = strategy.get("type") or "RollingUpdate", (*path, "rollingUpdate")
        one_of("RollingUpdate", other)(review, kind, (*path, "type"))
        if strategy.get("rollingUpdate") is None:
            return
        if kind == "RollingUpdate":
            rolling(review, strategy["rollingUpdate"], where)
        elif kind == other and not tolerant:
            review.refuse(where, f"`rollingUpdate` cannot go with `type: {other}`", "remove it", on_key=True)

    return check


def _deadline_follows_readiness(review: ValidationContext, spec: Json, path: Path) -> None:
    deadline = _PROGRESS_DEADLINE if spec.get("progressDeadlineSeconds") is None else spec["progressDeadlineSeconds"]
    if deadline <= (ready := spec.get("minReadySeconds") or 0):
        message = f"`progressDeadlineSeconds` ({deadline}) must be above `minReadySeconds` ({ready})"
        review.refuse((*path, "progressDeadlineSeconds"), message, "raise it")


def _controller(fields: dict[str, Check], *whole: Check) -> Check:
    common = {"selector": labels.SELECTOR, "replicas": NOT_NEGATIVE, "minReadySeconds": NOT_NEGATIVE}
    return under("invalid-workload", record(common | fields, _selection, _runs_for_good, *whole))


_NAMED = record({"metadata": record({"name": syntax.LABEL}, required=("name",))}, required=("metadata", "spec"))
_CLAIM_TEMPLATE = under("invalid-volume", record({"spec": claims.SPEC}, _NAMED))
_CLAIM = under("invalid-volume", record({"metadata": labels.METADATA}, _NAMED, claims.claim))
_RETENTION = one_of("Retain", "Delete")
_IN_ORDER = record(
    {"partition": NOT_NEGATIVE, "maxUnavailable": gated("MaxUnavailableStatefulSet", _share(capped=True, least=1))},
    even_empty=("maxUnavailable",),
)
_SPECS = {
    "ReplicaSet": _controller({}),
    "Deployment": _controller(
        {
            "strategy": _strategy("Recreate", _rolling(_share(capped=False), (25, 25))),
            "revisionHistoryLimit": NOT_NEGATIVE,
        },
        _deadline_follows_readiness,
    ),
    "DaemonSet": _controller(
        {
            "updateStrategy": _strategy(
                "OnDelete", _rolling(_share(capped=True), (1, 0), exclusive=True), tolerant=True
            ),
            "revisionHistoryLimit": NOT_NEGATIVE,
        }
    ),
    "StatefulSet": _controller(
        {
            "podManagementPolicy": one_of("OrderedReady", "Parallel"),
            "updateStrategy": _strategy("OnDelete", _IN_ORDER),
            "ordinals": record({"start": NOT_NEGATIVE}),
            "persistentVolumeClaimRetentionPolicy": record({"whenDeleted": _RETENTION, "whenScaled": _RETENTION}),
        }
    ),
}


def review_controller(review: ValidationContext, body: Json) -> None:
    spec = map_at(body, "spec")
    _SPECS[review.holder.kind](review, spec, ("spec",))
    if review.holder.kind == "StatefulSet":
        _stateful_pods(review, spec)
    else:
        review_template(review, map_at(spec, "template"), ("spec", "template"))


def _stateful_pods(review: ValidationContext, spec: Json) -> None:
    """Older releases look at little of a StatefulSet's templates until they make a Pod or a claim of one."""
    template, where = map_at(spec, "template"), ("spec", "template")
    labels.METADATA(review, template.get("metadata"), (*where, "metadata"))
    templates = list_at(spec, "volumeClaimTemplates")
    # Of templates with one name, the last is made into a claim.
    made = {dig(claim, "metadata", "name") or "": index for index, claim in enumerate(templates)}
    is_validated = review.has("StatefulSet templates are validated")
    with review.later(unless=is_validated):
        review_template(review, template, where, list(made))
    for index, claim in enumerate(templates if is_validated else ()):
        _CLAIM_TEMPLATE(review, claim, ("spec", "volumeClaimTemplates", index))
    with review.later():
        for index in made.values():
            _CLAIM(review, templates[index], ("spec", "volumeClaimTemplates", index))
    with review.later(unless=review.has("StatefulSet service names are validated")):
        under("invalid-workload", record({"serviceName": syntax.LABEL}))(review, spec, ("spec",))
