"""ResourceQuotas and LimitRanges."""

from __future__ import annotations

from itertools import combinations

from trainops._documents.paths import Json, Path, dig, list_at, map_at
from trainops._k8s import names
from trainops._k8s.quantities import ONE
from trainops._k8s.requests import is_extended
from trainops._predict.apiserver.validation import syntax
from trainops._predict.apiserver.validation.combinators import depending, each, one_of, record, unique
from trainops._predict.apiserver.validation.context import ValidationContext
from trainops._predict.apiserver.validation.labels import values_fit_operator
from trainops._predict.apiserver.validation.resources import STANDARD, amount, is_huge_pages, name_problem
from trainops._text import did_you_mean

_COUNTED = (
    *("pods", "services", "services.nodeports", "services.loadbalancers", "secrets", "configmaps"),
    *("persistentvolumeclaims", "replicationcontrollers", "resourcequotas"),
)
_MEASURED = (*(side + name for side in ("", "requests.", "limits.") for name in STANDARD), "requests.storage")
_OF_PODS = ("pods", *(name for name in _MEASURED if name.endswith(("cpu", "memory"))))
_TRACKED = {
    **dict.fromkeys(("Terminating", "NotTerminating", "NotBestEffort"), _OF_PODS),
    **dict.fromkeys(("PriorityClass", "CrossNamespacePodAffinity"), _OF_PODS),
    "BestEffort": ("pods",),
    "VolumeAttributesClass": ("persistentvolumeclaims", "requests.storage"),
}
_NAMED_SCOPES = ("PriorityClass", "VolumeAttributesClass")


def _is_standard(name: str) -> bool:
    return name in _MEASURED or name in _COUNTED or is_huge_pages(name.removeprefix("requests."))


def _quota_name(review: ValidationContext, name: str, path: Path, also: str = "") -> None:
    problem = names.qualified_name_problem(name)
    if not problem and "/" not in name and name != also and not _is_standard(name):
        problem = "is not one that Kubernetes knows"
    if problem:
        remedy = did_you_mean(name, _MEASURED + _COUNTED, "write a name such as `requests.nvidia.com/gpu`")
        review.refuse(path, f"the resource name `{name}` {problem}", remedy, on_key=True)


def _hard(review: ValidationContext, hard: Json, path: Path) -> None:
    for name, value in hard.items():
        _quota_name(review, name, (*path, name))
        if amount(value) < 0:
            review.refuse((*path, name), f"`{name}` cannot be negative, and is {value}", "write 0 or more")
        elif amount(value) % ONE and (name in _COUNTED or (is_extended(name) and not name_problem(name))):
            review.refuse((*path, name), f"`{name}` is a count, and is {value}", "write a whole number")


def _scopes_apply(review: ValidationContext, spec: Json, path: Path) -> None:
    selected = [dig(item, "scopeName") for item in list_at(spec, "scopeSelector", "matchExpressions")]
    for field, scopes in (("scopes", list_at(spec, "scopes")), ("scopeSelector", selected)):
        for scope in scopes:
            if scope in _TRACKED and f"Not{scope}" in scopes:
                review.refuse((*path, field), f"`{scope}` and `Not{scope}` exclude each other", "keep one")
            for name in filter(_is_standard, map_at(spec, "hard") if scope in _TRACKED else ()):
                if name not in _TRACKED[scope]:
                    message = f"a quota with the scope `{scope}` cannot limit `{name}`"
                    review.refuse((*path, "hard", name), message, "move it to a quota without a scope", on_key=True)


def _scope_operator(review: ValidationContext, requirement: Json, path: Path) -> None:
    scope = requirement.get("scopeName")
    if scope in _TRACKED and scope not in _NAMED_SCOPES and requirement.get("operator") != "Exists":
        review.refuse((*path, "operator"), f"the scope `{scope}` has no values to compare", "write `Exists`")


_SCOPE = depending("quota scope for volume attributes", one_of(*_TRACKED), one_of(*list(_TRACKED)[:-1]))
_REQUIREMENT = record(
    {"scopeName": _SCOPE, "operator": one_of("In", "NotIn", "Exists", "DoesNotExist")},
    _scope_operator,
    values_fit_operator,
    required=("scopeName", "operator"),
)
_SELECTOR = record({"matchExpressions": each(_REQUIREMENT)})
QUOTA = record({"spec": record({"hard": _hard, "scopes": each(_SCOPE), "scopeSelector": _SELECTOR}, _scopes_apply)})

_RISING = ("min", "defaultRequest", "default", "max")


def _limit_type(review: ValidationContext, kind: str, path: Path) -> None:
    (syntax.QUALIFIED if "/" in kind else one_of("Container", "Pod", "PersistentVolumeClaim"))(review, kind, path)


def _limit(review: ValidationContext, limit: Json, path: Path) -> None:
    kind = limit.get("type")
    for field in (*_RISING, "maxLimitRequestRatio"):
        if kind == "Pod" and field.startswith("default") and limit.get(field):
            review.refuse(
                (*path, field), f"`{field}` is for containers", "move it under `type: Container`", on_key=True
            )
        for name in map_at(limit, field):
            if kind not in ("Pod", "Container"):
                _quota_name(review, name, (*path, field, name), also="storage")
            elif problem := name_problem(name):
                remedy = did_you_mean(name, STANDARD, "write a name as in a container's `resources`")
                review.refuse((*path, field, name), f"the resource name `{name}` {problem}", remedy, on_key=True)
    if kind == "PersistentVolumeClaim" and "storage" not in map_at(limit, "min") | map_at(limit, "max"):
        review.refuse(path, "a limit on claims needs `storage` in `min` or `max`", "add it")
    for name in dict.fromkeys(name for field in (*_RISING, "maxLimitRequestRatio") for name in map_at(limit, field)):
        _bounds(review, limit, name, path)


def _bounds(review: ValidationContext, limit: Json, name: str, path: Path) -> None:
    given = {field: amount(limit[field][name]) for field in _RISING if name in map_at(limit, field)}
    for lower, upper in combinations(given, 2):
        if given[lower] > given[upper]:
            message = f"`{lower}` of `{name}` ({limit[lower][name]}) is above `{upper}` ({limit[upper][name]})"
            review.refuse((*path, lower, name), message, "lower the one or raise the other")
            return
    default = given.get("default", given.get("max") if limit.get("type") == "Container" else None)
    if (is_extended(name) or is_huge_pages(name)) and default not in (None, given.get("defaultRequest", default)):
        message = f"the default request for `{name}` must equal its default limit"
        review.refuse((*path, "defaultRequest", name), message, "make them equal, or give only `default`")
    if name in map_at(limit, "maxLimitRequestRatio"):
        ratio, where = amount(limit["maxLimitRequestRatio"][name]), (*path, "maxLimitRequestRatio", name)
        if ratio < ONE:
            review.refuse(where, f"the ratio of limit to request for `{name}` is below 1", "write 1 or more")
        elif given.get("min") and "max" in given and ratio / ONE > given["max"] / given["min"]:
            review.refuse(where, f"the ratio for `{name}` is above that of `max` to `min`", "lower it")


_LIMIT = record({"type": _limit_type}, _limit, required=("type",))
LIMIT_RANGE = record({"spec": record({"limits": each(_LIMIT, unique("type"))})})
