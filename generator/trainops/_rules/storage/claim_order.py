"""Claims that Argo CD's waves and hooks apply at the wrong time, or delete."""

from __future__ import annotations

from trainops._documents.paths import Path, dig, list_at
from trainops._documents.resources import Fault, Identity, Resource
from trainops._k8s.argocd import HOOK, annotation_items, annotation_path, is_skipped
from trainops._predict.model.cluster_view import ClusterView
from trainops._predict.model.workload import Workload
from trainops._project.waves import ANNOTATION, sync_wave
from trainops._rules.rule import Results, rule

_CLAIM = "PersistentVolumeClaim"
_PHASES = {"PreSync": -1, "Sync": 0, "PostSync": 1}


@rule("object", kinds=(_CLAIM,))
def claim_as_hook(view: ClusterView, claim: Resource) -> Results:
    """A claim is an Argo CD hook, and so is deleted with its data at every sync."""
    if not is_skipped(claim) and _PHASES.keys() & annotation_items(claim, HOOK):
        message = "Argo CD deletes a hook before it creates it again, so this claim loses its data at a later sync"
        help = "remove the annotation; a claim in the same wave as its job is there in time"
        yield Fault(message, help, claim, annotation_path(HOOK))


@rule("overlay")
def claim_blocks_sync(view: ClusterView) -> Results:
    """Argo CD waits for a claim that binds only once a later wave mounts it, or for a job whose claim comes later."""
    for claim in view.resources:
        if claim.kind != _CLAIM or HOOK in claim.annotations or not view.find(claim.identity):
            continue
        users = [workload.owner for workload in view.workloads if _mounts(workload, claim)]
        if not users:
            continue
        first = min(users, key=_turn)
        if _turn(claim) < _turn(first):
            yield from _waits_for_a_pod(view, claim, first)
        elif _turn(claim) > _turn(first):
            message = f"claim `{claim.name}` comes after {first.title}, which Argo CD waits for and which needs it"
            yield Fault(message, "put the two in one wave", *_cause(claim, first), severity="warning")


def _waits_for_a_pod(view: ClusterView, claim: Resource, user: Resource) -> Results:
    name = claim.spec.get("storageClassName")
    if claim.spec.get("volumeName") or name == "":
        return
    storage_class = view.find(Identity("storage.k8s.io", "StorageClass", "", name or ""))
    message = f"Argo CD waits for claim `{claim.name}` to bind before it applies the job that mounts it"
    fault = Fault(message, "put the claim in the job's wave", *_cause(claim, user))
    if storage_class is None:
        yield fault._replace(message=f"{message}, and many classes bind only for a pod", severity="warning")
    elif storage_class.body.get("volumeBindingMode") == "WaitForFirstConsumer":
        yield fault._replace(message=f"{message}, and class `{name}` binds only for a pod")


def _mounts(workload: Workload, claim: Resource) -> bool:
    if not workload.is_submitted or workload.namespace != claim.namespace or is_skipped(workload.owner):
        return False
    volumes = (volume for pods in workload.pod_sets for volume in list_at(pods.spec, "volumes"))
    return any(dig(volume, "persistentVolumeClaim", "claimName") == claim.name for volume in volumes)


def _turn(resource: Resource) -> tuple[int, int]:
    """When Argo CD applies it: the phase, and the wave in that."""
    phases = [_PHASES[hook] for hook in annotation_items(resource, HOOK) if hook in _PHASES]
    return min(phases, default=0), sync_wave(resource)


def _cause(claim: Resource, user: Resource) -> tuple[Resource, Path]:
    if HOOK in user.annotations:
        return user, annotation_path(HOOK)
    return claim if ANNOTATION in claim.annotations else user, annotation_path(ANNOTATION)
