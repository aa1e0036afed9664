"""`generate`, from a folder to its result."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import AbstractContextManager, closing, nullcontext
from typing import NamedTuple

from trainops._documents.files import Files
from trainops._documents.paths import Json
from trainops._findings import Finding, Position
from trainops._output.disk import exclusive
from trainops._pipeline.hand_edits import hand_edits
from trainops._pipeline.run import Request, RunResult, evaluate, select_destinations
from trainops._pipeline.workers import Progress
from trainops._pipeline.workspace import Workspace, open_workspace
from trainops._project.model import Destination
from trainops._report.report import Report, make_report

_OUT_OF_DATE = {
    "add": "this generated file is missing",
    "update": "this generated file is not what its sources give",
    "remove": "this generated file has no source any more",
}


class Generation(NamedTuple):
    workspace: Workspace
    run: RunResult
    report: Report
    untouched: set[Destination]  # they fail or are out of date, and the change has no part in that
    failed: bool

    @property
    def out_of_date(self) -> list[Finding]:
        """Under `--check`, the files that fail it."""
        spared = {change for destination in self.untouched for change in self.run.overlays[destination].changes}
        return [
            Finding("out-of-date", _OUT_OF_DATE[action], "run `trainops generate` and commit", Position(path))
            for path, action in self.run.changes
            if (path, action) not in spared
        ]

    @property
    def summary(self) -> Json:
        """What a JSON report adds to the findings."""
        return {
            "changes": [change._asdict() for change in self.run.changes],
            "held": [destination._asdict() | {"reason": reason} for destination, reason in self.run.held.items()],
        }


def generate(
    root: str,
    check: bool = False,
    base: str | None = None,
    clusters: Sequence[str] = (),
    overlays: Sequence[str] = (),
    jobs: int | None = None,
    progress: Progress | None = None,
    accepted_reverts: Sequence[str] = (),
) -> Generation:
    """Raises InputError for a fault in the platform's files, and UsageError."""
    with exclusive(root), _revision(root, base) as revision:
        workspace = open_workspace(root, base=revision)
        workspace.accepted_reverts = frozenset(accepted_reverts)
        request = Request(select_destinations(workspace, clusters, overlays), not check, jobs, progress)
        run = evaluate(workspace, request)
        findings = run.findings
        untouched: set[Destination] = set()
        if workspace.base and (run.held or (check and run.changes)):
            from trainops._pipeline.untouched_overlays import excused, untouched_destinations

            untouched = untouched_destinations(workspace, run, workspace.base.files, jobs)
            if not check:
                untouched &= run.held.keys()
            findings = [excused(finding, untouched) for finding in findings]
        is_held = bool(run.held.keys() - untouched)
        if workspace.base and not is_held:
            findings += hand_edits(workspace, workspace.base, run, untouched)
    report = make_report(findings, run.waived, run.not_checked)
    result = Generation(workspace, run, report, untouched, failed=False)
    is_out_of_date = check and bool(result.out_of_date)
    return result._replace(failed=report.fails() or is_held or is_out_of_date)


def _revision(root: str, base: str | None) -> AbstractContextManager[Files | None]:
    if base is None:
        return nullcontext()
    from trainops._documents.git import GitRevision

    return closing(GitRevision(root, base))
