"""Ways into a workload that several rules share."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from trainops._documents.paths import Json, Path, list_at, map_at
from trainops._documents.resources import Resource
from trainops._k8s.amounts import is_gpu
from trainops._k8s.pods import POD_SPEC
from trainops._k8s.quantities import ONE, nanos
from trainops._predict.model.cluster_view import ClusterView
from trainops._predict.model.releases import release
from trainops._predict.model.workload import PodSet, Workload
from trainops._predict.trainer.jobset_builder import FRAMEWORKS
from trainops._predict.trainer.patches import JobPatch, job_patches

TRAINJOB = ("TrainJob",)
INITIALIZERS = ("dataset-initializer", "model-initializer")
JOBS: Path = ("spec", "template", "spec", "replicatedJobs")  # in a runtime
_OTHER_ACCELERATORS = ("aws.amazon.com/neuron", "habana.ai/gaudi", "huawei.com/Ascend")


class Container(NamedTuple):
    """A container, and where it lies in `subject`."""

    subject: Resource
    path: Path
    body: Json

    def variable(self, name: str) -> tuple[Path, Json] | None:
        """The entry of `env` that takes effect: the last of that name."""
        env = list_at(self.body, "env")
        for index in range(len(env) - 1, -1, -1):
            if env[index].get("name") == name:
                return (*self.path, "env", index), env[index]
        return None

    def command_line(self) -> str:
        return " ".join(map(str, list_at(self.body, "command") + list_at(self.body, "args")))


def framework(workload: Workload) -> str | None:
    """The key of the runtime's `mlPolicy` that picks Trainer's plugin."""
    policy = map_at(workload.runtime.body, "spec", "mlPolicy") if workload.runtime else {}
    for name in FRAMEWORKS:
        if policy.get(name) is not None:
            return name
    return None


def trainer_pods(workload: Workload) -> PodSet | None:
    for pods in workload.pod_sets:
        if pods.step == "trainer":
            return pods
    return None


def pods_named(workload: Workload, name: str) -> PodSet | None:
    for pods in workload.pod_sets:
        if pods.name == name:
            return pods
    return None


def node_container(pods: PodSet | None) -> Container | None:
    """The container `node` of the predicted pods, which is the one that Trainer configures."""
    return None if pods is None else _node(pods.holder, (*pods.path, "spec"), pods.spec)


def runtime_pod_spec(workload: Workload, job: str) -> tuple[Path, Json]:
    """The pod of one replicated job as the runtime has it, before the TrainJob has had its say."""
    for index, each in enumerate(list_at(workload.runtime and workload.runtime.body, *JOBS)):
        if each.get("name") == job:
            return (*JOBS, index, *POD_SPEC), map_at(each, *POD_SPEC)
    return JOBS, {}


def runtime_node_container(workload: Workload, job: str) -> Container | None:
    return None if workload.runtime is None else _node(workload.runtime, *runtime_pod_spec(workload, job))


def _node(subject: Resource, path: Path, spec: Json) -> Container | None:
    for index, container in enumerate(list_at(spec, "containers")):
        if container.get("name") == "node":
            return Container(subject, (*path, "containers", index), container)
    return None


def resources_of(container: Json) -> Json:
    """What the container is given of each resource, as written: its request, or else its limit."""
    resources = container.get("resources") or {}
    return {**(resources.get("limits") or {}), **(resources.get("requests") or {})}


def is_accelerator(resource: str) -> bool:
    return is_gpu(resource) or resource.startswith(_OTHER_ACCELERATORS)


def accelerators(container: Json) -> dict[str, int]:
    """How many devices of each kind the container holds."""
    given = resources_of(container)
    counts = ((name, nanos(given[name]) // ONE) for name in given if "/" in name and is_accelerator(name))
    return {name: count for name, count in counts if count > 0}


def patches_of(view: ClusterView, job: Resource) -> Iterator[JobPatch]:
    return job_patches(job.spec, release(view.cluster.trainer).patch_field)
