"""A job's pods are divided evenly among its replicas, where the release lets a step have several."""

from __future__ import annotations

from collections.abc import Iterator

from trainops._documents.resources import Fault
from trainops._findings import Outcome
from trainops._predict.trainer.jobset_builder import JobSetBuilder, ReplicatedJob
from trainops._text import counted

RULE = "uneven-replicas"


def refusals(builder: JobSetBuilder) -> Iterator[Fault]:
    """The webhook looks at the trainer job alone."""
    job = builder.trainer_job
    if job is None:
        return
    count = builder.nodes
    if count is None:
        count = job.count
    if count % job.shares:
        yield _uneven(builder, job, count, "rejected")


def failures(builder: JobSetBuilder) -> Iterator[Fault]:
    """What is left for the controller, once the framework has sized every job."""
    for job in builder.jobs:
        if job.count % job.shares:
            yield _uneven(builder, job, job.count, "stuck")


def _uneven(builder: JobSetBuilder, job: ReplicatedJob, count: int, outcome: Outcome) -> Fault:
    message = f"the {job.shares} replicas of the job `{job.name}` cannot share {counted(count, 'pod')} evenly"
    more = job.shares - count % job.shares
    if builder.nodes is not None:
        remedy = f"set `numNodes: {builder.nodes + more}`, or use a runtime with other `replicas`"
        return Fault(message, remedy, builder.train_job, ("spec", "trainer", "numNodes"), RULE, outcome)
    remedy = f"set `numNodes: {count + more}` in the runtime's `mlPolicy`, or in each job's `trainer`"
    return Fault(message, remedy, builder.runtime.resource, ("spec", "mlPolicy", "numNodes"), RULE, outcome)
