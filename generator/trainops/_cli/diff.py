"""Show what the working tree's sources, composed afresh, change in objects and pods since a git revision; or what
differs between two clusters."""

from __future__ import annotations

import argparse
import sys

from trainops._cli import options
from trainops._cli.reporting import progress_line, source_lines, wants_colour
from trainops._findings import InputError, UsageError
from trainops._pipeline.workspace import open_workspace
from trainops._project.load import find_root
from trainops._report.report import group
from trainops._review.clusters import compare_clusters
from trainops._review.diff import diff
from trainops._review.json_format import review_json
from trainops._review.markdown import failure_markdown, outline_markdown, review_markdown
from trainops._review.text import outline_text, review_text


def configure(parser: argparse.ArgumentParser) -> None:
    against = parser.add_mutually_exclusive_group(required=True)
    against.add_argument("--base", metavar="REF", help="the git revision to compare with; REF... is the merge base")
    against.add_argument("--clusters", nargs=2, metavar=("A", "B"), help="compare these two clusters instead")
    parser.add_argument("--format", choices=("text", "markdown", "json"), default="text", help="default: text")
    options.add_selection(parser)
    parser.set_defaults(findings_to_stdout=True)
    parser.epilog = "exit status: 0 fine; 1 the change introduces errors or refused updates; 2 could not run"


def run(arguments: argparse.Namespace) -> int:
    root = find_root(arguments.project)
    if arguments.clusters:
        return _compare_clusters(root, arguments)
    try:
        with progress_line() as progress:
            review, workspace = diff(
                root, arguments.base, arguments.cluster, arguments.overlay, arguments.jobs, progress
            )
    except InputError as error:
        if arguments.format != "markdown":
            raise
        sys.stdout.write(failure_markdown(group(error.findings)))
        return 1
    if arguments.format == "text":
        sys.stdout.write(review_text(review, source_lines(workspace.library), wants_colour(sys.stdout)))
    elif arguments.format == "json":
        sys.stdout.write(review_json(review))
    else:
        sys.stdout.write(review_markdown(review))
    return int(review.fails)


def _compare_clusters(root: str, arguments: argparse.Namespace) -> int:
    if arguments.cluster:
        raise UsageError("--clusters names both clusters; leave out --cluster")
    workspace = open_workspace(root)
    first, second = arguments.clusters
    comparison = compare_clusters(workspace, first, second, arguments.overlay, arguments.jobs)
    outline = comparison.headline, comparison.lead, comparison.sections()
    if arguments.format == "text":
        sys.stdout.write(outline_text(*outline, source_lines(workspace.library), wants_colour(sys.stdout)))
    elif arguments.format == "json":
        sys.stdout.write(comparison.as_json())
    else:
        sys.stdout.write(outline_markdown(*outline, f"trainops diff --clusters {first} {second}"))
    return int(bool(comparison.failures))
