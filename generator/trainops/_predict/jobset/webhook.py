"""What JobSet's validating webhook refuses. Faults are `stuck`, as they are for a JobSet that Trainer made."""

from __future__ import annotations

import re
from collections.abc import Iterator

from trainops._documents.paths import Json, Path, map_at
from trainops._documents.resources import Fault, Identity, Resource
from trainops._k8s.names import dns_1035_label_problem, dns_subdomain_problem
from trainops._k8s.pods import POD_SPEC
from trainops._predict.apiserver.encoding import nulled_claim_fields, nulled_fields
from trainops._predict.jobset.names import LABEL_LENGTH
from trainops._predict.jobset.parts import claim_templates, mounted_volumes, pod_spec, replicated_jobs
from trainops._predict.model.workload import TargetCluster
from trainops._text import did_you_mean

_MOST_PODS = 2**31 - 1
_FAILURE_REASONS = (
    "BackoffLimitExceeded",
    "DeadlineExceeded",
    "FailedIndexes",
    "MaxFailedIndexesExceeded",
    "PodFailurePolicy",
)
_GATED_ACTIONS = ("RestartJob", "RestartJobAndIgnoreMaxRestarts")
_GATED_FIELDS = {
    "activeDeadlineSeconds": ("JobSetActiveDeadlineSeconds", "set it in the TrainJob or in each Job instead"),
    "scheduling": ("JobSetWorkloadAwareSchedulingAPI", "remove it"),
}


def webhook_faults(jobset: Resource) -> Iterator[Fault]:
    """All but the length of its name. The JobSet has its defaults."""
    spec, jobs = jobset.spec, replicated_jobs(jobset)
    names = [job["name"] for job in jobs]
    if subdomain := spec["network"].get("subdomain"):
        yield from _subdomain_faults(jobset, subdomain)
    for field, (gate, remedy) in _GATED_FIELDS.items():
        if field in spec:
            yield _gated(jobset, field, gate, ("spec", field), remedy)._replace(on_key=True)
    if "managedBy" in spec:
        yield from _manager_faults(jobset, spec["managedBy"])
    for index, job in enumerate(jobs):
        yield from _job_faults(jobset, job, ("spec", "replicatedJobs", index))
        if "dependsOn" in job:
            yield from _dependency_faults(jobset, job, index, names)
    yield from _unknown_targets(jobset, spec["successPolicy"], names, ("spec", "successPolicy"))
    if "failurePolicy" in spec:
        yield from _failure_policy_faults(jobset, spec["failurePolicy"], names)
    if "coordinator" in spec:
        yield from _coordinator_faults(jobset, spec["coordinator"], jobs)
    if "volumeClaimPolicies" in spec:
        yield from _claim_faults(jobset, jobs)
        yield from _volumes_named_like_claims(jobset, jobs)


def existing_claim_faults(jobset: Resource, target: TargetCluster) -> Iterator[Fault]:
    """The webhook checks this only when the JobSet is created."""
    for template in claim_templates(jobset.body):
        if map_at(template.policy, "retentionPolicy").get("whenDeleted") == "Retain":
            continue
        claim = Identity("", "PersistentVolumeClaim", jobset.namespace, f"{template.name}-{jobset.name}")
        if target.find(claim):
            message = f"the claim `{claim.name}` exists already, and JobSet adopts one only to retain it"
            remedy = "set `retentionPolicy.whenDeleted: Retain`, or remove that claim"
            yield _stuck(jobset, "duplicate-item", message, remedy, template.name_path)


def owned_path_problem(text: str) -> str | None:
    """For the names of managers: `domain/path`."""
    domain, _, path = text.partition("/")
    if not domain or not path:
        return "must be a domain, a `/` and a name"
    if problem := dns_subdomain_problem(domain):
        return f"has a domain that {problem}"
    if not re.fullmatch(r"[-A-Za-z0-9/._~%!$&'()*+,;=:]+", path):
        return "has a character that a URL path cannot"
    return None


def null_fault(subject: Resource, path: Path, field: str) -> Fault:
    message = f"`{field}` is left out or empty, so a webhook writes it as `null`, which the API server refuses"
    remedy = f"fill in `{field}`, or remove this"
    if field == "apiGroup":
        remedy = 'write `apiGroup: ""` for the core group'
    return Fault(message, remedy, subject, path, "missing-field", "stuck", on_key=True)


