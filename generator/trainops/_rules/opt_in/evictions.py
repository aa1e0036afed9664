"""Jobs on nodes that an autoscaler may take away."""

from __future__ import annotations

from trainops._documents.paths import dig
from trainops._documents.resources import Fault
from trainops._k8s.kinds import TRAINING_KINDS
from trainops._k8s.pods import DO_NOT_DISRUPT
from trainops._predict.model.cluster_view import ClusterView
from trainops._predict.model.workload import Workload
from trainops._rules.rule import Results, rule
from trainops._rules.trainer._pods import training_pods
from trainops._rules.trainer._pools import eligible_pools


@rule("workload", kinds=TRAINING_KINDS)
def evictable_job(view: ClusterView, workload: Workload) -> Results:
    """Karpenter may evict a job's pods to consolidate its nodes."""
    if DO_NOT_DISRUPT in workload.job.annotations:
        return  # `missing-pod-annotation` says where it belongs
    for pods in training_pods(workload):
        if dig(pods.template, "metadata", "annotations", DO_NOT_DISRUPT):
            continue
        for pool in eligible_pools(view, workload, pods):
            if any(label.startswith("karpenter.sh/") for label in pool.labels):
                message = f"Karpenter may evict the pods from pool `{pool.name}`, and the run then starts over"
                help = f'annotate the pod template `{DO_NOT_DISRUPT}: "true"`'
                yield Fault(message, help, workload.job, ("metadata", "name"))
                return
