"""Findings as JUnit XML: an error fails, a warning passes with its text, and what is waived or unchecked is skipped."""

from __future__ import annotations

from html import escape

from trainops._findings import Finding
from trainops._report.report import Report
from trainops._report.text import explanation, not_checked_lines, printable


def format_junit(report: Report, strict: bool = False) -> str:
    """With `strict` a warning fails too, as the run does."""
    cases = [_case(finding, _outcome(finding, strict)) for finding in report.findings]
    failures = len(report.findings) if strict else report.errors
    skipped = [_case(finding, f'<skipped message="waived: {_text(reason)}"/>') for finding, reason in report.waived]
    skipped += [
        f'<testcase classname="trainops" name="{_text(line)}"><skipped/></testcase>'
        for line in not_checked_lines(report)
    ]
    # Some CI servers take a report without a test for a failure.
    cases = (cases or ['<testcase classname="trainops" name="no findings"/>']) + skipped
    counts = f'name="trainops" tests="{len(cases)}" failures="{failures}" errors="0"'
    lines = (
        '<?xml version="1.0" encoding="UTF-8"?>',
        f"<testsuites {counts}>",
        f'  <testsuite {counts} skipped="{len(skipped)}">',
        *(f"    {case}" for case in cases),
        "  </testsuite>",
        "</testsuites>",
    )
    return "".join(f"{line}\n" for line in lines)


def _case(finding: Finding, content: str) -> str:
    """GitLab drops a case that has another's name, so the message is a part of it."""
    file, line, _ = finding.position
    names = f'classname="{_text(finding.rule)}" name="{_text(f"{finding.position}: {finding.message}")}"'
    return f'<testcase {names} file="{_text(file)}" line="{line}">{content}</testcase>'


def _outcome(finding: Finding, strict: bool) -> str:
    details = "\n".join(map(_text, explanation(finding)))
    if finding.severity == "warning" and not strict:
        return f"<system-out>warning: {details}</system-out>"
    return f'<failure type="{_text(finding.rule)}" message="{_text(finding.message)}">{details}</failure>'


def _text(text: str) -> str:
    """XML cannot hold control characters, even escaped."""
    return escape(printable(text))
