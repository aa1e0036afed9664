"""What a pod asks of a node and of a quota. Amounts are whole billionths, as `quantities.nanos` gives them."""

from __future__ import annotations

from collections.abc import Callable

from trainops._documents.paths import Json, Path, list_at, map_at
from trainops._k8s.quantities import nanos

Amounts = dict[str, int]


def is_extended(resource: str) -> bool:
    """A resource that a device plugin offers, such as `nvidia.com/gpu`."""
    return "/" in resource and "kubernetes.io/" not in resource


def is_amount_path(path: Path) -> bool:
    """Whether it leads to one request or limit."""
    return path[-3:-1] in (("resources", "requests"), ("resources", "limits"))


def is_sidecar(init_container: Json) -> bool:
    return bool(init_container.get("restartPolicy") == "Always")


def container_limits(container: Json) -> Amounts:
    return _amounts(map_at(container, "resources", "limits"))


def container_requests(container: Json) -> Amounts:
    """A limit without a request is also the request."""
    return _amounts({**map_at(container, "resources", "limits"), **map_at(container, "resources", "requests")})


def pod_requests(spec: Json) -> Amounts:
    """What the scheduler sets aside: the containers at their peak, or the pod's own `resources`, plus overhead."""
    total = at_peak(spec, container_requests)
    if "resources" in spec:
        limits = container_limits(spec)
        # Huge pages cannot be overcommitted, so the pod's limit stands in even where containers ask for less.
        total |= {name: amount for name, amount in limits.items() if name not in total or name.startswith("hugepages-")}
        total |= _amounts(map_at(spec, "resources", "requests"))
    return _sum(total, _amounts(map_at(spec, "overhead")))


def pod_limits(spec: Json) -> Amounts:
    """What a quota counts as the pod's limits. Overhead adds only to a resource that has a limit."""
    total = at_peak(spec, container_limits) | container_limits(spec)
    return _sum(total, {name: amount for name, amount in _amounts(map_at(spec, "overhead")).items() if name in total})


def at_peak(spec: Json, amounts_of: Callable[[Json], Amounts]) -> Amounts:
    """The most that the containers hold at once. Init containers run in turn, and sidecars stay once started."""
    running: Amounts = {}
    moments = []
    for container in list_at(spec, "initContainers"):
        if isinstance(container, dict) and is_sidecar(container):
            running = _sum(running, amounts_of(container))
        else:
            moments.append(_sum(running, amounts_of(container)))
    for container in list_at(spec, "containers"):
        running = _sum(running, amounts_of(container))
    for moment in moments:
        running |= {name: max(amount, running.get(name, amount)) for name, amount in moment.items()}
    return running


def _amounts(quantities: Json) -> Amounts:
    amounts = {}
    for name, value in quantities.items():
        if isinstance(value, str):
            value = value.strip()
        amounts[name] = nanos(value)
    return amounts


def _sum(first: Amounts, second: Amounts) -> Amounts:
    return first | {name: first.get(name, 0) + amount for name, amount in second.items()}
