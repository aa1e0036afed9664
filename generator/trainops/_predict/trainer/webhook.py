"""What Trainer's webhook refuses in a TrainJob."""

from __future__ import annotations

from collections.abc import Iterator

from trainops._documents.paths import list_at, map_at
from trainops._documents.resources import Fault, Resource
from trainops._k8s.kinds import TRAINER
from trainops._k8s.names import dns_subdomain_problem
from trainops._predict.apiserver.encoding import nulled_fields
from trainops._predict.jobset.webhook import null_fault, owned_path_problem
from trainops._predict.model.releases import Release
from trainops._predict.trainer.jobset_builder import JobSetBuilder
from trainops._predict.trainer.patch_targets import unknown_jobs
from trainops._predict.trainer.patch_webhook import patched_pod_refusals
from trainops._predict.trainer.patches import JobPatch, job_patches
from trainops._predict.trainer.plugins import device_claims, gang_scheduling, replicas, workload_scheduling
from trainops._predict.trainer.plugins.registry import framework_plugin
from trainops._predict.trainer.runtime import INITIALIZERS, NODE
from trainops._text import all_quoted, did_you_mean

GROUP = TRAINER
CLUSTER_RUNTIME = "ClusterTrainingRuntime"
NAMESPACED_RUNTIME = "TrainingRuntime"
RUNTIME_KINDS = (CLUSTER_RUNTIME, NAMESPACED_RUNTIME)
# The containers whose `env` a patch may not set, and the field that does.
_ENV_FIELDS = {NODE: "spec.trainer.env", **{name: f"spec.initializer.{key}.env" for name, key in INITIALIZERS.items()}}


def deprecation_warnings(job: Resource, runtime: Resource, release: Release) -> Iterator[Fault]:
    if runtime.kind not in release.warns_of_deprecated:
        return
    if runtime.labels.get("trainer.kubeflow.org/support") == "deprecated":
        message = f"the runtime `{runtime.name}` is deprecated"
        remedy = "move the job to a runtime that is still supported"
        yield Fault(message, remedy, job, ("spec", "runtimeRef", "name"), "deprecated-runtime", severity="warning")


def refusals_without_runtime(job: Resource, release: Release) -> Iterator[Fault]:
    """What is wrong with a TrainJob whichever runtime it names."""
    yield from _reference_refusals(job)
    yield from _manager_refusals(job)
    targets = set()
    for patch in job_patches(job.spec, release.patch_field):
        if patch.name in targets and not release.patches_may_repeat_jobs:
            message = f"Trainer {release.version} allows one override for each job, and `{patch.name}` has another"
            yield Fault(message, "merge the two", job, patch.name_path, "repeated-patch-target", "rejected")
        targets.add(patch.name)
        yield from _pod_patch_refusals(job, patch, release)


def _reference_refusals(job: Resource) -> Iterator[Fault]:
    reference = map_at(job.spec, "runtimeRef")
    for field, known in (("apiGroup", (GROUP,)), ("kind", RUNTIME_KINDS)):
        if field in reference and reference[field] not in known:
            message = f"Trainer has no runtime whose `{field}` is `{reference[field]}`"
            remedy = did_you_mean(reference[field], known, f"write {all_quoted(known)}")
            yield Fault(message, remedy, job, ("spec", "runtimeRef", field), "unknown-runtime-kind", "rejected")


def _manager_refusals(job: Resource) -> Iterator[Fault]:
    for index, entry in enumerate(job.spec.get("runtimePatches", ())):
        manager = entry.get("manager", "")
        if problem := owned_path_problem(manager):
            example = manager
            if dns_subdomain_problem(manager):
                example = "platform"
            remedy = f"write it like `example.com/{example}`"
            path = ("spec", "runtimePatches", index, "manager")
            yield Fault(f"the manager `{manager}` {problem}", remedy, job, path, "invalid-patch-manager", "rejected")


def _pod_patch_refusals(job: Resource, patch: JobPatch, release: Release) -> Iterator[Fault]:
    pod = patch.pod
    for index, container in enumerate(pod.get("containers", ())):
        name = container.get("name")
        if container.get("env") and name in _ENV_FIELDS:
            message = f"a patch may not set `env` on the container `{name}`"
            remedy = f"move these variables to `{_ENV_FIELDS[name]}`"
            path = (*patch.pod_path, "containers", index, "env")
            yield Fault(message, remedy, job, path, "forbidden-env-patch", "rejected", on_key=True)
    if release.checks_patched_pods:
        yield from patched_pod_refusals(job, patch)
    if release.rewrites_jobs:
        for within, field in nulled_fields(pod):
            yield null_fault(job, (*patch.pod_path, *within), field)._replace(outcome="rejected")


def refusals_on_runtime(builder: JobSetBuilder) -> Iterator[Fault]:
    """What is wrong with a TrainJob on its runtime."""
    if "initializer" in builder.spec:
        yield from _initializer_refusals(builder)
    if not builder.release.patches_add_jobs:
        for unknown in unknown_jobs(builder):
            yield unknown.fault._replace(outcome="rejected")
    yield from framework_plugin(builder).refusals(builder)
    if builder.gang_policy:
        yield from gang_scheduling.refusals(builder)
    if builder.release.splits_replicas:
        yield from replicas.refusals(builder)
    if builder.release.checks_claims:
        yield from device_claims.refusals(builder)
    if builder.release.gates_on:
        yield from workload_scheduling.refusals(builder)


def _initializer_refusals(builder: JobSetBuilder) -> Iterator[Fault]:
    for name, key in INITIALIZERS.items():
        if key not in builder.spec["initializer"]:
            continue
        if lack := _lack_of_initializer(builder, name):
            message = f"`initializer.{key}` needs {lack}, and the runtime `{builder.runtime.resource.name}` has none"
            remedy = f"use a runtime that has one, or remove `{key}`"
            yield builder.refusal("missing-initializer", message, remedy, "initializer", key)._replace(on_key=True)


def _lack_of_initializer(builder: JobSetBuilder, name: str) -> str | None:
    job = builder.job_named(name)
    if job is None:
        return f"a job named `{name}`"
    if name not in job.container_names() + job.container_names("initContainers"):
        return f"a container named `{name}` in the job of that name"
    if builder.release.checks_initializer_mount:
        mounts = list_at(job.container(name), "volumeMounts")
        if not any(mount.get("name") == "initializer" for mount in mounts):
            return f"a mount named `initializer` in the container `{name}`"
    return None
