"""MPIJob: a launcher, and workers that it reaches over SSH."""

from __future__ import annotations

from collections.abc import Iterator

from trainops._documents.paths import Json, dig, map_at, put, without
from trainops._k8s.quantities import nanos
from trainops._k8s.versions import Version
from trainops._migrate.notes import Note, caution, filled, loss, picked
from trainops._migrate.shapes import Plan, as_node, replicated_job, with_containers
from trainops._migrate.variables import own_env
from trainops._predict.training_operator.environment import operator_env
from trainops._predict.training_operator.pods import SSH_DAEMON
from trainops._predict.training_operator.roles import Job, Role

_ROOTS_KEYS = "/root/.ssh"
_CARRIED = ("K_MPI_JOB_ROLE", "NVIDIA_VISIBLE_DEVICES")
_MAIN = ("spec", "containers", 0)


def plan_mpi(job: Job, trainer: Version, notes: list[Note]) -> Plan:
    launcher, worker = job.roles["Launcher"], job.roles["Worker"]
    notes += _transport(job)
    works = _launcher_works(job)
    launching, waiting = (_template(job, role, trainer, notes) for role in (launcher, worker))
    idle = map_at(waiting, *_MAIN)
    if not (idle.get("command") or (job.mpi_operator and idle.get("args"))):
        waiting = put(waiting, _MAIN, {**without(idle, "args"), "command": [*SSH_DAEMON]})
    # Only what reaches the launcher alone, in every release, moves to the TrainJob.
    first = map_at(launching, *_MAIN)
    moved = picked(
        first, *(["image"] if first["image"] == idle["image"] else []), "command", "args", *([] if works else ["env"])
    )
    launching = put(launching, _MAIN, without(first, *(moved.keys() - {"image"})))
    slots = job.spec.get("slotsPerWorker") or 1
    jobs = [
        replicated_job("launcher", job, launcher, launching, notes),
        replicated_job("node", job, worker, waiting, notes, leads=False),
    ]
    if not job.mpi_operator or job.spec.get("launcherCreationPolicy") == "WaitForWorkersReady":
        jobs = [jobs[1], {"name": "launcher", "dependsOn": [{"name": "node", "status": "Ready"}], **jobs[0]}]
    policy = {"numProcPerNode": slots, "mpiImplementation": "OpenMPI", "runLauncherAsNode": works}
    return Plan(
        "openmpi",
        {**moved, "numNodes": worker.replicas + works, "numProcPerNode": slots},
        {"numNodes": 1, "mpi": {**policy, **picked(job.spec, "sshAuthMountPath")}},
        {"successPolicy": {"operator": "All", "targetReplicatedJobs": ["launcher"]}, "replicatedJobs": jobs},
    )


def _launcher_works(job: Job) -> bool:
    if job.mpi_operator:
        return bool(job.spec.get("runLauncherAsWorker"))
    limits = map_at(job.roles["Launcher"].container, "resources", "limits")
    return any("gpu" in name and nanos(amount) for name, amount in limits.items())


def _transport(job: Job) -> Iterator[Note]:
    if not job.mpi_operator:
        message = "this MPIJob reached its workers with `kubectl exec`, and Trainer does so over SSH"
        yield loss(("apiVersion",), message, "make sure that the images have `ssh`, and that workers run `sshd`")
    if (implementation := job.spec.get("mpiImplementation")) not in (None, "OpenMPI"):
        message = f"Trainer sets up Open MPI only, and this job uses `{implementation}`"
        yield loss(("spec", "mpiImplementation"), message, "rebuild the images on Open MPI")
    if job.spec.get("mainContainer") not in (None, "", job.roles["Worker"].container["name"]):
        message = "Trainer starts processes in the worker's first container, not in `mainContainer`"
        yield loss(("spec", "mainContainer"), message, "list that container first")


def _template(job: Job, role: Role, trainer: Version, notes: list[Note]) -> Json:
    given = operator_env(job, role, 0)
    env = own_env(job, role, 0, notes) + [{"name": name, "value": given[name]} for name in _CARRIED if name in given]
    template = with_containers(role, [filled({**as_node(job, role), "env": env}), *role.containers[1:]])
    return _with_readable_keys(job, role, template, notes) if trainer >= Version(2, 3) else template


def _with_readable_keys(job: Job, role: Role, template: Json, notes: list[Note]) -> Json:
    """From 2.3 only root and the pod's `fsGroup` can read the private key."""
    pod = map_at(template, "spec", "securityContext")
    if job.spec.get("sshAuthMountPath") in (None, _ROOTS_KEYS):
        message = "Trainer mounts the SSH key with mode 0640, which SSH may refuse to root as too open"
        help = "run both roles as another user, with `sshAuthMountPath` at that user's .ssh"
        notes.append(caution(job.roles["Launcher"].path, message, help))
        return template
    if "fsGroup" in pod:
        return template
    user = dig(role.container, "securityContext", "runAsUser") or pod.get("runAsUser")
    why = "Trainer's SSH key is readable only by root and the pod's `fsGroup`"
    if not user:
        notes.append(caution(("spec", "sshAuthMountPath"), why, "set `securityContext.fsGroup` in both templates"))
        return template
    message = f"{why}, which is now {user}"
    notes.append(caution(("spec", "sshAuthMountPath"), message, "check that this group may own the pods' volumes"))
    return map_at(put(template, ("spec", "securityContext", "fsGroup"), user))
