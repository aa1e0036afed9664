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
_MARGIN = 20
# A quoted string; or a plain scalar, up to a colon, comma, comment or bracket; or any one character.
_YAML_TOKEN = r""""[^"]*"|'[^']*'|(?:(?!:(?: |$)|, | #)[^\]}])+|."""


def paint(text: str, style: str, colour: bool) -> str:
    if not colour:
        return text
    return f"\x1b[{_COLOURS[style]}m{text}\x1b[0m"


def printable(text: str) -> str:
    """Users' text must not move the cursor, or start a line that a CI runner would obey."""
    if text.isprintable():
        return text
    return "".join(char if char.isprintable() else char.encode("unicode_escape").decode() for char in text)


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
    counts = []
    if report.errors:
        counts.append(paint(counted(report.errors, "error"), "error", colour))
    if warnings:
        counts.append(paint(counted(warnings, "warning"), "warning", colour))
    if not report.findings:
        counts.append(paint("no findings", "good", colour))
    if report.waived:
        counts.append(f"{len(report.waived):,} waived")
    return ", ".join(counts)


def explanation(finding: Finding) -> list[str]:
    """The lines of a finding, for a format that gives its position and rule apart. They are not yet printable."""
    return [finding.message, f"help: {finding.help}", *_notes(finding)]


def _notes(finding: Finding) -> list[str]:
    affected = describe_affected(finding.affected)
    if not affected:
        return []
    outcome = finding.outcome if finding.affected[0].object else None
    return [f"note: {_OUTCOMES[outcome]} {affected}"]


def _finding_lines(finding: Finding, source: SourceLines, colour: bool) -> Iterator[str]:
    file, line, column = finding.position
    head = paint(f"{finding.severity}[{finding.rule}]", finding.severity, colour)
    yield f"{printable(str(finding.position))}: {head}: {paint(printable(finding.message), 'bold', colour)}"
    gutter = " " * (len(str(line)) + 2)
    lines = source(file)
    if 0 < line <= len(lines) and lines[line - 1].strip():
        before, rest = _excerpt(lines[line - 1], column)
        yield f"  {paint(f'{line} |', 'dim', colour)} {printable(before + rest)}"
        underline = " " * len(printable(before)) + paint("^" * _token_width(rest), finding.severity, colour)
        yield f"{gutter} {paint('|', 'dim', colour)} {underline}"
    yield f"{gutter} {paint('help:', 'help', colour)} {printable(finding.help)}"
    for note in _notes(finding):
        yield paint(f"{gutter} {printable(note)}", "dim", colour)


def _excerpt(line: str, column: int) -> tuple[str, str]:
    """What to show of a line before the column, and from it on. A long line is scrolled to bring it into view."""
    text = line.replace("\t", " ").rstrip()
    start = 0
    if column > _WIDEST_LINE - _MARGIN:
        start = column - _MARGIN
    return text[start : column - 1], text[column - 1 : start + _WIDEST_LINE]


def _token_width(text: str) -> int:
    token = re.match(_YAML_TOKEN, text)
    if token is None:
        return 1
    return max(1, len(printable(token[0].rstrip())))


def describe_affected(places: Sequence[Affected]) -> str:
    """`TrainJob/resnet in overlay vision on gpu-east, gpu-west`"""
    objects = listed(place.object for place in places if place.object)
    overlays = listed(place.overlay for place in places if place.overlay)
    clusters = listed(place.cluster for place in places if place.cluster)
    parts = []
    if objects:
        parts.append(objects)
    if overlays:
        noun = "overlays" if len({place.overlay for place in places}) > 1 else "overlay"
        parts.append(f"{noun} {overlays}")
    text = " in ".join(parts)
    if text and clusters:
        text += f" on {clusters}"
    return text


def aligned(rows: Sequence[Sequence[str]], numbers: int = 0) -> Iterator[str]:
    """The lines of a table. Its last `numbers` columns are set to the right."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    first_number = len(widths) - numbers
    for row in rows:
        words = map(str.ljust, row[:first_number], widths)
        figures = map(str.rjust, row[first_number:], widths[first_number:])
        yield "  ".join([*words, *figures]).rstrip()
