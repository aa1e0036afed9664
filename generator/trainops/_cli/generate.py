"""Compose every overlay for every cluster, predict its pods, check them, and write the manifests."""

from __future__ import annotations

import argparse
import sys
from collections import Counter
from collections.abc import Iterator

from trainops._cli import options
from trainops._cli.reporting import print_report, progress_line, source_lines, wants_colour
from trainops._findings import UsageError
from trainops._pipeline import reverts
from trainops._pipeline.generate import Generation, generate
from trainops._project.load import find_root
from trainops._report.capacity import capacity_table
from trainops._report.report import Report
from trainops._report.text import printable
from trainops._text import counted, listed

_MOST_LISTED = 20
_DONE = {"add": "added", "update": "updated", "remove": "removed"}
_OUT_OF_DATE = {"add": "missing", "update": "differs", "remove": "stale"}


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "exit status: 0 fine; 1 errors found, or output out of date; 2 could not run"
    parser.add_argument("--check", action="store_true", help="write nothing, and fail on any difference")
    help = "also check each change as an update of this git revision, and do not fail for untouched overlays"
    parser.add_argument("--base", metavar="REF", help=help)
    help = "with --base: the change to this object undoes an edit that the cluster refused (repeatable)"
    parser.add_argument(reverts.FLAG, metavar="[NAMESPACE/]NAME", action="append", default=[], help=help)
    parser.add_argument("--strict", action="store_true", help="warnings fail the run too")
    help = "print only findings, what was not checked, and what makes the run fail"
    parser.add_argument("-q", "--quiet", action="store_true", help=help)
    options.add_selection(parser)
    options.add_format(parser)


def run(arguments: argparse.Namespace) -> int:
    if arguments.accept_revert and arguments.base is None:
        raise UsageError(f"{reverts.FLAG} needs --base; without that, no edit is refused")
    root = find_root(arguments.project)
    with progress_line() as progress:
        result = generate(
            root,
            check=arguments.check,
            base=arguments.base,
            clusters=arguments.cluster,
            overlays=arguments.overlay,
            jobs=arguments.jobs,
            progress=None if arguments.quiet else progress,
            accepted_reverts=arguments.accept_revert,
        )
    _print(result, arguments)
    return int(result.failed or result.report.fails(arguments.strict))


def _print(result: Generation, arguments: argparse.Namespace) -> None:
    outcome = "".join(f"{printable(line)}\n" for line in _outcome(result, arguments))
    root = result.workspace.root
    sources = source_lines(result.workspace.library)
    report = result.report
    if arguments.format == "json":
        print_report(report, "json", sources, root, **result.summary)
        sys.stderr.write(outcome)
    elif arguments.format != "text":
        print_report(_for_ci(result, arguments), arguments.format, sources, root, strict=arguments.strict)
        sys.stderr.write(outcome)
    elif not arguments.quiet:
        print_report(report, "text", sources, root, between="".join(_capacity_tables(result)) + outcome)
    elif report.findings or report.not_checked:
        print_report(report, "text", sources, root, between=outcome)
    else:
        sys.stdout.write(outcome)


def _for_ci(result: Generation, arguments: argparse.Namespace) -> Report:
    """These formats show nothing but findings, and a forge shows only the first of them."""
    findings = result.report.findings
    if arguments.base:
        from trainops._pipeline.new_findings import new_first

        findings = new_first(findings, result.workspace.root, arguments.base, arguments.jobs)
    if arguments.check:
        findings = (*findings, *result.out_of_date)
    return result.report._replace(findings=findings)


def _capacity_tables(result: Generation) -> Iterator[str]:
    for cluster in result.workspace.project.clusters:
        overlays = [
            overlay for destination, overlay in result.run.overlays.items() if destination.cluster == cluster.name
        ]
        if not overlays:
            continue
        usage = [record for overlay in overlays for record in overlay.usage]
        if table := capacity_table(cluster, usage, wants_colour(sys.stdout)):
            yield table.rstrip("\n") + "\n\n"


def _outcome(result: Generation, arguments: argparse.Namespace) -> Iterator[str]:
    check, base, quiet = arguments.check, arguments.base, arguments.quiet
    changes = result.run.changes
    if check or (len(changes) <= _MOST_LISTED and not quiet):
        words = _OUT_OF_DATE if check else _DONE
        yield from (f"{words[change.action]:8} {change.path}" for change in changes)
    held_by_reason: dict[str, list[str]] = {}
    for destination, reason in result.run.held.items():
        held_by_reason.setdefault(reason, []).append(f"{destination}")
    for reason, destinations in held_by_reason.items():
        yield f"not written: {listed(destinations, _MOST_LISTED)} ({reason})"
    if result.untouched:
        yield f"not counted: {listed(map(str, sorted(result.untouched)), _MOST_LISTED)} (as at {base}, and untouched)"
    if not quiet or (check and changes):
        yield from _total(result, check)


def _total(result: Generation, check: bool) -> Iterator[str]:
    run, output = result.run, result.workspace.project.output
    written = [overlay for destination, overlay in run.overlays.items() if destination not in run.held]
    objects = sum(overlay.objects for overlay in written)
    size = f"{counted(objects, 'object')} in {counted(len(written), 'Application')}"
    if check and run.changes:
        yield f"{output}/ is out of date in {counted(len(run.changes), 'file')}: run `trainops generate` and commit"
    elif run.changes:
        counts = Counter(change.action for change in run.changes)
        yield f"{output}/: {size}; files " + ", ".join(f"{_DONE[done]}: {counts[done]:,}" for done in sorted(counts))
    elif written:
        yield f"{output}/: {size}; {'nothing else to change' if run.held else 'up to date'}"
