"""What a LimitRange adds to a pod, and what it refuses."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from trainops._documents.paths import Json, Path, dig, list_at, map_at, without
from trainops._documents.resources import Resource
from trainops._k8s.amounts import number, say, scarcest_first
from trainops._k8s.quantities import ONE, nanos
from trainops._k8s.requests import (
    Amounts,
    container_limits,
    container_requests,
    pod_limits,
    pod_requests,
)
from trainops._predict.model.edit_paths import amount_path, setting_path
from trainops._predict.model.workload import PodSet

_FIELDS = {"request": ("requests", "limits"), "limit": ("limits", "requests")}
_Verdict = tuple[str, str, str] | None  # a message, a help line, and which of request and limit to edit


class Breach(NamedTuple):
    message: str
    help: str
    path: Path


def with_defaults(spec: Json, ranges: Sequence[Resource], *, limits_first: bool = True) -> Json:
    """The API server lets a container's own limit stand in for its request before it looks at a LimitRange. Kueue,
    which works on the template, takes the default request first."""
    limits, requests = _defaults(ranges)
    if not requests:
        return spec

    def filled(container: Json) -> Json:
        own = map_at(container, "resources", "limits")
        asked = requests | (own if limits_first else {}) | map_at(container, "resources", "requests")
        return container | {"resources": {"limits": limits | own, "requests": asked}}

    return spec | {field: list(map(filled, list_at(spec, field))) for field in ("initContainers", "containers")}


def breaches(pods: PodSet, spec: Json, ranges: Sequence[Resource]) -> Iterator[Breach]:
    """`spec` has the defaults. Each container gets at most one breach for a resource, and the pod one if they pass."""
    admitted = list_at(spec, "initContainers") + list_at(spec, "containers")
    bounded, reported = _bounded("Container", ranges), set()
    for (path, written), container in zip(pods.containers(), admitted, strict=True):
        who = f"container `{written.get('name')}`"
        requests, limits = container_requests(container), container_limits(container)
        defaulted = limits.keys() - map_at(written, "resources", "limits").keys()
        for resource in scarcest_first(bounded | defaulted):
            if resource in defaulted and requests[resource] > limits[resource]:
                found = _above_default(who, resource, requests[resource], limits[resource], ranges)
            else:
                found = _outside(who, "Container", resource, requests, limits, ranges)
            if found:
                reported.add(resource)
                yield Breach(found[0], found[1], setting_path(path, written, resource, _FIELDS[found[2]]))
    bare = without(spec, "overhead")
    for resource in scarcest_first(_bounded("Pod", ranges) - reported):
        if whole := _outside(f"a pod of `{pods.name}`", "Pod", resource, pod_requests(bare), pod_limits(bare), ranges):
            yield Breach(whole[0], whole[1], amount_path(pods, resource, _FIELDS[whole[2]]))


def _items(kind: str, ranges: Sequence[Resource]) -> Iterator[tuple[Resource, Json]]:
    return ((each, item) for each in ranges for item in list_at(each.spec, "limits") if dig(item, "type") == kind)


def _defaults(ranges: Sequence[Resource]) -> tuple[Json, Json]:
    """Default limits and requests. A stored LimitRange has them filled in from its `max` and `min`."""
    limits: Json = {}
    requests: Json = {}
    for _, item in _items("Container", ranges):
        default = map_at(item, "max") | map_at(item, "default")
        limits = default | limits
        requests = map_at(item, "min") | default | map_at(item, "defaultRequest") | requests
    return limits, requests


def _bounded(kind: str, ranges: Sequence[Resource]) -> set[str]:
    fields = ("min", "max", "maxLimitRequestRatio")
    return {name for _, item in _items(kind, ranges) for field in fields for name in map_at(item, field)}


def _above_default(who: str, resource: str, request: int, limit: int, ranges: Sequence[Resource]) -> _Verdict:
    source = next(each for each in ranges if resource in _defaults([each])[0])
    message = (
        f"{who} requests {say(resource, request)} and sets no limit; "
        f"LimitRange `{source.name}` gives it a limit of {number(resource, limit)}"
    )
    maxima = [nanos(most) for _, item in _items("Container", ranges) if (most := dig(item, "max", resource))]
    if maxima and request > min(maxima):
        return message, f"ask for at most {number(resource, min(maxima))}, or have its `max` raised", "request"
    return message, f"set a {resource} limit of at least the request", "request"


def _outside(
    who: str, kind: str, resource: str, requests: Amounts, limits: Amounts, ranges: Sequence[Resource]
) -> _Verdict:
    values = {"request": requests.get(resource), "limit": limits.get(resource)}

    def has(which: str) -> str:
        amount = values[which]
        return (
            f"{who} has no {resource} {which}" if amount is None else f"{who} has a {which} of {say(resource, amount)}"
        )

    for source, item in _items(kind, ranges):
        name = f"LimitRange `{source.name}`"
        for field, words, sign, needed, other in (
            ("min", "at least", -1, "request", "limit"),
            ("max", "at most", 1, "limit", "request"),
        ):
            if resource in map_at(item, field):
                bound = nanos(item[field][resource])
                for which in (needed, other):
                    amount = values[which]
                    if which == needed if amount is None else sign * amount > sign * bound:
                        allowed = f"{words} {number(resource, bound)}"
                        help = f"set the {which} to {allowed}, or have the LimitRange changed"
                        return f"{has(which)}; {name} demands {allowed}", help, which
        if resource in map_at(item, "maxLimitRequestRatio"):
            ratio = nanos(item["maxLimitRequestRatio"][resource])
            request, limit = values["request"], values["limit"]
            allowed = f"{name} demands a limit of at most {number('', ratio)} times the request"
            if not (request and limit):
                which = "limit" if request else "request"
                return f"{has(which)}; {allowed}", f"set both a request and a limit of {resource}, above zero", which
            if limit * ONE > ratio * request:
                message = f"{has('limit')} and a request of {number(resource, request)}; {allowed}"
                return message, "raise the request, or lower the limit", "request"
    return None
