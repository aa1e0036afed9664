"""Dynamic resource allocation: the devices that a TrainJob claims for each node, or in a patch."""

from __future__ import annotations

from collections.abc import Iterator

from trainops._documents.paths import Json, Path, list_at
from trainops._documents.resources import Fault, Resource
from trainops._predict.model.releases import CLAIMS_GATE, Release
from trainops._predict.trainer.gates import gate_refusal
from trainops._predict.trainer.jobset_builder import JobSetBuilder, ReplicatedJob, attributed, upsert
from trainops._predict.trainer.patches import job_patches
from trainops._text import did_you_mean

PER_NODE = "resourceClaimsPerNode"


def apply(builder: JobSetBuilder, job: ReplicatedJob, container: Json) -> None:
    claims = builder.trainer.get(PER_NODE)
    if not claims:
        return
    upsert(job.pod, "resourceClaims", claims)
    resources = container["resources"] = dict(container.get("resources", ()))
    upsert(resources, "claims", [attributed({"name": claim["name"]}, claim["name"]) for claim in claims])


def pod_claim_paths(job: Resource, release: Release) -> Iterator[Path]:
    """Where a TrainJob adds claims to a pod."""
    if list_at(job.spec, "trainer", PER_NODE):
        yield "spec", "trainer", PER_NODE
    for patch in job_patches(job.spec, release.patch_field):
        if patch.pod.get("resourceClaims"):
            yield (*patch.pod_path, "resourceClaims")


def _claim_paths(job: Resource, release: Release) -> Iterator[Path]:
    yield from pod_claim_paths(job, release)
    for patch in job_patches(job.spec, release.patch_field):
        for path, container in patch.containers():
            if list_at(container, "resources", "claims"):
                yield (*path, "resources", "claims")


def gate_refusals(job: Resource, previous: Resource | None, release: Release) -> Iterator[Fault]:
    """A job that had claims before the gate was turned off can still be updated."""
    if CLAIMS_GATE not in release.feature_gates or CLAIMS_GATE in release.gates_on:
        return
    if previous and any(_claim_paths(previous, release)):
        return
    for path in _claim_paths(job, release):
        yield gate_refusal(job, path, f"`{path[-1]}`", CLAIMS_GATE)


def refusals(builder: JobSetBuilder) -> Iterator[Fault]:
    """A patch makes a container use a claim that its pod lacks. The runtime's own are checked with the runtime."""
    for patch in job_patches(builder.spec, builder.release.patch_field):
        job = builder.job_named(patch.name)
        if job is None:
            continue
        declared = list_at(job.pod, "resourceClaims")
        if builder.gets_job_resources(job):
            declared = declared + list_at(builder.trainer, PER_NODE)
        for path, container in patch.containers():
            if _has_last_word(job, container):
                yield from undeclared_claims(builder.train_job, path, container, declared)


def _has_last_word(job: ReplicatedJob, patch: Json) -> bool:
    """A later patch replaces a container's claims whole."""
    name = patch.get("name", "")
    merged = job.container(name) or job.container(name, "initContainers")
    return list_at(merged, "resources", "claims") == list_at(patch, "resources", "claims")


def undeclared_claims(subject: Resource, path: Path, container: Json, declared: list[Json]) -> Iterator[Fault]:
    """`path` is the container's, and `declared` are its pod's claims."""
    names = [claim["name"] for claim in declared]
    for index, claim in enumerate(list_at(container, "resources", "claims")):
        name = claim["name"]
        if name not in names:
            remedy = did_you_mean(name, names, "add it to the pod's `resourceClaims`")
            at = (*path, "resources", "claims", index, "name")
            yield Fault(f"the pod has no resource claim `{name}`", remedy, subject, at, "invalid-resources", "rejected")
