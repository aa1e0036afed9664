"""A job needs its runtime."""

from __future__ import annotations

from trainops._documents.resources import Fault, Identity, Resource
from trainops._findings import NotChecked
from trainops._k8s.kinds import RUNTIMES, TRAIN_JOB, kind_names
from trainops._predict.model.cluster_view import ClusterView
from trainops._predict.trainer.predict import runtime_identity
from trainops._rules.rule import Results, rule
from trainops._text import did_you_mean


@rule("object", kinds=kind_names([TRAIN_JOB]), tolerant=True)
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
    if exists is False or (exists is None and _brings_its_runtimes(view)):
        path = ("spec", "runtimeRef", "name")
        yield Fault(there_is_no(wanted), _remedy(view, job, wanted), job, path, outcome="rejected")
    else:
        why = "is known by name alone, or has errors" if exists else "is not among the objects that could be read"
        yield NotChecked(f"the pods of jobs on runtime {wanted.name}", f"the runtime {why}")


def there_is_no(wanted: Identity) -> str:
    where = f"in namespace `{wanted.namespace}`" if wanted.namespace else "on the cluster"
    return f"there is no {wanted.kind} `{wanted.name}` {where}"


def _brings_its_runtimes(view: ClusterView) -> bool:
    """Standalone files that bring any runtime are taken to bring them all."""
    inventory = view.inventory
    return not inventory.complete and any(inventory.identities(group, kind) for group, kind in RUNTIMES)


def _remedy(view: ClusterView, job: Resource, wanted: Identity) -> str:
    if wanted.namespace:
        other = wanted._replace(kind="ClusterTrainingRuntime", namespace="")
    else:
        other = wanted._replace(kind="TrainingRuntime", namespace=job.namespace)
    if other.name in view.names(other.group, other.kind, other.namespace):
        return f"a {other.kind} has that name: set `runtimeRef.kind: {other.kind}`"
    supply = "add it to an overlay of the cluster, or to its `existing`" if view.overlay else "pass its file as well"
    return did_you_mean(wanted.name, view.suggestions(wanted.group, wanted.kind, wanted.namespace), supply)
