"""What a change does, as data."""

from __future__ import annotations

from typing import Literal, NamedTuple

from trainops._documents.resources import Identity
from trainops._findings import Finding
from trainops._project.model import Destination
from trainops._review.fields import FieldChange

# What an edit of its runtime means for a job that exists.
Effect = Literal["snapshot", "stranded", "on-resume"]


class Place(NamedTuple):
    destination: Destination
    identity: Identity

    @property
    def title(self) -> str:
        return f"{self.identity.kind}/{self.identity.name}"


class Job(NamedTuple):
    place: Place
    queue: str
    gpus: int | None  # None: its pods cannot be predicted
    note: str = ""


class Edit(NamedTuple):
    """The fields that change in one object, or in the pods predicted for it."""

    place: Place
    changes: tuple[FieldChange, ...]


class PairChange(NamedTuple):
    """What changes in one overlay on one cluster. It passes between processes."""

    added: list[Place]
    removed: list[Place]
    replaced: dict[Place, Place]  # of those added, the one removed that each seems to succeed
    edits: list[Edit]
    pod_edits: list[Edit]
    started: list[Job]
    pruned: list[Job]
    refused: dict[Place, str]
    kept: list[Place]
    effects: dict[Place, Effect]
    gpus: dict[str, tuple[int, int]]  # by queue: before and after

    @classmethod
    def none(cls) -> PairChange:
        return cls([], [], {}, [], [], [], [], {}, [], {}, {})


class Shared(NamedTuple):
    """Changes that are the same in all of some objects."""

    places: tuple[Place, ...]
    changes: tuple[FieldChange, ...]


class Held(NamedTuple):
    """A pair that `generate` will not write, so nothing in it starts or is pruned."""

    destination: Destination
    reason: str
    would_start: list[Job]
    would_prune: list[Job]


class Move(NamedTuple):
    place: Place
    source: Destination


class Gpus(NamedTuple):
    destination: Destination
    queue: str
    before: int
    after: int


class Review(NamedTuple):
    revision: str
    commit: str
    before: Literal["manifests", "sources", "nothing"]
    releases: dict[str, tuple[str, str]]  # of the clusters whose releases change: before and after
    started: list[Job]
    pruned: list[Job]
    refused: dict[Place, str]
    kept: list[Place]
    held: list[Held]
    gpus: list[Gpus]
    findings: tuple[Finding, ...]  # those that the change introduces
    effects: dict[Place, Effect]
    removed_runtimes: list[Place]
    added: list[Place]
    removed: list[Place]
    replaced: dict[Place, Place]
    moved: list[Move]
    objects: list[Shared]
    pods: list[Shared]

    @property
    def fails(self) -> bool:
        return any(finding.severity == "error" for finding in self.findings)
