"""Requests and limits of a container."""

from __future__ import annotations

from functools import lru_cache
from typing import Any

from trainops._documents.paths import Json, Path, list_at
from trainops._k8s import names
from trainops._k8s.quantities import ONE, nanos
from trainops._k8s.requests import is_extended
from trainops._predict.apiserver.validation.combinators import each, gated, record, under
from trainops._predict.apiserver.validation.context import ValidationContext
from trainops._predict.apiserver.validation.syntax import LABEL
from trainops._text import did_you_mean

STANDARD = ("cpu", "memory", "ephemeral-storage")
_MILLI = ONE // 1000


def amount(quantity: Any) -> int:
    """As stored: rounded away from zero to thousandths."""
    exact = nanos(quantity.strip() if isinstance(quantity, str) else quantity)
    return -(-exact // _MILLI) * _MILLI if exact > 0 else exact // _MILLI * _MILLI


def is_huge_pages(name: str) -> bool:
    return name.startswith("hugepages-")


@lru_cache(maxsize=256)
def name_problem(name: str) -> str | None:
    if problem := names.qualified_name_problem(name):
        return problem
    if "/" not in name:
        return None if name in STANDARD or is_huge_pages(name) else "is not one that Kubernetes knows"
    if is_extended(name) and (name.startswith("requests.") or names.qualified_name_problem(f"requests.{name}")):
        return "is how a quota names it"
    return None


def quantities(review: ValidationContext, values: Json, path: Path) -> None:
    for name, quantity in values.items():
        size = amount(quantity)
        if problem := name_problem(name):
            otherwise = "write `cpu`, `memory`, `ephemeral-storage`, or a name with a domain such as `nvidia.com/gpu`"
            remedy = did_you_mean(name, (*STANDARD, "nvidia.com/gpu"), otherwise)
            review.refuse((*path, name), f"the resource name `{name}` {problem}", remedy, on_key=True)
        elif size < 0:
            review.refuse((*path, name), f"`{name}` cannot be negative, and is {quantity}", "write 0 or more")
        elif size % ONE and is_extended(name):
            remedy = "write a whole number; a device is shared by its plugin's settings, not by a fraction"
            review.refuse((*path, name), f"`{name}` comes only in whole numbers, and is {quantity}", remedy)
        elif is_huge_pages(name):
            _whole_pages(review, name, size, (*path, name))


def _whole_pages(review: ValidationContext, name: str, size: int, path: Path) -> None:
    page = nanos(name.removeprefix("hugepages-"))
    if page <= 0 or page % ONE:
        review.refuse(path, f"`{name}` names no page size", "write `hugepages-2Mi` or `hugepages-1Gi`", on_key=True)
    elif -(-size // ONE) % (page // ONE):
        review.refuse(path, f"`{name}` is not a whole number of pages", "write a multiple of the page size")


def requests_fit_limits(review: ValidationContext, resources: Json, path: Path) -> None:
    limits = resources.get("limits") or {}
    for name, request in (resources.get("requests") or {}).items():
        if (name in limits and request == limits[name]) or name_problem(name):
            continue
        where, exact = (*path, "requests", name), is_extended(name) or is_huge_pages(name)
        if name not in limits:
            if exact:
                remedy = f"add `{name}: {request}` under `limits`"
                review.refuse(where, f"`{name}` is requested without a limit, and it needs an equal one", remedy)
        elif amount(limits[name]) < 0:
            continue
        elif exact and amount(request) != amount(limits[name]):
            message = f"the request for `{name}` ({request}) must equal its limit ({limits[name]})"
            review.refuse(where, message, "make them equal, or give only the limit")
        elif amount(request) > amount(limits[name]):
            message = f"the request for `{name}` ({request}) is above its limit ({limits[name]})"
            review.refuse(where, message, "lower the request or raise the limit")


def huge_pages_have_company(review: ValidationContext, resources: Json, path: Path) -> None:
    limits, requests = resources.get("limits") or {}, resources.get("requests") or {}
    if "cpu" in limits or "memory" in limits or "cpu" in requests or "memory" in requests:
        return
    for side, values in (("limits", limits), ("requests", requests)):
        for name in filter(is_huge_pages, values):
            message = f"`{name}` needs `cpu` or `memory` beside it"
            review.refuse((*path, side, name), message, "add a request for either", on_key=True)
            return


def _claims_are_declared(review: ValidationContext, claims: list[Json | None], path: Path) -> None:
    declared = [claim.get("name") for claim in list_at(review.spec, "resourceClaims") if claim]
    seen: dict[str, set[str]] = {}
    for index, claim in enumerate(claims):
        if not claim or not (name := claim.get("name")):
            continue
        request, earlier = claim.get("request") or "", seen.setdefault(name, set())
        if name not in declared:
            remedy = did_you_mean(name, filter(None, declared), "add it to the pod's `resourceClaims`")
            review.refuse((*path, index, "name"), f"the pod has no resource claim `{name}`", remedy)
        elif earlier and (not request or earlier & {"", request}):
            review.refuse((*path, index, "name"), f"the claim `{name}` is used twice", "remove one")
        earlier.add(request)


_CLAIMS = each(record({"request": LABEL}, required=("name",)), _claims_are_declared)
RESOURCES = under(
    "invalid-resources",
    record(
        {"limits": quantities, "requests": quantities, "claims": gated("DynamicResourceAllocation", _CLAIMS)},
        requests_fit_limits,
        huge_pages_have_company,
    ),
)
