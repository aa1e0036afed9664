"""The JSON report. Keys may be added; none is ever removed or changed within a version."""

from __future__ import annotations

import json

from trainops._documents.paths import Json
from trainops._findings import Finding
from trainops._report.report import Report


def format_json(report: Report, **more: object) -> str:
    return json.dumps(report_json(report) | more, indent=2) + "\n"


def report_json(report: Report) -> Json:
    return {
        "version": 1,
        "findings": [finding_json(finding) for finding in report.findings],
        "waived": [finding_json(finding) | {"reason": reason} for finding, reason in report.waived],
        "notChecked": [entry._asdict() for entry in report.not_checked],
    }


def finding_json(finding: Finding) -> Json:
    return {
        "rule": finding.rule,
        "severity": finding.severity,
        "outcome": finding.outcome,
        "message": finding.message,
        "help": finding.help,
        "object": finding.affected[0].object if finding.affected else None,
        "field": finding.field,
        **finding.position._asdict(),
        "fingerprint": finding.fingerprint,
        "affected": [place._asdict() for place in finding.affected],
    }
