"""RDMA and EFA. Without them NCCL falls back to TCP, says little, and the job runs slowly."""

from __future__ import annotations

from collections.abc import Iterator

from trainops._documents.paths import dig, list_at, map_at
from trainops._documents.resources import Fault
from trainops._k8s.devices import EFA, is_fabric
from trainops._k8s.kinds import TRAINING_KINDS
from trainops._k8s.quantities import ONE, nanos
from trainops._predict.kueue import topology
from trainops._predict.model.cluster_view import ClusterView
from trainops._predict.model.edit_paths import gang_path
from trainops._predict.model.workload import PodSet, Workload
from trainops._project.model import NodePool
from trainops._rules.rule import Results, rule
from trainops._rules.trainer._launches import container_run
from trainops._rules.trainer._pods import Container, accelerators, main_containers, resources_of, training_pods
from trainops._rules.trainer._pools import eligible_pools, placed
from trainops._text import quoted

_ZONE = "topology.kubernetes.io/zone"
_TIES_PODS = (topology.REQUIRED, "alpha.jobset.sigs.k8s.io/exclusive-topology")


@rule("workload", kinds=TRAINING_KINDS)
def unused_fabric(view: ClusterView, workload: Workload) -> Results:
    """A job of several nodes is set up for a fast network, or sits on one, and does not get it."""
    working = [pods for pods in training_pods(workload) if _gpu_container(pods)]
    if sum(pods.size for pods in working) < 2:
        return
    for pods in working:
        container = _gpu_container(pods)
        if container and (fault := next(_unused(view, workload, pods, container), None)):
            yield fault
            return


def _unused(view: ClusterView, workload: Workload, pods: PodSet, container: Container) -> Iterator[Fault]:
    requested = _fabrics(container)
    run = container_run(view, workload, pods, container)
    disabled = run.variable("NCCL_IB_DISABLE")
    if disabled and disabled.text == "1" and requested and EFA not in requested:
        message = f"`NCCL_IB_DISABLE` keeps NCCL from using the `{requested[0]}` that the pods hold"
        yield disabled.place.fault("", message, "remove the variable")
    if requested or _reaches_devices_itself(pods, container):
        return
    pools = eligible_pools(view, workload, pods)
    cards = min((pool.allocatable.get(EFA, 0) // ONE for pool in pools), default=0)
    help = f"add `{EFA}: {cards}` to the limits" if cards else f"add the node's `{EFA}` devices to the limits"
    provider = run.variable("FI_PROVIDER")
    if provider and provider.text == "efa":
        message = "`FI_PROVIDER` chooses EFA and the pods ask for no EFA device, so NCCL falls back to TCP"
        yield provider.place.fault("", message, help)
    gpu, count = next(iter(accelerators(container.body).items()))
    takes_whole_nodes = all(pool.allocatable.get(gpu) == count * ONE for pool in pools)
    if cards and takes_whole_nodes and not provider:
        message = "the pods take whole nodes and none of their EFA devices, so NCCL falls back to TCP"
        yield Fault(message, help, pods.holder, container.resource_path(gpu))


def _gpu_container(pods: PodSet) -> Container | None:
    return next((container for container in main_containers(pods) if accelerators(container.body)), None)


def _fabrics(container: Container) -> list[str]:
    return [name for name, amount in resources_of(container.body).items() if is_fabric(name) and nanos(amount)]


def _reaches_devices_itself(pods: PodSet, container: Container) -> bool:
    if pods.spec.get("resourceClaims") or dig(container.body, "securityContext", "privileged"):
        return True
    paths = [f"{mount.get('mountPath')}" for mount in list_at(container.body, "volumeMounts")]
    return any(path.startswith("/dev/infiniband") for path in paths)


@rule("workload", kinds=TRAINING_KINDS)
def fabric_spans_zones(view: ClusterView, workload: Workload) -> Results:
    """Pods that talk over EFA may land in different zones, which EFA does not cross."""
    for pods in training_pods(workload):
        uses_efa = any(EFA in _fabrics(container) for container in main_containers(pods))
        if not uses_efa or pods.size < 2 or _is_tied_together(pods):
            continue
        member = placed(view, workload, pods)
        if member is None:
            continue
        from trainops._predict.scheduler.packing import shortfall

        by_choice = [_by_zone(pools) for pools in member.choices if pools]
        spread = [zones for zones in by_choice if len(zones) > 1]
        if not spread or shortfall([member]):
            continue
        single_zones = [pools for zones in by_choice for pools in zones.values()]
        path = gang_path(workload, pods, EFA)
        if all(by_choice) and shortfall([member._replace(choices=single_zones)]):
            message = f"no one zone has room for these {pods.size} pods, and EFA does not cross zones"
            yield Fault(message, "run fewer pods, or add nodes to one zone", pods.holder, path, severity="error")
        else:
            message = f"the pods may land in zones {quoted(spread[0])}, and EFA does not cross zones"
            yield Fault(message, f"choose one with the node selector `{_ZONE}`", pods.holder, path)


def _by_zone(pools: list[NodePool]) -> dict[str, list[NodePool]]:
    """Empty unless every pool states its zone."""
    zones: dict[str, list[NodePool]] = {}
    for pool in pools:
        if _ZONE not in pool.labels:
            return {}
        zones.setdefault(pool.labels[_ZONE], []).append(pool)
    return zones


def _is_tied_together(pods: PodSet) -> bool:
    annotations = pods.holder.annotations | map_at(pods.template, "metadata", "annotations")
    if any(name in annotations for name in _TIES_PODS):
        return True
    return bool(dig(pods.spec, "affinity", "podAffinity", "requiredDuringSchedulingIgnoredDuringExecution"))


@rule("pods")
def ineffective_capability(view: ClusterView, workload: Workload, pods: PodSet) -> Results:
    """A container with an RDMA device adds `IPC_LOCK` for a user other than root, who never gets it."""
    for container in main_containers(pods):
        added = list_at(container.body, "securityContext", "capabilities", "add")
        if "IPC_LOCK" not in added or not _fabrics(container):
            continue
        security = map_at(pods.spec, "securityContext") | map_at(container.body, "securityContext")
        if security.get("runAsUser") or security.get("runAsNonRoot"):
            message = "`IPC_LOCK` has no effect for a user other than root, so RDMA may fail to lock its memory"
            help = "raise `LimitMEMLOCK` of the nodes' container runtime, or set file capabilities in the image"
            path = (*container.path, "securityContext", "capabilities", "add", added.index("IPC_LOCK"))
            yield Fault(message, help, pods.holder, path)
