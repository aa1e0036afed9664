"""An MPI job is a launcher that reaches its workers over SSH, and most of a TrainJob reaches only the launcher."""

from __future__ import annotations

import re

from trainops._documents.paths import Json, Path, dig, list_at, map_at
from trainops._documents.resources import Fault
from trainops._k8s.pods import ANCESTOR
from trainops._predict.container.launchers import MPIRUN, Launch
from trainops._predict.container.words import is_known
from trainops._predict.model.cluster_view import ClusterView
from trainops._predict.model.releases import release
from trainops._predict.model.workload import PodSet, Workload
from trainops._rules.rule import Results, rule
from trainops._rules.trainer._launches import NodeLaunch, asked_nodes, node_launches
from trainops._rules.trainer._pods import (
    PER_NODE,
    TRAINJOB,
    Container,
    accelerators,
    framework,
    mpi_workers,
    node_container,
    pods_named,
    runtime_node_container,
)
from trainops._text import quoted

_NUM_NODES: Path = ("spec", "mlPolicy", "numNodes")
_FORWARDED_UNASKED = ("OMPI_", "PMIX_", "PRTE_")
_ENV_LIST = "mca_base_env_list"
_KEY_VOLUME = "mpi-ssh-auth"


@rule("workload", kinds=TRAINJOB)
def replaced_sshd(view: ClusterView, workload: Workload) -> Results:
    """A job's `command` or `args` take the place of the SSH server on its MPI workers."""
    workers = mpi_workers(workload)
    if workers is None or workers.step != "trainer" or node_container(workers) is None:
        return
    in_runtime = runtime_node_container(workload, "node")
    if in_runtime is None or "sshd" not in in_runtime.command_line():
        return
    trainer = map_at(workload.job.spec, "trainer")
    words = list_at(trainer, "command") + list_at(trainer, "args")
    if not words or any("sshd" in f"{word}" for word in words):
        return
    # New arguments alone leave sshd in place, to fail on words that are meant for mpirun.
    field = "command" if trainer.get("command") else "args"
    message = f"this `{field}` also replaces that of the workers' SSH server, so the launcher cannot reach them"
    help = f"in the runtime, remove the label `{ANCESTOR}` from job `node`"
    yield Fault(message, help, workload.job, ("spec", "trainer", field), on_key=True)


@rule("workload", kinds=TRAINJOB)
def launcher_only_override(view: ClusterView, workload: Workload) -> Results:
    """A job's image, GPUs or variables reach the MPI launcher and not the workers."""
    workers = mpi_workers(workload)
    worker = node_container(workers)
    if workers is None or worker is None or workers.step == "trainer":
        return
    if not workload.hypothetical:
        yield from _launcher_only_image(workload, worker)
    yield from _launcher_only_devices(view, workload, worker)
    for node in node_launches(view, workload):
        yield from _launcher_only_variables(workload, node)


def _launcher_only_variables(workload: Workload, node: NodeLaunch) -> Results:
    """Remote ranks start through sshd, which hands them none of the launcher's environment."""
    launch = node.launch
    if launch.launcher is not MPIRUN or asked_nodes(workload, node) < 2:
        return
    forwarded = _forwarded(launch)
    if forwarded is None:
        return
    env = list_at(workload.job.spec, "trainer", "env")
    kept = {}
    for index, entry in enumerate(env):
        name = entry["name"]
        if name in forwarded or name.startswith(_FORWARDED_UNASKED):
            continue
        reference = rf"\$[({{]?{re.escape(name)}\b"
        is_used_here = node.run.mentions(reference) or any(
            re.search(reference, f"{other.get('value')}") for other in env
        )
        if not is_used_here:
            kept[name] = index
    if kept:
        message = f"mpirun does not forward {quoted(kept)}, so only the ranks in the launcher's pod see it"
        help = f"add `{' '.join(f'-x {name}' for name in kept)}` after `mpirun`"
        yield Fault(message, help, workload.job, ("spec", "trainer", "env", min(kept.values()), "name"))


def _forwarded(launch: Launch) -> set[str] | None:
    """The variables that mpirun hands on. None if a setting out of view may name any."""
    values = launch.command.environment.values
    if launch.flag("tune", "am", "envall", "genvall") or "OMPI_MCA_mca_base_envar_file_prefix" in values:
        return None
    lists = [values.get(f"OMPI_MCA_{_ENV_LIST}", "")]
    for flag in launch.flags:
        if flag.name in ("x", "env", "genv") or flag.value.startswith(_ENV_LIST):
            lists.append(flag.value)
    names = {entry.partition("=")[0] for text in lists for entry in re.split(r"[; ]", text)}
    if any("*" in name or not is_known(name) for name in names):
        return None
    return names


