"""What an overlay's objects ran at the base, on the releases that its cluster had then."""

from __future__ import annotations

from functools import partial
from typing import NamedTuple

from trainops._documents.resources import Identity, Resource
from trainops._k8s.kinds import RUNTIMES
from trainops._k8s.versions import Version
from trainops._output.committed import StoredOutput
from trainops._pipeline.base_revision import at_base
from trainops._predict.dispatch import Find, predict_earlier
from trainops._predict.kueue.local_queues import local_queue_of, queue_of
from trainops._predict.model.cluster_view import ClusterView
from trainops._predict.model.workload import TargetCluster, Workload
from trainops._predict.scheduler.gpu_usage import gpus_of
from trainops._predict.scheduler.prices import hourly_cost
from trainops._project.model import Cluster, Destination
from trainops._review.model import Job, Place
from trainops._schema.catalog import schemas_for


class Releases(NamedTuple):
    kubernetes: Version
    trainer: Version
    kueue: Version | None
    kueue_patch: int | None = None

    @classmethod
    def of(cls, cluster: Cluster) -> Releases:
        return cls(cluster.kubernetes, cluster.trainer, cluster.kueue, cluster.kueue_patch)

    def __str__(self) -> str:
        text = f"Kubernetes {self.kubernetes}, Trainer {self.trainer}"
        if self.kueue:
            text += f", Kueue {self.kueue}"
        if self.kueue_patch is not None:
            text += f".{self.kueue_patch}"
        return text


class Past:
    """One destination at the base. `view` is that destination now, if it is still there."""

    def __init__(
        self, base: StoredOutput, destination: Destination, releases: Releases, view: ClusterView | None = None
    ) -> None:
        self.base, self.destination, self._view = base, destination, view
        self.find: Find = at_base(base, destination, view) if view else partial(base.find, destination)
        if view and Releases.of(view.cluster) == releases:
            schemas = view.schemas
        else:
            schemas = schemas_for(releases.kubernetes, releases.trainer, releases.kueue)
        # An unknown field in a generated file is one that the policy of the time accepted.
        self.target = TargetCluster(releases.kubernetes, releases.trainer, schemas, self.find, lenient=True)
        if view:
            self.target = self.target._replace(trainer_gates=view.cluster.trainer_gates)

    def workload(self, earlier: Resource) -> Workload | None:
        """What an object of the base ran, if it ran pods."""
        if earlier.group_kind in RUNTIMES:
            return None
        workload = predict_earlier(earlier, self.target, self.find)
        return workload if workload and workload.is_submitted else None

    def job(self, identity: Identity, workload: Workload | None) -> Job:
        place = Place(self.destination, identity)
        if workload is None:
            return Job(place, queue="", gpus=None)
        gpus = gpus_of(workload) if workload.pod_sets else None
        cost = hourly_cost(self._view, workload) if self._view else None
        return Job(place, self._queue(workload), gpus, hourly_cost=cost)

    def _queue(self, workload: Workload) -> str:
        local_queue = self._view and local_queue_of(self._view, workload)
        if local_queue:
            return local_queue.name
        return queue_of(workload) or ""
