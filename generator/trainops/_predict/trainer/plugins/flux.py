"""Flux: an init container installs it in the job named `node`, and a script wraps the command."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from trainops._documents.origins import derive
from trainops._documents.paths import Json, list_at
from trainops._documents.resources import Fault
from trainops._k8s.pods import POD_SPEC
from trainops._predict.trainer.jobset_builder import NODE, JobSetBuilder, ReplicatedJob, upsert

SCRIPTS_SUFFIX = "-flux-entrypoint"  # of a ConfigMap, and of the volume that holds it
_INSTALLER = "flux-installer"
_VIEW_IMAGE = "ghcr.io/converged-computing/flux-view-ubuntu:tag-jammy"
_SCRIPTS = "/etc/flux-config"


def refusals(builder: JobSetBuilder) -> Iterator[Fault]:
    if isinstance(builder.processes, int) and builder.processes < 1 and builder.release.flux_checks_job_processes:
        message = "Flux needs at least one process on each node"
        remedy = "set `numProcPerNode` to 1 or more, or leave it out"
        yield builder.refusal("invalid-process-count", message, remedy, "trainer", "numProcPerNode")
    step = builder.step(NODE)
    if step and _INSTALLER in (names := step.names("initContainers")):
        path = (*step.path, *POD_SPEC, "initContainers", names.index(_INSTALLER), "name")
        message = f"Trainer adds an init container `{_INSTALLER}` to a Flux job, and the name is taken"
        yield Fault(message, "rename this one", builder.merged, path, "reserved-container-name", "rejected")


def apply(builder: JobSetBuilder) -> Iterable[Fault]:
    if builder.nodes is None:
        message = "Trainer crashes on a Flux job that does not set `spec.trainer.numNodes` itself"
        remedy = "set it, even to the runtime's number"
        return [Fault(message, remedy, builder.job, ("spec", "trainer"), "missing-node-count", "stuck")]
    builder.take_node_count()
    container = builder.trainer_container()
    inherited = list_at(container, "command") if builder.release.flux_reads_runtime_command else []
    words = [*(inherited if builder.command is None else builder.command), *(builder.args or ())]
    line = derive(" ".join(words).strip(), words[0] if words else None)
    builder.command, builder.args = builder.own(["/bin/bash", f"{_SCRIPTS}/entrypoint.sh", line]), None
    if step := builder.step(NODE):
        _install(builder, step, _view_image(builder, container))
    scripts = {"metadata": builder.metadata(SCRIPTS_SUFFIX), "data": {"entrypoint.sh": "", "init.sh": ""}}
    curve = {"metadata": builder.metadata("-flux-curve"), "type": "Opaque", "data": {"curve.cert": ""}}
    builder.extras += builder.own(
        [{"apiVersion": "v1", "kind": "ConfigMap", **scripts}, {"apiVersion": "v1", "kind": "Secret", **curve}]
    )
    return ()


def _view_image(builder: JobSetBuilder, container: Json | None) -> str:
    inherited = [item for item in list_at(container, "env") if "value" in item]
    settings = [item for item in (*inherited, *builder.trainer.get("env", ())) if item["name"] == "FLUX_VIEW_IMAGE"]
    image: str = settings[-1].get("value", derive("", settings[-1]["name"])) if settings else _VIEW_IMAGE
    return image


def _install(builder: JobSetBuilder, step: ReplicatedJob, image: str) -> None:
    scripts = builder.named(SCRIPTS_SUFFIX)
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
    volumes.append({"name": "flux-curve", "secret": {"secretName": builder.named("-flux-curve"), "defaultMode": 0o400}})
    installer = {
        "name": _INSTALLER,
        "image": image,
        "command": ["/bin/bash", f"{_SCRIPTS}/init.sh"],
        "resources": {},
        "volumeMounts": [install_mount, scripts_mount],
    }
    upsert(step.pod, "volumes", builder.own(volumes))
    upsert(step.pod, "initContainers", [builder.own(installer)])
    if (container := step.container(NODE)) is not None:
        upsert(container, "volumeMounts", builder.own(mounts), "mountPath")
