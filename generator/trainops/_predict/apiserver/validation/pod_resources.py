"""What a pod asks for as a whole: its own requests and limits, its overhead, and its resource claims."""

from __future__ import annotations

from trainops._documents.paths import Json, Path, dig, list_at, map_at
from trainops._k8s.quantities import Quantity
from trainops._k8s.requests import Amounts, at_peak
from trainops._predict.apiserver.validation.combinators import choice, each, record, unique
from trainops._predict.apiserver.validation.context import ValidationContext
from trainops._predict.apiserver.validation.resources import (
    amount,
    amounts,
    huge_pages_need_cpu_or_memory,
    is_huge_pages,
    quantities,
    requests_fit_limits,
)
from trainops._predict.apiserver.validation.syntax import LABEL, SUBDOMAIN


def overhead(context: ValidationContext, values: Json, path: Path) -> None:
    quantities(context, values, path)
    if any(map(is_huge_pages, values)) and not values.keys() & {"cpu", "memory"}:
        context.refuse(path, "huge pages in `overhead` need `cpu` or `memory` beside them", "add either")


def pod_level(context: ValidationContext, resources: Json, path: Path) -> None:
    _only_shared_resources(context, resources, path)
    if context.is_pod:
        defaulted = _with_pod_defaults(context.spec, resources)
        huge_pages_need_cpu_or_memory(context, defaulted, path)
        requests_fit_limits(context, {**defaulted, "requests": resources.get("requests")}, path)
    else:
        huge_pages_need_cpu_or_memory(context, resources, path)
        requests_fit_limits(context, resources, path)
        _covers(context, resources, "requests", at_peak(context.spec, _requests), path)
    # In a Pod, containers' limits stand in for their requests, and what they need stands in for the pod's request.
    needed = at_peak(context.spec, _requests_or_limits)
    requested = map_at(resources, "requests")
    unrequested = {name: size for name, size in needed.items() if name not in requested and not is_huge_pages(name)}
    with context.later():
        _covers(context, resources, "requests", needed, path)
        _covers(context, resources, "limits", unrequested, path)
    _covers(context, resources, "limits", _huge_page_limits(context.spec), path)
    _caps_each_container(context, map_at(resources, "limits"), path[:-1])


def _only_shared_resources(context: ValidationContext, resources: Json, path: Path) -> None:
    if resources.get("claims") is not None:
        message = "`claims` belong to containers, not to the pod's own `resources`"
        context.refuse((*path, "claims"), message, "move them to a container", on_key=True)
    for side in ("limits", "requests"):
        for name in map_at(resources, side):
            if name not in ("cpu", "memory") and not is_huge_pages(name):
                message = f"a pod's own `resources` cannot hold `{name}`, only `cpu`, `memory` and huge pages"
                context.refuse((*path, side, name), message, "move it to a container", on_key=True)
        quantities(context, map_at(resources, side), (*path, side))


def _requests(container: Json) -> Amounts:
    return amounts(map_at(container, "resources", "requests"))


def _limits(container: Json) -> Amounts:
    return amounts(map_at(container, "resources", "limits"))


def _requests_or_limits(container: Json) -> Amounts:
    return {**_limits(container), **_requests(container)}


def _huge_page_limits(spec: Json) -> Amounts:
    return {name: size for name, size in at_peak(spec, _limits).items() if is_huge_pages(name)}


def _with_pod_defaults(spec: Json, resources: Json) -> Json:
    """The pod's own `resources`, with what the server fills in from the containers."""
    limits = map_at(resources, "limits")
    requests = dict(map_at(resources, "requests"))
    if limits or requests:
        pages = {name: str(Quantity(size)) for name, size in _huge_page_limits(spec).items() if name not in requests}
        limits = pages | limits
    if limits:
        needed = at_peak(spec, _requests_or_limits)
        for name in ("cpu", "memory"):
            if name in needed:
                requests.setdefault(name, str(Quantity(needed[name])))
    return {"limits": limits, "requests": requests}


def _covers(context: ValidationContext, resources: Json, side: str, needed: Amounts, path: Path) -> None:
    for name, value in map_at(resources, side).items():
        if 0 <= amount(value) < needed.get(name, 0):
            total = Quantity(needed[name], "decimal" if name == "cpu" else "binary")
            message = f"the containers need {total} of `{name}` together, and the pod's `{side}` give {value}"
            context.refuse((*path, side, name), message, "raise the pod's, or lower the containers'")


def _caps_each_container(context: ValidationContext, limits: Json, spec_path: Path) -> None:
    for index, container in enumerate(list_at(context.spec, "containers")):
        for name, cap in limits.items():
            own = dig(container, "resources", "limits", name)
            if 0 <= amount(cap) < amount(own):
                message = f"the container's limit for `{name}` ({own}) is above the pod's ({cap})"
                where = (*spec_path, "containers", index, "resources", "limits", name)
                context.refuse(where, message, "lower it, or raise the pod's")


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
