"""A review in words. The terminal and Markdown each set this same outline. Names stand in backticks."""

from __future__ import annotations

import shlex
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from trainops._findings import Finding
from trainops._k8s.kinds import JOB_KINDS, RUNTIMES, GroupKind
from trainops._output.argocd.data_guards import CLAIM, NAMESPACE
from trainops._review.blocks import diff_lines
from trainops._review.fields import FieldChange
from trainops._review.model import Effect, Gpus, Job, Place, Review, Shared
from trainops._text import counted, listed

NUMBER_COLUMNS = 3  # the last columns of a table, which are set to the right
_BEFORE = {
    "manifests": "",
    "sources": ", which has no generated files, so its sources were composed",
    "nothing": ", which has no generated files and no project that can be read",
}
_UNACCOUNTED = (
    "They were changed by hand, or are out of date. Argo CD would apply them as they are, and the rest of this review "
    "does not cover them. Undo the changes, or run trainops generate."
)
_FILE_ACTIONS = {"add": "new", "update": "changed", "remove": "deleted"}
_FINISHED = "The cluster's finished.yaml records their end, so no run is cut short. Their pods and logs go with them."
_MOST_OF_A_COMMAND = 200  # characters
_RECREATED = "A job starts again from the beginning, and a claim loses its data."
_NAMESPACE_GONE = "All that is in them goes too, whoever made it."
_CLAIM_GONE = "Their data goes with them, unless their volumes are retained."
_RUNTIME_GONE = (
    "Notebooks and pipelines may still name them, and Trainer refuses updates to a job whose runtime is gone."
)
_LEFT_BEHIND = "They leave Git, but nothing deletes them, and a job runs on. Delete them when you no longer need them."
_KEPT = "The cluster would refuse their edits, so they stay as they were generated."
_TAKEN_OVER = "Their new Application takes them over as they are. Nothing restarts."
_PODS = "As a new job would get them. Trainer does not change the pods of a job that is running."
_EFFECTS: dict[Effect, tuple[str, str]] = {
    "stranded": (
        "Jobs that a runtime's edit would strand",
        "Before Trainer 2.3 a job keeps no copy of its runtime. These run on, and get stuck when they are next "
        "suspended or resumed, as by a preemption. Put the edit in a runtime with a new name.",
    ),
    "on-resume": (
        "Jobs that get a runtime's edit later",
        "Before Trainer 2.3 a job keeps no copy of its runtime. These get the edit when next suspended or resumed.",
    ),
    "snapshot": (
        "Jobs that a runtime's edit does not affect",
        "Each keeps the snapshot of its runtime that Trainer took when it started. Only a new job gets the edit.",
    ),
}


class Block(NamedTuple):
    heading: str
    lines: list[str]  # each starts with `@`, `-` or `+`


class Section(NamedTuple):
    """Most have just one of the lists. The first row of a table is its head."""

    title: str
    tone: str = "bold"
    remark: str = ""
    items: Sequence[str] = ()
    table: Sequence[Sequence[str]] = ()
    findings: Sequence[Finding] = ()
    blocks: Sequence[Block] = ()

    @property
    def is_empty(self) -> bool:
        return not (self.items or self.table or self.findings or self.blocks)


def headline(review: Review) -> str:
    errors = sum(finding.severity == "error" for finding in review.findings)
    counts = (
        (len(review.refused), "update", "refused"),
        (len(review.unaccounted), "file", "not generated from the sources"),
        (len(_of_kinds(review.deleted, JOB_KINDS)), "job", "pruned"),
        (len(_of_kinds(review.recreated, JOB_KINDS)), "job", "restarted"),
        (sum(effect == "stranded" for effect in review.effects.values()), "job", "at risk of being stranded"),
        (len(review.started), "job", "started"),
        (len(review.finished), "finished job", "removed"),
        (len(review.removed_runtimes), "runtime", "removed"),
        (len(_of_kinds(review.deleted, [CLAIM])), "volume claim", "pruned"),
        (len(_of_kinds(review.recreated, [CLAIM])), "volume claim", "recreated"),
        (len(_of_kinds(review.deleted, [NAMESPACE])), "Namespace", "pruned"),
        (len(_of_kinds(review.recreated, [NAMESPACE])), "Namespace", "recreated"),
        (len(_of_kinds(review.left_behind, JOB_KINDS)), "job", "left on the cluster"),
        (len(_of_kinds(review.left_behind, [CLAIM])), "volume claim", "left on the cluster"),
        (errors, "new error", ""),
        (len(review.findings) - errors, "new warning", ""),
    )
    parts = [f"{counted(number, noun)} {what}".rstrip() for number, noun, what in counts if number]
    if parts:
        return ", ".join(parts)
    is_changed = review.added or review.removed or review.moved or review.objects or review.pods
    if is_changed:
        return "No job starts or is pruned"
    return "No object changes"


