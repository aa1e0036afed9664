"""Findings as GitHub Actions annotations: one workflow command a line."""

from __future__ import annotations

from trainops._report.report import Report
from trainops._report.text import explanation, not_checked_lines, printable, totals

_MOST_SHOWN = 10  # of each severity, for a step


def format_annotations(report: Report) -> str:
    lines = []
    for finding in report.findings:
        file, line, column = finding.position
        place = f"file={_property(file)},line={line},col={column},title={_property(finding.rule)}"
        message, *rest = explanation(finding)
        text = [f"{message} (at {finding.position})", *rest]  # the job's log shows none of the properties
        lines.append(f"::{finding.severity} {place}::{'%0A'.join(map(_data, text))}")
    if max(report.errors, len(report.findings) - report.errors) > _MOST_SHOWN:
        hint = f"GitHub shows {_MOST_SHOWN} errors and {_MOST_SHOWN} warnings. The log has all: {totals(report)}."
        lines.append(f"::notice title=trainops::{hint}")
    unchecked = not_checked_lines(report)
    if unchecked:
        lines.append(f"::notice title=trainops::{'%0A'.join(map(_data, unchecked))}")
    return "".join(f"{line}\n" for line in lines)


def _data(text: str) -> str:
    """No line break is left, so users' text cannot start a command of its own."""
    return printable(text).replace("%", "%25")


def _property(text: str) -> str:
    return _data(text).replace(":", "%3A").replace(",", "%2C")
