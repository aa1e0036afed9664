"""A review as JSON. Keys may be added; none is ever removed or changed within a version."""

from __future__ import annotations

import json
from collections.abc import Mapping

from trainops._documents.paths import Json
from trainops._project.model import Destination
from trainops._report.json_format import finding_json
from trainops._review.fields import FieldChange
from trainops._review.model import Cost, Gpus, Held, Job, Place, Review, Shared, UnaccountedFile


def review_json(review: Review) -> str:
    # A job that is created again is both pruned and started, for a script that knows only those two keys.
    restarted = review.jobs_among(review.recreated)
    document = {
        "version": 1,
        "base": {"revision": review.revision, "commit": review.commit, "from": review.before},
        "started": list(map(_job, review.started + restarted)),
        "pruned": list(map(_job, review.jobs_among(review.deleted) + restarted)),
        "finished": list(map(place_json, review.finished)),
        "prunedObjects": _with_notes(review.deleted),
        "leftBehind": _with_notes(review.left_behind),
        "recreated": _with_notes(review.recreated),
        "refused": [place_json(place) | {"reason": reason} for place, reason in review.refused.items()],
        "kept": list(map(place_json, review.kept)),
        "held": list(map(_held, review.held)),
        "gpus": list(map(_gpus, review.gpus)),
        "hourlyCost": [_cost(destination, cost) for destination, cost in review.costs.items() if any(cost)],
        "findings": list(map(finding_json, review.findings)),
        "runtimeEdits": [place_json(place) | {"effect": effect} for place, effect in review.effects.items()],
        "removedRuntimes": list(map(place_json, review.removed_runtimes)),
        "releases": [{"cluster": name, "before": old, "after": new} for name, (old, new) in review.releases.items()],
        "added": [_added(place, review.replaced.get(place)) for place in review.added],
        "removed": list(map(place_json, review.removed)),
        "moved": [place_json(place) | {"from": source.overlay} for place, source in review.moved],
        "objects": list(map(shared_json, review.objects)),
        "pods": list(map(shared_json, review.pods)),
        "unaccounted": list(map(_unaccounted, review.unaccounted)),
    }
    return json.dumps(document, indent=2) + "\n"


def place_json(place: Place) -> Json:
    (cluster, overlay), namespace = place.destination, place.identity.namespace
    return {
        "cluster": cluster or None,
        "overlay": overlay or None,
        "namespace": namespace or None,
        "object": place.title,
    }


def _job(job: Job) -> Json:
    entry = place_json(job.place) | {"queue": job.queue or None, "gpus": job.gpus, "note": job.note or None}
    if job.image:
        entry |= {"image": job.image, "command": job.command}
    if job.hourly_cost is not None:
        entry["hourlyCost"] = round(job.hourly_cost, 2)
    return entry


def _cost(destination: Destination, cost: Cost) -> Json:
    return destination._asdict() | {"before": round(cost.before, 2), "after": round(cost.after, 2)}


def _with_notes(notes: Mapping[Place, str]) -> list[Json]:
    return [place_json(place) | {"note": note or None} for place, note in notes.items()]


def _held(held: Held) -> Json:
    jobs = {"wouldStart": list(map(_job, held.would_start)), "wouldRemove": list(map(_job, held.would_prune))}
    return held.destination._asdict() | {"reason": held.reason} | jobs


def _gpus(gpus: Gpus) -> Json:
    return gpus.destination._asdict() | {"queue": gpus.queue or None, "before": gpus.before, "after": gpus.after}


def _added(place: Place, replaced: Place | None) -> Json:
    return place_json(place) | {"replaces": replaced.title if replaced else None}


def shared_json(shared: Shared) -> Json:
    return {"affected": list(map(place_json, shared.places)), "changes": list(map(_field_change, shared.changes))}


def _unaccounted(file: UnaccountedFile) -> Json:
    return {"path": file.path, "action": file.action, "changes": list(map(_field_change, file.changes))}


def _field_change(change: FieldChange) -> Json:
    before, after = json.loads(change.before or "null"), json.loads(change.after or "null")
    return {"field": change.field, "before": before, "after": after}
