"""MPIJob: a launcher, and workers that it reaches over SSH."""

from __future__ import annotations

from collections.abc import Iterator

from trainops._documents.origins import derive
from trainops._documents.paths import Json, dig, list_at, map_at, put, without
from trainops._k8s.quantities import nanos
from trainops._k8s.versions import Version
from trainops._migrate.notes import Note, caution, filled, loss, picked
from trainops._migrate.shapes import Plan, as_node, replicated_job, with_containers
from trainops._migrate.variables import own_env
from trainops._predict.model.releases import release
from trainops._predict.training_operator.environment import operator_env
from trainops._predict.training_operator.pods import SSH_DAEMON
from trainops._predict.training_operator.roles import Job, Role

_ROOT_SSH_FOLDER = "/root/.ssh"
_CARRIED = ("K_MPI_JOB_ROLE", "NVIDIA_VISIBLE_DEVICES")
_OPERATOR_VOLUMES = {"ssh-auth": "mpi-ssh-auth", "mpi-job-config": "mpi-hostfile"}
_MAIN = ("spec", "containers", 0)


def plan_mpi(job: Job, trainer: Version, notes: list[Note]) -> Plan:
    launcher, worker = job.roles["Launcher"], job.roles["Worker"]
    notes += _transport_notes(job)
    notes += _root_key_notes(job)
    launcher_works = _launcher_works(job)
    launcher_template = _template(job, launcher, trainer, notes)
    worker_template = _with_ssh_daemon(job, _template(job, worker, trainer, notes))

    # Only what reaches the launcher alone, in every release, moves to the TrainJob. The image stays in both.
    container = map_at(launcher_template, *_MAIN)
    settings = picked(container, "command", "args")
    if container["image"] == dig(worker_template, *_MAIN, "image"):
        settings = picked(container, "image") | settings
    launcher_template = put(launcher_template, _MAIN, without(container, "command", "args"))

    launcher_job = replicated_job("launcher", job, launcher, launcher_template, notes)
    worker_job = replicated_job("node", job, worker, worker_template, notes, is_trainer_step=False)
    jobs = [launcher_job, worker_job]
    if not job.mpi_operator or job.spec.get("launcherCreationPolicy") == "WaitForWorkersReady":
        jobs = [worker_job, {"name": "launcher", "dependsOn": [{"name": "node", "status": "Ready"}], **launcher_job}]
    slots = job.spec.get("slotsPerWorker") or 1
    policy = {"numProcPerNode": slots, "mpiImplementation": "OpenMPI", "runLauncherAsNode": launcher_works}
    return Plan(
        framework="openmpi",
        trainer={**settings, "numNodes": worker.replicas + int(launcher_works), "numProcPerNode": slots},
        ml_policy={"numNodes": 1, "mpi": {**policy, **picked(job.spec, "sshAuthMountPath")}},
        job_set={"successPolicy": {"operator": "All", "targetReplicatedJobs": ["launcher"]}, "replicatedJobs": jobs},
    )


def _with_ssh_daemon(job: Job, template: Json) -> Json:
    """The operator gave a worker its command, if it had none."""
    container = map_at(template, *_MAIN)
    if container.get("command") or (job.mpi_operator and container.get("args")):
        return template
    return map_at(put(template, _MAIN, {**without(container, "args"), "command": [*SSH_DAEMON]}))


def _launcher_works(job: Job) -> bool:
    if job.mpi_operator:
        return bool(job.spec.get("runLauncherAsWorker"))
    limits = map_at(job.roles["Launcher"].container, "resources", "limits")
    return any("gpu" in name and nanos(amount) for name, amount in limits.items())


def _transport_notes(job: Job) -> Iterator[Note]:
    if not job.mpi_operator:
        message = "this MPIJob reached its workers with `kubectl exec`, and Trainer does so over SSH"
        yield loss(("apiVersion",), message, "make sure that the images have `ssh`, and that workers run `sshd`")
    implementation = job.spec.get("mpiImplementation")
    if implementation not in (None, "OpenMPI"):
        message = f"Trainer sets up Open MPI only, and this job uses `{implementation}`"
        yield loss(("spec", "mpiImplementation"), message, "rebuild the images on Open MPI")
    if job.spec.get("mainContainer") not in (None, "", job.roles["Worker"].container["name"]):
        message = "Trainer starts processes in the worker's first container, not in `mainContainer`"
        yield loss(("spec", "mainContainer"), message, "list that container first")


def _runs_as_root(job: Job) -> bool:
    return job.spec.get("sshAuthMountPath") in (None, _ROOT_SSH_FOLDER)


def _root_key_notes(job: Job) -> Iterator[Note]:
    """OpenSSH refuses a key that others can read only if the caller owns it, and root owns a Secret's files."""
    if _runs_as_root(job):
        message = "Trainer mounts the SSH key so that others can read it, and SSH refuses root such a key"
        help = "run both roles as another user, with `sshAuthMountPath` at that user's .ssh"
        yield loss(job.roles["Launcher"].path, message, help)


def _template(job: Job, role: Role, trainer: Version, notes: list[Note]) -> Json:
    given = operator_env(job, role, 0)
    env = own_env(job, role, 0, notes) + [{"name": name, "value": given[name]} for name in _CARRIED if name in given]
    template = with_containers(role, [filled({**as_node(job, role), "env": env}), *role.containers[1:]])
    template = _with_trainers_volumes(template)
    if release(trainer).mpi_sets_key_modes:
        return _with_readable_keys(job, role, template, notes)
    return template


def _with_trainers_volumes(template: Json) -> Json:
    """A mount of a volume that the operator added gets the name that Trainer gives the same volume."""
    own = {volume.get("name") for volume in list_at(template, "spec", "volumes")}
    for field in ("initContainers", "containers"):
        for index, container in enumerate(list_at(template, "spec", field)):
            for position, mount in enumerate(list_at(container, "volumeMounts")):
                name = mount.get("name")
                if name in _OPERATOR_VOLUMES and name not in own:
                    path = ("spec", field, index, "volumeMounts", position, "name")
                    template = put(template, path, derive(_OPERATOR_VOLUMES[name], name))
    return template


def _with_readable_keys(job: Job, role: Role, template: Json, notes: list[Note]) -> Json:
    """From 2.3 only root and the pod's `fsGroup` can read the private key."""
    pod = map_at(template, "spec", "securityContext")
    if _runs_as_root(job) or "fsGroup" in pod:
        return template
    user = dig(role.container, "securityContext", "runAsUser") or pod.get("runAsUser")
    why = "Trainer's SSH key is readable only by root and the pod's `fsGroup`"
    if not user:
        notes.append(caution(("spec", "sshAuthMountPath"), why, "set `securityContext.fsGroup` in both templates"))
        return template
    message = f"{why}, which is now {user}"
    notes.append(caution(("spec", "sshAuthMountPath"), message, "check that this group may own the pods' volumes"))
    return map_at(put(template, ("spec", "securityContext", "fsGroup"), user))
