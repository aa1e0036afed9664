"""Trainer's validating webhooks."""

from __future__ import annotations

from collections.abc import Iterator

from trainops._documents.paths import Json, Path, list_at, map_at
from trainops._documents.resources import Fault, Resource
from trainops._k8s.names import dns_subdomain_problem
from trainops._k8s.pods import ANCESTOR, POD_SPEC
from trainops._predict.apiserver.encoding import nulled_fields
from trainops._predict.jobset.webhook import null_fault, owned_path_problem
from trainops._predict.model.releases import Release
from trainops._predict.trainer.jobset_builder import NODE, JobSetBuilder
from trainops._predict.trainer.objects import INITIALIZERS, framework_of
from trainops._predict.trainer.patches import JobPatch, job_patches
from trainops._text import comma_quoted, did_you_mean

GROUP = "trainer.kubeflow.org"
RUNTIME_KINDS = CLUSTER_RUNTIME, NAMESPACED_RUNTIME = "ClusterTrainingRuntime", "TrainingRuntime"
_STEP_CONTAINERS = {"trainer": NODE, **{name: name for name in INITIALIZERS}}
_ENV_HOMES = {NODE: "spec.trainer.env", **{name: f"spec.initializer.{key}.env" for name, key in INITIALIZERS.items()}}
_VALIDATION = "trainer.kubeflow.org/webhook-validation"
_SUPPORT = "trainer.kubeflow.org/support"


def runtime_refusals(runtime: Resource, previous: Resource | None, release: Release) -> Iterator[Fault]:
    opted_out = (each.labels.get(_VALIDATION) == "disabled" for each in (runtime, previous or runtime))
    if release.runtimes_may_skip_webhook and all(opted_out):
        return
    for index, job in enumerate(list_at(runtime.spec, "template", "spec", "replicatedJobs")):
        path = ("spec", "template", "spec", "replicatedJobs", index)
        step = map_at(job, "template", "metadata", "labels").get(ANCESTOR)
        is_launcher = release.checks_launcher_replicas and job["name"] == "launcher"
        if job.get("replicas", 1) != 1 and (step in _STEP_CONTAINERS or is_launcher):
            message = f"the job `{job['name']}` is the runtime's `{step or 'launcher'}` step, and must have one replica"
            remedy = "remove `replicas`" + ("; `numNodes` sets the number of pods" if step == "trainer" else "")
            yield Fault(message, remedy, runtime, (*path, "replicas"), "replicated-step", "rejected")
        names = [container["name"] for container in list_at(job, *POD_SPEC, "containers")]
        if release.checks_step_containers and step in _STEP_CONTAINERS and _STEP_CONTAINERS[step] not in names:
            wanted = _STEP_CONTAINERS[step]
            message = f"the job `{job['name']}` is the runtime's `{step}` step, and has no container named `{wanted}`"
            remedy = f"rename `{names[0]}` to `{wanted}`" if len(names) == 1 else f"name its main container `{wanted}`"
            within: Path = (0, "name") if len(names) == 1 else ()
            at = (*path, *POD_SPEC, "containers", *within)
            yield Fault(message, remedy, runtime, at, "missing-step-container", "rejected")


def deprecation(job: Resource, runtime: Resource, release: Release) -> Iterator[Fault]:
    if (
        release.warns_of_deprecation
        and runtime.kind == CLUSTER_RUNTIME
        and runtime.labels.get(_SUPPORT) == "deprecated"
    ):
        message = f"the runtime `{runtime.name}` is deprecated"
        remedy = "move the job to a runtime that is still supported"
        yield Fault(message, remedy, job, ("spec", "runtimeRef", "name"), "deprecated-runtime", severity="warning")


def refusals_without_runtime(job: Resource, release: Release) -> Iterator[Fault]:
    """What is wrong with a TrainJob whichever runtime it names."""
    spec = job.spec
    reference = map_at(spec, "runtimeRef")
    for field, known in (("apiGroup", (GROUP,)), ("kind", RUNTIME_KINDS)):
        if (value := reference.get(field, known[0])) not in known:
            message = f"Trainer has no runtime whose `{field}` is `{value}`"
            remedy = did_you_mean(value, known, "write " + " or ".join(f"`{each}`" for each in known))
            yield Fault(message, remedy, job, ("spec", "runtimeRef", field), "unknown-runtime-kind", "rejected")
    for index, entry in enumerate(spec.get("runtimePatches", ())):
        if problem := owned_path_problem(manager := entry.get("manager", "")):
            is_word = not dns_subdomain_problem(manager)
            remedy = f"write it like `example.com/{manager if is_word else 'platform'}`"
            at = ("spec", "runtimePatches", index, "manager")
            yield Fault(f"the manager `{manager}` {problem}", remedy, job, at, "invalid-patch-manager", "rejected")
    seen = set()
    for patch in job_patches(spec, release.patch_field):
        if patch.name in seen and not release.patches_may_repeat_jobs:
            message = f"Trainer {release.version} allows one override for each job, and `{patch.name}` has another"
            yield Fault(message, "merge the two", job, patch.name_path, "repeated-patch-target", "rejected")
        seen.add(patch.name)
        yield from _pod_patch_refusals(job, patch, release)


