"""How long a JobSet's name may be. The names of its Jobs, Pods and PVCs are made from it, and each is a DNS label."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from trainops._documents.paths import Json, Path
from trainops._documents.resources import Fault, Resource
from trainops._predict.jobset.parts import claim_templates, replicated_jobs
from trainops._schema.metadata import name_of

LABEL_LENGTH = 63


class NameLimit(NamedTuple):
    """How long a JobSet's name may be, for the sake of a name that is made from it."""

    most: int
    made: str  # that name, in words
    path: Path  # of the other part of it


def name_faults(jobset: Resource, where: str, more: Iterable[NameLimit] = (), added: str = "") -> Iterator[Fault]:
    """One fault, for the tightest limit. `where` says what sets it, such as "with this runtime".

    `added` is the end of the JobSet's name that a controller put after the name that a person wrote.
    """
    tightest = min((*_name_limits(jobset), *more), key=lambda limit: limit.most, default=None)
    length = len(name_of(jobset.body["metadata"]))
    if tightest is None or length <= tightest.most:
        return
    most = tightest.most - len(added)
    made = tightest.made.replace("<name>", f"<name>{added}")
    if most < 1:
        message = f"{made} cannot fit in {LABEL_LENGTH} characters, however short the name"
        yield Fault(message, "shorten this", jobset, tightest.path, "name-too-long", "stuck")
    else:
        message = f"the name may have {most} characters {where}, and has {length - len(added)}"
        remedy = f"shorten it: {made} must fit in {LABEL_LENGTH}"
        yield Fault(message, remedy, jobset, ("metadata", "name"), "name-too-long", "stuck")


def pod_names_fit(jobset: Resource) -> bool:
    length = len(name_of(jobset.body["metadata"]))
    return all(length <= limit.most for limit in _job_limits(jobset))


def _job_limits(jobset: Resource) -> Iterator[NameLimit]:
    for index, job in enumerate(replicated_jobs(jobset)):
        yield _job_limit(job, ("spec", "replicatedJobs", index, "name"))


def _name_limits(jobset: Resource) -> Iterator[NameLimit]:
    yield from _job_limits(jobset)
    if jobset.spec.get("coordinator"):
        yield _coordinator_limit(jobset.spec)
    for claim in claim_templates(jobset.body):
        yield NameLimit(LABEL_LENGTH - len(f"{claim.name}-"), f"the claim `{claim.name}-<name>`", claim.name_path)


def _job_limit(job: Json, path: Path) -> NameLimit:
    spec = job["template"]["spec"]
    suffix = f"-{job['name']}-{int(job.get('replicas', 1)) - 1}"
    if spec["completionMode"] == "Indexed" and "completions" in spec:
        suffix += f"-{int(spec['completions']) - 1}-xxxxx"
        return NameLimit(LABEL_LENGTH - len(suffix), f"the pod `<name>{suffix}`", path)
    return NameLimit(LABEL_LENGTH - len(suffix), f"the Job `<name>{suffix}`", path)


def _coordinator_limit(spec: Json) -> NameLimit:
    coordinator = spec["coordinator"]
    subdomain = spec["network"].get("subdomain", "")
    host = f"-{coordinator.get('replicatedJob')}-{coordinator.get('jobIndex', 0)}-{coordinator.get('podIndex', 0)}"
    room = LABEL_LENGTH - len(f"{host}.{subdomain}")
    if not subdomain:
        room //= 2  # the name is the subdomain too
    made = f"the coordinator's address `<name>{host}.{subdomain or '<name>'}`"
    return NameLimit(room, made, ("spec", "coordinator"))
