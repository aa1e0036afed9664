"""Every pod of a replicated job. Prediction gives the first one, and the others differ in their indexes."""

from __future__ import annotations

from trainops._documents.paths import Json, dig, map_at, put
from trainops._k8s.pods import COMPLETION_INDEX
from trainops._live.local.sizes import pods_per_job
from trainops._predict.model.workload import PodSet

_JOB_INDEXES = (
    "jobset.sigs.k8s.io/job-index",
    "jobset.sigs.k8s.io/job-global-index",
    "jobset.sigs.k8s.io/job-group-index",
)


def all_pods(pod_set: PodSet, first: Json, nodes: int | None) -> list[Json]:
    """`nodes` is the user's choice, if there is one."""
    replicated_job = dig(pod_set.holder.body, *pod_set.path[:3])  # spec.replicatedJobs[i]
    jobs = max(int(replicated_job["replicas"]), 0)
    size = pods_per_job(pod_set, jobs, nodes)
    return [_pod(first, job_index, pod_index) for job_index in range(jobs) for pod_index in range(size)]


def _pod(first: Json, job_index: int, pod_index: int) -> Json:
    stem = first["metadata"]["labels"]["job-name"].removesuffix("-0")
    job_name = f"{stem}-{job_index}"
    name = f"{job_name}-{pod_index}"
    pod: Json = put(first, ("metadata", "name"), name)
    if "hostname" in pod["spec"]:
        pod = put(pod, ("spec", "hostname"), name)
    for field in ("labels", "annotations"):
        entries = dict(map_at(pod, "metadata", field))
        for key, value in entries.items():
            if key == COMPLETION_INDEX:
                entries[key] = str(pod_index)
            elif key in ("job-name", "batch.kubernetes.io/job-name"):
                entries[key] = job_name
            elif key in _JOB_INDEXES:
                entries[key] = str(int(value) + job_index)
        pod = put(pod, ("metadata", field), entries)
    return pod
