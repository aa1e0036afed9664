"""Containers that go on after the training has ended."""

from __future__ import annotations

import re

from trainops._documents.paths import list_at, map_at
from trainops._documents.resources import Fault
from trainops._k8s.kinds import JOB, JOBSET, TRAIN_JOB, kind_names
from trainops._predict.container.commands import never_ends
from trainops._predict.model.cluster_view import ClusterView
from trainops._predict.model.workload import PodSet, Workload
from trainops._rules.rule import Results, rule
from trainops._rules.trainer._launches import container_run
from trainops._rules.trainer._pods import Container, main_containers, mpi_workers

_SERVERS = ("tensorboard", "jupyter", "jupyter-lab", "fluent-bit", "fluentd", "cloud-sql-proxy", "dcgm-exporter")
_SERVER_IMAGE = re.compile(r"/(fluent-bit|fluentd|cloud-sql-proxy|dcgm-exporter|promtail|envoy|nginx|redis)[:@]")


@rule("workload", kinds=kind_names([TRAIN_JOB, JOBSET, JOB]))
def outliving_container(view: ClusterView, workload: Workload) -> Results:
    """A container never ends, so its job stays active after the training, and keeps its nodes."""
    awaited = _awaited(workload)
    if sum(len(list_at(pods.spec, "containers")) for pods in awaited) < 2:
        return
    containers = [(pods, container) for pods in awaited for container in main_containers(pods)]
    endless = [(pods, container) for pods, container in containers if _runs_for_ever(view, workload, pods, container)]
    if len(endless) == len(containers):
        return  # nothing here is meant to end
    for pods, container in endless:
        name = container.body.get("name")
        if name == "node" and pods.step == "trainer":
            continue  # a job's command takes its place, or it is kept alive on purpose
        message = f"container `{name}` never ends, so the job stays active after its training"
        help = "move it to `initContainers` with `restartPolicy: Always`, which ends it with the others"
        if len(list_at(pods.spec, "containers")) == 1:
            help = f"leave `{pods.name}` out of the JobSet's `successPolicy.targetReplicatedJobs`"
        yield Fault(message, help, pods.holder, (*container.path, "name"))


def _awaited(workload: Workload) -> list[PodSet]:
    """The pods that must all end for the job to succeed. MPI's workers have a rule of their own."""
    workers = mpi_workers(workload)
    pod_sets = [pods for pods in workload.pod_sets if pods is not workers and pods.size]
    if not pod_sets or pod_sets[0].holder.group_kind != JOBSET:
        return pod_sets
    policy = map_at(pod_sets[0].holder.spec, "successPolicy")
    targets = list_at(policy, "targetReplicatedJobs")
    targeted = [pods for pods in pod_sets if not targets or pods.name in targets]
    if policy.get("operator") == "Any" and len(targeted) > 1:
        return []
    return targeted


def _runs_for_ever(view: ClusterView, workload: Workload, pods: PodSet, container: Container) -> bool:
    if pods.spec.get("shareProcessNamespace"):
        return False  # the trainer may stop it
    if not container.body.get("command") and _SERVER_IMAGE.search(f"/{container.body.get('image')}:"):
        return True
    commands = container_run(view, workload, pods, container).commands
    if not commands:
        return False
    last = commands[-1]
    if last.is_conditional or "timeout" in last.wrappers or any(step.statement.operator == "&" for step in last.steps):
        return False
    return never_ends(last.words) or last.program in _SERVERS
