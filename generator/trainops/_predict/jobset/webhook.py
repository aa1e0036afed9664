"""What JobSet's validating webhook refuses. Faults are `stuck`, as they are for a JobSet that Trainer made."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from trainops._documents.paths import Json, Path, list_at, map_at
from trainops._documents.resources import Fault, Resource
from trainops._k8s.names import dns_1035_label_problem, dns_subdomain_problem
from trainops._k8s.pods import POD_SPEC
from trainops._predict.apiserver.encoding import nulled_claim_fields, nulled_fields
from trainops._predict.jobset.defaults import claim_names, claim_templates, mounted_volumes, replicated_jobs
from trainops._schema.metadata import name_of
from trainops._text import did_you_mean

LABEL_LENGTH = 63
_MOST_PODS = 2**31 - 1
_FAILURE_REASONS = (
    "BackoffLimitExceeded",
    "DeadlineExceeded",
    "FailedIndexes",
    "MaxFailedIndexesExceeded",
    "PodFailurePolicy",
)
_GATED_ACTIONS = ("RestartJob", "RestartJobAndIgnoreMaxRestarts")


class NameLimit(NamedTuple):
    """How long a JobSet's name may be, for the sake of a name that is made from it."""

    most: int
    made: str  # that name, in words
    path: Path  # of the other part of it


def owned_path_problem(text: str) -> str | None:
    """For the names of managers: `domain/path`."""
    domain, _, path = text.partition("/")
    if not domain or not path:
        return "must be a domain, a `/` and a name"
    if problem := dns_subdomain_problem(domain):
        return f"has a domain that {problem}"
    return None if re.fullmatch(r"[-A-Za-z0-9/._~%!$&'()*+,;=:]+", path) else "has a character that a URL path cannot"


def _fault(jobset: Resource, rule: str, message: str, help: str, *path: str | int) -> Fault:
    return Fault(message, help, jobset, ("spec", *path), rule, "stuck")


def null_fault(subject: Resource, path: Path, field: str) -> Fault:
    message = f"`{field}` is left out or empty, so a webhook writes it as `null`, which the API server refuses"
    remedy = 'write `apiGroup: ""` for the core group' if field == "apiGroup" else f"fill in `{field}`, or remove this"
    return Fault(message, remedy, subject, path, "missing-field", "stuck", on_key=True)


def webhook_faults(jobset: Resource) -> Iterator[Fault]:
    """All but the length of its name. The JobSet has its defaults."""
    spec, jobs = jobset.spec, replicated_jobs(jobset)
    names = [job["name"] for job in jobs]
    subdomain = spec["network"].get("subdomain")
    if subdomain and (problem := dns_1035_label_problem(subdomain)):
        message = f"the subdomain `{subdomain}` {problem}"
        yield _fault(jobset, "invalid-name", message, "it names a Service: correct it", "network", "subdomain")
    if "managedBy" in spec:
        too_long = len(spec["managedBy"]) > LABEL_LENGTH and f"may have {LABEL_LENGTH} characters"
        if reason := too_long or owned_path_problem(spec["managedBy"]):
            yield _fault(jobset, "invalid-value", f"`managedBy` {reason}", "correct it, or remove it", "managedBy")
    for index, job in enumerate(jobs):
        yield from _job_faults(jobset, index, job, names)
    yield from _unknown_targets(jobset, spec["successPolicy"], names, ("successPolicy",))
    if "failurePolicy" in spec:
        yield from _failure_policy_faults(jobset, spec["failurePolicy"], names)
    if "coordinator" in spec:
        yield from _coordinator_faults(jobset, spec["coordinator"], jobs)
    if "volumeClaimPolicies" in spec:
        yield from _claim_faults(jobset, jobs)


