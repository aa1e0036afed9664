"""Print the JobSet and other objects that Trainer will create for each TrainJob, as the cluster stores them."""

from __future__ import annotations

import argparse
import sys

from trainops._cli import options
from trainops._cli.reporting import print_aside, source_lines
from trainops._cli.standalone import judge_files
from trainops._documents.writer import dump_all
from trainops._pipeline.render import rendered
from trainops._report.report import make_report


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("paths", nargs="+", metavar="PATH", help="files or folders with jobs and their runtimes, or -")
    options.add_releases(parser)
    options.add_feature_gates(parser)
    help = "take the releases and runtimes from this cluster of the project"
    parser.add_argument("--cluster", action="append", metavar="NAME", help=help)


def run(arguments: argparse.Namespace) -> int:
    library, collector, lender = judge_files(arguments)
    objects, obstacles = rendered(collector)
    libraries = [library, lender.library] if lender else [library]
    print_aside(make_report(obstacles), source_lines(*libraries))
    sys.stdout.write(dump_all(resource.body for resource in objects))
    return int(bool(obstacles))
