"""A cluster's move to another Trainer release, which is an update of every job that it has."""

from __future__ import annotations

from collections.abc import Iterator

from trainops._documents.resources import Fault, Resource
from trainops._pipeline.workspace import Workspace
from trainops._predict.dispatch import Find, predict, predict_earlier
from trainops._predict.jobset.updates import refusals_on_rebuild
from trainops._predict.model.cluster_view import ClusterView
from trainops._predict.model.workload import TargetCluster
from trainops._schema.catalog import schemas_for
from trainops._schema.check import check_object
from trainops._schema.defaults import with_defaults


def cluster_before_move(workspace: Workspace, view: ClusterView, before: Find) -> TargetCluster | None:
    """The cluster as it was at the base, if it had another release of Trainer."""
    then = workspace.clusters_at_base.get(view.cluster.name)
    if then is None or then.trainer == view.cluster.trainer:
        return None
    schemas = schemas_for(then.kubernetes, then.trainer, then.kueue)
    return TargetCluster(
        then.kubernetes, then.trainer, schemas, before, lenient=True, trainer_gates=view.cluster.trainer_gates
    )


def retyped_fields(job: Resource, stored: Resource, view: ClusterView) -> list[Fault]:
    """A stored job may hold a value that the new release has no type for, such as `numProcPerNode: auto`."""
    if all(fault.rule != "wrong-type" for fault in check_object(view.schemas, stored)):
        return []
    return [fault for fault in check_object(view.schemas, job, stored) if fault.rule == "immutable-field"]


def rebuilt_differently(job: Resource, earlier: Resource, then: TargetCluster, view: ClusterView) -> Iterator[Fault]:
    """Trainer builds a job's JobSet anew when it is suspended or resumed, and little of a JobSet may change."""
    old = predict_earlier(earlier, then, then.find)
    new = predict(job, view.target).workload
    if not (old and new and old.objects and new.objects):
        return
    jobset = old.objects[0]
    kind = view.schemas.kind(jobset.body["apiVersion"], jobset.kind)
    served = with_defaults(kind, jobset.body) if kind else jobset.body
    for fault in refusals_on_rebuild(new.objects[0], jobset._replace(body=served)):
        message = (
            f"Trainer {view.cluster.trainer} builds this job otherwise than {then.trainer} did, "
            f"so it is stuck once it is suspended or resumed: {fault.message}"
        )
        help = "let it finish before the cluster moves, or give it a new name so that it starts afresh"
        yield Fault(message, help, job, ("metadata", "name"), fault.rule, severity="warning")
