"""What a pod asks for as a whole: its own requests and limits, its overhead, and its resource claims."""

from __future__ import annotations

from collections.abc import Callable

from trainops._documents.paths import Json, Path, dig, list_at, map_at
from trainops._k8s.quantities import Quantity
from trainops._k8s.requests import Amounts, at_peak
from trainops._predict.apiserver.validation.combinators import choice, each, record, unique
from trainops._predict.apiserver.validation.context import ValidationContext
from trainops._predict.apiserver.validation.resources import (
    amount,
    huge_pages_have_company,
    is_huge_pages,
    quantities,
    requests_fit_limits,
)
from trainops._predict.apiserver.validation.syntax import LABEL, SUBDOMAIN


def overhead(review: ValidationContext, values: Json, path: Path) -> None:
    quantities(review, values, path)
    if any(map(is_huge_pages, values)) and not values.keys() & {"cpu", "memory"}:
        review.refuse(path, "huge pages in `overhead` need `cpu` or `memory` beside them", "add either")


def pod_level(review: ValidationContext, resources: Json, path: Path) -> None:
    if resources.get("claims") is not None:
        message = "`claims` belong to containers, not to the pod's own `resources`"
        review.refuse((*path, "claims"), message, "move them to a container", on_key=True)
    for side in ("limits", "requests"):
        for name in map_at(resources, side):
            if not _is_shared(name):
                message = f"a pod's own `resources` cannot hold `{name}`, only `cpu`, `memory` and huge pages"
                review.refuse((*path, side, name), message, "move it to a container", on_key=True)
        quantities(review, map_at(resources, side), (*path, side))
    stored = _with_pod_defaults(review.spec, resources)
    if not review.is_pod:
        huge_pages_have_company(review, resources, path)
        requests_fit_limits(review, resources, path)
        _covers(review.refuse, resources, "requests", at_peak(review.spec, _side("requests")), path)
    else:
        huge_pages_have_company(review, stored, path)
        requests_fit_limits(review, {**stored, "requests": resources.get("requests")}, path)
    # In a Pod, containers' limits stand in for their requests, and what they need stands in for the pod's request.
    needed = at_peak(review.spec, _side("limits", "requests"))
    _covers(review.refuse_later, resources, "requests", needed, path)
    requested = map_at(resources, "requests")
    unrequested = {name: size for name, size in needed.items() if name not in requested and not is_huge_pages(name)}
    _covers(review.refuse_later, resources, "limits", unrequested, path)
    pages = {name: size for name, size in at_peak(review.spec, _side("limits")).items() if is_huge_pages(name)}
    _covers(review.refuse, resources, "limits", pages, path)
    _caps_each_container(review, map_at(resources, "limits"), path[:-1])


def _is_shared(name: str) -> bool:
    return name in ("cpu", "memory") or is_huge_pages(name)


def _side(*sides: str) -> Callable[[Json], Amounts]:
    """Reads a container's amounts. A later side outranks an earlier one."""
    return lambda container: {
        name: amount(value) for side in sides for name, value in map_at(container, "resources", side).items()
    }


def _with_pod_defaults(spec: Json, resources: Json) -> Json:
    limits, requests = map_at(resources, "limits"), map_at(resources, "requests")
    if limits or requests:
        inherited = at_peak(spec, _side("limits")).items()
        pages = {name: str(Quantity(size)) for name, size in inherited if is_huge_pages(name) and name not in requests}
        limits = pages | limits
    if limits:
        needed = at_peak(spec, _side("limits", "requests"))
        requests = {name: str(Quantity(needed[name])) for name in ("cpu", "memory") if name in needed} | requests
    return {"limits": limits, "requests": requests}


def _covers(refuse: Callable[[Path, str, str], None], resources: Json, side: str, needed: Amounts, path: Path) -> None:
    for name, value in map_at(resources, side).items():
        if needed.get(name, 0) > amount(value) >= 0:
            total = Quantity(needed[name], "decimal" if name == "cpu" else "binary")
            message = f"the containers need {total} of `{name}` together, and the pod's `{side}` give {value}"
            refuse((*path, side, name), message, "raise the pod's, or lower the containers'")


def _caps_each_container(review: ValidationContext, limits: Json, spec_path: Path) -> None:
    for index, container in enumerate(list_at(review.spec, "containers")):
        for name, cap in limits.items():
            if amount(own := dig(container, "resources", "limits", name)) > amount(cap) >= 0:
                message = f"the container's limit for `{name}` ({own}) is above the pod's ({cap})"
                where = (*spec_path, "containers", index, "resources", "limits", name)
                review.refuse(where, message, "lower it, or raise the pod's")


_SOURCES = ("resourceClaimName", "resourceClaimTemplateName")
CLAIMS = each(
    record(
        {"name": LABEL, **dict.fromkeys(_SOURCES, SUBDOMAIN)},
        choice(*_SOURCES),
        required=("name",),
        even_empty=_SOURCES,
    ),
    unique("name"),
)
