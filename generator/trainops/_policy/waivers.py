"""Sets aside the findings that the platform has accepted. Nothing in an overlay can."""

from __future__ import annotations

import time
from collections.abc import Iterable, Iterator

from trainops._documents.patterns import matches
from trainops._findings import Affected, Finding, Waived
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
            covering = [
                waiver
                for policy, waiver in self._waivers
                if self._in_force(waiver) and _covers(policy, waiver, finding)
            ]
            self._used.update(covering)
            if covering:
                waived.append(Waived(finding, covering[0].reason))
            elif self._baseline and finding.fingerprint in self._baseline:
                waived.append(Waived(finding, BASELINE_REASON))
            else:
                standing.append(finding)
        return standing, waived

    def stale(self, unchecked: list[Destination]) -> Iterator[Finding]:
        """Waivers to clean up. One that could apply to a pair that was not fully checked may still be needed."""
        for policy, waiver in self._waivers:
            if not self._in_force(waiver):
                message = f"this waiver expired on {waiver.expires}, and no longer waives"
                yield Finding("expired-waiver", message, "remove it, or set a later date", waiver.position, "warning")
            elif waiver.rule.startswith(_ONLY_WITH_A_SERVER):
                continue
            elif waiver not in self._used and not any(
                _reaches(policy, waiver, destination) for destination in unchecked
            ):
                message = f"this waiver matches no `{waiver.rule}` finding"
                yield Finding("unused-waiver", message, "remove it, or correct it", waiver.position, "warning")

    def _in_force(self, waiver: Waiver) -> bool:
        return waiver.expires is None or self._today <= waiver.expires


def _reaches(policy: Policy, waiver: Waiver, destination: Destination) -> bool:
    return (
        applies(policy, destination)
        and matches(destination.cluster, waiver.cluster)
        and matches(destination.overlay, waiver.overlay)
    )


def _covers(policy: Policy, waiver: Waiver, finding: Finding) -> bool:
    cluster, overlay, _, title = finding.affected[0] if finding.affected else Affected()
    return (
        waiver.rule == finding.rule
        and _reaches(policy, waiver, Destination(cluster or "", overlay or ""))
        and matches(title or "", waiver.object)
        and (waiver.policy is None or finding.message.startswith(f"`{waiver.policy}`"))
    )
