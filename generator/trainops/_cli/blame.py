"""Show the file and line that set each value of a generated object and of its predicted pods, and what it overrode."""

from __future__ import annotations

import argparse
import sys

from trainops._cli.reporting import wants_colour
from trainops._pipeline.workspace import open_workspace
from trainops._project.load import find_root
from trainops._review.blame import blame
from trainops._review.blame_formats import blame_json, blame_text


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("object", metavar="OBJECT", help="Kind/name, or just the name")
    help = "any part of a path, such as image, env[NCCL_DEBUG] or spec.trainer; * matches (default: every field)"
    parser.add_argument("field", nargs="?", default="", metavar="FIELD", help=help)
    parser.add_argument("-n", "--namespace", default="", metavar="NAME", help="only this namespace")
    for side in ("cluster", "overlay"):
        parser.add_argument(f"--{side}", action="append", default=[], metavar="NAME", help=f"only this {side}")
    parser.add_argument("--format", choices=("text", "json"), default="text", help="default: text")
    parser.set_defaults(findings_to_stdout=True)


def run(arguments: argparse.Namespace) -> int:
    workspace = open_workspace(find_root(arguments.project))
    found = blame(
        workspace, arguments.object, arguments.field, arguments.cluster, arguments.overlay, arguments.namespace
    )
    sys.stdout.write(blame_json(found) if arguments.format == "json" else blame_text(found, wants_colour(sys.stdout)))
    return 0
