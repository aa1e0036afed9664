"""The variables that a v1 operator gives to one pod."""

from __future__ import annotations

import json

from trainops._documents.paths import dig, list_at, map_at
from trainops._predict.training_operator.roles import Job, Role

_MOST_HOSTS = 4096  # a list of hosts is only ever shown, so an absurd `replicas` need not cost memory


def operator_env(job: Job, role: Role, index: int) -> dict[str, str]:
    """What the pod of that index gets, over anything of the same name in its template."""
    return _BY_KIND[job.framework.kind](job, role, index)


def processes_per_node(job: Job) -> str:
    """A PyTorchJob's, as torchrun reads it: a number, `auto`, `cpu` or `gpu`."""
    return f"{job.spec.get('nprocPerNode') or dig(job.spec, 'elasticPolicy', 'nProcPerNode') or 'auto'}"


def elastic_range(job: Job) -> tuple[int, int]:
    policy = map_at(job.spec, "elasticPolicy")
    least, most = policy.get("minReplicas"), policy.get("maxReplicas")
    workers = job.roles["Worker"].replicas if "Worker" in job.roles else 1
    return least or most or workers, most or least or workers


def _pytorch(job: Job, role: Role, index: int) -> dict[str, str]:
    processes = processes_per_node(job)
    env = {"PYTHONUNBUFFERED": "1"}
    if master := job.roles.get("Master"):
        address, port = job.host("Master", 0), f"{job.port(master)}"
        rank = f"{index if role is master else index + 1}"
        env |= {"MASTER_ADDR": address, "MASTER_PORT": port, "RANK": rank}
        env["WORLD_SIZE"] = f"{job.size * (int(processes) if processes.isdecimal() and len(processes) < 10 else 1)}"
        env |= {"PET_MASTER_ADDR": address, "PET_MASTER_PORT": port, "PET_NODE_RANK": rank}
    env |= {"PET_NPROC_PER_NODE": processes, "PET_NNODES": f"{job.size}"}
    return env | _elastic(job) if job.spec.get("elasticPolicy") is not None else env


def _elastic(job: Job) -> dict[str, str]:
    policy = map_at(job.spec, "elasticPolicy")
    host = policy.get("rdzvHost") or job.host("Worker", 0)
    port = policy.get("rdzvPort") or job.port(job.roles["Worker"])
    settings = ",".join(f"{dig(each, 'key')}={dig(each, 'value')}" for each in list_at(policy, "rdzvConf"))
    env = {
        "PET_NNODES": "{}:{}".format(*elastic_range(job)),
        "PET_RDZV_ENDPOINT": f"{host}:{port}",
        "PET_RDZV_BACKEND": policy.get("rdzvBackend") or "c10d",
        "PET_RDZV_ID": policy.get("rdzvId"),
        "PET_RDZV_CONF": settings or None,
        "PET_MAX_RESTARTS": policy.get("maxRestarts"),
        "PET_STANDALONE": "" if policy.get("standalone") else None,
    }
    return {name: f"{value}" for name, value in env.items() if value is not None}


def _jax(job: Job, role: Role, index: int) -> dict[str, str]:
    return {
        "PYTHONUNBUFFERED": "1",
        "COORDINATOR_ADDRESS": job.host("Worker", 0),
        "COORDINATOR_PORT": f"{job.port(role)}",
        "NUM_PROCESSES": f"{job.size}",
        "PROCESS_ID": f"{index}",
    }


def _xgboost(job: Job, role: Role, index: int) -> dict[str, str]:
    master, workers = job.roles["Master"], job.roles.get("Worker")
    env = {
        "PYTHONUNBUFFERED": "1",
        "MASTER_ADDR": job.host("Master", 0),
        "MASTER_PORT": f"{job.port(master)}",
        "RANK": f"{index if role is master else index + 1}",
        "WORLD_SIZE": f"{job.size}",
    }
    if workers and workers.replicas:
        env |= {"WORKER_PORT": f"{job.port(workers)}", "WORKER_ADDRS": ",".join(_hosts(job, workers))}
    return env


def _tensorflow(job: Job, role: Role, index: int) -> dict[str, str]:
    if job.size == 1:
        return {}
    namespace = dig(job.body, "metadata", "namespace") or "default"
    cluster = {
        name.lower(): [f"{host}.{namespace}.svc:{job.port(each)}" for host in _hosts(job, each)]
        for name, each in job.roles.items()
    }
    return {"TF_CONFIG": json.dumps({"cluster": cluster, "task": {"type": role.name.lower(), "index": index}})}


def _mpi(job: Job, role: Role, index: int) -> dict[str, str]:
    env = {"K_MPI_JOB_ROLE": role.name.lower()} if job.mpi_operator else {}
    if role.name != "Launcher":
        return env
    hostfile, slots = "/etc/mpi/hostfile", f"{job.spec.get('slotsPerWorker') or 1}"
    if not job.mpi_operator:
        script = "/etc/mpi/kubexec.sh"
        agents = dict.fromkeys(("OMPI_MCA_plm_rsh_agent", "I_MPI_HYDRA_BOOTSTRAP_EXEC"), script)
        return {"OMPI_MCA_orte_default_hostfile": hostfile, **agents}
    if not job.spec.get("runLauncherAsWorker"):
        env["NVIDIA_VISIBLE_DEVICES"] = ""
    ssh = "-o ConnectionAttempts=10"
    if job.spec.get("mpiImplementation") == "Intel":
        return env | {"I_MPI_HYDRA_HOST_FILE": hostfile, "I_MPI_HYDRA_BOOTSTRAP_EXEC_EXTRA_ARGS": ssh}
    if job.spec.get("mpiImplementation") == "MPICH":
        return env | {"HYDRA_HOST_FILE": hostfile, "HYDRA_LAUNCH_EXTRA_ARGS": ssh}
    return env | {
        "OMPI_MCA_orte_default_hostfile": hostfile,
        "OMPI_MCA_orte_keep_fqdn_hostnames": "true",
        "OMPI_MCA_orte_set_default_slots": slots,
        "OMPI_MCA_plm_rsh_args": ssh,
    }


def _hosts(job: Job, role: Role) -> list[str]:
    return [job.host(role.name, index) for index in range(min(role.replicas, _MOST_HOSTS))]


_BY_KIND = {"PyTorchJob": _pytorch, "JAXJob": _jax, "XGBoostJob": _xgboost, "TFJob": _tensorflow, "MPIJob": _mpi}