def basis(review: Review) -> str:
    base = f"`{review.revision}`"
    if not review.commit.startswith(review.revision):
        base += f" (`{review.commit[:10]}`)"
    return f"Compared with {base}{_BEFORE[review.before]}."


def sections(review: Review) -> list[Section]:
    """Those that have something to say, the gravest first."""
    refused = [f"{_place(place)}: {reason}" for place, reason in review.refused.items()]
    releases = [f"`{name}`: from {old} to {new}" for name, (old, new) in review.releases.items()]
    errors_first = sorted(review.findings, key=lambda finding: finding.severity)
    everything = (
        Section("Updates that the cluster will refuse", "error", items=refused),
        _unaccounted(review),
        *_deletions(review),
        _runtime_edits(review, "stranded", "warning"),
        Section("Jobs that start", "good", items=list(map(_starting_job, review.started))),
        Section("Finished jobs that are removed", remark=_FINISHED, items=collapsed(review.finished)),
        Section("Runtimes that are removed", "warning", _RUNTIME_GONE, collapsed(review.removed_runtimes)),
        Section("Objects that stay on the cluster", "warning", _LEFT_BEHIND, _with_notes(review.left_behind)),
        Section("Overlays that keep their previous files", "warning", items=list(_held(review))),
        Section("GPUs", remark="If all jobs ran at once.", table=_gpus(review)),
        Section("Cost for each hour", remark="If all jobs ran at once.", table=_costs(review)),
        Section("Findings that this change introduces", findings=errors_first),
        _runtime_edits(review, "on-resume", "warning"),
        Section("Clusters whose releases change", items=releases),
        Section("Objects that move between overlays", remark=_TAKEN_OVER, items=_with_notes(_safe_moves(review))),
        Section("Objects that are added or removed", items=list(_added_and_removed(review))),
        Section("Changes to objects", blocks=list(map(changes_block, review.objects))),
        Section("Changes to predicted pods", remark=_PODS, blocks=list(map(changes_block, review.pods))),
        Section("Jobs that are kept", remark=_KEPT, items=collapsed(review.kept)),
        _runtime_edits(review, "snapshot", "bold"),
    )
    return [section for section in everything if not section.is_empty]


def _unaccounted(review: Review) -> Section:
    files = review.unaccounted
    items = [f"`{file.path}` is {_FILE_ACTIONS[file.action]}" for file in files if not file.changes]
    blocks = [Block(f"`{file.path}`", _diff(file.changes)) for file in files if file.changes]
    return Section("Files that the sources do not account for", "error", _UNACCOUNTED, items, blocks=blocks)


def _runtime_edits(review: Review, effect: Effect, tone: str) -> Section:
    title, remark = _EFFECTS[effect]
    return Section(title, tone, remark, collapsed(place for place in review.effects if review.effects[place] == effect))


def _deletions(review: Review) -> Iterator[Section]:
    jobs = list(map(_job, review.jobs_among(review.deleted)))
    namespaces = _with_notes(_of_kinds(review.deleted, [NAMESPACE]))
    claims = _with_notes(_of_kinds(review.deleted, [CLAIM]))
    yield Section("Jobs that are pruned, and may be running", "warning", items=jobs)
    yield Section("Objects that are deleted and created again", "warning", _RECREATED, _with_notes(review.recreated))
    yield Section("Namespaces that are pruned", "warning", _NAMESPACE_GONE, namespaces)
    yield Section("Volume claims that are pruned", "warning", _CLAIM_GONE, claims)


def _of_kinds(notes: Mapping[Place, str], kinds: Collection[GroupKind]) -> dict[Place, str]:
    return {place: note for place, note in notes.items() if place.identity.group_kind in kinds}


def _safe_moves(review: Review) -> dict[Place, str]:
    return {
        move.place: f"from `{move.source.overlay}`"
        for move in review.moved
        if move.place not in review.recreated and move.former_place not in review.deleted
    }


def _with_notes(notes: Mapping[Place, str]) -> list[str]:
    by_note: dict[str, list[Place]] = {}
    for place, note in notes.items():
        by_note.setdefault(note, []).append(place)
    return [f"{line}: {note}" if note else line for note, places in by_note.items() for line in collapsed(places)]


def _place(place: Place) -> str:
    return _places([place])


