"""The table that ends `generate`: GPUs asked for, against quota and capacity."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from trainops._k8s.amounts import gpus_in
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
    """Empty if no GPU is asked for or granted. The teams that press hardest on their quota come first."""
    records = list(usage)
    if not records:
        return ""
    sharing: dict[str, list[Usage]] = {}
    for record in records:
        sharing.setdefault(record.granted_by, []).append(record)
    asked = {source: sum(each.gpus for each in group) for source, group in sharing.items()}

    def row(record: Usage) -> _Row:
        shared = record.quota is not None and len(sharing[record.granted_by]) > 1
        over = 0 if record.quota is None else asked[record.granted_by] - record.quota
        notes = ["shared quota"] * shared + [f"{over:,} over{' together' * shared}"] * (over > 0)
        return _Row(*record[:5], ", ".join(notes))

    records.sort(key=lambda each: (-_pressure(each), -each.gpus, each.team, each.queue))
    shown = records if len(records) <= _MOST_ROWS else records[: _MOST_ROWS - 1]
    rows = [row(record) for record in shown]
    if rest := records[len(shown) :]:
        rows.append(_sum(f"{len(rest):,} more", rest))
    heading = _heading(cluster, _sum("", records))
    return "".join(f"{line}\n" for line in (paint(heading, "bold", terminal), *_lines(rows, terminal)))


def _pressure(record: Usage) -> float:
    if record.quota is None or not record.gpus:
        return 0
    return record.gpus / record.quota if record.quota else float("inf")


def _sum(label: str, records: Sequence[Usage]) -> _Row:
    """If a team has no quota, the quotas of the others add up to no ceiling."""
    quotas = {each.granted_by: each.quota for each in records}
    quota = None if None in quotas.values() else sum(filter(None, quotas.values()))
    return _Row(label, "", sum(each.jobs for each in records), sum(each.gpus for each in records), quota)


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
    cells = [["team", "queue", "jobs", "GPUs", "quota"]]
    for row in rows:
        quota = "-" if row.quota is None else f"{row.quota:,}"
        cells.append([_name(row.team), _name(row.queue), f"{row.jobs:,}", f"{row.gpus:,}", quota])
    columns = [column for column in range(5) if column != 1 or any(row.queue for row in rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    head, *body = (
        "".join(f"  {line[column]:{'<' if column < 2 else '>'}{widths[column]}}" for column in columns)
        for line in cells
    )
    lines = [paint(head, "dim", terminal)]
    for line, row in zip(body, rows, strict=True):
        bar = _bar(row.gpus, row.quota) if terminal and row.quota is not None else ""
        lines.append("  ".join(filter(None, (line, bar, row.note))))
    return lines


def _name(text: str) -> str:
    text = printable(text)
    return text if len(text) <= _WIDEST_NAME else f"{text[: _WIDEST_NAME - 15]}...{text[-12:]}"


def _bar(gpus: int, quota: int) -> str:
    """Asking for more than the quota is no fault, since jobs take turns, so it is yellow and not red."""
    eighths = 8 * _BAR if gpus > quota else gpus and max(1, 8 * _BAR * gpus // quota)
    filled = ("█" * (eighths // 8) + _EIGHTHS[eighths % 8]).rstrip()
    return paint(filled, "warning" if gpus > quota else "good", True) + paint("·" * (_BAR - len(filled)), "dim", True)
