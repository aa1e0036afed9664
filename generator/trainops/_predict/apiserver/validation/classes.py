"""PriorityClasses, and the fields of a Pod that its classes decide. Whether those exist is a rule of its own."""

from __future__ import annotations

from typing import Any

from trainops._documents.paths import Json, Path, map_at
from trainops._documents.resources import Identity
from trainops._k8s.scheduling import SYSTEM_PRIORITIES
from trainops._predict.apiserver.validation.combinators import between, one_of, record
from trainops._predict.apiserver.validation.context import ValidationContext
from trainops._predict.apiserver.validation.resources import amounts

_HIGHEST_USER_PRIORITY = 1_000_000_000


def _priority_class(context: ValidationContext, body: Json, path: Path) -> None:
    name, value = context.holder.name, body.get("value") or 0
    if not name.startswith("system-"):
        between(-(2**31), _HIGHEST_USER_PRIORITY)(context, value, ("value",))
    elif SYSTEM_PRIORITIES.get(name) != value or body.get("globalDefault"):
        context.refuse(("metadata", "name"), "names that start with `system-` are kept for Kubernetes", "rename it")


PRIORITY_CLASS = record(
    {"preemptionPolicy": one_of("PreemptLowerPriority", "Never")}, _priority_class, even_empty=("preemptionPolicy",)
)


def _priority_class_of_pod(context: ValidationContext, name: str) -> Json | None:
    """None if the class is not known. A pod without one is taken to be on a cluster without a default class."""
    if not name or name in SYSTEM_PRIORITIES:
        return {"value": SYSTEM_PRIORITIES.get(name, 0)}
    found = context.find(Identity("scheduling.k8s.io", "PriorityClass", "", name))
    return found.body if found else None


def set_by_priority_class(context: ValidationContext, value: Any, path: Path) -> None:
    """A pod's `priority` or `preemptionPolicy`, which must be what its class gives it."""
    name = context.spec.get("priorityClassName") or ""
    priority_class = _priority_class_of_pod(context, name)
    if priority_class is None:
        return
    expected = priority_class.get("preemptionPolicy")
    if path[-1] == "priority":
        expected = priority_class.get("value") or 0
    elif expected is None:
        expected = "PreemptLowerPriority"
    if value != expected:
        source = f"the PriorityClass `{name}` has" if name else "a pod without a PriorityClass gets"
        remedy = "remove it, and choose a class with `priorityClassName`"
        context.refuse_later(path, f"`{path[-1]}` is `{value}`, but {source} `{expected}`", remedy)


def set_by_runtime_class(context: ValidationContext, spec: Json, path: Path) -> None:
    """A pod's `overhead` and `nodeSelector`, which must agree with its RuntimeClass."""
    name = spec.get("runtimeClassName")
    runtime_class: Json = {}
    if name:
        found = context.find(Identity("node.k8s.io", "RuntimeClass", "", name))
        if not found:
            return
        runtime_class = found.body
    elif "overhead" not in spec:
        return
    if _overhead_differs(context, spec.get("overhead"), map_at(runtime_class, "overhead", "podFixed")):
        message = f"`overhead` differs from that of `{name}`" if name else "`overhead` is set without a RuntimeClass"
        remedy = "remove it; the cluster copies it from the pod's RuntimeClass"
        context.refuse_later((*path, "overhead"), message, remedy, "invalid-resources")
    for key, value in map_at(runtime_class, "scheduling", "nodeSelector").items():
        if map_at(spec, "nodeSelector").get(key, value) != value:
            message = f"the RuntimeClass `{name}` runs only on nodes where `{key}` is `{value}`"
            context.refuse_later((*path, "nodeSelector", key), message, "remove this label", "invalid-scheduling")


def _overhead_differs(context: ValidationContext, of_pod: Json | None, of_class: Json) -> bool:
    if of_pod is None:
        return False
    if not of_pod:
        # An empty map is lost when a template is stored, so only a Pod can have one.
        return context.holder.kind == "Pod" and not of_class
    return amounts(of_pod) != amounts(of_class)
