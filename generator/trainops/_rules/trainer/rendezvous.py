"""Whether the processes of a torch, JAX or XGBoost job can find each other."""

from __future__ import annotations

import re
from typing import NamedTuple

from trainops._documents.paths import Path, dig, list_at, map_at
from trainops._documents.resources import Fault, Identity
from trainops._findings import Severity
from trainops._predict.container.words import is_known
from trainops._predict.model.cluster_view import ClusterView
from trainops._predict.model.workload import PodSet, Workload
from trainops._rules.rule import Results, rule
from trainops._rules.trainer._launches import NodeLaunch, node_launches
from trainops._rules.trainer._pods import (
    TRAINJOB,
    Container,
    accelerators,
    framework,
    node_container,
    node_count,
    pods_named,
    replicated_job_path,
    runtime_node_container,
    trainer_pods,
    training_pods,
)
from trainops._rules.trainer.lone_nodes import lone_node_fault

# For each plugin, the variable in which Trainer puts the address of the first node.
_ADDRESS = {"torch": "PET_MASTER_ADDR", "jax": "JAX_COORDINATOR_ADDRESS", "xgboost": "DMLC_TRACKER_URI"}
_OTHER_ADDRESSES = ("PET_RDZV_ENDPOINT", "MASTER_ADDR", "COORDINATOR_ADDRESS")
# With `_` for `-`, since launchers accept both.
_ADDRESS_FLAGS = ("rdzv_endpoint", "master_addr", "coordinator_address", "main_process_ip", "__standalone")
_POD_NAME = re.compile(r".+-(node-0-0|master-0|worker-0)")
_NETWORK: Path = ("spec", "network")


class _DnsProblem(NamedTuple):
    reason: str
    help: str
    path: Path  # in the JobSet


@rule("workload", kinds=TRAINJOB)
def missing_rendezvous(view: ClusterView, workload: Workload) -> Results:
    """The nodes of a job are never told of each other."""
    faults = list(_without_trainer_block(workload))
    yield from faults
    if faults:
        return
    for node in node_launches(view, workload):
        if fault := lone_node_fault(workload, node):
            yield fault


def _without_trainer_block(workload: Workload) -> Results:
    """Trainer then gives a torch, JAX or XGBoost job no distributed environment."""
    job = workload.job
    if job.spec.get("trainer") is not None:
        return
    address = _address_variable(workload)
    pods = trainer_pods(workload)
    container = node_container(pods)
    if address is None or pods is None or container is None:
        return
    if container.variable(address) or _has_own_address(container):
        return
    devices = sum(accelerators(container.body).values())
    severity: Severity = "warning"
    if pods.size > 1:
        effect = f"its {pods.size} nodes cannot find each other"
        if not container.body.get("envFrom"):  # which could supply the address
            severity = "error"
    elif devices > 1 and not _has_own_process_count(container):
        effect = f"nothing tells it to use its {devices} GPUs"
    else:
        return
    message = f"without `spec.trainer` the job gets no rendezvous variables, so {effect}"
    yield Fault(message, "add `trainer: {}` under `spec`", job, ("spec",), severity=severity, on_key=True)


@rule("workload", kinds=(*TRAINJOB, "PyTorchJob"))
def unresolvable_master(view: ClusterView, workload: Workload) -> Results:
    """The address that a job is given for its first node does not resolve."""
    yield from _without_cluster_dns(workload)
    if workload.job.kind not in TRAINJOB:
        return
    yield from _trainers_address(workload)
    for node in node_launches(view, workload):
        yield from _written_address(view, workload, node)


def _without_cluster_dns(workload: Workload) -> Results:
    """On the host's network, the default policy falls back to the node's resolver."""
    for pods in workload.pod_sets:
        policy = pods.spec.get("dnsPolicy") or "ClusterFirst"
        on_host = bool(pods.spec.get("hostNetwork"))
        if policy != "Default" and not (on_host and policy == "ClusterFirst"):
            continue
        if node_count(workload) < 2 or pods not in training_pods(workload) or not _meets_by_name(workload, pods):
            continue
        message = "these pods use their node's resolver, in which the names of the job's other pods do not exist"
        help = "set `dnsPolicy: ClusterFirstWithHostNet`" if on_host else "remove `dnsPolicy`"
        field = "dnsPolicy" if policy == "Default" else "hostNetwork"
        yield Fault(message, help, pods.holder, (*pods.path, "spec", field), severity="error")
        return


