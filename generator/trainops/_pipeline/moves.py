"""Under `--base`, refuses a move between overlays that would cost a run or data."""

from __future__ import annotations

import posixpath

from trainops._documents.resources import Fault, Resource
from trainops._findings import Severity
from trainops._k8s.argocd import COMPARE_OPTIONS, SYNC_OPTIONS, is_skipped
from trainops._k8s.kinds import JOB_KINDS
from trainops._output.argocd.data_guards import CLAIM, NAMESPACE
from trainops._output.committed import StoredOutput
from trainops._output.names import file_stem
from trainops._pipeline.collector import FindingCollector
from trainops._pipeline.removals import Fate, FormerOwner
from trainops._pipeline.workspace import Workspace
from trainops._project.model import Destination

_LOSSES = {
    NAMESPACE: "delete it with all that is in it",
    CLAIM: "delete it with its data",
    **dict.fromkeys(JOB_KINDS, "delete it, and it would then run again from the start"),
}


def check_moves(workspace: Workspace, destination: Destination, collector: FindingCollector) -> None:
    base = workspace.base
    if base is None:
        return
    for current in collector.view.resources:
        if current.group_kind in _LOSSES and not is_skipped(current):
            fault = _move_fault(workspace, base, destination, current)
            if fault:
                collector.add(current, [fault])


def _move_fault(workspace: Workspace, base: StoredOutput, destination: Destination, current: Resource) -> Fault | None:
    if base.has(f"{workspace.folder(destination)}/{file_stem(current.identity)}.yaml"):
        return None
    earlier = base.find(destination, current.identity)
    position = earlier.position() if earlier else None
    if earlier is None or position is None:
        return None
    folder = posixpath.basename(posixpath.dirname(position.file))
    owner = FormerOwner(workspace, base, Destination(destination.cluster, folder))
    fate = owner.fate_of_moved(earlier, destination.overlay)
    if not fate.is_deleted:
        return None
    source = owner.overlay.name if owner.overlay else folder
    if owner.overlay and current.identity in workspace.composed(Destination(destination.cluster, source)).objects:
        return None  # it was copied, which is `duplicate-object`
    message = f"this moves here from overlay `{source}`, whose Application may {_LOSSES[current.group_kind]}"
    severity: Severity | None = None if fate.is_automatic else "warning"
    return Fault(message, _two_commits(source, fate), current, ("metadata", "name"), "unsafe-move", severity=severity)


def _two_commits(source: str, fate: Fate) -> str:
    annotations = f"`{SYNC_OPTIONS}: {fate.guard}` and `{COMPARE_OPTIONS}: IgnoreExtraneous`"
    return f"take two commits: in `{source}`, annotate it {annotations}; once that is synced, move it"
