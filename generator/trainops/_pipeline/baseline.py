"""Records today's findings, so that only new ones fail."""

from __future__ import annotations

from typing import NamedTuple

from trainops._documents.files import Files
from trainops._documents.writer import dump
from trainops._findings import Finding, UsageError, Waived
from trainops._output.committed import Change, obstacle, stored_bytes
from trainops._output.disk import apply_changes
from trainops._pipeline.run import RunResult
from trainops._pipeline.workspace import Workspace
from trainops._policy.waivers import BASELINE_REASON
from trainops._project.config_schemas import API_VERSION
from trainops._project.model import Destination

_PATH = "policies/baseline.yaml"
_HEADER = b"# Written by `trainops validate --write-baseline`. Run that again to drop what has been fixed.\n"


class WrittenBaseline(NamedTuple):
    standing: list[Finding]  # what a baseline cannot accept
    waived: list[Waived]
    path: str
    entries: int


def write_baseline(workspace: Workspace, run: RunResult) -> WrittenBaseline:
    _require_free_path(workspace.project.files)
    recorded = [waived.finding for waived in run.waived if waived.reason == BASELINE_REASON]
    standing = []
    for finding in run.findings:
        if _can_accept(finding, run):
            recorded.append(finding)
        else:
            standing.append(finding)
    entries = _entries(recorded)
    content = dump({"apiVersion": API_VERSION, "kind": "Baseline"}) + dump({"findings": entries})
    apply_changes(workspace.root, [Change(_PATH, "add")], {_PATH: _HEADER + content.encode()})
    by_waivers = [waived for waived in run.waived if waived.reason != BASELINE_REASON]
    by_baseline = [Waived(finding, BASELINE_REASON) for finding in recorded]
    return WrittenBaseline(standing, by_waivers + by_baseline, _PATH, len(entries))


def _require_free_path(files: Files) -> None:
    content = stored_bytes(files, _PATH)
    is_taken = obstacle(files, _PATH) is not None if content is None else b"kind: Baseline" not in content
    if is_taken:
        raise UsageError(f"{_PATH} is not a baseline; move it away")


def _can_accept(finding: Finding, run: RunResult) -> bool:
    """An overlay that cannot be composed has nothing to write, whatever is accepted."""
    if not finding.affected:
        return False
    place = finding.affected[0]
    result = run.overlays.get(Destination(place.cluster or "", place.overlay or ""))
    return result is None or result.composed


def _entries(findings: list[Finding]) -> list[dict[str, str]]:
    keys = ("file", "rule", "object", "fingerprint")
    rows = {
        (finding.position.file, finding.rule, finding.affected[0].object or "", finding.fingerprint)
        for finding in findings
    }
    return [{key: value for key, value in zip(keys, row, strict=True) if value} for row in sorted(rows)]
