"""Compares one overlay on one cluster with what the base had, in the process that checked it."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Iterable, Mapping

from trainops._documents.paths import Json, map_at, without
from trainops._documents.resources import Identity, Resource
from trainops._output.committed import StoredOutput, objects_of_bytes, stored_paths
from trainops._output.manifests import with_wave
from trainops._output.names import argocd_file
from trainops._pipeline.check_overlay import ARGOCD_KINDS, CheckedOverlay
from trainops._project.model import Destination
from trainops._review.fields import FieldChange, differences
from trainops._review.jobs import Past, Releases, by_queue, compare_jobs, is_job, renamed
from trainops._review.model import Edit, PairChange, Place

# What tells one run of a job, or one content of a ConfigMap, from the next: a hash or a number.
_SUFFIX = r"(?:-[245-9bcdfghkmt]{10}|-[0-9a-f]{10}|-[0-9a-f]{6}|-v?\d+)$"
_HIDDEN = '"(hidden)"'


def compare_pair(earlier: Mapping[str, Releases], checked: CheckedOverlay) -> PairChange:
    """`earlier` has the releases of the clusters that had others at the base."""
    workspace, destination, view = checked.workspace, checked.destination, checked.view
    assert workspace.base is not None
    past = Past(workspace.base, destination, earlier.get(destination.cluster) or Releases.of(view.cluster), view)
    if not checked.files:
        jobs = [past.job(each.identity, past.workload(each)) for each in workspace.base.objects(destination).values()]
        return PairChange.none()._replace(gpus=by_queue(jobs, jobs))
    old, new = _differing(checked, workspace.base)
    # An object that comes from another overlay is the same object to the cluster.
    arrived = {identity: found for identity in new if identity not in old and (found := past.find(identity))}
    change = compare_objects(destination, old, new, arrived)
    change.refused.update(
        {Place(destination, identity): faults[0].message for identity, faults in checked.refused.items()}
    )
    compare_jobs(change, checked, past, old, arrived)
    return change


def compare_removed_pair(past: Past, files: Iterable[str]) -> PairChange:
    """An overlay that is gone, or no longer on its cluster."""
    old = {each.identity: each for path in files for each in past.base.read(path)}
    applications = [each for each in old.values() if each.group_kind == ("argoproj.io", "Application")]
    abandons = any(not map_at(each.body, "metadata").get("finalizers") for each in applications)
    note = "its Application goes too, and leaves it on the cluster: delete it there" if abandons else ""
    jobs = [past.job(identity, past.workload(each), note) for identity, each in old.items()]
    pruned = [job for job in jobs if is_job(job.place.identity)]
    return compare_objects(past.destination, old, {}, {})._replace(pruned=pruned, gpus=by_queue(jobs, ()))


def _differing(checked: CheckedOverlay, base: StoredOutput) -> tuple[dict[Identity, Resource], dict[Identity, Json]]:
    """The objects in the files that differ, before and after."""
    workspace, destination, files = checked.workspace, checked.destination, checked.files
    changed = {path for path, content in files.items() if not base.holds(path, content)}
    beside = [argocd_file(workspace.project.output, destination, kind) for kind in ARGOCD_KINDS]
    stored = (*stored_paths(base.files, workspace.folder(destination)), *beside)
    old = {each.identity: each for path in stored if path in changed or path not in files for each in base.read(path)}
    written = zip(files, checked.written, strict=False)
    new = {each.identity: with_wave(each) for path, each in written if path in changed}
    for path in changed.intersection(beside):
        new |= {each.identity: each.body for each in objects_of_bytes(files[path], path)}
    return old, dict(sorted(new.items()))


def compare_objects(
    destination: Destination,
    old: Mapping[Identity, Resource],
    new: Mapping[Identity, Json],
    arrived: Mapping[Identity, Resource],
) -> PairChange:
    change = PairChange.none()
    change.added.extend(Place(destination, identity) for identity in new if identity not in old)
    change.removed.extend(Place(destination, identity) for identity in old if identity not in new)
    gone = {place.identity: old[place.identity].body for place in change.removed}
    come = {place.identity: new[place.identity] for place in change.added if place.identity not in arrived}
    successors = _successors(gone, come)
    for identity, body in new.items():
        place, earlier = Place(destination, identity), old.get(identity) or arrived.get(identity)
        if identity in successors:
            change.replaced[place] = Place(destination, successors[identity])
            earlier = renamed(old[successors[identity]], identity.name)
        if earlier and (changes := tuple(differences(earlier.body, body))):
            change.edits.append(Edit(place, tuple(map(_hidden, changes)) if identity.kind == "Secret" else changes))
    return change


def _successors(gone: Mapping[Identity, Json], come: Mapping[Identity, Json]) -> dict[Identity, Identity]:
    """Pairs a new object with a removed one, where just those two have the same content or a like name."""
    found: dict[Identity, Identity] = {}
    likenesses: tuple[Callable[[Identity, Json], object], ...] = (
        lambda identity, body: (identity[:3], json.dumps(without(body, "metadata"), sort_keys=True)),
        lambda identity, _: (identity[:3], stem(identity.name)),
    )
    for likeness in likenesses if gone and come else ():
        taken = set(found.values())
        alike: dict[object, tuple[list[Identity], list[Identity]]] = {}
        for side, objects in enumerate((gone, come)):
            for identity, body in objects.items():
                if identity not in found and identity not in taken:
                    alike.setdefault(likeness(identity, body), ([], []))[side].append(identity)
        found |= {new[0]: old[0] for old, new in alike.values() if len(old) == len(new) == 1}
    return found


def stem(name: str) -> str:
    return re.sub(_SUFFIX, "", name)


def _hidden(change: FieldChange) -> FieldChange:
    """A review is posted where more people can read it than the repository."""
    if not change.field.startswith(("data", "stringData")):
        return change
    return FieldChange(change.field, change.before and _HIDDEN, change.after and _HIDDEN)
