"""What a change does to the jobs of one overlay: to their pods, their GPUs, and those that are running."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping

from trainops._documents.paths import Json, dig, list_at, put
from trainops._documents.resources import Identity, Resource, resource
from trainops._k8s.argocd import is_skipped
from trainops._k8s.kinds import JOB_KINDS
from trainops._pipeline.base_revision import ran_at_base, runtime_of
from trainops._pipeline.check_overlay import CheckedOverlay
from trainops._predict.model.releases import release
from trainops._predict.model.workload import Workload
from trainops._predict.trainer.updates import frozen_jobset_faults
from trainops._project.model import Destination
from trainops._review.fields import FieldChange, differences
from trainops._review.model import Cost, Edit, Effect, Gpus, Job, OverlayChange, Place
from trainops._review.past import Past


def is_job(identity: Identity) -> bool:
    return identity.group_kind in JOB_KINDS


def renamed(earlier: Resource, name: str) -> Resource:
    """So that the new name, and all that is derived from it, is not shown as a change."""
    return resource(put(earlier.body, ("metadata", "name"), name), earlier.trace)


class JobComparison:
    """Adds to `change`. `old` has the earlier form of what differs, and `arrived` of what another overlay had."""

    def __init__(
        self,
        change: OverlayChange,
        checked: CheckedOverlay,
        past: Past,
        old: Mapping[Identity, Resource],
        arrived: Mapping[Identity, Resource],
    ) -> None:
        self._change, self._checked, self._past, self._old, self._arrived = change, checked, past, old, arrived
        self._before: list[Job] = []
        self._after: list[Job] = []

    def run(self) -> None:
        new = {place.identity for place in self._change.added} - self._arrived.keys()
        for current, workload in self._running():
            if current.identity in new:
                self._add_new(current, workload)
            else:
                self._add_existing(current, workload)
        for place in self._change.removed:
            self._add_removed(self._old[place.identity])
        self._change.gpus = gpus_by_queue(self._checked.destination, self._before, self._after)
        self._change.cost = Cost(total_cost(self._before), total_cost(self._after))

    def _running(self) -> Iterator[tuple[Resource, Workload | None]]:
        """What runs pods, as it is written, with its prediction."""
        checked = self._checked
        sources = {id(source) for source in checked.view.resources}
        for current, workload in checked.deployed():
            if is_job(current.identity) and id(current) not in sources:
                self._change.kept.append(Place(checked.destination, current.identity))
            if workload and workload.is_submitted:
                yield current, workload
            elif is_job(current.identity):
                yield current, None

    def _add_new(self, current: Resource, now: Workload | None) -> None:
        job = self._past.job(current.identity, now)
        self._after.append(job)
        replaced = self._change.replaced.get(job.place)
        if is_job(current.identity) and not is_skipped(current):
            self._change.started.append(_with_command(job, now)._replace(note=_start_note(current, replaced)))
        if replaced:
            then = self._past.workload(renamed(self._old[replaced.identity], current.name))
            self._add_pod_edits(job.place, then, now)

    def _add_existing(self, current: Resource, now: Workload | None) -> None:
        has_new_runtime = self._runtime_differs(current)
        then = self._workload_at_base(current, now, has_new_runtime)
        job = self._past.job(current.identity, now)
        job_before = job
        if then is not now:
            job_before = self._past.job(current.identity, then)
        if current.identity not in self._arrived:
            self._before.append(job_before)
        # An error in a job frees no GPUs.
        self._after.append(job_before if job.gpus is None else job)
        if then and now and has_new_runtime and job.place not in self._change.refused:
            effect = self._effect(then, now)
            if effect:
                self._change.effects[job.place] = effect
        self._add_pod_edits(job.place, then, now)

    def _add_removed(self, earlier: Resource) -> None:
        job = self._past.job(earlier.identity, self._past.workload(earlier))
        self._before.append(job)
        if is_job(earlier.identity):
            self._change.removed_jobs.append(job)

    def _add_pod_edits(self, place: Place, then: Workload | None, now: Workload | None) -> None:
        if then is None or now is None or then is now:
            return
        changes = tuple(pod_differences(pods_of(then), pods_of(now)))
        if changes:
            self._change.pod_edits.append(Edit(place, changes))

    def _workload_at_base(self, current: Resource, now: Workload | None, has_new_runtime: bool) -> Workload | None:
        earlier = self._old.get(current.identity) or self._arrived.get(current.identity)
        target, old_target = self._checked.view.target, self._past.target
        is_upgraded = (old_target.kubernetes, old_target.trainer) != (target.kubernetes, target.trainer)
        if earlier or is_upgraded:
            return self._past.workload(earlier or current)
        if has_new_runtime:
            return ran_at_base(current, self._past.find, self._checked.view)
        return now

    def _runtime_differs(self, job: Resource) -> bool:
        wanted = runtime_of(job)
        if wanted is None:
            return False
        view = self._checked.view
        if wanted not in self._old and view.inventory.source(wanted) == self._checked.destination.overlay:
            return False
        earlier, now = self._past.find(wanted), view.find(wanted)
        return earlier is not None and (now is None or earlier.spec != now.spec)

    def _effect(self, then: Workload, now: Workload) -> Effect | None:
        if not (then.objects and now.objects):
            return None
        old_jobset, new_jobset = then.objects[0], now.objects[0]
        if old_jobset.body == new_jobset.body:
            return None
        if all(release(target.trainer).snapshots_runtime for target in (self._past.target, self._checked.view.target)):
            return "snapshot"
        # Trainer rebuilds the JobSet when the job is suspended or resumed, which is when most may change.
        suspended = old_jobset._replace(body=put(old_jobset.body, ("spec", "suspend"), True))
        if any(frozen_jobset_faults(new_jobset, suspended, "")):
            return "stranded"
        return "on-resume"


def total_cost(jobs: Iterable[Job]) -> float:
    return sum(job.hourly_cost or 0 for job in jobs)


def _with_command(job: Job, workload: Workload | None) -> Job:
    if workload is None or workload.main_pods is None:
        return job
    container = workload.main_pods.main_container
    command = (*list_at(container, "command"), *list_at(container, "args"))
    return job._replace(image=f"{container.get('image') or ''}", command=tuple(map(str, command)))


def _start_note(job: Resource, replaced: Place | None) -> str:
    notes = []
    if replaced:
        notes.append(f"in place of `{replaced.identity.name}`")
    if job.spec.get("suspend") is True:
        notes.append("suspended")
    return ", ".join(notes)


def pod_differences(old: Mapping[str, Json], new: Mapping[str, Json]) -> Iterator[FieldChange]:
    if not (old and new):
        return
    for name in {**old, **new}:
        if name in old and name in new:
            yield from differences(old[name], new[name], name)
        else:
            yield from differences(dig(old, name, "pods"), dig(new, name, "pods"), f"{name}.pods")


def pods_of(workload: Workload) -> dict[str, Json]:
    return {pods.name: {"pods": pods.size * workload.copies, **pods.template} for pods in workload.pod_sets}


def gpus_by_queue(destination: Destination, before: Iterable[Job], after: Iterable[Job]) -> list[Gpus]:
    old, new = _total_by_queue(before), _total_by_queue(after)
    return [Gpus(destination, queue, old[queue], new[queue]) for queue in sorted(old + new)]


def _total_by_queue(jobs: Iterable[Job]) -> Counter[str]:
    total = Counter[str]()
    for job in jobs:
        total[job.queue] += job.gpus or 0
    return total
