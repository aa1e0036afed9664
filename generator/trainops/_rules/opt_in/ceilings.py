"""How much one job may take."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from trainops._documents.paths import Path, dig
from trainops._documents.resources import Fault
from trainops._k8s.devices import gpus_in, is_gpu
from trainops._k8s.kinds import PIPELINE_VERSION, TRAIN_JOB
from trainops._k8s.requests import pod_requests
from trainops._predict.model.cluster_view import ClusterView
from trainops._predict.model.edit_paths import amount_path, gang_path
from trainops._predict.model.phases import phases
from trainops._predict.model.workload import PodSet, Workload
from trainops._predict.scheduler.gpu_usage import gpus_of
from trainops._project import config_schemas as shapes
from trainops._rules.opt_in._jobs import Place
from trainops._rules.rule import Results, rule
from trainops._rules.trainer._pods import PER_NODE

_NUM_NODES: Path = ("spec", "trainer", "numNodes")
_HELP = "ask for fewer, or for a waiver"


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
    with_gpus = [pods for pods in workload.pod_sets if _gpus_per_pod(pods)]
    if not with_gpus:
        return
    for pods in with_gpus:
        if max_per_pod is not None and _gpus_per_pod(pods) > max_per_pod:
            message = f"a pod asks for {_gpus_per_pod(pods)} GPUs, and the policy allows {max_per_pod}"
            yield Fault(message, _HELP, *_gpus_place(pods))
            return
    if workload.owner.group_kind == PIPELINE_VERSION:
        # Which tasks run together is known only when the pipeline runs.
        with_gpus = [_largest(with_gpus, _gpus_per_pod)]
        workload = workload._replace(pod_sets=tuple(with_gpus))
    total = gpus_of(workload)
    if total <= max:
        return
    largest = _largest(with_gpus, _gpus_of_all_pods)
    if _gpus_per_pod(largest) > max:
        place = _gpus_place(largest)
    else:
        place = _size_place(workload, largest, one_copy_is_over=_gpus_of_all_pods(largest) > max)
    yield Fault(f"{_who_asks(workload)} {total} GPUs at once, and the policy allows {max}", _HELP, *place)


@rule("workload", options={"max": shapes.count("The most pods that one job may run at once.")}, required=("max",))
def too_many_nodes(view: ClusterView, workload: Workload, *, max: int) -> Results:
    """A job runs on more nodes than the policy allows one job."""
    if workload.owner.group_kind == PIPELINE_VERSION:
        return
    workload = _as_far_as_known(workload)
    for phase in phases(workload):
        one_copy = sum(pods.size for pods in phase)
        total = one_copy * workload.copies
        if total > max:
            largest = _largest(phase, lambda pods: pods.size)
            place = _size_place(workload, largest, one_copy_is_over=one_copy > max)
            yield Fault(f"{_who_asks(workload)} {total} nodes at once, and the policy allows {max}", _HELP, *place)
            return


def _as_far_as_known(workload: Workload) -> Workload:
    """Where the runtime is known by name alone, what the job asks for itself is still held against the ceiling."""
    job = workload.job
    if workload.pod_sets or job.group_kind != TRAIN_JOB or workload.runtime is not None:
        return workload
    template = {"spec": {"containers": [{"resources": dig(job.body, *PER_NODE) or {}}]}}
    size = dig(job.body, *_NUM_NODES)
    if not isinstance(size, int):
        size = 1
    return workload._replace(pod_sets=(PodSet("node", size, job, (), template),))


def _gpus_per_pod(pods: PodSet) -> int:
    return gpus_in(pod_requests(pods.spec))


def _gpus_of_all_pods(pods: PodSet) -> int:
    return _gpus_per_pod(pods) * pods.size


def _largest(pod_sets: Sequence[PodSet], measure: Callable[[PodSet], int]) -> PodSet:
    """Of equals the last, since workers follow their launcher or master."""
    return max(reversed(pod_sets), key=measure)


def _who_asks(workload: Workload) -> str:
    if workload.copies > 1:
        return f"{workload.copies} parallel trials ask for"
    return "the job asks for"


def _gpus_place(pods: PodSet) -> Place:
    if pods.holder.group_kind == TRAIN_JOB:
        return Place(pods.holder, PER_NODE)
    gpu = next(filter(is_gpu, pod_requests(pods.spec)))
    return Place(pods.holder, amount_path(pods, gpu))


def _size_place(workload: Workload, pods: PodSet, *, one_copy_is_over: bool) -> Place:
    job = workload.job
    if workload.copies > 1 and not one_copy_is_over:
        return Place(workload.owner, ("spec", "parallelTrialCount"))
    if job.group_kind == TRAIN_JOB and dig(job.body, *_NUM_NODES) and not workload.hypothetical:
        return Place(job, _NUM_NODES)
    return Place(pods.holder, gang_path(workload, pods, "pods"))
