"""Affinity and topology spread."""

from __future__ import annotations

from trainops._documents.paths import Json, Path, list_at, map_at
from trainops._predict.apiserver.validation import syntax
from trainops._predict.apiserver.validation.combinators import (
    Check,
    between,
    depending,
    each,
    gated,
    lacks,
    one_of,
    record,
)
from trainops._predict.apiserver.validation.context import ValidationContext
from trainops._predict.apiserver.validation.labels import SELECTOR, values_fit_operator

_REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
_PREFERRED = "preferredDuringSchedulingIgnoredDuringExecution"
_WEIGHT = between(1, 100)


def _single_value(*operators: str) -> Check:
    def check(review: ValidationContext, requirement: Json, path: Path) -> None:
        if (operator := requirement.get("operator")) in operators and len(list_at(requirement, "values")) != 1:
            review.refuse((*path, "values"), f"`{operator}` takes exactly one value here", "give one")

    return check


def _node_term(values: dict[str, Check]) -> Check:
    operator = one_of("In", "NotIn", "Exists", "DoesNotExist", "Gt", "Lt")
    by_label = record(
        {"key": syntax.QUALIFIED, "operator": operator, **values},
        values_fit_operator,
        _single_value("Gt", "Lt"),
        required=("key", "operator"),
    )
    by_field = record(
        {"key": one_of("metadata.name"), "operator": one_of("In", "NotIn"), "values": each(syntax.SUBDOMAIN)},
        _single_value("In", "NotIn"),
        required=("key", "operator"),
    )
    return record({"matchExpressions": each(by_label), "matchFields": each(by_field)})


def _label_keys(review: ValidationContext, term: Json, path: Path, fields: tuple[str, ...], merged: bool) -> None:
    """If `merged`, the server adds each key that the Pod has a label for to the selector, and then looks for twins."""
    selector = term.get("labelSelector")
    if selector is None:
        if field := next((field for field in fields if term.get(field)), None):
            lacks(review, path, "labelSelector", f", which `{field}` needs")
        return
    selected = [
        *map_at(selector, "matchLabels"),
        *(map_at(item).get("key") for item in list_at(selector, "matchExpressions")),
    ]
    matched = list_at(term, "matchLabelKeys")
    for index, key in enumerate(matched):
        where, remedy = (*path, "matchLabelKeys", index), "remove it from one of them"
        message = f"`{key}` is in both `matchLabelKeys` and `labelSelector`"
        if key in list_at(term, "mismatchLabelKeys"):
            review.refuse(where, f"`{key}` is in both `matchLabelKeys` and `mismatchLabelKeys`", remedy)
        elif selected.count(key) > (1 if merged else 0):
            review.refuse(where, message, remedy)
        elif merged and key in review.labels and key in selected:
            review.refuse_later(where, message, remedy)
        elif merged and key in review.labels and key in matched[:index]:
            review.refuse_later(where, f"`{key}` is in `matchLabelKeys` twice", "remove one")


def _affinity_keys(review: ValidationContext, term: Json, path: Path) -> None:
    if review.has("MatchLabelKeysInPodAffinity"):
        _label_keys(review, term, path, ("matchLabelKeys", "mismatchLabelKeys"), merged=True)


def _spread(review: ValidationContext, constraint: Json, path: Path) -> None:
    merged = review.has("MatchLabelKeysInPodTopologySpreadSelectorMerge")
    _label_keys(review, constraint, path, ("matchLabelKeys",), merged)
    if constraint.get("minDomains") is not None and constraint.get("whenUnsatisfiable") == "ScheduleAnyway":
        message = "`minDomains` needs `whenUnsatisfiable: DoNotSchedule`"
        review.refuse((*path, "minDomains"), message, "remove it, or change `whenUnsatisfiable`")


def _spreads_differ(review: ValidationContext, constraints: list[Json | None], path: Path) -> None:
    keys = [(item.get("topologyKey"), item.get("whenUnsatisfiable")) for item in map(map_at, constraints)]
    for index, key in enumerate(keys):
        if key in keys[:index]:
            message = f"two constraints spread over `{key[0]}` with `{key[1]}`"
            review.refuse((*path, index, "topologyKey"), message, "remove one")


_HARD_TERM = _node_term({"values": depending("node affinity values are label values", each(syntax.LABEL_VALUE))})
_NODE_AFFINITY = record(
    {
        _REQUIRED: record({"nodeSelectorTerms": each(_HARD_TERM)}, required=("nodeSelectorTerms",)),
        _PREFERRED: each(record({"weight": _WEIGHT, "preference": _node_term({})}, required=("weight",))),
    }
)
_KEYS = gated("MatchLabelKeysInPodAffinity", each(syntax.QUALIFIED))
_POD_TERM = record(
    {
        "labelSelector": SELECTOR,
        "namespaceSelector": SELECTOR,
        "namespaces": each(syntax.LABEL),
        "topologyKey": syntax.QUALIFIED,
        "matchLabelKeys": _KEYS,
        "mismatchLabelKeys": _KEYS,
    },
    _affinity_keys,
    required=("topologyKey",),
)
_WEIGHTED_TERM = record({"weight": _WEIGHT, "podAffinityTerm": _POD_TERM}, required=("weight", "podAffinityTerm"))
_POD_AFFINITY = record({_REQUIRED: each(_POD_TERM), _PREFERRED: each(_WEIGHTED_TERM)})
AFFINITY = record({"nodeAffinity": _NODE_AFFINITY, "podAffinity": _POD_AFFINITY, "podAntiAffinity": _POD_AFFINITY})

_INCLUSION = dict.fromkeys(("nodeAffinityPolicy", "nodeTaintsPolicy"), one_of("Honor", "Ignore"))
_CONSTRAINT = record(
    {
        "maxSkew": between(1),
        "minDomains": between(1),
        "whenUnsatisfiable": one_of("DoNotSchedule", "ScheduleAnyway"),
        "labelSelector": SELECTOR,
        "matchLabelKeys": each(syntax.QUALIFIED),
        **_INCLUSION,
    },
    _spread,
    required=("maxSkew", "topologyKey", "whenUnsatisfiable"),
    even_empty=_INCLUSION,
)
SPREAD = each(_CONSTRAINT, _spreads_differ)
