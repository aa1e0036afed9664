"""Everything that one run has to say, with one finding for each cause."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

from trainops._findings import Affected, Finding, NotChecked, Waived

_OUTCOMES = (None, "stuck", "rejected")


class Report(NamedTuple):
    findings: tuple[Finding, ...] = ()
    waived: tuple[Waived, ...] = ()
    not_checked: tuple[NotChecked, ...] = ()

    @property
    def errors(self) -> int:
        return sum(finding.severity == "error" for finding in self.findings)

    def fails(self, strict: bool = False) -> bool:
        return bool(self.findings if strict else self.errors)


def make_report(
    findings: Iterable[Finding], waived: Iterable[Waived] = (), not_checked: Iterable[NotChecked] = ()
) -> Report:
    by_reason: dict[str, list[Finding]] = {}
    for finding, reason in waived:
        by_reason.setdefault(reason, []).append(finding)
    grouped = (Waived(finding, reason) for reason, each in sorted(by_reason.items()) for finding in group(each))
    return Report(group(findings), tuple(grouped), tuple(sorted(set(not_checked))))


def group(findings: Iterable[Finding]) -> tuple[Finding, ...]:
    """Merges the findings that have one cause. The gravest speaks for the rest, and its object comes first."""
    causes: dict[object, list[Finding]] = {}
    for finding in findings:
        causes.setdefault((finding.position, finding.rule, finding.message), []).append(finding)
    merged = []
    for same in causes.values():
        same.sort(key=lambda each: (each.severity != "error", -_OUTCOMES.index(each.outcome), _places(each)))
        affected = dict.fromkeys(place for finding in same for place in finding.affected)
        merged.append(same[0]._replace(affected=tuple(affected)))
    return tuple(sorted(merged, key=lambda each: (each.position, each.rule, each.message)))


def _places(finding: Finding) -> tuple[str, ...]:
    return tuple(part or "" for part in (finding.affected[0] if finding.affected else Affected()))
