"""How long one job may run."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from trainops._documents.paths import Path, dig
from trainops._documents.resources import Fault, Resource
from trainops._k8s.kinds import CRON_JOB, JOBSET, KUBEFLOW, TRAIN_JOB
from trainops._predict.kueue.local_queues import local_queue_of
from trainops._predict.model.cluster_view import ClusterView
from trainops._predict.model.releases import release
from trainops._predict.model.workload import Workload
from trainops._project import config_schemas as shapes
from trainops._rules.opt_in._jobs import BATCH_KINDS
from trainops._rules.rule import Results, rule
from trainops._rules.trainer._pods import INITIALIZERS

_DEADLINE = "activeDeadlineSeconds"
_KUEUE_DEADLINE: Path = ("metadata", "labels", "kueue.x-k8s.io/max-exec-time-seconds")


class _Deadline(NamedTuple):
    seconds: int
    subject: Resource
    path: Path


@rule("workload", kinds=BATCH_KINDS, options={"maxSeconds": shapes.count("The longest deadline. Default: any.")})
def missing_deadline(view: ClusterView, workload: Workload, *, max_seconds: int | None = None) -> Results:
    """A job has no deadline, or one longer than the policy allows."""
    job = workload.job
    if workload.hypothetical or any(fault.outcome == "rejected" for fault in workload.faults):
        return
    first = min(_deadlines(view, workload), key=lambda deadline: deadline.seconds, default=None)
    if first is None:
        message = "the job has no deadline, and the policy requires one"
        yield Fault(message, _how_to_set(view, job), job, ("spec",), on_key=True)
    elif max_seconds is not None and first.seconds > max_seconds:
        message = f"the deadline is {first.seconds} seconds, and the policy allows {max_seconds}"
        yield Fault(message, "shorten it, and resume from a checkpoint", first.subject, first.path)


def _how_to_set(view: ClusterView, job: Resource) -> str:
    if job.group == KUBEFLOW:
        return f"set `spec.runPolicy.{_DEADLINE}`"
    if job.group_kind in (JOBSET, CRON_JOB):
        return f"set `{_DEADLINE}` in each Job template"
    if job.group_kind == TRAIN_JOB and not release(view.cluster.trainer).has_job_deadline:
        return f"set `{_DEADLINE}` in each Job template of the runtime"
    return f"set `spec.{_DEADLINE}`"


def _deadlines(view: ClusterView, workload: Workload) -> Iterator[_Deadline]:
    """Each of these ends the whole job."""
    job = workload.job
    for path in (("spec", _DEADLINE), ("spec", "runPolicy", _DEADLINE)):
        seconds = dig(job.body, *path)
        if isinstance(seconds, int):
            yield _Deadline(seconds, job, path)
    label = f"{dig(job.body, *_KUEUE_DEADLINE)}"
    if label.isascii() and label.isdigit() and local_queue_of(view, workload):
        yield _Deadline(int(label), job, _KUEUE_DEADLINE)
    of_templates = _deadline_of_job_templates(workload)
    if of_templates:
        yield of_templates


def _deadline_of_job_templates(workload: Workload) -> _Deadline | None:
    """The longest, provided that every Job that trains has one."""
    longest = None
    for pods in workload.pod_sets:
        if pods.step in INITIALIZERS:
            continue
        path = (*pods.path[:-1], _DEADLINE)  # beside the pod template
        seconds = dig(pods.holder.body, *path)
        if not isinstance(seconds, int):
            return None
        if longest is None or seconds >= longest.seconds:
            longest = _Deadline(seconds, pods.holder, path)
    return longest
