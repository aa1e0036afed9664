"""Findings as a compiler prints them."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator, Sequence

from trainops._findings import Affected, Finding
from trainops._report.report import Report
from trainops._text import counted, listed

SourceLines = Callable[[str], Sequence[str]]

_COLOURS = {"error": "1;31", "warning": "1;33", "bold": "1", "dim": "2", "help": "1;36", "good": "1;32"}
_OUTCOMES = {"rejected": "the cluster would refuse", "stuck": "would never start:", None: "affects"}
_WIDEST_LINE = 120


def paint(text: str, style: str, colour: bool) -> str:
    return f"\x1b[{_COLOURS[style]}m{text}\x1b[0m" if colour else text


def printable(text: str) -> str:
    """Users' text must not move the cursor, or start a line that a CI runner would obey."""
    return text if text.isprintable() else "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def format_findings(findings: Iterable[Finding], source: SourceLines, colour: bool = False) -> str:
    return "".join(f"{line}\n" for finding in findings for line in (*_finding_lines(finding, source, colour), ""))


def format_summary(report: Report, colour: bool = False) -> str:
    """What was not checked, and the counts."""
    lines = [paint(printable(line), "dim", colour) for line in not_checked_lines(report)]
    return "".join(f"{line}\n" for line in (*lines, totals(report, colour)))


def not_checked_lines(report: Report) -> list[str]:
    reasons: dict[str, list[str]] = {}
    for what, why in report.not_checked:
        reasons.setdefault(why, []).append(what)
    return [f"not checked: {listed(what)} ({why})" for why, what in reasons.items()]


def totals(report: Report, colour: bool = False) -> str:
    warnings = len(report.findings) - report.errors
    counts = [
        paint(counted(number, severity), severity, colour)
        for severity, number in (("error", report.errors), ("warning", warnings))
        if number
    ] or [paint("no findings", "good", colour)]
    return ", ".join(counts + ([f"{len(report.waived):,} waived"] if report.waived else []))


def explanation(finding: Finding) -> list[str]:
    """The lines of a finding, for a format that gives its position and rule apart. They are not yet printable."""
    return [finding.message, f"help: {finding.help}", *_notes(finding)]


def _notes(finding: Finding) -> list[str]:
    if affected := describe_affected(finding.affected):
        return [f"note: {_OUTCOMES[finding.outcome if finding.affected[0].object else None]} {affected}"]
    return []


def _finding_lines(finding: Finding, source: SourceLines, colour: bool) -> Iterator[str]:
    file, line, column = finding.position
    head = paint(f"{finding.severity}[{finding.rule}]", finding.severity, colour)
    yield f"{printable(str(finding.position))}: {head}: {paint(printable(finding.message), 'bold', colour)}"
    gutter = " " * (len(str(line)) + 2)
    lines = source(file)
    if 0 < line <= len(lines) and lines[line - 1].strip():
        text = lines[line - 1].replace("\t", " ").rstrip()
        skipped = max(0, column - 20) if column > _WIDEST_LINE - 20 else 0
        before, rest = text[skipped : column - 1], text[column - 1 : skipped + _WIDEST_LINE]
        token = re.match(r""""[^"]*"|'[^']*'|(?:(?!:(?: |$)|, | #)[^\]}])+|.?""", rest)
        yield f"  {paint(f'{line} |', 'dim', colour)} {printable(before + rest)}"
        carets = "^" * max(1, len(printable(token[0].rstrip() if token else "")))
        underline = " " * len(printable(before)) + paint(carets, finding.severity, colour)
        yield f"{gutter} {paint('|', 'dim', colour)} {underline}"
    yield f"{gutter} {paint('help:', 'help', colour)} {printable(finding.help)}"
    yield from (paint(f"{gutter} {printable(note)}", "dim", colour) for note in _notes(finding))


def describe_affected(places: Sequence[Affected]) -> str:
    """`TrainJob/resnet in overlay vision on gpu-east, gpu-west`"""
    objects = listed(place.object for place in places if place.object)
    overlays = listed(place.overlay for place in places if place.overlay)
    clusters = listed(place.cluster for place in places if place.cluster)
    noun = "overlays" if len({place.overlay for place in places}) > 1 else "overlay"
    parts = (
        objects,
        f"{'in ' if objects else ''}{noun} {overlays}" if overlays else "",
        clusters and f"on {clusters}",
    )
    return " ".join(filter(None, parts)) if objects or overlays else ""
