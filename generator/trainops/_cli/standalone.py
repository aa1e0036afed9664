"""For commands that take files: the paths, releases and `--cluster` of the command line, judged."""

from __future__ import annotations

import argparse
from collections.abc import Sequence
from typing import TYPE_CHECKING

from trainops._documents.parsed_files import Library
from trainops._findings import UsageError
from trainops._pipeline.collector import FindingCollector
from trainops._pipeline.standalone import LooseFiles, check_standalone, load, loose_cluster
from trainops._text import did_you_mean

if TYPE_CHECKING:
    from trainops._pipeline.workspace import Workspace
    from trainops._project.model import Cluster


def lender_of(arguments: argparse.Namespace) -> tuple[Workspace | None, Cluster | None]:
    """The project and cluster that `--cluster` names."""
    lender, lent = None, None
    if arguments.cluster:
        from trainops._pipeline.workspace import open_workspace
        from trainops._project.load import find_root

        if len(arguments.cluster) > 1:
            raise UsageError("files are checked against one cluster; give --cluster once")
        lender, name = open_workspace(find_root(arguments.project)), arguments.cluster[0]
        if (lent := lender.clusters.get(name)) is None:
            hint = did_you_mean(name, lender.clusters, f"there are: {', '.join(lender.clusters)}")
            raise UsageError(f"no cluster is named `{name}`; {hint}")
    return lender, lent


def judge_files(
    arguments: argparse.Namespace, previous: Sequence[str] | None = None
) -> tuple[Library, FindingCollector, Workspace | None]:
    lender, lent = lender_of(arguments)
    library, cluster = Library(LooseFiles()), loose_cluster(arguments.kubernetes, arguments.trainer, lent)
    loaded = load(library, arguments.paths, cluster)
    earlier = load(library, previous, cluster) if previous else None
    return library, check_standalone(loaded, cluster, earlier, lender), lender
