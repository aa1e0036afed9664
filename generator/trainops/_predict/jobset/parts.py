"""The parts of a JobSet that has its defaults: replicated jobs, claim templates and pods."""

from __future__ import annotations

from typing import NamedTuple

from trainops._documents.paths import Json, Path, list_at, map_at
from trainops._documents.resources import Resource
from trainops._k8s.pods import ANCESTOR
from trainops._predict.model.workload import PodSet


class ClaimTemplate(NamedTuple):
    """JobSet makes a PVC of it, and adds a volume of its name to the pods that mount one."""

    name: str
    body: Json
    path: Path
    policy: Json  # the entry of `volumeClaimPolicies` that holds it

    @property
    def name_path(self) -> Path:
        return (*self.path, "metadata", "name")


def claim_templates(jobset: Json) -> list[ClaimTemplate]:
    found = []
    for policy_index, policy in enumerate(jobset["spec"].get("volumeClaimPolicies", ())):
        for index, template in enumerate(policy.get("templates", ())):
            path = ("spec", "volumeClaimPolicies", policy_index, "templates", index)
            found.append(ClaimTemplate(map_at(template, "metadata").get("name", ""), template, path, policy))
    return found


def replicated_jobs(jobset: Resource) -> list[Json]:
    return list_at(jobset.body, "spec", "replicatedJobs")


def pod_spec(job: Json) -> Json:
    spec: Json = job["template"]["spec"]["template"]["spec"]
    return spec


def mounted_volumes(job: Json) -> set[str]:
    pod = pod_spec(job)
    containers = (*pod.get("initContainers", ()), *pod.get("containers", ()))
    return {mount.get("name") for container in containers for mount in container.get("volumeMounts", ())}


def pod_sets(jobset: Resource) -> tuple[PodSet, ...]:
    by_name: dict[str, PodSet] = {}
    for index, job in enumerate(replicated_jobs(jobset)):
        by_name[job["name"]] = PodSet(
            name=job["name"],
            size=_pods_at_once(job),
            holder=jobset,
            path=("spec", "replicatedJobs", index, "template", "spec", "template"),
            template=job["template"]["spec"]["template"],
            step=map_at(job, "template", "metadata", "labels").get(ANCESTOR),
            after=_completed_before(job, by_name),
        )
    return tuple(by_name.values())


def _pods_at_once(job: Json) -> int:
    spec = job["template"]["spec"]
    parallelism = spec.get("parallelism", 1)
    per_replica = min(parallelism, spec.get("completions", parallelism))
    return int(max(job.get("replicas", 1), 0) * max(per_replica, 0))


def _completed_before(job: Json, earlier: dict[str, PodSet]) -> tuple[str, ...]:
    """The jobs that have ended by the time this one starts, directly or through those that it waits for."""
    names: list[str] = []
    for dependency in job.get("dependsOn", ()):
        awaited = earlier.get(dependency["name"])
        if awaited is None:
            continue
        names += awaited.after
        if dependency["status"] == "Complete":
            names.append(awaited.name)
    return tuple(dict.fromkeys(names))
