"""Print the JobSet and other objects that Trainer will create for each TrainJob, as the cluster stores them. Without a
path, these are the project's jobs as they are deployed."""

from __future__ import annotations

import argparse
import os
import sys
from functools import partial

from trainops._cli import options
from trainops._cli.reporting import print_aside, source_lines
from trainops._cli.standalone import check_files, named_cluster
from trainops._documents.writer import dump_all
from trainops._findings import UsageError
from trainops._pipeline.render import bodies_of, built_jobs, render_overlay, unknown_project_job
from trainops._report.report import make_report


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("paths", nargs="*", metavar="PATH", help="files or folders with jobs and their runtimes, or -")
    parser.add_argument("--job", metavar="NAME", help="only this job; * matches")
    help = "print a Pod for each set of pods instead, as the API server would see it"
    parser.add_argument("--pods", action="store_true", help=help)
    options.add_releases(parser)
    options.add_feature_gates(parser)
    help = "only this cluster of the project; for paths, take its releases and runtimes"
    parser.add_argument("--cluster", action="append", metavar="NAME", help=help)
    parser.add_argument("--overlay", action="append", default=[], metavar="NAME", help="only this overlay; * matches")


def run(arguments: argparse.Namespace) -> int:
    names_releases = arguments.trainer or arguments.kubernetes or arguments.feature_gates is not None
    if not arguments.paths:
        if names_releases:
            raise UsageError("a project's clusters name their own releases and gates; those flags are for paths")
        return _render_project(arguments, arguments.overlay)
    if arguments.overlay:
        raise UsageError("--overlay chooses among the project's overlays; leave out the paths")
    if not names_releases and (overlays := _overlays_at_paths(arguments)):
        return _render_project(arguments, overlays)
    return _render_files(arguments)


def _overlays_at_paths(arguments: argparse.Namespace) -> list[str]:
    """If every path is an overlay of `--cluster`, their names: the cluster has a say in what they deploy."""
    workspace, cluster = named_cluster(arguments)
    if workspace is None or cluster is None:
        return []
    names = {os.path.realpath(os.path.join(workspace.root, overlay.path)): overlay.name for overlay in cluster.overlays}
    paths = list(map(os.path.realpath, arguments.paths))
    return [names[path] for path in paths] if names.keys() >= set(paths) else []


def _render_files(arguments: argparse.Namespace) -> int:
    library, collector, workspace = check_files(arguments)
    workloads, obstacles = built_jobs(collector, arguments.job, any_kind=arguments.pods)
    libraries = [library, workspace.library] if workspace else [library]
    print_aside(make_report(obstacles), source_lines(*libraries))
    bodies = [body for workload in workloads for body in bodies_of(collector.view, workload, arguments.pods)]
    sys.stdout.write(dump_all(bodies))
    return int(bool(obstacles))


def _render_project(arguments: argparse.Namespace, overlays: list[str]) -> int:
    from trainops._pipeline.run import inspect_overlays
    from trainops._pipeline.workspace import open_workspace
    from trainops._project.load import find_root

    workspace = open_workspace(find_root(arguments.project))
    render = partial(render_overlay, arguments.job, arguments.pods)
    rendered, obstacles = inspect_overlays(workspace, arguments.cluster or (), overlays, render, jobs=None)
    obstacles += [finding for overlay in rendered for finding in overlay.obstacles]
    parts = [f"# {overlay.destination}\n{dump_all(overlay.bodies)}" for overlay in rendered if overlay.bodies]
    if arguments.job and not (parts or obstacles):
        names = [name for overlay in rendered for name in overlay.names]
        raise unknown_project_job(workspace, arguments.job, names)
    print_aside(make_report(obstacles), source_lines(workspace.library))
    sys.stdout.write("---\n".join(parts))
    return int(bool(obstacles))
