"""Under `--base`, a change answers only for the overlays that it touches."""

from __future__ import annotations

from trainops._documents.files import Files, Unreadable
from trainops._findings import Finding, InputError
from trainops._pipeline.run import Request, RunResult, evaluate
from trainops._pipeline.workspace import Workspace, open_workspace
from trainops._project.load import is_platform_file
from trainops._project.model import Destination

_Errors = dict[Destination | None, set[str]]  # fingerprints


def untouched_destinations(workspace: Workspace, now: RunResult, base: Files, jobs: int | None) -> set[Destination]:
    """Of the destinations that fail or are out of date, those that were so at `base`, from the same sources."""
    suspects = [
        destination
        for destination, result in now.overlays.items()
        if (destination in now.held or result.changes) and _are_the_same(result.sources, workspace.project.files, base)
    ]
    if not suspects:
        return set()
    try:
        earlier = open_workspace(workspace.root, base, base)
    except InputError:
        return set()
    known = tuple(destination for destination in suspects if destination in earlier.overlays)
    then = evaluate(earlier, Request(known, jobs=jobs))
    errors_now, errors_then = _errors(now), _errors(then)
    return {
        destination
        for destination in then.overlays
        if errors_now.get(destination, set()) <= errors_then.get(destination, set())
        and _ends_the_same(destination, now, then)
    }


def excused(finding: Finding, untouched: set[Destination]) -> Finding:
    """The finding as a warning, if it is an untouched destination's."""
    if _destination_of(finding) in untouched and not is_platform_file(finding.position.file):
        return finding._replace(severity="warning")
    return finding


def _ends_the_same(destination: Destination, now: RunResult, then: RunResult) -> bool:
    if destination in now.held or destination in then.held:
        return destination in now.held and destination in then.held
    new, old = now.overlays[destination], then.overlays[destination]
    return new.changes == old.changes and new.digest == old.digest


def _destination_of(finding: Finding) -> Destination | None:
    place = finding.affected[0] if finding.affected else None
    if place and place.cluster and place.overlay:
        return Destination(place.cluster, place.overlay)
    return None


def _errors(run: RunResult) -> _Errors:
    errors: _Errors = {}
    for finding in run.findings:
        if finding.severity == "error":
            errors.setdefault(_destination_of(finding), set()).add(finding.fingerprint)
    return errors


def _are_the_same(paths: tuple[str, ...], now: Files, then: Files) -> bool:
    return all(_content(now, path) == _content(then, path) for path in paths)


def _content(files: Files, path: str) -> bytes | None:
    try:
        return files.read(path).replace(b"\r\n", b"\n")
    except Unreadable:
        return None
