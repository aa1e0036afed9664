"""The way from a workload to an active ClusterQueue that admits its namespace."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from trainops._documents.paths import Path, list_at
from trainops._documents.resources import Fault, Identity, Resource
from trainops._findings import NotChecked
from trainops._k8s.kinds import KUEUE
from trainops._k8s.selectors import NAME_LABEL, requirements_of
from trainops._predict.kueue.cohorts import parent_field, parent_of
from trainops._predict.kueue.local_queues import admission_checks, kueue_object
from trainops._predict.kueue.queue_webhooks import queue_faults
from trainops._predict.model.cluster_view import ClusterView
from trainops._text import did_you_mean

Problem = Fault | NotChecked  # a fault names its rule
Problems = Iterator[Problem]

OUT_OF_VIEW = NotChecked(
    "admission by Kueue",
    "a queue or flavor is not in view: it is known by name alone, has errors, or is in other files",
)


class ResourceGroup(NamedTuple):
    covered: list[str]
    flavors: list[Resource]


class Route(NamedTuple):
    problems: tuple[Problem, ...]
    cluster_queue: Resource | None = None  # if it and all its flavors are in view
    groups: tuple[ResourceGroup, ...] = ()


def route(view: ClusterView, local_queue: Resource) -> Route:
    followed = routes(view)
    if local_queue.identity not in followed:
        followed[local_queue.identity] = _follow(view, local_queue)
    return followed[local_queue.identity]


def routes(view: ClusterView) -> dict[Identity, Route]:
    """Those that this overlay's jobs have taken so far."""
    return view.remember(routes, dict)


def _follow(view: ClusterView, local_queue: Resource) -> Route:
    wanted = kueue_object("ClusterQueue", local_queue.spec.get("clusterQueue"))
    problems = list(_held(local_queue))
    problems += missing(view, wanted, local_queue, ("spec", "clusterQueue"), "missing-queue")
    queue = view.find(wanted)
    if queue is None:
        return Route(tuple(problems))
    problems += _held(queue)
    problems += _missing_parts(view, queue)
    problems += _cohort_cycle(view, queue)
    problems += _unselected(view, queue, local_queue)
    if queue_faults(view, queue):  # its quotas mean nothing until it is fixed
        return Route((*problems, OUT_OF_VIEW))
    groups = _resource_groups(view, queue)
    if groups is None:
        return Route(tuple(problems))
    return Route(tuple(problems), queue, groups)


def _resource_groups(view: ClusterView, queue: Resource) -> tuple[ResourceGroup, ...] | None:
    """None unless every flavor is in view."""
    groups = []
    for group in list_at(queue.spec, "resourceGroups"):
        flavors = []
        for entry in list_at(group, "flavors"):
            flavor = view.find(kueue_object("ResourceFlavor", entry.get("name")))
            if flavor is None:
                return None
            flavors.append(flavor)
        groups.append(ResourceGroup(list_at(group, "coveredResources"), flavors))
    return tuple(groups)


def missing(
    view: ClusterView, wanted: Identity, subject: Resource, path: Path, rule: str, *, name_suffices: bool = False
) -> Problems:
    exists = view.exists(wanted)
    if exists is False:
        where = f"in namespace `{wanted.namespace}`" if wanted.namespace else "on the cluster"
        message = f"there is no {wanted.kind} `{wanted.name}` {where}"
        if rule == "inactive-queue":
            message += ", which stops every queue that needs it"
        names = view.suggestions(KUEUE, wanted.kind, wanted.namespace)
        help = did_you_mean(wanted.name, names, "add it to an overlay of the cluster, or to its `existing`")
        yield Fault(message, help, subject, path, rule, "stuck")
    elif exists is None or not (name_suffices or view.find(wanted)):
        yield OUT_OF_VIEW


def _held(queue: Resource) -> Problems:
    policy = queue.spec.get("stopPolicy")
    if policy in ("Hold", "HoldAndDrain"):
        message = f"{queue.kind} `{queue.name}` is on {policy}, and admits nothing"
        help = "set `stopPolicy: None`, or waive this for as long as the pause lasts"
        yield Fault(message, help, queue, ("spec", "stopPolicy"), "held-queue", "stuck")


def _flavor_names(queue: Resource) -> Iterator[tuple[str, Path]]:
    for group_index, group in enumerate(list_at(queue.spec, "resourceGroups")):
        for index, flavor in enumerate(list_at(group, "flavors")):
            yield flavor.get("name"), ("spec", "resourceGroups", group_index, "flavors", index, "name")


def _missing_parts(view: ClusterView, queue: Resource) -> Problems:
    rule = "inactive-queue"
    for name, path in _flavor_names(queue):
        wanted = kueue_object("ResourceFlavor", name)
        yield from missing(view, wanted, queue, path, rule)
        flavor = view.find(wanted)
        if flavor and flavor.spec.get("topologyName"):
            topology = kueue_object("Topology", flavor.spec["topologyName"])
            yield from missing(view, topology, flavor, ("spec", "topologyName"), rule, name_suffices=True)
    for name, path in admission_checks(queue):
        yield from missing(view, kueue_object("AdmissionCheck", name), queue, path, rule, name_suffices=True)
        yield NotChecked(f"admission check {name}", "only its controller knows whether it passes")


def _cohort_cycle(view: ClusterView, queue: Resource) -> Problems:
    ancestors: list[Resource] = []
    cohort = view.find(kueue_object("Cohort", parent_of(queue)))
    while cohort and cohort not in ancestors:
        ancestors.append(cohort)
        cohort = view.find(kueue_object("Cohort", parent_of(cohort)))
    if cohort is None:
        return
    cycle = ancestors[ancestors.index(cohort) :]
    first = min(cycle, key=lambda member: member.name)  # so that every queue below it reports the same place
    message = f"cohort `{first.name}` is its own ancestor, which stops every queue below it"
    path = ("spec", parent_field(first) or "")
    yield Fault(message, "leave one cohort without a parent", first, path, "inactive-queue", "stuck")


def _unselected(view: ClusterView, queue: Resource, local_queue: Resource) -> Problems:
    selector = queue.spec.get("namespaceSelector")
    if selector is None:
        message = f"ClusterQueue `{queue.name}` has no `namespaceSelector`, and so admits from no namespace"
        help = "set `namespaceSelector: {}` to admit from all"
        yield Fault(message, help, queue, ("spec",), "unselected-namespace", "stuck")
        return
    requirements = requirements_of(selector)
    if not requirements:
        return
    name = local_queue.namespace
    labels = {NAME_LABEL: name}
    namespace = view.find(Identity("", "Namespace", "", name))
    if namespace:
        labels = namespace.labels | labels
    decidable = [requirement for requirement in requirements if namespace or requirement.key == NAME_LABEL]
    unmet = [requirement.key for requirement in decidable if not requirement.met_by(labels)]
    if unmet:
        key = unmet[0]
        has = f"has `{key}: {labels[key]}`" if key in labels else f"lacks the label `{key}`"
        message = f"ClusterQueue `{queue.name}` does not admit from namespace `{name}`, which {has}"
        help = "label the namespace to match the ClusterQueue's `namespaceSelector`, or use another ClusterQueue"
        yield Fault(message, help, local_queue, ("spec", "clusterQueue"), "unselected-namespace", "stuck")
    elif len(decidable) < len(requirements):
        yield NotChecked("a ClusterQueue's namespaceSelector", "the Namespace and its labels are not in view")