def _job_faults(jobset: Resource, index: int, job: Json, names: list[str]) -> Iterator[Fault]:
    at, name, spec = ("replicatedJobs", index), job["name"], job["template"]["spec"]
    if not re.fullmatch(r"[-a-z0-9]*", name):
        message = f"`{name}` becomes part of the names of pods, so it must have only lower-case letters, digits and `-`"
        yield _fault(jobset, "invalid-name", message, "rename the replicated job", *at, "name")
    if problem := dns_1035_label_problem(group := job.get("groupName") or "default"):
        yield _fault(jobset, "invalid-name", f"the group name `{group}` {problem}", "correct it", *at, "groupName")
    if spec.get("parallelism", 1) * job.get("replicas", 1) > _MOST_PODS:
        message = f"the job `{name}` may have {_MOST_PODS} pods in all its replicas"
        yield _fault(jobset, "invalid-value", message, "lower `replicas` or `parallelism`", *at, "replicas")
    pod = spec["template"]["spec"]
    if not pod.get("containers"):
        message = f"the job `{name}` has no containers"
        yield _fault(jobset, "missing-field", message, "add `template.spec.template.spec.containers`", *at, "name")
    for path, field in nulled_fields(pod):
        yield null_fault(jobset, ("spec", *at, *POD_SPEC, *path), field)
    for place, dependency in enumerate(job.get("dependsOn", ())):
        wanted, path = dependency["name"], (*at, "dependsOn", place, "name")
        if wanted not in names:
            yield _unknown_job(jobset, wanted, names, path)
        elif wanted == name:
            fault = _fault(jobset, "unmet-dependency", f"the job `{name}` waits for itself", "remove this", *path)
            yield fault if index == 0 else fault._replace(outcome=None)  # JobSet admits this, and waits
        elif names.index(wanted) > index:
            message = f"the job `{name}` depends on `{wanted}`, which is listed after it"
            yield _fault(jobset, "unmet-dependency", message, f"move `{wanted}` up in `replicatedJobs`", *path)


def _unknown_job(jobset: Resource, name: str, names: list[str], path: Path) -> Fault:
    remedy = did_you_mean(name, names, "name one of the `replicatedJobs`")
    return _fault(jobset, "unknown-replicated-job", f"there is no replicated job `{name}`", remedy, *path)


def _unknown_targets(jobset: Resource, holder: Json, names: list[str], at: Path) -> Iterator[Fault]:
    for index, name in enumerate(holder.get("targetReplicatedJobs", ())):
        if name not in names:
            yield _unknown_job(jobset, name, names, (*at, "targetReplicatedJobs", index))


def _gated(jobset: Resource, value: str, gate: str, *path: str | int) -> Fault:
    message = f"`{value}` needs JobSet's feature gate `{gate}`, which is off unless the platform turns it on"
    return _fault(jobset, "gated-jobset-feature", message, "choose another; if the gate is on, waive this rule", *path)


def _failure_policy_faults(jobset: Resource, policy: Json, names: list[str]) -> Iterator[Fault]:
    if policy.get("restartStrategy") == "InPlaceRestart":
        yield _gated(jobset, "InPlaceRestart", "InPlaceRestart", "failurePolicy", "restartStrategy")
    seen = set()
    for index, rule in enumerate(policy.get("rules", ())):
        at, name = ("failurePolicy", "rules", index), rule["name"]
        if rule.get("action") in _GATED_ACTIONS:
            yield _gated(jobset, rule["action"], "RestartJob", *at, "action")
        if not re.fullmatch(r"[A-Za-z](?:[A-Za-z0-9_,:]{0,126}[A-Za-z0-9_])?", name):
            message = f"the rule name `{name}` must be a letter and then up to 127 letters, digits, `_`, `,` and `:`"
            remedy = "write it like `restartOnEviction`, with no `,` or `:` at the end"
            yield _fault(jobset, "invalid-name", message, remedy, *at, "name")
        elif name in seen:
            yield _fault(jobset, "duplicate-item", f"two failure rules are named `{name}`", "rename one", *at, "name")
        seen.add(name)
        yield from _unknown_targets(jobset, rule, names, at)
        for place, reason in enumerate(rule.get("onJobFailureReasons", ())):
            if reason not in _FAILURE_REASONS:
                message = f"`{reason}` is not a reason for which a Job fails"
                remedy = did_you_mean(reason, _FAILURE_REASONS, f"write one of {', '.join(_FAILURE_REASONS)}")
                yield _fault(jobset, "invalid-value", message, remedy, *at, "onJobFailureReasons", place)


def _coordinator_faults(jobset: Resource, coordinator: Json, jobs: list[Json]) -> Iterator[Fault]:
    name = coordinator.get("replicatedJob", "")
    job = next((job for job in jobs if job["name"] == name), None)
    if job is None:
        yield _unknown_job(jobset, name, [job["name"] for job in jobs], ("coordinator", "replicatedJob"))
        return
    spec, rule = job["template"]["spec"], "invalid-coordinator"
    if spec["completionMode"] != "Indexed" or "completions" not in spec:
        message = f"the coordinator's job `{name}` does not number its pods"
        remedy = "give that job `completionMode: Indexed` and `completions`"
        yield _fault(jobset, rule, message, remedy, "coordinator", "replicatedJob")
        return
    for field, count, what in (
        ("jobIndex", job.get("replicas", 1), "replica"),
        ("podIndex", spec["completions"], "pod"),
    ):
        if not 0 <= (index := coordinator.get(field, 0)) < count:
            message = f"the coordinator is {what} {index} of the job `{name}`, which has {count}"
            yield _fault(jobset, rule, message, f"`{field}` counts from 0", "coordinator", field)


