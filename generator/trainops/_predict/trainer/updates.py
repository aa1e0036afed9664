"""What an edit does to a TrainJob that already exists. Fields that the CRD freezes are the schema's concern."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from trainops._documents.paths import Json, list_at, without
from trainops._documents.resources import Fault, Resource
from trainops._predict.apiserver.encoding import sparse_round_trip
from trainops._predict.apiserver.go_types import trainer_type
from trainops._predict.jobset.parts import pod_sets
from trainops._predict.jobset.updates import first_difference, is_suspended
from trainops._predict.jobset.updates import frozen_jobset_faults as frozen_jobset_faults
from trainops._predict.model.releases import Release
from trainops._predict.trainer.controller import Reconciled
from trainops._predict.trainer.runtime import Runtime

_RENAME = "give the TrainJob a new name, so that it starts afresh"


class History(NamedTuple):
    """A TrainJob as it is on the cluster before an update."""

    job: Resource
    runtime: Runtime | None = None  # as it was then
    state: Reconciled | None = None  # what the job became; None if its runtime is not known


def patch_refusals(job: Resource, history: History, release: Release) -> Iterator[Fault]:
    field = release.patch_field
    changed = first_difference(_patches(job, release), _patches(history.job, release))
    if changed is None:
        return
    if is_suspended(history.job):
        if is_suspended(job) or release.patches_change_on_resume:
            return
        message = f"Trainer {release.version} does not let `{field}` change in the update that resumes a job"
        remedy = "change it first, and resume the job in a later commit"
    else:
        if is_suspended(job) and history.state and not _has_pods(history.state):
            return
        message = f"`{field}` cannot change while the job runs"
        remedy = f"set `suspend: true` and let the pods stop, then change it in a later commit; or {_RENAME}"
        if "kueue.x-k8s.io/queue-name" in job.labels:  # Kueue would resume it at once
            remedy = _RENAME
    yield Fault(message, remedy, job, ("spec", field, *changed), "patch-on-running-job", "rejected")


def _patches(job: Resource, release: Release) -> list[Json]:
    decoded = sparse_round_trip(trainer_type("TrainJob", release.version), job.body)
    return [without(entry, "time") for entry in list_at(decoded, "spec", release.patch_field)]


def _has_pods(state: Reconciled) -> bool:
    if not state.has_jobset or state.is_stuck:
        return False
    return any(pods.size for pods in pod_sets(state.jobset))


def as_update(job: Resource, old: Resource, before: Reconciled, rebuilt: Reconciled, fresh: Reconciled) -> list[Fault]:
    """The faults of a job that replaces `old`, which became `before`.

    `fresh` is what the job would become if it were new, and `rebuilt` what Trainer now builds for it, which may be
    from its snapshot of the runtime. Faults of `fresh` that the cluster will not meet are kept, without an outcome.
    """
    keeps_running = before.has_jobset and not is_suspended(old) and not is_suspended(job)
    actual = rebuilt
    if keeps_running:
        actual = before
    faults = list(fresh.faults)
    if not actual.is_stuck:
        faults = without_outcomes(faults)
    if actual.is_stuck and not fresh.is_stuck:
        faults.append(_stays_stuck(job, actual, keeps_running))
    elif keeps_running:
        faults += _ignored_edit(job, old, before, rebuilt)
    elif before.has_jobset and rebuilt.objects:
        frozen = list(frozen_jobset_faults(rebuilt.jobset, before.jobset, _RENAME))
        if job.body == old.body:
            # An edit of the runtime alone does not wake the controller: the job is refused when it is next touched.
            frozen = without_outcomes(frozen)
        faults += frozen
    return faults


def without_outcomes(faults: Iterable[Fault]) -> list[Fault]:
    """For faults that are worth reporting, although this cluster will not meet them now."""
    return [fault._replace(outcome=None) for fault in faults]


def _stays_stuck(job: Resource, state: Reconciled, keeps_running: bool) -> Fault:
    kept = "the JobSet that it first built" if keeps_running else "its copy of the runtime as it first was"
    cause = next(fault for fault in state.faults if fault.outcome)
    message = f"the job stays stuck, because Trainer keeps {kept}: {cause.message}"
    return Fault(message, _RENAME, job, ("metadata", "name"), "ignored-update", "stuck")


def _ignored_edit(job: Resource, old: Resource, before: Reconciled, rebuilt: Reconciled) -> Iterator[Fault]:
    if not rebuilt.objects or rebuilt.jobset.body == before.jobset.body:
        return
    changed = first_difference(job.spec, old.spec)
    if changed is not None:
        message = "Trainer accepts this edit, and does not apply it to a job that is running"
        yield Fault(message, _RENAME, job, ("spec", *changed), "ignored-update", severity="warning")
