"""An Experiment's CRD has no schema, so it is read without trusting any value's type."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, NamedTuple

from trainops._documents.paths import Json, Path, dig, list_at
from trainops._documents.resources import Fault, Resource
from trainops._findings import Outcome, Severity

TEMPLATE = ("spec", "trialTemplate")
_DEFAULT_PARALLEL_TRIALS = 3


class Complaint(NamedTuple):
    """A fault in the Experiment itself."""

    rule: str
    path: Path
    message: str
    help: str
    outcome: Outcome = "rejected"
    severity: Severity | None = None


def faults_of(experiment: Resource, complaints: Iterable[Complaint]) -> list[Fault]:
    faults = []
    for rule, path, message, help, outcome, severity in complaints:
        faults.append(Fault(message, help, experiment, path, rule, outcome, severity))
    return faults


def text_at(value: Any, *path: str | int) -> str:
    found = dig(value, *path)
    return found if isinstance(found, str) else ""


def count_at(value: Any, *path: str | int) -> int | None:
    found = dig(value, *path)
    return found if isinstance(found, int) else None


def entries(body: Json, *path: str | int) -> list[tuple[Path, Json]]:
    """The maps in a list, each with its path."""
    return [((*path, index), item) for index, item in enumerate(list_at(body, *path)) if isinstance(item, dict)]


def named(body: Json, *path: str | int) -> dict[str, Json]:
    """The maps in a list, by their `name`."""
    return {text_at(entry, "name"): entry for _, entry in entries(body, *path)}


def number(text: Any) -> float | None:
    try:
        value = float(text)
    except (TypeError, ValueError, OverflowError):
        return None
    return value if abs(value) < 1e300 else None


def parallel_trials(body: Json) -> int:
    count = count_at(body, "spec", "parallelTrialCount")
    if count is None:
        return _DEFAULT_PARALLEL_TRIALS
    return count