def _launcher_only_image(workload: Workload, worker: Container) -> Results:
    path = ("spec", "trainer", "image")
    job_image = dig(workload.job.body, *path)
    worker_image = worker.body.get("image")
    if job_image and worker_image and job_image != worker_image:
        message = f"this image reaches only the launcher, and the workers keep `{worker_image}`"
        yield Fault(message, "set the image of both jobs in the runtime instead", workload.job, path)


def _launcher_only_devices(view: ClusterView, workload: Workload, worker: Container) -> Results:
    asked = accelerators({"resources": dig(workload.job.body, *PER_NODE)})
    on_worker = accelerators(worker.body)
    help = "set the workers' resources in the runtime"
    if release(view.cluster.trainer).mpi_workers_follow_job:
        help += ", or `runLauncherAsNode: true` in its policy"
    for name, count in asked.items():
        worker_count = on_worker.get(name, 0)
        if worker_count != count:
            message = f"only the launcher gets these {count} `{name}`, and each worker has {worker_count}"
            yield Fault(message, help, workload.job, PER_NODE, on_key=True)


@rule("workload", kinds=TRAINJOB)
def multiplied_launcher(view: ClusterView, workload: Workload) -> Results:
    """An MPI runtime's `numNodes` starts that many launchers."""
    launcher = pods_named(workload, "launcher")
    if launcher is None or launcher.size < 2 or workload.runtime is None or framework(workload) != "mpi":
        return
    if launcher.step == "trainer" and dig(workload.runtime.body, *_NUM_NODES) == launcher.size:
        message = f"in an MPI runtime this starts {launcher.size} launchers, not {launcher.size} workers"
        help = "set it to 1, and give the size as `spec.trainer.numNodes` in each TrainJob"
        yield Fault(message, help, workload.runtime, _NUM_NODES)


@rule("workload", kinds=TRAINJOB)
def unusable_ssh_key(view: ClusterView, workload: Workload) -> Results:
    """The user of an MPI container cannot use the SSH key that Trainer mounts."""
    if mpi_workers(workload) is None:
        return
    for pods in workload.pod_sets:
        fault = _key_fault(pods, release(view.cluster.trainer).mpi_sets_key_modes)
        if fault:
            yield fault
            return  # the remedy is the same for both jobs


def _key_fault(pods: PodSet, is_group_only: bool) -> Fault | None:
    container = node_container(pods)
    if container is None:
        return None
    key_folder = _key_folder(container)
    if not key_folder:
        return None
    pod_security = map_at(pods.spec, "securityContext")
    security = pod_security | map_at(container.body, "securityContext")
    if _runs_as_root(security, key_folder):
        if pods.name != "launcher":
            return None  # a worker's sshd does not read the private key
        mode = "0640" if is_group_only else "0644"
        message = f"the launcher runs as root, and SSH refuses root a key of mode {mode} as too open"
        help = "in both jobs set `runAsUser` and the pod's `fsGroup`, and point `sshAuthMountPath` at that user's .ssh"
        return Fault(message, help, pods.holder, _user_path(pods, container, security))
    user = security.get("runAsUser")
    in_root_group = security.get("runAsGroup") == 0 or 0 in list_at(pod_security, "supplementalGroups")
    if not is_group_only or user is None or "fsGroup" in pod_security or in_root_group:
        return None
    message = f"user {user} cannot read the SSH key, which belongs to root and has mode 0640"
    help = f"set `securityContext.fsGroup: {user}` on the pods of both jobs"
    return Fault(message, help, pods.holder, _user_path(pods, container, security))


def _key_folder(container: Container) -> str:
    for mount in list_at(container.body, "volumeMounts"):
        if mount.get("name") == _KEY_VOLUME:
            return mount.get("mountPath") or ""
    return ""


def _runs_as_root(security: Json, key_folder: str) -> bool:
    user = security.get("runAsUser")
    if user is None:  # the image decides, and the folder of the key says whom the runtime expects
        return key_folder.startswith("/root/") and not security.get("runAsNonRoot")
    return bool(user == 0)


def _user_path(pods: PodSet, container: Container, security: Json) -> Path:
    """The `runAsUser` that takes effect, or the container's name if there is none."""
    if security.get("runAsUser") is None:
        return (*container.path, "name")
    if "runAsUser" in map_at(container.body, "securityContext"):
        return (*container.path, "securityContext", "runAsUser")
    return (*pods.path, "spec", "securityContext", "runAsUser")
