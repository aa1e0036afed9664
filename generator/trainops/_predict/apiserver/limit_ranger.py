"""What a LimitRange adds to a pod, and what it refuses."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from trainops._documents.paths import Json, Path, dig, list_at, map_at, without
from trainops._documents.resources import Resource
from trainops._k8s.amounts import number, say, scarcest_first
from trainops._k8s.quantities import ONE, nanos
from trainops._k8s.requests import (
    container_limits,
    container_requests,
    pod_limits,
    pod_requests,
)
from trainops._predict.model.edit_paths import amount_path, setting_path
from trainops._predict.model.workload import PodSet

# Where to look for the line to edit, the first choice first.
_FIELDS = {"request": ("requests", "limits"), "limit": ("limits", "requests")}


class Breach(NamedTuple):
    message: str
    help: str
    path: Path


class Defaults(NamedTuple):
    limits: Json
    requests: Json


class _Violation(NamedTuple):
    message: str
    help: str
    side: str  # which to edit: request or limit


class _Usage(NamedTuple):
    """What one container or pod asks of one resource."""

    subject: str  # as a message names it
    resource: str
    request: int | None
    limit: int | None

    def amount(self, side: str) -> int | None:
        return self.request if side == "request" else self.limit

    def describe(self, side: str) -> str:
        amount = self.amount(side)
        if amount is None:
            return f"{self.subject} has no {self.resource} {side}"
        return f"{self.subject} has a {side} of {say(self.resource, amount)}"


def item_defaults(item: Json) -> Defaults:
    """Those of one entry of a LimitRange. The server fills them in from its `max` and `min`."""
    limits = map_at(item, "max") | map_at(item, "default")
    return Defaults(limits, map_at(item, "min") | limits | map_at(item, "defaultRequest"))


def container_defaults(ranges: Sequence[Resource]) -> Defaults:
    """Of two defaults for one resource, the first wins."""
    limits: Json = {}
    requests: Json = {}
    for _, item in _items("Container", ranges):
        defaults = item_defaults(item)
        limits = defaults.limits | limits
        requests = defaults.requests | requests
    return Defaults(limits, requests)


def with_defaults(spec: Json, ranges: Sequence[Resource], *, limits_first: bool = True) -> Json:
    """A pod's spec with the defaults in each container."""
    defaults = container_defaults(ranges)
    if not defaults.requests:
        return spec
    filled = {
        field: [with_container_defaults(container, defaults, limits_first) for container in list_at(spec, field)]
        for field in ("initContainers", "containers")
    }
    return spec | filled


def with_container_defaults(container: Json, defaults: Defaults, limits_first: bool = True) -> Json:
    """The API server lets a container's own limit stand in for its request before it looks at a LimitRange.

    Kueue, which works on the template, takes the default request first.
    """
    resources = map_at(container, "resources")
    own_limits = map_at(resources, "limits")
    fallbacks = defaults.requests | own_limits if limits_first else defaults.requests
    amounts = {"limits": defaults.limits | own_limits, "requests": fallbacks | map_at(resources, "requests")}
    return container | {"resources": resources | {side: value for side, value in amounts.items() if value}}


def breaches(pods: PodSet, spec: Json, ranges: Sequence[Resource]) -> Iterator[Breach]:
    """`spec` has the defaults. Each container gets at most one breach for a resource, and the pod one if they pass."""
    admitted = list_at(spec, "initContainers") + list_at(spec, "containers")
    reported = set()
    for (path, written), container in zip(pods.containers(), admitted, strict=True):
        for resource, violation in _container_violations(written, container, ranges):
            reported.add(resource)
            at = setting_path(path, written, resource, _FIELDS[violation.side])
            yield Breach(violation.message, violation.help, at)
    bare = without(spec, "overhead")
    for resource in scarcest_first(_bounded("Pod", ranges) - reported):
        request, limit = pod_requests(bare).get(resource), pod_limits(bare).get(resource)
        usage = _Usage(f"a pod of `{pods.name}`", resource, request, limit)
        if violation_of_pod := _first_violation(usage, "Pod", ranges):
            at = amount_path(pods, resource, _FIELDS[violation_of_pod.side])
            yield Breach(violation_of_pod.message, violation_of_pod.help, at)


