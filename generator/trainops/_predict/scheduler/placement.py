"""A workload against the node pools: each pod by itself, and then all that must run at once."""

from __future__ import annotations

from bisect import bisect
from collections.abc import Sequence

from trainops._documents.paths import list_at
from trainops._documents.resources import Fault
from trainops._findings import NotChecked
from trainops._k8s.devices import mixed_vendors
from trainops._k8s.kinds import KUEUE, TRAINING_KINDS
from trainops._predict.apiserver.pod_demand import Demand, all_in_view, demands
from trainops._predict.kueue.additions import Choices, flavor_choices
from trainops._predict.kueue.local_queues import QUEUE_LABEL, is_job, is_queueable, local_queue_of, runs_kueue
from trainops._predict.kueue.topology import has_topology
from trainops._predict.model.cluster_view import ClusterView
from trainops._predict.model.edit_paths import crowded, stuck, taint_path
from trainops._predict.model.phases import needs_all_pods
from trainops._predict.model.workload import Additions, Workload
from trainops._predict.scheduler.no_place import why_no_place
from trainops._predict.scheduler.nodes import Fit, Nodes, Step
from trainops._predict.scheduler.packing import Member, shortfall
from trainops._predict.scheduler.topology_domains import Candidate, topology_faults
from trainops._text import quoted

_ANY_TAINT = Additions(tolerations=({"operator": "Exists"},))


