"""The Jobs and Pods that a JobSet makes: the first of each, for every replicated job."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache, partial

from trainops._documents.origins import derive
from trainops._documents.paths import Json, list_at, map_at
from trainops._documents.resources import Resource, resource
from trainops._predict.jobset.defaults import mounted_volumes
from trainops._predict.model.workload import Workload
from trainops._schema.metadata import name_of

_JOBSET, _BATCH = "jobset.sigs.k8s.io/", "batch.kubernetes.io/"
_PLACEMENT = ("alpha.jobset.sigs.k8s.io/exclusive-topology", "alpha.jobset.sigs.k8s.io/node-selector")


def children(workload: Workload) -> list[Resource]:
    """Each Job is followed by its Pod. They lack what only a cluster can know, such as UIDs and random suffixes."""
    made = []
    for pods in workload.pod_sets:
        if pods.holder.kind == "JobSet":
            made += [_child(pods.holder, partial(make, index=int(pods.path[2]))) for make in (_job, _pod)]
    return made


def _child(jobset: Resource, make: Callable[[Json], Json]) -> Resource:
    return resource(make(jobset.body), cache(lambda: make(jobset.trace())))


def _job(jobset: Json, index: int) -> Json:
    name, spec = name_of(jobset["metadata"]), jobset["spec"]
    job = spec["replicatedJobs"][index]
    marks = _marks(jobset, index)
    job_spec = job["template"]["spec"]
    pod = dict(job_spec["template"]["spec"])
    if spec["network"]["enableDNSHostnames"]:
        pod["subdomain"] = spec["network"].get("subdomain") or name
    claims = [
        map_at(template, "metadata").get("name")
        for policy in spec.get("volumeClaimPolicies", ())
        for template in policy.get("templates", ())
    ]
    mounted = mounted_volumes(job) if claims else set()
    for claim in filter(mounted.__contains__, claims):
        volume = {"name": claim, "persistentVolumeClaim": {"claimName": derive(f"{claim}-{name}", claim)}}
        pod["volumes"] = [*pod.get("volumes", ()), volume]
    placement = {
        key: value
        for holder in (jobset, job["template"])
        for key, value in map_at(holder, "metadata", "annotations").items()
        if key in _PLACEMENT
    }
    template = {"metadata": _marked(job_spec["template"], marks, marks | placement), "spec": pod}
    metadata = _identity(jobset, derive(f"{name}-{job['name']}-0", name))
    return {
        "apiVersion": "batch/v1",
        "kind": "Job",
        "metadata": metadata | _marked(job["template"], marks, marks | placement),
        "spec": {**job_spec, "suspend": spec.get("suspend", False), "template": template},
    }


def _marks(jobset: Json, index: int) -> Json:
    """What JobSet writes as both labels and annotations."""
    jobs = list_at(jobset, "spec", "replicatedJobs")
    job, replicas = jobs[index], [int(each.get("replicas", 1)) for each in jobs]
    marks = {
        "jobset-name": name_of(jobset["metadata"]),
        "replicatedjob-name": job["name"],
        "replicatedjob-replicas": f"{replicas[index]}",
        "global-replicas": f"{sum(replicas)}",
        "job-index": "0",
        "job-global-index": f"{sum(replicas[:index])}",
        "restart-attempt": "0",
    }
    if group := job.get("groupName"):
        peers = [count if each.get("groupName") == group else 0 for each, count in zip(jobs, replicas, strict=True)]
        marks |= {"group-name": group, "group-replicas": f"{sum(peers)}", "job-group-index": f"{sum(peers[:index])}"}
    return {_JOBSET + key: value for key, value in marks.items()}


def _pod(jobset: Json, index: int) -> Json:
    job = _job(jobset, index)
    name, template = job["metadata"]["name"], job["spec"]["template"]
    spec, labels, annotations = template["spec"], {"job-name": name, f"{_BATCH}job-name": name}, {}
    if job["spec"]["completionMode"] == "Indexed":
        name = derive(f"{name}-0", name)
        spec = {**spec, "hostname": name}
        annotations = {f"{_BATCH}job-completion-index": "0"}
    metadata = _identity(jobset, name) | _marked(template, labels | annotations, annotations)
    return {"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec}


def _identity(jobset: Json, name: str) -> Json:
    namespace = jobset["metadata"].get("namespace")
    return {"name": name, "namespace": namespace} if namespace else {"name": name}


def _marked(holder: Json, labels: Json, annotations: Json) -> Json:
    own = map_at(holder, "metadata")
    return {"labels": map_at(own, "labels") | labels, "annotations": map_at(own, "annotations") | annotations}
