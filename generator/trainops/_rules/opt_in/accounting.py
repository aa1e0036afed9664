"""Whose a job is, and which queue pays for it."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from types import MappingProxyType
from typing import NamedTuple

from trainops._documents.paths import dig, map_at
from trainops._documents.patterns import matches_any
from trainops._documents.resources import Fault, Resource
from trainops._k8s.kinds import CLUSTER_TRAINING_RUNTIME, EXPERIMENT, PIPELINE_VERSION, kind_names
from trainops._k8s.scheduling import VOLCANO_QUEUE
from trainops._predict.kueue.local_queues import QUEUE_LABEL, local_queue_of, queue_of
from trainops._predict.model.cluster_view import ClusterView
from trainops._predict.model.workload import Workload
from trainops._project import config_schemas as shapes
from trainops._rules.opt_in._jobs import BATCH_KINDS, Place
from trainops._rules.rule import Results, rule
from trainops._rules.trainer.gangs import gang_schedulers
from trainops._text import comma_quoted

Values = Mapping[str, Sequence[str]]

_ANY: Values = MappingProxyType({})
_LABELLED_KINDS = BATCH_KINDS + kind_names([EXPERIMENT])
_LABELS = shapes.listing("The labels that must be there.")
_VALUES = shapes.table("For a label, the values that it may have; * matches. Default: any.", shapes.listing(""))
_QUEUE_LABEL_PATH = ("metadata", "labels", QUEUE_LABEL)


class _Queue(NamedTuple):
    name: str
    set_at: Place


@rule(
    "object",
    options={
        "labels": _LABELS,
        "values": _VALUES,
        "kinds": shapes.listing("The kinds that need them; * matches. Default: training jobs, Jobs and Experiments."),
    },
    required=("labels",),
)
def missing_label(
    view: ClusterView,
    resource: Resource,
    *,
    labels: Sequence[str],
    values: Values = _ANY,
    kinds: Sequence[str] = _LABELLED_KINDS,
) -> Results:
    """An object lacks a label that the policy requires, or gives it a value that is not allowed."""
    if not matches_any(resource.kind, kinds):
        return
    missing = _missing_labels(Place(resource, ()), labels)
    if missing:
        help = "add it here, or for every object under `labels` in the kustomization"
        yield Fault(f"this {resource.kind} lacks {missing}", help, resource, ("metadata",), on_key=True)
    yield from _forbidden_values(Place(resource, ()), values)


@rule("workload", options={"labels": _LABELS, "values": _VALUES}, required=("labels",))
def missing_pod_label(
    view: ClusterView, workload: Workload, *, labels: Sequence[str], values: Values = _ANY
) -> Results:
    """Pods lack a label that the policy requires, or have a value that is not allowed."""
    if workload.owner.group_kind in (CLUSTER_TRAINING_RUNTIME, PIPELINE_VERSION):
        return
    on_shared_runtime = workload.runtime is not None and not workload.runtime.namespace
    for pods in workload.pod_sets:
        template = Place(pods.holder, pods.path)
        missing = _missing_labels(template, labels)
        if missing:
            help = "set it on the pod template, for instance with `labels` and `includeTemplates` in the kustomization"
            if on_shared_runtime and pods.name != "node":
                help = f"add a RuntimePatch with `jobs: [{pods.name}]` that sets `pod.metadata.labels`"
            # A shared runtime is not the place to put one team's label.
            blamed = Place(workload.owner, ()) if on_shared_runtime else template
            message = f"the pods of `{pods.name}` lack {missing}"
            yield Fault(message, help, blamed.subject, (*blamed.path, "metadata"), on_key=True)
        yield from _forbidden_values(template, values)


def _missing_labels(holder: Place, required: Sequence[str]) -> str | None:
    """The words for those that an object or a template lacks, if any."""
    present = map_at(holder.subject.body, *holder.path, "metadata", "labels")
    missing = [name for name in required if not present.get(name)]
    if not missing:
        return None
    noun = "label" if len(missing) == 1 else "labels"
    return f"the required {noun} {comma_quoted(missing)}"


def _forbidden_values(holder: Place, values: Values) -> Iterator[Fault]:
    for name, allowed in values.items():
        path = (*holder.path, "metadata", "labels", name)
        value = dig(holder.subject.body, *path)
        if value and not matches_any(f"{value}", allowed):
            message = f"the policy does not allow `{value}` as the label `{name}`"
            yield Fault(message, f"use {' or '.join(allowed)}", holder.subject, path)


@rule(
    "workload",
    kinds=BATCH_KINDS,
    options={"allow": shapes.listing("The queues that a job may name; * matches. Default: any.")},
)
def unqueued_job(view: ClusterView, workload: Workload, *, allow: Sequence[str] = ("*",)) -> Results:
    """A job goes through no queue, or through one that the policy does not allow."""
    if workload.hypothetical:
        return
    queue = _queue(view, workload)
    if queue is None:
        message = "the job goes through no queue, and the policy requires one"
        yield Fault(message, f"add the label `{QUEUE_LABEL}`", workload.job, ("metadata",), on_key=True)
    elif not matches_any(queue.name, allow):
        yield Fault(f"the policy does not allow the queue `{queue.name}`", f"use {' or '.join(allow)}", *queue.set_at)


def _queue(view: ClusterView, workload: Workload) -> _Queue | None:
    """The Kueue or Volcano queue that the job goes through."""
    job = workload.job
    labelled = queue_of(workload)
    if labelled:
        return _Queue(labelled, Place(job, _QUEUE_LABEL_PATH))
    places = [
        Place(job, ("spec", "jobTemplate", *_QUEUE_LABEL_PATH)),
        Place(job, ("spec", "runPolicy", "schedulingPolicy", "queue")),
    ]
    if workload.objects and "volcano" in gang_schedulers(workload):
        jobset = workload.objects[0]
        places.append(Place(jobset, ("metadata", "annotations", VOLCANO_QUEUE)))
    for place in places:
        name = dig(place.subject.body, *place.path)
        if name:
            return _Queue(f"{name}", place)
    default = local_queue_of(view, workload)
    if default is None:
        return None
    return _Queue(default.name, Place(job, ("metadata",)))
