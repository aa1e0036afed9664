"""Istio's sidecar, which Kubeflow's profile namespaces inject by default."""

from __future__ import annotations

from collections.abc import Iterator

from trainops._documents.paths import Json, Path, dig, map_at
from trainops._documents.resources import Fault, Identity, Resource
from trainops._findings import NotChecked
from trainops._k8s.kinds import JOBSET, TRAIN_JOB, TRAINING_KINDS
from trainops._predict.model.cluster_view import ClusterView
from trainops._predict.model.workload import PodSet, Workload
from trainops._rules.rule import Results, rule
from trainops._rules.trainer._pods import replicated_job_path

_INJECT = "sidecar.istio.io/inject"
_OPT_OUT = f'label each pod template `{_INJECT}: "false"`'


@rule("workload", kinds=TRAINING_KINDS)
def istio_sidecar(view: ClusterView, workload: Workload) -> Results:
    """Training pods get an Istio sidecar, or try to opt out where Istio does not look."""
    undecided = [pods for pods in workload.pod_sets if _follows_namespace(pods)]
    if not undecided:
        return
    misplaced = _misplaced_opt_out(workload, undecided)
    if misplaced:
        yield misplaced
        return
    owner = workload.owner
    namespace = view.find(Identity("", "Namespace", "", owner.namespace))
    if namespace is None:
        if not workload.hypothetical:
            yield NotChecked("Istio sidecars in training pods", "the labels of their namespace are not known")
    elif injects_sidecars(namespace):
        message = (
            f"the namespace injects an Istio sidecar into the pods of `{undecided[0].name}`, "
            "which breaks the rendezvous or outlives the training"
        )
        path = ("spec", "runtimeRef") if owner.group_kind == TRAIN_JOB else ("kind",)
        yield Fault(message, _OPT_OUT, owner, path)


def injects_sidecars(namespace: Resource) -> bool:
    """`istio-injection` outranks a revision label."""
    switch = namespace.labels.get("istio-injection")
    if switch is None:
        return "istio.io/rev" in namespace.labels
    return bool(switch == "enabled")


def _follows_namespace(pods: PodSet) -> bool:
    """Istio never injects into a pod on the node's network."""
    return _switch_path(pods.template) is None and not pods.spec.get("hostNetwork")


def _switch_path(holder: Json) -> Path | None:
    """Where an object or template says whether to inject. The label outranks the annotation."""
    metadata = holder.get("metadata") or {}
    for field in ("labels", "annotations"):
        if _INJECT in (metadata.get(field) or ()):
            return ("metadata", field, _INJECT)
    return None


def _misplaced_opt_out(workload: Workload, undecided: list[PodSet]) -> Fault | None:
    for subject, path in _levels_above_pods(workload, undecided):
        holder = map_at(subject.body, *path)
        switch = _switch_path(holder)
        if switch and dig(holder, *switch) == "false":
            message = f"`{_INJECT}` has no effect here: Istio reads it from the pod"
            return Fault(message, _OPT_OUT, subject, (*path, *switch), on_key=True)
    return None


def _levels_above_pods(workload: Workload, undecided: list[PodSet]) -> Iterator[tuple[Resource, Path]]:
    """What has metadata of its own: the job, its runtime, its JobSet, and each Job template."""
    for subject in (workload.job, workload.runtime, undecided[0].holder):
        if subject is not None:
            yield subject, ()
    for pods in undecided:
        if pods.holder.group_kind == JOBSET:
            yield pods.holder, (*replicated_job_path(pods), "template")
