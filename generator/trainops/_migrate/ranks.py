"""PyTorchJob, JAXJob and XGBoostJob: every role becomes a rank of one indexed Job."""

from __future__ import annotations

import re
from collections.abc import Iterator

from trainops._documents.paths import Json, Path, dig, list_at, map_at, put, without
from trainops._k8s.quantities import nanos
from trainops._k8s.versions import Version
from trainops._migrate.differences import differences, shown
from trainops._migrate.notes import Note, caution, loss, picked, refusal
from trainops._migrate.shapes import Plan, as_node, replicated_job, with_containers
from trainops._migrate.variables import RESERVED, carried_env, own_env, texts
from trainops._predict.model.releases import release
from trainops._predict.training_operator.environment import elastic_range, processes_per_node
from trainops._predict.training_operator.roles import Job, Role

_POLICIES = {"PyTorchJob": "torch", "JAXJob": "jax", "XGBoostJob": "xgboost"}
_ELASTIC = ("spec", "elasticPolicy")


def plan_ranks(job: Job, trainer: Version, notes: list[Note]) -> Plan:
    role = job.roles.get("Master") or job.roles["Worker"]
    main = role.main or 0
    notes += [*_role_differences(job), *_start_and_end_notes(job), *_elastic_notes(job)]
    carried = carried_env(job, role)
    env = own_env(job, role, main, notes)
    env += [entry for entry in carried if entry["name"] not in RESERVED[job.framework.kind]]

    node = as_node(job, role)
    settings = {**picked(node, "image", "command", "args"), "numNodes": job.size, **_processes(job, role, notes)}
    resources = map_at(node, "resources")
    # From a TrainJob, claims are lost; and an old Trainer starts one process for GPUs that are given only as limits.
    if resources and "claims" not in resources and release(trainer).torch_counts_gpu_limits:
        settings["resourcesPerNode"] = resources
        node = without(node, "resources")
    node = without(node, "command", "args", "env")
    if "${" in node["image"]:  # Katib fills in placeholders only in the TrainJob
        node = without(node, "image")

    containers = list(role.containers)
    for index, container in enumerate(role.containers):
        if index == main:
            containers[index] = {**node, "env": env}
        else:
            containers[index] = {**container, "env": own_env(job, role, index, notes) + carried}
    # The variables pass through the template, so that those which name the container follow its new name.
    template = with_containers(role, containers)
    settings["env"] = dig(template, "spec", "containers", main, "env")
    template = _with_init_env(put(template, ("spec", "containers", main), node), carried)

    policy = _POLICIES[job.framework.kind]
    ml_policy: Json = {"numNodes": 1}
    if policy in release(trainer).ml_policies:  # without one, the carried variables are all that JAX and XGBoost need
        ml_policy[policy] = {}
    return Plan(policy, settings, ml_policy, {"replicatedJobs": [replicated_job("node", job, role, template, notes)]})


def _with_init_env(template: Json, carried: list[Json]) -> Json:
    """An init container gets the carried variables only if it refers to one."""
    names = "|".join(entry["name"] for entry in carried)
    reference = re.compile(rf"\$[({{]?(?:{names})\b")
    for index, container in enumerate(list_at(template, "spec", "initContainers")):
        if any(reference.search(text) for _, text in texts(container)):
            own = list_at(container, "env")
            own_names = {entry["name"] for entry in own}
            added = [entry for entry in carried if entry["name"] not in own_names]
            template = put(template, ("spec", "initContainers", index, "env"), own + added)
    return template


def _role_differences(job: Job) -> Iterator[Note]:
    master, worker = job.roles.get("Master"), job.roles.get("Worker")
    if not (master and worker and worker.replicas):
        return
    help = "every rank gets the Master's; make the two alike, and branch on `RANK` in the script"
    if master.restart != worker.restart:
        message = f"`restartPolicy` is `{worker.restart}` for Worker and `{master.restart}` for Master"
        yield loss((*worker.path, "restartPolicy"), message, "every rank gets the Master's; make the two alike")
    for difference in differences(_comparable(job, master), _comparable(job, worker)):
        how = f"is {shown(difference.new)} for Worker and {shown(difference.old)} for Master"
        if isinstance(difference.old, list) and isinstance(difference.new, list):
            how = "differs between Worker and Master"
        path = (*worker.path, "template", *difference.new_path)
        if difference.new is None:
            path = (*master.path, "template", *difference.old_path)
        yield loss(path, f"`{difference.name}` {how}", help)


def _comparable(job: Job, role: Role) -> Json:
    container = {**as_node(job, role), "name": job.framework.container}
    template = put(role.template, ("spec", "containers", role.main or 0), container)
    return {**template, "spec": without(template["spec"], "restartPolicy")}


def _start_and_end_notes(job: Job) -> Iterator[Note]:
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


def _elastic_notes(job: Job) -> Iterator[Note]:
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
    """The TrainJob's `numProcPerNode`, if it needs one."""
    if job.framework.kind != "PyTorchJob":
        return {}
    wanted = processes_per_node(job)
    if wanted.isdecimal() and len(wanted) < 10:
        return {"numProcPerNode": int(wanted)}
    written: Path = ()
    if "nprocPerNode" in job.spec:
        written = ("spec", "nprocPerNode")
    if wanted not in ("auto", "cpu", "gpu"):
        notes.append(refusal(written, f"a TrainJob's process count cannot be `{wanted}`", "give a whole number"))
    elif wanted == "cpu" or not _has_gpus(role.container):  # with GPUs, Trainer's own `auto` does the same
        path = written or (*role.path, "template", "spec", "containers", role.main or 0)
        notes += _cpu_count_notes(role.container, wanted, path)
    return {}


def _has_gpus(container: Json) -> bool:
    """A Katib placeholder counts as some."""
    amounts = map_at(container, "resources", "limits") | map_at(container, "resources", "requests")
    gpus = [amount for name, amount in amounts.items() if "gpu" in name.lower()]
    return any(nanos(amount) or "${" in str(amount) for amount in gpus)


def _cpu_count_notes(container: Json, wanted: str, path: Path) -> Iterator[Note]:
    line = " ".join([*list_at(container, "command"), *list_at(container, "args")])
    if re.search(r"--nproc[-_]per[-_]node", line):
        return
    message = f"torchrun chose the process count (`{wanted}`), and Trainer sets one for each CPU requested"
    help = "set `nprocPerNode` to a number"
    is_plain_python = container.get("command") and re.match(r"\S*python[\d.]* ", line)
    if re.search(r"torchrun|torch\.distributed\.(?:run|launch)", line):
        yield loss(path, message, help)
    elif not is_plain_python:  # a script, or the image's entrypoint, may call torchrun
        yield caution(path, message, help)
