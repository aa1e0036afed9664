"""What upstream's source leaves open about a release that has not been recorded. None of it is an error."""

from __future__ import annotations

from collections.abc import Iterator

from trainops._documents.paths import list_at
from trainops._findings import NotChecked
from trainops._predict.trainer.jobset_builder import JobSetBuilder
from trainops._predict.trainer.plugins.device_claims import PER_NODE


def unknowns(builder: JobSetBuilder) -> Iterator[NotChecked]:
    why = f"it is not known for Trainer {builder.release.version}"
    job = builder.trainer_job
    if job and job.shares > 1 and builder.framework:
        what = f"whether {builder.framework} accepts several replicas of the trainer job, and how it ranks their pods"
        yield NotChecked(what, why)
    if not builder.release.keeps_claims:
        return
    if list_at(builder.trainer, "resourcesPerNode", "claims"):
        yield NotChecked(f"whether `resourcesPerNode.claims` is ignored or refused, so use `{PER_NODE}`", why)
    if builder.framework == "torch" and builder.trainer.get(PER_NODE) and builder.processes is None:
        yield NotChecked("how many processes torch starts for claimed devices without `numProcPerNode`", why)
