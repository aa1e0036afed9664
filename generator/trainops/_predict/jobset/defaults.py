"""JobSet's defaults, and the pods of a JobSet."""

from __future__ import annotations

from collections.abc import Iterator

from trainops._documents.paths import Json, list_at, map_at
from trainops._documents.resources import Resource
from trainops._k8s.pods import ANCESTOR
from trainops._predict.model.workload import PodSet

API_VERSION = "jobset.x-k8s.io/v1alpha2"


def with_jobset_defaults(body: Json) -> Json:
    """What JobSet's mutating webhook fills in."""
    spec = dict(body.get("spec", ()))
    spec.setdefault("successPolicy", {"operator": "All"})
    spec.setdefault("startupPolicy", {"startupPolicyOrder": "AnyOrder"})
    network = spec["network"] = dict(spec.get("network", ()))
    network.setdefault("enableDNSHostnames", True)
    network.setdefault("publishNotReadyAddresses", True)
    if "replicatedJobs" in spec:
        spec["replicatedJobs"] = [_job_with_defaults(job) for job in spec["replicatedJobs"]]
    if rules := list_at(spec, "failurePolicy", "rules"):
        named = [{**rule, "name": rule.get("name") or f"failurePolicyRule{index}"} for index, rule in enumerate(rules)]
        spec["failurePolicy"] = {**spec["failurePolicy"], "rules": named}
    if policies := spec.get("volumeClaimPolicies"):
        default = {"whenDeleted": "Delete"}
        spec["volumeClaimPolicies"] = [
            {**policy, "retentionPolicy": policy.get("retentionPolicy") or default} for policy in policies
        ]
    return {**body, "spec": spec}


def _job_with_defaults(job: Json) -> Json:
    template = job.get("template", {})
    spec = template.get("spec", {})
    pod = spec.get("template", {})
    pod_spec = pod.get("spec", {})
    pod = {**pod, "spec": {**pod_spec, "restartPolicy": pod_spec.get("restartPolicy") or "OnFailure"}}
    spec = {**spec, "completionMode": spec.get("completionMode", "Indexed"), "template": pod}
    return {**job, "template": {**template, "spec": spec}}


def replicated_jobs(jobset: Resource) -> list[Json]:
    return list_at(jobset.body, "spec", "replicatedJobs")


def claim_templates(jobset: Resource) -> Iterator[tuple[int, int, Json]]:
    """Each with the index of its policy, and its own."""
    for policy_index, policy in enumerate(jobset.spec.get("volumeClaimPolicies", ())):
        for index, template in enumerate(policy.get("templates", ())):
            yield policy_index, index, template


def claim_names(jobset: Resource) -> list[str]:
    """JobSet adds a volume of each of these names to the pods that mount it."""
    return [map_at(template, "metadata").get("name", "") for _, _, template in claim_templates(jobset)]


def mounted_volumes(job: Json) -> set[str]:
    pod = job["template"]["spec"]["template"]["spec"]
    containers = (*pod.get("initContainers", ()), *pod.get("containers", ()))
    return {mount.get("name") for container in containers for mount in container.get("volumeMounts", ())}


def pod_sets(jobset: Resource) -> tuple[PodSet, ...]:
    """Of a JobSet that has its defaults."""
    sets: dict[str, PodSet] = {}
    for index, job in enumerate(replicated_jobs(jobset)):
        spec = job["template"]["spec"]
        parallelism = spec.get("parallelism", 1)
        size = max(job.get("replicas", 1), 0) * max(min(parallelism, spec.get("completions", parallelism)), 0)
        after: list[str] = []
        for dependency in job.get("dependsOn", ()):
            if earlier := sets.get(dependency["name"]):
                after += (*earlier.after, earlier.name) if dependency["status"] == "Complete" else earlier.after
        path = ("spec", "replicatedJobs", index, "template", "spec", "template")
        step = map_at(job, "template", "metadata", "labels").get(ANCESTOR)
        name = job["name"]
        sets[name] = PodSet(name, int(size), jobset, path, spec["template"], step, tuple(dict.fromkeys(after)))
    return tuple(sets.values())
