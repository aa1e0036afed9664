"""What is refused after Trainer has built a job: the JobSet, its claims, its Jobs or their Pods."""

from __future__ import annotations

import marshal
from collections.abc import Iterator
from typing import NamedTuple

from trainops._documents.paths import Json, Path, dig, list_at, map_at, put, without
from trainops._documents.resources import Fault, Identity, Resource, resource
from trainops._k8s.pods import POD_SPEC
from trainops._predict.apiserver.validation.jobs import job_faults
from trainops._predict.jobset.defaults import claim_names, claim_templates, replicated_jobs
from trainops._predict.jobset.webhook import LABEL_LENGTH, NameLimit, name_faults, webhook_faults
from trainops._predict.model.workload import TargetCluster
from trainops._predict.trainer.jobset_builder import NODE, JobSetBuilder
from trainops._predict.trainer.plugins.common import PORT
from trainops._predict.trainer.webhook import unknown_containers, unknown_jobs
from trainops._schema.check import check_object

_OTHER_LIST = {"containers": "initContainers", "initContainers": "containers"}
_MOST_REMEMBERED = 1024
_faultless: set[tuple[object, ...]] = set()


class Aftermath(NamedTuple):
    of_jobset: list[Fault]  # if any is `stuck`, no JobSet comes to exist
    of_jobs: list[Fault]


def aftermath(builder: JobSetBuilder, jobset: Resource, target: TargetCluster) -> Aftermath:
    """Where Kubernetes would report the symptoms of one mistake in a TrainJob, this reports the mistake."""
    jobs = replicated_jobs(jobset)
    explained: list[Path] = []  # parts of the JobSet that already have their finding
    of_jobset, of_jobs = [], []
    places = {job["name"]: ("spec", "replicatedJobs", index) for index, job in enumerate(jobs)}
    for name, fault in unknown_jobs(builder):
        explained.append(places[name])
        of_jobset.append(fault)
    for (job, field, name), fault in unknown_containers(builder):
        path = (*places[job], *POD_SPEC, field)
        index, container = next(each for each in enumerate(list_at(jobset.body, *path)) if each[1].get("name") == name)
        if not container.get("image"):
            explained.append((*path, index))
            others = enumerate(list_at(jobset.body, *path[:-1], _OTHER_LIST[field]))
            explained += ((*path[:-1], _OTHER_LIST[field], at, "name") for at, each in others if each["name"] == name)
            of_jobs.append(fault)
    for fault in _port_faults(builder, jobset):
        explained.append(fault.path[:-2])
        of_jobset.append(fault)
    limits, volume = [], None
    if builder.framework == "flux" and builder.step(NODE):
        from trainops._predict.trainer.plugins.flux import SCRIPTS_SUFFIX

        limits = [NameLimit(LABEL_LENGTH - len(SCRIPTS_SUFFIX), f"the volume `<name>{SCRIPTS_SUFFIX}`", ())]
        volume = builder.named(SCRIPTS_SUFFIX)
    where = (
        "with this runtime" if "name" in builder.job.body["metadata"] else "with this runtime, random suffix included"
    )
    of_jobset += name_faults(jobset, where, limits)

    def is_news(fault: Fault) -> bool:
        if volume and dig(jobset.body, *fault.path) == volume:
            return False
        return fault.subject is not jobset or not any(fault.path[: len(path)] == path for path in explained)

    own = list(webhook_faults(jobset))
    of_jobset += filter(is_news, own)
    explained += (fault.path[:3] for fault in own if fault.rule == "missing-field")
    structural = [fault._replace(outcome="stuck") for fault in check_object(target.schemas, jobset) if fault.outcome]
    of_jobset += filter(is_news, structural)
    explained += (fault.path[:-1] if isinstance(fault.path[-1], str) else fault.path for fault in structural)
    of_jobset += existing_claim_faults(jobset, target)
    if late := list(filter(is_news, child_faults(jobset, target))):
        from trainops._predict.trainer.causes import at_their_causes

        of_jobs += at_their_causes(builder, late, lambda other: list(child_faults(other, target)))
    return Aftermath(of_jobset, of_jobs)


