"""Kueue's quota: what a ClusterQueue has, and the most that it could borrow."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple
from weakref import WeakKeyDictionary

from trainops._documents.paths import list_at
from trainops._documents.resources import Resource
from trainops._k8s.kinds import KUEUE
from trainops._k8s.quantities import nanos
from trainops._predict.apiserver.pod_demand import all_in_view
from trainops._predict.model.cluster_view import ClusterView
from trainops._predict.model.inventory import Inventory

Key = tuple[str, str]  # a flavor and a resource


class Quota(NamedTuple):
    nominal: int = 0
    borrowing_limit: int | None = None
    lending_limit: int | None = None

    def kept(self, subtree: int) -> int:
        """What is never lent to the cohort above."""
        return 0 if self.lending_limit is None else max(0, subtree - self.lending_limit)

    def reach(self, subtree: int, parents_reach: int) -> int:
        most = self.kept(subtree) + parents_reach
        return most if self.borrowing_limit is None else min(most, subtree + self.borrowing_limit)


def quotas_of(holder: Resource) -> dict[Key, Quota]:
    """Of a ClusterQueue or a Cohort."""
    return {
        (flavor.get("name"), entry.get("name")): Quota(
            nanos(entry.get("nominalQuota")), _limit(entry.get("borrowingLimit")), _limit(entry.get("lendingLimit"))
        )
        for group in list_at(holder.spec, "resourceGroups")
        for flavor in list_at(group, "flavors")
        for entry in list_at(flavor, "resources")
    }


def parent_field(holder: Resource) -> str | None:
    """The field that names the cohort above. v1beta1 calls it `cohort`."""
    return next((field for field in ("cohortName", "cohort", "parentName") if holder.spec.get(field)), None)


def parent_of(holder: Resource) -> str | None:
    return holder.spec.get(parent_field(holder) or "")


class Cohorts:
    """The trees of one cluster, summed once. A cohort exists as soon as something names it."""

    def __init__(self, queues: Iterable[Resource], cohorts: Iterable[Resource]) -> None:
        described = {each.name: each for each in cohorts}
        self._parents = {name: parent_of(each) for name, each in described.items()}
        self._own = {name: quotas_of(each) for name, each in described.items()}
        self._subtrees = {name: {key: quota.nominal for key, quota in own.items()} for name, own in self._own.items()}
        for queue in queues:
            if parent := parent_of(queue):
                own = quotas_of(queue)
                self._lend(parent, own, {key: quota.nominal for key, quota in own.items()})
        for name in sorted(described, key=lambda name: -len(self._line(name))):  # children before their parents
            if parent := self._parents[name]:
                self._lend(parent, self._own[name], self._subtrees[name])

    def reach(self, cohort: str, key: Key, quota: Quota) -> int:
        """The most that a queue with this quota can hold in `cohort`, when all the others are idle."""
        root, *below = reversed(self._line(cohort))
        most = self._subtrees.get(root, {}).get(key, 0)
        for name in below:
            most = self._own[name].get(key, Quota()).reach(self._subtrees[name].get(key, 0), most)
        return quota.reach(quota.nominal, most)

    def _lend(self, parent: str, own: dict[Key, Quota], subtree: dict[Key, int]) -> None:
        pooled = self._subtrees.setdefault(parent, {})
        for key, amount in list(subtree.items()):
            pooled[key] = pooled.get(key, 0) + amount - own.get(key, Quota()).kept(amount)

    def _line(self, cohort: str) -> list[str]:
        """A cohort and those above it. A cycle, which makes its queues inactive, is walked once."""
        line = {cohort: None}
        while (parent := self._parents.get(cohort)) and parent not in line:
            line[cohort := parent] = None
        return list(line)


_by_cluster: WeakKeyDictionary[Inventory, Cohorts | None] = WeakKeyDictionary()


def cohorts_of(view: ClusterView) -> Cohorts | None:
    """None unless every possible lender is in view. This reads every overlay that has a queue, so ask only for a job
    that its own queue's quota does not hold."""
    inventory = view.inventory
    if inventory not in _by_cluster:
        known = all(all_in_view(view, KUEUE, kind) for kind in ("ClusterQueue", "Cohort"))
        _by_cluster[inventory] = Cohorts(view.all(KUEUE, "ClusterQueue"), view.all(KUEUE, "Cohort")) if known else None
    return _by_cluster[inventory]


def _limit(value: object) -> int | None:
    return None if value is None else nanos(value)
