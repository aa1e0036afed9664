"""Kueue's quota: what a ClusterQueue has, and the most that it could borrow."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

from trainops._documents.paths import list_at
from trainops._documents.resources import Resource
from trainops._k8s.kinds import KUEUE
from trainops._k8s.quantities import nanos
from trainops._predict.apiserver.pod_demand import all_in_view
from trainops._predict.model.cluster_view import ClusterView


class FlavorResource(NamedTuple):
    flavor: str
    resource: str


class Quota(NamedTuple):
    nominal: int = 0
    borrowing_limit: int | None = None
    lending_limit: int | None = None

    def kept(self, subtree: int) -> int:
        """What is never lent to the cohort above."""
        if self.lending_limit is None:
            return 0
        return max(0, subtree - self.lending_limit)

    def reach(self, subtree: int, parents_reach: int) -> int:
        most = self.kept(subtree) + parents_reach
        if self.borrowing_limit is None:
            return most
        return min(most, subtree + self.borrowing_limit)


NO_QUOTA = Quota()
Quotas = dict[FlavorResource, Quota]


def quotas_of(holder: Resource) -> Quotas:
    """Of a ClusterQueue or a Cohort."""
    quotas = {}
    for group in list_at(holder.spec, "resourceGroups"):
        for flavor in list_at(group, "flavors"):
            for entry in list_at(flavor, "resources"):
                quotas[FlavorResource(flavor.get("name"), entry.get("name"))] = Quota(
                    nominal=nanos(entry.get("nominalQuota")),
                    borrowing_limit=_limit(entry.get("borrowingLimit")),
                    lending_limit=_limit(entry.get("lendingLimit")),
                )
    return quotas


def _limit(value: object) -> int | None:
    return None if value is None else nanos(value)


def parent_field(holder: Resource) -> str | None:
    """The field that names the cohort above. v1beta1 calls it `cohort`."""
    return next((field for field in ("cohortName", "cohort", "parentName") if holder.spec.get(field)), None)


def parent_of(holder: Resource) -> str | None:
    return holder.spec.get(parent_field(holder) or "")


class Cohorts:
    """The trees of one cluster, summed once. A cohort exists as soon as something names it."""

    def __init__(self, queues: Iterable[Resource], cohorts: Iterable[Resource]) -> None:
        described = {cohort.name: cohort for cohort in cohorts}
        self._parents = {name: parent_of(cohort) for name, cohort in described.items()}
        self._own = {name: quotas_of(cohort) for name, cohort in described.items()}
        self._subtrees = {name: _nominal(own) for name, own in self._own.items()}
        for queue in queues:
            if parent := parent_of(queue):
                own = quotas_of(queue)
                self._lend(parent, own, _nominal(own))
        children_first = sorted(described, key=lambda name: -len(self._ancestry(name)))
        for name in children_first:
            if parent := self._parents[name]:
                self._lend(parent, self._own[name], self._subtrees[name])

    def reach(self, cohort: str, key: FlavorResource, quota: Quota) -> int:
        """The most that a queue with this quota can hold in `cohort`, when all the others are idle."""
        root, *below = reversed(self._ancestry(cohort))
        most = self._subtrees.get(root, {}).get(key, 0)
        for name in below:
            most = self._own[name].get(key, NO_QUOTA).reach(self._subtrees[name].get(key, 0), most)
        return quota.reach(quota.nominal, most)

    def _lend(self, parent: str, own: Quotas, subtree: dict[FlavorResource, int]) -> None:
        pooled = self._subtrees.setdefault(parent, {})
        for key, amount in list(subtree.items()):
            pooled[key] = pooled.get(key, 0) + amount - own.get(key, NO_QUOTA).kept(amount)

    def _ancestry(self, cohort: str) -> list[str]:
        """A cohort and those above it. A cycle, which makes its queues inactive, is walked once."""
        names = [cohort]
        parent = self._parents.get(cohort)
        while parent and parent not in names:
            names.append(parent)
            parent = self._parents.get(parent)
        return names


def _nominal(quotas: Quotas) -> dict[FlavorResource, int]:
    return {key: quota.nominal for key, quota in quotas.items()}


def cohorts_of(view: ClusterView) -> Cohorts | None:
    """None unless every queue that could lend is in view.

    This reads every overlay that has a queue, so ask only for a job that its own queue's quota does not hold.
    """

    def summed() -> Cohorts | None:
        if not all(all_in_view(view, KUEUE, kind) for kind in ("ClusterQueue", "Cohort")):
            return None
        return Cohorts(view.all(KUEUE, "ClusterQueue"), view.all(KUEUE, "Cohort"))

    return view.inventory.remember(Cohorts, summed)
