"""What a pod needs by name must be there."""

from __future__ import annotations

from collections.abc import Iterator

from trainops._documents.paths import Json, dig, list_at, map_at
from trainops._documents.resources import Fault, Identity, Resource
from trainops._findings import NotChecked, Severity
from trainops._k8s.kinds import KUEUE
from trainops._predict.apiserver.pod_demand import once
from trainops._predict.kueue.local_queues import label_path, local_queue_of, runs_here
from trainops._predict.model.cluster_view import ClusterView
from trainops._predict.model.references import Reference, references
from trainops._predict.model.workload import Workload
from trainops._rules.rule import Results, rule
from trainops._text import did_you_mean, nearest

_BUILT_IN = (
    ("ServiceAccount", "default"),
    ("ConfigMap", "kube-root-ca.crt"),
    ("PriorityClass", "system-cluster-critical"),
    ("PriorityClass", "system-node-critical"),
)
_PRIORITY_LABEL = f"{KUEUE}/priority-class"
_AT_ADMISSION = ("ServiceAccount", "PriorityClass", "RuntimeClass")  # without these the API server refuses a pod


@rule("workload")
def missing_reference(view: ClusterView, workload: Workload) -> Results:
    """A pod needs an object that will not be on its cluster."""
    seen = set()
    for holder, reference, wanted in once(view, workload, _needs):
        if wanted in seen or (wanted.kind, wanted.name) in _BUILT_IN or _made_for(workload, wanted):
            continue
        seen.add(wanted)
        exists = view.exists(wanted)
        if exists is None:
            yield NotChecked(f"{wanted.kind} {wanted.name}", "it is not among the objects that could be read")
        elif not exists and not _claimed_by_another_job(view, wanted):
            where = f"in namespace `{wanted.namespace}`" if wanted.namespace else "on the cluster"
            message = f"there is no {wanted.kind} `{wanted.name}` {where}"
            fault = Fault(message, _remedy(view, wanted), holder, reference.path, outcome="stuck")
            if not (reference.needed and workload.is_submitted):
                fault = fault._replace(outcome=None, severity="warning")
            elif workload.owner.kind == "Pod" and wanted.kind in _AT_ADMISSION:
                fault = fault._replace(outcome="rejected")
            yield fault


@rule("workload")
def missing_key(view: ClusterView, workload: Workload) -> Results:
    """A pod reads a key that its ConfigMap or Secret does not have."""
    for holder, reference, wanted in once(view, workload, _needs):
        source = view.find(wanted) if reference.keys else None
        if source is None:
            continue
        # An object without any data is one that something else fills, or an export that left it out.
        held = [key for field in ("data", "binaryData", "stringData") for key in map_at(source.body, field)]
        if held and source.body.get("type") != "kubernetes.io/service-account-token":
            for key, path in reference.keys:
                if key not in held:
                    help = did_you_mean(f"{key}", held, "add the key, or mark the reference `optional: true`")
                    message = f"{wanted.kind} `{wanted.name}` has no key `{key}`"
                    severity: Severity | None = None if workload.is_submitted else "warning"
                    yield Fault(message, help, holder, path, outcome="stuck", severity=severity)


def _needs(view: ClusterView, workload: Workload) -> list[tuple[Resource, Reference, Identity]]:
    return list(_find_needs(view, workload))


def _find_needs(view: ClusterView, workload: Workload) -> Iterator[tuple[Resource, Reference, Identity]]:
    if local_queue_of(view, workload) and (name := dig(workload.job.body, *label_path(workload, _PRIORITY_LABEL))):
        reference = Reference(KUEUE, "WorkloadPriorityClass", name, label_path(workload, _PRIORITY_LABEL))
        yield workload.job, reference, Identity(KUEUE, reference.kind, "", name)
    namespace = workload.namespace
    for pods in workload.pod_sets if runs_here(view, workload) else ():
        for each in references(pods):
            if each.name and (namespace or not each.namespaced):
                yield pods.holder, each, each.identity(namespace)


def _made_for(workload: Workload, wanted: Identity) -> bool:
    """Whether the workload's own controllers make it."""
    if any(each.name == wanted.name and each.kind == wanted.kind for each in workload.objects):
        return True
    if wanted.kind != "PersistentVolumeClaim":
        return False
    jobsets = (each for each in (workload.job, *workload.objects[:1]) if each.kind == "JobSet")
    return any(wanted.name in _claims(each.spec, each.name) for each in jobsets)


def _claimed_by_another_job(view: ClusterView, wanted: Identity) -> bool:
    """JobSet can keep a job's claim for later jobs to read."""
    if wanted.kind != "PersistentVolumeClaim":
        return False
    from trainops._predict.trainer.predict import runtime_identity

    for job in view.all("trainer.kubeflow.org", "TrainJob", wanted.namespace):
        runtime = view.find(identity) if (identity := runtime_identity(job)) else None
        if runtime and wanted.name in _claims(map_at(runtime.spec, "template", "spec"), job.name):
            return bool(view.exists(job.identity))
    return False


def _claims(jobset_spec: Json, name: str) -> list[str]:
    templates = (
        each for policy in list_at(jobset_spec, "volumeClaimPolicies") for each in list_at(policy, "templates")
    )
    return [f"{map_at(template, 'metadata').get('name')}-{name}" for template in templates]


def _remedy(view: ClusterView, wanted: Identity) -> str:
    if close := nearest(wanted.name, view.names(wanted.group, wanted.kind, wanted.namespace)):
        return f"did you mean `{close}`?"
    add = "add an ExternalSecret or SealedSecret for it" if wanted.kind == "Secret" else "add it to an overlay"
    return f"{add}, or list it under the cluster's `existing`"
