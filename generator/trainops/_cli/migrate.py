"""Convert v1 jobs, and manifests for older Trainer releases, to the chosen release. If any has an error, none is."""

from __future__ import annotations

import argparse
import os
import re
import sys
from collections.abc import Iterable

from trainops._cli import options
from trainops._cli.reporting import print_aside, source_lines
from trainops._cli.standalone import named_cluster
from trainops._documents.parsed_files import Library
from trainops._findings import UsageError
from trainops._migrate.files import migrate_files, write_files
from trainops._migrate.objects import Options
from trainops._migrate.texts import Render, plainly
from trainops._pipeline.standalone import Loaded, StandaloneFiles, check_standalone, standalone_cluster
from trainops._report.formats import FORMATS, format_for_programs
from trainops._report.report import make_report


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("paths", nargs="+", metavar="PATH", help="files or folders, or -")
    options.add_releases(parser)
    help = "the Trainer release that the manifests are for (default: as their fields suggest)"
    parser.add_argument("--from", dest="source", type=options.version, metavar="V", help=help)
    help = "take the releases and runtimes from this cluster of the project"
    parser.add_argument("--cluster", action="append", metavar="NAME", help=help)
    parser.add_argument("--runtime", metavar="NAME", help="put v1 jobs on this runtime, instead of one of their own")
    parser.add_argument("--accept-loss", action="store_true", help="convert a job even if what it runs would change")
    parser.add_argument("--write", action="store_true", help="edit the files in place, keeping their comments")
    help = "how findings are printed, on standard error (default: text)"
    parser.add_argument("--format", choices=FORMATS, default="text", help=help)


def run(arguments: argparse.Namespace) -> int:
    files = StandaloneFiles()
    library, paths = Library(files), [files.name(path) for path in arguments.paths]
    render = _for_writing(paths) if arguments.write else plainly
    workspace, lent = named_cluster(arguments)
    cluster = standalone_cluster(arguments.kubernetes, arguments.trainer, lent)
    if arguments.source and arguments.source > cluster.trainer:
        raise UsageError(f"manifests migrate only forwards, and --from is later than Trainer {cluster.trainer}")
    target = check_standalone(Loaded([], [], []), cluster, None, workspace).view.target
    chosen = Options(arguments.source, arguments.runtime, arguments.accept_loss)
    outcome = migrate_files(library, paths, target, chosen, render)
    report = make_report(outcome.findings, not_checked=outcome.not_checked)
    if not (outcome.texts or report.findings or report.not_checked):
        raise UsageError(f"there is no Kubernetes object in {', '.join(arguments.paths)}; check the path")
    source = source_lines(library, *([workspace.library] if workspace else []))
    if arguments.write:
        write_files({path: outcome.texts[path] for path in outcome.changed})
    else:
        sys.stdout.write(_joined(outcome.texts.values()))
    if arguments.format != "text":
        sys.stderr.write(format_for_programs(arguments.format, report, os.curdir))
        return int(report.fails())
    print_aside(report, source)
    lines = [f"not checked: {what} ({why})" for what, why in report.not_checked]
    if report.fails():
        lines.append("nothing was migrated, because of these errors")
    elif not outcome.changed:
        lines.append("nothing to migrate")
    elif arguments.write:
        lines += [f"migrated {path}" for path in outcome.changed]
    sys.stderr.write("".join(f"{line}\n" for line in lines))
    return int(report.fails())


def _for_writing(paths: list[str]) -> Render:
    for path in paths:
        if not (os.path.isfile(path) or os.path.isdir(path)):
            raise UsageError(f"--write edits files, and {path} is not one; leave the flag out")
    try:
        from trainops._migrate.commented import with_comments
    except ImportError:
        raise UsageError("--write needs ruamel.yaml to keep comments: pip install 'trainops[migrate]'") from None
    return with_comments


def _joined(texts: Iterable[str]) -> str:
    out = ""
    for text in texts:
        if out and not re.match(r"---\s", text):
            out += "---\n"
        out += text.removesuffix("\n") + "\n"
    return out
