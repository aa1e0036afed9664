"""What Trainer's webhook refuses in a runtime's `spec.scheduling`."""

from __future__ import annotations

from collections.abc import Iterator

from trainops._documents.paths import Json, Path, list_at, map_at
from trainops._documents.resources import Fault, Resource
from trainops._k8s.pods import JOBS, POD_SPEC
from trainops._predict.jobset.webhook import unknown_job
from trainops._predict.model.releases import SCHEDULING_GATE, Release
from trainops._predict.trainer.gates import gate_refusal
from trainops._text import quoted

_SCHEDULING = ("spec", "scheduling")
_ENTRIES = (*_SCHEDULING, "replicatedJobs")


def scheduling_refusals(runtime: Resource, previous: Resource | None, release: Release) -> Iterator[Fault]:
    scheduling = runtime.spec.get("scheduling")
    if scheduling is None or SCHEDULING_GATE not in release.feature_gates:
        return
    if SCHEDULING_GATE not in release.gates_on:
        if previous is None or previous.spec.get("scheduling") != scheduling:
            yield gate_refusal(runtime, _SCHEDULING, "`scheduling`", SCHEDULING_GATE)
        return
    jobs = list_at(runtime.body, *JOBS)
    entries = list_at(runtime.body, *_ENTRIES)
    if not entries:
        yield from _mixed_priorities(runtime, jobs, [job["name"] for job in jobs])
        return
    yield from list(_unknown_targets(runtime, jobs, entries)) or _untargeted_jobs(runtime, jobs, entries)
    for index, entry in enumerate(entries):
        yield from _mixed_priorities(runtime, jobs, entry["targetReplicatedJobs"])
        for job in jobs:
            if "job" in entry and job["name"] in entry["targetReplicatedJobs"]:
                yield from _job_group_refusals(runtime, job, entry["job"], (*_ENTRIES, index, "job"))


def _refusal(runtime: Resource, message: str, remedy: str, path: Path) -> Fault:
    return Fault(message, remedy, runtime, path, "invalid-pod-group", "rejected")


def _unknown_targets(runtime: Resource, jobs: list[Json], entries: list[Json]) -> Iterator[Fault]:
    names = [job["name"] for job in jobs]
    for index, entry in enumerate(entries):
        for place, name in enumerate(entry["targetReplicatedJobs"]):
            if name not in names:
                path = (*_ENTRIES, index, "targetReplicatedJobs", place)
                yield unknown_job(runtime, name, names, path)._replace(outcome="rejected")


def _untargeted_jobs(runtime: Resource, jobs: list[Json], entries: list[Json]) -> Iterator[Fault]:
    targeted = {name for entry in entries for name in entry["targetReplicatedJobs"]}
    for job in jobs:
        if job["name"] not in targeted:
            message = f"every job needs a group, and `{job['name']}` is in none"
            remedy = f"add the entry `{{targetReplicatedJobs: [{job['name']}]}}`"
            yield _refusal(runtime, message, remedy, _ENTRIES)._replace(on_key=True)


def _mixed_priorities(runtime: Resource, jobs: list[Json], group: list[str]) -> Iterator[Fault]:
    classes = {}
    for index, job in enumerate(jobs):
        if job["name"] in group:
            classes[index] = map_at(job, *POD_SPEC).get("priorityClassName", "")
    if len(set(classes.values())) > 1:
        index = max(index for index, name in classes.items() if name)
        message = f"the jobs {quoted(group)} share a group, and differ in `priorityClassName`"
        remedy = f"give all of them `priorityClassName: {classes[index]}`, or a group each"
        yield _refusal(runtime, message, remedy, (*JOBS, index, *POD_SPEC, "priorityClassName"))


def _job_group_refusals(runtime: Resource, job: Json, settings: Json, path: Path) -> Iterator[Fault]:
    if job.get("replicas", 1) > 1:
        message = f"`job` needs a target with one replica, and `{job['name']}` has {job['replicas']}"
        remedy = "remove `job`, and write its settings in the entry, so that the replicas share a group"
        yield _refusal(runtime, message, remedy, path)._replace(on_key=True)
    for index, claim in enumerate(settings.get("resourceClaims", ())):
        if claim not in list_at(job, *POD_SPEC, "resourceClaims"):
            message = f"the pod of the job `{job['name']}` does not declare the claim `{claim['name']}` just like this"
            remedy = "copy this entry into the pod's `resourceClaims`"
            yield _refusal(runtime, message, remedy, (*path, "resourceClaims", index, "name"))
