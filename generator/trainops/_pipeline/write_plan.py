"""Which pairs keep their previous files, so that what is on disk always fits together."""

from __future__ import annotations

import posixpath
from collections.abc import Iterable, Iterator, Mapping

from trainops._findings import Finding
from trainops._output.committed import Change, objects_in
from trainops._output.names import argocd_file, pair_folder, portable
from trainops._pipeline.check_overlay import ARGOCD_KINDS, Verdict
from trainops._pipeline.index import Summary
from trainops._pipeline.workspace import Workspace
from trainops._project.model import Pair

HAS_ERRORS = "it has errors"


def breaking_others(findings: Iterable[Finding], verdicts: Mapping[Pair, Verdict]) -> Iterator[Pair]:
    """Pairs whose edit of a runtime or queue is an error for an overlay that uses it.

    That overlay must have no edit of its own. Otherwise a team could stop the platform, and so every other team.
    """
    for finding in findings:
        for cluster, overlay, _, _ in finding.affected if finding.severity == "error" else ():
            user = verdicts.get(Pair(cluster or "", overlay or ""))
            if user is None or user.changes or finding.position.file in user.sources:
                continue
            for supplier in (Pair(cluster or "", name) for name in sorted(user.depends_on)):
                if verdicts[supplier].changes and finding.position.file in verdicts[supplier].sources:
                    yield supplier


def held_pairs(
    workspace: Workspace, failing: Iterable[Pair], summaries: Mapping[Pair, Summary], verdicts: Mapping[Pair, Verdict]
) -> dict[Pair, str]:
    """Each with its reason."""
    held = dict.fromkeys(failing, HAS_ERRORS)
    waiting = list(held)
    while waiting:
        cause = waiting.pop()
        stored = workspace.stored.objects(cause).keys()
        arriving = set(summaries[cause].contribution.identities) - stored
        for pair, verdict in verdicts.items():
            if pair in held or pair.cluster != cause.cluster:
                continue
            if cause.overlay in verdict.depends_on:
                held[pair] = f"it depends on {cause.overlay}, which is not written"
            elif verdict.changes and not (
                arriving.isdisjoint(verdict.dropped) and stored.isdisjoint(summaries[pair].contribution.identities)
            ):
                held[pair] = f"an object moves between it and {cause.overlay}, which is not written"
            else:
                continue
            waiting.append(pair)
    return dict(sorted(held.items()))


def safe_removals(
    workspace: Workspace, stale: list[Change], held: Iterable[Pair], summaries: Mapping[Pair, Summary]
) -> list[Change]:
    """A renamed overlay that has errors keeps the files of its old name, or its jobs would be pruned."""
    output, files = workspace.project.output, workspace.project.files
    spared: set[str] = set()
    for new in (pair for pair in held if stale and not workspace.stored.objects(pair)):
        above = posixpath.dirname(pair_folder(output, new))
        wanted = set(summaries[new].contribution.identities)
        for path, _ in stale:
            folder = posixpath.dirname(path)
            if posixpath.dirname(folder) == above and (
                summaries[new].failed or any(each.identity in wanted for each in objects_in(files, path))
            ):
                old = Pair(portable(new.cluster), posixpath.basename(folder))
                spared.update((folder, *(argocd_file(output, old, kind) for kind in ARGOCD_KINDS)))
    return [change for change in stale if spared.isdisjoint((change.path, posixpath.dirname(change.path)))]
