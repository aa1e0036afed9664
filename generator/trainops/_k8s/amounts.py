"""Amounts of resources, in billionths, and how to say them."""

from __future__ import annotations

from collections.abc import Iterable

from trainops._k8s.devices import is_gpu
from trainops._k8s.quantities import ONE, Quantity
from trainops._k8s.requests import Amounts

_BYTES = ("memory", "ephemeral-storage", "storage")


def total(parts: Iterable[tuple[int, Amounts]]) -> Amounts:
    """The sum of so many of each."""
    result: Amounts = {}
    for count, amounts in parts:
        for name, amount in amounts.items():
            result[name] = result.get(name, 0) + count * amount
    return result


def number(resource: str, amount: int) -> str:
    """An amount as people write it: `1000` CPUs and not `1k`, `2400Gi` of memory."""
    whole, fraction = divmod(amount, ONE)
    name = resource.removeprefix("requests.").removeprefix("limits.")
    if name in _BYTES or name.startswith("hugepages-") or name.endswith(".storage"):
        return min(str(Quantity(amount, "binary")), str(Quantity(amount)), key=len)
    if fraction:
        return f"{whole}.{fraction:09}".rstrip("0")
    return str(whole)


def say(resource: str, amount: int) -> str:
    return f"{number(resource, amount)} {resource}"


def scarcest_first(resources: Iterable[str]) -> list[str]:
    """When several resources fall short, people want to hear about the GPUs."""
    return sorted(resources, key=lambda name: (not is_gpu(name.removeprefix("requests.")), name))