def _places(places: Sequence[Place]) -> str:
    words = listed(f"`{place.title}`" for place in places)
    overlays = listed(f"`{place.destination.overlay}`" for place in places if place.destination.overlay)
    if overlays:
        clusters = listed(f"`{place.destination.cluster}`" for place in places if place.destination.cluster)
        words += f" in {overlays} on {clusters}"
    return words


def collapsed(places: Iterable[Place]) -> list[str]:
    """A line for each object, however many clusters it is on."""
    same: dict[object, list[Place]] = {}
    for place in places:
        same.setdefault((place.destination.overlay, place.identity), []).append(place)
    return list(map(_places, same.values()))


def _job(job: Job) -> str:
    facts = []
    if job.gpus is not None:
        facts.append(counted(job.gpus, "GPU") if job.gpus else "no GPUs")
    if job.hourly_cost:
        facts.append(f"{job.hourly_cost:,.2f} an hour")
    if job.queue:
        facts.append(f"queue `{job.queue}`")
    if job.note:
        facts.append(job.note)
    if not facts:
        return _place(job.place)
    return f"{_place(job.place)}: {', '.join(facts)}"


def _starting_job(job: Job) -> str:
    line = _job(job)
    command = " ".join(shlex.join(job.command).replace("`", "'").split())
    if len(command) > _MOST_OF_A_COMMAND:
        command = f"{command[:_MOST_OF_A_COMMAND]}..."
    if job.image:
        line += f"; runs `{command}` in `{job.image}`" if command else f"; runs `{job.image}`"
    return line


def _costs(review: Review) -> list[tuple[str, ...]]:
    rows = [
        (f"`{cluster}`", f"`{overlay}`", f"{before:,.2f}", f"{after:,.2f}", f"{after - before:+,.2f}")
        for (cluster, overlay), (before, after) in review.costs.items()
        if round(after - before, 2)
    ]
    return [("cluster", "team", "before", "after", "change"), *rows] if rows else []


def _held(review: Review) -> Iterator[str]:
    for held in review.held:
        line = f"`{held.destination.overlay}` on `{held.destination.cluster}`: {held.reason}"
        later = []
        if held.would_start:
            later.append(f"start {_titles(held.would_start)}")
        if held.would_prune:
            later.append(f"remove {_titles(held.would_prune)}")
        if later:
            line += f"; once written, it would {' and '.join(later)}"
        yield line


def _titles(jobs: Iterable[Job]) -> str:
    return listed(f"`{job.place.title}`" for job in jobs)


def _gpus(review: Review) -> list[tuple[str, ...]]:
    """The total of each cluster that changes, and then the largest changes first."""
    changed = [gpus for gpus in review.gpus if gpus.before != gpus.after]
    if not changed:
        return []
    rows: list[tuple[str, ...]] = [("cluster", "team", "queue", "before", "after", "change")]
    for cluster in sorted({gpus.destination.cluster for gpus in changed}):
        on_cluster = [gpus for gpus in review.gpus if gpus.destination.cluster == cluster]
        rows.append((f"`{cluster}`", "all teams", "", *_gpu_numbers(on_cluster)))
    for gpus in sorted(changed, key=lambda gpus: -abs(gpus.after - gpus.before)):
        queue = gpus.queue and f"`{gpus.queue}`"
        rows.append((f"`{gpus.destination.cluster}`", f"`{gpus.destination.overlay}`", queue, *_gpu_numbers([gpus])))
    return rows


def _gpu_numbers(queues: Sequence[Gpus]) -> tuple[str, str, str]:
    before = sum(gpus.before for gpus in queues)
    after = sum(gpus.after for gpus in queues)
    return f"{before:,}", f"{after:,}", f"{after - before:+,}"


def _added_and_removed(review: Review) -> Iterator[str]:
    """Those that no graver section has told of."""
    jobs = {job.place for job in review.started}
    told = {*jobs, *review.replaced, *review.replaced.values()}
    told.update(_of_kinds(review.deleted, {*JOB_KINDS, *RUNTIMES, CLAIM, NAMESPACE}))
    pruned = {place: note for place, note in review.deleted.items() if place not in told}
    yield from (f"pruned {line}" for line in _with_notes(pruned))
    for new, old in review.replaced.items():
        if new not in jobs:
            yield f"added {_place(new)}, in place of `{old.identity.name}`"
    yield from (f"added {line}" for line in collapsed(place for place in review.added if place not in told))


def changes_block(shared: Shared) -> Block:
    heading = _places(shared.places)
    if len(shared.places) > 3:
        heading = f"{len(shared.places):,} objects: {heading}"
    return Block(heading, _diff(shared.changes))


def _diff(changes: Iterable[FieldChange]) -> list[str]:
    return [line for change in changes for line in diff_lines(change)]
