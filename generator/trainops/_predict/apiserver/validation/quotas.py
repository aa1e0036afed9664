"""ResourceQuotas and LimitRanges."""

from __future__ import annotations

from itertools import combinations

from trainops._documents.paths import Json, Path, dig, list_at, map_at
from trainops._k8s import names
from trainops._k8s.quantities import ONE
from trainops._k8s.requests import is_extended
from trainops._predict.apiserver.validation import syntax
from trainops._predict.apiserver.validation.combinators import by_feature, each, one_of, record, unique
from trainops._predict.apiserver.validation.context import ValidationContext
from trainops._predict.apiserver.validation.labels import values_fit_operator
from trainops._predict.apiserver.validation.resources import STANDARD, amount, is_huge_pages, name_problem
from trainops._text import did_you_mean

_COUNTED = (
    "pods",
    "services",
    "services.nodeports",
    "services.loadbalancers",
    "secrets",
    "configmaps",
    "persistentvolumeclaims",
    "replicationcontrollers",
    "resourcequotas",
)
_MEASURED = (*(side + name for side in ("", "requests.", "limits.") for name in STANDARD), "requests.storage")
_OF_PODS = ("pods", "cpu", "memory", "requests.cpu", "requests.memory", "limits.cpu", "limits.memory")
_RESOURCES_OF_SCOPE = {
    "Terminating": _OF_PODS,
    "NotTerminating": _OF_PODS,
    "NotBestEffort": _OF_PODS,
    "PriorityClass": _OF_PODS,
    "CrossNamespacePodAffinity": _OF_PODS,
    "BestEffort": ("pods",),
    "VolumeAttributesClass": ("persistentvolumeclaims", "requests.storage"),
}
_SCOPES_WITH_VALUES = ("PriorityClass", "VolumeAttributesClass")


def _is_standard(name: str) -> bool:
    return name in _MEASURED or name in _COUNTED or is_huge_pages(name.removeprefix("requests."))


def _quota_name(context: ValidationContext, name: str, path: Path, also: str = "") -> None:
    problem = names.qualified_name_problem(name)
    if not problem and "/" not in name and name != also and not _is_standard(name):
        problem = "is not one that Kubernetes knows"
    if problem:
        remedy = did_you_mean(name, _MEASURED + _COUNTED, "write a name such as `requests.nvidia.com/gpu`")
        context.refuse(path, f"the resource name `{name}` {problem}", remedy, on_key=True)


def _is_count(name: str) -> bool:
    return name in _COUNTED or (is_extended(name) and not name_problem(name))


def _hard(context: ValidationContext, hard: Json, path: Path) -> None:
    for name, value in hard.items():
        _quota_name(context, name, (*path, name))
        if amount(value) < 0:
            context.refuse((*path, name), f"`{name}` cannot be negative, and is {value}", "write 0 or more")
        elif amount(value) % ONE and _is_count(name):
            context.refuse((*path, name), f"`{name}` is a count, and is {value}", "write a whole number")


def _scopes_apply(context: ValidationContext, spec: Json, path: Path) -> None:
    selected = [dig(item, "scopeName") for item in list_at(spec, "scopeSelector", "matchExpressions")]
    for field, scopes in (("scopes", list_at(spec, "scopes")), ("scopeSelector", selected)):
        for scope in scopes:
            if scope not in _RESOURCES_OF_SCOPE:
                continue
            if f"Not{scope}" in scopes:
                context.refuse((*path, field), f"`{scope}` and `Not{scope}` exclude each other", "keep one")
            for name in map_at(spec, "hard"):
                if _is_standard(name) and name not in _RESOURCES_OF_SCOPE[scope]:
                    message = f"a quota with the scope `{scope}` cannot limit `{name}`"
                    context.refuse((*path, "hard", name), message, "move it to a quota without a scope", on_key=True)


def _scope_operator(context: ValidationContext, requirement: Json, path: Path) -> None:
    scope = requirement.get("scopeName")
    if scope in _RESOURCES_OF_SCOPE and scope not in _SCOPES_WITH_VALUES and requirement.get("operator") != "Exists":
        context.refuse((*path, "operator"), f"the scope `{scope}` has no values to compare", "write `Exists`")


