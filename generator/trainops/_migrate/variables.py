"""Keeps the variables of a v1 job alive under Trainer, which sets other ones."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Any

from trainops._documents.paths import Json, Path, dig, list_at
from trainops._migrate.notes import Note, caution, loss
from trainops._predict.container.runs import V1_RANKS
from trainops._predict.training_operator.environment import operator_env
from trainops._predict.training_operator.roles import Job, Role

PORT = "29500"
# The job's name is read from the pod, so that host names follow `namePrefix`, `generateName` and Katib's suffix.
_NAME = "TRAINJOB_NAME"
_OWN_NAME = {"fieldRef": {"fieldPath": "metadata.labels['jobset.sigs.k8s.io/jobset-name']"}}
_OWN_INDEX = {"fieldRef": {"fieldPath": "metadata.annotations['batch.kubernetes.io/job-completion-index']"}}
_HOSTS = ("MASTER_ADDR", "PET_MASTER_ADDR", "COORDINATOR_ADDRESS")
_PORTS = ("MASTER_PORT", "PET_MASTER_PORT", "COORDINATOR_PORT", "WORKER_PORT")
# Trainer sets these in the training container, and refuses them in `trainer.env`.
RESERVED = {
    "PyTorchJob": ("PET_NNODES", "PET_NPROC_PER_NODE", "PET_NODE_RANK", "PET_MASTER_ADDR", "PET_MASTER_PORT"),
    "XGBoostJob": ("DMLC_TRACKER_URI", "DMLC_TRACKER_PORT", "DMLC_TASK_ID", "DMLC_NUM_WORKER"),
    "JAXJob": (),
    "MPIJob": (
        "OMPI_MCA_orte_default_hostfile",
        "OMPI_MCA_orte_keep_fqdn_hostnames",
        "OMPI_MCA_orte_set_default_slots",
        "OMPI_MCA_plm_rsh_args",
    ),
}


def carried_env(job: Job, role: Role) -> list[Json]:
    """The operator's variables, as entries that give each pod of one indexed Job what it got under v1."""
    entries: list[Json] = []
    for name, value in operator_env(job, role, 0).items():
        if name in V1_RANKS:
            entries.append({"name": name, "valueFrom": _OWN_INDEX})
        else:
            entries.append({"name": name, "value": _translated(job, name, value)})
    if any(_NAME in entry.get("value", "") for entry in entries):
        entries.insert(0, {"name": _NAME, "valueFrom": _OWN_NAME})
    return entries


def _host(index: int) -> str:
    return f"$({_NAME})-node-0-{index}.$({_NAME})"


def _translated(job: Job, name: str, value: str) -> str:
    if name in _HOSTS:
        return _host(0)
    if name in _PORTS:
        return PORT
    if name == "WORKER_ADDRS":
        return ",".join(_host(index + 1) for index in range(value.count(",") + 1))
    if name == "PET_RDZV_ENDPOINT" and not dig(job.spec, "elasticPolicy", "rdzvHost"):
        first_worker = 1 if "Master" in job.roles else 0
        port = dig(job.spec, "elasticPolicy", "rdzvPort") or PORT
        return f"{_host(first_worker)}:{port}"
    if name == "PET_NNODES":
        return str(job.size)
    return value


def own_env(job: Job, role: Role, index: int, notes: list[Note]) -> list[Json]:
    """A container's own variables, without those that the operator overrode or that Trainer keeps for itself."""
    is_mpi = job.framework.kind == "MPIJob"
    is_main = index == role.main
    from_operator: dict[str, str] = {}
    if is_main or not is_mpi:
        from_operator = operator_env(job, role, 0)
    reserved: tuple[str, ...] = ()
    if is_main and not (is_mpi and role.name == "Worker"):
        reserved = RESERVED[job.framework.kind]
    kept = {}
    for entry_index, entry in enumerate(list_at(role.containers[index], "env")):
        name = entry["name"]
        path = (*role.path, "template", "spec", "containers", index, "env", entry_index)
        if name in from_operator:
            if entry.get("value") != from_operator[name]:
                notes.append(caution(path, f"the operator overrode this `{name}`, so it is left out", "remove it"))
        elif name in reserved:
            notes.append(loss(path, f"Trainer sets `{name}` itself, so this value is lost", "remove it"))
        else:
            kept[name] = entry
    return list(kept.values())


def literal_notes(job: Job, role: Role) -> Iterator[Note]:
    """Text that counts on the names, port, labels or files of the v1 operator."""
    patterns = {
        rf"(?<![\w-]){re.escape(job.name)}-(?:master-0|worker-(?:\d+|\$)|launcher(?![\w-]))": (
            "is a host name that Trainer does not make",
            "use the operator's variable for it, which is carried over, or `<job>-node-0-<rank>.<job>`",
        ),
        r"training\.kubeflow\.org/[\w-]+": (
            "is a label that Trainer's pods lack",
            "use `jobset.sigs.k8s.io/jobset-name`, or a label of your own",
        ),
    }
    if job.framework.kind == "MPIJob":
        patterns[r"discover_hosts\.sh"] = ("is a script that Trainer does not write", "use `/etc/mpi/hostfile`")
    elif f"{job.port(role)}" != PORT:
        help = "use the operator's variable for it, which is carried over"
        patterns[rf"(?<![\w.]){job.port(role)}(?![\w.])"] = (f"was the job's port, which is now {PORT}", help)
    for path, text in texts(role.template, (*role.path, "template")):
        if path[-1] == "name":
            continue
        for pattern, (problem, help) in patterns.items():
            found = re.search(pattern, text)
            if found:
                yield loss(path, f"`{found[0]}` {problem}", help)
                break


def texts(value: Any, path: Path = ()) -> Iterator[tuple[Path, str]]:
    """Every string and key."""
    if isinstance(value, str):
        yield path, value
    elif isinstance(value, dict):
        for key, item in value.items():
            yield (*path, key), key
            yield from texts(item, (*path, key))
    elif isinstance(value, list):
        for index, item in enumerate(value):
            yield from texts(item, (*path, index))