class Placement:
    """Each list goes to the rule that reports it."""

    def __init__(self, view: ClusterView, workload: Workload) -> None:
        self.pods: list[Fault | NotChecked] = []
        self.gangs: list[Fault] = []
        self.topology: list[Fault] = []
        self.members: dict[str, Member] = {}  # the pod sets that have a place, by name
        self._view = view
        self._workload = workload
        self._nodes = Nodes(view.cluster.node_pools, view.cluster.extended_resource_toleration)
        self._by_topology: list[list[Candidate]] = []  # for each pod set that Kueue itself places

        for phase in demands(view, workload):
            members = [member for demand in phase if (member := self._place(demand))]
            self.members |= {member.demand.pods.name: member for member in members}
            if needs_all_pods(workload) and (fault := self._too_many(members)):
                self.gangs.append(fault)
        has_room = not self.gangs and not any(isinstance(result, Fault) for result in self.pods)
        if self._by_topology and has_room:
            self.topology += topology_faults(view, workload, self._nodes, self._by_topology)
        self.pods += [NotChecked(what, "the node pools do not declare it") for what in sorted(self._nodes.assumed)]

    def _place(self, demand: Demand) -> Member | None:
        is_blank = not demand.requests and demand.spec.keys().isdisjoint(("nodeSelector", "affinity"))
        if self._workload.hypothetical and is_blank:
            return None  # jobs fill it in
        if demand.spec.get("nodeName"):
            self.pods.append(NotChecked("node fit of pods with a nodeName", "node pools do not name their nodes"))
            return None
        if demand.spec.get("resourceClaims"):
            self.pods.append(NotChecked("devices from resource claims", "node pools do not describe them"))
        choices = self._choices(demand)
        fits = [self._nodes.fits(demand, additions) for additions in choices.every]
        member = _member(demand, fits)
        if not any(member.choices):
            if fits and not self._has_own_rule(demand):
                self.pods.append(self._no_place(demand, [fit for by_pool in fits for fit in by_pool]))
            return None
        if all(any(map(has_topology, additions.flavors)) for additions in choices.every):
            self._by_topology.append(list(map(Candidate, [demand] * len(fits), choices.every, member.choices)))
        elif len(choices.every) > 1:
            self._check_first_choice(member, choices.first)
        return member

    def _has_own_rule(self, demand: Demand) -> bool:
        """`mixed-accelerators` reports a training pod with two vendors' devices, for which no pool is to blame."""
        return self._workload.job.kind in TRAINING_KINDS and bool(mixed_vendors(demand.requests))

    def _choices(self, demand: Demand) -> Choices:
        """What Kueue may add to the pod."""
        view = self._view
        if local_queue_of(view, self._workload):
            return flavor_choices(view, self._workload, demand.pods) or Choices([_ANY_TAINT], [])
        if self._workload.hypothetical and runs_kueue(view):
            return Choices([view.remember(_with_any_flavor, lambda: _with_any_flavor(view))], [])
        return Choices([Additions()], [])

    def _no_place(self, demand: Demand, fits: Sequence[Fit]) -> Fault:
        reason = why_no_place(self._workload, self._nodes, demand, fits)
        fault = stuck(self._workload, reason.message, reason.help, demand.pods, reason.path)
        if queue := self._forgotten_queue(demand):
            message = f"the job names no queue, and so gets no flavor's tolerations: {reason.message}"
            help = f"add the label `{QUEUE_LABEL}: {queue}`"
            return fault._replace(message=message, help=help, subject=self._workload.job, path=("metadata", "name"))
        if reason.subject:
            return fault._replace(subject=reason.subject, on_key=True)
        return fault

    def _forgotten_queue(self, demand: Demand) -> str | None:
        """A LocalQueue of the namespace, if the pods would have a place with the tolerations that Kueue adds."""
        view, workload = self._view, self._workload
        queues = view.inventory.identities(KUEUE, "LocalQueue", workload.namespace)
        if not queues or local_queue_of(view, workload) or not (is_queueable(view, workload) and is_job(workload)):
            return None
        fits = self._nodes.fits(demand, _with_any_flavor(view))
        return queues[0].name if any(fit.step is Step.FITS for fit in fits) else None

    def _check_first_choice(self, member: Member, first: Sequence[Additions]) -> None:
        """Kueue takes the first flavor with quota, and looks at its nodes only if it has a topology."""
        demand, is_gang = member.demand, needs_all_pods(self._workload)
        if is_gang and shortfall([member]):
            return  # no flavor would do, which is an error of its own
        for additions in first:
            if any(map(has_topology, additions.flavors)):
                continue
            fits = self._nodes.fits(demand, additions)
            on_first = _member(demand, [fits])
            if not any(on_first.choices):
                why = why_no_place(self._workload, self._nodes, demand, fits).message
            elif is_gang and (short := shortfall([on_first])):
                why = f"the job needs {short.message}"
            else:
                continue
            flavors = quoted(additions.labelled_flavors or [flavor.name for flavor in additions.flavors])
            message = f"while the queue is idle, Kueue admits the job on flavor {flavors}, where it cannot run: {why}"
            help = "select the nodes by a label that the other flavor's `nodeLabels` have, or list that flavor first"
            path = taint_path(self._workload, demand.pods)
            self.pods.append(Fault(message, help, demand.pods.holder, path, severity="warning"))
            return

    def _too_many(self, members: Sequence[Member]) -> Fault | None:
        workload = self._workload
        if sum(member.size for member in members) < 2:
            return None
        if short := shortfall(members):
            pods, path = short.largest.pods, short.path_to_edit(workload)
            help = "run fewer or smaller pods, or raise the pool's `nodes` in the cluster's file once it can grow"
            return stuck(workload, f"needs {short.message}", help, pods, path)
        if workload.copies == 1 or local_queue_of(self._view, workload):
            return None
        if short := shortfall(members, workload.copies):
            most = bisect(range(1, workload.copies), False, key=lambda copies: bool(shortfall(members, copies)))
            return crowded(workload, short.message, most)
        return None


def _member(demand: Demand, fits: Sequence[Sequence[Fit]]) -> Member:
    return Member(demand, [[fit.pool for fit in by_pool if fit.step is Step.FITS] for by_pool in fits])


def _with_any_flavor(view: ClusterView) -> Additions:
    """A job on a runtime may go to any queue, so every flavor's tolerations count."""
    if not all_in_view(view, KUEUE, "ResourceFlavor"):
        return _ANY_TAINT
    flavors = view.all(KUEUE, "ResourceFlavor")
    tolerations = [toleration for flavor in flavors for toleration in list_at(flavor.spec, "tolerations")]
    return Additions(tolerations=tuple(tolerations))
