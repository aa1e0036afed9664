"""Print one kustomization, as `kustomize build` does. It only composes, and needs no project."""

from __future__ import annotations

import argparse
import os
import sys

from trainops._cli import options
from trainops._cli.reporting import print_aside, source_lines
from trainops._documents.writer import dump_all
from trainops._pipeline.build import build
from trainops._report.report import make_report

_RESTRICTORS = {"rootonly": True, "none": False}


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", nargs="?", default=os.curdir, metavar="DIR", help="default: the current folder")
    options.add_releases(parser)
    help = "`none` lets a kustomization read files outside its folder (default: rootOnly)"
    parser.add_argument("--load-restrictor", type=_restrictor, choices=_RESTRICTORS, metavar="MODE", help=help)
    help = "hand Helm charts, remote bases and plugins to the kustomize program"
    parser.add_argument("--kustomize-fallback", action="store_true", help=help)


def _restrictor(text: str) -> str:
    return text.removeprefix("LoadRestrictions").lower()


def run(arguments: argparse.Namespace) -> int:
    library, composition = build(
        arguments.folder,
        arguments.kubernetes,
        arguments.trainer,
        restrict_loads=_RESTRICTORS.get(arguments.load_restrictor),
        fallback=arguments.kustomize_fallback,
    )
    report = make_report(composition.findings)
    print_aside(report, source_lines(library))
    if composition.failed or report.errors:
        return 1
    sys.stdout.write(dump_all(resource.body for resource in composition.resources))
    return 0
