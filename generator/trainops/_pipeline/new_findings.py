"""Which findings a change brings. A forge shows only the first few, and they must not be another team's old ones."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import closing

from trainops._documents.git import GitRevision
from trainops._findings import Finding, InputError
from trainops._pipeline.run import Request, evaluate
from trainops._pipeline.workspace import open_workspace
from trainops._project.model import Destination


def new_first(findings: Sequence[Finding], root: str, base: str, jobs: int | None) -> tuple[Finding, ...]:
    """The findings that `base` did not have, then the others, each group in its order."""
    if len(findings) < 2:
        return tuple(findings)
    old = _fingerprints_at(base, root, findings, jobs)
    return tuple(sorted(findings, key=lambda finding: finding.fingerprint in old))


def _fingerprints_at(base: str, root: str, findings: Sequence[Finding], jobs: int | None) -> set[str]:
    """Checks only the overlays that have a finding now."""
    places = [finding.first_affected for finding in findings]
    concerned = {Destination(place.cluster or "", place.overlay or "") for place in places}
    with closing(GitRevision(root, base)) as revision:
        try:
            earlier = open_workspace(root, revision, revision)
            destinations = tuple(destination for destination in earlier.overlays if destination in concerned)
            run = evaluate(earlier, Request(destinations, jobs=jobs))
        except InputError:  # there was no project yet, or a broken one
            return set()
    return {finding.fingerprint for finding in run.findings}
