"""The way from a workload to an active ClusterQueue that admits its namespace."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from trainops._documents.paths import Path, list_at
from trainops._documents.resources import Fault, Identity, Resource
from trainops._findings import NotChecked
from trainops._k8s.kinds import KUEUE
from trainops._k8s.selectors import requirements_of, selects
from trainops._predict.kueue.cohorts import parent_field, parent_of
from trainops._predict.kueue.local_queues import admission_checks, kueue_object
from trainops._predict.kueue.webhooks import queue_faults
from trainops._predict.model.cluster_view import ClusterView
from trainops._text import did_you_mean

Problems = Iterator[Fault | NotChecked]  # each fault names its rule

OUT_OF_VIEW = "a queue or flavor is not in view: it is known by name alone, has errors, or is in other files"
_NAME_LABEL = "kubernetes.io/metadata.name"


class Route(NamedTuple):
    problems: tuple[Fault | NotChecked, ...]
    cluster_queue: Resource | None = None  # if it and all its flavors are in view


def route(view: ClusterView, local_queue: Resource) -> Route:
    def follow() -> Route:
        wanted = kueue_object("ClusterQueue", local_queue.spec.get("clusterQueue"))
        problems = [
            *_held(local_queue),
            *lacking(view, wanted, local_queue, ("spec", "clusterQueue"), "missing-queue"),
        ]
        queue = view.find(wanted)
        if queue is None:
            return Route(tuple(problems))
        problems += (*_held(queue), *_inactive(view, queue), *_excluded(view, queue, local_queue))
        if queue_faults(view, queue):  # its quotas mean nothing until it is mended
            return Route((*problems, NotChecked("admission by Kueue", OUT_OF_VIEW)))
        in_view = all(view.find(kueue_object("ResourceFlavor", name)) for name, _ in _flavors(queue))
        return Route(tuple(problems), queue if in_view else None)

    followed = routes(view)
    if local_queue.identity not in followed:
        followed[local_queue.identity] = follow()
    return followed[local_queue.identity]


def routes(view: ClusterView) -> dict[Identity, Route]:
    """Those that this overlay's jobs have taken so far."""
    return view.remember(routes, dict)


def lacking(
    view: ClusterView, wanted: Identity, subject: Resource, path: Path, rule: str, content: bool = True
) -> Problems:
    """`content` says that knowing the object by name is not enough."""
    exists = view.exists(wanted)
    if exists is False:
        where = f"in namespace `{wanted.namespace}`" if wanted.namespace else "on the cluster"
        message = f"there is no {wanted.kind} `{wanted.name}` {where}"
        if rule == "inactive-queue":
            message += ", which stops every queue that needs it"
        names = view.names(KUEUE, wanted.kind, wanted.namespace)
        help = did_you_mean(wanted.name, names, "add it to an overlay of the cluster, or to its `existing`")
        yield Fault(message, help, subject, path, rule, "stuck")
    elif exists is None or (content and view.find(wanted) is None):
        yield NotChecked("admission by Kueue", OUT_OF_VIEW)


def _held(queue: Resource) -> Problems:
    policy = queue.spec.get("stopPolicy")
    if policy in ("Hold", "HoldAndDrain"):
        message = f"{queue.kind} `{queue.name}` is on {policy}, and admits nothing"
        help = "set `stopPolicy: None`, or waive this for as long as the pause lasts"
        yield Fault(message, help, queue, ("spec", "stopPolicy"), "held-queue", "stuck")


def _flavors(queue: Resource) -> Iterator[tuple[str, Path]]:
    for group_index, group in enumerate(list_at(queue.spec, "resourceGroups")):
        for index, flavor in enumerate(list_at(group, "flavors")):
            yield flavor.get("name"), ("spec", "resourceGroups", group_index, "flavors", index, "name")


def _inactive(view: ClusterView, queue: Resource) -> Problems:
    rule = "inactive-queue"
    for name, path in _flavors(queue):
        wanted = kueue_object("ResourceFlavor", name)
        yield from lacking(view, wanted, queue, path, rule)
        if (flavor := view.find(wanted)) and (topology := flavor.spec.get("topologyName")):
            yield from lacking(view, kueue_object("Topology", topology), flavor, ("spec", "topologyName"), rule, False)
    for name, path in admission_checks(queue):
        yield from lacking(view, kueue_object("AdmissionCheck", name), queue, path, rule, False)
        yield NotChecked(f"admission check {name}", "only its controller knows whether it passes")
    line: dict[str, Resource] = {}
    name = parent_of(queue) or ""
    while name not in line and (cohort := view.find(kueue_object("Cohort", name))):
        line[name], name = cohort, parent_of(cohort) or ""
    if name in line:
        cycle = sorted(list(line)[list(line).index(name) :])  # so that every queue below it reports the same place
        message = f"cohort `{cycle[0]}` is its own ancestor, which stops every queue below it"
        first = line[cycle[0]]
        yield Fault(
            message, "leave one cohort without a parent", first, ("spec", parent_field(first) or ""), rule, "stuck"
        )


def _excluded(view: ClusterView, queue: Resource, local_queue: Resource) -> Problems:
    selector, name = queue.spec.get("namespaceSelector"), local_queue.namespace
    if selector is None:
        message = f"ClusterQueue `{queue.name}` has no `namespaceSelector`, and so admits from no namespace"
        help = "set `namespaceSelector: {}` to admit from all"
        yield Fault(message, help, queue, ("spec",), "unselected-namespace", "stuck")
        return
    requirements = requirements_of(selector)
    namespace = view.find(Identity("", "Namespace", "", name)) if requirements else None
    labels = (namespace.labels if namespace else {}) | {_NAME_LABEL: name}
    known = [each for each in requirements if namespace or each.key == _NAME_LABEL]
    if not selects(known, labels):
        key = next(each.key for each in known if not each.met_by(labels))
        has = f"has `{key}: {labels[key]}`" if key in labels else f"lacks the label `{key}`"
        message = f"ClusterQueue `{queue.name}` does not admit from namespace `{name}`, which {has}"
        help = "label the namespace to match the ClusterQueue's `namespaceSelector`, or use another ClusterQueue"
        yield Fault(message, help, local_queue, ("spec", "clusterQueue"), "unselected-namespace", "stuck")
    elif len(known) < len(requirements):
        yield NotChecked("a ClusterQueue's namespaceSelector", "the Namespace and its labels are not in view")
