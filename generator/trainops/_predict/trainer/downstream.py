"""What is refused after Trainer has built a job: the JobSet, its PVCs, its Jobs or their Pods."""

from __future__ import annotations

import marshal
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from trainops._documents.identity_cache import remember_key
from trainops._documents.paths import Path, dig, without
from trainops._documents.resources import Fault, Identity, Resource
from trainops._predict.jobset.controller import child_faults
from trainops._predict.jobset.names import LABEL_LENGTH, NameLimit, name_faults
from trainops._predict.jobset.webhook import existing_claim_faults, webhook_faults
from trainops._predict.model.workload import TargetCluster
from trainops._predict.trainer.causes import at_their_causes
from trainops._predict.trainer.jobset_builder import JobSetBuilder
from trainops._predict.trainer.patch_targets import OTHER_LIST, unknown_containers, unknown_jobs
from trainops._predict.trainer.plugins import flux, workload_scheduling
from trainops._predict.trainer.ports import port_faults
from trainops._schema.check import check_object

TRIAL_SUFFIX = "-trial-xxxxxxxx"  # what an OptimizationJob adds to its name; the end is random

_faultless: set[tuple[object, ...]] = set()


class DownstreamFaults(NamedTuple):
    of_jobset: list[Fault]  # if any is `stuck`, no JobSet comes to exist
    of_jobs: list[Fault]


class _Explained:
    """The parts of a JobSet that already have their finding."""

    def __init__(self, jobset: Resource, scripts_volume: str | None) -> None:
        self.paths: list[Path] = []
        self._jobset = jobset
        self._scripts_volume = scripts_volume  # Flux names it after the job, so a fault in it is one of that name

    def others(self, faults: Iterable[Fault]) -> list[Fault]:
        return [fault for fault in faults if not self._covers(fault)]

    def _covers(self, fault: Fault) -> bool:
        if self._scripts_volume and dig(self._jobset.body, *fault.path) == self._scripts_volume:
            return True
        return fault.subject is self._jobset and any(fault.path[: len(path)] == path for path in self.paths)


def downstream_faults(builder: JobSetBuilder, jobset: Resource, target: TargetCluster) -> DownstreamFaults:
    """Where Kubernetes would report the symptoms of one mistake in a TrainJob, this reports the mistake."""
    explained = _Explained(jobset, flux.scripts_volume(builder))
    of_jobset = list(_added_jobs(builder, explained))
    of_jobs = list(_added_containers(builder, explained))
    for fault in port_faults(builder, jobset):
        explained.paths.append(_up_to(fault.path, "ports"))
        of_jobset.append(fault)
    if workload_scheduling.scheduling_of(builder) is not None:
        # Trainer does not start with its gate on unless Kubernetes has the gate for this field on too.
        explained.paths += ((*job.pod_path, "schedulingGroup") for job in builder.jobs)
    of_jobset += job_name_faults(builder, jobset)
    of_jobset += _jobset_webhook_faults(jobset, explained)
    of_jobset += _jobset_schema_faults(jobset, target, explained)
    of_jobset += existing_claim_faults(jobset, target)
    if symptoms := explained.others(child_faults(jobset, target)):
        of_jobs += at_their_causes(builder, symptoms, target)
    return DownstreamFaults(of_jobset, of_jobs)


def _added_jobs(builder: JobSetBuilder, explained: _Explained) -> Iterator[Fault]:
    for unknown in unknown_jobs(builder):
        explained.paths += (job.path for job in builder.jobs if job.name == unknown.name)
        yield unknown.fault


def _added_containers(builder: JobSetBuilder, explained: _Explained) -> Iterator[Fault]:
    for unknown in unknown_containers(builder):
        job = builder.job_named(unknown.job)
        assert job is not None
        index = job.container_names(unknown.field).index(unknown.name)
        if job.pod[unknown.field][index].get("image"):
            continue  # a plugin adds a container of this name
        explained.paths.append((*job.pod_path, unknown.field, index))
        other = OTHER_LIST[unknown.field]
        for place, name in enumerate(job.container_names(other)):
            if name == unknown.name:
                explained.paths.append((*job.pod_path, other, place, "name"))
        yield unknown.fault


def job_name_faults(builder: JobSetBuilder, jobset: Resource) -> Iterator[Fault]:
    limits = []
    if flux.scripts_volume(builder):
        suffix = flux.SCRIPTS_SUFFIX
        limits.append(NameLimit(LABEL_LENGTH - len(suffix), f"the volume `<name>{suffix}`", ()))
    where = "with this runtime"
    if "name" not in builder.train_job.body["metadata"]:
        where += ", random suffix included"
    if builder.name.endswith(TRIAL_SUFFIX):
        return name_faults(jobset, f"{where}, in an OptimizationJob", limits, TRIAL_SUFFIX)
    return name_faults(jobset, where, limits)


def _jobset_webhook_faults(jobset: Resource, explained: _Explained) -> list[Fault]:
    faults = list(webhook_faults(jobset))
    new = explained.others(faults)
    for fault in faults:
        if fault.rule == "missing-field":
            spec, field, index, *_ = fault.path
            explained.paths.append((spec, field, index))  # the whole replicated job, or claim policy
    return new


def _jobset_schema_faults(jobset: Resource, target: TargetCluster, explained: _Explained) -> list[Fault]:
    faults = [fault._replace(outcome="stuck") for fault in check_object(target.schemas, jobset) if fault.outcome]
    new = explained.others(faults)
    for fault in faults:
        *parent, last = fault.path
        if isinstance(last, str):
            explained.paths.append(tuple(parent))
        else:
            explained.paths.append(fault.path)
    return new


def _up_to(path: Path, field: str) -> Path:
    return path[: path.index(field) + 1]


def runtime_downstream_faults(builder: JobSetBuilder, jobset: Resource, target: TargetCluster) -> DownstreamFaults:
    """For a job that adds nothing to its runtime. Teams copy runtimes, so many of these differ only in namespace."""
    try:
        content = marshal.dumps((jobset.spec, without(jobset.body["metadata"], "namespace")), 2)
    except ValueError:  # it holds traced values
        return downstream_faults(builder, jobset, target)
    key = (content, builder.framework, target.kubernetes, target.trainer, target.schemas)
    if key in _faultless:
        return DownstreamFaults([], [])
    looked_up: list[Identity] = []

    def find(identity: Identity) -> Resource | None:
        looked_up.append(identity)
        return target.find(identity)

    found = downstream_faults(builder, jobset, target._replace(find=find))
    # A result that rests on another object does not hold for a copy in another namespace.
    if not (found.of_jobset or found.of_jobs or looked_up):
        remember_key(_faultless, key)
    return found


def pod_group_faults(objects: tuple[Resource, ...], target: TargetCluster) -> Iterator[Fault]:
    for group in objects:
        if group.kind != "PodGroup":
            continue
        for fault in check_object(target.schemas, group):
            if fault.outcome:
                yield fault._replace(message=f"in the PodGroup that Trainer makes, {fault.message}", outcome="stuck")
