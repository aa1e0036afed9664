"""Tells the findings that a change introduces from those that the base had, judging as little of the base as it can."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

from trainops._findings import Affected, Finding, Position
from trainops._pipeline.index import Summary
from trainops._pipeline.run import Request, evaluate
from trainops._pipeline.workspace import Workspace
from trainops._project.model import Destination
from trainops._review.base import Before


def introduced(
    findings: Sequence[Finding],
    changes: Mapping[Affected, object],
    steady: Mapping[Destination, Summary],
    before: Before,
    jobs: int | None,
) -> list[Finding]:
    """`changes` says how each object that differs does so. `steady` has the pairs whose objects keep their names.

    A fault in a shared base reaches every team, and judging them all again would double the run. So among objects
    that have the same finding and change in the same way, one is judged at the base and speaks for the rest. But an
    error is never excused that way, and neither is anything under other policies.
    """
    if not findings or before.workspace is None:
        return list(findings)
    alike: dict[object, list[Finding]] = {}
    for each in findings:
        cause = (each.rule, each.position, each.message, each.severity)
        alike.setdefault((cause, _place(each).cluster, changes.get(_place(each))), []).append(each)
    known = _judged(before.workspace, [same[0] for same in alike.values()], steady, jobs)
    sampled = {_pair(same[0]) for same in alike.values()}
    new, exact = [], []
    for same in alike.values():
        exact += [each for each in same if _pair(each) in sampled]
        others = [each for each in same if _pair(each) not in sampled]
        if not known[_key(same[0])]:
            new += others
        elif same[0].severity == "error" or not before.same_platform:
            exact += others
    if unjudged := [each for each in exact if _pair(each) not in sampled]:
        known |= _judged(before.workspace, unjudged, steady, jobs)
    for finding in exact:
        known[_key(finding)] -= 1
        if known[_key(finding)] < 0:
            new.append(finding)
    return new


def _judged(
    workspace: Workspace, findings: Iterable[Finding], steady: Mapping[Destination, Summary], jobs: int | None
) -> Counter[object]:
    """The base's findings, in the pairs that these lie in. One that lies in no pair may depend on them all."""
    settled = set(map(_key, workspace.project.warnings))
    destinations = {_pair(each) for each in findings if _key(each) not in settled}
    request = Request(jobs=jobs)
    if all(destination.overlay for destination in destinations):
        chosen = tuple(destination for destination in workspace.overlays if destination in destinations)
        assumed = {
            destination: each
            for destination, each in steady.items()
            if destination in workspace.overlays and destination not in destinations
        }
        request = Request(chosen, jobs=jobs, assumed=assumed)
    return Counter(map(_key, evaluate(workspace, request).findings))


def _place(finding: Finding) -> Affected:
    return finding.affected[0] if finding.affected else Affected()


def _pair(finding: Finding) -> Destination:
    return Destination(_place(finding).cluster or "", _place(finding).overlay or "")


def _key(finding: Finding) -> object:
    """A warning that becomes an error is new. A finding whose file was moved is not."""
    placeless = finding._replace(position=Position("")) if _place(finding).object else finding
    return _place(finding).cluster, finding.severity, placeless.fingerprint
