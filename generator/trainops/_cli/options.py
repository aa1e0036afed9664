"""Flags that several commands share."""

from __future__ import annotations

import argparse

from trainops._k8s.feature_gates import gates_turned_on, parse_gates
from trainops._k8s.versions import Version, parse_version
from trainops._report.formats import FORMATS


def version(text: str) -> Version:
    parsed = parse_version(text)
    if parsed is None:
        raise argparse.ArgumentTypeError(f"`{text}` is not a release; write it as 2.3 or v1.34.3")
    return parsed


def positive(text: str) -> int:
    if not (text.isascii() and text.isdigit() and int(text) > 0):
        raise argparse.ArgumentTypeError(f"`{text}` is not a whole number above zero")
    return int(text)


def add_releases(parser: argparse.ArgumentParser) -> None:
    for product, default in (("Trainer", "the newest that is recorded"), ("Kubernetes", "the newest known")):
        help = f"the {product} release (default: {default})"
        parser.add_argument(f"--{product.lower()}", type=version, metavar="V", help=help)


def gates(text: str) -> frozenset[str]:
    """`A,B`, or as Trainer's own flag has it, `A=true,B=false`."""
    try:
        return gates_turned_on(parse_gates(text))
    except ValueError as error:
        raise argparse.ArgumentTypeError(f"{error}") from None


def add_feature_gates(parser: argparse.ArgumentParser) -> None:
    help = "Trainer's feature gates that are on (default: none, or those of --cluster)"
    parser.add_argument("--feature-gates", type=gates, metavar="A,B", help=help)


def add_format(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--format", choices=FORMATS, default="text", help="how findings are printed (default: text)")
    parser.set_defaults(findings_to_stdout=True)


def add_selection(parser: argparse.ArgumentParser) -> None:
    for side in ("cluster", "overlay"):
        help = f"only this {side}; * matches, and the flag may be repeated"
        parser.add_argument(f"--{side}", action="append", default=[], metavar="NAME", help=help)
    parser.add_argument("-j", "--jobs", type=positive, metavar="N", help="processes to use (default: one a core)")
