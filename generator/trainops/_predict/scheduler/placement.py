"""A workload against the node pools: each pod by itself, and then all that must run at once."""

from __future__ import annotations

from bisect import bisect
from collections.abc import Sequence
from typing import NamedTuple

from trainops._documents.paths import Path, map_at
from trainops._documents.resources import Fault
from trainops._findings import NotChecked
from trainops._k8s.amounts import is_gpu, number, say, scarcest_first
from trainops._k8s.kinds import KUEUE
from trainops._k8s.scheduling import AFFINITY, spell_taint, spell_toleration
from trainops._predict.apiserver.pod_demand import Demand, all_in_view, demands
from trainops._predict.kueue.local_queues import local_queue_of, runs_kueue
from trainops._predict.model.cluster_view import ClusterView
from trainops._predict.model.edit_paths import amount_path, crowded, gang_path, stuck, taint_path
from trainops._predict.model.phases import needs_all_pods
from trainops._predict.model.workload import Additions, Workload
from trainops._predict.scheduler import nodes as steps
from trainops._predict.scheduler.nodes import Nodes, Verdict, offer
from trainops._predict.scheduler.packing import Member, shortfall, spell_pools
from trainops._text import did_you_mean, quoted

_ANY_TAINT = Additions(tolerations=({"operator": "Exists"},))


class Placement(NamedTuple):
    pods: tuple[Fault | NotChecked, ...]
    gangs: tuple[Fault, ...]


def place(view: ClusterView, workload: Workload) -> Placement:
    nodes = Nodes(view.cluster.node_pools, view.cluster.extended_resource_toleration)
    pods: list[Fault | NotChecked] = []
    gangs: list[Fault] = []
    for phase in demands(view, workload):
        members = []
        for demand in phase:
            if workload.hypothetical and not (demand.requests or demand.spec.keys() & {"nodeSelector", "affinity"}):
                continue  # a blank for jobs to fill in
            if demand.spec.get("nodeName"):
                pods.append(NotChecked("node fit of pods with a nodeName", "node pools do not name their nodes"))
                continue
            if demand.spec.get("resourceClaims"):
                pods.append(NotChecked("devices from resource claims", "node pools do not describe them"))
            verdicts = [nodes.judge(demand, each) for each in _additions(view, workload, demand)]
            choices = [[verdict.pool for verdict in each if verdict.step == steps.FITS] for each in verdicts]
            if any(choices):
                members.append(Member(demand, choices))
            elif verdicts:
                message, help, path = _no_place(
                    workload, nodes, demand, [verdict for each in verdicts for verdict in each]
                )
                pods.append(stuck(workload, message, help, demand.pods, path))
        if needs_all_pods(workload) and (fault := _too_many(view, workload, members)):
            gangs.append(fault)
    pods += (NotChecked(what, "the node pools do not declare it") for what in sorted(nodes.assumed))
    return Placement(tuple(pods), tuple(gangs))


def _additions(view: ClusterView, workload: Workload, demand: Demand) -> list[Additions]:
    """What Kueue may add to the pod. Empty if no flavor takes it, which the queue's rules report."""
    if local_queue_of(view, workload):
        from trainops._predict.kueue.admit import flavor_choices

        choices = flavor_choices(view, workload, demand.pods)
        return [_ANY_TAINT] if choices is None else choices
    if workload.hypothetical and runs_kueue(view):
        return view.remember(_with_any_flavor, lambda: _with_any_flavor(view))
    return [Additions()]


def _with_any_flavor(view: ClusterView) -> list[Additions]:
    """A job on a runtime may go to any queue, so every flavor's tolerations count."""
    if not all_in_view(view, KUEUE, "ResourceFlavor"):
        return [_ANY_TAINT]
    flavors = view.all(KUEUE, "ResourceFlavor")
    return [Additions(tolerations=tuple(each for flavor in flavors for each in flavor.spec.get("tolerations") or ()))]


