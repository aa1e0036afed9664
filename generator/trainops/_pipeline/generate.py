"""`generate`, from a folder to its result."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import ExitStack
from typing import NamedTuple

from trainops._documents.paths import Json
from trainops._findings import Finding, Position
from trainops._output.disk import exclusive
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
    evaluation: RunResult
    report: Report
    untouched: set[Destination]  # they fail or are out of date, and the change has no part in that
    failed: bool

    @property
    def out_of_date(self) -> list[Finding]:
        """Under `--check`, the files that fail it."""
        spared = {change for destination in self.untouched for change in self.evaluation.verdicts[destination].changes}
        return [
            Finding("out-of-date", _OUT_OF_DATE[action], "run `trainops generate` and commit", Position(path))
            for path, action in self.evaluation.changes
            if (path, action) not in spared
        ]

    @property
    def summary(self) -> Json:
        """What a JSON report adds to the findings."""
        return {
            "changes": [change._asdict() for change in self.evaluation.changes],
            "held": [
                destination._asdict() | {"reason": reason} for destination, reason in self.evaluation.held.items()
            ],
        }


def generate(
    root: str,
    check: bool = False,
    base: str | None = None,
    clusters: Sequence[str] = (),
    overlays: Sequence[str] = (),
    jobs: int | None = None,
    progress: Progress | None = None,
) -> Generation:
    """Raises InputError for a fault in the platform's files, and UsageError."""
    with ExitStack() as stack:
        stack.enter_context(exclusive(root))
        revision = None
        if base is not None:
            from trainops._documents.git import GitRevision

            revision = GitRevision(root, base)
            stack.callback(revision.close)
        workspace = open_workspace(root, base=revision)
        evaluation = evaluate(
            workspace, Request(select_destinations(workspace, clusters, overlays), not check, jobs, progress)
        )
        findings, untouched = evaluation.findings, set[Destination]()
        if revision is not None and (evaluation.held or (check and evaluation.changes)):
            from trainops._pipeline.untouched_overlays import excused, untouched_pairs

            untouched = untouched_pairs(workspace, evaluation, revision, jobs)
            untouched = untouched if check else untouched & evaluation.held.keys()
            findings = [excused(finding, untouched) for finding in findings]
    report = make_report(findings, evaluation.waived, evaluation.not_checked)
    result = Generation(workspace, evaluation, report, untouched, False)
    is_held = bool(evaluation.held.keys() - untouched)
    return result._replace(failed=report.fails() or is_held or (check and bool(result.out_of_date)))
