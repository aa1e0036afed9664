"""What a cluster makes of a JobSet that a person wrote. It runs the JobSet release that its Trainer installs."""

from __future__ import annotations

from collections.abc import Iterator

from trainops._documents.resources import Fault, Resource
from trainops._predict.jobset.controller import child_faults
from trainops._predict.jobset.defaults import with_jobset_defaults
from trainops._predict.jobset.names import name_faults
from trainops._predict.jobset.parts import pod_sets
from trainops._predict.jobset.updates import frozen_jobset_faults
from trainops._predict.jobset.webhook import existing_claim_faults, webhook_faults
from trainops._predict.model.defaulting import transformed, with_crd_defaults
from trainops._predict.model.workload import TargetCluster, Workload
from trainops._schema.metadata import name_of


def predict_jobset(written: Resource, target: TargetCluster, previous: Resource | None = None) -> Workload:
    """`written` fits its schema."""
    jobset = _with_defaults(written, target)
    faults = [*webhook_faults(jobset), *name_faults(jobset, "in this JobSet"), *_name_syntax_faults(jobset)]
    if previous is None:
        faults += existing_claim_faults(jobset, target)
    elif target.could_hold(previous):
        faults += frozen_jobset_faults(jobset, _with_defaults(previous, target), "give the JobSet a new name")
    if any(fault.outcome for fault in faults):
        return Workload(written, jobset, faults=tuple(map(_on_apply, faults)))
    faults += child_faults(jobset, target)
    return Workload(written, jobset, pod_sets=pod_sets(jobset), faults=tuple(faults), built=True)


def _with_defaults(jobset: Resource, target: TargetCluster) -> Resource:
    return transformed(with_crd_defaults(jobset, target.schemas), with_jobset_defaults)


def _on_apply(fault: Fault) -> Fault:
    """What leaves a TrainJob stuck fails the apply of a JobSet."""
    return fault._replace(outcome="rejected") if fault.outcome else fault


def _name_syntax_faults(jobset: Resource) -> Iterator[Fault]:
    name = name_of(jobset.body["metadata"])
    if jobset.spec.get("replicatedJobs") and ("." in name or name[0].isdigit()):
        message = "the name of a JobSet begins the names of its pods, so it must start with a letter and have no `.`"
        yield Fault(message, "rename it", jobset, ("metadata", "name"), "invalid-name", "stuck")
