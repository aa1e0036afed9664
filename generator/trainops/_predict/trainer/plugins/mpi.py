"""MPI: SSH keys for the jobs named `launcher` and `node`, and a hostfile for the launcher."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from trainops._documents.origins import derive, override
from trainops._documents.paths import Json, map_at
from trainops._documents.resources import Fault
from trainops._predict.apiserver.encoding import whole
from trainops._predict.trainer.jobset_builder import NODE, Draft, Step, text, upsert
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


def refusals(draft: Draft) -> Iterator[Fault]:
    if isinstance(draft.processes, str):
        message = f"MPI needs a number in `numProcPerNode`, and this is the text `{draft.processes}`"
        yield draft.refusal("invalid-process-count", message, "write a number", "trainer", "numProcPerNode")
    if draft.policy.get("runLauncherAsNode") and (draft.nodes or 1) > 1:
        missing = next((name for name in (_LAUNCHER, NODE) if draft.step(name) is None), None)
        if missing:
            message = f"more than one node needs a job named `{missing}` in the runtime, which has none"
            remedy = "set `numNodes: 1`, or use a runtime with the jobs `launcher` and `node`"
            yield draft.refusal("missing-mpi-job", message, remedy, "trainer", "numNodes")
    if draft.release.mpi_reserves_env:
        yield from reserved_env(draft, {**dict.fromkeys(_ENV, ""), _SLOTS: "spec.trainer.numProcPerNode"})


def apply(draft: Draft) -> Iterable[Fault]:
    workers, launcher = draft.step(NODE), draft.step(_LAUNCHER)
    launcher_works = draft.policy.get("runLauncherAsNode")
    is_open_mpi = draft.policy.get("mpiImplementation", "OpenMPI") == "OpenMPI"
    if workers and draft.nodes is not None:
        count = derive(max(draft.nodes - 1, 1), draft.nodes) if launcher_works else draft.nodes
        workers.count = override(workers.count, count)
    slots = _slots(draft)
    for step in filter(None, (workers, launcher)):
        _mount(draft, step, _keys_volume(draft), draft.policy.get("sshAuthMountPath", "/root/.ssh"))
    if launcher:
        source = {
            "name": draft.named(f"-{_HOSTFILE}"),
            "items": [{"key": "hostfile", "path": "hostfile", "mode": 0o444}],
        }
        _mount(draft, launcher, {"name": _HOSTFILE, "configMap": source}, "/etc/mpi")
        if (container := launcher.container(NODE)) is not None:
            if not is_open_mpi:
                message, remedy = "Trainer can launch only OpenMPI", "set `mpiImplementation: OpenMPI`"
                path = ("spec", "mlPolicy", "mpi", "mpiImplementation")
                return [Fault(message, remedy, draft.runtime.resource, path, "unsupported-mpi-implementation", "stuck")]
            upsert(container, "env", draft.own([variable(name, value or text(slots)) for name, value in _ENV.items()]))
    hosts = [step for step in draft.steps if is_open_mpi and (step is workers or (launcher_works and step is launcher))]
    hostfile = _hostfile(draft, hosts, slots)
    if hostfile is None:
        return [_too_many_hosts(draft, hosts)]
    config_map = {"metadata": draft.metadata(f"-{_HOSTFILE}"), "data": {"hostfile": hostfile}}
    keys = {"ssh-privatekey": "", "ssh-publickey": ""}
    secret = {
        "metadata": draft.metadata(f"-{_KEYS}"),
        "type": "kubernetes.io/ssh-auth",
        "immutable": True,
        "data": keys,
    }
    draft.extras += draft.own(
        [{"apiVersion": "v1", "kind": "ConfigMap", **config_map}, {"apiVersion": "v1", "kind": "Secret", **secret}]
    )
    return ()


def _slots(draft: Draft) -> int | str:
    if draft.processes is not None:
        return draft.processes
    slots: int = whole(draft.policy.get("numProcPerNode", 1))
    return max(slots, draft.gpus()) if slots == 1 and draft.release.mpi_slots_follow_gpus else slots


def _keys_volume(draft: Draft) -> Json:
    secret: Json = {"secretName": draft.named(f"-{_KEYS}")}
    if draft.release.mpi_sets_key_modes:
        secret["defaultMode"] = 0o400
        secret["items"] = [{"key": key, "path": path, "mode": mode} for key, path, mode in _KEY_FILES]
    else:
        secret["items"] = [{"key": key, "path": path} for key, path, _ in _KEY_FILES]
    return {"name": _KEYS, "secret": secret}


def _mount(draft: Draft, step: Step, volume: Json, path: str) -> None:
    upsert(step.pod, "volumes", [draft.own(volume)])
    if (container := step.container(NODE)) is not None:
        upsert(container, "volumeMounts", [draft.own({"name": volume["name"], "mountPath": path})], "mountPath")


def _replicas(draft: Draft, step: Step) -> int:
    return max(step.job.get("replicas", 1), 0) if draft.release.mpi_lists_replicas else 1


def _hostfile(draft: Draft, hosts: list[Step], slots: int | str) -> str | None:
    """None if a ConfigMap could not hold it."""
    subdomain = map_at(draft.template, "spec", "network").get("subdomain", draft.name)
    shortest = len(f"{draft.name}-{NODE}-0-0.{subdomain} slots={slots}\n")
    if shortest * sum(_replicas(draft, step) * max(step.count, 0) for step in hosts) > _CONFIG_MAP_BYTES:
        return None
    lines = "".join(
        f"{draft.name}-{step.name}-{replica}-{pod}.{subdomain} slots={slots}\n"
        for step in hosts
        if step.count > 0
        for replica in range(_replicas(draft, step))
        for pod in range(step.count)
    )
    return derive(lines, draft.nodes) if len(lines) <= _CONFIG_MAP_BYTES else None


def _too_many_hosts(draft: Draft, hosts: list[Step]) -> Fault:
    pods = sum(_replicas(draft, step) * step.count for step in hosts)
    message = f"the hostfile for {pods} nodes does not fit in a ConfigMap, which holds 1 MiB"
    at = ("spec", "trainer", "numNodes") if draft.nodes is not None else ("spec", "runtimeRef", "name")
    return Fault(
        message, "use fewer nodes, or a shorter name for the job", draft.job, at, "oversized-hostfile", "stuck"
    )
