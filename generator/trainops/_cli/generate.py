"""Compose every overlay for every cluster, predict its pods, check them, and write the manifests."""

from __future__ import annotations

import argparse
import sys
from collections import Counter
from collections.abc import Iterator

from trainops._cli import options
from trainops._cli.reporting import print_report, progress_line, source_lines, wants_colour
from trainops._pipeline.generate import Generation, generate
from trainops._project.load import find_root
from trainops._report.capacity import capacity_table
from trainops._report.text import printable
from trainops._text import counted, listed

_MOST_LISTED = 20
_DONE = {"add": "added", "update": "updated", "remove": "removed"}
_OUT_OF_DATE = {"add": "missing", "update": "differs", "remove": "stale"}


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--check", action="store_true", help="write nothing, and fail on any difference")
    help = "also judge each change as an update of this git revision, and do not fail for untouched overlays"
    parser.add_argument("--base", metavar="REF", help=help)
    parser.add_argument("--strict", action="store_true", help="warnings fail the run too")
    options.add_selection(parser)
    options.add_format(parser)


def run(arguments: argparse.Namespace) -> int:
    root = find_root(arguments.project)
    with progress_line() as progress:
        result = generate(
            root, arguments.check, arguments.base, arguments.cluster, arguments.overlay, arguments.jobs, progress
        )
    lines = "".join(f"{printable(line)}\n" for line in _outcome(result, arguments.check, arguments.base))
    text = arguments.format == "text"
    report = result.report
    if arguments.check and arguments.format not in ("text", "json"):  # the others show nothing but findings
        report = report._replace(findings=(*report.findings, *result.out_of_date))
    print_report(
        report,
        arguments.format,
        source_lines(result.workspace.library),
        root,
        between="".join(_tables(result)) + lines if text else "",
        **result.summary,
    )
    if not text:
        sys.stderr.write(lines)
    return int(result.failed or result.report.fails(arguments.strict))


def _tables(result: Generation) -> Iterator[str]:
    for cluster in result.workspace.project.clusters:
        verdicts = [
            verdict
            for destination, verdict in result.evaluation.verdicts.items()
            if destination.cluster == cluster.name
        ]
        usage = [record for verdict in verdicts for record in verdict.usage]
        if verdicts and (table := capacity_table(cluster, usage, wants_colour(sys.stdout))):
            yield table.rstrip("\n") + "\n\n"


def _outcome(result: Generation, check: bool, base: str | None) -> Iterator[str]:
    evaluation, output = result.evaluation, result.workspace.project.output
    changes = evaluation.changes
    for path, action in changes if check or len(changes) <= _MOST_LISTED else ():
        yield f"{(_OUT_OF_DATE if check else _DONE)[action]:8} {path}"
    reasons: dict[str, list[str]] = {}
    for destination, reason in evaluation.held.items():
        reasons.setdefault(reason, []).append(f"{destination}")
    for reason, destinations in reasons.items():
        yield f"not written: {listed(destinations, _MOST_LISTED)} ({reason})"
    if result.untouched:
        yield f"not counted: {listed(map(str, sorted(result.untouched)), _MOST_LISTED)} (as at {base}, and untouched)"
    written = [verdict for destination, verdict in evaluation.verdicts.items() if destination not in evaluation.held]
    size = f"{counted(sum(each.objects for each in written), 'object')} in {counted(len(written), 'Application')}"
    if check and changes:
        yield f"{output}/ is out of date in {counted(len(changes), 'file')}: run `trainops generate` and commit"
    elif changes:
        counts = Counter(action for _, action in changes)
        yield f"{output}/: {size}; files " + ", ".join(f"{_DONE[each]}: {counts[each]:,}" for each in sorted(counts))
    elif written:
        yield f"{output}/: {size}; {'nothing else to change' if evaluation.held else 'up to date'}"
