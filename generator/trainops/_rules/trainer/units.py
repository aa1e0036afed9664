"""Amounts that Kubernetes accepts, and that nobody means."""

from __future__ import annotations

from trainops._documents.resources import Fault
from trainops._k8s.quantities import ONE, nanos
from trainops._predict.model.cluster_view import ClusterView
from trainops._predict.model.workload import PodSet, Workload
from trainops._rules.rule import Results, rule

_LEAST_BYTES = 1 << 20


@rule("pods")
def tiny_memory(view: ClusterView, workload: Workload, pods: PodSet) -> Results:
    """A container's memory is less than a mebibyte, so its unit is wrong or missing."""
    for index, container in enumerate(pods.spec.get("containers") or ()):
        for side, amounts in (container.get("resources") or {}).items():
            amount = amounts.get("memory") if isinstance(amounts, dict) else None
            if amount and not f"{amount}".endswith(("Mi", "Gi")) and 0 < nanos(amount) < _LEAST_BYTES * ONE:
                path = (*pods.path, "spec", "containers", index, "resources", side, "memory")
                yield Fault(f"`{amount}` of memory is under a mebibyte", "write `Mi` or `Gi`", pods.holder, path)