_POD_SCOPES = [scope for scope in _RESOURCES_OF_SCOPE if scope != "VolumeAttributesClass"]
_SCOPE = by_feature("quota scope for volume attributes", one_of(*_RESOURCES_OF_SCOPE), one_of(*_POD_SCOPES))
_REQUIREMENT = record(
    {"scopeName": _SCOPE, "operator": one_of("In", "NotIn", "Exists", "DoesNotExist")},
    _scope_operator,
    values_fit_operator,
    required=("scopeName", "operator"),
)
_SELECTOR = record({"matchExpressions": each(_REQUIREMENT)})
QUOTA = record({"spec": record({"hard": _hard, "scopes": each(_SCOPE), "scopeSelector": _SELECTOR}, _scopes_apply)})

_RISING = ("min", "defaultRequest", "default", "max")


_LIMIT_FIELDS = (*_RISING, "maxLimitRequestRatio")


def _limit_type(context: ValidationContext, limit_type: str, path: Path) -> None:
    if "/" in limit_type:
        syntax.QUALIFIED(context, limit_type, path)
    else:
        one_of("Container", "Pod", "PersistentVolumeClaim")(context, limit_type, path)


def _limit(context: ValidationContext, limit: Json, path: Path) -> None:
    limit_type = limit.get("type")
    resource_names: list[str] = []
    for field in _LIMIT_FIELDS:
        if limit_type == "Pod" and field in ("default", "defaultRequest") and limit.get(field):
            remedy = "move it under `type: Container`"
            context.refuse((*path, field), f"`{field}` is for containers", remedy, on_key=True)
        for name in map_at(limit, field):
            _limited_name(context, name, (*path, field, name), limit_type)
            resource_names.append(name)
    if limit_type == "PersistentVolumeClaim" and "storage" not in map_at(limit, "min") | map_at(limit, "max"):
        context.refuse(path, "a limit on claims needs `storage` in `min` or `max`", "add it")
    for name in dict.fromkeys(resource_names):
        _bounds(context, limit, name, path)


def _limited_name(context: ValidationContext, name: str, path: Path, limit_type: str | None) -> None:
    if limit_type not in ("Pod", "Container"):
        _quota_name(context, name, path, also="storage")
    elif problem := name_problem(name):
        remedy = did_you_mean(name, STANDARD, "write a name as in a container's `resources`")
        context.refuse(path, f"the resource name `{name}` {problem}", remedy, on_key=True)


def _bounds(context: ValidationContext, limit: Json, name: str, path: Path) -> None:
    bounds = {field: amount(limit[field][name]) for field in _RISING if name in map_at(limit, field)}
    for lower, upper in combinations(bounds, 2):
        if bounds[lower] > bounds[upper]:
            message = f"`{lower}` of `{name}` ({limit[lower][name]}) is above `{upper}` ({limit[upper][name]})"
            context.refuse((*path, lower, name), message, "lower the one or raise the other")
            return
    if (is_extended(name) or is_huge_pages(name)) and _defaults_differ(bounds, limit.get("type")):
        message = f"the default request for `{name}` must equal its default limit"
        context.refuse((*path, "defaultRequest", name), message, "make them equal, or give only `default`")
    if name in map_at(limit, "maxLimitRequestRatio"):
        ratio = amount(limit["maxLimitRequestRatio"][name])
        where = (*path, "maxLimitRequestRatio", name)
        if ratio < ONE:
            context.refuse(where, f"the ratio of limit to request for `{name}` is below 1", "write 1 or more")
        elif bounds.get("min") and "max" in bounds and ratio / ONE > bounds["max"] / bounds["min"]:
            context.refuse(where, f"the ratio for `{name}` is above that of `max` to `min`", "lower it")


def _defaults_differ(bounds: dict[str, int], limit_type: str | None) -> bool:
    default_limit = bounds.get("default")
    if default_limit is None and limit_type == "Container":
        default_limit = bounds.get("max")
    if default_limit is None or "defaultRequest" not in bounds:
        return False
    return bounds["defaultRequest"] != default_limit


_LIMIT = record({"type": _limit_type}, _limit, required=("type",))
LIMIT_RANGE = record({"spec": record({"limits": each(_LIMIT, unique("type"))})})
