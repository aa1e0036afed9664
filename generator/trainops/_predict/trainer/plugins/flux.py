"""Flux: an init container installs it in the job named `node`, and a script wraps the command."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from trainops._documents.origins import derive
from trainops._documents.paths import Json, list_at
from trainops._documents.resources import Fault
from trainops._predict.trainer.jobset_builder import JobSetBuilder, ReplicatedJob, upsert
from trainops._predict.trainer.runtime import NODE

SCRIPTS_SUFFIX = "-flux-entrypoint"  # of a ConfigMap, and of the volume that holds it
_CURVE_SUFFIX = "-flux-curve"
_INSTALLER = "flux-installer"
_VIEW_IMAGE = "ghcr.io/converged-computing/flux-view-ubuntu:tag-jammy"
_SCRIPTS = "/etc/flux-config"


def scripts_volume(builder: JobSetBuilder) -> str | None:
    """The name of the volume that holds Flux's scripts; None if no pod gets it."""
    if builder.framework == "flux" and builder.job_named(NODE):
        return builder.name_with(SCRIPTS_SUFFIX)
    return None


def refusals(builder: JobSetBuilder) -> Iterator[Fault]:
    if isinstance(builder.processes, int) and builder.processes < 1 and builder.release.flux_checks_job_processes:
        message = "Flux needs at least one process on each node"
        remedy = "set `numProcPerNode` to 1 or more, or leave it out"
        yield builder.refusal("invalid-process-count", message, remedy, "trainer", "numProcPerNode")
    job = builder.job_named(NODE)
    if job is None:
        return
    names = job.container_names("initContainers")
    if _INSTALLER in names:
        path = (*job.pod_path, "initContainers", names.index(_INSTALLER), "name")
        message = f"Trainer adds an init container `{_INSTALLER}` to a Flux job, and the name is taken"
        yield Fault(message, "rename this one", builder.patched_template, path, "reserved-container-name", "rejected")


def apply(builder: JobSetBuilder) -> Iterable[Fault]:
    if builder.nodes is None and builder.release.flux_needs_node_count:
        message = "Trainer crashes on a Flux job that does not set `spec.trainer.numNodes` itself"
        remedy = "set it, even to the runtime's number"
        return [Fault(message, remedy, builder.train_job, ("spec", "trainer"), "missing-node-count", "stuck")]
    builder.take_node_count()
    builder.command = builder.from_framework(["/bin/bash", f"{_SCRIPTS}/entrypoint.sh", _command_line(builder)])
    builder.args = None
    if job := builder.job_named(NODE):
        _install(builder, job)
    builder.add_object("ConfigMap", SCRIPTS_SUFFIX, {"data": {"entrypoint.sh": "", "init.sh": ""}})
    builder.add_object("Secret", _CURVE_SUFFIX, {"type": "Opaque", "data": {"curve.cert": ""}})
    return ()


def _command_line(builder: JobSetBuilder) -> str:
    """The job's command and arguments, as the one word that the script is given."""
    command = builder.command
    if command is None and builder.release.flux_reads_runtime_command:
        command = list_at(builder.trainer_container(), "command")
    words = [*(command or ()), *(builder.args or ())]
    if not words:
        return ""
    return derive(" ".join(words).strip(), words[0])


def _view_image(builder: JobSetBuilder) -> str:
    """The image that Flux is copied from. The last `FLUX_VIEW_IMAGE` chooses it."""
    inherited = [item for item in list_at(builder.trainer_container(), "env") if "value" in item]
    image = _VIEW_IMAGE
    for item in (*inherited, *builder.trainer.get("env", ())):
        if item["name"] == "FLUX_VIEW_IMAGE":
            image = item.get("value", derive("", item["name"]))
    return image


def _install(builder: JobSetBuilder, job: ReplicatedJob) -> None:
    scripts = builder.name_with(SCRIPTS_SUFFIX)
    install_mount = {"name": "flux-install", "mountPath": "/mnt/flux"}
    scripts_mount = {"name": scripts, "mountPath": _SCRIPTS, "readOnly": True}
    volumes: list[Json] = [
        {"name": "spack-install", "emptyDir": {}},
        {"name": "flux-install", "emptyDir": {}},
        {"name": scripts, "configMap": {"name": scripts, "defaultMode": 0o755}},
    ]
    mounts: list[Json] = [
        install_mount,
        {"name": "spack-install", "mountPath": "/opt/software"},
        scripts_mount,
        {"name": "flux-curve", "mountPath": "/curve", "readOnly": True},
    ]
    if builder.release.flux_mounts_memory:
        volumes.append({"name": "shared-memory", "emptyDir": {"medium": "Memory"}})
        mounts.append({"name": "shared-memory", "mountPath": "/dev/shm", "readOnly": True})
    curve = {"secretName": builder.name_with(_CURVE_SUFFIX), "defaultMode": 0o400}
    volumes.append({"name": "flux-curve", "secret": curve})
    installer = {
        "name": _INSTALLER,
        "image": _view_image(builder),
        "command": ["/bin/bash", f"{_SCRIPTS}/init.sh"],
        "resources": {},
        "volumeMounts": [install_mount, scripts_mount],
    }
    upsert(job.pod, "volumes", builder.from_framework(volumes))
    upsert(job.pod, "initContainers", [builder.from_framework(installer)])
    container = job.container(NODE)
    if container is not None:
        upsert(container, "volumeMounts", builder.from_framework(mounts), "mountPath")
