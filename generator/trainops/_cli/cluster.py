"""Work with a live cluster. `cluster import` reads its releases, nodes, queues, quotas, runtimes and CRDs, and writes
or refreshes its files under clusters/. It changes nothing on the cluster."""

from __future__ import annotations

import argparse
import sys

from trainops._cli import options

_REQUEST_SECONDS = 30  # the longest that the server itself waits for a webhook


def add_connection(parser: argparse.ArgumentParser, required: bool) -> None:
    help = "the kubeconfig context to use; the current one is never assumed"
    parser.add_argument("--context", required=required, metavar="NAME", help=help)
    parser.add_argument("--kubeconfig", metavar="PATH", help="default: $KUBECONFIG, or else ~/.kube/config")
    help = f"how long to wait for each answer (default: {_REQUEST_SECONDS})"
    parser.add_argument(
        "--request-timeout", type=options.positive, default=_REQUEST_SECONDS, metavar="SECONDS", help=help
    )


def configure(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(dest="action", required=True)
    importing = actions.add_parser("import", help="write a cluster's facts into clusters/", description=__doc__)
    add_connection(importing, required=True)
    importing.add_argument("--cluster", metavar="NAME", help="its name in the project (default: the context's)")
    importing.add_argument("--check", action="store_true", help="write nothing, and fail if the files are out of date")


def run(arguments: argparse.Namespace) -> int:
    # `validate` imports this module for its flags, and must start fast.
    from trainops._live.cluster.client import connected
    from trainops._live.cluster.import_cluster import find_source, import_cluster
    from trainops._output.disk import apply_changes, exclusive
    from trainops._project.load import find_root
    from trainops._report.text import printable
    from trainops._text import counted

    root = find_root(arguments.project)
    with exclusive(root):
        source = find_source(root, arguments.context, arguments.cluster)
        with connected(arguments.context, arguments.kubeconfig, arguments.request_timeout) as server:
            print(printable(f"reading {server.url}"), file=sys.stderr)
            imported = import_cluster(root, source, server)
        if not arguments.check:
            apply_changes(root, imported.changes, imported.contents)
    for warning in imported.warnings:
        print(printable(f"warning: {warning}"), file=sys.stderr)
    for path, action in sorted(imported.changes):
        verb = f"would {action}" if arguments.check else action
        print(f"{verb} {path}")
    document = imported.document
    facts = [f"{key.title()} {document[key]}" for key in ("kubernetes", "trainer", "kueue") if key in document]
    facts += [counted(len(document.get("nodePools") or ()), "node pool"), counted(imported.entries, "existing object")]
    stale = arguments.check and bool(imported.changes)
    if stale:
        state = "is out of date; import without --check"
    elif imported.changes:
        state = "imported"
    else:
        state = "is up to date"
    print(f"{source.name} {state} ({', '.join(facts)})")
    return int(stale)
