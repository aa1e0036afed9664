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
    pod_sets = [each for each in workload.pod_sets if each.size > 0]
    if len(pod_sets) == 1:
        return [pod_sets]
    awaited = {name for each in pod_sets for name in each.after}
    alone = [each for each in pod_sets if each.name in awaited or each.step in _INITIALIZERS]
    names = {each.name for each in alone}
    together = [each for each in pod_sets if each.name not in names]
    return ([together] if together else []) + [[each] for each in alone]


def needs_all_pods(workload: Workload) -> bool:
    """Whether it waits until all its pods run. A plain Job, a Deployment or an elastic job gets by with fewer."""
    job, runtime = workload.job, workload.runtime
    elastic = "elasticPolicy" in job.spec or (runtime and dig(runtime.spec, "mlPolicy", "torch", "elasticPolicy"))
    return workload.is_submitted and not elastic and job.group not in ("", "apps", "batch")
