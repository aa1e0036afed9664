"""What the operators demand of a v1 job. An MPIJob has no webhook, so a bad one is stored and never starts."""

from __future__ import annotations

from collections.abc import Iterator

from trainops._documents.paths import Path, dig, map_at
from trainops._documents.resources import Fault, Resource
from trainops._findings import Outcome
from trainops._k8s.names import dns_1035_label_problem
from trainops._predict.training_operator.roles import Job, Role
from trainops._text import did_you_mean

MULTIKUEUE = "kueue.x-k8s.io/multikueue"
_REQUIRED_ROLE = {"XGBoostJob": "Master", "MPIJob": "Launcher"}
_RUN_POLICY = ("spec", "runPolicy")

Refusal = tuple[str, Path, str, str]  # rule, path, message, help


def admission_faults(subject: Resource, job: Job) -> list[Fault]:
    outcome: Outcome = "stuck" if job.framework.kind == "MPIJob" else "rejected"
    refusals = [*_name(job), *_roles(job), *_elastic_policy(job), *_run_policy(job)]
    if not refusals:
        refusals, outcome = list(_host_names(job)), "stuck"
    return [
        Fault(message, help, subject, path, rule, outcome, on_key=rule == "invalid-replica-role" and len(path) == 3)
        for rule, path, message, help in refusals
    ]


def _name_path(job: Job) -> Path:
    return ("metadata", "name" if dig(job.body, "metadata", "name") else "generateName")


def _name(job: Job) -> Iterator[Refusal]:
    if job.framework.kind != "MPIJob" and (problem := dns_1035_label_problem(job.name)):
        yield "invalid-name", _name_path(job), f"the name of a {job.framework.kind} {problem}", "rename it"


def _host_names(job: Job) -> Iterator[Refusal]:
    """Pods find each other by names made from the job's. The v1 MPIJob alone needs none."""
    if job.framework.kind == "MPIJob" and not job.mpi_operator:
        return
    last = {name: max(role.replicas - 1, 0) for name, role in job.roles.items()}
    if job.mpi_operator:
        last = {"Worker": last.get("Worker", 0)}
    host = max((job.host(name, index) for name, index in last.items()), key=len)
    if problem := dns_1035_label_problem(host):
        help = f"shorten the name to {63 - len(host) + len(job.name)} characters" if len(host) > 63 else "rename it"
        yield "invalid-name", _name_path(job), f"the host name `<job>{host[len(job.name) :]}` {problem}", help


def _roles(job: Job) -> Iterator[Refusal]:
    kind, known = job.framework.kind, job.framework.roles
    path = ("spec", job.framework.specs)
    unknown = [role for role in job.roles.values() if known and role.name not in known]
    for role in unknown:
        help = did_you_mean(role.name, known, "its roles are " + " and ".join(f"`{name}`" for name in known))
        yield "invalid-replica-role", role.path, f"a {kind} has no role `{role.name}`", help
    required = _REQUIRED_ROLE.get(kind)
    if not job.roles or (required and required not in job.roles and not unknown):
        role_name = required or "Worker"
        yield "invalid-replica-role", path, f"the {kind} has no `{role_name}`", f"add `{role_name}` to `{path[1]}`"
    if kind == "TFJob" and {"Chief", "Master"} <= job.roles.keys():
        yield "invalid-replica-role", (*path, "Master"), "a TFJob cannot have both `Chief` and `Master`", "keep `Chief`"
    for role in job.roles.values():
        if role not in unknown:
            yield from _replicas(job, role)
            yield from _containers(job, role)


def _replicas(job: Job, role: Role) -> Iterator[Refusal]:
    kind, path = job.framework.kind, (*role.path, "replicas")
    written = dig(job.body, *path)
    if role.name == "Launcher" or (role.name == "Master" and kind != "TFJob"):
        # The webhook runs before the operator fills in defaults.
        if role.replicas != 1 or (written is None and role.name == "Master"):
            yield "invalid-replica-role", path, f"`{role.name}` must say `replicas: 1`", "set `replicas: 1`"
    elif role.replicas < 1 and (kind == "PyTorchJob" or job.mpi_operator):
        yield (
            "invalid-replica-role",
            path,
            f"`{role.name}` needs at least 1 replica",
            "set `replicas`, or remove the role",
        )
    if job.mpi_operator and role.restart not in ("Never", "OnFailure"):
        message = f"the MPI Operator does not take `restartPolicy: {role.restart}`"
        yield "invalid-replica-role", (*role.path, "restartPolicy"), message, "use `Never` or `OnFailure`"


def _containers(job: Job, role: Role) -> Iterator[Refusal]:
    path, wanted = (*role.path, "template", "spec", "containers"), job.framework.container
    if not role.containers:
        yield "missing-framework-container", path, f"`{role.name}` has no containers", "add one to its `template`"
    elif role.main is None:
        message = f"`{role.name}` has no container named `{wanted}`"
        yield "missing-framework-container", (*path, 0, "name"), message, f"name the one that trains `{wanted}`"
    for index, container in enumerate(role.containers):
        if not dig(container, "image"):
            yield (
                "missing-image",
                (*path, index),
                f"the container `{dig(container, 'name')}` has no image",
                "set `image`",
            )


def _elastic_policy(job: Job) -> Iterator[Refusal]:
    path = ("spec", "elasticPolicy")
    if dig(job.body, *path) is None:
        return
    if "Worker" not in job.roles:
        yield "invalid-run-policy", path, "`elasticPolicy` scales workers, and there is no `Worker`", "add the role"
    if dig(job.body, *path, "nProcPerNode") is not None and job.spec.get("nprocPerNode") is not None:
        message = "`elasticPolicy.nProcPerNode` cannot stand beside `nprocPerNode`"
        yield "invalid-run-policy", (*path, "nProcPerNode"), message, "remove it: it is deprecated"


def _run_policy(job: Job) -> Iterator[Refusal]:
    policy = map_at(job.body, *_RUN_POLICY)
    managers = ("kubeflow.org/mpi-operator" if job.mpi_operator else "kubeflow.org/training-operator", MULTIKUEUE)
    checked = job.mpi_operator or job.framework.kind not in ("JAXJob", "MPIJob")
    if checked and policy.get("managedBy") not in (None, *managers):
        help = "use `{}` or `{}`, or leave it out".format(*managers)
        yield "invalid-run-policy", (*_RUN_POLICY, "managedBy"), f"`{policy['managedBy']}` cannot manage this job", help
    if not job.mpi_operator:
        return
    for field in ("ttlSecondsAfterFinished", "activeDeadlineSeconds", "backoffLimit"):
        if (policy.get(field) or 0) < 0:
            yield (
                "invalid-run-policy",
                (*_RUN_POLICY, field),
                f"`{field}` is negative",
                "use 0 or more, or leave it out",
            )
    if policy.get("cleanPodPolicy") not in (None, "None", "Running", "All"):
        message = f"`{policy['cleanPodPolicy']}` is not a `cleanPodPolicy`"
        yield "invalid-run-policy", (*_RUN_POLICY, "cleanPodPolicy"), message, "use `None`, `Running` or `All`"
