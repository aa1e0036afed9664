"""Affinity and topology spread."""

from __future__ import annotations

from trainops._documents.paths import Json, Path, list_at, map_at
from trainops._predict.apiserver.validation import syntax
from trainops._predict.apiserver.validation.combinators import (
    Check,
    between,
    by_feature,
    each,
    gated,
    one_of,
    record,
    refuse_missing,
)
from trainops._predict.apiserver.validation.context import ValidationContext
from trainops._predict.apiserver.validation.labels import SELECTOR, values_fit_operator

_REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
_PREFERRED = "preferredDuringSchedulingIgnoredDuringExecution"
_WEIGHT = between(1, 100)


def _single_value(*operators: str) -> Check:
    def check(context: ValidationContext, requirement: Json, path: Path) -> None:
        operator = requirement.get("operator")
        if operator in operators and len(list_at(requirement, "values")) != 1:
            context.refuse((*path, "values"), f"`{operator}` takes exactly one value here", "give one")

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


def _label_keys(context: ValidationContext, term: Json, path: Path, fields: tuple[str, ...], merged: bool) -> None:
    if term.get("labelSelector") is not None:
        _match_label_keys(context, term, path, merged)
        return
    given = [field for field in fields if term.get(field)]
    if given:
        refuse_missing(context, path, "labelSelector", f", which `{given[0]}` needs")


def _affinity_keys(context: ValidationContext, term: Json, path: Path) -> None:
    if context.has_feature("MatchLabelKeysInPodAffinity"):
        _label_keys(context, term, path, ("matchLabelKeys", "mismatchLabelKeys"), merged=True)


def _spread(context: ValidationContext, constraint: Json, path: Path) -> None:
    merged = context.has_feature("MatchLabelKeysInPodTopologySpreadSelectorMerge")
    _label_keys(context, constraint, path, ("matchLabelKeys",), merged)
    if constraint.get("minDomains") is not None and constraint.get("whenUnsatisfiable") == "ScheduleAnyway":
        message = "`minDomains` needs `whenUnsatisfiable: DoNotSchedule`"
        context.refuse((*path, "minDomains"), message, "remove it, or change `whenUnsatisfiable`")


def _match_label_keys(context: ValidationContext, term: Json, path: Path, merged: bool) -> None:
    """If `merged`, the server adds each key that the Pod has a label for to the selector, then looks for repeats."""
    selected: list[str | None] = list(map_at(term, "labelSelector", "matchLabels"))
    selected += [map_at(item).get("key") for item in list_at(term, "labelSelector", "matchExpressions")]
    allowed_in_selector = 1 if merged else 0
    keys = list_at(term, "matchLabelKeys")
    remedy = "remove it from one of them"
    for index, key in enumerate(keys):
        where = (*path, "matchLabelKeys", index)
        is_added = merged and key in context.labels
        in_both = f"`{key}` is in both `matchLabelKeys` and `labelSelector`"
        if key in list_at(term, "mismatchLabelKeys"):
            context.refuse(where, f"`{key}` is in both `matchLabelKeys` and `mismatchLabelKeys`", remedy)
        elif selected.count(key) > allowed_in_selector:
            context.refuse(where, in_both, remedy)
        elif is_added and key in selected:
            context.refuse_later(where, in_both, remedy)
        elif is_added and key in keys[:index]:
            context.refuse_later(where, f"`{key}` is in `matchLabelKeys` twice", "remove one")


def _spreads_differ(context: ValidationContext, constraints: list[Json | None], path: Path) -> None:
    seen = set()
    for index, constraint in enumerate(constraints):
        key = map_at(constraint).get("topologyKey")
        action = map_at(constraint).get("whenUnsatisfiable")
        if (key, action) in seen:
            message = f"two constraints spread over `{key}` with `{action}`"
            context.refuse((*path, index, "topologyKey"), message, "remove one")
        seen.add((key, action))


_REQUIRED_NODE_TERM = _node_term(
    {"values": by_feature("node affinity values are label values", each(syntax.LABEL_VALUE))}
)
_NODE_AFFINITY = record(
    {
        _REQUIRED: record({"nodeSelectorTerms": each(_REQUIRED_NODE_TERM)}, required=("nodeSelectorTerms",)),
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
