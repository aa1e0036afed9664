"""A job needs its runtime."""

from __future__ import annotations

from trainops._documents.resources import Fault, Identity, Resource
from trainops._findings import NotChecked
from trainops._predict.model.cluster_view import ClusterView
from trainops._predict.trainer.predict import runtime_identity
from trainops._rules.rule import Results, rule
from trainops._text import did_you_mean

_KINDS = _CLUSTER_KIND, _NAMESPACED_KIND = "ClusterTrainingRuntime", "TrainingRuntime"


@rule("object", kinds=("TrainJob",), tolerant=True)
def missing_runtime(view: ClusterView, job: Resource) -> Results:
    """A TrainJob names a runtime that is not on its cluster."""
    yield from runtime_absence(view, job)


def runtime_absence(view: ClusterView, job: Resource) -> Results:
    wanted = runtime_identity(job)
    if wanted is None or not wanted.name:
        return
    exists = view.exists(wanted)
    if view.find(wanted) is not None:
        return
    inventory = view.inventory
    if exists is None and not inventory.complete and any(inventory.identities(wanted.group, kind) for kind in _KINDS):
        exists = False  # loose files that bring runtimes are taken to bring them all
    if exists is False:
        where = f"in namespace `{wanted.namespace}`" if wanted.namespace else "on the cluster"
        message = f"there is no {wanted.kind} `{wanted.name}` {where}"
        yield Fault(message, _remedy(view, job, wanted), job, ("spec", "runtimeRef", "name"), outcome="rejected")
    else:
        why = "is known by name alone, or has errors" if exists else "is not among the objects that could be read"
        yield NotChecked(f"the pods of jobs on runtime {wanted.name}", f"the runtime {why}")


def _remedy(view: ClusterView, job: Resource, wanted: Identity) -> str:
    other, namespace = (_CLUSTER_KIND, "") if wanted.namespace else (_NAMESPACED_KIND, job.namespace)
    if wanted.name in view.names(wanted.group, other, namespace):
        return f"a {other} has that name: set `runtimeRef.kind: {other}`"
    supply = "add it to an overlay of the cluster, or to its `existing`" if view.overlay else "pass its file as well"
    return did_you_mean(wanted.name, view.names(wanted.group, wanted.kind, wanted.namespace), supply)
