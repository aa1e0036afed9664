"""Which pairs keep their previous files, so that what is on disk always fits together."""

from __future__ import annotations

import posixpath
from collections.abc import Iterable, Iterator, Mapping

from trainops._findings import Finding
from trainops._output.committed import Change, objects_in
from trainops._output.names import argocd_file, pair_folder, portable
from trainops._pipeline.check_overlay import ARGOCD_KINDS, OverlayResult
from trainops._pipeline.index import Summary
from trainops._pipeline.workspace import Workspace
from trainops._project.model import Destination

HAS_ERRORS = "it has errors"


def breaking_others(
    findings: Iterable[Finding], verdicts: Mapping[Destination, OverlayResult]
) -> Iterator[Destination]:
    """Pairs whose edit of a runtime or queue is an error for an overlay that uses it.

    That overlay must have no edit of its own. Otherwise a team could stop the platform, and so every other team.
    """
    for finding in findings:
        for cluster, overlay, _, _ in finding.affected if finding.severity == "error" else ():
            user = verdicts.get(Destination(cluster or "", overlay or ""))
            if user is None or user.changes or finding.position.file in user.sources:
                continue
            for supplier in (Destination(cluster or "", name) for name in sorted(user.depends_on)):
                if verdicts[supplier].changes and finding.position.file in verdicts[supplier].sources:
                    yield supplier


def held_destinations(
    workspace: Workspace,
    failing: Iterable[Destination],
    summaries: Mapping[Destination, Summary],
    verdicts: Mapping[Destination, OverlayResult],
) -> dict[Destination, str]:
    """Each with its reason."""
    held = dict.fromkeys(failing, HAS_ERRORS)
    waiting = list(held)
    while waiting:
        cause = waiting.pop()
        stored = workspace.stored.objects(cause).keys()
        arriving = set(summaries[cause].contribution.identities) - stored
        for destination, verdict in verdicts.items():
            if destination in held or destination.cluster != cause.cluster:
                continue
            if cause.overlay in verdict.depends_on:
                held[destination] = f"it depends on {cause.overlay}, which is not written"
            elif verdict.changes and not (
                arriving.isdisjoint(verdict.dropped)
                and stored.isdisjoint(summaries[destination].contribution.identities)
            ):
                held[destination] = f"an object moves between it and {cause.overlay}, which is not written"
            else:
                continue
            waiting.append(destination)
    return dict(sorted(held.items()))


def safe_removals(
    workspace: Workspace, stale: list[Change], held: Iterable[Destination], summaries: Mapping[Destination, Summary]
) -> list[Change]:
    """A renamed overlay that has errors keeps the files of its old name, or its jobs would be pruned."""
    output, files = workspace.project.output, workspace.project.files
    spared: set[str] = set()
    for new in (destination for destination in held if stale and not workspace.stored.objects(destination)):
        above = posixpath.dirname(pair_folder(output, new))
        wanted = set(summaries[new].contribution.identities)
        for path, _ in stale:
            folder = posixpath.dirname(path)
            if posixpath.dirname(folder) == above and (
                summaries[new].failed or any(each.identity in wanted for each in objects_in(files, path))
            ):
                old = Destination(portable(new.cluster), posixpath.basename(folder))
                spared.update((folder, *(argocd_file(output, old, kind) for kind in ARGOCD_KINDS)))
    return [change for change in stale if spared.isdisjoint((change.path, posixpath.dirname(change.path)))]
