"""ResourceQuotas on objects other than pods: how many there may be, and how much storage they may claim."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from trainops._documents.paths import Path, dig, map_at
from trainops._documents.resources import Fault, Resource
from trainops._k8s.amounts import number
from trainops._k8s.quantities import ONE, nanos
from trainops._predict.model.cluster_view import ClusterView

_COUNTED_BY_PLURAL = ("configmaps", "secrets", "services", "persistentvolumeclaims")
_NAME = ("metadata", "name")
_STORAGE = ("spec", "resources", "requests", "storage")


def object_excesses(view: ClusterView, quota: Resource, keys: Sequence[str]) -> Iterator[Fault]:
    """For each key, the fault lies with the object that takes the overlay's total over the ceiling."""
    hard = map_at(quota.spec, "hard")
    in_namespace = [resource for resource in view.resources if resource.namespace == quota.namespace]
    costs = [
        (resource, _costs(view, resource)) for resource in in_namespace if resource.identity not in view.schema_invalid
    ]
    for key in keys:
        charged = [(resource, *cost[key]) for resource, cost in costs if key in cost]
        needed = sum(amount for _, amount, _ in charged)
        ceiling = nanos(hard[key])
        unit = "storage" if key.endswith("requests.storage") else ""
        used = 0
        for resource, amount, path in charged:
            used += amount
            if used > ceiling:
                allows = f"ResourceQuota `{quota.name}` allows {number(unit, ceiling)}"
                message = f"the overlay needs {number(unit, needed)} of `{key}`; {allows}"
                help = "take out what is no longer needed, or have the quota raised"
                yield Fault(message, help, resource, path, outcome="rejected")
                break


def _costs(view: ClusterView, resource: Resource) -> dict[str, tuple[int, Path]]:
    kind = view.schemas.kind(f"{resource.body.get('apiVersion')}", resource.kind)
    if kind is None or kind.plural in ("pods", "resourcequotas"):
        return {}
    costs: dict[str, tuple[int, Path]] = {f"count/{kind.plural}.{kind.group}".rstrip("."): (ONE, _NAME)}
    if kind.group or kind.plural not in _COUNTED_BY_PLURAL:
        return costs
    costs[kind.plural] = (ONE, _NAME)
    if resource.spec.get("type") == "LoadBalancer":
        costs["services.loadbalancers"] = (ONE, ("spec", "type"))
    if resource.kind == "PersistentVolumeClaim":
        costs["requests.storage"] = (nanos(dig(resource.body, *_STORAGE)), _STORAGE)
        if name := resource.spec.get("storageClassName"):
            for key in ("requests.storage", kind.plural):
                costs[f"{name}.storageclass.storage.k8s.io/{key}"] = costs[key]
    return costs
