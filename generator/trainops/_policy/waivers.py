"""Sets aside the findings that the platform has accepted. Nothing in an overlay can."""

from __future__ import annotations

import time
from collections.abc import Iterable, Iterator

from trainops._documents.patterns import matches
from trainops._findings import Finding, Waived
from trainops._policy.settings import applies
from trainops._project.model import Destination, Policy, PolicyFolder, Waiver

BASELINE_REASON = "in the baseline"
_ONLY_WITH_A_SERVER = "server-"  # only `validate --server` has findings of these rules


class Waivers:
    def __init__(self, folder: PolicyFolder) -> None:
        self._today = time.strftime("%Y-%m-%d", time.gmtime())
        self._baseline = folder.baseline
        self._waivers = [(policy, waiver) for policy in folder.policies for waiver in policy.waivers]
        self._used: set[Waiver] = set()

    def sift(self, findings: Iterable[Finding]) -> tuple[list[Finding], list[Waived]]:
        """Ungrouped findings: those that stand, and those that are waived."""
        standing, waived = [], []
        for finding in findings:
            covering = self._covering(finding)
            self._used.update(covering)
            if covering:
                waived.append(Waived(finding, covering[0].reason))
            elif self._baseline and finding.fingerprint in self._baseline:
                waived.append(Waived(finding, BASELINE_REASON))
            else:
                standing.append(finding)
        return standing, waived

    def stale(self, unchecked: list[Destination]) -> Iterator[Finding]:
        """Waivers to clean up. One that could apply where checks were skipped may still be needed."""
        for policy, waiver in self._waivers:
            if not self._in_force(waiver):
                message = f"this waiver expired on {waiver.expires}, and no longer waives"
                yield Finding("expired-waiver", message, "remove it, or set a later date", waiver.position, "warning")
            elif waiver not in self._used and not _may_be_needed(policy, waiver, unchecked):
                message = f"this waiver matches no `{waiver.rule}` finding"
                yield Finding("unused-waiver", message, "remove it, or correct it", waiver.position, "warning")

    def _covering(self, finding: Finding) -> list[Waiver]:
        return [
            waiver for policy, waiver in self._waivers if self._in_force(waiver) and _covers(policy, waiver, finding)
        ]

    def _in_force(self, waiver: Waiver) -> bool:
        return waiver.expires is None or self._today <= waiver.expires


def _may_be_needed(policy: Policy, waiver: Waiver, unchecked: list[Destination]) -> bool:
    if waiver.rule.startswith(_ONLY_WITH_A_SERVER):
        return True
    return any(_reaches(policy, waiver, destination) for destination in unchecked)


def _reaches(policy: Policy, waiver: Waiver, destination: Destination) -> bool:
    return (
        applies(policy, destination)
        and matches(destination.cluster, waiver.cluster)
        and matches(destination.overlay, waiver.overlay)
    )


def _covers(policy: Policy, waiver: Waiver, finding: Finding) -> bool:
    place = finding.first_affected
    return (
        waiver.rule == finding.rule
        and _reaches(policy, waiver, Destination(place.cluster or "", place.overlay or ""))
        and matches(place.object or "", waiver.object)
        and waiver.policy in (None, finding.policy)
    )
