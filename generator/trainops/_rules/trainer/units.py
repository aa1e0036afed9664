"""Amounts that Kubernetes accepts, and that nobody means."""

from __future__ import annotations

from trainops._documents.paths import dig
from trainops._documents.resources import Fault
from trainops._k8s.quantities import ONE, nanos
from trainops._predict.model.cluster_view import ClusterView
from trainops._predict.model.workload import PodSet, Workload
from trainops._rules.rule import Results, rule

_MEBIBYTE = 1 << 20


@rule("pods")
def tiny_memory(view: ClusterView, workload: Workload, pods: PodSet) -> Results:
    """A container's memory is less than a mebibyte, so its unit is wrong or missing."""
    for index, container in enumerate(pods.spec.get("containers") or ()):
        for side, amounts in (container.get("resources") or {}).items():
            amount = dig(amounts, "memory")
            if amount and _is_tiny(amount):
                path = (*pods.path, "spec", "containers", index, "resources", side, "memory")
                yield Fault(f"`{amount}` of memory is under a mebibyte", "write `Mi` or `Gi`", pods.holder, path)


def _is_tiny(memory: str | float) -> bool:
    if f"{memory}".endswith(("Mi", "Gi")):
        return False  # the usual case needs no parsing
    return 0 < nanos(memory) < _MEBIBYTE * ONE
