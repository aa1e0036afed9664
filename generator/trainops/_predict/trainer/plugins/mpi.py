"""MPI: SSH keys for the jobs named `launcher` and `node`, and a hostfile for the launcher."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from trainops._documents.origins import derive, override
from trainops._documents.paths import Json, map_at
from trainops._documents.resources import Fault
from trainops._predict.apiserver.encoding import whole
from trainops._predict.trainer.jobset_builder import JobSetBuilder, ReplicatedJob, as_text, upsert
from trainops._predict.trainer.plugins.common import reserved_env_refusals, variable
from trainops._predict.trainer.runtime import NODE

_LAUNCHER = "launcher"
_KEYS = "mpi-ssh-auth"
_HOSTFILE = "mpi-hostfile"
# The launcher's variables. None stands for the number of slots on a node.
_OPEN_MPI_ENV = {
    "OMPI_MCA_orte_default_hostfile": "/etc/mpi/hostfile",
    "OMPI_MCA_orte_keep_fqdn_hostnames": "true",
    "OMPI_MCA_orte_set_default_slots": None,
    "OMPI_MCA_plm_rsh_args": "-o ConnectionAttempts=10",
}
_PRTE_ENV = {
    "PRTE_MCA_prte_default_hostfile": "/etc/mpi/hostfile",
    "PRTE_MCA_prte_keep_fqdn_hostnames": "false",
    "PRTE_MCA_prte_set_default_slots": None,
    "PRTE_MCA_plm_ssh_args": "-o ConnectionAttempts=10",
}
_KEY_FILES = (
    ("ssh-privatekey", "id_rsa", 0o640),
    ("ssh-publickey", "id_rsa.pub", 0o644),
    ("ssh-publickey", "authorized_keys", 0o644),
)
_CONFIG_MAP_BYTES = 1 << 20


def refusals(builder: JobSetBuilder) -> Iterator[Fault]:
    if isinstance(builder.processes, str):
        message = f"MPI needs a number in `numProcPerNode`, and this is the text `{builder.processes}`"
        yield builder.refusal("invalid-process-count", message, "write a number", "trainer", "numProcPerNode")
    if builder.launcher_is_node and (builder.nodes or 1) > 1:
        missing = [name for name in (_LAUNCHER, NODE) if builder.job_named(name) is None]
        if missing:
            message = f"more than one node needs a job named `{missing[0]}` in the runtime, which has none"
            remedy = "set `numNodes: 1`, or use a runtime with the jobs `launcher` and `node`"
            yield builder.refusal("missing-mpi-job", message, remedy, "trainer", "numNodes")
    if builder.release.mpi_reserves_env:
        yield from reserved_env_refusals(builder, _reserved_env(builder))


def apply(builder: JobSetBuilder) -> Iterable[Fault]:
    workers, launcher = builder.job_named(NODE), builder.job_named(_LAUNCHER)
    if launcher and NODE in launcher.container_names() and not _is_open_mpi(builder):
        return [_unsupported_implementation(builder)]
    slots = _slots(builder)
    if workers:
        _size_workers(builder, workers)
        _mount_keys(builder, workers)
    if launcher:
        _mount_keys(builder, launcher)
        _configure_launcher(builder, launcher, slots)
    hosts = _hosts(builder)
    hostfile = _hostfile(builder, hosts, slots)
    if hostfile is None:
        return [_too_many_hosts(builder, hosts)]
    builder.add_object("ConfigMap", f"-{_HOSTFILE}", {"data": {"hostfile": hostfile}})
    keys = {"ssh-privatekey": "", "ssh-publickey": ""}
    builder.add_object("Secret", f"-{_KEYS}", {"type": "kubernetes.io/ssh-auth", "immutable": True, "data": keys})
    return ()


def _launcher_env(builder: JobSetBuilder) -> dict[str, str | None]:
    if builder.release.mpi_sets_prte_env:
        return _OPEN_MPI_ENV | _PRTE_ENV
    return _OPEN_MPI_ENV


def _reserved_env(builder: JobSetBuilder) -> dict[str, str | None]:
    """Each name, with the field to set in its place."""
    reserved: dict[str, str | None] = {}
    for name, value in _launcher_env(builder).items():
        reserved[name] = None
        if value is None:
            reserved[name] = "spec.trainer.numProcPerNode"
    return reserved


def _is_open_mpi(builder: JobSetBuilder) -> bool:
    return bool(builder.framework_policy.get("mpiImplementation", "OpenMPI") == "OpenMPI")


def _unsupported_implementation(builder: JobSetBuilder) -> Fault:
    message = "Trainer can launch only OpenMPI"
    remedy = "set `mpiImplementation: OpenMPI`"
    path = ("spec", "mlPolicy", "mpi", "mpiImplementation")
    return Fault(message, remedy, builder.runtime.resource, path, "unsupported-mpi-implementation", "stuck")


def _size_workers(builder: JobSetBuilder, workers: ReplicatedJob) -> None:
    count = builder.nodes
    if count is None:
        return
    if builder.launcher_is_node:
        count = derive(max(count - 1, 1), count)
    workers.count = override(workers.count, count)


def _slots(builder: JobSetBuilder) -> int | str:
    if builder.processes is not None:
        return builder.processes
    slots: int = whole(builder.framework_policy.get("numProcPerNode", 1))
    if slots == 1 and builder.release.mpi_slots_follow_gpus:
        return max(slots, builder.gpus())
    return slots


def _mount_keys(builder: JobSetBuilder, job: ReplicatedJob) -> None:
    secret: Json = {"secretName": builder.name_with(f"-{_KEYS}")}
    if builder.release.mpi_sets_key_modes:
        secret["defaultMode"] = 0o400
        secret["items"] = [{"key": key, "path": path, "mode": mode} for key, path, mode in _KEY_FILES]
    else:
        secret["items"] = [{"key": key, "path": path} for key, path, _ in _KEY_FILES]
    folder = builder.framework_policy.get("sshAuthMountPath", "/root/.ssh")
    _mount(builder, job, {"name": _KEYS, "secret": secret}, folder)


def _configure_launcher(builder: JobSetBuilder, launcher: ReplicatedJob, slots: int | str) -> None:
    source = {
        "name": builder.name_with(f"-{_HOSTFILE}"),
        "items": [{"key": "hostfile", "path": "hostfile", "mode": 0o444}],
    }
    _mount(builder, launcher, {"name": _HOSTFILE, "configMap": source}, "/etc/mpi")
    container = launcher.container(NODE)
    if container is not None:
        env = [variable(name, value or as_text(slots)) for name, value in _launcher_env(builder).items()]
        upsert(container, "env", builder.from_framework(env))


def _mount(builder: JobSetBuilder, job: ReplicatedJob, volume: Json, folder: str) -> None:
    upsert(job.pod, "volumes", [builder.from_framework(volume)])
    container = job.container(NODE)
    if container is not None:
        mount = {"name": volume["name"], "mountPath": folder}
        upsert(container, "volumeMounts", [builder.from_framework(mount)], "mountPath")


def _hosts(builder: JobSetBuilder) -> list[ReplicatedJob]:
    """The jobs whose pods the hostfile lists."""
    if not _is_open_mpi(builder):
        return []
    names = [NODE]
    if builder.launcher_is_node:
        names.append(_LAUNCHER)
    return [job for job in builder.jobs if job.name in names]


def _listed_replicas(builder: JobSetBuilder, job: ReplicatedJob) -> int:
    if not builder.release.mpi_lists_replicas:
        return 1
    replicas: int = job.body.get("replicas", 1)
    return max(replicas, 0)


def _host_count(builder: JobSetBuilder, hosts: list[ReplicatedJob]) -> int:
    return sum(_listed_replicas(builder, job) * max(job.count_per_replica, 0) for job in hosts)


def _hostfile(builder: JobSetBuilder, hosts: list[ReplicatedJob], slots: int | str) -> str | None:
    """None if a ConfigMap could not hold it."""
    subdomain = map_at(builder.template, "spec", "network").get("subdomain", builder.name)

    def line(job_name: str, replica: int, pod: int) -> str:
        return f"{builder.name}-{job_name}-{replica}-{pod}.{subdomain} slots={slots}\n"

    # A count may be two billion, so the size is bounded before any line is made.
    if len(line(NODE, 0, 0)) * _host_count(builder, hosts) > _CONFIG_MAP_BYTES:
        return None
    lines: list[str] = []
    for job in hosts:
        if job.count_per_replica < 1:
            continue
        for replica in range(_listed_replicas(builder, job)):
            lines += (line(job.name, replica, pod) for pod in range(job.count_per_replica))
    hostfile = "".join(lines)
    if len(hostfile) > _CONFIG_MAP_BYTES:
        return None
    return derive(hostfile, builder.nodes)


def _too_many_hosts(builder: JobSetBuilder, hosts: list[ReplicatedJob]) -> Fault:
    message = f"the hostfile for {_host_count(builder, hosts)} nodes does not fit in a ConfigMap, which holds 1 MiB"
    remedy = "use fewer nodes, or a shorter name for the job"
    path = ("spec", "runtimeRef", "name") if builder.nodes is None else ("spec", "trainer", "numNodes")
    return Fault(message, remedy, builder.train_job, path, "oversized-hostfile", "stuck")