def _no_place(workload: Workload, nodes: Nodes, demand: Demand, verdicts: Sequence[Verdict]) -> tuple[str, str, Path]:
    step = max(verdict.step for verdict in verdicts)
    furthest = [verdict for verdict in verdicts if verdict.step == step]
    pods, spec, first = demand.pods, (*demand.pods.path, "spec"), furthest[0]
    who, pools = f"pods of `{pods.name}`", spell_pools([verdict.pool for verdict in furthest])
    if step == steps.SELECTOR:
        return _unselected(nodes, demand, furthest)
    if step == steps.REQUIRED_AFFINITY:
        message = f"the required node affinity of {who} rules out {pools}"
        return message, "change its terms, or correct the pools' `labels` in the cluster's file", (*spec, *AFFINITY)
    if step == steps.FLAVOR:
        label = f"{first.detail}: {dict(first.additions.labels)[first.detail]}"
        message = (
            f"flavor {quoted(first.additions.flavors)} sends {who} to nodes with `{label}`, which rules out {pools}"
        )
        help = "select a pool that the queue's flavors cover, or correct the flavor's `nodeLabels`"
        return message, help, (*spec, "nodeSelector")
    if step == steps.SIZE:
        return _too_large(demand, furthest)
    if first.taint:
        message = f"{who} fit only {pools}, and do not tolerate the taint `{spell_taint(first.taint)}`"
        help = f"add the toleration {spell_toleration(first.taint)}"
        if first.additions.flavors:
            help += f" to the pods or to ResourceFlavor {quoted(first.additions.flavors[:1])}"
        if demand.requests.get(first.taint["key"]):
            help += ", or set `extendedResourceToleration` in the cluster's file if the cluster adds it"
        return message, help, taint_path(workload, pods)
    message = f"{who} fit only {pools}, where `nodes` is 0"
    return message, "select another pool, or let that one scale up", taint_path(workload, pods)


def _unselected(nodes: Nodes, demand: Demand, verdicts: Sequence[Verdict]) -> tuple[str, str, Path]:
    selector = map_at(demand.spec, "nodeSelector")
    failing = list(dict.fromkeys(verdict.detail for verdict in verdicts))
    nowhere = [key for key in failing if all(pool.labels.get(key) != selector[key] for pool in nodes.pools)]
    key = (nowhere or failing)[-1]
    path = (*demand.pods.path, "spec", "nodeSelector", key)
    if not nowhere:
        message = f"no node pool has all of the labels {quoted(f'{key}: {value}' for key, value in selector.items())}"
        return message, "selectors from the runtime and from patches add up: drop or change one", path
    if values := sorted({pool.labels[key] for pool in nodes.pools if key in pool.labels}):
        help = did_you_mean(f"{selector[key]}", values, f"the pools have {quoted(values)}")
    else:
        help = did_you_mean(key, nodes.declared, "if nodes do have it, add it to their pool in the cluster's file")
    return f"no node pool has the label `{key}: {selector[key]}`", help, path


def _too_large(demand: Demand, verdicts: Sequence[Verdict]) -> tuple[str, str, Path]:
    def closeness(verdict: Verdict) -> tuple[bool, float]:
        return not is_gpu(verdict.detail), (offer(verdict.pool, verdict.detail) or 0) / demand.requests[verdict.detail]

    best = max(verdicts, key=closeness)
    resource, has = best.detail, offer(best.pool, best.detail) or 0
    needs = f"a pod of `{demand.pods.name}` needs {say(resource, demand.requests[resource])}"
    path = amount_path(demand.pods, resource)
    if has:
        message = f"{needs}; a node of pool `{best.pool.name}` has {number(resource, has)}"
        return message, f"ask for at most {number(resource, has)} in each pod, and run more pods if need be", path
    offered = {name for verdict in verdicts for name in verdict.pool.allocatable}
    help = did_you_mean(
        resource, offered - {resource}, "select a pool that has it, or add it to the pool's `allocatable`"
    )
    return f"{needs}; there is none in {spell_pools([verdict.pool for verdict in verdicts])}", help, path


def _too_many(view: ClusterView, workload: Workload, members: Sequence[Member]) -> Fault | None:
    if sum(member.demand.pods.size for member in members) < 2:
        return None
    if lack := shortfall(members, 1):
        group, message = lack
        pods, _, requests = max((member.demand for member in group), key=lambda each: each.pods.size)
        path = gang_path(workload, pods, next(iter(scarcest_first(requests)), "pods"))
        help = "run fewer or smaller pods, or raise the pool's `nodes` in the cluster's file once it can grow"
        return stuck(workload, f"needs {message}", help, pods, path)
    if workload.copies > 1 and not local_queue_of(view, workload) and (lack := shortfall(members, workload.copies)):
        most = bisect(range(1, workload.copies), False, key=lambda copies: bool(shortfall(members, copies)))
        return crowded(workload, lack[1], most)
    return None
