"""Whose a job is, and which queue pays for it."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from types import MappingProxyType

from trainops._documents.paths import Path, dig, map_at
from trainops._documents.patterns import matches_any
from trainops._documents.resources import Fault, Resource
from trainops._k8s.kinds import TRAINING_KINDS
from trainops._predict.kueue.local_queues import QUEUE_LABEL, local_queue_of, queue_of
from trainops._predict.model.cluster_view import ClusterView
from trainops._predict.model.workload import Workload
from trainops._project import config_schemas as shapes
from trainops._rules.rule import Results, rule

Values = Mapping[str, Sequence[str]]

_ANY: Values = MappingProxyType({})
_JOB_KINDS = (*TRAINING_KINDS, "Job", "CronJob")
_LABELS = shapes.listing("The labels that must be there.")
_VALUES = shapes.table("For a label, the values that it may have; * matches. Default: any.", shapes.listing(""))
_VOLCANO_QUEUE: Path = ("metadata", "annotations", "scheduling.volcano.sh/queue-name")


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
    kinds: Sequence[str] = (*_JOB_KINDS, "Experiment"),
) -> Results:
    """An object lacks a label that the policy requires, or gives it a value that is not allowed."""
    if matches_any(resource.kind, kinds):
        help = "add it here, or for every object under `labels` in the kustomization"
        yield from _label_faults(resource, (), labels, values, f"this {resource.kind} lacks", help, (resource, ()))


@rule("workload", options={"labels": _LABELS, "values": _VALUES}, required=("labels",))
def missing_pod_label(
    view: ClusterView, workload: Workload, *, labels: Sequence[str], values: Values = _ANY
) -> Results:
    """Pods lack a label that the policy requires, or have a value that is not allowed."""
    owner = workload.owner
    if owner.kind in ("ClusterTrainingRuntime", "PipelineVersion"):
        return
    for pods in workload.pod_sets:
        help = "set it on the pod template, for instance with `labels` and `includeTemplates` in the kustomization"
        if workload.runtime and not workload.runtime.namespace and pods.name != "node":
            help = f"add a RuntimePatch with `jobs: [{pods.name}]` that sets `pod.metadata.labels`"
        # A shared runtime is not the place to put one team's label.
        shared = workload.runtime is not None and not workload.runtime.namespace
        blame = (owner, ()) if shared else (pods.holder, pods.path)
        yield from _label_faults(pods.holder, pods.path, labels, values, f"the pods of `{pods.name}` lack", help, blame)


def _label_faults(
    subject: Resource,
    path: Path,
    labels: Sequence[str],
    values: Values,
    lacks: str,
    help: str,
    blame: tuple[Resource, Path],
) -> Iterator[Fault]:
    present = map_at(subject.body, *path, "metadata", "labels")
    if missing := [f"`{name}`" for name in labels if not present.get(name)]:
        message = f"{lacks} the required label{'s' if len(missing) > 1 else ''} {', '.join(missing)}"
        yield Fault(message, help, blame[0], (*blame[1], "metadata"), on_key=True)
    for name, allowed in values.items():
        if (value := present.get(name)) and not matches_any(f"{value}", allowed):
            message = f"the policy does not allow `{value}` as the label `{name}`"
            yield Fault(message, f"use {' or '.join(allowed)}", subject, (*path, "metadata", "labels", name))


@rule(
    "workload",
    kinds=_JOB_KINDS,
    options={"allow": shapes.listing("The queues that a job may name; * matches. Default: any.")},
)
def unqueued_job(view: ClusterView, workload: Workload, *, allow: Sequence[str] = ("*",)) -> Results:
    """A job goes through no queue, or through one that the policy does not allow."""
    if workload.hypothetical:
        return
    job, queue = workload.job, _queue(view, workload)
    if queue is None:
        message = "the job goes through no queue, and the policy requires one"
        yield Fault(message, f"add the label `{QUEUE_LABEL}`", job, ("metadata",), on_key=True)
    elif not matches_any(queue[0], allow):
        yield Fault(f"the policy does not allow the queue `{queue[0]}`", f"use {' or '.join(allow)}", *queue[1:])


def _queue(view: ClusterView, workload: Workload) -> tuple[str, Resource, Path] | None:
    """Its name, and where that is set."""
    job, label = workload.job, ("metadata", "labels", QUEUE_LABEL)
    if name := queue_of(workload):
        return name, job, label
    places: list[tuple[Resource, Path]] = [
        (job, ("spec", "jobTemplate", *label)),
        (job, ("spec", "runPolicy", "schedulingPolicy", "queue")),
    ]
    if workload.objects and dig(workload.runtime and workload.runtime.spec, "podGroupPolicy", "volcano") is not None:
        places.append((workload.objects[0], _VOLCANO_QUEUE))
    for subject, path in places:
        if name := dig(subject.body, *path):
            return f"{name}", subject, path
    default = local_queue_of(view, workload)
    return (default.name, job, ("metadata",)) if default else None
