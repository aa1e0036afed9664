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
from trainops._predict.apiserver.validation.context import ValidationContext, containers_of
from trainops._predict.apiserver.validation.job_size import completions
from trainops._text import did_you_mean

_MOST_INDEX_CHARACTERS = 64 * 1024


def validate_policies(context: ValidationContext, spec: Json, path: Path) -> None:
    if "podFailurePolicy" not in spec and "successPolicy" not in spec:
        return
    _POLICIES(context, spec, path)
    for index, rule in enumerate(list_at(spec, "podFailurePolicy", "rules")):
        _failure_rule(context, rule or {}, (*path, "podFailurePolicy", "rules", index), spec)
    total = completions(spec)
    if context.has_feature("JobSuccessPolicy") and spec.get("completionMode") == "Indexed" and total is not None:
        for index, rule in enumerate(list_at(spec, "successPolicy", "rules")):
            _success_rule(context, rule or {}, (*path, "successPolicy", "rules", index), total)


def _failure_rule(context: ValidationContext, rule: Json, path: Path, job_spec: Json) -> None:
    if rule.get("action") == "FailIndex" and job_spec.get("backoffLimitPerIndex") is None:
        context.refuse((*path, "action"), "`FailIndex` needs `backoffLimitPerIndex`", "set it, or write `FailJob`")
    name = dig(rule, "onExitCodes", "containerName")
    if name is None:
        return
    names = [container.get("name") or "" for container, _ in containers_of(map_at(job_spec, "template", "spec"))]
    if name not in names:
        remedy = did_you_mean(name, names, "name one of its containers, or remove `containerName`")
        context.refuse((*path, "onExitCodes", "containerName"), f"the pod has no container `{name}`", remedy)


def _success_rule(context: ValidationContext, rule: Json, path: Path, total: int) -> None:
    indexes = rule.get("succeededIndexes")
    count = rule.get("succeededCount")
    if indexes is None and count is None:
        context.refuse(path, "a success rule needs `succeededIndexes` or `succeededCount`", "add one of them")
    available = total if indexes is None else _count_indexes(indexes, total)
    if available is None:
        message = f"`succeededIndexes` must list rising indexes below {total}, the number of completions"
        context.refuse((*path, "succeededIndexes"), message, "write them as in `0,2-3`")
    elif count is not None and count > available:
        message = f"`succeededCount` is {count}, and only {available} can succeed"
        context.refuse((*path, "succeededCount"), message, "lower it")


def _count_indexes(text: str, total: int) -> int | None:
    """How many indexes a list such as `0,2-3` holds. None unless they rise, and stay below `total`."""
    if not text:
        return 0
    if len(text) > _MOST_INDEX_CHARACTERS:
        return None
    count = 0
    previous = -1
    for part in text.split(","):
        match = re.fullmatch(r"\+?([0-9]{1,18})(?:-\+?([0-9]{1,18}))?", part)
        if not match:
            return None
        start, end = match.groups()
        first, last = int(start), int(end or start)
        if end and last <= first:
            return None
        if first <= previous or last >= total:
            return None
        count += last - first + 1
        previous = last
    return count


def _exit_codes(context: ValidationContext, requirement: Json, path: Path) -> None:
    codes = [code or 0 for code in list_at(requirement, "values")]
    if any(first >= second for first, second in pairwise(codes)):
        context.refuse((*path, "values"), "exit codes must rise, without repeats", f"write `{sorted(set(codes))}`")
    elif 0 in codes and requirement.get("operator") == "In":
        context.refuse((*path, "values", codes.index(0)), "the exit code 0 is no failure", "remove it")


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
_POLICIES = record(
    {
        "podFailurePolicy": record({"rules": each(_FAILURE_RULE, most=20)}),
        "successPolicy": gated("JobSuccessPolicy", _SUCCESS),
    }
)
