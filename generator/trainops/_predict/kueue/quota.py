"""Whether a ClusterQueue's quota holds a job, with every other queue idle, and on which flavors."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from trainops._documents.paths import dig
from trainops._documents.resources import Fault, Resource
from trainops._findings import NotChecked
from trainops._k8s.amounts import number, say, scarcest_first, total
from trainops._k8s.devices import is_gpu
from trainops._k8s.quantities import ONE
from trainops._k8s.requests import Amounts
from trainops._predict.kueue.cohorts import NO_QUOTA, FlavorResource, cohorts_of, parent_of, quotas_of
from trainops._predict.kueue.flavors import Mismatch
from trainops._predict.kueue.queues import Problem
from trainops._predict.model.cluster_view import ClusterView
from trainops._predict.model.edit_paths import amount_path, gang_path
from trainops._predict.model.workload import PodSet, Workload
from trainops._text import quoted

_MOST_ATTEMPTS = 2000
_UNBOUNDED = 10**60


class Request(NamedTuple):
    """What one pod set needs of one resource group."""

    pods: PodSet
    amounts: Amounts  # of all its pods
    flavors: list[Resource]  # those that take the pods, in the queue's order
    mismatches: dict[str, Mismatch]  # why the others do not, by flavor
    pod_set_group: str | None


class Shortfall(NamedTuple):
    request: Request
    flavor: str
    resource: str
    needed: int  # with what earlier pod sets took
    ceiling: int


class Assignment(NamedTuple):
    flavors: Sequence[Resource] = ()  # one for each request, if they all fit
    shortfall: Shortfall | None = None  # otherwise the nearest miss


class Excess(NamedTuple):
    problem: Problem
    is_about_gpus: bool = False

    @property
    def gravity(self) -> tuple[bool, bool, bool]:
        is_fault = isinstance(self.problem, Fault)
        return is_fault, isinstance(self.problem, Fault) and self.problem.outcome is not None, self.is_about_gpus


class QueueQuota:
    def __init__(self, view: ClusterView, queue: Resource) -> None:
        self._view = view
        self._queue = queue
        self._quotas = quotas_of(queue)
        self._cohort = parent_of(queue)

    def large_enough(self, request: Request) -> list[Resource]:
        """Outside a cohort, a flavor whose quota cannot hold the pods is never the one whose nodes they get."""
        if self._cohort or len(request.flavors) == 1:
            return request.flavors
        holding = [flavor for flavor in request.flavors if not self._exceeded(flavor.name, request.amounts, False)]
        return holding or request.flavors

    def first_choice(self, requests: Sequence[Request]) -> Sequence[Resource]:
        """The flavors that Kueue takes on an idle cluster: the first with quota, even if that is borrowed."""
        if all(len(request.flavors) == 1 for request in requests):
            return [request.flavors[0] for request in requests]
        avoids_borrowing = dig(self._queue.spec, "flavorFungibility", "whenCanBorrow") == "TryNextFlavor"
        if avoids_borrowing and (own := self._assign(requests, borrows=False).flavors):
            return own
        assignment = self._assign(requests, borrows=True)
        if self._cohort and assignment != self._assign(requests, borrows=False) and cohorts_of(self._view) is None:
            return ()  # it depends on what the others lend
        return assignment.flavors

    def excess(self, workload: Workload, requests: Sequence[Request]) -> Excess | None:
        own = self._assign(requests, borrows=False).shortfall
        if own is None:
            return None
        beyond = self._assign(requests, borrows=True).shortfall
        if beyond:
            return Excess(self._unreachable(workload, requests, beyond), is_gpu(beyond.resource))
        if cohorts_of(self._view) is None:
            return Excess(
                NotChecked(f"borrowing in cohort {self._cohort}", "not every ClusterQueue and Cohort is in view")
            )
        return Excess(self._borrows(workload, own), is_gpu(own.resource))

    def _ceiling(self, key: FlavorResource, borrows: bool) -> int:
        quota = self._quotas.get(key, NO_QUOTA)
        if not (borrows and self._cohort):
            return quota.nominal
        cohorts = cohorts_of(self._view)
        if cohorts is None:  # what others lend is unknown, but the queue's own borrowing limit still holds
            return quota.reach(quota.nominal, _UNBOUNDED)
        return cohorts.reach(self._cohort, key, quota)

    def _exceeded(self, flavor: str, needed: Amounts, borrows: bool) -> list[str]:
        exceeded = []
        for resource, amount in needed.items():
            key = FlavorResource(flavor, resource)
            # The queue's own quota comes first, since asking the cohort reads every overlay that has a queue.
            if amount > self._ceiling(key, borrows=False) and amount > self._ceiling(key, borrows):
                exceeded.append(resource)
        return exceeded

    def _assign(self, requests: Sequence[Request], borrows: bool) -> Assignment:
        """One flavor for each request, such that none is overdrawn.

        Kueue takes the first that fits, and tries the next ones if the job then does not. So every assignment counts.
        """
        misses: list[tuple[int, Shortfall]] = []
        flavors = self._search(requests, borrows, [], {}, misses)
        if flavors is not None or not misses or len(misses) > _MOST_ATTEMPTS:
            return Assignment(flavors or ())
        _, nearest = max(misses, key=lambda miss: (miss[0], miss[1].ceiling * ONE // miss[1].needed))
        return Assignment(shortfall=_on_largest_set(nearest, requests))

    def _search(
        self,
        requests: Sequence[Request],
        borrows: bool,
        chosen: list[Resource],
        taken: dict[str, Amounts],
        misses: list[tuple[int, Shortfall]],
    ) -> list[Resource] | None:
        """Flavors for the requests that follow those `chosen`. Each dead end is added to `misses`, with its depth."""
        if len(chosen) == len(requests):
            return chosen
        request = requests[len(chosen)]
        for flavor in _open_flavors(requests, chosen):
            if len(misses) > _MOST_ATTEMPTS:
                return None
            needed = total(((1, taken.get(flavor.name, {})), (1, request.amounts)))
            if exceeded := self._exceeded(flavor.name, needed, borrows):
                resource = scarcest_first(exceeded)[0]
                ceiling = self._ceiling(FlavorResource(flavor.name, resource), borrows)
                misses.append((len(chosen), Shortfall(request, flavor.name, resource, needed[resource], ceiling)))
            elif found := self._search(requests, borrows, [*chosen, flavor], taken | {flavor.name: needed}, misses):
                return found
        return None

    def _borrows(self, workload: Workload, short: Shortfall) -> Fault:
        missing = number(short.resource, short.needed - short.ceiling)
        outcome = f"has {self._ceiling_in_words(short)}, and must borrow {missing} from cohort `{self._cohort}`"
        help = (
            "it starts only while other queues are idle, and they may take that back: ask for less, or for more quota"
        )
        return self._fault(workload, short, outcome, help)._replace(rule="needs-borrowing")

    def _unreachable(self, workload: Workload, requests: Sequence[Request], short: Shortfall) -> Fault:
        missing = number(short.resource, short.needed - short.ceiling)
        what = "the queue's quota, or what it may borrow," if self._cohort else "the queue's quota"
        help = f"run fewer or smaller pods, or have {what} raised by {missing}"
        summed = [request.pods.name for request in requests if short.resource in request.amounts]
        if len(summed) > 1:
            help += f"; Kueue counts {quoted(summed)} together"
        for flavor, mismatch in short.request.mismatches.items():
            if not self._exceeded(flavor, short.request.amounts, borrows=True):
                help += f". Flavor `{flavor}` has the quota, but {mismatch.reason}: {mismatch.help}"
                break
        fault = self._fault(workload, short, f"can reach {self._ceiling_in_words(short)}", help)
        return fault._replace(rule="exceeds-queue-quota", outcome="stuck")

    def _ceiling_in_words(self, short: Shortfall) -> str:
        amount = number(short.resource, short.ceiling)
        flavors = [key.flavor for key in self._quotas if key.resource == short.resource]
        return f"{amount} on flavor `{short.flavor}`" if len(flavors) > 1 else amount

    def _fault(self, workload: Workload, short: Shortfall, outcome: str, help: str) -> Fault:
        pods = short.request.pods
        one_pod = short.request.amounts.get(short.resource, 0) // pods.size
        path = amount_path(pods, short.resource)
        if one_pod <= short.ceiling:
            path = gang_path(workload, pods, short.resource)
        message = f"needs {say(short.resource, short.needed)}; queue `{self._queue.name}` {outcome}"
        return Fault(message, help, pods.holder, path)


def _open_flavors(requests: Sequence[Request], chosen: list[Resource]) -> list[Resource]:
    """For the next request. Pod sets of one group share a flavor."""
    request = requests[len(chosen)]
    for earlier, flavor in zip(requests, chosen, strict=False):
        if request.pod_set_group and earlier.pod_set_group == request.pod_set_group:
            return [flavor] if flavor in request.flavors else []
    return request.flavors


def _on_largest_set(short: Shortfall, requests: Sequence[Request]) -> Shortfall:
    """With no choice of flavor, later pod sets need this one too, and the largest set is the one to edit."""
    sharing = [request for request in requests if short.resource in request.amounts]
    if any([flavor.name for flavor in request.flavors] != [short.flavor] for request in sharing):
        return short
    largest = max(sharing, key=lambda request: request.amounts[short.resource])
    needed = sum(request.amounts[short.resource] for request in sharing)
    return short._replace(request=largest, needed=needed)
