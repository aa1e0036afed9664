"""The launcher of each node of a training job, and the nodes that it must join."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from trainops._documents.paths import Json, dig
from trainops._k8s.kinds import TRAIN_JOB
from trainops._predict.container.launchers import Launch
from trainops._predict.container.reader import Run
from trainops._predict.container.runs import run_of
from trainops._predict.container.words import as_count
from trainops._predict.model.cluster_view import ClusterView
from trainops._predict.model.workload import PodSet, Workload
from trainops._rules.trainer._pods import (
    Container,
    framework,
    main_containers,
    node_container,
    pods_named,
    runtime_spec,
    trainer_pods,
)

LAUNCHED_KINDS = ("TrainJob", "PyTorchJob", "MPIJob")
SLOTS = "OMPI_MCA_orte_set_default_slots"
HOSTFILE = "/etc/mpi/hostfile"


class NodeLaunch(NamedTuple):
    pods: PodSet  # each of which runs the launcher
    run: Run
    launch: Launch
    nodes: int  # of the whole job
    worker: Json  # the container in which the processes run
    slots: int | None = None  # on each node, if the job is an MPI job
    is_mpi: bool = False


def container_run(view: ClusterView, workload: Workload, pods: PodSet, container: Container) -> Run:
    return run_of(view, workload, pods, container.path, container.body)


def node_launches(view: ClusterView, workload: Workload) -> list[NodeLaunch]:
    """Those that every pod of their set is known to run. A runtime has none, since each job chooses its size."""
    if workload.hypothetical:
        return []
    return view.remember((NodeLaunch, id(workload.job)), lambda: list(_node_launches(view, workload)))


def _node_launches(view: ClusterView, workload: Workload) -> Iterator[NodeLaunch]:
    is_mpi = workload.job.kind == "MPIJob" or framework(workload) == "mpi"
    for pods in _launching_pods(workload, is_mpi):
        container = _training_container(workload, pods)
        if container is None:
            continue
        run = container_run(view, workload, pods, container)
        if run.launch is None or run.launch.command.is_conditional or not run.launch.is_complete:
            continue
        node = NodeLaunch(pods, run, run.launch, pods.size, container.body)
        if is_mpi:
            yield _with_workers(workload, node)
        elif workload.job.group_kind == TRAIN_JOB:
            yield node
        else:
            yield node._replace(nodes=sum(role.size for role in workload.pod_sets))


def _launching_pods(workload: Workload, is_mpi: bool) -> list[PodSet]:
    if is_mpi:
        return [pods for pods in workload.pod_sets if pods.name.lower() == "launcher"]
    if workload.job.group_kind != TRAIN_JOB:
        return [pods for pods in workload.pod_sets if pods.size > 0]
    pods = trainer_pods(workload)
    return [pods] if pods and pods.size > 0 else []


def _training_container(workload: Workload, pods: PodSet | None) -> Container | None:
    if pods is None or workload.job.group_kind == TRAIN_JOB:
        return node_container(pods)
    containers = list(main_containers(pods))
    named = [container for container in containers if container.body.get("name") == "pytorch"]
    return next(iter(named or containers), None)


def _with_workers(workload: Workload, node: NodeLaunch) -> NodeLaunch:
    if workload.job.group_kind == TRAIN_JOB:
        workers = pods_named(workload, "node")
        launcher_is_node = dig(runtime_spec(workload), "mlPolicy", "mpi", "runLauncherAsNode")
        slots = as_count(node.run.environment.value(SLOTS))
    else:
        workers = pods_named(workload, "Worker")
        launcher_is_node = workload.job.spec.get("runLauncherAsWorker")
        slots = as_count(f"{workload.job.spec.get('slotsPerWorker') or 1}")
    nodes = workers.size if workers else 0
    if launcher_is_node:
        nodes += node.pods.size
    worker = _training_container(workload, workers)
    return node._replace(nodes=nodes, worker=worker.body if worker else node.worker, slots=slots, is_mpi=True)


def asked_nodes(workload: Workload, node: NodeLaunch) -> int:
    """Trainer starts a worker beside an MPI launcher that is a node, even for `numNodes: 1`."""
    if workload.job.group_kind != TRAIN_JOB or not node.is_mpi:
        return node.nodes
    return min(dig(workload.job.spec, "trainer", "numNodes") or node.nodes, node.nodes)


def uses_job_hostfile(launch: Launch) -> bool:
    hosts = launch.flag("H", "host", "hosts", "hostfile", "machinefile", "f", "default-hostfile", "rankfile", "app")
    return hosts is None or hosts.value == HOSTFILE
