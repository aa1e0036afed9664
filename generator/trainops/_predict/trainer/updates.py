"""What an edit does to a TrainJob or JobSet that already exists. Fields that a CRD freezes are the schema's concern."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from trainops._documents.paths import Json, Path, dig, list_at, map_at, put, spell, without
from trainops._documents.resources import Fault, Resource
from trainops._predict.apiserver.encoding import round_trip, sparse_round_trip
from trainops._predict.apiserver.go_types import trainer_type
from trainops._predict.jobset.defaults import pod_sets, replicated_jobs
from trainops._predict.model.releases import Release
from trainops._predict.trainer.controller import Reconciled

_RENAME = "give the TrainJob a new name, so that it starts afresh"
_FROZEN_ONCE_SET = ("network", "successPolicy", "failurePolicy", "startupPolicy", "volumeClaimPolicies")


def is_suspended(subject: Resource) -> bool:
    return bool(subject.spec.get("suspend"))


def patch_refusals(job: Resource, old: Resource, before: Reconciled | None, release: Release) -> Iterator[Fault]:
    """`before` is what the old job became; None if that is not known."""
    field = release.patch_field
    where = first_difference(_patches(job, release), _patches(old, release))
    if where is None:
        return
    was_suspended = is_suspended(old)
    if was_suspended and (is_suspended(job) or release.patches_change_on_resume):
        return
    if was_suspended:
        message = f"Trainer {release.version} does not let `{field}` change in the update that resumes a job"
        remedy = "change it first, and resume the job in a later commit"
    elif is_suspended(job) and before is not None and not _has_pods(before):
        return
    else:
        message = f"`{field}` cannot change while the job runs"
        remedy = f"set `suspend: true` and let the pods stop, then change it in a later commit; or {_RENAME}"
        if "kueue.x-k8s.io/queue-name" in job.labels:  # Kueue would resume it at once
            remedy = _RENAME
    yield Fault(message, remedy, job, ("spec", field, *where), "patch-on-running-job", "rejected")


def _patches(job: Resource, release: Release) -> list[Json]:
    decoded = sparse_round_trip(trainer_type("TrainJob", release.version), job.body)
    return [without(entry, "time") for entry in list_at(decoded, "spec", release.patch_field)]


def _has_pods(state: Reconciled) -> bool:
    return state.has_jobset and not state.is_stuck and any(each.size for each in pod_sets(state.objects[0]))


def as_update(job: Resource, old: Resource, before: Reconciled, rebuilt: Reconciled, fresh: Reconciled) -> list[Fault]:
    """The faults of a job that replaces `old`.

    `fresh` is what the job would become if it were new, and `rebuilt` what Trainer now builds for it, which may be
    from its snapshot of the runtime. Faults of `fresh` that the cluster will not meet are kept, without an outcome.
    """
    is_left_alone = before.has_jobset and not is_suspended(old) and not is_suspended(job)
    actual = before if is_left_alone else rebuilt
    faults = list(fresh.faults) if actual.is_stuck else [fault._replace(outcome=None) for fault in fresh.faults]
    if actual.is_stuck and not fresh.is_stuck:
        kept = "the JobSet that it first built" if is_left_alone else "its copy of the runtime as it first was"
        cause = next(fault.message for fault in actual.faults if fault.outcome)
        message = f"the job stays stuck, because Trainer keeps {kept}: {cause}"
        faults.append(Fault(message, _RENAME, job, ("metadata", "name"), "ignored-update", "stuck"))
    elif before.has_jobset and rebuilt.objects and not is_left_alone:
        frozen = frozen_jobset_faults(rebuilt.objects[0], before.objects[0], _RENAME)
        # An edit of the runtime alone does not wake the controller: the job is refused when it is next touched.
        faults += frozen if job.body != old.body else (fault._replace(outcome=None) for fault in frozen)
    elif is_left_alone and rebuilt.objects and rebuilt.objects[0].body != before.objects[0].body:
        where = first_difference(job.spec, old.spec)
        if where is not None:
            message = "Trainer accepts this edit, and does not apply it to a job that is running"
            faults.append(Fault(message, _RENAME, job, ("spec", *where), "ignored-update", severity="warning"))
    return faults


def frozen_jobset_faults(new: Resource, old: Resource, remedy: str) -> Iterator[Fault]:
    """JobSet lets only the placement and metadata of pods change, and only around a suspension."""
    may_move = is_suspended(new) or is_suspended(old)
    fields = ["managedBy", *(field for field in _FROZEN_ONCE_SET if field in new.spec and field in old.spec)]
    new_view, old_view = (
        {
            "replicatedJobs": [_frozen_part(job, may_move) for job in replicated_jobs(each)],
            **{field: each.spec.get(field) for field in fields},
        }
        for each in (new, old)
    )
    where = first_difference(new_view, old_view)
    if where is not None:
        name = dig(new.spec, *where[:2], "name") if where[0] == "replicatedJobs" else None
        inner = tuple(step for step in where[2:] if step not in ("template", "spec"))
        what = f"`{spell(inner)}` of the job `{name}`" if name and inner else f"`{spell(where)}`"
        message = f"this changes {what} in a JobSet that exists, which JobSet refuses"
        yield Fault(message, f"undo the edit, or {remedy}", new, ("spec", *where), "frozen-jobset", "stuck")


def _frozen_part(job: Json, may_move: bool) -> Json:
    job = round_trip(trainer_type("ReplicatedJob"), job)
    pod = dict(job["template"]["spec"]["template"])
    pod["metadata"] = map_at(pod, "metadata")
    job = put(job, ("template", "metadata"), map_at(job, "template", "metadata"))
    if may_move:
        pod["metadata"] = without(pod["metadata"], "labels", "annotations")
        pod["spec"] = without(pod["spec"], "nodeSelector", "tolerations", "schedulingGates")
    frozen: Json = put(job, ("template", "spec", "template"), pod)
    return frozen


def first_difference(new: Any, old: Any) -> Path | None:
    if new == old:
        return None
    steps: list[Any] = []
    if isinstance(new, dict) and isinstance(old, dict):
        steps = [*new, *old]
    elif isinstance(new, list) and isinstance(old, list):
        steps = list(range(len(new)))
    for step in steps:
        if (below := first_difference(dig(new, step), dig(old, step))) is not None:
            return (step, *below)
    return ()
