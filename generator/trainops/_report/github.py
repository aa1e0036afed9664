"""Findings as GitHub Actions annotations: one workflow command a line."""

from __future__ import annotations

from trainops._report.report import Report
from trainops._report.text import explanation, not_checked_lines, printable


def format_annotations(report: Report) -> str:
    lines = []
    for finding in report.findings:
        file, line, column = finding.position
        place = f"file={_property(file)},line={line},col={column},title={_property(finding.rule)}"
        lines.append(f"::{finding.severity} {place}::{'%0A'.join(map(_data, explanation(finding)))}")
    unchecked = not_checked_lines(report)
    if unchecked:
        lines.append(f"::notice title=trainops::{'%0A'.join(map(_data, unchecked))}")
    return "".join(f"{line}\n" for line in lines)


def _data(text: str) -> str:
    """No line break is left, so users' text cannot start a command of its own."""
    return printable(text).replace("%", "%25")


def _property(text: str) -> str:
    return _data(text).replace(":", "%3A").replace(",", "%2C")