def _pod_patch_refusals(job: Resource, patch: JobPatch, release: Release) -> Iterator[Fault]:
    pod = patch.pod
    for index, container in enumerate(pod.get("containers", ())):
        if container.get("env") and (name := container.get("name")) in _ENV_HOMES:
            message = f"a patch may not set `env` on the container `{name}`"
            remedy = f"move these variables to `{_ENV_HOMES[name]}`"
            at = (*patch.pod_path, "containers", index, "env")
            yield Fault(message, remedy, job, at, "forbidden-env-patch", "rejected", on_key=True)
    if release.rewrites_jobs:
        for path, field in nulled_fields(pod):
            yield null_fault(job, (*patch.pod_path, *path), field)._replace(outcome="rejected")


def refusals(builder: JobSetBuilder) -> Iterator[Fault]:
    """What is wrong with a TrainJob on its runtime."""
    if "initializer" in builder.spec:
        yield from _initializer_refusals(builder)
    if not builder.release.patches_add_jobs:
        yield from (fault._replace(outcome="rejected") for _, fault in unknown_jobs(builder))
    yield from framework_of(builder).refusals(builder)
    if builder.gang_policy:
        from trainops._predict.trainer.plugins import gang_scheduling as gangs

        yield from gangs.refusals(builder)


def _initializer_refusals(builder: JobSetBuilder) -> Iterator[Fault]:
    for name, key in INITIALIZERS.items():
        if key not in builder.spec["initializer"]:
            continue
        step = builder.step(name)
        if step is None:
            lack = f"a job named `{name}`"
        elif name not in step.names() + step.names("initContainers"):
            lack = f"a container named `{name}` in the job of that name"
        elif builder.release.checks_initializer_mount and not _mounts(step.container(name), "initializer"):
            lack = f"a mount named `initializer` in the container `{name}`"
        else:
            continue
        message = f"`initializer.{key}` needs {lack}, and the runtime `{builder.runtime.resource.name}` has none"
        remedy = f"use a runtime that has one, or remove `{key}`"
        yield builder.refusal("missing-initializer", message, remedy, "initializer", key)._replace(on_key=True)


def _mounts(container: Json | None, volume: str) -> bool:
    return any(mount.get("name") == volume for mount in list_at(container, "volumeMounts"))


def _runtime_jobs(builder: JobSetBuilder) -> dict[str, Json]:
    return {job["name"]: job for job in list_at(builder.runtime.template(False), "spec", "replicatedJobs")}


def unknown_jobs(builder: JobSetBuilder) -> Iterator[tuple[str, Fault]]:
    """Each job that a patch names and the runtime lacks."""
    if not builder.spec.get(builder.release.patch_field):
        return
    jobs = _runtime_jobs(builder)
    for patch in job_patches(builder.spec, builder.release.patch_field):
        if patch.name not in jobs:
            message = f"the runtime `{builder.runtime.resource.name}` has no job `{patch.name}` to patch"
            remedy = did_you_mean(patch.name, jobs, f"its jobs are {comma_quoted(jobs)}")
            yield patch.name, Fault(message, remedy, builder.job, patch.name_path, "unknown-patch-target", "stuck")


def unknown_containers(builder: JobSetBuilder) -> Iterator[tuple[tuple[str, str, str], Fault]]:
    """Each container that a patch adds by naming it: its job, list and name. Trainer lets these through."""
    if not builder.spec.get(builder.release.patch_field):
        return
    jobs = _runtime_jobs(builder)
    for patch in job_patches(builder.spec, builder.release.patch_field):
        for field, other in (("containers", "initContainers"), ("initContainers", "containers")):
            for index, container in enumerate(patch.pod.get(field, ()) if patch.name in jobs else ()):
                known = [each["name"] for each in list_at(jobs[patch.name], *POD_SPEC, field)]
                if (name := container.get("name", "")) in known:
                    continue
                message = (
                    f"the job `{patch.name}` has no `{name}` among its `{field}`, so the patch adds one with no image"
                )
                remedy = did_you_mean(
                    name, known, f"it has {comma_quoted(known)}; a container can be added only in the runtime"
                )
                if any(each["name"] == name for each in list_at(jobs[patch.name], *POD_SPEC, other)):
                    remedy = f"patch it under `{other}`"
                at = (*patch.pod_path, field, index, "name")
                yield (
                    (patch.name, field, name),
                    Fault(message, remedy, builder.job, at, "unknown-patch-target", "stuck"),
                )
