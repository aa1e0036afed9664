"""Files of the output that differ from the base and are not what the sources generate. Argo CD would apply them."""

from __future__ import annotations

from trainops._output.committed import Change, StoredOutput
from trainops._pipeline.hand_edits import unaccounted_changes
from trainops._pipeline.run import RunResult
from trainops._pipeline.workspace import Workspace
from trainops._project.model import Destination
from trainops._review.compare import compare_objects, objects_at
from trainops._review.model import UnaccountedFile


def unaccounted_files(workspace: Workspace, committed: StoredOutput, run: RunResult) -> list[UnaccountedFile]:
    """`committed` is the output as the base has it in Git, and never what its sources would give."""
    changes = unaccounted_changes(workspace, committed, run)
    return [_described(change, workspace.stored, committed) for change in changes]


def _described(change: Change, now: StoredOutput, then: StoredOutput) -> UnaccountedFile:
    old = objects_at(then, [then.moved(change.path, now)])
    new = {found.identity: found.body for found in now.read(change.path)}
    edits = compare_objects(Destination("", ""), old, new, {}).edits
    fields = tuple(field for edit in edits for field in edit.changes)
    return UnaccountedFile(change.path, change.action, fields)
