"""For commands that take files: checks the paths of the command line against its releases and `--cluster`."""

from __future__ import annotations

import argparse
from collections.abc import Sequence
from typing import TYPE_CHECKING

from trainops._documents.parsed_files import Library
from trainops._findings import UsageError
from trainops._pipeline.collector import FindingCollector
from trainops._pipeline.standalone import StandaloneFiles, check_standalone, load, standalone_cluster

if TYPE_CHECKING:
    from trainops._pipeline.workspace import Workspace
    from trainops._project.model import Cluster


def named_cluster(arguments: argparse.Namespace) -> tuple[Workspace | None, Cluster | None]:
    """The project and cluster that `--cluster` names."""
    if not arguments.cluster:
        return None, None
    if len(arguments.cluster) > 1:
        raise UsageError("files are checked against one cluster; give --cluster once")
    from trainops._pipeline.workspace import open_workspace
    from trainops._project.load import find_root

    workspace = open_workspace(find_root(arguments.project))
    return workspace, workspace.project.cluster_named(arguments.cluster[0])


def check_files(
    arguments: argparse.Namespace, previous: Sequence[str] | None = None
) -> tuple[Library, FindingCollector, Workspace | None]:
    workspace, named = named_cluster(arguments)
    library = Library(StandaloneFiles())
    cluster = standalone_cluster(arguments.kubernetes, arguments.trainer, named, arguments.feature_gates)
    loaded = load(library, arguments.paths, cluster)
    earlier = load(library, previous, cluster) if previous else None
    return library, check_standalone(loaded, cluster, earlier, workspace), workspace
