"""Everything that one run has to say, with one finding for each cause."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

from trainops._findings import Affected, Finding, NotChecked, Position, Waived

_OUTCOMES = ("rejected", "stuck", None)  # the gravest first


class Report(NamedTuple):
    findings: tuple[Finding, ...] = ()
    waived: tuple[Waived, ...] = ()
    not_checked: tuple[NotChecked, ...] = ()

    @property
    def errors(self) -> int:
        return sum(finding.severity == "error" for finding in self.findings)

    def fails(self, strict: bool = False) -> bool:
        if strict:
            return bool(self.findings)
        return self.errors > 0


def make_report(
    findings: Iterable[Finding], waived: Iterable[Waived] = (), not_checked: Iterable[NotChecked] = ()
) -> Report:
    by_reason: dict[str, list[Finding]] = {}
    for finding, reason in waived:
        by_reason.setdefault(reason, []).append(finding)
    grouped = [Waived(finding, reason) for reason in sorted(by_reason) for finding in group(by_reason[reason])]
    return Report(group(findings), tuple(grouped), tuple(sorted(set(not_checked))))


def group(findings: Iterable[Finding]) -> tuple[Finding, ...]:
    """Merges the findings that have one cause. The gravest speaks for the rest, and its object comes first."""
    causes: dict[object, list[Finding]] = {}
    for finding in findings:
        causes.setdefault(_cause(finding), []).append(finding)
    merged = []
    for same in causes.values():
        same.sort(key=_gravest_first)
        affected = dict.fromkeys(place for finding in same for place in finding.affected)
        merged.append(same[0]._replace(affected=tuple(affected)))
    return tuple(sorted(merged, key=_cause))


def _cause(finding: Finding) -> tuple[Position, str, str]:
    return finding.position, finding.rule, finding.message


def _gravest_first(finding: Finding) -> tuple[bool, int, list[str]]:
    place = finding.affected[0] if finding.affected else Affected()
    return finding.severity != "error", _OUTCOMES.index(finding.outcome), [part or "" for part in place]
