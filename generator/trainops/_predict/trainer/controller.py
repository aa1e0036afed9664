"""One TrainJob on one runtime, from the webhook to the pods."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache, partial
from typing import NamedTuple, TypeVar

from trainops._documents.paths import Json, map_at
from trainops._documents.resources import Fault, Resource, resource
from trainops._predict.apiserver.encoding import round_trip
from trainops._predict.apiserver.go_types import trainer_type
from trainops._predict.model.workload import TargetCluster
from trainops._predict.trainer.downstream import Aftermath, aftermath, pod_group_faults
from trainops._predict.trainer.jobset_builder import JobSetBuilder, Runtime
from trainops._predict.trainer.objects import build
from trainops._schema.catalog import Schemas
from trainops._schema.defaults import with_defaults

T = TypeVar("T")
FindingCollector = Callable[[JobSetBuilder, Resource, TargetCluster], Aftermath]

_MOST_RUNTIMES = 512
# A fleet has thousands of jobs on a few runtimes. Each entry holds its body, which keeps that id its own.
_runtimes: dict[tuple[int, Schemas], tuple[Json, Runtime]] = {}


class Reconciled(NamedTuple):
    objects: tuple[Resource, ...]  # none if Trainer fails to build them
    faults: list[Fault]
    has_jobset: bool = False  # whether the JobSet gets as far as being stored

    @property
    def is_stuck(self) -> bool:
        return any(fault.outcome for fault in self.faults)


def once(work: Callable[[], T]) -> Callable[[], T]:
    """As `functools.cache`, which takes too long to set up for replays that seldom run."""
    results: list[T] = []

    def result() -> T:
        if not results:
            results.append(work())
        return results[0]

    return result


def after(original: Resource, step: Callable[[Json], Json]) -> Resource:
    """The object after a step that leaves its identity alone."""
    return original._replace(body=step(original.body), trace=once(lambda: step(original.trace())))


def defaulted(original: Resource, schemas: Schemas) -> Resource:
    kind = schemas.kind(original.body["apiVersion"], original.kind)
    if kind is None:
        return original
    return after(original, partial(with_defaults, kind))


def prepared(original: Resource, schemas: Schemas) -> Runtime:
    key = (id(original.body), schemas)
    if key not in _runtimes:
        if len(_runtimes) >= _MOST_RUNTIMES:
            _runtimes.clear()
        runtime = defaulted(original, schemas)

        @cache
        def template(traced: bool) -> Json:
            body = runtime.trace() if traced else runtime.body
            decoded: Json = round_trip(trainer_type("JobSetTemplateSpec"), map_at(body, "spec", "template"))
            return decoded

        _runtimes[key] = (original.body, Runtime(runtime, template))
    return _runtimes[key][1]


def reconcile(builder: JobSetBuilder, target: TargetCluster, judge: FindingCollector = aftermath) -> Reconciled:
    """Uses the draft up."""
    job, runtime, release = builder.job, builder.runtime, builder.release
    bodies, failures = build(builder)
    if failures:
        return Reconciled((), failures)
    replay = once(lambda: build(JobSetBuilder(job, runtime, release, traced=True)).objects)

    def trace(index: int) -> Json:
        return replay()[index]

    objects = tuple(resource(body, partial(trace, index)) for index, body in enumerate(bodies))
    of_jobset, of_jobs = judge(builder, objects[0], target)
    if not any(fault.outcome for fault in of_jobs):  # a negative count would be reported twice
        of_jobs += pod_group_faults(objects, target)
    return Reconciled(objects, of_jobset + of_jobs, not any(fault.outcome for fault in of_jobset))
