"""Under `--base`, running jobs that an edit of their runtime would leave unable to suspend or resume."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from trainops._documents.resources import Fault, Resource
from trainops._k8s.kinds import TRAIN_JOB
from trainops._pipeline.base_revision import at_base, ran_at_base
from trainops._pipeline.collector import FindingCollector
from trainops._pipeline.workspace import Workspace
from trainops._predict.dispatch import Find, predict
from trainops._predict.jobset.updates import is_suspended, refusals_on_rebuild
from trainops._predict.model.cluster_view import ClusterView
from trainops._predict.model.releases import release
from trainops._predict.trainer.predict import runtime_identity
from trainops._project.model import Destination

_HELP = "put the edit in a runtime with a new name; or, if the job has ended, remove it from Git"


def check_stranded_jobs(
    workspace: Workspace, destination: Destination, collector: FindingCollector, written: Sequence[Resource]
) -> None:
    view = collector.view
    if workspace.base is None or release(view.cluster.trainer).snapshots_runtime:
        return
    if workspace.clusters_at_base.get(view.cluster.name, view.cluster).trainer != view.cluster.trainer:
        return  # `trainer_moves` compares the whole JobSet
    before = at_base(workspace.base, destination, view)
    for job in written:
        if job.group_kind == TRAIN_JOB and view.find(job.identity) and _has_edited_runtime(job, before, view):
            collector.add(job, _stranding(job, before, view))


def _has_edited_runtime(job: Resource, before: Find, view: ClusterView) -> bool:
    wanted = runtime_identity(job)
    if wanted is None:
        return False
    earlier, now = before(wanted), view.find(wanted)
    return earlier is not None and now is not None and earlier.spec != now.spec


def _stranding(job: Resource, before: Find, view: ClusterView) -> Iterator[Fault]:
    previous = before(job.identity)
    if previous is None:
        return
    is_kept = view.find(job.identity) is not job
    if not is_kept and (is_suspended(job) or is_suspended(previous)):
        return  # checked as an update, which gives `frozen-jobset`
    # The same job under both runtimes, so that an edit of the job itself plays no part.
    then, now = ran_at_base(job, before, view), predict(job, view.target).workload
    if not (then and now and then.objects and now.objects):
        return
    for fault in refusals_on_rebuild(now.objects[0], then.objects[0]):
        message = f"a running job would be stuck once it is suspended or resumed: {fault.message}"
        yield Fault(message, _HELP, fault.subject, fault.path, "stranded-job", severity="warning")
