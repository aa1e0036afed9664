"""A review in words. The terminal and Markdown each set this same outline. Names stand in backticks."""

from __future__ import annotations

import difflib
import json
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from trainops._findings import Finding
from trainops._review.fields import FieldChange, one_line
from trainops._review.model import Effect, Job, Place, Review, Shared
from trainops._text import counted, listed

_MOST_IN_A_LINE = 100
_BEFORE = {
    "manifests": "",
    "sources": ", which has no generated files, so its sources were composed",
    "nothing": ", which has no generated files and no project that can be read",
}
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
    """It has one of the lists. The first row of a table is its head, and its last three columns are numbers."""

    title: str
    tone: str = "bold"
    remark: str = ""
    items: Sequence[str] = ()
    table: Sequence[Sequence[str]] = ()
    findings: Sequence[Finding] = ()
    blocks: Sequence[Block] = ()


def headline(review: Review) -> str:
    errors = sum(finding.severity == "error" for finding in review.findings)
    counts = (
        (len(review.refused), "update", "refused"),
        (len(review.pruned), "job", "pruned"),
        (sum(effect == "stranded" for effect in review.effects.values()), "job", "at risk of being stranded"),
        (len(review.started), "job", "started"),
        (len(review.removed_runtimes), "runtime", "removed"),
        (len(_removed_claims(review)), "volume claim", "pruned"),
        (errors, "new error", ""),
        (len(review.findings) - errors, "new warning", ""),
    )
    parts = [f"{counted(number, noun)} {what}".rstrip() for number, noun, what in counts if number]
    if parts:
        return ", ".join(parts)
    is_changed = review.added or review.removed or review.moved or review.objects or review.pods
    return "No job starts or is pruned" if is_changed else "No object changes"


def basis(review: Review) -> str:
    commit = "" if review.commit.startswith(review.revision) else f" (`{review.commit[:10]}`)"
    return f"Compared with `{review.revision}`{commit}{_BEFORE[review.before]}."


def sections(review: Review) -> list[Section]:
    """Those that have something to say, the gravest first."""
    refused = [f"{_place(place)}: {reason}" for place, reason in review.refused.items()]
    affected = {
        effect: Section(title, "bold" if effect == "snapshot" else "warning", remark, _collapsed(places))
        for effect, (title, remark) in _EFFECTS.items()
        for places in [[place for place, each in review.effects.items() if each == effect]]
    }
    gone = "Notebooks and pipelines may still name them, and Trainer refuses updates to a job whose runtime is gone."
    data = "Their data goes with them, unless their volumes are retained."
    kept = "The cluster would refuse their edits, so they stay as they were generated."
    releases = [f"`{name}`: from {old} to {new}" for name, (old, new) in review.releases.items()]
    moved = [f"{_place(place)}, from `{source.overlay}`" for place, source in review.moved]
    race = "Argo CD may prune one from its old Application before the new one takes it over."
    pods = "As a new job would get them. Trainer does not change the pods of a job that is running."
    everything = (
        Section("Updates that the cluster will refuse", "error", items=refused),
        Section("Jobs that are pruned, and may be running", "warning", items=list(map(_job, review.pruned))),
        Section("Volume claims that are pruned", "warning", data, _collapsed(_removed_claims(review))),
        affected["stranded"],
        Section("Jobs that start", "good", items=list(map(_job, review.started))),
        Section("Runtimes that are removed", "warning", gone, _collapsed(review.removed_runtimes)),
        Section("Overlays that keep their previous files", "warning", items=list(_held(review))),
        Section("GPUs", remark="If all jobs ran at once.", table=_gpus(review)),
        Section(
            "Findings that this change introduces", findings=sorted(review.findings, key=lambda each: each.severity)
        ),
        Section("Jobs that are kept", remark=kept, items=_collapsed(review.kept)),
        affected["on-resume"],
        affected["snapshot"],
        Section("Clusters whose releases change", items=releases),
        Section("Objects that move between overlays", "warning", race, moved),
        Section("Objects that are added or removed", items=list(_added_and_removed(review))),
        Section("Changes to objects", blocks=list(map(_block, review.objects))),
        Section("Changes to predicted pods", remark=pods, blocks=list(map(_block, review.pods))),
    )
    return [each for each in everything if each.items or each.table or each.findings or each.blocks]


def _removed_claims(review: Review) -> list[Place]:
    return [place for place in review.removed if place.identity.group_kind == ("", "PersistentVolumeClaim")]


