"""An MPI job is a launcher that reaches its workers over SSH, and most of a TrainJob reaches only the launcher."""

from __future__ import annotations

from trainops._documents.paths import Json, Path, dig, list_at, map_at
from trainops._documents.resources import Fault
from trainops._k8s.pods import ANCESTOR
from trainops._predict.model.cluster_view import ClusterView
from trainops._predict.model.workload import PodSet, Workload
from trainops._rules.rule import Results, rule
from trainops._rules.trainer._pods import (
    TRAINJOB,
    Container,
    accelerators,
    framework,
    node_container,
    pods_named,
    runtime_node_container,
)

_POLICY: Path = ("spec", "mlPolicy")
_KEY_VOLUME = "mpi-ssh-auth"


@rule("workload", kinds=TRAINJOB)
def replaced_sshd(view: ClusterView, workload: Workload) -> Results:
    """A job's `command` or `args` take the place of the SSH server on its MPI workers."""
    workers = _workers(workload)
    if workers is None or workers.step != "trainer":
        return
    before, after = runtime_node_container(workload, "node"), node_container(workers)
    if before is None or after is None or "sshd" not in before.command_line():
        return
    trainer = map_at(workload.job.body, "spec", "trainer")
    # New arguments alone leave sshd in place, to fail on words that are meant for mpirun.
    field = next((name for name in ("command", "args") if trainer.get(name)), None)
    if field and not any("sshd" in f"{word}" for name in ("command", "args") for word in list_at(trainer, name)):
        message = f"this `{field}` also replaces that of the workers' SSH server, so the launcher cannot reach them"
        help = f"in the runtime, remove the label `{ANCESTOR}` from job `node`"
        yield Fault(message, help, workload.job, ("spec", "trainer", field), on_key=True)


@rule("workload", kinds=TRAINJOB)
def launcher_only_override(view: ClusterView, workload: Workload) -> Results:
    """A job's image or GPUs reach the MPI launcher and not the workers."""
    workers = _workers(workload)
    worker = node_container(workers)
    if workers is None or worker is None or workers.step == "trainer":
        return
    job, trainer = workload.job, map_at(workload.job.body, "spec", "trainer")
    image, theirs = trainer.get("image"), worker.body.get("image")
    if image and theirs and image != theirs and not workload.hypothetical:
        message = f"this image reaches only the launcher, and the workers keep `{theirs}`"
        yield Fault(message, "set the image of both jobs in the runtime instead", job, ("spec", "trainer", "image"))
    wanted, held = accelerators({"resources": trainer.get("resourcesPerNode")}), accelerators(worker.body)
    for name, count in wanted.items():
        if held.get(name, 0) != count:
            message = f"only the launcher gets these {count} `{name}`, and each worker has {held.get(name, 0)}"
            help = "set the workers' resources in the runtime"
            if view.cluster.trainer >= (2, 1):
                help += ", or `runLauncherAsNode: true` in its policy"
            yield Fault(message, help, job, ("spec", "trainer", "resourcesPerNode"), on_key=True)


@rule("workload", kinds=TRAINJOB)
def multiplied_launcher(view: ClusterView, workload: Workload) -> Results:
    """An MPI runtime's `numNodes` starts that many launchers."""
    launcher = pods_named(workload, "launcher")
    if launcher is None or launcher.size < 2 or workload.runtime is None or framework(workload) != "mpi":
        return
    if launcher.step == "trainer" and dig(workload.runtime.body, *_POLICY, "numNodes") == launcher.size:
        message = f"in an MPI runtime this starts {launcher.size} launchers, not {launcher.size} workers"
        help = "set it to 1, and give the size as `spec.trainer.numNodes` in each TrainJob"
        yield Fault(message, help, workload.runtime, (*_POLICY, "numNodes"))


@rule("workload", kinds=TRAINJOB)
def unusable_ssh_key(view: ClusterView, workload: Workload) -> Results:
    """The user of an MPI container cannot use the SSH key that Trainer mounts."""
    if view.cluster.trainer < (2, 3) or _workers(workload) is None:
        return
    for pods in workload.pod_sets:
        container = node_container(pods)
        mounts = list_at(container and container.body, "volumeMounts")
        folder = next((mount.get("mountPath") for mount in mounts if mount.get("name") == _KEY_VOLUME), None)
        if container is not None and folder and (fault := _key_fault(pods, container, folder)):
            yield fault
            return  # the remedy is the same for both jobs


def _key_fault(pods: PodSet, container: Container, folder: str) -> Fault | None:
    shared, own = map_at(pods.spec, "securityContext"), map_at(container.body, "securityContext")
    security: Json = shared | own
    user = security.get("runAsUser")
    holder = container.path if "runAsUser" in own else (*pods.path, "spec")
    path = (*container.path, "name") if user is None else (*holder, "securityContext", "runAsUser")
    if user == 0 or (user is None and folder.startswith("/root/") and not security.get("runAsNonRoot")):
        if pods.name != "launcher":
            return None  # a worker's sshd does not read the private key
        message = "the launcher runs as root, and SSH refuses root a key of mode 0640 as too open"
        help = "in both jobs set `runAsUser` and the pod's `fsGroup`, and point `sshAuthMountPath` at that user's .ssh"
        return Fault(message, help, pods.holder, path)
    in_root_group = security.get("runAsGroup") == 0 or 0 in list_at(shared, "supplementalGroups")
    if user is None or "fsGroup" in shared or in_root_group:
        return None
    message = f"user {user} cannot read the SSH key, which belongs to root and has mode 0640"
    return Fault(message, f"set `securityContext.fsGroup: {user}` on the pods of both jobs", pods.holder, path)


def _workers(workload: Workload) -> PodSet | None:
    """The workers of an MPI job that has a launcher as well."""
    if pods_named(workload, "launcher") is None or framework(workload) != "mpi":
        return None
    return pods_named(workload, "node")
