"""The rules of Trainer's and JobSet's CRDs for `scheduling`, which puts pods in Kubernetes' own PodGroups."""

from __future__ import annotations

from collections.abc import Iterator

from trainops._documents.paths import Json, Path, dig, list_at, map_at
from trainops._k8s.pods import POD_SPEC
from trainops._schema.breach import Breach
from trainops._schema.builtin_cel.choices import exactly_one

GROUP_SETTINGS = ("schedulingPolicy", "schedulingConstraints", "disruptionMode")
_JOBSET = ("template", "spec")  # in a runtime's spec


def _conflict(message: str, remedy: str, *path: str | int) -> Breach:
    return Breach("conflicting-fields", message, remedy, path, on_key=True)


def one_scheduling_policy(policy: Json) -> Iterator[Breach]:
    yield from exactly_one(policy, "`schedulingPolicy`", ("basic", "gang"), "gang: {}")
    for field in ("minCount", "minGroupCount"):
        if field in map_at(policy, "gang"):
            message = f"Trainer works out the size of a gang, so `{field}` may not be set"
            yield Breach("invalid-value", message, "write `gang: {}`", ("gang", field), on_key=True)


def one_disruption_mode(mode: Json) -> Iterator[Breach]:
    return exactly_one(mode, "`disruptionMode`", ("single", "all"), "all: {}")


def one_claim_source(claim: Json) -> Iterator[Breach]:
    sources = ("resourceClaimName", "resourceClaimTemplateName")
    return exactly_one(claim, "a resource claim", sources, "resourceClaimTemplateName")


def job_group_stands_alone(entry: Json) -> Iterator[Breach]:
    if "job" not in entry:
        return
    if len(list_at(entry, "targetReplicatedJobs")) > 1:
        yield _conflict("an entry with `job` may have one target", "give each target an entry of its own", "job")
    for field in GROUP_SETTINGS:
        if field in entry:
            yield _conflict(f"`{field}` cannot stand beside `job`", "move it under `job`", field)


def one_group_for_each_job(scheduling: Json) -> Iterator[Breach]:
    entries = list_at(scheduling, "replicatedJobs")
    for field in GROUP_SETTINGS:
        if entries and field in scheduling:
            yield _conflict(f"`{field}` cannot stand beside `replicatedJobs`", "move it into each entry", field)
    targeted: set[str] = set()
    for index, entry in enumerate(entries):
        targets = list_at(entry, "targetReplicatedJobs")
        for place, name in enumerate(targets):
            if name in targeted:
                path = ("replicatedJobs", index, "targetReplicatedJobs", place)
                yield Breach("duplicate-item", f"the job `{name}` is in two entries", "remove it from one", path)
        targeted.update(targets)


def scheduling_stands_alone(runtime: Json) -> Iterator[Breach]:
    if "scheduling" not in runtime:
        return
    for path in _other_groupings(runtime):
        if dig(runtime, *path) is not None:
            message = f"the runtime's `spec.scheduling` groups its pods, so this `{path[-1]}` may not"
            yield _conflict(message, "remove one of the two", *path)
    scheduling = runtime["scheduling"]
    if list_at(scheduling, "replicatedJobs") or "basic" in map_at(scheduling, "schedulingPolicy"):
        return
    yield from _ordered_gang(map_at(runtime, *_JOBSET))


def _other_groupings(runtime: Json) -> Iterator[Path]:
    yield ("podGroupPolicy",)
    yield (*_JOBSET, "scheduling")
    for index in range(len(list_at(runtime, *_JOBSET, "replicatedJobs"))):
        job = (*_JOBSET, "replicatedJobs", index)
        yield (*job, "template", "spec", "scheduling")
        yield (*job, *POD_SPEC, "schedulingGroup")


def one_gang_starts_together(jobset: Json) -> Iterator[Breach]:
    if "scheduling" in jobset and not list_at(jobset, "scheduling", "replicatedJobs"):
        yield from _ordered_gang(jobset)


def _ordered_gang(jobset: Json) -> Iterator[Breach]:
    jobs = list_at(jobset, "replicatedJobs")
    if any(dig(job, "dependsOn") for job in jobs):
        ordering = "dependsOn"
    elif dig(jobset, "startupPolicy", "startupPolicyOrder") == "InOrder":
        ordering = "InOrder"
    else:
        return
    message = f"one group of all the pods cannot start while `{ordering}` holds some of them back"
    entries = ", ".join(f"{{targetReplicatedJobs: [{dig(job, 'name')}]}}" for job in jobs)
    yield _conflict(
        message, f"give each job its own group: `scheduling: {{replicatedJobs: [{entries}]}}`", "scheduling"
    )
