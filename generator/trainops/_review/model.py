"""What a change does, as data."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from trainops._documents.resources import Identity
from trainops._findings import Affected, Finding
from trainops._k8s.kinds import JOB_KINDS, RUNTIMES
from trainops._project.model import Destination
from trainops._review.fields import FieldChange

# What an edit of its runtime means for a job that exists.
Effect = Literal["snapshot", "stranded", "on-resume"]
# Where the base's objects were read from.
BaseSource = Literal["manifests", "sources", "nothing"]


class Place(NamedTuple):
    """An object in an overlay on a cluster."""

    destination: Destination
    identity: Identity

    @property
    def title(self) -> str:
        return f"{self.identity.kind}/{self.identity.name}"

    @property
    def affected(self) -> Affected:
        """As a finding names it."""
        return Affected(self.destination.cluster, self.destination.overlay, self.identity.namespace or None, self.title)


class Job(NamedTuple):
    place: Place
    queue: str
    gpus: int | None  # None: its pods cannot be predicted
    note: str = ""
    hourly_cost: float | None = None
    image: str = ""  # of a job that starts
    command: tuple[str, ...] = ()


class Cost(NamedTuple):
    """Of all of an overlay's jobs, for each hour."""

    before: float = 0
    after: float = 0


class Edit(NamedTuple):
    """The fields that change in one object, or in the pods predicted for it."""

    place: Place
    changes: tuple[FieldChange, ...]


class Gpus(NamedTuple):
    destination: Destination
    queue: str
    before: int
    after: int


@dataclass
class OverlayChange:
    """What changes in the files of one overlay on one cluster. It passes between processes."""

    added: list[Place] = field(default_factory=list)
    removed: list[Place] = field(default_factory=list)
    replaced: dict[Place, Place] = field(default_factory=dict)  # of those added, the removed one that each succeeds
    edits: list[Edit] = field(default_factory=list)
    pod_edits: list[Edit] = field(default_factory=list)
    started: list[Job] = field(default_factory=list)
    removed_jobs: list[Job] = field(default_factory=list)
    recreated: list[Place] = field(default_factory=list)  # edited, and synced by deleting them
    refused: dict[Place, str] = field(default_factory=dict)
    kept: list[Place] = field(default_factory=list)
    effects: dict[Place, Effect] = field(default_factory=dict)
    gpus: list[Gpus] = field(default_factory=list)
    cost: Cost = field(default_factory=Cost)


class Shared(NamedTuple):
    """Changes that are the same in all of some objects."""

    places: tuple[Place, ...]
    changes: tuple[FieldChange, ...]


class Held(NamedTuple):
    """A destination that `generate` will not write, so nothing in it starts or is pruned."""

    destination: Destination
    reason: str
    would_start: list[Job]
    would_prune: list[Job]


class Move(NamedTuple):
    place: Place
    source: Destination

    @property
    def former_place(self) -> Place:
        return Place(self.source, self.place.identity)


class UnaccountedFile(NamedTuple):
    """A file of the output that differs from the base, and is not what the sources generate."""

    path: str
    action: Literal["add", "update", "remove"]
    changes: tuple[FieldChange, ...]  # if it holds the same object as at the base


@dataclass
class Review:
    revision: str
    commit: str
    before: BaseSource
    releases: dict[str, tuple[str, str]]  # of the clusters whose releases change: before and after
    findings: tuple[Finding, ...]  # those that the change introduces
    started: list[Job] = field(default_factory=list)
    # What Argo CD does with the objects that leave their overlay, each with a note.
    deleted: dict[Place, str] = field(default_factory=dict)
    left_behind: dict[Place, str] = field(default_factory=dict)
    recreated: dict[Place, str] = field(default_factory=dict)
    finished: list[Place] = field(default_factory=list)  # pruned, after `status --write` has recorded their end
    known_jobs: dict[Place, Job] = field(default_factory=dict)  # the queues and GPUs of jobs among those
    refused: dict[Place, str] = field(default_factory=dict)
    kept: list[Place] = field(default_factory=list)
    held: list[Held] = field(default_factory=list)
    gpus: list[Gpus] = field(default_factory=list)
    costs: dict[Destination, Cost] = field(default_factory=dict)
    effects: dict[Place, Effect] = field(default_factory=dict)
    added: list[Place] = field(default_factory=list)
    removed: list[Place] = field(default_factory=list)
    replaced: dict[Place, Place] = field(default_factory=dict)
    moved: list[Move] = field(default_factory=list)
    objects: list[Shared] = field(default_factory=list)
    pods: list[Shared] = field(default_factory=list)
    unaccounted: list[UnaccountedFile] = field(default_factory=list)

    def jobs_among(self, notes: Mapping[Place, str]) -> list[Job]:
        return [
            self.known_jobs.get(place, Job(place, queue="", gpus=None))._replace(note=note)
            for place, note in notes.items()
            if place.identity.group_kind in JOB_KINDS
        ]

    @property
    def removed_runtimes(self) -> list[Place]:
        return [place for place in self.deleted if place.identity.group_kind in RUNTIMES]

    @property
    def fails(self) -> bool:
        return any(finding.severity == "error" for finding in self.findings)
