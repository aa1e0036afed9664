"""How much one job may take, and for how long."""

from __future__ import annotations

from collections.abc import Iterator

from trainops._documents.paths import Path, dig
from trainops._documents.resources import Fault, Resource
from trainops._k8s.amounts import gpus_in, is_gpu
from trainops._k8s.kinds import TRAINING_KINDS
from trainops._k8s.requests import pod_requests
from trainops._predict.kueue.local_queues import local_queue_of
from trainops._predict.model.cluster_view import ClusterView
from trainops._predict.model.edit_paths import amount_path, gang_path
from trainops._predict.model.phases import phases
from trainops._predict.model.workload import PodSet, Workload
from trainops._predict.scheduler.gpu_usage import gpus_of
from trainops._project import config_schemas as shapes
from trainops._rules.rule import Results, rule
from trainops._rules.trainer._pods import INITIALIZERS

_PIPELINE = "PipelineVersion"  # which of its tasks run together is known only when it runs
_DEADLINE = "activeDeadlineSeconds"
_KUEUE_DEADLINE: Path = ("metadata", "labels", "kueue.x-k8s.io/max-exec-time-seconds")
_NUM_NODES: Path = ("spec", "trainer", "numNodes")
_PER_NODE: Path = ("spec", "trainer", "resourcesPerNode")


@rule(
    "workload",
    options={
        "max": shapes.count("The most GPUs that one job may hold at once."),
        "maxPerPod": shapes.count("The most for one pod. Default: no limit of its own."),
    },
    required=("max",),
)
def too_many_gpus(view: ClusterView, workload: Workload, *, max: int, max_per_pod: int | None = None) -> Results:
    """A job holds more GPUs than the policy allows one job."""
    workload = _as_far_as_known(workload)
    holding = [(gpus, pods) for pods in workload.pod_sets if (gpus := gpus_in(pod_requests(pods.spec)))]
    for gpus, pods in holding:
        if max_per_pod is not None and gpus > max_per_pod:
            message = f"a pod asks for {gpus} GPUs, and the policy allows {max_per_pod}"
            yield Fault(message, "ask for fewer, or for a waiver", *_gpus_place(workload, pods))
            return
    if workload.owner.kind == _PIPELINE and holding:
        holding = sorted(holding, key=lambda each: each[0])[-1:]
        workload = workload._replace(pod_sets=(holding[0][1],))
    if holding and (total := gpus_of(workload)) > max:
        gpus, pods = sorted(holding, key=lambda each: each[0] * each[1].size)[-1]
        place = _gpus_place(workload, pods) if gpus > max else _size_place(workload, pods, gpus * pods.size > max)
        message = f"{_who(workload)} {total} GPUs at once, and the policy allows {max}"
        yield Fault(message, "ask for fewer, or for a waiver", *place)


@rule(
    "workload",
    options={"max": shapes.count("The most pods that one job may run at once.")},
    required=("max",),
)
def too_many_nodes(view: ClusterView, workload: Workload, *, max: int) -> Results:
    """A job runs on more nodes than the policy allows one job."""
    workload = _as_far_as_known(workload)
    for phase in () if workload.owner.kind == _PIPELINE else phases(workload):
        size = sum(pods.size for pods in phase)
        if size * workload.copies > max:
            largest = sorted(phase, key=lambda pods: pods.size)[-1]
            message = f"{_who(workload)} {size * workload.copies} nodes at once, and the policy allows {max}"
            yield Fault(message, "ask for fewer, or for a waiver", *_size_place(workload, largest, size > max))
            return


def _as_far_as_known(workload: Workload) -> Workload:
    """Where the runtime is known by name alone, what the job asks for itself is still held against the ceiling."""
    job = workload.job
    if workload.pod_sets or job.kind != "TrainJob" or workload.runtime is not None:
        return workload
    template = {"spec": {"containers": [{"resources": dig(job.body, *_PER_NODE) or {}}]}}
    size = dig(job.body, *_NUM_NODES)
    return workload._replace(pod_sets=(PodSet("node", size if isinstance(size, int) else 1, job, (), template),))


def _who(workload: Workload) -> str:
    return f"{workload.copies} parallel trials ask for" if workload.copies > 1 else "the job asks for"


def _gpus_place(workload: Workload, pods: PodSet) -> tuple[Resource, Path]:
    if pods.holder.kind == "TrainJob":
        return pods.holder, _PER_NODE
    return pods.holder, amount_path(pods, next(filter(is_gpu, pod_requests(pods.spec))))


def _size_place(workload: Workload, pods: PodSet, one_copy_is_over: bool) -> tuple[Resource, Path]:
    if workload.copies > 1 and not one_copy_is_over:
        return workload.owner, ("spec", "parallelTrialCount")
    if workload.job.kind == "TrainJob" and dig(workload.job.body, *_NUM_NODES) and not workload.hypothetical:
        return workload.job, _NUM_NODES
    return pods.holder, gang_path(workload, pods, "pods")


@rule(
    "workload",
    kinds=(*TRAINING_KINDS, "Job", "CronJob"),
    options={"maxSeconds": shapes.count("The longest deadline. Default: any.")},
)
def missing_deadline(view: ClusterView, workload: Workload, *, max_seconds: int | None = None) -> Results:
    """A job has no deadline, or one longer than the policy allows."""
    job = workload.job
    if workload.hypothetical or any(fault.outcome == "rejected" for fault in workload.faults):
        return
    deadlines = sorted(_deadlines(view, workload), key=lambda each: each[0])
    if not deadlines:
        where = f"set `spec.{_DEADLINE}`"
        if job.group == "kubeflow.org":
            where = f"set `spec.runPolicy.{_DEADLINE}`"
        elif job.kind in ("JobSet", "CronJob") or (job.kind == "TrainJob" and view.cluster.trainer < (2, 2)):
            where = f"set `{_DEADLINE}` in each Job template" + (" of the runtime" if job.kind == "TrainJob" else "")
        yield Fault("the job has no deadline, and the policy requires one", where, job, ("spec",), on_key=True)
    elif max_seconds is not None and deadlines[0][0] > max_seconds:
        seconds, subject, path = deadlines[0]
        message = f"the deadline is {seconds} seconds, and the policy allows {max_seconds}"
        yield Fault(message, "shorten it, and resume from a checkpoint", subject, path)


def _deadlines(view: ClusterView, workload: Workload) -> Iterator[tuple[int, Resource, Path]]:
    """Each of these ends the whole job."""
    job = workload.job
    for path in (("spec", _DEADLINE), ("spec", "runPolicy", _DEADLINE)):
        if isinstance(seconds := dig(job.body, *path), int):
            yield seconds, job, path
    label = f"{dig(job.body, *_KUEUE_DEADLINE)}"
    if label.isascii() and label.isdigit() and local_queue_of(view, workload):
        yield int(label), job, _KUEUE_DEADLINE
    training = [pods for pods in workload.pod_sets if pods.step not in INITIALIZERS]
    of_jobs = [(pods.holder, (*pods.path[:-1], _DEADLINE)) for pods in training]
    found = [(dig(holder.body, *path), holder, path) for holder, path in of_jobs]
    if found and all(isinstance(each[0], int) for each in found):
        yield sorted(found, key=lambda each: each[0])[-1]