def _stuck(jobset: Resource, rule: str, message: str, help: str, path: Path) -> Fault:
    return Fault(message, help, jobset, path, rule, "stuck")


def _subdomain_faults(jobset: Resource, subdomain: str) -> Iterator[Fault]:
    if problem := dns_1035_label_problem(subdomain):
        message = f"the subdomain `{subdomain}` {problem}"
        path = ("spec", "network", "subdomain")
        yield _stuck(jobset, "invalid-name", message, "it names a Service: correct it", path)


def _manager_faults(jobset: Resource, manager: str) -> Iterator[Fault]:
    problem = owned_path_problem(manager)
    if len(manager) > LABEL_LENGTH:
        problem = f"may have {LABEL_LENGTH} characters"
    if problem:
        path = ("spec", "managedBy")
        yield _stuck(jobset, "invalid-value", f"`managedBy` {problem}", "correct it, or remove it", path)


def _job_faults(jobset: Resource, job: Json, path: Path) -> Iterator[Fault]:
    name, pod = job["name"], pod_spec(job)
    if not re.fullmatch(r"[-a-z0-9]*", name):
        message = f"`{name}` becomes part of the names of pods, so it must have only lower-case letters, digits and `-`"
        yield _stuck(jobset, "invalid-name", message, "rename the replicated job", (*path, "name"))
    group = job.get("groupName") or "default"
    if problem := dns_1035_label_problem(group):
        message = f"the group name `{group}` {problem}"
        yield _stuck(jobset, "invalid-name", message, "correct it", (*path, "groupName"))
    if job["template"]["spec"].get("parallelism", 1) * job.get("replicas", 1) > _MOST_PODS:
        message = f"the job `{name}` may have {_MOST_PODS} pods in all its replicas"
        yield _stuck(jobset, "invalid-value", message, "lower `replicas` or `parallelism`", (*path, "replicas"))
    if not pod.get("containers"):
        message = f"the job `{name}` has no containers"
        yield _stuck(jobset, "missing-field", message, "add `template.spec.template.spec.containers`", (*path, "name"))
    for within, field in nulled_fields(pod):
        yield null_fault(jobset, (*path, *POD_SPEC, *within), field)


def _dependency_faults(jobset: Resource, job: Json, index: int, names: list[str]) -> Iterator[Fault]:
    name = job["name"]
    for place, dependency in enumerate(job["dependsOn"]):
        awaited = dependency["name"]
        path = ("spec", "replicatedJobs", index, "dependsOn", place, "name")
        if awaited not in names:
            yield unknown_job(jobset, awaited, names, path)
        elif awaited == name:
            fault = _stuck(jobset, "unmet-dependency", f"the job `{name}` waits for itself", "remove this", path)
            if index > 0:
                fault = fault._replace(outcome=None)  # JobSet admits this, and waits
            yield fault
        elif names.index(awaited) > index:
            message = f"the job `{name}` depends on `{awaited}`, which is listed after it"
            yield _stuck(jobset, "unmet-dependency", message, f"move `{awaited}` up in `replicatedJobs`", path)


def unknown_job(subject: Resource, name: str, names: list[str], path: Path) -> Fault:
    remedy = did_you_mean(name, names, "name one of the `replicatedJobs`")
    return _stuck(subject, "unknown-replicated-job", f"there is no replicated job `{name}`", remedy, path)


def _unknown_targets(jobset: Resource, holder: Json, names: list[str], path: Path) -> Iterator[Fault]:
    for index, name in enumerate(holder.get("targetReplicatedJobs", ())):
        if name not in names:
            yield unknown_job(jobset, name, names, (*path, "targetReplicatedJobs", index))


def _gated(jobset: Resource, value: str, gate: str, path: Path, remedy: str = "choose another") -> Fault:
    message = f"`{value}` needs JobSet's feature gate `{gate}`, which is off unless the platform turns it on"
    return _stuck(jobset, "gated-jobset-feature", message, f"{remedy}; if the gate is on, waive this rule", path)


