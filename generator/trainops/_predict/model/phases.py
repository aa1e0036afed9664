"""Which pods of a workload run at once."""

from __future__ import annotations

from trainops._documents.paths import dig
from trainops._predict.model.workload import PodSet, Workload

_INITIALIZERS = ("dataset-initializer", "model-initializer")


def phases(workload: Workload) -> list[list[PodSet]]:
    """Groups of pod sets that hold their resources together.

    An initializer, or a set that another waits for, ends by itself and so can take its turn alone. The rest are the
    training: a launcher is of no use without its workers.
    """
    pod_sets = [pods for pods in workload.pod_sets if pods.size > 0]
    if len(pod_sets) == 1:
        return [pod_sets]
    awaited = {name for pods in pod_sets for name in pods.after}
    together: list[PodSet] = []
    groups = [together]
    for pods in pod_sets:
        if pods.name in awaited or pods.step in _INITIALIZERS:
            groups.append([pods])
        else:
            together.append(pods)
    return [group for group in groups if group]


def needs_all_pods(workload: Workload) -> bool:
    """Whether it waits until all its pods run. A plain Job, a Deployment or an elastic job gets by with fewer."""
    job, runtime = workload.job, workload.runtime
    if not workload.is_submitted or job.group in ("", "apps", "batch"):
        return False
    if runtime and dig(runtime.spec, "mlPolicy", "torch", "elasticPolicy"):
        return False
    return "elasticPolicy" not in job.spec