def _place(place: Place) -> str:
    return _places([place])


def _places(places: Sequence[Place]) -> str:
    words = listed(f"`{place.title}`" for place in places)
    if overlays := listed(f"`{place.destination.overlay}`" for place in places if place.destination.overlay):
        clusters = listed(f"`{place.destination.cluster}`" for place in places if place.destination.cluster)
        words += f" in {overlays} on {clusters}"
    return words


def _collapsed(places: Iterable[Place]) -> list[str]:
    """A line for each object, however many clusters it is on."""
    same: dict[object, list[Place]] = {}
    for place in places:
        same.setdefault((place.destination.overlay, place.identity), []).append(place)
    return list(map(_places, same.values()))


def _job(job: Job) -> str:
    gpus = "" if job.gpus is None else counted(job.gpus, "GPU") if job.gpus else "no GPUs"
    facts = ", ".join(filter(None, (gpus, job.queue and f"queue `{job.queue}`", job.note)))
    return _place(job.place) + (facts and f": {facts}")


def _held(review: Review) -> Iterator[str]:
    for destination, reason, start, prune in review.held:
        later = [
            f"{verb} {listed(f'`{job.place.title}`' for job in jobs)}"
            for verb, jobs in (("start", start), ("remove", prune))
            if jobs
        ]
        then = f"; once written, it would {' and '.join(later)}" if later else ""
        yield f"`{destination.overlay}` on `{destination.cluster}`: {reason}{then}"


def _gpus(review: Review) -> list[tuple[str, ...]]:
    def row(cluster: str, team: str, queue: str, before: int, after: int) -> tuple[str, ...]:
        return cluster, team, queue, f"{before:,}", f"{after:,}", f"{after - before:+,}"

    changed = sorted(
        (each for each in review.gpus if each.before != each.after), key=lambda g: -abs(g.after - g.before)
    )
    totals = []
    for cluster in sorted({each.destination.cluster for each in changed}):
        own = [each for each in review.gpus if each.destination.cluster == cluster]
        before, after = sum(each.before for each in own), sum(each.after for each in own)
        totals.append(row(f"`{cluster}`", "all teams", "", before, after))
    rows = [
        row(f"`{destination.cluster}`", f"`{destination.overlay}`", queue and f"`{queue}`", *both)
        for destination, queue, *both in changed
    ]
    return [("cluster", "team", "queue", "before", "after", "change"), *totals, *rows] if rows else []


def _added_and_removed(review: Review) -> Iterator[str]:
    """Jobs, and removed runtimes and claims, have sections of their own."""
    told = {job.place for job in (*review.started, *review.pruned)} | {*review.replaced, *review.replaced.values()}
    told.update(review.removed_runtimes, _removed_claims(review))
    jobs = {job.place for job in review.started}
    yield from (f"removed {line}" for line in _collapsed(each for each in review.removed if each not in told))
    for new, old in review.replaced.items():
        if new not in jobs:
            yield f"added {_place(new)}, in place of `{old.identity.name}`"
    yield from (f"added {line}" for line in _collapsed(each for each in review.added if each not in told))


def _block(shared: Shared) -> Block:
    count = f"{len(shared.places):,} objects: " if len(shared.places) > 3 else ""
    return Block(count + _places(shared.places), [line for change in shared.changes for line in _lines(change)])


def _lines(change: FieldChange) -> Iterator[str]:
    yield f"@ {change.field}"
    old, new = (_value_lines(each, change) for each in (change.before, change.after))
    edits = difflib.SequenceMatcher(None, old, new).get_opcodes() if old != new else [("", 0, len(old), 0, len(new))]
    for tag, old_start, old_end, new_start, new_end in edits:
        if tag != "equal":
            if len(edits) > 1:
                yield f"@   at {'item' if (change.after or '').startswith('[') else 'line'} {new_start + 1}"
            yield from (f"- {line}" for line in old[old_start:old_end])
            yield from (f"+ {line}" for line in new[new_start:new_end])


def _value_lines(text: str | None, change: FieldChange) -> list[str]:
    """A script goes by lines, and a long list by items, so that only what differs is shown."""
    if text is None:
        return []
    value, both = json.loads(text), (change.before or "", change.after or "")
    if isinstance(value, str) and any(each.startswith('"') and "\n" in json.loads(each) for each in both):
        return value.split("\n")
    if value and isinstance(value, list) and max(map(len, both)) > _MOST_IN_A_LINE:
        return list(map(one_line, value))
    return [one_line(value)]