def _meets_by_name(workload: Workload, pods: PodSet) -> bool:
    if workload.job.kind not in TRAINJOB:
        return True
    if framework(workload) == "mpi":
        return pods.name == "launcher"  # which looks up the names in the hostfile
    container = node_container(pods)
    if _address_variable(workload) is None or container is None:
        return False
    return not _has_own_address(container) or "PET_MASTER_ADDR" in container.command_line()


def _written_address(view: ClusterView, workload: Workload, node: NodeLaunch) -> Results:
    """A pod's name in the command, which a prefix, a new attempt or a migration has left behind."""
    launch = node.launch
    flag = launch.setting("rdzv-endpoint") or launch.setting(*launch.launcher.address)
    given = node.run.environment.values.get("PET_MASTER_ADDR")
    if flag is None or given is None or node.nodes < 2 or not is_known(flag.value):
        return
    host = flag.value.partition(":")[0]
    name, *domain = host.split(".")
    if not _POD_NAME.fullmatch(name) or host.startswith(given):
        return
    if name.startswith(f"{node.pods.holder.name}-{node.pods.name}-") and domain:
        return  # under a subdomain of the user's own
    if not domain and view.inventory.source(Identity("", "Service", workload.namespace, name)) is not None:
        return
    message = f"`{host}` is not the name of a pod of this job, whose first node is <job>-node-0-0.<job>"
    yield flag.place.fault("", message, "write `$(PET_MASTER_ADDR)` in its place", "warning")


def _trainers_address(workload: Workload) -> Results:
    pods = trainer_pods(workload)
    if pods is None:
        return
    problem = _dns_problem(workload, pods)
    if problem is None:
        return
    address = _address_variable(workload)
    container = node_container(pods)
    if address is None or container is None or _has_own_address(container):
        return
    jobset = pods.holder
    variable = container.variable(address)
    if variable and variable.text.partition(":")[0] == f"{jobset.name}-node-0-0.{jobset.name}":
        severity: Severity = "error" if pods.size > 1 else "warning"
        message = f"`{address}` will be <job>-node-0-0.<job>, which does not resolve because {problem.reason}"
        yield Fault(message, problem.help, jobset, problem.path, severity=severity)


def _dns_problem(workload: Workload, pods: PodSet) -> _DnsProblem | None:
    """Why no pod has the name <job>-node-0-0.<job>."""
    jobset = pods.holder
    node_pods = pods_named(workload, "node")
    if node_pods is None:
        path = (*replicated_job_path(pods), "name")
        return _DnsProblem(f"the training job is named `{pods.name}`", "rename it to `node`", path)
    network = map_at(jobset.body, *_NETWORK)
    if network.get("enableDNSHostnames") is False:
        if node_pods.spec.get("subdomain") == jobset.name:
            return None  # a Service of the user's own may serve it
        path = (*_NETWORK, "enableDNSHostnames")
        return _DnsProblem("DNS host names are switched off", "remove `enableDNSHostnames`", path)
    subdomain = network.get("subdomain")
    if subdomain and subdomain != jobset.name:
        return _DnsProblem(f"the subdomain is `{subdomain}`", "remove `subdomain`", (*_NETWORK, "subdomain"))
    return None


@rule("workload", kinds=TRAINJOB)
def overwritten_port(view: ClusterView, workload: Workload) -> Results:
    """Trainer overwrites a container's unnamed port with the rendezvous port."""
    pods = trainer_pods(workload)
    if pods is None:
        return
    before = runtime_node_container(workload, pods.name)
    if before is None or not before.body.get("ports") or _address_variable(workload) is None:
        return
    if any(fault.rule == "colliding-ports" for fault in workload.faults):
        return  # the same cause, and the same remedy
    after = node_container(pods)
    kept = [dig(port, "containerPort") for port in list_at(after and after.body, "ports")]
    for index, port in enumerate(before.body["ports"]):
        number = port.get("containerPort")
        if number not in kept:
            message = f"Trainer overwrites port {number} with 29500, because it has no name"
            yield Fault(message, "give it a `name`", before.subject, (*before.path, "ports", index, "containerPort"))


def _address_variable(workload: Workload) -> str | None:
    return _ADDRESS.get(framework(workload) or "")


def _has_own_address(container: Container) -> bool:
    command = container.command_line().lower().replace("-", "_")
    if command.startswith("tune run __rdzv_endpoint"):
        return False  # Trainer wrote that one
    return any(flag in command for flag in _ADDRESS_FLAGS) or any(map(container.variable, _OTHER_ADDRESSES))


def _has_own_process_count(container: Container) -> bool:
    return container.variable("PET_NPROC_PER_NODE") is not None or "--nproc" in container.command_line()
