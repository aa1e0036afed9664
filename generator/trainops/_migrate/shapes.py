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
    old_name = role.container["name"]
    template = put(role.template, ("spec", "containers"), containers)
    for path in _container_names(template):
        if dig(template, *path) == old_name:
            template = put(template, path, "node")
    annotations = map_at(template, "metadata", "annotations")
    if _APPARMOR + old_name in annotations:
        renamed = {_APPARMOR + old_name: _APPARMOR + "node"}
        annotations = {renamed.get(key, key): value for key, value in annotations.items()}
        template = put(template, ("metadata", "annotations"), annotations)
    return map_at(template)


def _container_names(template: Json) -> Iterator[Path]:
    """Where a pod template may name one of its containers."""
    yield from (("metadata", "annotations", f"kubectl.kubernetes.io/default-{use}container") for use in ("", "logs-"))
    paths = leaves(template.get("spec"), ("spec",))
    yield from (path for path in paths if path[-2:] == ("resourceFieldRef", "containerName"))


def replicated_job(
    name: str, job: Job, role: Role, template: Json, notes: list[Note], is_trainer_step: bool = True
) -> Json:
    restart = role.restart
    if restart not in ("Never", "OnFailure"):
        message = f"a Job has no `restartPolicy: {restart}`, so a container restarts on every failure, and only then"
        notes.append(loss((*role.path, "restartPolicy"), message, "choose `OnFailure` or `Never`"))
        restart = "OnFailure"
    written = dig(template, "spec", "restartPolicy")
    if written and written != role.restart:
        message = f"the operator ignored this for the role's own `restartPolicy`, `{role.restart}`, which is kept"
        notes.append(caution((*role.path, "template", "spec", "restartPolicy"), message, "remove it"))
    pod = put(template, ("spec", "restartPolicy"), restart)
    job_template = {"spec": filled({"backoffLimit": _backoff_limit(job, role), "template": pod})}
    if is_trainer_step:
        job_template = {"metadata": {"labels": {ANCESTOR: "trainer"}}, **job_template}
    return {"name": name, "template": job_template}


def _backoff_limit(job: Job, role: Role) -> int | None:
    limit: int | None = dig(job.spec, "runPolicy", "backoffLimit")
    if job.mpi_operator and role.name == "Launcher":  # it was a Job already
        return limit
    if role.restart == "Never":  # the operator gave up at the first failed pod
        return 0
    if limit is None:  # and counted restarts only if it had a limit
        return NO_LIMIT
    return limit
