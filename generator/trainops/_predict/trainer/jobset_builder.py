"""A JobSet in the making, which the frameworks edit in turn.

The same code runs on plain documents and on traced ones. So a value that Trainer makes up is `credited` to what a
person would edit to change it: the job's name, a count, or else the key of the policy that brings it.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from functools import cached_property
from typing import Any, NamedTuple, TypeVar

from trainops._documents.origins import Traced, derive, override
from trainops._documents.paths import Json, Path, map_at
from trainops._documents.resources import Fault, Resource
from trainops._k8s.pods import ANCESTOR, POD_SPEC
from trainops._k8s.quantities import ONE, nanos
from trainops._predict.apiserver.encoding import whole
from trainops._predict.model.releases import Release
from trainops._predict.trainer.patches import patched
from trainops._schema.metadata import name_of

T = TypeVar("T")

NODE = "node"
FRAMEWORKS = ("torch", "mpi", "jax", "xgboost", "flux")


class Runtime(NamedTuple):
    resource: Resource  # with defaults
    template: Callable[[bool], Json]  # its `spec.template` as stored; traced, if asked


class ReplicatedJob:
    """One replicated job. `pod` is the step's own copy of the pod spec, and so is what `container` returns."""

    def __init__(self, index: int, job: Json) -> None:
        self.path: Path = ("spec", "replicatedJobs", index)
        self.job = job
        self.name: str = job["name"]
        self.ancestor: str | None = map_at(job, "template", "metadata", "labels").get(ANCESTOR)
        self.count: int = map_at(job, "template", "spec").get("parallelism", 1)
        self.pod = dict(map_at(job, *POD_SPEC))
        self._copies: dict[tuple[str, str], Json] = {}

    def names(self, field: str = "containers") -> list[str]:
        return [container["name"] for container in self.pod.get(field, ())]

    def container(self, name: str, field: str = "containers") -> Json | None:
        if (field, name) not in self._copies:
            names = self.names(field)
            if name not in names:
                return None
            containers, index = list(self.pod[field]), names.index(name)
            containers[index] = self._copies[field, name] = dict(containers[index])
            self.pod[field] = containers
        return self._copies[field, name]


class JobSetBuilder:
    """A TrainJob laid over its runtime, with the patches merged."""

    def __init__(self, job: Resource, runtime: Runtime, release: Release, traced: bool = False) -> None:
        self.job, self.runtime, self.release = job, runtime, release
        body = job.trace() if traced else job.body
        runtime_spec = map_at(runtime.resource.trace() if traced else runtime.resource.body, "spec")
        metadata = body["metadata"]
        self.name: str = name_of(metadata)
        self.namespace: str = metadata.get("namespace", "")
        self.spec: Json = body.get("spec", {})
        self.has_trainer = "trainer" in self.spec
        self.trainer: Json = self.spec.get("trainer", {})
        self.nodes: int | None = whole(self.trainer.get("numNodes"))
        self.processes: int | str | None = whole(self.trainer.get("numProcPerNode"))
        self.ml_policy: Json | None = runtime_spec.get("mlPolicy")
        self.gang_policy: Json | None = runtime_spec.get("podGroupPolicy")
        # The policy's own key, so that what the framework adds can be credited to it.
        self.framework = next((key for key in self.ml_policy or () if key in FRAMEWORKS), "")
        self.policy: Json = map_at(self.ml_policy, self.framework)
        self.template = patched(runtime.template(traced), self.spec, release)
        self.steps = [ReplicatedJob(*each) for each in enumerate(self.template["spec"].get("replicatedJobs", ()))]
        self.trainer_job = next((step for step in self.steps if step.ancestor == "trainer"), None)
        for step in self.steps:
            if step.ancestor == "trainer" and self.ml_policy is not None:
                step.count = whole(self.ml_policy.get("numNodes", 1))
            if step.count < 1:
                step.count = derive(1, step.count)
        self.command: list[str] | None = self.trainer.get("command")
        self.args: list[str] | None = self.trainer.get("args")
        self.extras: list[Json] = []  # ConfigMaps and Secrets

    @cached_property
    def merged(self) -> Resource:
        """The patched template, as the subject of a fault that may lie in the runtime or in a patch."""
        job, runtime, release = self.job, self.runtime, self.release
        return job._replace(body=self.template, trace=lambda: JobSetBuilder(job, runtime, release, True).template)

    def step(self, name: str) -> ReplicatedJob | None:
        return next((step for step in self.steps if step.name == name), None)

    def trainer_container(self) -> Json | None:
        return self.trainer_job.container(NODE) if self.trainer_job else None

    def take_node_count(self) -> int:
        """Give the trainer job the TrainJob's `numNodes`, if it has one. Returns the count that results."""
        if self.trainer_job and self.nodes is not None:
            self.trainer_job.count = override(self.trainer_job.count, self.nodes)
        return self.trainer_job.count if self.trainer_job else 1

    def sizing(self) -> Json:
        """The resources that process counts go by: the job's alone, or else the runtime's."""
        if "resourcesPerNode" in self.trainer:
            return map_at(self.trainer, "resourcesPerNode")
        for step in self.steps:
            if step.name == NODE or step.ancestor == "trainer":
                for container in step.pod.get("containers", ()):
                    if container["name"] == NODE:
                        return map_at(container, "resources")
        return {}

    def gpus(self) -> int:
        sizing = self.sizing()
        return _gpus(map_at(sizing, "requests")) or _gpus(map_at(sizing, "limits"))

    def named(self, suffix: str) -> str:
        return derive(f"{self.name}{suffix}", self.name)

    def own(self, value: T) -> T:
        """Something that the framework adds."""
        return credited(value, self.framework)

    def metadata(self, suffix: str = "") -> Json:
        name = self.named(suffix) if suffix else self.name
        return {"name": name, "namespace": self.namespace} if self.namespace else {"name": name}

    def refusal(self, rule: str, message: str, help: str, *path: str | int) -> Fault:
        """The webhook's no, at a path in the TrainJob's spec."""
        return Fault(message, help, self.job, ("spec", *path), rule, "rejected")


def units(amount: Any) -> int:
    """A quantity, rounded up to a whole number."""
    return derive(-(-nanos(amount) // ONE), amount)


def names_gpu(resource: str) -> bool:
    return "gpu" in resource.lower()


def _gpus(amounts: Json) -> int:
    return next((units(amount) for name, amount in amounts.items() if names_gpu(name)), 0)


def credited(value: T, source: Any) -> T:
    """`value`, with `source` as the origin of all in it that has none yet."""
    if not isinstance(source, Traced) or isinstance(value, Traced):
        return value
    result: Any
    if isinstance(value, dict):
        result = {credited(key, source): credited(item, source) for key, item in value.items()}
    elif isinstance(value, list):
        result = [credited(item, source) for item in value]
    else:
        result = derive(value, source)
    return result  # type: ignore[no-any-return]


def text(number: Any) -> str:
    return derive(f"{number}", number)


def upsert(holder: Json, field: str, items: Iterable[Json], key: str = "name") -> None:
    """Replace the first item with the same key, whole and in place, or else append. `holder` must be a copy."""
    result = list(holder.get(field, ()))
    places = {item.get(key): place for place, item in reversed(list(enumerate(result)))}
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
