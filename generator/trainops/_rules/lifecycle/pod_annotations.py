"""Annotations that count only on a pod. No controller copies them there from the job."""

from __future__ import annotations

from collections.abc import Iterator

from trainops._documents.paths import Json, Path, dig, list_at, map_at
from trainops._documents.resources import Fault, Identity, Resource
from trainops._k8s.kinds import JOB, TRAIN_JOB, TRAINING_KINDS, kind_names
from trainops._k8s.pods import DO_NOT_DISRUPT, NETWORKS
from trainops._predict.kueue import topology
from trainops._predict.model.cluster_view import ClusterView
from trainops._predict.model.workload import PodSet, Workload
from trainops._rules.rule import Results, rule

_BUCKETS = "gke-gcsfuse/volumes"
_BUCKET_DRIVER = "gcsfuse.csi.storage.gke.io"
_BUCKET_SIDECAR = "gke-gcsfuse-sidecar"
_READERS = {
    DO_NOT_DISRUPT: "Karpenter",
    "cluster-autoscaler.kubernetes.io/safe-to-evict": "the cluster autoscaler",
    _BUCKETS: "the bucket driver",
    NETWORKS: "Multus",
    "networking.gke.io/interfaces": "GKE",
    "vault.hashicorp.com/agent-inject": "Vault",
    topology.REQUIRED: "Kueue",
    topology.PREFERRED: "Kueue",
    topology.UNCONSTRAINED: "Kueue",
}
_ANNOTATIONS: Path = ("metadata", "annotations")


@rule("workload", kinds=TRAINING_KINDS + kind_names([JOB]))
def missing_pod_annotation(view: ClusterView, workload: Workload) -> Results:
    """An annotation that the pods need stands on the job, where it does nothing, or nowhere."""
    if not workload.pod_sets:
        return
    faults: dict[str, Fault] = {}
    for subject, path in _holders(workload):
        for name in _READERS.keys() & map_at(subject.body, *path).keys():
            if not any(name in _annotations(pods) for pods in workload.pod_sets):
                message = f"{_READERS[name]} reads `{name}` only on pods, and it does not reach them from here"
                help = f"move it to {_pod_template(workload)}"
                faults.setdefault(name, Fault(message, help, subject, (*path, name), on_key=True))
    unmounted = next(_unmounted_buckets(view, workload), None)
    if unmounted and _BUCKETS in faults:
        faults[_BUCKETS] = faults[_BUCKETS]._replace(severity=unmounted.severity)
    elif unmounted:
        faults[_BUCKETS] = unmounted
    yield from (faults[name] for name in sorted(faults))


def _holders(workload: Workload) -> Iterator[tuple[Resource, Path]]:
    """The places above a pod template that have annotations of their own."""
    yield workload.job, _ANNOTATIONS
    if workload.runtime and workload.hypothetical:
        yield workload.runtime, _ANNOTATIONS
    for pods in workload.pod_sets:
        yield pods.holder, _ANNOTATIONS
        yield pods.holder, (*pods.path[:-2], *_ANNOTATIONS)  # of the Job template


def _annotations(pods: PodSet) -> Json:
    return map_at(pods.template, *_ANNOTATIONS)


def _pod_template(workload: Workload) -> str:
    if workload.job.group_kind == TRAIN_JOB and not workload.hypothetical:
        return "the pod template, with a RuntimePatch that has it under `pod.metadata.annotations`"
    return "the pod template's `metadata.annotations`"


def _unmounted_buckets(view: ClusterView, workload: Workload) -> Iterator[Fault]:
    for pods in workload.pod_sets:
        for index, volume in enumerate(list_at(pods.spec, "volumes")):
            if _driver(view, workload, volume) != _BUCKET_DRIVER or _has_bucket_sidecar(pods):
                continue
            message = f'the bucket `{volume.get("name")}` is never mounted, because its pods lack `{_BUCKETS}: "true"`'
            help = f"add that annotation to {_pod_template(workload)}"
            field = ("csi", "driver") if "csi" in volume else ("persistentVolumeClaim", "claimName")
            path = (*pods.path, "spec", "volumes", index, *field)
            yield Fault(message, help, pods.holder, path, severity="error" if workload.is_submitted else "warning")


def _has_bucket_sidecar(pods: PodSet) -> bool:
    if f"{_annotations(pods).get(_BUCKETS)}".lower() == "true":
        return True
    return any(container.get("name") == _BUCKET_SIDECAR for _, container in pods.containers())


def _driver(view: ClusterView, workload: Workload, volume: Json) -> object:
    """Of the volume itself, or of the PersistentVolume that its claim names."""
    name = dig(volume, "persistentVolumeClaim", "claimName")
    claim = name and view.find(Identity("", "PersistentVolumeClaim", workload.namespace, name))
    bound = claim and view.find(Identity("", "PersistentVolume", "", claim.spec.get("volumeName") or ""))
    return dig(bound.spec if bound else volume, "csi", "driver")
