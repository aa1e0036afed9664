"""PriorityClasses, and the fields of a Pod that its classes decide. Whether those exist is a rule of its own."""

from __future__ import annotations

from typing import Any

from trainops._documents.paths import Json, Path, map_at
from trainops._documents.resources import Identity
from trainops._predict.apiserver.validation.combinators import between, one_of, record
from trainops._predict.apiserver.validation.context import ValidationContext
from trainops._predict.apiserver.validation.resources import amount

_SYSTEM_PRIORITIES = {"system-cluster-critical": 2_000_000_000, "system-node-critical": 2_000_001_000}


def _priority_class(review: ValidationContext, body: Json, path: Path) -> None:
    name, value = review.holder.name, body.get("value") or 0
    if not name.startswith("system-"):
        between(-(2**31), 1_000_000_000)(review, value, ("value",))
    elif _SYSTEM_PRIORITIES.get(name) != value or body.get("globalDefault"):
        review.refuse(("metadata", "name"), "names that start with `system-` are kept for Kubernetes", "rename it")


PRIORITY_CLASS = record(
    {"preemptionPolicy": one_of("PreemptLowerPriority", "Never")}, _priority_class, even_empty=("preemptionPolicy",)
)


def set_by_priority_class(review: ValidationContext, value: Any, path: Path) -> None:
    """`priority` or `preemptionPolicy`. A pod without a class is taken to be on a cluster without a default one."""
    name = review.spec.get("priorityClassName") or ""
    if not name or name in _SYSTEM_PRIORITIES:
        priority_class = {"value": _SYSTEM_PRIORITIES.get(name, 0)}
    elif found := review.find(Identity("scheduling.k8s.io", "PriorityClass", "", name)):
        priority_class = found.body
    else:
        return
    decided = {"priority": priority_class.get("value") or 0, "preemptionPolicy": priority_class.get("preemptionPolicy")}
    expected = "PreemptLowerPriority" if decided[str(path[-1])] is None else decided[str(path[-1])]
    if value != expected:
        source = f"the PriorityClass `{name}` has" if name else "a pod without a PriorityClass gets"
        remedy = "remove it, and choose a class with `priorityClassName`"
        review.refuse_later(path, f"`{path[-1]}` is `{value}`, but {source} `{expected}`", remedy)


def set_by_runtime_class(review: ValidationContext, spec: Json, path: Path) -> None:
    name = spec.get("runtimeClassName")
    found = review.find(Identity("node.k8s.io", "RuntimeClass", "", name)) if name else None
    if name and not found:
        return
    runtime_class = found.body if found else {}
    own, fixed = map_at(spec, "overhead"), map_at(runtime_class, "overhead", "podFixed")
    differs = own and {key: amount(own[key]) for key in own} != {key: amount(fixed[key]) for key in fixed}
    # An empty one does not survive in a template.
    if differs or (review.holder.kind == "Pod" and spec.get("overhead") == {} and not fixed):
        message = f"`overhead` differs from that of `{name}`" if name else "`overhead` is set without a RuntimeClass"
        remedy = "remove it; the cluster copies it from the pod's RuntimeClass"
        review.refuse_later((*path, "overhead"), message, remedy, "invalid-resources")
    for key, value in map_at(runtime_class, "scheduling", "nodeSelector").items():
        if map_at(spec, "nodeSelector").get(key, value) != value:
            message = f"the RuntimeClass `{name}` runs only on nodes where `{key}` is `{value}`"
            review.refuse_later((*path, "nodeSelector", key), message, "remove this label", "invalid-scheduling")
