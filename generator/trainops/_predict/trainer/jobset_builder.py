"""A JobSet in the making, which the plugins edit in turn.

The same code runs on plain documents and on traced ones. So a value that Trainer makes up is `attributed` to what a
person would edit to change it: the job's name, a count, or else the key of the policy that brings it.
"""

from __future__ import annotations

from collections.abc import Iterable
from functools import cached_property
from typing import Any, TypeVar

from trainops._documents.origins import Traced, derive, override
from trainops._documents.paths import Json, Path, map_at
from trainops._documents.resources import Fault, Resource
from trainops._k8s.pods import ANCESTOR, POD_SPEC
from trainops._k8s.quantities import ONE, nanos
from trainops._predict.apiserver.encoding import whole
from trainops._predict.model.releases import RELEASES, Release
from trainops._predict.trainer.patches import patched
from trainops._predict.trainer.runtime import NODE, TRAINER_STEP, Runtime
from trainops._schema.metadata import name_of

T = TypeVar("T")

FRAMEWORKS = RELEASES[-1].ml_policies


class ReplicatedJob:
    """One entry of `replicatedJobs`. `pod` is a copy that plugins may edit, and so is what `container` returns."""

    def __init__(self, index: int, body: Json) -> None:
        self.path: Path = ("spec", "replicatedJobs", index)
        self.body = body
        self.name: str = body["name"]
        self.step: str | None = map_at(body, "template", "metadata", "labels").get(ANCESTOR)
        self.count: int = map_at(body, "template", "spec").get("parallelism", 1)
        self.shares = 1  # how many replicas `count` is divided among
        self.pod = dict(map_at(body, *POD_SPEC))
        self._copies: dict[tuple[str, str], Json] = {}

    @property
    def pod_path(self) -> Path:
        return (*self.path, *POD_SPEC)

    @property
    def count_per_replica(self) -> int:
        if self.shares == 1:
            return self.count
        return derive(self.count // self.shares, self.count)

    def container_names(self, field: str = "containers") -> list[str]:
        return [container["name"] for container in self.pod.get(field, ())]

    def container(self, name: str, field: str = "containers") -> Json | None:
        if (field, name) not in self._copies:
            names = self.container_names(field)
            if name not in names:
                return None
            index = names.index(name)
            containers = list(self.pod[field])
            containers[index] = self._copies[field, name] = dict(containers[index])
            self.pod[field] = containers
        return self._copies[field, name]


class JobSetBuilder:
    """A TrainJob laid over its runtime, with the patches merged. With `traced`, every value knows its origin."""

    def __init__(self, train_job: Resource, runtime: Runtime, release: Release, traced: bool = False) -> None:
        self.train_job = train_job
        self.runtime = runtime
        self.release = release
        if traced:
            body, runtime_body, template = train_job.trace(), runtime.resource.trace(), runtime.traced_template
        else:
            body, runtime_body, template = train_job.body, runtime.resource.body, runtime.template

        # From the TrainJob
        self.name: str = name_of(body["metadata"])
        self.namespace: str = body["metadata"].get("namespace", "")
        self.spec: Json = body.get("spec", {})
        self.has_trainer = "trainer" in self.spec
        self.trainer: Json = self.spec.get("trainer", {})
        self.nodes: int | None = whole(self.trainer.get("numNodes"))
        self.processes: int | str | None = whole(self.trainer.get("numProcPerNode"))
        self.command: list[str] | None = self.trainer.get("command")
        self.args: list[str] | None = self.trainer.get("args")

        # From the runtime
        self.runtime_spec = map_at(runtime_body, "spec")
        self.ml_policy: Json | None = self.runtime_spec.get("mlPolicy")
        self.gang_policy: Json = self.runtime_spec.get("podGroupPolicy", {})
        # The policy's own key, so that what the framework adds can be attributed to it.
        self.framework = next((key for key in self.ml_policy or () if key in FRAMEWORKS), "")
        self.framework_policy: Json = map_at(self.ml_policy, self.framework)

        # What is being built
        self.template = patched(template, self.spec, release)
        self.jobs = [ReplicatedJob(*entry) for entry in enumerate(self.template["spec"].get("replicatedJobs", ()))]
        self.trainer_job = next((job for job in self.jobs if job.step == TRAINER_STEP), None)
        self.extras: list[Json] = []  # ConfigMaps and Secrets
        for job in self.jobs:
            self._set_initial_count(job)

    def _set_initial_count(self, job: ReplicatedJob) -> None:
        if self.release.splits_replicas and job.body.get("replicas", 1) > 1:
            job.shares = job.body["replicas"]
            job.count = derive(job.count * job.shares, job.shares)
        if job.step == TRAINER_STEP and self.ml_policy is not None:
            job.count = whole(self.ml_policy.get("numNodes", 1))
        if job.count < 1:
            job.count = derive(1, job.count)

    def replay(self) -> JobSetBuilder:
        """A fresh builder for the same job, on traced documents."""
        return JobSetBuilder(self.train_job, self.runtime, self.release, traced=True)

    @cached_property
    def patched_template(self) -> Resource:
        """The subject for a fault that may lie in the runtime or in a patch."""
        # The lambda must not hold `self`: the program runs without the cycle collector.
        inputs = self.train_job, self.runtime, self.release
        return self.train_job._replace(body=self.template, trace=lambda: JobSetBuilder(*inputs, traced=True).template)

    def job_named(self, name: str) -> ReplicatedJob | None:
        return next((job for job in self.jobs if job.name == name), None)

    def trainer_container(self) -> Json | None:
        return self.trainer_job.container(NODE) if self.trainer_job else None

    def take_node_count(self) -> int:
        """Give the trainer job the TrainJob's `numNodes`, if it has one. Returns the count that results."""
        if self.trainer_job is None:
            return 1
        if self.nodes is not None:
            self.trainer_job.count = override(self.trainer_job.count, self.nodes)
        return self.trainer_job.count

    def is_mpi_worker(self, job: ReplicatedJob) -> bool:
        return self.framework == "mpi" and job.name == NODE

    def gets_job_image(self, job: ReplicatedJob) -> bool:
        return job.step == TRAINER_STEP or (self.release.mpi_workers_always_follow and self.is_mpi_worker(job))

    def gets_job_env(self, job: ReplicatedJob) -> bool:
        if job.step == TRAINER_STEP:
            return True
        return self.is_mpi_worker(job) and self.release.mpi_workers_follow_job and self.launcher_is_node

    def gets_job_resources(self, job: ReplicatedJob) -> bool:
        """Whether `resourcesPerNode` and `resourceClaimsPerNode` go to its container `node`."""
        if self.ml_policy is None and self.release.resources_need_ml_policy:
            return False
        if self.framework == "mpi" and self.release.mpi_workers_always_follow:
            return job.name == NODE or (job.step == TRAINER_STEP and self.launcher_is_node)
        return self.gets_job_env(job)

    @property
    def launcher_is_node(self) -> bool:
        """Whether MPI's launcher is one of the workers."""
        return bool(self.framework_policy.get("runLauncherAsNode"))

    def node_resources(self) -> Json:
        """The resources that process counts go by: the job's alone, or else the runtime's."""
        if "resourcesPerNode" in self.trainer:
            return map_at(self.trainer, "resourcesPerNode")
        for job in self.jobs:
            if job.name == NODE or job.step == TRAINER_STEP:
                for container in job.pod.get("containers", ()):
                    if container["name"] == NODE:
                        return map_at(container, "resources")
        return {}

    def gpus(self) -> int:
        resources = self.node_resources()
        return _gpus(map_at(resources, "requests")) or _gpus(map_at(resources, "limits"))

    def name_with(self, suffix: str) -> str:
        return derive(f"{self.name}{suffix}", self.name)

    def from_framework(self, value: T) -> T:
        """Something that the framework adds."""
        return attributed(value, self.framework)

    def metadata(self, suffix: str = "") -> Json:
        """Of an object that Trainer makes for this job."""
        metadata = {"name": self.name_with(suffix) if suffix else self.name}
        if self.namespace:
            metadata["namespace"] = self.namespace
        return metadata

    def add_object(self, kind: str, suffix: str, fields: Json) -> None:
        """A ConfigMap or Secret that the framework needs beside the JobSet."""
        body = {"apiVersion": "v1", "kind": kind, "metadata": self.metadata(suffix), **fields}
        self.extras.append(self.from_framework(body))

    def refusal(self, rule: str, message: str, help: str, *path: str | int) -> Fault:
        """The webhook refuses what lies at a path in the TrainJob's spec."""
        return Fault(message, help, self.train_job, ("spec", *path), rule, "rejected")


def rounded_up(quantity: Any) -> int:
    return derive(-(-nanos(quantity) // ONE), quantity)


def is_gpu(resource: str) -> bool:
    """Trainer goes by the name alone."""
    return "gpu" in resource.lower()


def _gpus(amounts: Json) -> int:
    return next((rounded_up(amount) for name, amount in amounts.items() if is_gpu(name)), 0)


def attributed(value: T, source: Any) -> T:
    """`value`, with `source` as the origin of all in it that has none yet."""
    if not isinstance(source, Traced) or isinstance(value, Traced):
        return value
    result: Any
    if isinstance(value, dict):
        result = {attributed(key, source): attributed(item, source) for key, item in value.items()}
    elif isinstance(value, list):
        result = [attributed(item, source) for item in value]
    else:
        result = derive(value, source)
    return result  # type: ignore[no-any-return]


def as_text(number: Any) -> str:
    return derive(f"{number}", number)


def upsert(holder: Json, field: str, items: Iterable[Json], key: str = "name") -> None:
    """Replace the first item with the same key, whole and in place, or else append. `holder` must be a copy."""
    result = list(holder.get(field, ()))
    places: dict[Any, int] = {}
    for place, item in enumerate(result):
        places.setdefault(item.get(key), place)
    for item in items:
        place = places.setdefault(item.get(key), len(result))
        if place == len(result):
            result.append(item)
            continue
        if isinstance(item.get("value"), Traced) and item is not result[place]:
            item = {**item, "value": override(result[place].get("value"), item["value"])}
        result[place] = item
    if result:
        holder[field] = result
