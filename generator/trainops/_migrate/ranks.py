"""PyTorchJob, JAXJob and XGBoostJob: every role becomes a rank of one indexed Job."""

from __future__ import annotations

import re
from collections.abc import Iterator

from trainops._documents.paths import Json, dig, list_at, map_at, put, without
from trainops._k8s.quantities import nanos
from trainops._k8s.versions import Version
from trainops._migrate.differences import differences, shown
from trainops._migrate.notes import Note, caution, loss, picked, refusal
from trainops._migrate.shapes import Plan, as_node, replicated_job, with_containers
from trainops._migrate.variables import RESERVED, carried_env, own_env, texts
from trainops._predict.training_operator.environment import elastic_range, processes_per_node
from trainops._predict.training_operator.roles import Job, Role

_POLICIES = {"PyTorchJob": "torch", "JAXJob": "jax", "XGBoostJob": "xgboost"}
_ELASTIC = ("spec", "elasticPolicy")


def plan_ranks(job: Job, trainer: Version, notes: list[Note]) -> Plan:
    role = job.roles.get("Master") or job.roles["Worker"]
    policy, carried = _POLICIES[job.framework.kind], carried_env(job, role)
    notes += [*_unlike_roles(job), *_ending(job), *_elastic(job)]
    node = as_node(job, role)
    env = own_env(job, role, role.main or 0, notes)
    env += (entry for entry in carried if entry["name"] not in RESERVED[job.framework.kind])
    settings = {**picked(node, "image", "command", "args"), "numNodes": job.size, **_processes(job, role, notes)}
    resources = map_at(node, "resources")
    # From a TrainJob, claims are lost; and Trainer 2.0 starts one process for GPUs that are given only as limits.
    if resources and "claims" not in resources and trainer > Version(2, 0):
        settings["resourcesPerNode"], node = resources, without(node, "resources")
    node = without(node, "command", "args", "env", *(["image"] if "${" in node["image"] else []))
    containers = [
        {**node, "env": env} if index == role.main else {**each, "env": own_env(job, role, index, notes) + carried}
        for index, each in enumerate(role.containers)
    ]
    template = with_containers(role, containers)
    main = ("spec", "containers", role.main or 0)
    settings["env"] = dig(template, *main, "env")
    template = _with_init_env(put(template, main, node), carried)
    # Before 2.2 there is no policy for JAX or XGBoost, and the carried variables are all that they need.
    ml_policy = {"numNodes": 1, **({policy: {}} if policy == "torch" or trainer >= Version(2, 2) else {})}
    return Plan(policy, settings, ml_policy, {"replicatedJobs": [replicated_job("node", job, role, template, notes)]})


def _with_init_env(template: Json, carried: list[Json]) -> Json:
    names = "|".join(entry["name"] for entry in carried)
    for index, container in enumerate(list_at(template, "spec", "initContainers")):
        own = list_at(container, "env")
        if any(re.search(rf"\$[({{]?(?:{names})\b", text) for _, text in texts(container)):
            added = [entry for entry in carried if all(entry["name"] != each["name"] for each in own)]
            template = put(template, ("spec", "initContainers", index, "env"), own + added)
    return template


def _unlike_roles(job: Job) -> Iterator[Note]:
    master, worker = job.roles.get("Master"), job.roles.get("Worker")
    if not (master and worker and worker.replicas):
        return
    help = "every rank gets the Master's; make the two alike, and branch on `RANK` in the script"
    if master.restart != worker.restart:
        message = f"`restartPolicy` is `{worker.restart}` for Worker and `{master.restart}` for Master"
        yield loss((*worker.path, "restartPolicy"), message, "every rank gets the Master's; make the two alike")
    for each in differences(_comparable(job, master), _comparable(job, worker)):
        values = (each.new, each.old)
        lists = all(isinstance(value, list) for value in values)
        how = (
            "differs between Worker and Master"
            if lists
            else "is {} for Worker and {} for Master".format(*map(shown, values))
        )
        role, path = (master, each.old_path) if each.new is None else (worker, each.new_path)
        yield loss((*role.path, "template", *path), f"`{each.name}` {how}", help)


def _comparable(job: Job, role: Role) -> Json:
    container = {**as_node(job, role), "name": job.framework.container}
    template = put(role.template, ("spec", "containers", role.main or 0), container)
    return {**template, "spec": without(template["spec"], "restartPolicy")}


def _ending(job: Job) -> Iterator[Note]:
    if job.size == 1:
        return
    leader = job.roles.get("Master") or job.roles["Worker"]
    if leader.name == "Master" or "elasticPolicy" in job.spec:
        who = "its Master" if leader.name == "Master" else "any worker"
        message = f"the job succeeded when {who} did, and a TrainJob waits for every rank"
        yield caution(leader.path, message, "make sure that every rank exits by itself")
    if job.framework.kind == "PyTorchJob" and leader.name == "Master":
        message = "workers no longer wait for the first rank's host name to resolve"
        yield caution(job.roles["Worker"].path, message, "make sure that the script retries its first connection")


def _elastic(job: Job) -> Iterator[Note]:
    if dig(job.body, *_ELASTIC) is None:
        return
    least, most = elastic_range(job)
    if (least, most) != (job.size, job.size):
        message = f"a TrainJob has a fixed size, so {least} to {most} nodes become {job.size}"
        yield loss(_ELASTIC, message, f"set `minReplicas` and `maxReplicas` to {job.size}")
    if dig(job.body, *_ELASTIC, "metrics"):
        note = caution if least == most else loss
        yield note((*_ELASTIC, "metrics"), "a TrainJob does not scale on `metrics`", "remove them")


def _processes(job: Job, role: Role, notes: list[Note]) -> Json:
    if job.framework.kind != "PyTorchJob":
        return {}
    wanted = processes_per_node(job)
    if wanted.isdecimal() and len(wanted) < 10:
        return {"numProcPerNode": int(wanted)}
    written = ("spec", "nprocPerNode") if "nprocPerNode" in job.spec else None
    if wanted not in ("auto", "cpu", "gpu"):
        notes.append(refusal(written or (), f"a TrainJob's process count cannot be `{wanted}`", "give a whole number"))
        return {}
    amounts = {**map_at(role.container, "resources", "limits"), **map_at(role.container, "resources", "requests")}
    if wanted != "cpu" and any(
        "gpu" in name.lower() and (nanos(each) or "${" in f"{each}") for name, each in amounts.items()
    ):
        return {}  # Trainer's own `auto`
    line = " ".join(part for field in ("command", "args") for part in list_at(role.container, field))
    launches = re.search(r"torchrun|torch\.distributed\.(?:run|launch)", line)
    plain_script = not launches and role.container.get("command") and re.match(r"\S*python[\d.]* ", line)
    if not (plain_script or re.search(r"--nproc[-_]per[-_]node", line)):
        message = f"torchrun chose the process count (`{wanted}`), and Trainer sets one for each CPU requested"
        path = written or (*role.path, "template", "spec", "containers", role.main or 0)
        notes.append((loss if launches else caution)(path, message, "set `nprocPerNode` to a number"))
    return {}
