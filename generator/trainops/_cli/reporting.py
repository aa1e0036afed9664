"""Printing: reports, failures and progress."""

from __future__ import annotations

import argparse
import os
import re
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from typing import TextIO

from trainops._documents.files import Unreadable, WorkTree, path_in_repository
from trainops._documents.parsed_files import Library
from trainops._findings import InputError, UsageError
from trainops._report.formats import format_for_programs
from trainops._report.report import Report, make_report
from trainops._report.text import SourceLines, format_findings, format_summary

_QUIET_SECONDS = 0.5


def wants_colour(stream: TextIO) -> bool:
    if os.environ.get("NO_COLOR"):
        return False
    return bool(os.environ.get("FORCE_COLOR")) or (stream.isatty() and os.environ.get("TERM") != "dumb")


def source_lines(*libraries: Library) -> SourceLines:
    """Reads a file's lines from the first library that has it."""

    @cache
    def lines(path: str) -> Sequence[str]:
        for library in libraries:
            try:
                return re.split(r"\r\n|[\n\r\x85\u2028\u2029]", library.text(path))  # as YAML counts them
            except (Unreadable, InputError):
                continue
        return ()

    return lines


def print_report(
    report: Report,
    format: str,
    source: SourceLines,
    root: str = os.curdir,
    between: str = "",
    strict: bool = False,
    **more: object,
) -> None:
    """In text, `between` stands after the findings and before the summary. In JSON, `more` adds keys."""
    if format == "text":
        colour = wants_colour(sys.stdout)
        sys.stdout.write(format_findings(report.findings, source, colour) + between + format_summary(report, colour))
    else:
        sys.stdout.write(format_for_programs(format, report, path_in_repository(root), strict, **more))


def print_aside(report: Report, source: SourceLines) -> None:
    """For a command whose standard output is manifests."""
    sys.stderr.write(format_findings(report.findings, source, wants_colour(sys.stderr)))


def print_failure(error: InputError, arguments: argparse.Namespace) -> None:
    from trainops._project.load import find_root

    try:
        root = find_root(arguments.project)
    except UsageError:
        root = os.curdir
    report = make_report(error.findings)
    source = source_lines(Library(WorkTree(root)), Library(WorkTree(os.curdir, confined=False)))
    if getattr(arguments, "findings_to_stdout", False):
        print_report(report, arguments.format, source, root)
    else:
        print_aside(report, source)


@contextmanager
def progress_line() -> Iterator[Callable[[str, int, int], None] | None]:
    """A counter on a terminal, once a run has taken long enough to wonder about."""
    due = started = time.monotonic() + _QUIET_SECONDS

    def show(phase: str, done: int, total: int) -> None:
        nonlocal due
        now = time.monotonic()
        if now >= due:
            due = now + 0.1
            print(f"\r\x1b[K{phase} {done:,} of {total:,} overlays", end="", file=sys.stderr, flush=True)

    try:
        yield show if sys.stderr.isatty() else None
    finally:
        if due != started:
            print("\r\x1b[K", end="", file=sys.stderr, flush=True)
