"""Records today's findings, so that only new ones fail."""

from __future__ import annotations

from trainops._documents.writer import dump
from trainops._findings import Finding, UsageError, Waived
from trainops._output.committed import Change, obstacle, stored_bytes
from trainops._output.disk import apply_changes
from trainops._pipeline.run import RunResult
from trainops._pipeline.workspace import Workspace
from trainops._policy.waivers import BASELINE_REASON
from trainops._project.config_schemas import API_VERSION

_PATH = "policies/baseline.yaml"
_HEADER = b"# Written by `trainops validate --write-baseline`. Run that again to drop what has been mended.\n"


def write_baseline(workspace: Workspace, evaluation: RunResult) -> tuple[list[Finding], list[Waived], str, int]:
    """The findings that still stand, those that are now waived, the file, and how many it holds."""
    files = workspace.project.files
    stored = stored_bytes(files, _PATH)
    if obstacle(files, _PATH) if stored is None else b"kind: Baseline" not in stored:
        raise UsageError(f"{_PATH} is not a baseline; move it away")
    # An overlay that cannot be composed has nothing to write, whatever is accepted.
    broken = {destination for destination in evaluation.verdicts if workspace.composed(destination).composition.failed}
    recorded = [finding for finding, reason in evaluation.waived if reason == BASELINE_REASON]
    standing: list[Finding] = []
    for finding in evaluation.findings:
        acceptable = finding.affected and finding.affected[0][:2] not in broken
        (recorded if acceptable else standing).append(finding)
    entries = {(each.position.file, each.rule, each.affected[0].object or "", each.fingerprint) for each in recorded}
    keys = ("file", "rule", "object", "fingerprint")
    listed = [{key: value for key, value in zip(keys, entry, strict=True) if value} for entry in sorted(entries)]
    content = dump({"apiVersion": API_VERSION, "kind": "Baseline"}) + dump({"findings": listed})
    apply_changes(workspace.root, [Change(_PATH, "add")], {_PATH: _HEADER + content.encode()})
    waived = [each for each in evaluation.waived if each.reason != BASELINE_REASON]
    return standing, waived + [Waived(finding, BASELINE_REASON) for finding in recorded], _PATH, len(listed)
