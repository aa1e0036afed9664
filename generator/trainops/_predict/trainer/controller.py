"""Trainer's controller: it builds a job's objects and applies them, and others may then refuse them."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache, partial
from typing import NamedTuple

from trainops._documents.paths import Json
from trainops._documents.resources import Fault, Resource, resource
from trainops._predict.model.workload import TargetCluster
from trainops._predict.trainer.downstream import DownstreamFaults, downstream_faults, pod_group_faults
from trainops._predict.trainer.jobset_builder import JobSetBuilder
from trainops._predict.trainer.objects import build

DownstreamCheck = Callable[[JobSetBuilder, Resource, TargetCluster], DownstreamFaults]


class Reconciled(NamedTuple):
    objects: tuple[Resource, ...]  # the JobSet first; none if Trainer fails to build them
    faults: list[Fault]
    has_jobset: bool = False  # whether the JobSet gets as far as being stored

    @property
    def jobset(self) -> Resource:
        return self.objects[0]

    @property
    def is_stuck(self) -> bool:
        return any(fault.outcome for fault in self.faults)


def reconcile(builder: JobSetBuilder, target: TargetCluster, check: DownstreamCheck = downstream_faults) -> Reconciled:
    bodies, failures = build(builder)
    if failures:
        return Reconciled((), failures)
    replay = cache(lambda: build(builder.replay()).objects)

    def trace(index: int) -> Json:
        return replay()[index]

    objects = tuple(resource(body, partial(trace, index)) for index, body in enumerate(bodies))
    found = check(builder, objects[0], target)
    faults = found.of_jobset + found.of_jobs
    if not any(fault.outcome for fault in found.of_jobs):  # else a negative count would be reported twice
        faults += pod_group_faults(objects, target)
    return Reconciled(objects, faults, has_jobset=not any(fault.outcome for fault in found.of_jobset))
