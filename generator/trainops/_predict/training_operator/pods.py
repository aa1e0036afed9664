"""The pods of a v1 job. Each role is one pod set, shown by its first pod."""

from __future__ import annotations

from functools import cache

from trainops._documents.origins import derive, key_in
from trainops._documents.paths import Json, dig, list_at, map_at, put
from trainops._documents.resources import Resource, resource
from trainops._predict.apiserver.validation.pods import pod_faults
from trainops._predict.model.workload import PodSet, TargetCluster, Workload
from trainops._predict.training_operator.environment import operator_env
from trainops._predict.training_operator.roles import Job, Role, read_job
from trainops._predict.training_operator.webhook import admission_faults
from trainops._schema.defaults import with_defaults

LABEL = "training.kubeflow.org/"
SSH_DAEMON = ("/usr/sbin/sshd", "-De")


def predict_v1_job(owner: Resource, target: TargetCluster) -> Workload:
    kind = target.schemas.kind(owner.body["apiVersion"], owner.kind)

    def read(body: Json) -> Job:
        return read_job(with_defaults(kind, body) if kind else body)

    job = read(owner.body)
    if faults := admission_faults(owner, job):
        return Workload(owner, owner, faults=tuple(faults))
    holder = resource(_as_run(job), cache(lambda: _as_run(read(owner.trace()))))
    pod_sets = []
    for role in job.roles.values():
        path = (*role.path, "template")
        template = map_at(holder.body, *path)
        faults += pod_faults(holder, path, template, target.kubernetes, _operator_volumes(job))
        pod_sets.append(PodSet(role.name, max(role.replicas, 0), holder, path, template))
    return Workload(owner, holder, pod_sets=tuple(pod_sets), faults=tuple(faults))


def pod_template(job: Job, role: Role, index: int) -> Json:
    """The role's template with the labels, restart policy, variables and default command of one of its pods."""
    template, source = role.template, key_in(job.spec[job.framework.specs], role.name)
    labels = {f"{LABEL}{key}": derive(value, source) for key, value in _labels(job, role, index).items()}
    template = put(template, ("metadata", "labels"), {**map_at(template, "metadata", "labels"), **labels})
    # With ExitCode the operator itself replaces the pod.
    template = put(template, ("spec", "restartPolicy"), "Never" if role.restart == "ExitCode" else role.restart)
    env = {name: derive(value, source) for name, value in operator_env(job, role, index).items()}
    every = job.framework.kind not in ("TFJob", "MPIJob")
    containers = [_with_env(each, env) if every or at == role.main else each for at, each in enumerate(role.containers)]
    if job.framework.kind == "MPIJob" and role.name == "Worker":
        containers[0] = _idling(job, containers[0])
    return put(template, ("spec", "containers"), containers)  # type: ignore[no-any-return]


def _as_run(job: Job) -> Json:
    body = job.body
    for role in job.roles.values():
        body = put(body, (*role.path, "template"), pod_template(job, role, 0))
    return body


def _labels(job: Job, role: Role, index: int) -> dict[str, str]:
    labels = {"replica-type": role.name.lower(), "replica-index": f"{index}"}
    if job.mpi_operator:
        return {"job-role": role.name.lower(), **(labels if role.name == "Worker" else {})}
    leaders = job.roles.keys() & {"Master", "Chief", "Launcher"}
    first_worker = job.framework.kind == "TFJob" and not leaders and (role.name, index) == ("Worker", 0)
    return {**labels, "job-role": "master"} if role.name in leaders or first_worker else labels


def _with_env(container: Json, env: dict[str, str]) -> Json:
    own = [entry for entry in list_at(container, "env") if dig(entry, "name") not in env]
    added = [{"name": derive(name, value), "value": value} for name, value in env.items()]
    return {**container, "env": own + added} if added else container


def _idling(job: Job, worker: Json) -> Json:
    """An MPI worker only waits for the launcher to start processes in it."""
    if worker.get("command") or (job.mpi_operator and worker.get("args")):
        return worker
    return {**worker, **({"command": [*SSH_DAEMON]} if job.mpi_operator else {"command": ["sleep"], "args": ["365d"]})}


def _operator_volumes(job: Job) -> tuple[str, ...]:
    if job.framework.kind != "MPIJob":
        return ()
    return ("mpi-job-config", "ssh-auth" if job.mpi_operator else "mpi-job-kubectl")
