"""The formats that findings can be printed in."""

from __future__ import annotations

import os
from collections.abc import Callable

from trainops._documents.files import is_within, join
from trainops._findings import Finding, Waived
from trainops._report.report import Report

FORMATS = ("text", "json", "sarif", "github", "junit", "markdown")


def format_for_programs(name: str, report: Report, prefix: str = ".", strict: bool = False, **more: object) -> str:
    """Any format but text. `prefix` is the path of the findings' files within the repository; `more` is for JSON."""
    if name == "json":
        from trainops._report.json_format import format_json

        return format_json(report, **more)
    from trainops._report import github, junit, markdown, sarif

    writers: dict[str, Callable[[Report], str]] = {
        "sarif": sarif.format_sarif,
        "github": github.format_annotations,
        "junit": lambda report: junit.format_junit(report, strict),
        "markdown": markdown.format_markdown,
    }
    # A forge knows files from the top of the repository.
    findings = tuple(_from_repository_root(finding, prefix) for finding in report.findings)
    waived = tuple(Waived(_from_repository_root(finding, prefix), reason) for finding, reason in report.waived)
    return writers[name](report._replace(findings=findings, waived=waived))


def _from_repository_root(finding: Finding, prefix: str) -> Finding:
    file = finding.position.file
    if file.startswith("<"):  # standard input
        return finding
    if os.path.isabs(file):  # a standalone file, so `prefix` is the current folder's
        file = os.path.relpath(file).replace(os.sep, "/")
    file = join(prefix, file)
    if not is_within(file, "."):
        return finding
    return finding._replace(position=finding.position._replace(file=file))
