"""Room in /dev/shm, through which NCCL and PyTorch's data loaders pass their tensors."""

from __future__ import annotations

from trainops._documents.paths import Json, dig, list_at
from trainops._documents.resources import Fault
from trainops._k8s.kinds import JOB, TRAINING_KINDS, kind_names
from trainops._k8s.quantities import nanos
from trainops._predict.model.cluster_view import ClusterView
from trainops._predict.model.workload import PodSet, Workload
from trainops._rules.rule import Results, rule
from trainops._rules.trainer._pods import INITIALIZERS, accelerators


@rule("pods", kinds=TRAINING_KINDS + kind_names([JOB]))
def small_shared_memory(view: ClusterView, workload: Workload, pods: PodSet) -> Results:
    """A container that trains on GPUs has only the default 64 MB of /dev/shm."""
    spec = pods.spec
    if pods.step in INITIALIZERS or spec.get("hostIPC"):
        return
    if workload.owner.group_kind == JOB:
        return  # a Job is taken to train only as the trial of an Experiment
    for index, container in enumerate(list_at(spec, "containers")):
        if _shm_volume(container) is None and accelerators(container):
            message = f"container `{container.get('name')}` trains on GPUs with only 64 MB of /dev/shm"
            help = "mount a volume `emptyDir: {medium: Memory, sizeLimit: 16Gi}` at /dev/shm"
            yield Fault(message, help, pods.holder, (*pods.path, "spec", "containers", index, "name"))


@rule("pods", kinds=TRAINING_KINDS)
def oversized_shared_memory(view: ClusterView, workload: Workload, pods: PodSet) -> Results:
    """/dev/shm is larger than the container's memory limit."""
    spec = pods.spec
    for index, container in enumerate(list_at(spec, "containers")):
        limit = dig(container, "resources", "limits", "memory")
        name = _shm_volume(container)
        if not limit or not name:
            continue
        for volume in list_at(spec, "volumes"):
            if volume.get("name") != name or dig(volume, "emptyDir", "medium") != "Memory":
                continue
            size = volume["emptyDir"].get("sizeLimit")
            if nanos(size) > nanos(limit) > 0:
                message = f"/dev/shm may grow to {size}, which counts against this memory limit of {limit}"
                path = (*pods.path, "spec", "containers", index, "resources", "limits", "memory")
                yield Fault(message, f"raise the limit, or lower the `sizeLimit` of `{name}`", pods.holder, path)


def _shm_volume(container: Json) -> str | None:
    """The name of the volume that supplies /dev/shm."""
    for mount in container.get("volumeMounts") or ():
        if mount.get("mountPath") in ("/dev/shm", "/dev/shm/", "/dev", "/dev/"):
            return f"{mount.get('name')}"
    return None
