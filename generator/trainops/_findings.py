"""What trainops tells people. Every stage yields these, and none prints."""

from __future__ import annotations

import re
from typing import Literal, NamedTuple

Severity = Literal["error", "warning"]
# rejected: the apply is refused. stuck: it is admitted, and its pods never run.
Outcome = Literal["rejected", "stuck"] | None


class Position(NamedTuple):
    """A place in a source file. Lines and columns count from 1."""

    file: str
    line: int = 1
    column: int = 1

    def __str__(self) -> str:
        return f"{self.file}:{self.line}:{self.column}"


class Affected(NamedTuple):
    """One place where a finding takes effect. `object` reads `Kind/name`."""

    cluster: str | None = None
    overlay: str | None = None
    namespace: str | None = None
    object: str | None = None


class Finding(NamedTuple):
    """A fault, at the position where a person must edit."""

    rule: str
    message: str
    help: str
    position: Position
    severity: Severity = "error"
    outcome: Outcome = None
    field: str | None = None
    affected: tuple[Affected, ...] = ()
    policy: str | None = None  # the admission policy that it comes from, by which a waiver can choose it

    @property
    def first_affected(self) -> Affected:
        return self.affected[0] if self.affected else Affected()

    @property
    def fingerprint(self) -> str:
        """What a baseline knows the finding by. It survives moved lines and reordered lists.

        It includes the message's backticked words, so changing those voids users' baselines.
        """
        import hashlib

        place = self.first_affected
        field = re.sub(r"\[\d+\]", "[]", self.field or "")
        backticked = self.message.split("`")[1::2]
        parts = (self.rule, self.position.file, place.overlay, place.namespace, place.object, field, *backticked)
        return hashlib.sha256("\0".join(part or "" for part in parts).encode(errors="replace")).hexdigest()[:16]


class Waived(NamedTuple):
    finding: Finding
    reason: str


class NotChecked(NamedTuple):
    """A check that could not run, and the fact that it lacked."""

    what: str
    why: str


class InputError(Exception):
    """Input is too broken to go on with. Exit status 1."""

    def __init__(self, *findings: Finding) -> None:
        super().__init__(*findings)
        self.findings = findings

    def __str__(self) -> str:
        return "\n".join(f"{finding.position}: {finding.message}" for finding in self.findings)


class UsageError(Exception):
    """The command could not run at all. The message includes the remedy. Exit status 2."""
