"""What a pod needs by name must be there."""

from __future__ import annotations

from typing import NamedTuple

from trainops._documents.paths import Json, dig, list_at, map_at
from trainops._documents.resources import Fault, Identity, Resource
from trainops._findings import NotChecked, Severity
from trainops._k8s.kinds import JOBSET, KUEUE, POD, TRAIN_JOB
from trainops._predict.kueue.local_queues import PRIORITY_LABEL, label_path, local_queue_of, runs_here
from trainops._predict.model.cluster_view import ClusterView
from trainops._predict.model.references import Reference, references
from trainops._predict.model.workload import Workload
from trainops._predict.trainer.predict import runtime_identity
from trainops._rules.capacity.platform_references import absent_platform_objects
from trainops._rules.rule import Results, rule
from trainops._rules.runtime_references import there_is_no
from trainops._text import did_you_mean, quoted

_BUILT_IN = (
    ("ServiceAccount", "default"),
    ("ConfigMap", "kube-root-ca.crt"),
    # Istio and OpenShift write these into every namespace.
    ("ConfigMap", "istio-ca-root-cert"),
    ("ConfigMap", "openshift-service-ca.crt"),
    ("PriorityClass", "system-cluster-critical"),
    ("PriorityClass", "system-node-critical"),
)
_AT_ADMISSION = ("ServiceAccount", "PriorityClass", "RuntimeClass")  # without these the API server refuses a pod


class _Need(NamedTuple):
    holder: Resource  # of the reference
    reference: Reference
    wanted: Identity


@rule("workload")
def missing_reference(view: ClusterView, workload: Workload) -> Results:
    """A pod needs an object that will not be on its cluster."""
    seen = set()
    for need in view.once(_needs, workload):
        wanted = need.wanted
        if wanted in seen or (wanted.kind, wanted.name) in _BUILT_IN or _is_made_for(workload, wanted):
            continue
        seen.add(wanted)
        exists = view.exists(wanted)
        if exists is None:
            yield NotChecked(f"{wanted.kind} {wanted.name}", "it is not among the objects that could be read")
        elif not exists and not _is_claim_of_another_job(view, wanted):
            yield _absence(view, workload, need)
    if workload.is_submitted and runs_here(view, workload):
        yield from absent_platform_objects(view, workload)


def _absence(view: ClusterView, workload: Workload, need: _Need) -> Fault:
    wanted = need.wanted
    fault = Fault(there_is_no(wanted), _remedy(view, wanted), need.holder, need.reference.path)
    if not need.reference.needed or not workload.is_submitted:
        return fault._replace(severity="warning")
    if workload.owner.group_kind == POD and wanted.kind in _AT_ADMISSION:
        return fault._replace(outcome="rejected")
    return fault._replace(outcome="stuck")


@rule("workload")
def missing_key(view: ClusterView, workload: Workload) -> Results:
    """A pod reads a key that its ConfigMap or Secret does not have."""
    severity: Severity = "error" if workload.is_submitted else "warning"
    for holder, reference, wanted in view.once(_needs, workload):
        if not reference.keys:
            continue
        known_keys = _keys_of(view.find(wanted)) or _provided_keys(view, wanted)
        if not known_keys:
            continue  # something else fills the object, or an export left its data out
        for key, path in reference.keys:
            if key not in known_keys:
                message = f"{wanted.kind} `{wanted.name}` has no key `{key}`"
                help = did_you_mean(f"{key}", known_keys, "add the key, or mark the reference `optional: true`")
                yield Fault(message, help, holder, path, outcome="stuck", severity=severity)


def _keys_of(source: Resource | None) -> list[str]:
    if source is None or source.body.get("type") == "kubernetes.io/service-account-token":
        return []
    return [key for field in ("data", "binaryData", "stringData") for key in map_at(source.body, field)]


def _provided_keys(view: ClusterView, secret: Identity) -> list[str]:
    """The keys of a Secret that an ExternalSecret or a SealedSecret makes, if that lists them all."""
    if secret.kind != "Secret" or secret in view.inventory.owners:
        return []
    for sealed in view.all("bitnami.com", "SealedSecret", secret.namespace):
        if sealed.name == secret.name:
            return [*map_at(sealed.spec, "encryptedData"), *map_at(sealed.spec, "template", "data")]
    keys: list[str] = []
    for external in view.all("external-secrets.io", "ExternalSecret", secret.namespace):
        target = map_at(external.spec, "target")
        if (target.get("name") or external.name) != secret.name:
            continue
        template = map_at(target, "template")
        if external.spec.get("dataFrom") or "templateFrom" in template or target.get("creationPolicy") == "Merge":
            return []
        keys += map_at(template, "data")
        if "data" not in template or template.get("mergePolicy") == "Merge":
            keys += [f"{dig(entry, 'secretKey')}" for entry in list_at(external.spec, "data")]
    return keys


def _needs(view: ClusterView, workload: Workload) -> list[_Need]:
    needs = []
    if local_queue_of(view, workload):
        path = label_path(workload, PRIORITY_LABEL)
        priority_class = dig(workload.job.body, *path)
        if priority_class:
            reference = Reference(KUEUE, "WorkloadPriorityClass", priority_class, path)
            needs.append(_Need(workload.job, reference, Identity(KUEUE, reference.kind, "", priority_class)))
    if not runs_here(view, workload):
        return needs
    namespace = workload.namespace
    for pods in workload.pod_sets:
        for reference in references(pods):
            if reference.name and (namespace or not reference.namespaced):
                needs.append(_Need(pods.holder, reference, reference.identity(namespace)))
    return needs


def _is_made_for(workload: Workload, wanted: Identity) -> bool:
    """Whether the workload's own controllers make it."""
    if any(made.name == wanted.name and made.kind == wanted.kind for made in workload.objects):
        return True
    if wanted.kind != "PersistentVolumeClaim":
        return False
    jobsets = [resource for resource in (workload.job, *workload.objects) if resource.group_kind == JOBSET]
    return any(wanted.name in _claim_names(jobset.spec, jobset.name) for jobset in jobsets)


def _is_claim_of_another_job(view: ClusterView, wanted: Identity) -> bool:
    """JobSet can keep a job's PVC for later jobs to read."""
    if wanted.kind != "PersistentVolumeClaim":
        return False
    for job in view.all(*TRAIN_JOB, wanted.namespace):
        identity = runtime_identity(job)
        if identity is None:
            continue
        runtime = view.find(identity)
        if runtime and wanted.name in _claim_names(map_at(runtime.spec, "template", "spec"), job.name):
            return bool(view.exists(job.identity))
    return False


def _claim_names(jobset_spec: Json, jobset_name: str) -> list[str]:
    """The PVCs that JobSet makes from its templates."""
    names = []
    for policy in list_at(jobset_spec, "volumeClaimPolicies"):
        for template in list_at(policy, "templates"):
            names.append(f"{dig(template, 'metadata', 'name')}-{jobset_name}")
    return names


def _remedy(view: ClusterView, wanted: Identity) -> str:
    add = "add an ExternalSecret or SealedSecret for it" if wanted.kind == "Secret" else "add it to an overlay"
    names = view.suggestions(wanted.group, wanted.kind, wanted.namespace)
    if wanted.kind == "ResourceClaimTemplate" and names:
        add = f"name {quoted(names)}, which the namespace has; or {add}"
    return did_you_mean(wanted.name, names, f"{add}, or list it under the cluster's `existing`")
