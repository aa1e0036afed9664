"""The Jobs and Pods that a JobSet makes: the first of each, for every replicated job."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import cache, partial

from trainops._documents.origins import derive
from trainops._documents.paths import Json, list_at, map_at, put, without
from trainops._documents.resources import Fault, Resource, resource
from trainops._predict.apiserver.validation.jobs import job_faults
from trainops._predict.jobset.parts import ClaimTemplate, claim_templates, mounted_volumes, pod_spec, replicated_jobs
from trainops._predict.model.workload import TargetCluster, Workload
from trainops._schema.metadata import name_of

_JOBSET = "jobset.sigs.k8s.io/"
_BATCH = "batch.kubernetes.io/"
_PLACEMENT = ("alpha.jobset.sigs.k8s.io/exclusive-topology", "alpha.jobset.sigs.k8s.io/node-selector")


def children(workload: Workload) -> list[Resource]:
    """Each Job is followed by its Pod. They lack what only a cluster can know, such as UIDs and random suffixes."""
    made = []
    for pods in workload.pod_sets:
        if pods.holder.kind != "JobSet":
            continue
        _, _, index, *_ = pods.path  # spec.replicatedJobs[index]
        made.append(_child(pods.holder, partial(_job, index=int(index))))
        made.append(_child(pods.holder, partial(_pod, index=int(index))))
    return made


def child_faults(jobset: Resource, target: TargetCluster) -> Iterator[Fault]:
    """What the API server refuses in the Jobs, Pods and PVCs of a JobSet that has its defaults."""
    claims = claim_templates(jobset.body)
    added_volumes = [claim.name for claim in claims]
    for index, job in enumerate(replicated_jobs(jobset)):
        template, pod = job["template"], pod_spec(job)
        if not pod.get("containers"):
            continue  # the webhook reports it
        if "subdomain" in pod and jobset.spec["network"]["enableDNSHostnames"]:  # JobSet writes its own over it
            template = put(template, ("spec", "template", "spec"), without(pod, "subdomain"))
        path = ("spec", "replicatedJobs", index, "template")
        yield from job_faults(jobset, path, template, target.kubernetes, added_volumes, target.find)
    for claim in claims:
        yield from _claim_faults(jobset, claim, target)


def _claim_faults(jobset: Resource, claim: ClaimTemplate, target: TargetCluster) -> Iterator[Fault]:
    from trainops._predict.apiserver.validation.objects import object_faults  # few JobSets have claim templates

    def as_object(body: Json) -> Json:
        return {**map_at(body, *claim.path), "apiVersion": "v1", "kind": "PersistentVolumeClaim"}

    for fault in object_faults(_child(jobset, as_object), target):
        if fault.outcome:
            fault = fault._replace(outcome="stuck")
        yield fault._replace(subject=jobset, path=(*claim.path, *fault.path))


def _child(jobset: Resource, make: Callable[[Json], Json]) -> Resource:
    return resource(make(jobset.body), cache(lambda: make(jobset.trace())))


def _job(jobset: Json, index: int) -> Json:
    name = name_of(jobset["metadata"])
    job = jobset["spec"]["replicatedJobs"][index]
    job_spec = job["template"]["spec"]
    labels = _jobset_labels(jobset, index)
    annotations = labels | _placement(jobset) | _placement(job["template"])
    pod_template = {"metadata": _marked(job_spec["template"], labels, annotations), "spec": _job_pod_spec(jobset, job)}
    metadata = _identity(jobset, derive(f"{name}-{job['name']}-0", name))
    return {
        "apiVersion": "batch/v1",
        "kind": "Job",
        "metadata": metadata | _marked(job["template"], labels, annotations),
        "spec": {**job_spec, "suspend": jobset["spec"].get("suspend", False), "template": pod_template},
    }


def _job_pod_spec(jobset: Json, job: Json) -> Json:
    name, network = name_of(jobset["metadata"]), jobset["spec"]["network"]
    pod = dict(pod_spec(job))
    if network["enableDNSHostnames"]:
        pod["subdomain"] = network.get("subdomain") or name
    for claim in claim_templates(jobset):
        if claim.name in mounted_volumes(job):
            source = {"claimName": derive(f"{claim.name}-{name}", claim.name)}
            pod["volumes"] = [*pod.get("volumes", ()), {"name": claim.name, "persistentVolumeClaim": source}]
    return pod


def _placement(holder: Json) -> Json:
    annotations = map_at(holder, "metadata", "annotations")
    return {key: value for key, value in annotations.items() if key in _PLACEMENT}


def _jobset_labels(jobset: Json, index: int) -> Json:
    """JobSet writes each of these as an annotation too."""
    jobs = list_at(jobset, "spec", "replicatedJobs")
    job, earlier = jobs[index], jobs[:index]
    labels = {
        "jobset-name": name_of(jobset["metadata"]),
        "replicatedjob-name": job["name"],
        "replicatedjob-replicas": _replicas([job]),
        "global-replicas": _replicas(jobs),
        "job-index": "0",
        "job-global-index": _replicas(earlier),
        "restart-attempt": "0",
    }
    if group := job.get("groupName"):
        labels["group-name"] = group
        labels["group-replicas"] = _replicas([peer for peer in jobs if peer.get("groupName") == group])
        labels["job-group-index"] = _replicas([peer for peer in earlier if peer.get("groupName") == group])
    return {_JOBSET + key: value for key, value in labels.items()}


def _replicas(jobs: list[Json]) -> str:
    return f"{sum(int(job.get('replicas', 1)) for job in jobs)}"


def _pod(jobset: Json, index: int) -> Json:
    job = _job(jobset, index)
    name = job["metadata"]["name"]
    template = job["spec"]["template"]
    spec = template["spec"]
    labels = {"job-name": name, f"{_BATCH}job-name": name}
    annotations = {}
    if job["spec"]["completionMode"] == "Indexed":
        name = derive(f"{name}-0", name)
        spec = {**spec, "hostname": name}
        annotations = {f"{_BATCH}job-completion-index": "0"}
    metadata = _identity(jobset, name) | _marked(template, labels | annotations, annotations)
    return {"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec}


def _identity(jobset: Json, name: str) -> Json:
    metadata = {"name": name}
    if namespace := jobset["metadata"].get("namespace"):
        metadata["namespace"] = namespace
    return metadata


def _marked(holder: Json, labels: Json, annotations: Json) -> Json:
    own = map_at(holder, "metadata")
    return {"labels": map_at(own, "labels") | labels, "annotations": map_at(own, "annotations") | annotations}
