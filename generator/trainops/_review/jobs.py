"""What a change does to the jobs of one overlay: to their pods, their GPUs, and those that are running."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from functools import partial
from typing import NamedTuple

from trainops._documents.paths import Json, dig, put
from trainops._documents.resources import Identity, Resource, resource
from trainops._k8s.kinds import JOB_KINDS, TRAIN_JOB
from trainops._k8s.versions import Version
from trainops._output.committed import StoredOutput
from trainops._pipeline.base_revision import at_base, ran_at_base
from trainops._pipeline.check_overlay import CheckedOverlay
from trainops._predict.dispatch import predict, predict_earlier
from trainops._predict.kueue.local_queues import local_queue_of, queue_of
from trainops._predict.model.cluster_view import ClusterView
from trainops._predict.model.releases import release
from trainops._predict.model.workload import TargetCluster, Workload
from trainops._predict.scheduler.gpu_usage import gpus_of
from trainops._predict.trainer.predict import runtime_identity
from trainops._predict.trainer.updates import frozen_jobset_faults
from trainops._predict.trainer.webhook import RUNTIME_KINDS
from trainops._project.model import Cluster, Destination
from trainops._review.fields import FieldChange, differences
from trainops._review.model import Edit, Effect, Job, PairChange, Place
from trainops._schema.catalog import schemas_for

_SYNC_OPTIONS = "argocd.argoproj.io/sync-options"
_GUARDS = {"Prune=false": "`Prune=false` leaves it on the cluster", "Prune=confirm": "the sync waits for approval"}


class Releases(NamedTuple):
    kubernetes: Version
    trainer: Version
    kueue: Version | None

    @classmethod
    def of(cls, cluster: Cluster) -> Releases:
        return cls(cluster.kubernetes, cluster.trainer, cluster.kueue)

    def __str__(self) -> str:
        return f"Kubernetes {self.kubernetes}, Trainer {self.trainer}" + (f", Kueue {self.kueue}" if self.kueue else "")


class Past:
    """One pair at the base. `context` is that pair now, if it is still there."""

    def __init__(
        self, base: StoredOutput, destination: Destination, releases: Releases, view: ClusterView | None = None
    ) -> None:
        self.base, self.destination, self._context = base, destination, view
        same = view is not None and Releases.of(view.cluster) == releases
        schemas = view.schemas if view and same else schemas_for(*releases)
        self.find = at_base(base, destination, view) if view else partial(base.find, destination)
        # An unknown field in a generated file is one that the policy of the time accepted.
        self.target = TargetCluster(releases.kubernetes, releases.trainer, schemas, self.find, lenient=True)

    def workload(self, earlier: Resource) -> Workload | None:
        """What an object of the base ran, if it ran pods."""
        workload = None if earlier.kind in RUNTIME_KINDS else predict_earlier(earlier, self.target, self.find)
        return workload if workload and workload.is_submitted else None

    def job(self, identity: Identity, workload: Workload | None, note: str = "") -> Job:
        queue = local_queue_of(self._context, workload) if self._context and workload else None
        name = queue.name if queue else (workload and queue_of(workload)) or ""
        gpus = gpus_of(workload) if workload and workload.pod_sets else None
        return Job(Place(self.destination, identity), name, gpus, note)


def is_job(identity: Identity) -> bool:
    return identity.group_kind in JOB_KINDS


def renamed(earlier: Resource, name: str) -> Resource:
    """So that the new name, and all that is derived from it, is not shown as a change."""
    return resource(put(earlier.body, ("metadata", "name"), name), earlier.trace)


def compare_jobs(
    change: PairChange,
    checked: CheckedOverlay,
    past: Past,
    old: Mapping[Identity, Resource],
    arrived: Mapping[Identity, Resource],
) -> None:
    """Adds to `change`. `old` has the earlier form of what differs, and `arrived` of what another overlay had."""
    added = {place.identity for place in change.added} - arrived.keys()
    upgraded = past.target[:2] != checked.view.target[:2]
    before: list[Job] = []
    after: list[Job] = []
    for current, now, is_kept in _running(checked):
        identity, place = current.identity, Place(checked.destination, current.identity)
        job = past.job(identity, now)
        if is_kept:
            change.kept.append(place)
        if identity in added:
            replaced = change.replaced.get(place)
            then = past.workload(renamed(old[replaced.identity], identity.name)) if replaced else None
            if is_job(identity):
                change.started.append(job._replace(note=_start_note(current, replaced)))
        else:
            earlier = old.get(identity) or arrived.get(identity)
            new_runtime = _runtime_differs(current, checked, past, old)
            if earlier or upgraded:
                then = past.workload(earlier or current)
            else:
                then = ran_at_base(current, past.find, checked.view) if new_runtime else now
            was = job if then is now else past.job(identity, then)
            if identity not in arrived:
                before.append(was)
            job = was if job.gpus is None else job  # an error in a job frees no GPUs
            if new_runtime and place not in change.refused and (effect := _effect(then, now, past, checked.view)):
                change.effects[place] = effect
        after.append(job)
        if then and now and then is not now and (changes := tuple(_pod_differences(then, now))):
            change.pod_edits.append(Edit(place, changes))
    for place in change.removed:
        gone = old[place.identity]
        before.append(past.job(place.identity, past.workload(gone), _prune_note(gone)))
        if is_job(place.identity):
            change.pruned.append(before[-1])
    change.gpus.update(by_queue(before, after))


def _running(checked: CheckedOverlay) -> Iterator[tuple[Resource, Workload | None, bool]]:
    """What runs pods, as it is written: each with its prediction, and whether it is kept as it was."""
    workloads = {each.owner.identity: each for each in checked.workloads if each.is_submitted}
    for current in checked.written:
        workload = workloads.get(current.identity)
        if workload and workload.owner.body is not current.body:
            yield current, predict(current, checked.view.target).workload, True
        elif workload or is_job(current.identity):
            yield current, workload, False


def _start_note(job: Resource, replaced: Place | None) -> str:
    notes = [f"in place of `{replaced.identity.name}`"] if replaced else []
    return ", ".join(notes + ["suspended"] * (job.spec.get("suspend") is True))


def _prune_note(job: Resource) -> str:
    options = f"{job.annotations.get(_SYNC_OPTIONS)}".split(",")
    return next((_GUARDS[option] for option in map(str.strip, options) if option in _GUARDS), "")


def _runtime_differs(job: Resource, checked: CheckedOverlay, past: Past, old: Mapping[Identity, Resource]) -> bool:
    wanted = runtime_identity(job) if job.group_kind == TRAIN_JOB else None
    if wanted is None or (wanted not in old and checked.view.inventory.source(wanted) == checked.destination.overlay):
        return False
    earlier, now = past.find(wanted), checked.view.find(wanted)
    return earlier is not None and (now is None or earlier.spec != now.spec)


def _effect(then: Workload | None, now: Workload | None, past: Past, view: ClusterView) -> Effect | None:
    if not (then and now and then.objects and now.objects) or then.objects[0].body == now.objects[0].body:
        return None
    if release(past.target.trainer).snapshots_runtime and release(view.target.trainer).snapshots_runtime:
        return "snapshot"
    # Trainer rebuilds the JobSet when the job is suspended or resumed, which is when most may change.
    resting = then.objects[0]._replace(body=put(then.objects[0].body, ("spec", "suspend"), True))
    return "stranded" if any(frozen_jobset_faults(now.objects[0], resting, "")) else "on-resume"


def _pod_differences(then: Workload, now: Workload) -> Iterator[FieldChange]:
    if not (then.pod_sets and now.pod_sets):
        return
    old, new = _pods(then), _pods(now)
    for name in old | new:
        if name in old and name in new:
            yield from differences(old[name], new[name], name)
        else:
            yield from differences(dig(old, name, "pods"), dig(new, name, "pods"), f"{name}.pods")


def _pods(workload: Workload) -> dict[str, Json]:
    return {pods.name: {"pods": pods.size * workload.copies, **pods.template} for pods in workload.pod_sets}


def by_queue(before: Iterable[Job], after: Iterable[Job]) -> dict[str, tuple[int, int]]:
    old, new = Counter[str](), Counter[str]()
    for total, jobs in ((old, before), (new, after)):
        for job in jobs:
            total[job.queue] += job.gpus or 0
    return {queue: (old[queue], new[queue]) for queue in sorted(old + new)}
