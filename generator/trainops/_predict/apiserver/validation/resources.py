"""Requests and limits of a container."""

from __future__ import annotations

from functools import lru_cache
from typing import Any

from trainops._documents.paths import Json, Path, list_at
from trainops._k8s import names
from trainops._k8s.quantities import ONE, nanos
from trainops._k8s.requests import is_extended
from trainops._predict.apiserver.validation.combinators import as_rule, each, gated, record
from trainops._predict.apiserver.validation.context import ValidationContext
from trainops._predict.apiserver.validation.syntax import LABEL
from trainops._text import did_you_mean

STANDARD = ("cpu", "memory", "ephemeral-storage")
_MILLI = ONE // 1000


def amount(quantity: Any) -> int:
    """As stored: rounded away from zero to thousandths."""
    if isinstance(quantity, str):
        quantity = quantity.strip()
    exact = nanos(quantity)
    if exact > 0:
        return _divide_up(exact, _MILLI) * _MILLI
    return exact // _MILLI * _MILLI


def amounts(quantities: Json) -> dict[str, int]:
    return {name: amount(quantity) for name, quantity in quantities.items()}


def _divide_up(dividend: int, divisor: int) -> int:
    return -(-dividend // divisor)


def is_huge_pages(name: str) -> bool:
    return name.startswith("hugepages-")


@lru_cache(maxsize=256)
def name_problem(name: str) -> str | None:
    if problem := names.qualified_name_problem(name):
        return problem
    if "/" not in name and name not in STANDARD and not is_huge_pages(name):
        return "is not one that Kubernetes knows"
    if not is_extended(name):
        return None
    if name.startswith("requests.") or names.qualified_name_problem(f"requests.{name}"):
        return "is how a quota names it"
    return None


def quantities(context: ValidationContext, values: Json, path: Path) -> None:
    for name, quantity in values.items():
        size = amount(quantity)
        if problem := name_problem(name):
            otherwise = "write `cpu`, `memory`, `ephemeral-storage`, or a name with a domain such as `nvidia.com/gpu`"
            remedy = did_you_mean(name, (*STANDARD, "nvidia.com/gpu"), otherwise)
            context.refuse((*path, name), f"the resource name `{name}` {problem}", remedy, on_key=True)
        elif size < 0:
            context.refuse((*path, name), f"`{name}` cannot be negative, and is {quantity}", "write 0 or more")
        elif size % ONE and is_extended(name):
            remedy = "write a whole number; a device is shared by its plugin's settings, not by a fraction"
            context.refuse((*path, name), f"`{name}` comes only in whole numbers, and is {quantity}", remedy)
        elif is_huge_pages(name):
            _whole_pages(context, name, size, (*path, name))


def _whole_pages(context: ValidationContext, name: str, size: int, path: Path) -> None:
    page = nanos(name.removeprefix("hugepages-"))
    if page <= 0 or page % ONE:
        context.refuse(path, f"`{name}` names no page size", "write `hugepages-2Mi` or `hugepages-1Gi`", on_key=True)
    elif _divide_up(size, ONE) % (page // ONE):
        context.refuse(path, f"`{name}` is not a whole number of pages", "write a multiple of the page size")


def requests_fit_limits(context: ValidationContext, resources: Json, path: Path) -> None:
    limits = resources.get("limits") or {}
    requests = resources.get("requests") or {}
    for name, request in requests.items():
        is_same = name in limits and request == limits[name]
        if not is_same and not name_problem(name):
            _request_fits_limit(context, name, request, limits, (*path, "requests", name))


def huge_pages_need_cpu_or_memory(context: ValidationContext, resources: Json, path: Path) -> None:
    limits, requests = resources.get("limits") or {}, resources.get("requests") or {}
    if "cpu" in limits or "memory" in limits or "cpu" in requests or "memory" in requests:
        return
    for side, values in (("limits", limits), ("requests", requests)):
        for name in filter(is_huge_pages, values):
            message = f"`{name}` needs `cpu` or `memory` beside it"
            context.refuse((*path, side, name), message, "add a request for either", on_key=True)
            return


def _request_fits_limit(context: ValidationContext, name: str, request: Any, limits: Json, path: Path) -> None:
    must_be_equal = is_extended(name) or is_huge_pages(name)  # these cannot be overcommitted
    if name not in limits:
        if must_be_equal:
            remedy = f"add `{name}: {request}` under `limits`"
            context.refuse(path, f"`{name}` is requested without a limit, and it needs an equal one", remedy)
        return
    limit = limits[name]
    if amount(limit) < 0:
        return  # the limit has its own fault
    if must_be_equal and amount(request) != amount(limit):
        message = f"the request for `{name}` ({request}) must equal its limit ({limit})"
        context.refuse(path, message, "make them equal, or give only the limit")
    elif amount(request) > amount(limit):
        message = f"the request for `{name}` ({request}) is above its limit ({limit})"
        context.refuse(path, message, "lower the request or raise the limit")


def _claims_are_declared(context: ValidationContext, claims: list[Json | None], path: Path) -> None:
    declared = [claim.get("name") for claim in list_at(context.spec, "resourceClaims") if claim]
    requests_by_claim: dict[str, set[str]] = {}
    for index, claim in enumerate(claims):
        if not claim or not claim.get("name"):
            continue
        name = claim["name"]
        request = claim.get("request") or ""  # empty for all the requests of the claim
        earlier = requests_by_claim.setdefault(name, set())
        if name not in declared:
            remedy = did_you_mean(name, filter(None, declared), "add it to the pod's `resourceClaims`")
            context.refuse((*path, index, "name"), f"the pod has no resource claim `{name}`", remedy)
        elif earlier and (request == "" or "" in earlier or request in earlier):
            context.refuse((*path, index, "name"), f"the claim `{name}` is used twice", "remove one")
        earlier.add(request)


_CLAIMS = each(record({"request": LABEL}, required=("name",)), _claims_are_declared)
RESOURCES = as_rule(
    "invalid-resources",
    record(
        {"limits": quantities, "requests": quantities, "claims": gated("DynamicResourceAllocation", _CLAIMS)},
        requests_fit_limits,
        huge_pages_need_cpu_or_memory,
    ),
)
