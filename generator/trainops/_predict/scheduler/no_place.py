"""Says why no pool takes a pod, from the pools that came closest."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from trainops._documents.paths import Path, list_at, map_at
from trainops._documents.resources import Resource
from trainops._k8s.amounts import number, say
from trainops._k8s.devices import is_gpu
from trainops._k8s.scheduling import AFFINITY, spell_taint, spell_toleration, untolerated
from trainops._predict.apiserver.pod_demand import Demand
from trainops._predict.model.edit_paths import amount_path, taint_path
from trainops._predict.model.workload import Workload
from trainops._predict.scheduler.nodes import Fit, Nodes, Step, offer
from trainops._predict.scheduler.packing import spell_pools
from trainops._text import did_you_mean, quoted


class Reason(NamedTuple):
    message: str
    help: str
    path: Path
    subject: Resource | None = None  # what to edit, if that is not the pods


def why_no_place(workload: Workload, nodes: Nodes, demand: Demand, fits: Sequence[Fit]) -> Reason:
    step = max(fit.step for fit in fits)
    closest = [fit for fit in fits if fit.step == step]
    pods, first = demand.pods, closest[0]
    who, pools = f"pods of `{pods.name}`", spell_pools([fit.pool for fit in closest])
    if step is Step.SELECTOR:
        return _unselected(nodes, demand, closest)
    if step is Step.AFFINITY:
        message = f"the required node affinity of {who} rules out {pools}"
        help = "change its terms, or correct the pools' `labels` in the cluster's file"
        return Reason(message, help, (*pods.path, "spec", *AFFINITY))
    if step is Step.FLAVOR:
        label = f"{first.detail}: {first.additions.labels[first.detail]}"
        flavors = quoted(first.additions.labelled_flavors)
        message = f"flavor {flavors} sends {who} to nodes with `{label}`, which rules out {pools}"
        help = "select a pool that the queue's flavors cover, or correct the flavor's `nodeLabels`"
        return Reason(message, help, (*pods.path, "spec", "nodeSelector"))
    if step is Step.SIZE:
        return _too_large(demand, closest)
    if step is Step.TAINT:
        return _untolerated(workload, demand, first, f"{who} fit only {pools}")
    message = f"{who} fit only {pools}, where `nodes` is 0"
    return Reason(message, "select another pool, or let that one scale up", taint_path(workload, pods))


def _untolerated(workload: Workload, demand: Demand, fit: Fit, where: str) -> Reason:
    assert fit.taint
    taint, toleration = spell_taint(fit.taint), spell_toleration(fit.taint)
    was_tolerated = untolerated([fit.taint], list_at(demand.spec, "tolerations")) is None
    if fit.additions.replaces_tolerations and was_tolerated:
        flavor = next(flavor for flavor in fit.additions.flavors if flavor.spec.get("tolerations"))
        message = f"{where}, and these tolerations replace their own, which the taint `{taint}` needs"
        return Reason(message, f"add the toleration {toleration} here", ("spec", "tolerations"), flavor)
    help = f"add the toleration {toleration}"
    flavors = fit.additions.labelled_flavors
    if fit.additions.replaces_tolerations:
        help += f" to ResourceFlavor `{fit.additions.flavors[-1].name}`"
    elif flavors:
        help += f" to the pods or to ResourceFlavor `{flavors[0]}`"
    if demand.requests.get(fit.taint["key"]):
        help += ", or set `extendedResourceToleration` in the cluster's file if the cluster adds it"
    return Reason(f"{where}, and do not tolerate the taint `{taint}`", help, taint_path(workload, demand.pods))


def _unselected(nodes: Nodes, demand: Demand, fits: Sequence[Fit]) -> Reason:
    selector = map_at(demand.spec, "nodeSelector")
    failing = list(dict.fromkeys(fit.detail for fit in fits))
    nowhere = [key for key in failing if all(pool.labels.get(key) != selector[key] for pool in nodes.pools)]
    key = (nowhere or failing)[-1]
    path = (*demand.pods.path, "spec", "nodeSelector", key)
    if not nowhere:
        message = f"no node pool has all of the labels {quoted(f'{key}: {value}' for key, value in selector.items())}"
        return Reason(message, "selectors from the runtime and from patches add up: drop or change one", path)
    values = sorted({pool.labels[key] for pool in nodes.pools if key in pool.labels})
    if values:
        help = did_you_mean(f"{selector[key]}", values, f"the pools have {quoted(values)}")
    else:
        help = did_you_mean(key, nodes.declared, "if nodes do have it, add it to their pool in the cluster's file")
    return Reason(f"no node pool has the label `{key}: {selector[key]}`", help, path)


def _too_large(demand: Demand, fits: Sequence[Fit]) -> Reason:
    def closeness(fit: Fit) -> tuple[bool, float]:
        return not is_gpu(fit.detail), (offer(fit.pool, fit.detail) or 0) / demand.requests[fit.detail]

    best = max(fits, key=closeness)
    resource = best.detail
    offered = offer(best.pool, resource)
    needs = f"a pod of `{demand.pods.name}` needs {say(resource, demand.requests[resource])}"
    path = amount_path(demand.pods, resource)
    if offered:
        message = f"{needs}; a node of pool `{best.pool.name}` has {number(resource, offered)}"
        help = f"ask for at most {number(resource, offered)} in each pod, and run more pods if need be"
        return Reason(message, help, path)
    if holders := [fit.pool for fit in fits if offer(fit.pool, resource)]:
        other = next(fit.detail for fit in fits if fit.pool is holders[0])
        message = f"{needs} and {say(other, demand.requests[other])}, and no pool has enough of both"
        return Reason(message, "ask for what the nodes of one pool have", path)
    others = {name for fit in fits for name in fit.pool.allocatable} - {resource}
    help = did_you_mean(resource, others, "select a pool that has it, or add it to the pool's `allocatable`")
    return Reason(f"{needs}; there is none in {spell_pools([fit.pool for fit in fits])}", help, path)
