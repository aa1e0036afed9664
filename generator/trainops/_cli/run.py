"""Start the commands of a TrainJob's pods as processes of this machine, on its CPUs and on loopback. They run on the
host, with your rights and your Python, and not in the job's image."""

from __future__ import annotations

import argparse
import gc
import os
import posixpath
import shlex
import sys
import tempfile
import time

from trainops._cli import options
from trainops._cli.reporting import print_aside, source_lines, wants_colour
from trainops._cli.standalone import check_files
from trainops._documents.parsed_files import Library
from trainops._documents.paths import Json
from trainops._documents.writer import dump_all
from trainops._findings import UsageError
from trainops._live.local.host import require_programs
from trainops._live.local.plan import Container, Options, Plan, Stage, plan_run
from trainops._live.local.select_job import from_project, workload_of
from trainops._live.local.supervisor import supervise
from trainops._pipeline.collector import FindingCollector
from trainops._pipeline.workspace import open_workspace
from trainops._project.load import find_root
from trainops._report.report import make_report
from trainops._report.text import paint, printable
from trainops._text import counted


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("paths", nargs="*", metavar="PATH", help="files or folders with the job and its runtime, or -")
    add("--job", metavar="NAME", help="a job of the project, or one among the files")
    add("--cluster", action="append", default=[], metavar="NAME", help="whose releases and runtimes to use")
    add("--overlay", action="append", default=[], metavar="NAME", help="where the job is, if several have its name")
    options.add_releases(parser)
    options.add_feature_gates(parser)
    add("--nodes", type=options.positive, metavar="N", help="nodes (default: the job's)")
    add("--procs", type=options.positive, metavar="N", help="processes a node (default: the job's; 1 for `auto`)")
    add("--timeout", type=options.positive, metavar="SECONDS", help="stop the run after this long")
    help = "set a variable in every container; may be repeated"
    add("--env", type=_variable, action="append", default=[], metavar="NAME=VALUE", help=help)
    help = "use a local folder or file for a path of the containers; may be repeated"
    add("--mount", type=_mount, action="append", default=[], metavar="PATH=DIR", help=help)
    add("--entrypoint", type=shlex.split, default=[], metavar="COMMAND", help="the image's, for a job with no command")
    add("--dry-run", action="store_true", help="print each container's command and variables, and start nothing")
    parser.epilog = "exit status: 0 succeeded; 1 failed; 2 could not run; 124 timed out; 128 + N stopped by signal N"


def _variable(text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not (name and equals):
        raise argparse.ArgumentTypeError(f"write `{text}` as NAME=VALUE")
    return name, value


def _mount(text: str) -> tuple[str, str]:
    path, _, local = text.partition("=")
    if not (path.startswith("/") and path.strip("/") and local):
        raise argparse.ArgumentTypeError(f"write `{text}` as PATH=DIR with the container's path first: /data=./data")
    local = os.path.expanduser(local)
    if not os.path.exists(local):
        raise argparse.ArgumentTypeError(f"`{local}` does not exist; create it first")
    return posixpath.normpath(path), os.path.abspath(local)


def run(arguments: argparse.Namespace) -> int:
    if os.name != "posix":
        raise UsageError("`run` needs Linux or macOS; on Windows, use WSL")
    collector, libraries = _checked_job(arguments)
    workload, obstacles = workload_of(collector, arguments.job)
    if workload is None:
        print_aside(make_report(obstacles), source_lines(*libraries))
        return 1
    chosen = Options(arguments.nodes, arguments.procs, dict(arguments.env), dict(arguments.mount), arguments.entrypoint)
    title = workload.owner.title
    with tempfile.TemporaryDirectory(prefix="trainops-run-", ignore_cleanup_errors=True) as root:
        plan = plan_run(workload, collector.view.find, chosen, root)
        pods = counted(sum(bool(pod) for stage in plan.stages for pod in stage.pods), "pod")
        verb = "would run" if arguments.dry_run else "runs"
        _say(f"{title}: {pods}; each {verb} on this host, with your rights and your Python, and not in its image")
        errors = make_report(finding for finding in collector.findings if finding.affected[0].object == title).errors
        if errors:
            plan.notes.append(f"the job has {counted(errors, 'error')}, which `trainops validate` explains")
        for note in plan.notes:
            _say(f"note: {note}")
        if arguments.dry_run:
            sys.stdout.write(_described(plan))
            return 0
        return _execute(plan, title, chosen.variables, arguments.timeout)


def _checked_job(arguments: argparse.Namespace) -> tuple[FindingCollector, list[Library]]:
    if arguments.paths:
        if arguments.overlay:
            raise UsageError("--overlay is for a job of the project; name no files")
        library, collector, workspace = check_files(arguments)
        return collector, [library, *([workspace.library] if workspace else [])]
    if not arguments.job:
        raise UsageError("name a job of the project with --job, or the files of a job and its runtime")
    if arguments.trainer or arguments.kubernetes:
        raise UsageError("--trainer and --kubernetes go with files; a project has them in clusters/")
    workspace = open_workspace(find_root(arguments.project))
    return from_project(workspace, arguments.job, arguments.cluster, arguments.overlay), [workspace.library]


def _execute(plan: Plan, title: str, overrides: dict[str, str], timeout: int | None) -> int:
    require_programs(plan, overrides)
    plan.volumes.lay_out()
    gc.enable()  # unlike the other commands, this one may run for hours
    colour = wants_colour(sys.stdout)
    started = time.monotonic()

    def show(label: str, line: str) -> None:
        print(paint(f"[{label}]", "dim", colour), line, flush=True)

    ending = supervise(plan, overrides, timeout, show)
    _say(f"{title} {ending.reason} ({time.monotonic() - started:.1f} s)")
    return ending.status


def _described(plan: Plan) -> str:
    def masked(text: str) -> str:
        for secret in sorted(plan.secrets, key=len, reverse=True):
            text = text.replace(secret, "<secret>")
        return text

    def entry(stage: Stage, container: Container) -> Json:
        described: Json = {
            "container": container.label,
            "command": [masked(word) for word in container.command],
            "env": {name: masked(value) for name, value in container.variables.items()},
        }
        if stage.needs:
            described["dependsOn"] = stage.needs
        if container.role != "main":
            described["role"] = container.role
        if container.folder:
            described["workingDir"] = container.folder
        return described

    return dump_all(entry(stage, container) for stage in plan.stages for pod in stage.pods for container in pod)


def _say(line: str) -> None:
    print(printable(line), file=sys.stderr, flush=True)
