"""Whether the processes of a torch, JAX or XGBoost job can find each other."""

from __future__ import annotations

from trainops._documents.paths import Path, dig, list_at, map_at
from trainops._documents.resources import Fault
from trainops._findings import Severity
from trainops._predict.model.cluster_view import ClusterView
from trainops._predict.model.workload import Workload
from trainops._rules.rule import Results, rule
from trainops._rules.trainer._pods import (
    TRAINJOB,
    Container,
    accelerators,
    framework,
    node_container,
    pods_named,
    runtime_node_container,
    trainer_pods,
)

_ADDRESS = {"torch": "PET_MASTER_ADDR", "jax": "JAX_COORDINATOR_ADDRESS", "xgboost": "DMLC_TRACKER_URI"}
_OTHER_ADDRESSES = ("PET_RDZV_ENDPOINT", "MASTER_ADDR", "COORDINATOR_ADDRESS")
_ADDRESS_FLAGS = ("rdzv_endpoint", "master_addr", "coordinator_address", "main_process_ip", "__standalone")
_NETWORK: Path = ("spec", "network")


@rule("workload", kinds=TRAINJOB)
def missing_rendezvous(view: ClusterView, workload: Workload) -> Results:
    """A torch, JAX or XGBoost job has no `spec.trainer`, so Trainer gives it no distributed environment."""
    job = workload.job
    if job.spec.get("trainer") is not None:
        return
    address, pods = _ADDRESS.get(framework(workload) or ""), trainer_pods(workload)
    container = node_container(pods)
    if not address or pods is None or container is None or container.variable(address) or _has_own_address(container):
        return
    devices = sum(accelerators(container.body).values())
    if pods.size > 1:
        effect = f"its {pods.size} nodes cannot find each other"
    elif devices > 1 and not container.variable("PET_NPROC_PER_NODE") and "--nproc" not in container.command_line():
        effect = f"nothing tells it to use its {devices} GPUs"
    else:
        return
    severity: Severity = "error" if pods.size > 1 and not container.body.get("envFrom") else "warning"
    message = f"without `spec.trainer` the job gets no rendezvous variables, so {effect}"
    yield Fault(message, "add `trainer: {}` under `spec`", job, ("spec",), severity=severity, on_key=True)


@rule("workload", kinds=TRAINJOB)
def unresolvable_master(view: ClusterView, workload: Workload) -> Results:
    """The address that Trainer gives to torch, JAX or XGBoost for the first node does not resolve."""
    pods, head = trainer_pods(workload), pods_named(workload, "node")
    if pods is None:
        return
    jobset = pods.holder
    network = map_at(jobset.body, *_NETWORK)
    if head is None:
        why, help = f"the training job is named `{pods.name}`", "rename it to `node`"
        path = (*pods.path[:3], "name")
    elif network.get("enableDNSHostnames") is False:
        if head.spec.get("subdomain") == jobset.name:
            return  # a Service of the user's own may serve it
        why, help = "DNS host names are switched off", "remove `enableDNSHostnames`"
        path = (*_NETWORK, "enableDNSHostnames")
    elif (network.get("subdomain") or jobset.name) != jobset.name:
        why, help = f"the subdomain is `{network['subdomain']}`", "remove `subdomain`"
        path = (*_NETWORK, "subdomain")
    else:
        return
    container, address = node_container(pods), _ADDRESS.get(framework(workload) or "")
    found = container.variable(address) if container and address else None
    if container is None or found is None or _has_own_address(container):
        return
    if f"{found[1].get('value')}".partition(":")[0] == f"{jobset.name}-node-0-0.{jobset.name}":
        message = f"`{address}` will be <job>-node-0-0.<job>, which does not resolve because {why}"
        yield Fault(message, help, jobset, path, severity="error" if pods.size > 1 else "warning")


@rule("workload", kinds=TRAINJOB)
def overwritten_port(view: ClusterView, workload: Workload) -> Results:
    """Trainer overwrites a container's unnamed port with the rendezvous port."""
    pods = trainer_pods(workload)
    before = runtime_node_container(workload, pods.name) if pods else None
    if before is None or not before.body.get("ports") or framework(workload) not in _ADDRESS:
        return
    after = node_container(pods)
    kept = [dig(port, "containerPort") for port in list_at(after and after.body, "ports")]
    if any(fault.rule == "colliding-ports" for fault in workload.faults):
        return  # the same cause, and the same remedy
    for index, port in enumerate(before.body["ports"]):
        if port.get("containerPort") not in kept:
            message = f"Trainer overwrites port {port.get('containerPort')} with 29500, because it has no name"
            yield Fault(message, "give it a `name`", before.subject, (*before.path, "ports", index, "containerPort"))


def _has_own_address(container: Container) -> bool:
    command = container.command_line().lower().replace("-", "_")
    if command.startswith("tune run __rdzv_endpoint"):
        return False  # Trainer wrote that one
    return any(flag in command for flag in _ADDRESS_FLAGS) or any(map(container.variable, _OTHER_ADDRESSES))
