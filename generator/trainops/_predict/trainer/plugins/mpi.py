"""MPI: SSH keys for the jobs named `launcher` and `node`, and a hostfile for the launcher."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from trainops._documents.origins import derive, override
from trainops._documents.paths import Json, map_at
from trainops._documents.resources import Fault
from trainops._predict.apiserver.encoding import whole
from trainops._predict.trainer.jobset_builder import NODE, JobSetBuilder, ReplicatedJob, text, upsert
from trainops._predict.trainer.plugins.common import reserved_env, variable

_LAUNCHER = "launcher"
_KEYS, _HOSTFILE = "mpi-ssh-auth", "mpi-hostfile"
_SLOTS = "OMPI_MCA_orte_set_default_slots"
_ENV = {
    "OMPI_MCA_orte_default_hostfile": "/etc/mpi/hostfile",
    "OMPI_MCA_orte_keep_fqdn_hostnames": "true",
    _SLOTS: "",
    "OMPI_MCA_plm_rsh_args": "-o ConnectionAttempts=10",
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
    if builder.policy.get("runLauncherAsNode") and (builder.nodes or 1) > 1:
        missing = next((name for name in (_LAUNCHER, NODE) if builder.step(name) is None), None)
        if missing:
            message = f"more than one node needs a job named `{missing}` in the runtime, which has none"
            remedy = "set `numNodes: 1`, or use a runtime with the jobs `launcher` and `node`"
            yield builder.refusal("missing-mpi-job", message, remedy, "trainer", "numNodes")
    if builder.release.mpi_reserves_env:
        yield from reserved_env(builder, {**dict.fromkeys(_ENV, ""), _SLOTS: "spec.trainer.numProcPerNode"})


def apply(builder: JobSetBuilder) -> Iterable[Fault]:
    workers, launcher = builder.step(NODE), builder.step(_LAUNCHER)
    launcher_works = builder.policy.get("runLauncherAsNode")
    is_open_mpi = builder.policy.get("mpiImplementation", "OpenMPI") == "OpenMPI"
    if workers and builder.nodes is not None:
        count = derive(max(builder.nodes - 1, 1), builder.nodes) if launcher_works else builder.nodes
        workers.count = override(workers.count, count)
    slots = _slots(builder)
    for step in filter(None, (workers, launcher)):
        _mount(builder, step, _keys_volume(builder), builder.policy.get("sshAuthMountPath", "/root/.ssh"))
    if launcher:
        source = {
            "name": builder.named(f"-{_HOSTFILE}"),
            "items": [{"key": "hostfile", "path": "hostfile", "mode": 0o444}],
        }
        _mount(builder, launcher, {"name": _HOSTFILE, "configMap": source}, "/etc/mpi")
        if (container := launcher.container(NODE)) is not None:
            if not is_open_mpi:
                message, remedy = "Trainer can launch only OpenMPI", "set `mpiImplementation: OpenMPI`"
                path = ("spec", "mlPolicy", "mpi", "mpiImplementation")
                return [
                    Fault(message, remedy, builder.runtime.resource, path, "unsupported-mpi-implementation", "stuck")
                ]
            upsert(
                container, "env", builder.own([variable(name, value or text(slots)) for name, value in _ENV.items()])
            )
    hosts = [
        step for step in builder.steps if is_open_mpi and (step is workers or (launcher_works and step is launcher))
    ]
    hostfile = _hostfile(builder, hosts, slots)
    if hostfile is None:
        return [_too_many_hosts(builder, hosts)]
    config_map = {"metadata": builder.metadata(f"-{_HOSTFILE}"), "data": {"hostfile": hostfile}}
    keys = {"ssh-privatekey": "", "ssh-publickey": ""}
    secret = {
        "metadata": builder.metadata(f"-{_KEYS}"),
        "type": "kubernetes.io/ssh-auth",
        "immutable": True,
        "data": keys,
    }
    builder.extras += builder.own(
        [{"apiVersion": "v1", "kind": "ConfigMap", **config_map}, {"apiVersion": "v1", "kind": "Secret", **secret}]
    )
    return ()


def _slots(builder: JobSetBuilder) -> int | str:
    if builder.processes is not None:
        return builder.processes
    slots: int = whole(builder.policy.get("numProcPerNode", 1))
    return max(slots, builder.gpus()) if slots == 1 and builder.release.mpi_slots_follow_gpus else slots


def _keys_volume(builder: JobSetBuilder) -> Json:
    secret: Json = {"secretName": builder.named(f"-{_KEYS}")}
    if builder.release.mpi_sets_key_modes:
        secret["defaultMode"] = 0o400
        secret["items"] = [{"key": key, "path": path, "mode": mode} for key, path, mode in _KEY_FILES]
    else:
        secret["items"] = [{"key": key, "path": path} for key, path, _ in _KEY_FILES]
    return {"name": _KEYS, "secret": secret}


def _mount(builder: JobSetBuilder, step: ReplicatedJob, volume: Json, path: str) -> None:
    upsert(step.pod, "volumes", [builder.own(volume)])
    if (container := step.container(NODE)) is not None:
        upsert(container, "volumeMounts", [builder.own({"name": volume["name"], "mountPath": path})], "mountPath")


def _replicas(builder: JobSetBuilder, step: ReplicatedJob) -> int:
    return max(step.job.get("replicas", 1), 0) if builder.release.mpi_lists_replicas else 1


def _hostfile(builder: JobSetBuilder, hosts: list[ReplicatedJob], slots: int | str) -> str | None:
    """None if a ConfigMap could not hold it."""
    subdomain = map_at(builder.template, "spec", "network").get("subdomain", builder.name)
    shortest = len(f"{builder.name}-{NODE}-0-0.{subdomain} slots={slots}\n")
    if shortest * sum(_replicas(builder, step) * max(step.count, 0) for step in hosts) > _CONFIG_MAP_BYTES:
        return None
    lines = "".join(
        f"{builder.name}-{step.name}-{replica}-{pod}.{subdomain} slots={slots}\n"
        for step in hosts
        if step.count > 0
        for replica in range(_replicas(builder, step))
        for pod in range(step.count)
    )
    return derive(lines, builder.nodes) if len(lines) <= _CONFIG_MAP_BYTES else None


def _too_many_hosts(builder: JobSetBuilder, hosts: list[ReplicatedJob]) -> Fault:
    pods = sum(_replicas(builder, step) * step.count for step in hosts)
    message = f"the hostfile for {pods} nodes does not fit in a ConfigMap, which holds 1 MiB"
    at = ("spec", "trainer", "numNodes") if builder.nodes is not None else ("spec", "runtimeRef", "name")
    return Fault(
        message, "use fewer nodes, or a shorter name for the job", builder.job, at, "oversized-hostfile", "stuck"
    )
