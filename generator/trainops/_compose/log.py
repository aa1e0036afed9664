"""What a build has to say, besides its objects."""

from __future__ import annotations

from typing import Any, NoReturn

from trainops._documents.origins import position_of
from trainops._findings import Finding, InputError, Position, Severity

# A plain run cannot tell where a value of a resource or patch file stands. A traced one then takes over.
UNPLACED = Position("")


def finding(rule: str, message: str, help: str, at: Any, severity: Severity = "error") -> Finding:
    """`at` is a position, or the value at fault."""
    if not isinstance(at, Position):
        at = position_of(at) or UNPLACED
    return Finding(rule, message, help, at, severity)


def refuse(rule: str, message: str, help: str, at: Any) -> NoReturn:
    raise InputError(finding(rule, message, help, at))


def bad_setting(message: str, help: str, at: Any) -> NoReturn:
    refuse("invalid-setting", message, help, at)


class TooMuch(Exception):
    """A limit on the whole build is reached, so none of it goes on."""

    def __init__(self, message: str, help: str, at: Position) -> None:
        super().__init__(message)
        self.finding = Finding("limit-exceeded", message, help, at)


class Log:
    """Dicts serve as sets that keep their order."""

    def __init__(self) -> None:
        self.findings: dict[Finding, None] = {}
        self.unmatched: dict[Finding, None] = {}
        self.matched: set[Position] = set()
        self.files: dict[str, None] = {}
        self.folders: set[str] = set()
        self.placements: dict[tuple[str, Position | None], None] = {}  # each `trainops/clusters` that was read
        self.may_have_placeholders = False  # of a Sweep's matrix
        self.failed = False
        self.incomplete = False  # an error may have cost it objects
        self.needs_positions = False
        self.needs_spellings = False  # only a traced run gives the right objects: see scalar_quoting.py

    def absorb(self, other: Log) -> None:
        self.findings |= other.findings
        self.unmatched |= other.unmatched
        self.matched |= other.matched
        self.files |= other.files
        self.folders |= other.folders
        self.placements |= other.placements
        self.may_have_placeholders |= other.may_have_placeholders
        self.failed |= other.failed
        self.incomplete |= other.incomplete
        self.needs_positions |= other.needs_positions
        self.needs_spellings |= other.needs_spellings
