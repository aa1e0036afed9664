"""Whether Kueue handles a workload, and through which queue. Small, since every run asks."""

from __future__ import annotations

from typing import TYPE_CHECKING

from trainops._documents.paths import Path, dig, list_at
from trainops._documents.resources import Identity, Resource
from trainops._k8s.kinds import KUEUE
from trainops._predict.kueue.releases import kueue_release
from trainops._predict.model.workload import Workload

if TYPE_CHECKING:
    from trainops._predict.model.cluster_view import ClusterView

QUEUE_LABEL = f"{KUEUE}/queue-name"
PRIORITY_LABEL = f"{KUEUE}/priority-class"
GATES = f"{KUEUE}/admission-gated-by"
MULTIKUEUE = f"{KUEUE}/multikueue"


def queue_of(workload: Workload) -> str | None:
    """The LocalQueue that a workload names. A runtime may name one for the JobSet."""
    return _named_queue(workload.job) or _jobsets_queue(workload)


def label_path(workload: Workload, key: str) -> Path:
    return _label_path(workload.job, key)


def _label_path(job: Resource, key: str) -> Path:
    """Where Kueue looks for a label. It sees a CronJob's Jobs, and not the CronJob."""
    if job.kind == "CronJob":
        return ("spec", "jobTemplate", "metadata", "labels", key)
    return ("metadata", "labels", key)


def _named_queue(job: Resource) -> str | None:
    name = dig(job.body, *_label_path(job, QUEUE_LABEL))
    if name and isinstance(name, str):
        return name
    return None


def _jobsets_queue(workload: Workload) -> str | None:
    if workload.job.kind == "TrainJob" and workload.objects:
        return _named_queue(workload.objects[0])
    return None


def runs_kueue(view: ClusterView) -> bool:
    """A cluster that has queues runs Kueue, even if its file does not say so."""
    listed = view.inventory.identities
    return bool(view.cluster.kueue or listed(KUEUE, "LocalQueue") or listed(KUEUE, "ClusterQueue"))


def is_queueable(view: ClusterView, workload: Workload) -> bool:
    """Whether Kueue would take the workload, given a queue."""
    if not runs_kueue(view) or not workload.is_submitted:
        return False
    return workload.job.kind != "TrainJob" or kueue_release(view.cluster).knows_trainjobs


def local_queue_of(view: ClusterView, workload: Workload) -> Identity | None:
    """The LocalQueue that Kueue puts a workload in."""
    return view.once(_local_queue, workload)


def _local_queue(view: ClusterView, workload: Workload) -> Identity | None:
    if not is_queueable(view, workload):
        return None
    name = _own_queue(view, workload) or _jobsets_queue(workload)
    if name is None:
        return None
    return Identity(KUEUE, "LocalQueue", workload.namespace, name)


def _own_queue(view: ClusterView, workload: Workload) -> str | None:
    """The one that the job names, or else the namespace's `default`."""
    if name := _named_queue(workload.job):
        return name
    default = Identity(KUEUE, "LocalQueue", workload.namespace, "default")
    if is_job(workload) and view.inventory.source(default) is not None:
        return default.name
    return None


def queued_object(view: ClusterView, workload: Workload) -> Resource:
    """What Kueue suspends and starts: the job, or its JobSet if only that names a queue."""
    if _jobsets_queue(workload) and not _own_queue(view, workload):
        return workload.objects[0]
    return workload.job


def is_queued_trainjob(view: ClusterView, workload: Workload) -> bool:
    """Whether Kueue starts it by editing the TrainJob. Standalone files say so only by the label."""
    if workload.job.kind != "TrainJob" or not workload.is_submitted:
        return False
    if local_queue_of(view, workload):
        return queued_object(view, workload) is workload.job
    return not view.cluster.name and _named_queue(workload.job) is not None


def is_job(workload: Workload) -> bool:
    """Kueue leaves pods and servers alone unless it is told otherwise."""
    return workload.job.group not in ("", "apps")


def cluster_queue_of(view: ClusterView, local_queue: Resource | None) -> Resource | None:
    if local_queue is None:
        return None
    return view.find(kueue_object("ClusterQueue", local_queue.spec.get("clusterQueue")))


def kueue_object(kind: str, name: object) -> Identity:
    return Identity(KUEUE, kind, "", f"{name or ''}")


def admission_checks(cluster_queue: Resource) -> list[tuple[str, Path]]:
    """The name of each, and its path. v1beta1 also has a plain list."""
    checks: list[tuple[str, Path]] = []
    for index, name in enumerate(list_at(cluster_queue.spec, "admissionChecks")):
        checks.append((name, ("spec", "admissionChecks", index)))
    strategy = ("spec", "admissionChecksStrategy", "admissionChecks")
    for index, check in enumerate(list_at(cluster_queue.body, *strategy)):
        checks.append((check.get("name"), (*strategy, index, "name")))
    return checks


def runs_here(view: ClusterView, workload: Workload) -> bool:
    """Whether there are pods to check. MultiKueue runs them on another cluster, which has its own nodes and Secrets."""
    return bool(workload.pod_sets) and not view.once(_is_sent_away, workload)


def _is_sent_away(view: ClusterView, workload: Workload) -> bool:
    spec = workload.job.spec
    if MULTIKUEUE in (spec.get("managedBy"), dig(spec, "runPolicy", "managedBy")):
        return True
    local_queue = local_queue_of(view, workload)
    if local_queue is None:
        return False
    queue = cluster_queue_of(view, view.find(local_queue))
    if queue is None:
        return False
    checks = [view.find(kueue_object("AdmissionCheck", name)) for name, _ in admission_checks(queue)]
    return any(check and check.spec.get("controllerName") == MULTIKUEUE for check in checks)
