"""What JobSet's mutating webhook fills in."""

from __future__ import annotations

from trainops._documents.paths import Json, list_at

API_VERSION = "jobset.x-k8s.io/v1alpha2"


def with_jobset_defaults(body: Json) -> Json:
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
