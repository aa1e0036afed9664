"""Under `--base`, a change answers only for the pairs that it touches."""

from __future__ import annotations

from trainops._documents.files import Files, Unreadable
from trainops._findings import Finding, InputError
from trainops._pipeline.run import Request, RunResult, evaluate
from trainops._pipeline.workspace import Workspace, open_workspace
from trainops._project.load import is_platform_file
from trainops._project.model import Destination


def untouched_pairs(workspace: Workspace, now: RunResult, base: Files, jobs: int | None) -> set[Destination]:
    """Of the pairs that fail or are out of date, those that were so at `base`, from the same sources."""
    suspects = [
        destination
        for destination, verdict in now.verdicts.items()
        if (destination in now.held or verdict.changes)
        and all(_content(workspace.project.files, path) == _content(base, path) for path in verdict.sources)
    ]
    try:
        earlier = open_workspace(workspace.root, base, base) if suspects else None
    except InputError:
        return set()
    if earlier is None:
        return set()
    then = evaluate(
        earlier, Request(tuple(destination for destination in suspects if destination in earlier.overlays), jobs=jobs)
    )
    errors_now, errors_then = _errors(now), _errors(then)
    return {
        destination
        for destination, verdict in then.verdicts.items()
        if (destination in then.held) == (destination in now.held)
        and errors_now.get(destination, set()) <= errors_then.get(destination, set())
        and (
            destination in now.held
            or (verdict.changes, verdict.digest)
            == (now.verdicts[destination].changes, now.verdicts[destination].digest)
        )
    }


def excused(finding: Finding, untouched: set[Destination]) -> Finding:
    """The finding as a warning, if it is an untouched pair's."""
    spared = _pair_of(finding) in untouched and not is_platform_file(finding.position.file)
    return finding._replace(severity="warning") if spared else finding


def _pair_of(finding: Finding) -> Destination | None:
    place = finding.affected[0] if finding.affected else None
    return Destination(place.cluster, place.overlay) if place and place.cluster and place.overlay else None


def _errors(evaluation: RunResult) -> dict[Destination | None, set[str]]:
    errors: dict[Destination | None, set[str]] = {}
    for finding in evaluation.findings:
        if finding.severity == "error":
            errors.setdefault(_pair_of(finding), set()).add(finding.fingerprint)
    return errors


def _content(files: Files, path: str) -> bytes | None:
    try:
        return files.read(path).replace(b"\r\n", b"\n")
    except Unreadable:
        return None
