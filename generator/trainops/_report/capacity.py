"""The table that ends `generate`: GPUs asked for, against quota and capacity."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from trainops._k8s.devices import gpus_in
from trainops._predict.scheduler.gpu_usage import Usage
from trainops._project.model import Cluster
from trainops._report.text import paint, printable
from trainops._text import counted

_MOST_ROWS = 15
_WIDEST_NAME = 32
_BAR = 20
_EIGHTHS = " ▏▎▍▌▋▊▉"


class _Row(NamedTuple):
    team: str
    queue: str
    jobs: int
    gpus: int
    quota: int | None
    note: str = ""


def capacity_table(cluster: Cluster, usage: Iterable[Usage], terminal: bool) -> str:
    """Empty if no GPU is asked for or granted. A team has a row if it asks for GPUs, the fullest quota first."""
    records = sorted(usage, key=lambda record: (-_pressure(record), -record.gpus, record.team, record.queue))
    if not any(record.gpus or record.quota for record in records):
        return ""
    heading = paint(_heading(cluster, _sum("", records)), "bold", terminal)
    asking = [record for record in records if record.gpus]
    if not asking:
        return f"{heading}\n"
    by_quota: dict[str, list[Usage]] = {}
    for record in records:
        by_quota.setdefault(record.granted_by, []).append(record)
    shown = asking
    if len(asking) > _MOST_ROWS:
        shown = asking[: _MOST_ROWS - 1]
    rows = [_row(record, by_quota[record.granted_by]) for record in shown]
    rest = asking[len(shown) :]
    if rest:
        rows.append(_sum(f"{len(rest):,} more", rest))
    return "".join(f"{line}\n" for line in (heading, *_lines(rows, terminal)))


def _row(record: Usage, same_quota: list[Usage]) -> _Row:
    notes = []
    if record.quota is not None:
        over = sum(other.gpus for other in same_quota) - record.quota
        if len(same_quota) > 1:
            notes.append("shared quota")
            if over > 0:
                notes.append(f"{over:,} over together")
        elif over > 0:
            notes.append(f"{over:,} over")
    return _Row(record.team, record.queue, record.jobs, record.gpus, record.quota, ", ".join(notes))


def _pressure(record: Usage) -> float:
    if record.quota is None or not record.gpus:
        return 0
    if record.quota == 0:
        return float("inf")
    return record.gpus / record.quota


def _sum(label: str, records: Sequence[Usage]) -> _Row:
    """If a team has no quota, the quotas of the others add up to no ceiling."""
    quotas = {record.granted_by: record.quota for record in records}
    quota = None
    if None not in quotas.values():
        quota = sum(filter(None, quotas.values()))
    return _Row(label, "", sum(record.jobs for record in records), sum(record.gpus for record in records), quota)


def _heading(cluster: Cluster, whole: _Row) -> str:
    parts = [f"{counted(whole.gpus, 'GPU')} asked for by {counted(whole.jobs, 'job')}"]
    if whole.quota is not None:
        parts.append(f"quota {whole.quota:,}")
    pools = cluster.node_pools
    if pools and all(pool.allocatable for pool in pools):
        parts.append(f"capacity {sum(pool.nodes * gpus_in(pool.allocatable) for pool in pools):,}")
    else:
        parts.append("capacity not declared")
    return printable(f"{cluster.name}: {', '.join(parts)}")


def _lines(rows: Sequence[_Row], terminal: bool) -> list[str]:
    columns = [_column("team", [_name(row.team) for row in rows], str.ljust)]
    if any(row.queue for row in rows):
        columns.append(_column("queue", [_name(row.queue) for row in rows], str.ljust))
    columns.append(_column("jobs", [_number(row.jobs) for row in rows], str.rjust))
    columns.append(_column("GPUs", [_number(row.gpus) for row in rows], str.rjust))
    columns.append(_column("quota", [_number(row.quota) for row in rows], str.rjust))
    head, *body = ["  " + "  ".join(cells) for cells in zip(*columns, strict=True)]
    lines = [paint(head, "dim", terminal)]
    for line, row in zip(body, rows, strict=True):
        parts = [line]
        if terminal and row.quota is not None:
            parts.append(_bar(row.gpus, row.quota))
        if row.note:
            parts.append(row.note)
        lines.append("  ".join(parts))
    return lines


def _column(title: str, values: list[str], align: Callable[[str, int], str]) -> list[str]:
    cells = [title, *values]
    width = max(map(len, cells))
    return [align(cell, width) for cell in cells]


def _number(value: int | None) -> str:
    if value is None:
        return "-"
    return f"{value:,}"


def _name(text: str) -> str:
    text = printable(text)
    if len(text) <= _WIDEST_NAME:
        return text
    end = f"...{text[-12:]}"  # names that share a prefix differ here
    return text[: _WIDEST_NAME - len(end)] + end


def _bar(gpus: int, quota: int) -> str:
    """Asking for more than the quota is no fault, since jobs take turns, so it is yellow and not red."""
    if gpus > quota:
        return paint("█" * _BAR, "warning", True)
    eighths = max(1, 8 * _BAR * gpus // quota)
    whole, part = divmod(eighths, 8)
    filled = ("█" * whole + _EIGHTHS[part]).rstrip()
    return paint(filled, "good", True) + paint("·" * (_BAR - len(filled)), "dim", True)
