"""Istio's sidecar, which Kubeflow's profile namespaces inject by default."""

from __future__ import annotations

from collections.abc import Iterator

from trainops._documents.paths import Json, Path, map_at
from trainops._documents.resources import Fault, Identity, Resource
from trainops._findings import NotChecked
from trainops._k8s.kinds import TRAINING_KINDS
from trainops._predict.model.cluster_view import ClusterView
from trainops._predict.model.workload import PodSet, Workload
from trainops._rules.rule import Results, rule

_INJECT = "sidecar.istio.io/inject"
_FIELDS = ("labels", "annotations")  # the label outranks the annotation
_OPT_OUT = f'label each pod template `{_INJECT}: "false"`'


@rule("workload", kinds=TRAINING_KINDS)
def istio_sidecar(view: ClusterView, workload: Workload) -> Results:
    """Training pods get an Istio sidecar, or try to opt out where Istio does not look."""
    undecided = [pods for pods in workload.pod_sets if not _choice(pods.template) and not pods.spec.get("hostNetwork")]
    if not undecided:
        return
    for subject, path, holder in _other_levels(workload, undecided):
        if (field := _choice(holder)) and holder["metadata"][field][_INJECT] == "false":
            message = f"`{_INJECT}` has no effect here: Istio reads it from the pod"
            yield Fault(message, _OPT_OUT, subject, (*path, "metadata", field, _INJECT), on_key=True)
            return
    name = workload.owner.namespace
    namespace = view.find(Identity("", "Namespace", "", name)) if name else None
    if namespace is None:
        if not workload.hypothetical:
            yield NotChecked("Istio sidecars in training pods", "the labels of their namespace are not known")
    elif _injects(namespace.labels):
        message = f"the namespace injects an Istio sidecar into the pods of `{undecided[0].name}`"
        path = ("spec", "runtimeRef") if workload.owner.kind == "TrainJob" else ("kind",)
        yield Fault(f"{message}, which breaks the rendezvous or outlives the training", _OPT_OUT, workload.owner, path)


def _choice(holder: Json) -> str | None:
    """Which of labels and annotations says whether to inject."""
    metadata = holder.get("metadata") or {}
    for field in _FIELDS:
        if _INJECT in (metadata.get(field) or ()):
            return field
    return None


def _other_levels(workload: Workload, undecided: list[PodSet]) -> Iterator[tuple[Resource, Path, Json]]:
    for subject in (workload.job, workload.runtime, undecided[0].holder):
        if subject is not None:
            yield subject, (), subject.body
    for pods in undecided:
        if pods.holder.kind == "JobSet":
            yield pods.holder, pods.path[:-2], map_at(pods.holder.body, *pods.path[:-2])


def _injects(labels: Json) -> bool:
    """`istio-injection` outranks a revision label."""
    switch = labels.get("istio-injection")
    return "istio.io/rev" in labels if switch is None else bool(switch == "enabled")
