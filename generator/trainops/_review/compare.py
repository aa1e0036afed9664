"""Compares one overlay on one cluster with what the base had, in the process that checked it."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Hashable, Iterable, Mapping

from trainops._documents.paths import Json, without
from trainops._documents.resources import Identity, Resource
from trainops._k8s.argocd import is_recreated_by_sync, is_skipped
from trainops._output.committed import StoredOutput, objects_of_bytes, stored_paths
from trainops._output.manifests import with_wave
from trainops._output.names import argocd_file
from trainops._pipeline.check_overlay import ARGOCD_KINDS, CheckedOverlay
from trainops._pipeline.stored_jobs import stored_form
from trainops._project.model import Destination
from trainops._review.fields import FieldChange, differences
from trainops._review.jobs import JobComparison, gpus_by_queue, is_job, renamed
from trainops._review.model import Edit, OverlayChange, Place
from trainops._review.past import Past, Releases

# What tells one run of a job, or one content of a ConfigMap, from the next: a hash or a number.
_SUFFIX = r"-try\d+(?:-[0-9a-f]{6})?$|(?:-[245-9bcdfghkmt]{10}|-[0-9a-f]{10}|-[0-9a-f]{6}|-v?\d+)$"
_HIDDEN = '"(hidden)"'

_Likeness = Callable[[Identity, Json], Hashable]


def compare_overlay(earlier_releases: Mapping[str, Releases], checked: CheckedOverlay) -> OverlayChange:
    """`earlier_releases` has those of the clusters that had others at the base."""
    base, destination, view = checked.workspace.base, checked.destination, checked.view
    assert base is not None
    past = Past(base, destination, earlier_releases.get(destination.cluster) or Releases.of(view.cluster), view)
    if not checked.files:  # it cannot be composed, so all stays as it is
        jobs = [past.job(identity, past.workload(earlier)) for identity, earlier in base.objects(destination).items()]
        return OverlayChange(gpus=gpus_by_queue(destination, jobs, jobs))
    old, new = _differing(checked, base)
    old = {identity: stored_form(view).on_cluster(earlier) for identity, earlier in old.items()}
    # An object that comes from another overlay is the same object to the cluster.
    elsewhere = {identity: past.find(identity) for identity in new if identity not in old}
    arrived = {identity: earlier for identity, earlier in elsewhere.items() if earlier}
    change = compare_objects(destination, old, new, arrived)
    change.refused = {Place(destination, identity): faults[0].message for identity, faults in checked.refused.items()}
    change.recreated = _recreated_by_sync(change, checked)
    JobComparison(change, checked, past, old, arrived).run()
    return change


def _recreated_by_sync(change: OverlayChange, checked: CheckedOverlay) -> list[Place]:
    edited = {edit.place.identity: edit.place for edit in change.edits if edit.place not in change.replaced}
    return [
        edited[current.identity]
        for current in checked.written
        if current.identity in edited and is_recreated_by_sync(current) and not is_skipped(current)
    ]


def compare_removed_overlay(past: Past, paths: Iterable[str]) -> OverlayChange:
    """An overlay that is gone, or no longer on its cluster."""
    old = objects_at(past.base, paths)
    jobs = [past.job(identity, past.workload(earlier)) for identity, earlier in old.items()]
    change = compare_objects(past.destination, old, {}, {})
    change.removed_jobs = [job for job in jobs if is_job(job.place.identity)]
    change.gpus = gpus_by_queue(past.destination, jobs, ())
    return change


def objects_at(base: StoredOutput, paths: Iterable[str]) -> dict[Identity, Resource]:
    return {earlier.identity: earlier for path in paths for earlier in base.read(path)}


def bodies_in(files: Mapping[str, bytes]) -> dict[Identity, Json]:
    return {found.identity: found.body for path, content in files.items() for found in objects_of_bytes(content, path)}


def _differing(checked: CheckedOverlay, base: StoredOutput) -> tuple[dict[Identity, Resource], dict[Identity, Json]]:
    """The objects in the files that differ, before and after."""
    workspace, destination, files = checked.workspace, checked.destination, checked.files
    changed = {path for path, content in files.items() if not base.holds(path, content)}
    argocd_paths = [argocd_file(workspace.project.output, destination, kind) for kind in ARGOCD_KINDS]
    stored = (*stored_paths(base.files, workspace.folder(destination)), *argocd_paths)
    old = objects_at(base, (path for path in stored if path in changed or path not in files))
    written = zip(files, checked.written, strict=False)
    new = {current.identity: with_wave(current) for path, current in written if path in changed}
    new |= bodies_in({path: files[path] for path in argocd_paths if path in changed})
    return old, dict(sorted(new.items()))


def compare_objects(
    destination: Destination,
    old: Mapping[Identity, Resource],
    new: Mapping[Identity, Json],
    arrived: Mapping[Identity, Resource],
) -> OverlayChange:
    change = OverlayChange(
        added=[Place(destination, identity) for identity in new if identity not in old],
        removed=[Place(destination, identity) for identity in old if identity not in new],
    )
    predecessors = _predecessors(
        removed={place.identity: old[place.identity].body for place in change.removed},
        added={place.identity: new[place.identity] for place in change.added if place.identity not in arrived},
    )
    for identity, body in new.items():
        place = Place(destination, identity)
        earlier = old.get(identity) or arrived.get(identity)
        if identity in predecessors:
            change.replaced[place] = Place(destination, predecessors[identity])
            earlier = renamed(old[predecessors[identity]], identity.name)
        if earlier and earlier.body != body:
            _add_edit(change, place, tuple(differences(earlier.body, body)))
    return change


def _add_edit(change: OverlayChange, place: Place, changes: tuple[FieldChange, ...]) -> None:
    if place.identity.kind == "Secret":
        changes = tuple(map(_hidden, changes))
    if changes:
        change.edits.append(Edit(place, changes))


def _predecessors(removed: Mapping[Identity, Json], added: Mapping[Identity, Json]) -> dict[Identity, Identity]:
    """Matches a new object with a removed one, where just those two have the same content or a like name."""
    found: dict[Identity, Identity] = {}
    if not (removed and added):
        return found
    for likeness in (_content, _without_attempt, _name_stem):
        matched = {*found, *found.values()}
        removed_alike = _grouped(removed, likeness, matched)
        for key, new in _grouped(added, likeness, matched).items():
            old = removed_alike.get(key, [])
            if len(old) == len(new) == 1:
                found[new[0]] = old[0]
    return found


def _grouped(
    objects: Mapping[Identity, Json], likeness: _Likeness, skip: set[Identity]
) -> dict[Hashable, list[Identity]]:
    groups: dict[Hashable, list[Identity]] = {}
    for identity, body in objects.items():
        if identity not in skip:
            key = (identity.group_kind, identity.namespace, likeness(identity, body))
            groups.setdefault(key, []).append(identity)
    return groups


def _content(identity: Identity, body: Json) -> str:
    return json.dumps(without(body, "metadata"), sort_keys=True)


def _without_attempt(identity: Identity, body: Json) -> str:
    return re.sub(r"-try\d+$", "", identity.name)


def _name_stem(identity: Identity, body: Json) -> str:
    return stem(identity.name)


def stem(name: str) -> str:
    return re.sub(_SUFFIX, "", name)


def _hidden(change: FieldChange) -> FieldChange:
    """A review is posted where more people can read it than the repository."""
    if not change.field.startswith(("data", "stringData")):
        return change
    return FieldChange(change.field, change.before and _HIDDEN, change.after and _HIDDEN)
