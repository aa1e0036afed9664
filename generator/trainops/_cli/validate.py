"""Check the project, or else the files named, and write nothing. A folder that holds a kustomization is built first."""

from __future__ import annotations

import argparse
import os
import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING

from trainops._cli import options
from trainops._cli.cluster import add_connection
from trainops._cli.reporting import print_report, progress_line, source_lines
from trainops._documents.parsed_files import Library
from trainops._findings import Finding, UsageError
from trainops._report.report import Report, make_report
from trainops._text import counted

if TYPE_CHECKING:
    from trainops._live.cluster.dry_run import Batch
    from trainops._pipeline.run import RunResult
    from trainops._pipeline.workspace import Workspace


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("paths", nargs="*", metavar="PATH", help="files or folders, or - (default: the project)")
    options.add_releases(parser)
    options.add_feature_gates(parser)
    help = "what is on the cluster now: the files are checked as updates of it"
    parser.add_argument("--previous", action="append", metavar="PATH", help=help)
    help = "also check the files in git that hold these jobs' runtimes, or these runtimes' jobs"
    parser.add_argument("--with-related", action="store_true", help=help)
    parser.add_argument("--strict", action="store_true", help="warnings fail the run too")
    help = "record the project's findings in policies/baseline.yaml, so that only new ones fail"
    parser.add_argument("--write-baseline", action="store_true", help=help)
    help = "also have the API server of --context check every object, Job and Pod, by dry run"
    parser.add_argument("--server", action="store_true", help=help)
    add_connection(parser, required=False)
    options.add_selection(parser)
    options.add_format(parser)
    parser.epilog = f"With files, --cluster checks them against that cluster's objects and policy. {parser.epilog}"


def run(arguments: argparse.Namespace) -> int:
    if arguments.server and not arguments.context:
        raise UsageError("--server needs --context NAME: the current context is never assumed")
    if not arguments.server and (arguments.context or arguments.kubeconfig):
        flag = "--context" if arguments.context else "--kubeconfig"
        raise UsageError(f"{flag} goes with --server; add that")
    if arguments.server and arguments.write_baseline:
        raise UsageError("--write-baseline records what is found without a cluster; leave out --server")
    report = _files(arguments) if arguments.paths else _project(arguments)
    return int(report.fails(arguments.strict))


def _project(arguments: argparse.Namespace) -> Report:
    from trainops._pipeline.run import Request, evaluate, select_destinations
    from trainops._pipeline.workspace import open_workspace
    from trainops._project.load import find_root

    for flag in ("trainer", "kubernetes"):
        if getattr(arguments, flag):
            raise UsageError(f"--{flag} goes with files to check; a project has it in clusters/")
    if arguments.feature_gates is not None:
        raise UsageError("--feature-gates goes with files to check; a cluster's file has `trainerFeatureGates`")
    if arguments.previous:
        raise UsageError("--previous goes with files to check; use `generate --check --base REF`")
    workspace = open_workspace(find_root(arguments.project))
    destinations = select_destinations(workspace, arguments.cluster, arguments.overlay)
    if arguments.write_baseline and destinations is not None:
        raise UsageError("--write-baseline records the whole project; leave out --cluster and --overlay")
    workspace.lenient |= arguments.write_baseline
    if arguments.server:
        evaluation = _with_server(arguments, workspace)
    else:
        with progress_line() as progress:
            evaluation = evaluate(workspace, Request(destinations, jobs=arguments.jobs, progress=progress))
    findings, waived = evaluation.findings, evaluation.waived
    if arguments.write_baseline:
        from trainops._pipeline.baseline import write_baseline

        findings, waived, path, count = write_baseline(workspace, evaluation)
        print(f"{path}: recorded {counted(count, 'finding')}", file=sys.stderr)
    report = make_report(findings, waived, evaluation.not_checked)
    print_report(report, arguments.format, source_lines(workspace.library), workspace.root, strict=arguments.strict)
    return report


def _files(arguments: argparse.Namespace) -> Report:
    from trainops._cli.standalone import check_files

    if arguments.overlay:
        raise UsageError("--overlay is for a project; name no files")
    if arguments.write_baseline:
        raise UsageError("--write-baseline is for a project; name no files")
    if arguments.with_related:
        from trainops._pipeline.related_files import related_files

        arguments.paths += related_files(arguments.paths)
    library, collector, workspace = check_files(arguments, arguments.previous)
    if arguments.server:
        from trainops._live.cluster.dry_run import Batch

        _ask_server(arguments, [Batch(collector, collector.view.resources, collector.workloads)], collector.findings)
    libraries: list[Library] = [library]
    report = make_report(collector.findings, (), collector.not_checked)
    if workspace:
        from trainops._policy.waivers import Waivers

        report = make_report(*Waivers(workspace.project.policy).sift(collector.findings), collector.not_checked)
        libraries.append(workspace.library)
    print_report(report, arguments.format, source_lines(*libraries), os.curdir, strict=arguments.strict)
    return report


def _with_server(arguments: argparse.Namespace, workspace: Workspace) -> RunResult:
    from trainops._live.cluster.dry_run import batch_of, cluster_for, whole
    from trainops._pipeline.run import Request, evaluate, select_destinations
    from trainops._policy.waivers import Waivers

    cluster = cluster_for(workspace, arguments.context, arguments.cluster)
    destinations = select_destinations(workspace, [cluster], arguments.overlay)
    with progress_line() as progress:
        evaluation = evaluate(workspace, Request(destinations, jobs=1, progress=progress, inspect=whole))
    batches = [batch_of(verdict.inspected) for verdict in evaluation.overlays.values()]
    _ask_server(arguments, batches, evaluation.findings)
    standing, waived = Waivers(workspace.project.policy).sift(
        finding for batch in batches for finding in batch.collector.findings
    )
    return evaluation._replace(
        findings=evaluation.findings + standing,
        waived=evaluation.waived + waived,
        not_checked=evaluation.not_checked.union(*(batch.collector.not_checked for batch in batches)),
    )


def _ask_server(arguments: argparse.Namespace, batches: Sequence[Batch], known: Sequence[Finding]) -> None:
    from trainops._live.cluster.client import connected
    from trainops._live.cluster.dry_run import ask

    with connected(arguments.context, arguments.kubeconfig, arguments.request_timeout) as server:
        accepted, refused, undecided = ask(server, batches, known)
    print(
        f"dry run on {server.url}: {accepted:,} accepted, {refused:,} refused, {undecided:,} undecided", file=sys.stderr
    )
