"""The parts that a converted job is put together from."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from trainops._documents.origins import derive, key_in
from trainops._documents.paths import Json, Path, dig, leaves, list_at, map_at, put, without
from trainops._k8s.pods import ANCESTOR
from trainops._migrate.notes import Note, caution, filled, loss
from trainops._predict.training_operator.roles import Job, Role

API_VERSION = "trainer.kubeflow.org/v1alpha1"
JOBS = ("spec", "template", "spec", "replicatedJobs")
POD = ("template", "spec", "template")  # below a replicated job
NO_LIMIT = 2**31 - 1
_APPARMOR = "container.apparmor.security.beta.kubernetes.io/"


class Plan(NamedTuple):
    """What one framework decides."""

    framework: str  # the runtime's label, which the Kubeflow SDK reads
    trainer: Json
    ml_policy: Json
    job_set: Json


def as_node(job: Job, role: Role) -> Json:
    """The training container under Trainer's name for it, without the operator's port."""
    ports = [
        # Trainer writes its own port over one that has no name.
        {**port, "name": port.get("name") or f"port-{port['containerPort']}"}
        for port in list_at(role.container, "ports")
        if not job.framework.port_name or port.get("name") != job.framework.port_name
    ]
    container = {key_in(role.container, "name"): derive("node", role.container["name"])}
    return filled({**container, **without(role.container, "name"), "ports": ports})


def with_containers(role: Role, containers: list[Json]) -> Json:
    """The role's template around these containers. What named the training container follows its new name."""
    old = role.container["name"]
    template = put(role.template, ("spec", "containers"), containers)
    for path in _container_names(template):
        if dig(template, *path) == old:
            template = put(template, path, "node")
    if _APPARMOR + old in (annotations := map_at(template, "metadata", "annotations")):
        moved = {_APPARMOR + "node" if key == _APPARMOR + old else key: value for key, value in annotations.items()}
        template = put(template, ("metadata", "annotations"), moved)
    return map_at(template)


def _container_names(template: Json) -> Iterator[Path]:
    """Where a pod template may name one of its containers."""
    yield from (("metadata", "annotations", f"kubectl.kubernetes.io/default-{use}container") for use in ("", "logs-"))
    paths = leaves(template.get("spec"), ("spec",))
    yield from (path for path in paths if path[-2:] == ("resourceFieldRef", "containerName"))


def replicated_job(name: str, job: Job, role: Role, template: Json, notes: list[Note], leads: bool = True) -> Json:
    restart, limit = role.restart, dig(job.spec, "runPolicy", "backoffLimit")
    if restart not in ("Never", "OnFailure"):
        message = f"a Job has no `restartPolicy: {restart}`, so a container restarts on every failure, and only then"
        notes.append(loss((*role.path, "restartPolicy"), message, "choose `OnFailure` or `Never`"))
        restart = "OnFailure"
    written = dig(template, "spec", "restartPolicy")
    if written and written != role.restart:
        message = f"the operator ignored this for the role's own `restartPolicy`, `{role.restart}`, which is kept"
        notes.append(caution((*role.path, "template", "spec", "restartPolicy"), message, "remove it"))
    if job.mpi_operator and role.name == "Launcher":
        retries = {} if limit is None else {"backoffLimit": limit}  # it was a Job already
    else:
        # The operator gives up at the first failed pod, and counts restarts only if it has a limit.
        retries = {"backoffLimit": 0 if restart == "Never" else NO_LIMIT if limit is None else limit}
    step = {"metadata": {"labels": {ANCESTOR: "trainer"}}} if leads else {}
    spec = {**retries, "template": put(template, ("spec", "restartPolicy"), restart)}
    return {"name": name, "template": {**step, "spec": spec}}
