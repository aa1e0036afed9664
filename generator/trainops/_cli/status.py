"""Show each of the project's jobs on a live cluster: its state, for how long, and why. It only reads the cluster."""

from __future__ import annotations

import argparse
import sys

from trainops._cli.cluster import add_connection
from trainops._cli.reporting import print_aside, source_lines
from trainops._findings import UsageError
from trainops._live.cluster.client import connected
from trainops._live.status.finished import record_finished
from trainops._live.status.formats import status_json, status_lines
from trainops._live.status.jobs import JobStatus, job_status, project_jobs
from trainops._live.status.observe import Observer
from trainops._output.disk import exclusive
from trainops._pipeline.workspace import open_workspace
from trainops._project.load import find_root
from trainops._project.model import Project, finished_file
from trainops._report.report import make_report
from trainops._report.text import not_checked_lines, printable
from trainops._text import counted, listed


def configure(parser: argparse.ArgumentParser) -> None:
    add_connection(parser, required=True)
    help = "its name in the project (default: the context's, or the project's only one)"
    parser.add_argument("--cluster", metavar="NAME", help=help)
    parser.add_argument("--overlay", action="append", default=[], metavar="NAME", help="only this overlay; * matches")
    help = "record the jobs that are complete in clusters/NAME/finished.yaml, so that they are no longer generated"
    parser.add_argument("--write", action="store_true", help=help)
    parser.add_argument("--failed", action="store_true", help="with --write: failed jobs too, whose logs then go")
    parser.add_argument("--format", choices=("text", "json"), default="text", help="default: text")
    parser.epilog = "exit status: 0 whatever the jobs' states; 1 the project has errors; 2 could not run"


def run(arguments: argparse.Namespace) -> int:
    if arguments.failed and not arguments.write:
        raise UsageError("--failed says what --write records; give both")
    root = find_root(arguments.project)
    with exclusive(root):
        workspace = open_workspace(root)
        cluster = _cluster_name(workspace.project, arguments)
        jobs, failures = project_jobs(workspace, cluster, arguments.overlay)
        with connected(arguments.context, arguments.kubeconfig, arguments.request_timeout) as server:
            observer = Observer(server)
            statuses = [job_status(observer, job) for job in jobs]
        recorded = [job for job in statuses if _is_to_record(job, arguments)]
        if recorded:
            record_finished(workspace, cluster, recorded)

    print_aside(make_report(failures), source_lines(workspace.library))
    if arguments.format == "json":
        sys.stdout.write(status_json(cluster, statuses, recorded, observer.not_checked))
        return int(bool(failures))
    print(*status_lines(statuses), *not_checked_lines(make_report([], [], observer.not_checked)), sep="\n")
    if recorded:
        print(
            printable(
                f"recorded {counted(len(recorded), 'job')} in {finished_file(cluster)}: now run `trainops generate`"
            )
        )
    elif arguments.write:
        print("no job to record")
    return int(bool(failures))


def _cluster_name(project: Project, arguments: argparse.Namespace) -> str:
    names = [cluster.name for cluster in project.clusters]
    if arguments.cluster or arguments.context in names:
        return project.cluster_named(arguments.cluster or arguments.context).name
    if len(names) > 1:
        raise UsageError(f"say which cluster `{arguments.context}` is, with --cluster: {listed(names, 10)}")
    return names[0]


def _is_to_record(job: JobStatus, arguments: argparse.Namespace) -> bool:
    states = ("Complete", "Failed") if arguments.failed else ("Complete",)
    return bool(arguments.write) and job.status.state in states