def _claim_faults(jobset: Resource, jobs: list[Json]) -> Iterator[Fault]:
    mounted = set().union(*map(mounted_volumes, jobs))
    seen = set()
    for policy, index, template in claim_templates(jobset):
        at = ("volumeClaimPolicies", policy, "templates", index)
        name = map_at(template, "metadata").get("name", "")
        if problem := dns_subdomain_problem(name):
            message = f"the name of a claim template {problem}"
            yield _fault(jobset, "invalid-name", message, "correct `metadata.name`", *at, "metadata", "name")
        elif name in seen:
            message = f"two claim templates are named `{name}`"
            yield _fault(jobset, "duplicate-item", message, "rename one", *at, "metadata", "name")
        elif name not in mounted:
            message = f"no container mounts the claim template `{name}`"
            remedy = f"add a `volumeMounts` entry named `{name}`, or remove the template"
            yield _fault(jobset, "unmounted-claim", message, remedy, *at, "metadata", "name")
        seen.add(name)
        for path, field in nulled_claim_fields(map_at(template, "spec")):
            yield null_fault(jobset, ("spec", *at, "spec", *path), field)
    for index, job in enumerate(jobs):
        for place, volume in enumerate(list_at(job, *POD_SPEC, "volumes")):
            if volume["name"] in seen:
                message = f"`{volume['name']}` is the name of both a volume and a claim template"
                remedy = "remove the volume: JobSet adds one for the claim"
                path = ("replicatedJobs", index, *POD_SPEC, "volumes", place, "name")
                yield _fault(jobset, "duplicate-item", message, remedy, *path)


def _name_limits(jobset: Resource) -> Iterator[NameLimit]:
    for index, job in enumerate(replicated_jobs(jobset)):
        spec, suffix = job["template"]["spec"], f"-{job['name']}-{int(job.get('replicas', 1)) - 1}"
        made = f"the Job `<name>{suffix}`"
        if spec["completionMode"] == "Indexed" and "completions" in spec:
            suffix += f"-{int(spec['completions']) - 1}-xxxxx"
            made = f"the pod `<name>{suffix}`"
        yield NameLimit(LABEL_LENGTH - len(suffix), made, ("spec", "replicatedJobs", index, "name"))
    if coordinator := jobset.spec.get("coordinator"):
        pod = (coordinator.get("replicatedJob"), coordinator.get("jobIndex", 0), coordinator.get("podIndex", 0))
        subdomain = jobset.spec["network"].get("subdomain", "")
        suffix = "-{}-{}-{}.{}".format(*pod, subdomain)
        most = (LABEL_LENGTH - len(suffix)) // (1 if subdomain else 2)
        made = f"the coordinator's address `<name>{suffix}{'' if subdomain else '<name>'}`"
        yield NameLimit(most, made, ("spec", "coordinator"))
    if "volumeClaimPolicies" in jobset.spec:
        for name, (policy, index, _) in zip(claim_names(jobset), claim_templates(jobset), strict=True):
            path = ("spec", "volumeClaimPolicies", policy, "templates", index, "metadata", "name")
            yield NameLimit(LABEL_LENGTH - len(name) - 1, f"the claim `{name}-<name>`", path)


def name_faults(jobset: Resource, where: str, more: Iterable[NameLimit] = ()) -> Iterator[Fault]:
    """One fault, for the tightest limit. `where` says what sets it, such as "with this runtime"."""
    limit = min((*_name_limits(jobset), *more), key=lambda each: each.most, default=None)
    length = len(name_of(jobset.body["metadata"]))
    if limit is None or length <= limit.most:
        return
    if limit.most < 1:
        message = f"{limit.made} cannot fit in {LABEL_LENGTH} characters, however short the name"
        yield Fault(message, "shorten this", jobset, limit.path, "name-too-long", "stuck")
    else:
        message = f"the name may have {limit.most} characters {where}, and has {length}"
        remedy = f"shorten it: {limit.made} must fit in {LABEL_LENGTH}"
        yield Fault(message, remedy, jobset, ("metadata", "name"), "name-too-long", "stuck")
