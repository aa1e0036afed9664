"""The formats that findings can be printed in."""

from __future__ import annotations

import os

from trainops._documents.files import is_within, join
from trainops._findings import Finding
from trainops._report.report import Report

FORMATS = ("text", "json", "sarif", "github", "junit", "markdown")


def format_for_programs(name: str, report: Report, prefix: str = ".", **more: object) -> str:
    """Any format but text. `prefix` is the path of the findings' files within the repository; `more` is for JSON."""
    if name == "json":
        from trainops._report.json_format import format_json

        return format_json(report, **more)
    from trainops._report import github, junit, markdown, sarif

    write = {
        "sarif": sarif.format_sarif,
        "github": github.format_annotations,
        "junit": junit.format_junit,
        "markdown": markdown.format_markdown,
    }[name]
    # A forge knows files from the top of the repository.
    return write(
        report._replace(
            findings=tuple(_moved(finding, prefix) for finding in report.findings),
            waived=tuple(each._replace(finding=_moved(each.finding, prefix)) for each in report.waived),
        )
    )


def _moved(finding: Finding, prefix: str) -> Finding:
    file = finding.position.file
    if file.startswith("<"):  # standard input
        return finding
    # Only a loose file has an absolute path, and then `prefix` is the current folder's.
    inside = join(prefix, os.path.relpath(file).replace(os.sep, "/") if os.path.isabs(file) else file)
    return finding._replace(position=finding.position._replace(file=inside)) if is_within(inside, ".") else finding