def runtime_aftermath(builder: JobSetBuilder, jobset: Resource, target: TargetCluster) -> Aftermath:
    """For a job that adds nothing to its runtime. Teams copy runtimes, so many of these differ only in namespace."""
    try:
        content = marshal.dumps((jobset.spec, without(jobset.body["metadata"], "namespace")), 2)
    except ValueError:  # it holds traced values
        return aftermath(builder, jobset, target)
    key = (content, builder.framework, target.kubernetes, target.trainer, target.schemas)
    if key in _faultless:
        return Aftermath([], [])
    asked: list[Identity] = []

    def find(identity: Identity) -> Resource | None:
        asked.append(identity)
        return target.find(identity)

    found = aftermath(builder, jobset, target._replace(find=find))
    if not any(found) and not asked:
        if len(_faultless) >= _MOST_REMEMBERED:
            _faultless.clear()
        _faultless.add(key)
    return found


def pod_group_faults(objects: tuple[Resource, ...], target: TargetCluster) -> Iterator[Fault]:
    for group in objects:
        for fault in check_object(target.schemas, group) if group.kind == "PodGroup" else ():
            if fault.outcome:
                yield fault._replace(message=f"in the PodGroup that Trainer makes, {fault.message}", outcome="stuck")


def _port_faults(builder: JobSetBuilder, jobset: Resource) -> Iterator[Fault]:
    """Trainer merges a container's ports into themselves, and takes two for the same if name or number is."""
    fields = ("containers", "initContainers") if builder.release.rewrites_init_ports else ("containers",)
    for step in builder.steps:
        for field in fields:
            for index, container in enumerate(step.pod.get(field, ())):
                if len(ports := container.get("ports", ())) > 1 and (clash := _port_clash(ports)):
                    place, key, reason, remedy = clash
                    message = f"the container `{container['name']}` has {reason}, which Trainer turns into duplicates"
                    path = (*step.path, *POD_SPEC, field, index, "ports", place, key)
                    yield Fault(message, remedy, jobset, path, "colliding-ports", "stuck")


def _port_clash(ports: list[Json]) -> tuple[int, str, str, str] | None:
    names, numbers = set(), set()
    for place, port in enumerate(ports):
        name, number = port.get("name"), port.get("containerPort")
        if name in names and name is None:
            return place, "containerPort", "two ports without a name", "give each port a name"
        if name in names:
            return place, "name", f"two ports named `{name}`", "rename one"
        if number in numbers:
            remedy = f"name every port: {PORT} takes the place of the first that has no name"
            return place, "containerPort", f"port {number} twice", remedy if number == PORT else "list it once"
        names.add(name)
        numbers.add(number)
    return None


def child_faults(jobset: Resource, target: TargetCluster) -> Iterator[Fault]:
    """The faults of the Jobs, Pods and claims of a JobSet that has its defaults."""
    volumes = claim_names(jobset)
    for index, job in enumerate(replicated_jobs(jobset)):
        template = job["template"]
        pod = template["spec"]["template"]["spec"]
        if "subdomain" in pod and jobset.spec["network"]["enableDNSHostnames"]:  # JobSet writes its own over it
            template = put(template, POD_SPEC[1:], without(pod, "subdomain"))
        path = ("spec", "replicatedJobs", index, "template")
        if pod.get("containers"):
            yield from job_faults(jobset, path, template, target.kubernetes, volumes, target.find)
    if volumes:
        from trainops._predict.apiserver.validation.objects import object_faults

        for policy, index, _ in claim_templates(jobset):
            at = ("spec", "volumeClaimPolicies", policy, "templates", index)
            for fault in object_faults(_claim(jobset, at), target):
                yield fault._replace(
                    subject=jobset, path=(*at, *fault.path), outcome="stuck" if fault.outcome else None
                )


def _claim(jobset: Resource, path: Path) -> Resource:
    def of(body: Json) -> Json:
        return {**map_at(body, *path), "apiVersion": "v1", "kind": "PersistentVolumeClaim"}

    return resource(of(jobset.body), lambda: of(jobset.trace()))


def existing_claim_faults(jobset: Resource, target: TargetCluster) -> Iterator[Fault]:
    for (policy, index, _), name in zip(claim_templates(jobset), claim_names(jobset), strict=True):
        claim = Identity("", "PersistentVolumeClaim", jobset.namespace, f"{name}-{jobset.name}")
        at = ("spec", "volumeClaimPolicies", policy)
        if dig(jobset.body, *at, "retentionPolicy", "whenDeleted") != "Retain" and target.find(claim):
            message = f"the claim `{claim.name}` exists already, and JobSet adopts one only to retain it"
            remedy = "set `retentionPolicy.whenDeleted: Retain`, or remove that claim"
            yield Fault(
                message, remedy, jobset, (*at, "templates", index, "metadata", "name"), "duplicate-item", "stuck"
            )
