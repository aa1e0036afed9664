"""Ways into a workload that several rules share."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from trainops._documents.paths import Json, Path, list_at, map_at
from trainops._documents.resources import Resource
from trainops._k8s.devices import is_accelerator
from trainops._k8s.kinds import TRAIN_JOB, kind_names
from trainops._k8s.pods import JOBS, POD_SPEC
from trainops._k8s.quantities import ONE, nanos
from trainops._predict.model.cluster_view import ClusterView
from trainops._predict.model.edit_paths import setting_path
from trainops._predict.model.phases import phases
from trainops._predict.model.releases import release
from trainops._predict.model.workload import PodSet, Workload
from trainops._predict.trainer.jobset_builder import FRAMEWORKS
from trainops._predict.trainer.patches import JobPatch, job_patches

TRAINJOB = kind_names([TRAIN_JOB])
INITIALIZERS = ("dataset-initializer", "model-initializer")
PER_NODE: Path = ("spec", "trainer", "resourcesPerNode")  # in a TrainJob
PROCESSES: Path = ("spec", "trainer", "numProcPerNode")


class Variable(NamedTuple):
    """An entry of a container's `env`."""

    path: Path
    body: Json

    @property
    def text(self) -> str:
        return f"{self.body.get('value')}"


class Container(NamedTuple):
    """A container, and where it lies in `subject`."""

    subject: Resource
    path: Path
    body: Json

    def variable(self, name: str) -> Variable | None:
        """The entry of `env` that takes effect: the last of that name."""
        env = list_at(self.body, "env")
        for index in reversed(range(len(env))):
            if env[index].get("name") == name:
                return Variable((*self.path, "env", index), env[index])
        return None

    def resource_path(self, resource: str) -> Path:
        return setting_path(self.path, self.body, resource, ("limits", "requests"))

    def command_line(self) -> str:
        words = list_at(self.body, "command") + list_at(self.body, "args")
        return " ".join(map(str, words))


class RuntimePod(NamedTuple):
    """The pod of one replicated job as the runtime has it, before the TrainJob changes it."""

    path: Path
    spec: Json


def runtime_spec(workload: Workload) -> Json:
    if workload.runtime is None:
        return {}
    return workload.runtime.spec


def framework(workload: Workload) -> str | None:
    """The key of the runtime's `mlPolicy` that picks Trainer's plugin."""
    policy = map_at(runtime_spec(workload), "mlPolicy")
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


def mpi_workers(workload: Workload) -> PodSet | None:
    """The workers of an MPI job that has a launcher as well."""
    if pods_named(workload, "launcher") is None or framework(workload) != "mpi":
        return None
    return pods_named(workload, "node")


def replicated_job_path(pods: PodSet) -> Path:
    """Where the replicated job of a JobSet's pods lies: `spec.replicatedJobs[N]`."""
    return pods.path[:3]


def training_pods(workload: Workload) -> list[PodSet]:
    """Those that run side by side as the nodes of one run. A runtime has none, since each job chooses its size."""
    if not workload.is_submitted or not any(pods.size for pods in workload.pod_sets):
        return []
    together = [pods for pods in phases(workload)[0] if pods.step not in INITIALIZERS]
    if workload.job.group_kind != TRAIN_JOB:
        return together
    return [pods for pods in together if pods.step == "trainer" or pods.name == "node"]


def node_count(workload: Workload) -> int:
    return sum(pods.size for pods in training_pods(workload))


def main_containers(pods: PodSet) -> Iterator[Container]:
    """All but the init containers."""
    for index, container in enumerate(list_at(pods.spec, "containers")):
        yield Container(pods.holder, (*pods.path, "spec", "containers", index), container)


def node_container(pods: PodSet | None) -> Container | None:
    """The container `node` of the predicted pods, which is the one that Trainer configures."""
    if pods is None:
        return None
    return find_node_container(pods.holder, (*pods.path, "spec"), pods.spec)


def runtime_pod(workload: Workload, job_name: str) -> RuntimePod:
    """Its `spec` is empty if the runtime has no such job."""
    for index, job in enumerate(list_at(runtime_spec(workload), "template", "spec", "replicatedJobs")):
        if job.get("name") == job_name:
            return RuntimePod((*JOBS, index, *POD_SPEC), map_at(job, *POD_SPEC))
    return RuntimePod(JOBS, {})


def runtime_node_container(workload: Workload, job_name: str) -> Container | None:
    if workload.runtime is None:
        return None
    pod = runtime_pod(workload, job_name)
    return find_node_container(workload.runtime, pod.path, pod.spec)


def find_node_container(subject: Resource, path: Path, pod_spec: Json) -> Container | None:
    for index, container in enumerate(list_at(pod_spec, "containers")):
        if container.get("name") == "node":
            return Container(subject, (*path, "containers", index), container)
    return None


def resources_of(container: Json) -> Json:
    """What the container is given of each resource, as written: its request, or else its limit."""
    resources = container.get("resources") or {}
    limits = resources.get("limits") or {}
    requests = resources.get("requests") or {}
    return {**limits, **requests}


def accelerators(container: Json) -> dict[str, int]:
    """How many devices of each kind the container holds."""
    counts = {}
    for name, amount in resources_of(container).items():
        if is_accelerator(name):
            count = nanos(amount) // ONE
            if count > 0:
                counts[name] = count
    return counts


def patches_of(view: ClusterView, job: Resource) -> Iterator[JobPatch]:
    return job_patches(job.spec, release(view.cluster.trainer).patch_field)


def names_scheduler(pods: PodSet) -> bool:
    return pods.spec.get("schedulerName") not in (None, "", "default-scheduler")
