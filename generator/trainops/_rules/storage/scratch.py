"""Scratch space on the node's disk."""

from __future__ import annotations

from trainops._documents.paths import dig, list_at
from trainops._documents.resources import Fault
from trainops._k8s.amounts import number
from trainops._k8s.quantities import nanos
from trainops._k8s.requests import pod_limits
from trainops._predict.model.cluster_view import ClusterView
from trainops._predict.model.edit_paths import amount_path
from trainops._predict.model.workload import PodSet, Workload
from trainops._rules.rule import Results, rule

_DISK = "ephemeral-storage"


@rule("pods")
def oversized_scratch(view: ClusterView, workload: Workload, pods: PodSet) -> Results:
    """A scratch volume is larger than its pod's storage limit, at which the pod is evicted."""
    for volume in list_at(pods.spec, "volumes"):
        size = dig(volume, "emptyDir", "sizeLimit")
        if not size or volume["emptyDir"].get("medium"):
            continue
        limit = pod_limits(pods.spec).get(_DISK, 0)
        if nanos(size) > limit > 0:
            name = volume.get("name")
            message = f"volume `{name}` may grow to {size}, and the pod is evicted at {number(_DISK, limit)}"
            help = f"raise the limit, or lower the `sizeLimit` of `{name}`"
            yield Fault(message, help, pods.holder, amount_path(pods, _DISK, ("limits",)))