def _container_violations(
    written: Json, admitted: Json, ranges: Sequence[Resource]
) -> Iterator[tuple[str, _Violation]]:
    subject = f"container `{written.get('name')}`"
    requests, limits = container_requests(admitted), container_limits(admitted)
    defaulted = limits.keys() - map_at(written, "resources", "limits").keys()
    for resource in scarcest_first(_bounded("Container", ranges) | defaulted):
        usage = _Usage(subject, resource, requests.get(resource), limits.get(resource))
        if resource in defaulted and requests[resource] > limits[resource]:
            yield resource, _above_default(subject, resource, requests[resource], limits[resource], ranges)
        elif violation := _first_violation(usage, "Container", ranges):
            yield resource, violation


def _items(kind: str, ranges: Sequence[Resource]) -> Iterator[tuple[Resource, Json]]:
    for limit_range in ranges:
        for item in list_at(limit_range.spec, "limits"):
            if dig(item, "type") == kind:
                yield limit_range, item


def _bounded(kind: str, ranges: Sequence[Resource]) -> set[str]:
    fields = ("min", "max", "maxLimitRequestRatio")
    return {name for _, item in _items(kind, ranges) for field in fields for name in map_at(item, field)}


def _above_default(subject: str, resource: str, request: int, limit: int, ranges: Sequence[Resource]) -> _Violation:
    source = next(limit_range for limit_range in ranges if resource in container_defaults([limit_range]).limits)
    message = (
        f"{subject} requests {say(resource, request)} and sets no limit; "
        f"LimitRange `{source.name}` gives it a limit of {number(resource, limit)}"
    )
    written_maxima = [dig(item, "max", resource) for _, item in _items("Container", ranges)]
    maxima = [nanos(maximum) for maximum in written_maxima if maximum]
    if maxima and request > min(maxima):
        help = f"ask for at most {number(resource, min(maxima))}, or have its `max` raised"
    else:
        help = f"set a {resource} limit of at least the request"
    return _Violation(message, help, "request")


def _first_violation(usage: _Usage, kind: str, ranges: Sequence[Resource]) -> _Violation | None:
    checks = {"min": _below_min, "max": _above_max, "maxLimitRequestRatio": _above_ratio}
    for limit_range, item in _items(kind, ranges):
        for field, check in checks.items():
            if usage.resource not in map_at(item, field):
                continue
            if violation := check(usage, nanos(item[field][usage.resource]), f"LimitRange `{limit_range.name}`"):
                return violation
    return None


def _below_min(usage: _Usage, minimum: int, source: str) -> _Violation | None:
    allowed = f"at least {number(usage.resource, minimum)}"
    if usage.request is None or usage.request < minimum:
        return _out_of_bounds(usage, "request", allowed, source)
    if usage.limit is not None and usage.limit < minimum:
        return _out_of_bounds(usage, "limit", allowed, source)
    return None


def _above_max(usage: _Usage, maximum: int, source: str) -> _Violation | None:
    allowed = f"at most {number(usage.resource, maximum)}"
    if usage.limit is None or usage.limit > maximum:
        return _out_of_bounds(usage, "limit", allowed, source)
    if usage.request is not None and usage.request > maximum:
        return _out_of_bounds(usage, "request", allowed, source)
    return None


def _out_of_bounds(usage: _Usage, side: str, allowed: str, source: str) -> _Violation:
    help = f"set the {side} to {allowed}, or have the LimitRange changed"
    return _Violation(f"{usage.describe(side)}; {source} demands {allowed}", help, side)


def _above_ratio(usage: _Usage, ratio: int, source: str) -> _Violation | None:
    demand = f"{source} demands a limit of at most {number('', ratio)} times the request"
    if not (usage.request and usage.limit):
        side = "limit" if usage.request else "request"
        help = f"set both a request and a limit of {usage.resource}, above zero"
        return _Violation(f"{usage.describe(side)}; {demand}", help, side)
    if usage.limit * ONE > ratio * usage.request:
        message = f"{usage.describe('limit')} and a request of {number(usage.resource, usage.request)}; {demand}"
        return _Violation(message, "raise the request, or lower the limit", "request")
    return None
