"""Jobs' states as text and as JSON."""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator, Sequence
from datetime import UTC, datetime

from trainops._documents.paths import Json
from trainops._findings import NotChecked
from trainops._live.status.jobs import JobStatus
from trainops._report.text import aligned, printable

_UNITS = (("d", 86_400), ("h", 3_600), ("m", 60), ("s", 1))


def status_lines(jobs: Sequence[JobStatus]) -> Iterator[str]:
    """A table, with the line to edit and the remedy below each job that has them."""
    if not jobs:
        yield "no jobs"
        return
    rows = [list(map(printable, _row(job))) for job in jobs]
    head, *lines = aligned([["overlay", "job", "state", "for", "why"], *rows])
    yield head
    for line, job in zip(lines, jobs, strict=True):
        yield line
        advice = ": ".join(f"{part}" for part in (job.position, job.status.help) if part)
        if advice:
            yield f"    {printable(advice)}"


def _row(job: JobStatus) -> list[str]:
    resource, status = job.job.resource, job.status
    name = resource.name if resource.kind == "TrainJob" else resource.title
    return [job.job.overlay, name, status.state, _duration(_seconds_since(status.since)), status.reason]


def _seconds_since(time: str | None) -> int | None:
    if time is None:
        return None
    return max(int((datetime.now(UTC) - datetime.fromisoformat(time)).total_seconds()), 0)


def _duration(seconds: int | None) -> str:
    """In its two largest units."""
    if seconds is None:
        return "-"
    parts: list[str] = []
    for unit, length in _UNITS:
        count, seconds = divmod(seconds, length)
        if count or parts:
            parts.append(f"{count}{unit}")
    return "".join(parts[:2]) or "0s"


def status_json(
    cluster: str, jobs: Sequence[JobStatus], recorded: Sequence[JobStatus], not_checked: Iterable[NotChecked]
) -> str:
    document = {
        "version": 1,
        "cluster": cluster,
        "jobs": [_job_json(job) | {"recorded": any(job is other for other in recorded)} for job in jobs],
        "notChecked": [skipped._asdict() for skipped in sorted(not_checked)],
    }
    return json.dumps(document, indent=2) + "\n"


def _job_json(job: JobStatus) -> Json:
    resource, status, position = job.job.resource, job.status, job.position
    return {
        "overlay": job.job.overlay,
        "namespace": resource.namespace,
        "name": resource.name,
        "object": resource.title,
        "state": status.state,
        "since": status.since,
        "seconds": _seconds_since(status.since),
        "reason": status.reason or None,
        "help": status.help or None,
        "file": position.file if position else None,
        "line": position.line if position else None,
    }
