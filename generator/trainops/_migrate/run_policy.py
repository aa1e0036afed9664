"""A v1 job's `runPolicy`, which Trainer spreads over the TrainJob and its runtime."""

from __future__ import annotations

from collections.abc import Iterator

from trainops._documents.paths import Json, Path, dig, list_at, map_at, put
from trainops._k8s.pods import JOBS
from trainops._k8s.versions import Version
from trainops._migrate.notes import Conversion, Note, caution, loss, picked
from trainops._migrate.shapes import POD
from trainops._predict.model.releases import release
from trainops._predict.training_operator.roles import Job
from trainops._predict.training_operator.webhook import MULTIKUEUE

_POLICY = ("spec", "runPolicy")
_GANG = (*_POLICY, "schedulingPolicy")


def with_run_policy(converted: Conversion, job: Job, trainer: Version) -> Conversion:
    policy = map_at(job.body, *_POLICY)
    spec = dict(converted.job["spec"])
    runtime = converted.runtime
    if policy.get("suspend"):
        spec |= picked(policy, "suspend")
    if policy.get("managedBy") == MULTIKUEUE:
        spec |= picked(policy, "managedBy")
    deadline = policy.get("activeDeadlineSeconds")
    if release(trainer).has_job_deadline:
        spec |= picked(policy, "activeDeadlineSeconds")
    elif deadline is not None:
        runtime = _in_every_job(runtime, ("template", "spec", "activeDeadlineSeconds"), deadline)
    notes = [*converted.notes, *_clean_up_notes(job)]
    runtime = _with_gang(runtime, job, trainer, notes)
    return Conversion({**converted.job, "spec": spec}, runtime, notes)


def _in_every_job(runtime: Json, path: Path, value: object) -> Json:
    """Where a job has a value of its own, that stays."""
    for index in range(len(list_at(runtime, *JOBS))):
        if dig(runtime, *JOBS, index, *path) is None:
            runtime = put(runtime, (*JOBS, index, *path), value)
    return runtime


def _clean_up_notes(job: Job) -> Iterator[Note]:
    for path in ((*_POLICY, "cleanPodPolicy"), ("spec", "cleanPodPolicy")):
        if dig(job.body, *path) not in (None, "None"):
            yield caution(
                path, "a TrainJob has no `cleanPodPolicy`", "finished pods stay until the TrainJob is deleted"
            )
    if dig(job.body, *_POLICY, "ttlSecondsAfterFinished") is not None:
        message = "a finished TrainJob is not deleted after a time"
        yield caution((*_POLICY, "ttlSecondsAfterFinished"), message, "remove it from Git when it is done with")
    never_restarts = not job.mpi_operator and all(role.restart == "Never" for role in job.roles.values())
    if never_restarts and dig(job.body, *_POLICY, "backoffLimit"):
        message = "with `restartPolicy: Never` the first failure ended the job, as it still does"
        yield caution((*_POLICY, "backoffLimit"), message, "remove `backoffLimit`, or use `OnFailure`")


def _with_gang(runtime: Json, job: Job, trainer: Version, notes: list[Note]) -> Json:
    """Which gang scheduler ran the job was the operator's setting, so it is inferred from what the job says."""
    gang = map_at(job.body, *_GANG)
    schedulers = {dig(role.template, "spec", "schedulerName") for role in job.roles.values()}
    volcano = "queue" in gang or "volcano" in schedulers
    if gang.get("minAvailable") not in (None, job.size):
        message = f"Trainer's gang is all {job.size} pods, not {gang['minAvailable']}"
        notes.append(loss((*_GANG, "minAvailable"), message, "remove `minAvailable`"))
    if gang.get("minResources"):
        message = "Trainer works out the gang's resources from the pods' requests"
        notes.append(loss((*_GANG, "minResources"), message, "remove `minResources`"))
    if volcano:
        return _with_volcano(runtime, gang, trainer, notes)
    if gang.get("priorityClass"):
        runtime = _in_every_job(runtime, (*POD, "spec", "priorityClassName"), gang["priorityClass"])
    if "scheduleTimeoutSeconds" in gang or "scheduler-plugins-scheduler" in schedulers:
        if None in schedulers:
            message = "the operator chose the gang scheduler for the pods, and Trainer does not"
            notes.append(caution(_GANG, message, "set `schedulerName`, unless the default scheduler has coscheduling"))
        policy = {"coscheduling": picked(gang, "scheduleTimeoutSeconds")}
        return map_at(put(runtime, ("spec", "podGroupPolicy"), policy))
    if "minAvailable" in gang:
        message = "the job does not say which scheduler starts its pods together, so they would start one by one"
        notes.append(loss(_GANG, message, "set `queue` for Volcano, or `scheduleTimeoutSeconds` for coscheduling"))
    return runtime


def _with_volcano(runtime: Json, gang: Json, trainer: Version, notes: list[Note]) -> Json:
    if "volcano" not in release(trainer).gang_policies:
        notes.append(loss(_GANG, f"Trainer {trainer} makes no Volcano gang", "migrate to Trainer 2.1 or later"))
        return runtime
    if gang.get("priorityClass"):
        message = "Trainer's webhook times out on a Volcano job with a priority class, so it is left out"
        notes.append(loss((*_GANG, "priorityClass"), message, "use a queue of that priority"))
    if "scheduleTimeoutSeconds" in gang:
        notes.append(caution((*_GANG, "scheduleTimeoutSeconds"), "Volcano has no such timeout", "remove it"))
    if gang.get("queue"):
        queue = ("spec", "template", "metadata", "annotations", "scheduling.volcano.sh/queue-name")
        runtime = put(runtime, queue, gang["queue"])
    runtime = _in_every_job(runtime, (*POD, "spec", "schedulerName"), "volcano")
    return map_at(put(runtime, ("spec", "podGroupPolicy"), {"volcano": {}}))
