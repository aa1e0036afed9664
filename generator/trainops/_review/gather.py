"""Puts the changes of all overlays together into one review."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Mapping

from trainops._project.model import Destination
from trainops._review.departures import Departures
from trainops._review.fields import FieldChange
from trainops._review.model import Cost, Edit, Gpus, Held, Move, OverlayChange, Place, Review, Shared


def gather(
    review: Review,
    changes: Mapping[Destination, OverlayChange],
    held: Mapping[Destination, str],
    departures: Departures,
) -> None:
    """Adds to `review`. `held` has the destinations that `generate` will not write, with the reason."""
    review.moved = _moves(changes)
    moving = {move.place for move in review.moved} | {move.former_place for move in review.moved}
    for destination, change in changes.items():
        review.refused |= change.refused
        review.effects |= change.effects
        review.kept += change.kept
        review.known_jobs |= {job.place: job for job in change.removed_jobs}
        if destination not in held:
            _add_written(review, change, moving)
            review.costs[destination] = change.cost
    for destination, reason in held.items():
        _add_held(review, destination, reason, changes[destination], moving, departures)
    review.kept = _newly_kept(review)
    _carry_moved_jobs(review)
    departures.classify(review)
    review.gpus = _with_jobs_left_behind(review)
    for job in review.jobs_among(review.left_behind):
        cost = review.costs.get(job.place.destination, Cost())
        review.costs[job.place.destination] = cost._replace(after=cost.after + (job.hourly_cost or 0))
    review.objects = shared_changes(edit for change in changes.values() for edit in change.edits)
    review.pods = shared_changes(edit for change in changes.values() for edit in change.pod_edits)


def _moves(changes: Mapping[Destination, OverlayChange]) -> list[Move]:
    sources = {
        (destination.cluster, place.identity): destination
        for destination, change in changes.items()
        for place in change.removed
    }
    moves = []
    for destination, change in changes.items():
        for place in change.added:
            source = sources.get((destination.cluster, place.identity))
            if source:
                moves.append(Move(place, source))
    return moves


def _add_written(review: Review, change: OverlayChange, moving: set[Place]) -> None:
    review.removed += [place for place in change.removed if place not in moving]
    review.added += [place for place in change.added if place not in moving]
    review.replaced |= {new: old for new, old in change.replaced.items() if old not in moving}
    review.started += change.started
    review.recreated |= dict.fromkeys(change.recreated, "it is edited, and has `Force=true,Replace=true`")
    review.gpus += change.gpus


def _add_held(
    review: Review,
    destination: Destination,
    reason: str,
    change: OverlayChange,
    moving: set[Place],
    departures: Departures,
) -> None:
    leaving = [job for job in change.removed_jobs if job.place not in moving]
    would_prune = [job for job in leaving if departures.fate_of_removed(job.place).is_deleted]
    review.held.append(Held(destination, reason, change.started, would_prune))
    review.gpus += [gpus._replace(after=gpus.before) for gpus in change.gpus if gpus.before]


def _newly_kept(review: Review) -> list[Place]:
    """A job that was kept at the base already is no news."""
    reported = {affected for finding in review.findings if finding.rule == "job-kept" for affected in finding.affected}
    return [place for place in review.kept if place.affected in reported]


def _carry_moved_jobs(review: Review) -> None:
    for move in review.moved:
        if move.former_place in review.known_jobs:
            review.known_jobs[move.place] = review.known_jobs[move.former_place]._replace(place=move.place)


def _with_jobs_left_behind(review: Review) -> list[Gpus]:
    """A job that leaves Git and runs on frees no GPUs."""
    in_use = Counter[tuple[Destination, str]]()
    for job in review.jobs_among(review.left_behind):
        in_use[job.place.destination, job.queue] += job.gpus or 0
    return sorted(gpus._replace(after=gpus.after + in_use[gpus.destination, gpus.queue]) for gpus in review.gpus)


def shared_changes(edits: Iterable[Edit]) -> list[Shared]:
    """Each change once, with those of the same objects together. The widest come first."""
    reach: dict[FieldChange, list[Place]] = {}
    for edit in edits:
        for change in edit.changes:
            reach.setdefault(change, []).append(edit.place)
    together: dict[tuple[Place, ...], list[FieldChange]] = {}
    for change, places in reach.items():
        together.setdefault(tuple(places), []).append(change)
    groups = [Shared(places, tuple(changes)) for places, changes in together.items()]
    return sorted(groups, key=lambda shared: (-len(shared.places), shared.places))
