"""What a prediction needs to know of a cluster, and what it gives back."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from typing import TYPE_CHECKING, NamedTuple

from trainops._documents.paths import Json, Path, list_at
from trainops._documents.resources import Fault, Identity, Resource
from trainops._findings import NotChecked
from trainops._k8s.kinds import PIPELINES
from trainops._k8s.versions import Version
from trainops._predict.model.releases import Release, release
from trainops._schema.check import check_object, is_checkable

if TYPE_CHECKING:
    from trainops._schema.catalog import Schemas


class TargetCluster(NamedTuple):
    """The cluster that objects are bound for."""

    kubernetes: Version
    trainer: Version
    schemas: Schemas
    find: Callable[[Identity], Resource | None]  # another object on it, if its content is known and fits its schema
    lenient: bool = False  # the policy may accept an unknown field
    trainer_gates: frozenset[str] = frozenset()

    @property
    def trainer_release(self) -> Release:
        return release(self.trainer, self.trainer_gates)

    def can_predict(self, resource: Resource, schema_faults: list[Fault]) -> bool:
        return not schema_faults or is_checkable(self.schemas, resource, schema_faults, self.lenient)

    def could_hold(self, earlier: Resource) -> bool:
        """Whether the API server would have stored an earlier version of an object. Nothing has checked its schema."""
        refusals = [fault for fault in check_object(self.schemas, earlier) if fault.outcome]
        return self.can_predict(earlier, refusals)


class PodSet(NamedTuple):
    """Pods made from one template: a replicated job, or a role of another kind of workload."""

    name: str
    size: int  # how many pods run at once
    holder: Resource  # the object that holds the template, for a TrainJob its predicted JobSet
    path: Path  # of the template in `holder`
    template: Json
    step: str | None = None  # Trainer's ancestor label: trainer, dataset-initializer or model-initializer
    after: tuple[str, ...] = ()  # pod sets that must be complete before this one starts

    @property
    def spec(self) -> Json:
        spec = self.template.get("spec")
        return spec if isinstance(spec, dict) else {}

    @property
    def main_container(self) -> Json:
        """The one that Trainer names `node`, or else the first."""
        containers = list_at(self.spec, "containers")
        named = [container for container in containers if container.get("name") == "node"]
        return next(iter(named or containers), {})

    def containers(self) -> Iterator[tuple[Path, Json]]:
        """Init containers, then containers, each with its path in `holder`."""
        for field in ("initContainers", "containers"):
            for index, container in enumerate(list_at(self.template, "spec", field)):
                yield (*self.path, "spec", field, index), container


class Workload(NamedTuple):
    """Something that runs pods, and what the cluster makes of it."""

    owner: Resource  # what the user wrote, and what findings name
    job: Resource  # what is submitted, with defaults: `owner`, or a job made on its behalf
    runtime: Resource | None = None  # with defaults, before the job's patches
    objects: tuple[Resource, ...] = ()  # what Trainer creates, as stored, the JobSet first
    pod_sets: tuple[PodSet, ...] = ()  # none if the job is refused or cannot be built
    faults: tuple[Fault, ...] = ()  # refusals and warnings on the way
    not_checked: tuple[NotChecked, ...] = ()
    hypothetical: bool = False  # a runtime by itself, as the job that the Kubeflow SDK would send to it
    copies: int = 1  # how many such jobs run side by side
    built: bool = False  # Trainer admits the job and builds it, even if what it builds is refused later
    inferred: bool = False  # its pods were found by their shape, and a controller that we do not know runs them

    @property
    def is_submitted(self) -> bool:
        """Applying a runtime or a pipeline starts nothing, and whoever runs it later may change its pods.

        The same may hold for an object whose pods are only inferred.
        """
        return not (self.hypothetical or self.inferred) and self.job.group != PIPELINES

    @property
    def main_pods(self) -> PodSet | None:
        """Those that run the user's command."""
        trainers = [pods for pods in self.pod_sets if pods.step == "trainer"]
        return next(iter(trainers or self.pod_sets), None)

    @property
    def images(self) -> list[str]:
        """Of all its containers, the main one's first."""
        pod_sets = [self.main_pods, *self.pod_sets] if self.main_pods else []
        images = [pods.main_container.get("image") for pods in pod_sets]
        images += [container.get("image") for pods in pod_sets for _, container in pods.containers()]
        return [f"{image}" for image in dict.fromkeys(images) if image]

    @property
    def namespace(self) -> str:
        """Where its pods run. Empty for a cluster's runtime and for a pipeline, which may be run from anywhere."""
        if self.is_submitted:
            return self.job.namespace or self.owner.namespace
        if self.hypothetical or self.inferred:
            return self.owner.namespace
        return ""


class Additions(NamedTuple):
    """What Kueue adds to a pod for one choice of flavors."""

    flavors: tuple[Resource, ...] = ()
    labels: Mapping[str, str] = {}
    tolerations: tuple[Json, ...] = ()
    replaces_tolerations: bool = False  # the pod loses those of its template

    @property
    def labelled_flavors(self) -> list[str]:
        return [flavor.name for flavor in self.flavors if flavor.spec.get("nodeLabels")]
