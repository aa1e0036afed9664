"""`diff --clusters`: what differs between the objects, and the pods, of two clusters."""

from __future__ import annotations

import json
from typing import NamedTuple

from trainops._documents.paths import Json
from trainops._documents.resources import Identity, Resource, resource
from trainops._findings import Finding
from trainops._pipeline.check_overlay import CheckedOverlay
from trainops._pipeline.run import inspect_overlays
from trainops._pipeline.workspace import Workspace
from trainops._project.model import Destination
from trainops._report.json_format import finding_json
from trainops._review.compare import compare_objects
from trainops._review.gather import shared_changes
from trainops._review.jobs import pod_differences, pods_of
from trainops._review.json_format import place_json, shared_json
from trainops._review.model import Edit, Place, Shared
from trainops._review.past import Releases
from trainops._review.summary import Section, changes_block, collapsed
from trainops._text import counted


class _Deployed(NamedTuple):
    place: Place
    body: Json
    pods: dict[str, Json]


class Comparison(NamedTuple):
    names: tuple[str, str]
    releases: tuple[Releases, Releases]
    only_on: tuple[list[Place], list[Place]]
    objects: list[Shared]  # from the first cluster to the second
    pods: list[Shared]
    failures: list[Finding]  # of the overlays that could not be composed, and so are left out

    @property
    def headline(self) -> str:
        differing = {place for shared in (*self.objects, *self.pods) for place in shared.places}
        parts = [f"{counted(len(places), 'object')} only on {name}" for name, places in self._sides() if places]
        if differing:
            parts.append(f"{counted(len(differing), 'object')} with differences")
        return ", ".join(parts) or "No differences"

    @property
    def lead(self) -> str:
        (first, second), (old, new) = self.names, self.releases
        return f"`-` is `{first}` ({old}), and `+` is `{second}` ({new})."

    def sections(self) -> list[Section]:
        everything = [
            Section("Overlays that could not be composed, and are left out", "error", findings=self.failures),
            *(Section(f"Only on {name}", items=collapsed(places)) for name, places in self._sides()),
            Section("Differences in objects", blocks=list(map(changes_block, self.objects))),
            Section("Differences in predicted pods", blocks=list(map(changes_block, self.pods))),
        ]
        return [section for section in everything if not section.is_empty]

    def as_json(self) -> str:
        document = {
            "version": 1,
            "clusters": self.names,
            "only": [place_json(place) for places in self.only_on for place in places],
            "objects": list(map(shared_json, self.objects)),
            "pods": list(map(shared_json, self.pods)),
            "findings": list(map(finding_json, self.failures)),
        }
        return json.dumps(document, indent=2) + "\n"

    def _sides(self) -> list[tuple[str, list[Place]]]:
        return list(zip(self.names, self.only_on, strict=True))


def compare_clusters(
    workspace: Workspace, first: str, second: str, overlays: list[str], jobs: int | None
) -> Comparison:
    """Raises UsageError."""
    releases = Releases.of(workspace.project.cluster_named(first)), Releases.of(workspace.project.cluster_named(second))
    by_overlay, failures = inspect_overlays(workspace, [first, second], overlays, _deployed, jobs)
    broken = {place.overlay for failure in failures for place in failure.affected}
    deployed = [found for objects in by_overlay for found in objects if found.place.destination.overlay not in broken]
    old, new = (
        {found.place.identity: found for found in deployed if found.place.destination.cluster == name}
        for name in (first, second)
    )
    # Generated names may differ by their hash, so this also matches objects by likeness.
    anywhere = Destination("", "")
    change = compare_objects(anywhere, _resources(old), {identity: found.body for identity, found in new.items()}, {})
    counterparts = {identity: identity for identity in new if identity in old}
    counterparts |= {place.identity: earlier.identity for place, earlier in change.replaced.items()}
    pod_edits = [_pod_edit(old[earlier], new[identity]) for identity, earlier in counterparts.items()]
    matched = set(counterparts.values())
    return Comparison(
        names=(first, second),
        releases=releases,
        only_on=(
            [found.place for identity, found in old.items() if identity not in matched],
            [found.place for identity, found in new.items() if identity not in counterparts],
        ),
        objects=shared_changes(edit._replace(place=new[edit.place.identity].place) for edit in change.edits),
        pods=shared_changes(pod_edits),
        failures=failures,
    )


def _deployed(checked: CheckedOverlay) -> list[_Deployed]:
    found = []
    for current, workload in checked.deployed():
        pods = pods_of(workload) if workload and workload.is_submitted else {}
        found.append(_Deployed(Place(checked.destination, current.identity), current.body, pods))
    return found


def _resources(deployed: dict[Identity, _Deployed]) -> dict[Identity, Resource]:
    return {identity: resource(found.body, found.body.copy) for identity, found in deployed.items()}


def _pod_edit(old: _Deployed, new: _Deployed) -> Edit:
    """A job's name is part of its pods' addresses, and is no difference of theirs."""
    renamed = json.loads(json.dumps(old.pods).replace(old.place.identity.name, new.place.identity.name))
    return Edit(new.place, tuple(pod_differences(renamed, new.pods)))
