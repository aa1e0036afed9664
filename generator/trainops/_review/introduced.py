"""Tells the findings that a change introduces from those that the base had, checking as little of the base as it can.

A fault in a shared base reaches every team, and checking them all again would double the run. So among objects that
have the same finding and change in the same way, one is checked at the base and speaks for the rest. But an error is
never excused that way, and neither is anything under other policies. An overlay that the change does not reach is not
checked at the base for its warnings.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable, Iterable, Mapping

from trainops._findings import Affected, Finding, Position
from trainops._k8s.kinds import JOB_KINDS
from trainops._pipeline.index import Summary
from trainops._pipeline.run import Request, RunResult, evaluate
from trainops._pipeline.workspace import Workspace
from trainops._project.model import Destination
from trainops._review.base import Before
from trainops._review.model import OverlayChange


def introduced(
    result: RunResult, changes: Mapping[Destination, OverlayChange], before: Before, jobs: int | None
) -> list[Finding]:
    if not result.findings or before.workspace is None:
        return list(result.findings)
    steady = _steady(result, changes)
    untouched = _untouched(result, changes, before)
    suspects = [finding for finding in result.findings if not _is_old_warning(finding, untouched, result)]
    if not suspects:
        return []
    groups = _alike(suspects, _changed_fields(changes.values()))
    samples = [group[0] for group in groups]
    at_base = _findings_at_base(before.workspace, samples, steady, jobs)
    sampled = set(map(_destination, samples))

    new: list[Finding] = []
    to_look_up: list[Finding] = []
    for sample, group in zip(samples, groups, strict=True):
        to_look_up += [finding for finding in group if _destination(finding) in sampled]
        others = [finding for finding in group if _destination(finding) not in sampled]
        if not at_base[_key(sample)]:
            new += others
        elif sample.severity == "error" or not before.same_platform:
            to_look_up += others
    unchecked = [finding for finding in to_look_up if _destination(finding) not in sampled]
    if unchecked:
        at_base |= _findings_at_base(before.workspace, unchecked, steady, jobs)
    return new + _beyond(at_base, to_look_up)


def _steady(result: RunResult, changes: Mapping[Destination, OverlayChange]) -> dict[Destination, Summary]:
    """The destinations whose objects keep their names, so that the base's need not be composed to know them."""
    return {
        destination: result.summaries[destination]
        for destination in result.overlays
        if destination not in result.held and not (changes[destination].added or changes[destination].removed)
    }


def _untouched(result: RunResult, changes: Mapping[Destination, OverlayChange], before: Before) -> set[Destination]:
    """The destinations that are made of the same files as at the base, and look only into others that are."""
    is_whole_project = result.overlays.keys() == result.summaries.keys()
    if not is_whole_project or not before.same_platform:
        return set()
    # Nothing records who looked for an object that is gone.
    removed = [place for change in changes.values() for place in change.removed]
    if any(place.identity.group_kind not in JOB_KINDS for place in removed):
        return set()
    same = {destination for destination, overlay in result.overlays.items() if before.has_same(overlay.sources)}
    return {
        destination
        for destination in same
        if all(Destination(destination.cluster, name) in same for name in result.overlays[destination].depends_on)
    }


def _is_old_warning(finding: Finding, untouched: set[Destination], result: RunResult) -> bool:
    destination = _destination(finding)
    if finding.severity == "error" or destination not in untouched:
        return False
    return finding.position.file in result.overlays[destination].sources


def _changed_fields(changes: Iterable[OverlayChange]) -> dict[Affected, tuple[str, ...]]:
    """How each object changes: the fields, without their values."""
    fields: dict[Affected, tuple[str, ...]] = {}
    for change in changes:
        for place in change.added:
            fields[place.affected] = ("(added)",)
        for edit in (*change.edits, *change.pod_edits):
            known = fields.get(edit.place.affected, ())
            fields[edit.place.affected] = (*known, *(changed.field for changed in edit.changes))
    return fields


def _alike(findings: Iterable[Finding], changed_fields: Mapping[Affected, tuple[str, ...]]) -> list[list[Finding]]:
    groups: dict[Hashable, list[Finding]] = {}
    for finding in findings:
        cause = (finding.rule, finding.position, finding.message, finding.severity)
        affected = _affected(finding)
        groups.setdefault((cause, affected.cluster, changed_fields.get(affected)), []).append(finding)
    return list(groups.values())


def _findings_at_base(
    workspace: Workspace, findings: Iterable[Finding], steady: Mapping[Destination, Summary], jobs: int | None
) -> Counter[Hashable]:
    """The base's findings, in the destinations that these lie in. One that lies in none may depend on them all."""
    from_loading = set(map(_key, workspace.project.warnings))
    needed = {_destination(finding) for finding in findings if _key(finding) not in from_loading}
    request = Request(jobs=jobs)
    if all(destination.overlay for destination in needed):
        chosen = tuple(destination for destination in workspace.overlays if destination in needed)
        assumed = {
            destination: summary
            for destination, summary in steady.items()
            if destination in workspace.overlays and destination not in needed
        }
        request = Request(chosen, jobs=jobs, assumed=assumed)
    return Counter(map(_key, evaluate(workspace, request).findings))


def _beyond(at_base: Counter[Hashable], findings: Iterable[Finding]) -> list[Finding]:
    """Each finding of the base excuses one like it."""
    left = at_base.copy()
    new = []
    for finding in findings:
        left[_key(finding)] -= 1
        if left[_key(finding)] < 0:
            new.append(finding)
    return new


def _affected(finding: Finding) -> Affected:
    return finding.affected[0] if finding.affected else Affected()


def _destination(finding: Finding) -> Destination:
    affected = _affected(finding)
    return Destination(affected.cluster or "", affected.overlay or "")


def _key(finding: Finding) -> Hashable:
    """A warning that becomes an error is new. A finding whose file was moved is not."""
    affected = _affected(finding)
    if affected.object:
        finding = finding._replace(position=Position(""))
    return affected.cluster, finding.severity, finding.fingerprint