def _failure_policy_faults(jobset: Resource, policy: Json, names: list[str]) -> Iterator[Fault]:
    if policy.get("restartStrategy") == "InPlaceRestart":
        yield _gated(jobset, "InPlaceRestart", "InPlaceRestart", ("spec", "failurePolicy", "restartStrategy"))
    seen = set()
    for index, rule in enumerate(policy.get("rules", ())):
        name, path = rule["name"], ("spec", "failurePolicy", "rules", index)
        if rule.get("action") in _GATED_ACTIONS:
            yield _gated(jobset, rule["action"], "RestartJob", (*path, "action"))
        if not re.fullmatch(r"[A-Za-z](?:[A-Za-z0-9_,:]{0,126}[A-Za-z0-9_])?", name):
            message = f"the rule name `{name}` must be a letter and then up to 127 letters, digits, `_`, `,` and `:`"
            remedy = "write it like `restartOnEviction`, with no `,` or `:` at the end"
            yield _stuck(jobset, "invalid-name", message, remedy, (*path, "name"))
        elif name in seen:
            message = f"two failure rules are named `{name}`"
            yield _stuck(jobset, "duplicate-item", message, "rename one", (*path, "name"))
        seen.add(name)
        yield from _unknown_targets(jobset, rule, names, path)
        for place, reason in enumerate(rule.get("onJobFailureReasons", ())):
            if reason not in _FAILURE_REASONS:
                message = f"`{reason}` is not a reason for which a Job fails"
                remedy = did_you_mean(reason, _FAILURE_REASONS, f"write one of {', '.join(_FAILURE_REASONS)}")
                yield _stuck(jobset, "invalid-value", message, remedy, (*path, "onJobFailureReasons", place))


def _coordinator_faults(jobset: Resource, coordinator: Json, jobs: list[Json]) -> Iterator[Fault]:
    path = ("spec", "coordinator")
    name = coordinator.get("replicatedJob", "")
    names = [job["name"] for job in jobs]
    if name not in names:
        yield unknown_job(jobset, name, names, (*path, "replicatedJob"))
        return
    job = jobs[names.index(name)]
    spec = job["template"]["spec"]
    if spec["completionMode"] != "Indexed" or "completions" not in spec:
        message = f"the coordinator's job `{name}` does not number its pods"
        remedy = "give that job `completionMode: Indexed` and `completions`"
        yield _stuck(jobset, "invalid-coordinator", message, remedy, (*path, "replicatedJob"))
        return
    for field, count, noun in (
        ("jobIndex", job.get("replicas", 1), "replica"),
        ("podIndex", spec["completions"], "pod"),
    ):
        index = coordinator.get(field, 0)
        if not 0 <= index < count:
            message = f"the coordinator is {noun} {index} of the job `{name}`, which has {count}"
            yield _stuck(jobset, "invalid-coordinator", message, f"`{field}` counts from 0", (*path, field))


def _claim_faults(jobset: Resource, jobs: list[Json]) -> Iterator[Fault]:
    mounted = set().union(*map(mounted_volumes, jobs))
    seen = set()
    for claim in claim_templates(jobset.body):
        if problem := dns_subdomain_problem(claim.name):
            message = f"the name of a claim template {problem}"
            yield _stuck(jobset, "invalid-name", message, "correct `metadata.name`", claim.name_path)
        elif claim.name in seen:
            message = f"two claim templates are named `{claim.name}`"
            yield _stuck(jobset, "duplicate-item", message, "rename one", claim.name_path)
        elif claim.name not in mounted:
            message = f"no container mounts the claim template `{claim.name}`"
            remedy = f"add a `volumeMounts` entry named `{claim.name}`, or remove the template"
            yield _stuck(jobset, "unmounted-claim", message, remedy, claim.name_path)
        seen.add(claim.name)
        for within, field in nulled_claim_fields(map_at(claim.body, "spec")):
            yield null_fault(jobset, (*claim.path, "spec", *within), field)


def _volumes_named_like_claims(jobset: Resource, jobs: list[Json]) -> Iterator[Fault]:
    claims = {claim.name for claim in claim_templates(jobset.body)}
    for index, job in enumerate(jobs):
        for place, volume in enumerate(pod_spec(job).get("volumes", ())):
            if volume["name"] in claims:
                message = f"`{volume['name']}` is the name of both a volume and a claim template"
                remedy = "remove the volume: JobSet adds one for the claim"
                path = ("spec", "replicatedJobs", index, *POD_SPEC, "volumes", place, "name")
                yield _stuck(jobset, "duplicate-item", message, remedy, path)
