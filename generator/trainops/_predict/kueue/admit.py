"""Whether Kueue can ever admit a workload, with every other queue idle, and which flavors it may get."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from trainops._documents.paths import dig
from trainops._documents.resources import Fault, Resource
from trainops._findings import NotChecked
from trainops._k8s.amounts import scarcest_first
from trainops._k8s.quantities import ONE
from trainops._predict.apiserver.pod_demand import Demand
from trainops._predict.kueue.charges import charges
from trainops._predict.kueue.device_classes import claim_problems
from trainops._predict.kueue.flavors import Obstacle, mismatch
from trainops._predict.kueue.local_queues import GATES, QUEUE_LABEL, label_path, local_queue_of, queued_object
from trainops._predict.kueue.queues import Problem, Problems, ResourceGroup, missing, route
from trainops._predict.kueue.quota import Excess, QueueQuota, Request
from trainops._predict.kueue.releases import kueue_release
from trainops._predict.kueue.topology import annotation_path, has_topology, topology_request
from trainops._predict.model.cluster_view import ClusterView
from trainops._predict.model.edit_paths import amount_path, taint_path
from trainops._predict.model.workload import PodSet, Workload
from trainops._text import nearest, quoted

_MOST_REASONS = 3


class Flavors(NamedTuple):
    """Of one pod set, for each resource group that it draws on."""

    open: list[list[Resource]]  # those that it may get
    first: list[Resource]  # those that it gets on an idle cluster; fewer if that is not known


class Admission(NamedTuple):
    problems: tuple[Problem, ...]
    flavors: dict[str, Flavors] | None = None  # by pod set
    cluster_queue: Resource | None = None


def admit(view: ClusterView, workload: Workload) -> Admission:
    wanted = local_queue_of(view, workload)
    if wanted is None:
        return Admission(())
    label = label_path(workload, QUEUE_LABEL)
    problems = list(missing(view, wanted, queued_object(view, workload), label, "missing-queue"))
    problems += _inadmissible(view, workload)
    local_queue = view.find(wanted)
    if local_queue is None:
        return Admission(tuple(problems))
    on_the_way, queue, groups = route(view, local_queue)
    problems += on_the_way
    if queue is None:
        return Admission(tuple(problems))
    assigner = _FlavorAssigner(view, workload, queue, groups)
    problems += assigner.assign()
    return Admission(tuple(problems), assigner.flavors, queue)


def _inadmissible(view: ClusterView, workload: Workload) -> Problems:
    """What keeps a job out of any queue."""
    kueue = kueue_release(view.cluster)
    gates = workload.job.annotations.get(GATES)
    if gates and kueue.has_admission_gates:
        message = f"Kueue leaves the job waiting until the gate `{gates}` is lifted"
        help = "remove the annotation once the job may start; Argo CD puts it back if a controller removes it"
        yield Fault(message, help, workload.job, ("metadata", "annotations", GATES), "gated-job")
    if len(workload.pod_sets) > kueue.most_pod_sets:
        extra = workload.pod_sets[kueue.most_pod_sets]
        message = f"the job has {len(workload.pod_sets)} pod templates, and Kueue takes {kueue.most_pod_sets}"
        yield Fault(message, "merge some, or split the job", extra.holder, extra.path, "too-many-pod-sets", "stuck")
    if kueue.charges_device_claims:
        for pods in workload.pod_sets:
            yield from claim_problems(view, pods, workload.namespace)


class _FlavorAssigner:
    def __init__(self, view: ClusterView, workload: Workload, queue: Resource, groups: Sequence[ResourceGroup]) -> None:
        self._view = view
        self._workload = workload
        self._queue = queue
        self._groups = groups
        self._demands = view.once(charges, workload)
        self._quota = view.remember((QueueQuota, queue.identity), lambda: QueueQuota(view, queue))
        self._implies_topology = all(has_topology(flavor) for group in groups for flavor in group.flavors)
        self.flavors = {demand.pods.name: Flavors([], []) for demand in self._demands}

    def assign(self) -> list[Problem]:
        problems = list(self._uncovered())
        excesses: list[Excess] = []
        for group in self._groups:
            requests = [request for demand in self._demands if (request := self._request(demand, group))]
            problems += [self._no_flavor(request) for request in requests if not request.flavors]
            for request in requests:
                self.flavors[request.pods.name].open.append(self._quota.large_enough(request))
            eligible = [request for request in requests if request.flavors]
            for request, flavor in zip(eligible, self._quota.first_choice(eligible), strict=False):
                self.flavors[request.pods.name].first.append(flavor)
            if excess := self._quota.excess(self._workload, eligible):
                excesses.append(excess)
        if not problems:
            for demand in self._demands:
                problems += self._topology_flavor_problems(demand)
        if excesses:  # too many pods exceed every group at once, and that is one cause
            problems.append(max(excesses, key=lambda excess: excess.gravity).problem)
        return problems

    def _uncovered(self) -> Problems:
        if dig(self._view.cluster.kueue_config, "quotaCheckStrategy") == "IgnoreUndeclared":
            return
        covered = {name for group in self._groups for name in group.covered}
        uncovered: dict[str, PodSet] = {}
        for demand in self._demands:
            for name, amount in demand.requests.items():
                if amount > 0 and name not in covered:
                    uncovered[name] = demand.pods
        if uncovered and not self._view.cluster.name:
            yield NotChecked("resources that a queue does not cover", "Kueue's configuration may exclude them")
            return
        for name in scarcest_first(uncovered):
            message = f"the pods ask for `{name}`, which ClusterQueue `{self._queue.name}` does not cover"
            help = "add it to the queue's `resourceGroups`, or state Kueue's exclusions in the cluster's `kueueConfig`"
            if meant := nearest(name, covered):
                help = f"did you mean `{meant}`? If not, {help}"
            pods = uncovered[name]
            yield Fault(message, help, pods.holder, amount_path(pods, name), "uncovered-resource", "stuck")

    def _request(self, demand: Demand, group: ResourceGroup) -> Request | None:
        pods = demand.pods
        costs = demand.requests | {"pods": ONE}
        amounts = {name: costs[name] * pods.size for name in group.covered if name in costs}
        if not amounts:
            return None
        request = Request(pods, amounts, [], {}, topology_request(pods).group)
        for flavor in group.flavors:
            if found := mismatch(self._view, pods, flavor, group, self._implies_topology):
                request.mismatches[flavor.name] = found
            else:
                request.flavors.append(flavor)
        return request

    def _no_flavor(self, request: Request) -> Fault:
        pods = request.pods
        closest_flavor, closest = max(request.mismatches.items(), key=lambda item: item[1].obstacle)
        shown = request.mismatches
        if len(shown) > _MOST_REASONS:
            shown = {closest_flavor: closest}
        reasons = "; ".join(f"`{flavor}` {found.reason}" for flavor, found in shown.items())
        message = f"no flavor of ClusterQueue `{self._queue.name}` takes the pods of `{pods.name}`: {reasons}"
        help = closest.help
        if not any(request.amounts.values()):
            help += f"; or leave out {quoted(request.amounts)}, since even a request of 0 gets a flavor"
        rule = "unavailable-topology" if closest.obstacle is Obstacle.TOPOLOGY else "no-eligible-flavor"
        return Fault(message, help, pods.holder, closest.path or taint_path(self._workload, pods), rule, "stuck")

    def _topology_flavor_problems(self, demand: Demand) -> Problems:
        """Pods that are placed by topology must get exactly one flavor that has one."""
        pods = demand.pods
        request = topology_request(pods)
        if request.key is None and not self._implies_topology:
            return
        by_group = self.flavors[pods.name].open
        inevitable = [flavors[0].name for flavors in by_group if all(map(has_topology, flavors))]
        may_get_one = any(has_topology(flavor) for flavors in by_group for flavor in flavors)
        if len(inevitable) > 1:
            message = f"the pods of `{pods.name}` would get the topologies of {quoted(inevitable)}, and may have one"
            help = "cover all that a pod asks of its node in one resource group"
            path = ("spec", "resourceGroups")
            yield Fault(message, help, self._queue, path, "unavailable-topology", "stuck", on_key=True)
        elif not may_get_one and not request.group and not self._has_unread_claims(demand):
            yield self._no_topology_flavor(pods, request.key)

    def _has_unread_claims(self, demand: Demand) -> bool:
        return bool(demand.spec.get("resourceClaims")) and not demand.requests

    def _no_topology_flavor(self, pods: PodSet, annotation: str | None) -> Fault:
        queue = self._queue
        if not self._groups:
            message = f"ClusterQueue `{queue.name}` has no `resourceGroups`, and admits nothing"
            return Fault(message, "give it a flavor and quota", queue, ("spec",), "no-eligible-flavor", "stuck")
        message = f"the pods of `{pods.name}` request nothing that gives them a topology in ClusterQueue `{queue.name}`"
        help = "request a resource that a flavor with a topology covers, such as cpu"
        path = amount_path(pods, "cpu")
        if annotation:
            help += ", or drop the annotation"
            path = annotation_path(pods, annotation)
        return Fault(message, help, pods.holder, path, "unavailable-topology", "stuck")
