"""Which prediction serves which kind, and what an update adds to it."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from trainops._documents.resources import Fault, Identity, Resource
from trainops._k8s.kinds import TRAIN_JOB
from trainops._predict.model.workload import TargetCluster, Workload
from trainops._predict.trainer.predict import Previous, predict_jobset, predict_runtime, predict_trainjob
from trainops._schema.check import check_object

Find = Callable[[Identity], Resource | None]

_RUNTIMES = (("trainer.kubeflow.org", "ClusterTrainingRuntime"), ("trainer.kubeflow.org", "TrainingRuntime"))
_NEIGHBOURS = ("kubeflow.org", "pipelines.kubeflow.org")


class Prediction(NamedTuple):
    faults: tuple[Fault, ...] = ()
    workload: Workload | None = None


def predict(resource: Resource, target: TargetCluster, before: Find | None = None) -> Prediction:
    """What the cluster makes of an object that fits its schema. `before` finds what is there already."""
    previous = before(resource.identity) if before else None
    kind = (resource.group, resource.kind)
    workload: Workload | None = None
    if target.schemas.kind(resource.body["apiVersion"], resource.kind) is None:
        return Prediction()
    if kind == TRAIN_JOB:
        workload = predict_trainjob(resource, target, Previous(previous, before) if previous and before else None)
    elif kind in _RUNTIMES:
        workload = predict_runtime(resource, target, previous)
    elif kind == ("jobset.x-k8s.io", "JobSet"):
        workload = predict_jobset(resource, target, previous)
    elif resource.group in _NEIGHBOURS:
        from trainops._predict import kubeflow_dispatch as neighbours

        workload = neighbours.predict(resource, target, previous) if kind in neighbours.KINDS else None
    else:
        from trainops._predict.apiserver.validation import objects, workloads

        if (workload := workloads.predict_builtin(resource, target, previous)) is None:
            return Prediction(tuple(objects.object_faults(resource, target, previous)))
    return Prediction(workload.faults if workload else (), workload)


def predict_earlier(earlier: Resource, target: TargetCluster, before: Find) -> Workload | None:
    """What an object ran when `before` was the cluster. Nothing vouches for the schema of either."""

    def sound(found: Resource | None) -> Resource | None:
        return found if found and target.can_predict(found, check_object(target.schemas, found)) else None

    then = target._replace(find=lambda identity: sound(before(identity)))
    return predict(earlier, then).workload if sound(earlier) else None


def update_faults(resource: Resource, target: TargetCluster, before: Find) -> list[Fault]:
    """What is wrong with an object only because it is applied over an earlier one."""

    def faults(find: Find | None) -> list[Fault]:
        found = check_object(target.schemas, resource, find(resource.identity) if find else None)
        # Of an earlier runtime, Trainer's webhook sees only the labels.
        settled = resource.group_kind in _RUNTIMES and previous is not None and previous.labels == resource.labels
        if settled or not target.can_predict(resource, found):
            return found
        return [*found, *predict(resource, target, find).faults]

    previous = before(resource.identity)
    # The cluster cannot be holding an earlier version that breaks the schema.
    if previous is None or any(fault.rule == "wrong-type" for fault in check_object(target.schemas, previous)):
        return []
    as_update = faults(before)
    anyway = {(fault.rule, fault.path) for fault in faults(None)} if as_update else set()
    return [fault for fault in as_update if (fault.rule, fault.path) not in anyway]
