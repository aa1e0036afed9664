"""Empty values in a TrainJob that are not the same as none, because they clear what the runtime sets."""

from __future__ import annotations

from typing import NamedTuple

from trainops._documents.paths import Path, dig, list_at, map_at
from trainops._documents.resources import Resource
from trainops._k8s.pods import ANCESTOR, POD_SPEC
from trainops._predict.model.cluster_view import ClusterView
from trainops._predict.model.releases import release
from trainops._predict.trainer.predict import runtime_identity


class Clearing(NamedTuple):
    path: Path
    field: str  # of the runtime's container


def clearings(view: ClusterView, job: Resource) -> list[Clearing]:
    trainer = map_at(job.spec, "trainer")
    empty = [Clearing(("spec", "trainer", field), field) for field in ("command", "args") if trainer.get(field) == []]
    resources = map_at(trainer, "resourcesPerNode")
    if not any(resources.values()) and not release(view.cluster.trainer).merges_resources:
        sides = (side for side in ("limits", "requests") if resources.get(side) == {})
        empty += [Clearing(("spec", "trainer", "resourcesPerNode", side), "resources") for side in sides]
    if not empty:
        return []
    identity = runtime_identity(job)
    runtime = view.inventory.find(identity) if identity else None
    if runtime is None:
        return empty  # it may have anything
    return [clearing for clearing in empty if _sets(runtime, clearing.field)]


def _sets(runtime: Resource, field: str) -> bool:
    """Whether the runtime gives the trainer's container a value for this field."""
    for job in list_at(runtime.spec, "template", "spec", "replicatedJobs"):
        if dig(job, "template", "metadata", "labels", ANCESTOR) != "trainer":
            continue
        for container in list_at(job, *POD_SPEC, "containers"):
            if dig(container, "name") == "node" and container.get(field):
                return True
    return False
