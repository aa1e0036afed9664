"""Whether Kueue handles a workload, and through which queue. Small, since every run asks."""

from __future__ import annotations

from typing import TYPE_CHECKING

from trainops._documents.paths import Path, dig
from trainops._documents.resources import Identity, Resource
from trainops._k8s.kinds import KUEUE
from trainops._predict.model.workload import Workload

if TYPE_CHECKING:
    from trainops._predict.model.cluster_view import ClusterView

QUEUE_LABEL = f"{KUEUE}/queue-name"
MULTIKUEUE = f"{KUEUE}/multikueue"


def queue_of(workload: Workload) -> str | None:
    """The LocalQueue that a workload names."""
    name = dig(workload.job.body, *label_path(workload, QUEUE_LABEL))
    return name if name and isinstance(name, str) else None


def label_path(workload: Workload, key: str) -> Path:
    """Where Kueue looks for a label. It sees a CronJob's Jobs, and not the CronJob."""
    return (*(("spec", "jobTemplate") if workload.job.kind == "CronJob" else ()), "metadata", "labels", key)


def runs_kueue(view: ClusterView) -> bool:
    """A cluster that has queues runs Kueue, even if its file does not say so."""
    listed = view.inventory.identities
    return bool(view.cluster.kueue or listed(KUEUE, "LocalQueue") or listed(KUEUE, "ClusterQueue"))


def is_queueable(view: ClusterView, workload: Workload) -> bool:
    """Whether Kueue would take the workload, given a queue. It has known TrainJobs since 0.14."""
    if not runs_kueue(view) or not workload.is_submitted:
        return False
    return workload.job.kind != "TrainJob" or (view.cluster.kueue or (0, 14)) >= (0, 14)


def local_queue_of(view: ClusterView, workload: Workload) -> Identity | None:
    """The LocalQueue that Kueue puts a workload in: the one it names, or else the namespace's `default`."""
    if not is_queueable(view, workload):
        return None
    name = queue_of(workload)
    queue = Identity(KUEUE, "LocalQueue", workload.namespace, name or "default")
    return queue if name or (is_job(workload) and view.inventory.source(queue) is not None) else None


def is_job(workload: Workload) -> bool:
    """Kueue leaves pods and servers alone unless it is told otherwise."""
    return workload.job.group not in ("", "apps")


def cluster_queue_of(view: ClusterView, local_queue: Resource | None) -> Resource | None:
    return local_queue and view.find(kueue_object("ClusterQueue", local_queue.spec.get("clusterQueue")))


def kueue_object(kind: str, name: object) -> Identity:
    return Identity(KUEUE, kind, "", f"{name or ''}")


def admission_checks(cluster_queue: Resource) -> list[tuple[str, Path]]:
    """The name of each, and its path. v1beta1 also has a plain list."""
    spec = cluster_queue.spec
    plain = [(name, ("spec", "admissionChecks", at)) for at, name in enumerate(spec.get("admissionChecks") or ())]
    path = ("spec", "admissionChecksStrategy", "admissionChecks")
    strategy = enumerate((spec.get(path[1]) or {}).get(path[2]) or ())
    return [*plain, *((check.get("name"), (*path, at, "name")) for at, check in strategy)]


def runs_here(view: ClusterView, workload: Workload) -> bool:
    """Whether there are pods to judge. MultiKueue runs them on another cluster, which has its own nodes and Secrets."""
    if not workload.pod_sets:
        return False
    spec = workload.job.spec
    if MULTIKUEUE in (spec.get("managedBy"), (spec.get("runPolicy") or {}).get("managedBy")):
        return False
    local_queue = local_queue_of(view, workload)
    queue = local_queue and cluster_queue_of(view, view.find(local_queue))
    checks = (view.find(kueue_object("AdmissionCheck", name)) for name, _ in admission_checks(queue)) if queue else ()
    return not any(check and check.spec.get("controllerName") == MULTIKUEUE for check in checks)
