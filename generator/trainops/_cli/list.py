"""List the project's jobs, runtimes, images or queues. Filters go by what each really uses, so an image that a job
inherits from its runtime counts."""

from __future__ import annotations

import argparse
import json
from collections.abc import Iterator

from trainops._cli import options
from trainops._cli.reporting import print_aside, source_lines
from trainops._documents.paths import Json
from trainops._pipeline.run import inspect_overlays, select_destinations
from trainops._pipeline.workspace import open_workspace
from trainops._project.load import find_root
from trainops._project.model import Destination
from trainops._report.report import make_report
from trainops._report.text import aligned, printable
from trainops._review.listing import TOPICS, Filters, Topic, items_of
from trainops._text import listed

_HEADS = {"gpus": "GPUs", "hourlyCost": "cost/hour", "clusterQueue": "cluster queue"}


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("topic", choices=TOPICS)
    for used in ("runtime", "image", "queue"):
        help = f"only what uses this {used}; * matches, and the flag may be repeated"
        parser.add_argument(f"--{used}", action="append", default=[], metavar="NAME", help=help)
    options.add_selection(parser)
    parser.add_argument("--format", choices=("text", "json"), default="text", help="default: text")
    parser.epilog = "exit status: 0 fine; 1 an overlay could not be composed, and is left out; 2 could not run"


def run(arguments: argparse.Namespace) -> int:
    workspace = open_workspace(find_root(arguments.project))
    topic = TOPICS[arguments.topic]
    selected = set(select_destinations(workspace, arguments.cluster, arguments.overlay) or workspace.overlays)
    overlays = () if topic.is_shared else arguments.overlay
    by_overlay, failures = inspect_overlays(workspace, arguments.cluster, overlays, items_of, arguments.jobs)
    filters = Filters(arguments.runtime, arguments.image, arguments.queue)
    rows = list(topic.rows([item for items in by_overlay for item in items], filters))
    if topic.is_shared:
        rows = [row for row in rows if Destination(row["cluster"], row["overlay"]) in selected]
    print_aside(make_report(failures), source_lines(workspace.library))
    if arguments.format == "json":
        print(json.dumps({"version": 1, arguments.topic: rows}, indent=2))
    elif rows:
        print(*_table(topic, rows), sep="\n")
    else:
        print(f"no {arguments.topic}")
    return int(bool(failures))


def _table(topic: Topic, rows: list[Json]) -> Iterator[str]:
    """A column that says nothing is left out."""
    words, figures = ([key for key in keys if any(row[key] for row in rows)] for keys in (topic.words, topic.figures))
    head = [_HEADS.get(key, key) for key in (*words, *figures)]
    return aligned([head, *([_cell(row[key]) for key in (*words, *figures)] for row in rows)], len(figures))


def _cell(value: object) -> str:
    if value is None or value == []:
        return "-"
    if isinstance(value, float):
        return f"{value:,.2f}"
    if isinstance(value, list):
        return printable(listed(value, 1 if "/" in value[0] else 3))
    return printable(f"{value}")
