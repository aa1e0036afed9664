"""Findings as SARIF 2.1.0. Waived ones are left out, since a viewer that ignores suppressions would show them."""

from __future__ import annotations

import json
from urllib.parse import quote

from trainops import __version__
from trainops._documents.paths import Json
from trainops._findings import Finding
from trainops._report.report import Report
from trainops._report.text import explanation, not_checked_lines, printable
from trainops._rules.docs import full_page, summary
from trainops._rules.page import rule_names

# In a message, brackets make a link and braces a placeholder.
_ESCAPES = str.maketrans({"\\": "\\\\", "[": "\\[", "]": "\\]", "{": "{{", "}": "}}"})


def format_sarif(report: Report) -> str:
    rules = sorted({finding.rule for finding in report.findings})
    unchecked = [{"level": "note", "message": _message([line])} for line in not_checked_lines(report)]
    run = {
        "tool": {"driver": {"name": "trainops", "version": __version__, "rules": list(map(_rule, rules))}},
        "invocations": [{"executionSuccessful": True, "toolExecutionNotifications": unchecked}],
        "columnKind": "unicodeCodePoints",
        "results": [_result(finding, rules.index(finding.rule)) for finding in report.findings],
    }
    schema = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/os/schemas/sarif-schema-2.1.0.json"
    return json.dumps({"$schema": schema, "version": "2.1.0", "runs": [run]}, indent=2) + "\n"


def _rule(name: str) -> Json:
    if name not in rule_names():
        return {"id": name}
    return {
        "id": name,
        "shortDescription": _message([summary(name)]),
        "fullDescription": _message([summary(name)]),  # GitHub asks for both
        "help": {"text": f"See `trainops explain {name}`.", "markdown": full_page(name)},
    }


def _result(finding: Finding, rule_index: int) -> Json:
    file, line, column = finding.position
    uri = quote(file, errors="replace")
    if file.startswith("/"):
        uri = f"file://{uri}"
    location = {"artifactLocation": {"uri": uri}, "region": {"startLine": line, "startColumn": column}}
    return {
        "ruleId": finding.rule,
        "ruleIndex": rule_index,
        "level": finding.severity,
        "message": _message(explanation(finding)),
        "locations": [{"physicalLocation": location}],
        "partialFingerprints": {"trainops/v1": finding.fingerprint},
        "properties": {"outcome": finding.outcome, "affected": [place._asdict() for place in finding.affected]},
    }


def _message(lines: list[str]) -> Json:
    return {"text": "\n".join(map(printable, lines)).translate(_ESCAPES)}
