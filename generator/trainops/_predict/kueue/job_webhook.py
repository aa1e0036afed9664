"""What Kueue's webhooks refuse in a job."""

from __future__ import annotations

import re
from collections.abc import Iterator

from trainops._documents.paths import dig, list_at
from trainops._documents.resources import Fault
from trainops._k8s import names
from trainops._k8s.kinds import KUEUE
from trainops._predict.kueue.local_queues import GATES, QUEUE_LABEL, is_job, label_path, local_queue_of
from trainops._predict.kueue.releases import KueueRelease, kueue_release
from trainops._predict.kueue.topology import annotation_refusals
from trainops._predict.model.cluster_view import ClusterView
from trainops._predict.model.workload import Workload

_DEADLINE = f"{KUEUE}/max-exec-time-seconds"
_ELASTIC = f"{KUEUE}/elastic-job"
_MOST_PATCHES = 16


def job_refusals(view: ClusterView, workload: Workload) -> Iterator[Fault]:
    kueue = kueue_release(view.cluster)
    is_trainjob = workload.job.kind == "TrainJob"
    yield from _labels(view, workload)
    if kueue.has_admission_gates:
        yield from _gates(workload)
    if is_trainjob:
        yield from _of_trainjob(workload, kueue)
    if kueue.checks_topology_annotations or not is_trainjob:
        for pods in workload.pod_sets:
            yield from annotation_refusals(pods, kueue.has_slice_layers)


def _labels(view: ClusterView, workload: Workload) -> Iterator[Fault]:
    job = workload.job
    path = label_path(workload, QUEUE_LABEL)
    queue = dig(job.body, *path)
    gets_default_queue = queue == "" and local_queue_of(view, workload) is not None
    if isinstance(queue, str) and not gets_default_queue and (problem := names.dns_subdomain_problem(queue)):
        yield Fault(f"the queue name `{queue}` {problem}", "name one of the namespace's LocalQueues", job, path)
    path = label_path(workload, _DEADLINE)
    seconds = dig(job.body, *path)
    if is_job(workload) and isinstance(seconds, str) and not re.fullmatch("0*[1-9][0-9]{0,17}", seconds):
        message = f"`{_DEADLINE}` must be a whole number above zero, and is `{seconds}`"
        yield Fault(message, 'write seconds, such as "86400" for a day', job, path)


def _gates(workload: Workload) -> Iterator[Fault]:
    listed = workload.job.annotations.get(GATES)
    if not listed:
        return
    gates = [gate.strip() for gate in listed.split(",")]
    if len(set(gates)) < len(gates) or not all(re.fullmatch(r"[a-z0-9.-]+/\S+", gate) for gate in gates):
        message = f"`{GATES}` must list different names that each begin with a domain, and is `{listed}`"
        yield Fault(message, "write one such as example.com/approval", workload.job, ("metadata", "annotations", GATES))


def _of_trainjob(workload: Workload, kueue: KueueRelease) -> Iterator[Fault]:
    job = workload.job
    if kueue.refuses_elastic_trainjobs and job.annotations.get(_ELASTIC) == "true":
        message = f"Kueue does not support `{_ELASTIC}` on a TrainJob"
        yield Fault(message, "remove the annotation", job, ("metadata", "annotations", _ELASTIC), on_key=True)
    if kueue.appends_patch and len(list_at(job.spec, "runtimePatches")) == _MOST_PATCHES:
        message = f"a TrainJob may have {_MOST_PATCHES} `runtimePatches`, and Kueue adds one of its own to these"
        path = ("spec", "runtimePatches", _MOST_PATCHES - 1)
        yield Fault(message, "merge two entries under one manager", job, path)
