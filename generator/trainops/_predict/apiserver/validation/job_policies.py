"""When a Job fails early, and when it succeeds early."""

from __future__ import annotations

import re
from itertools import pairwise

from trainops._documents.paths import Json, Path, dig, list_at, map_at
from trainops._predict.apiserver.validation import syntax
from trainops._predict.apiserver.validation.combinators import (
    NOT_NEGATIVE,
    between,
    choice,
    each,
    gated,
    one_of,
    record,
)
from trainops._predict.apiserver.validation.containers import containers_of
from trainops._predict.apiserver.validation.context import ValidationContext
from trainops._predict.apiserver.validation.jobs import completions
from trainops._text import did_you_mean

_INDEX_CHARACTERS = 64 * 1024


def policies(review: ValidationContext, spec: Json, path: Path) -> None:
    _SHAPES(review, spec, path)
    containers = [container.get("name") or "" for container, _ in containers_of(map_at(spec, "template", "spec"), ())]
    for index, rule in enumerate(list_at(spec, "podFailurePolicy", "rules")):
        where = (*path, "podFailurePolicy", "rules", index)
        if dig(rule, "action") == "FailIndex" and spec.get("backoffLimitPerIndex") is None:
            review.refuse((*where, "action"), "`FailIndex` needs `backoffLimitPerIndex`", "set it, or write `FailJob`")
        name = dig(rule, "onExitCodes", "containerName")
        if name is not None and name not in containers:
            remedy = did_you_mean(name, containers, "name one of its containers, or remove `containerName`")
            review.refuse((*where, "onExitCodes", "containerName"), f"the pod has no container `{name}`", remedy)
    total = completions(spec)
    if review.has("JobSuccessPolicy") and spec.get("completionMode") == "Indexed" and total is not None:
        for index, rule in enumerate(list_at(spec, "successPolicy", "rules")):
            _success_rule(review, rule or {}, (*path, "successPolicy", "rules", index), total)


def _success_rule(review: ValidationContext, rule: Json, path: Path, total: int) -> None:
    indexes, count = rule.get("succeededIndexes"), rule.get("succeededCount")
    if indexes is None and count is None:
        review.refuse(path, "a success rule needs `succeededIndexes` or `succeededCount`", "add one of them")
    available = total if indexes is None else _count_indexes(indexes, total)
    if available is None:
        message = f"`succeededIndexes` must list rising indexes below {total}, the number of completions"
        review.refuse((*path, "succeededIndexes"), message, "write them as in `0,2-3`")
    elif count is not None and count > available:
        message = f"`succeededCount` is {count}, and only {available} can succeed"
        review.refuse((*path, "succeededCount"), message, "lower it")


def _count_indexes(text: str, total: int) -> int | None:
    if len(text) > _INDEX_CHARACTERS:
        return None
    count, previous = 0, -1
    for part in text.split(",") if text else ():
        match = re.fullmatch(r"\+?([0-9]{1,18})(?:-\+?([0-9]{1,18}))?", part)
        if not match:
            return None
        first, last = int(match[1]), int(match[2] or match[1])
        if first <= previous or last >= total or (match[2] and last <= first):
            return None
        count, previous = count + last - first + 1, last
    return count


def _exit_codes(review: ValidationContext, requirement: Json, path: Path) -> None:
    codes = [code or 0 for code in list_at(requirement, "values")]
    if any(first >= second for first, second in pairwise(codes)):
        review.refuse((*path, "values"), "exit codes must rise, without repeats", f"write `{sorted(set(codes))}`")
    elif 0 in codes and requirement.get("operator") == "In":
        review.refuse((*path, "values", codes.index(0)), "the exit code 0 is no failure", "remove it")


_ON_EXIT_CODES = record(
    {"operator": one_of("In", "NotIn"), "values": each(between(-(2**31)), most=255)},
    _exit_codes,
    required=("operator", "values"),
)
_ON_CONDITION = record({"type": syntax.QUALIFIED, "status": one_of("True", "False", "Unknown")}, required=("type",))
_FAILURE_RULE = record(
    {
        "action": one_of("FailJob", "FailIndex", "Ignore", "Count"),
        "onExitCodes": _ON_EXIT_CODES,
        "onPodConditions": each(_ON_CONDITION, most=20),
    },
    choice("onExitCodes", "onPodConditions"),
    required=("action",),
)
_SUCCESS = record({"rules": each(record({"succeededCount": NOT_NEGATIVE}), most=20)}, required=("rules",))
_SHAPES = record(
    {
        "podFailurePolicy": record({"rules": each(_FAILURE_RULE, most=20)}),
        "successPolicy": gated("JobSuccessPolicy", _SUCCESS),
    }
)
