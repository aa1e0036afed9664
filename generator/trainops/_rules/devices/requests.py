"""Accelerators that containers ask for by their resource name."""

from __future__ import annotations

import math

from trainops._documents.paths import Path, dig, map_at
from trainops._documents.resources import Fault
from trainops._k8s.devices import TPU, is_accelerator, is_gpu, mixed_vendors, sort_of
from trainops._k8s.kinds import TRAIN_JOB, TRAINING_KINDS
from trainops._k8s.quantities import ONE
from trainops._k8s.requests import pod_requests
from trainops._predict.container.words import as_count
from trainops._predict.model.cluster_view import ClusterView
from trainops._predict.model.edit_paths import amount_path, gang_path, in_own_file, stuck
from trainops._predict.model.workload import PodSet, Workload
from trainops._project.model import NodePool
from trainops._rules.rule import Results, rule
from trainops._rules.trainer._launches import container_run
from trainops._rules.trainer._pods import Container, accelerators, main_containers, resources_of, training_pods
from trainops._rules.trainer._pools import eligible_pools
from trainops._text import quoted

_TPU_TOPOLOGY = "cloud.google.com/gke-tpu-topology"
_MOST_CHIPS_ON_A_HOST = 8


@rule("pods", kinds=TRAINING_KINDS)
def mixed_accelerators(view: ClusterView, workload: Workload, pods: PodSet) -> Results:
    """A pod asks for the accelerators of two vendors, which no node has."""
    if sum(len(accelerators(container.body)) for container in main_containers(pods)) < 2:
        return
    names = mixed_vendors(pod_requests(pods.spec))
    if not names or eligible_pools(view, workload, pods):
        return
    message = f"each pod asks for {quoted(names)}, and no node has both"
    help = "keep the devices of one vendor"
    own = resources_of({"resources": dig(workload.job.spec, "trainer", "resourcesPerNode")})
    inherited = [name for name in names if name not in own]
    if own and 0 < len(inherited) < len(names):
        message += f": the runtime's {quoted(inherited)} stays beside `resourcesPerNode`"
        help = f"use a runtime without {quoted(inherited)}"
    path = in_own_file(workload, pods, *(amount_path(pods, name) for name in names))
    yield stuck(workload, message, help, pods, path)


@rule("pods", kinds=TRAINING_KINDS)
def several_gpu_slices(view: ClusterView, workload: Workload, pods: PodSet) -> Results:
    """A container asks for several MIG slices or shares of a GPU, and can use only one."""
    for container in main_containers(pods):
        parts = {name: count for name, count in accelerators(container.body).items() if _is_part(name)}
        if sum(parts.values()) < 2 or container_run(view, workload, pods, container).mentions("CUDA_VISIBLE_DEVICES"):
            continue
        name = list(parts)[-1]
        message = "a CUDA process sees one MIG slice and NCCL does not span them, so the other slices stay idle"
        help = "ask for one larger slice, or for whole GPUs"
        if sort_of(name) == "share":
            message = "several shares may all be turns on one GPU, and give no more of it than one"
            help = "ask for one share, or for whole GPUs"
        yield Fault(message, help, pods.holder, container.resource_path(name))


def _is_part(resource: str) -> bool:
    return sort_of(resource) in ("slice", "share")


@rule("workload", kinds=TRAINING_KINDS)
def missing_gpu_request(view: ClusterView, workload: Workload) -> Results:
    """A job can run only on nodes with accelerators, and asks for none."""
    if not view.cluster.node_pools:
        return
    training = training_pods(workload)
    if any(map(_speaks_of_devices, training)):
        return
    for pods in training:
        if pods.name.lower() == "launcher" or not _is_steered(pods):
            continue
        pools = eligible_pools(view, workload, pods)
        devices = [_accelerators_of(pool) for pool in pools]
        if not pools or not all(devices):
            continue
        name, count = next(iter(devices[0].items()))
        message = f"the pods run only in pool {quoted(pool.name for pool in pools)}, and ask for none of its `{name}`"
        if workload.job.group_kind == TRAIN_JOB:
            help = f"set `resourcesPerNode: {{limits: {{{name}: {count}}}}}` here; a limit of 0 says that this is meant"
            yield Fault(message, help, workload.job, ("spec", "trainer"), on_key=True)
        else:
            help = f"add `{name}: {count}` under `resources.limits`; a limit of 0 says that this is meant"
            yield Fault(message, help, pods.holder, (*pods.path, "spec", "containers", 0, "name"))
        return


def _speaks_of_devices(pods: PodSet) -> bool:
    names = [name for container in main_containers(pods) for name in resources_of(container.body)]
    return "resourceClaims" in pods.spec or any(is_accelerator(name) or "gpu" in name.lower() for name in names)


def _is_steered(pods: PodSet) -> bool:
    """A cluster's file may list only its GPU pools, so pods that choose no nodes prove nothing."""
    return any(map(pods.spec.get, ("nodeSelector", "affinity", "tolerations")))


def _accelerators_of(pool: NodePool) -> dict[str, int]:
    return {name: amount // ONE for name, amount in pool.allocatable.items() if amount and is_accelerator(name)}


@rule("pods", kinds=TRAINING_KINDS)
def sees_other_gpus(view: ClusterView, workload: Workload, pods: PodSet) -> Results:
    """A container asks for some of a node's GPUs, and sees them all."""
    for container in main_containers(pods):
        exposure = _exposure(container)
        held = {name: count for name, count in accelerators(container.body).items() if is_gpu(name)}
        if not exposure or not held or not workload.is_submitted:
            continue
        name, count = next(iter(held.items()))
        on_a_node = max(
            (_accelerators_of(pool).get(name, 0) for pool in eligible_pools(view, workload, pods)), default=0
        )
        if count < on_a_node:
            path, remedy = exposure
            message = f"the container asks for {count} `{name}` and sees all {on_a_node} of its node, other pods' too"
            yield Fault(message, f"{remedy}, or take the whole node", pods.holder, path)


def _exposure(container: Container) -> tuple[Path, str] | None:
    """What opens every GPU of the node to a container, and what to do instead."""
    if dig(container.body, "securityContext", "privileged"):
        path = (*container.path, "securityContext", "privileged")
        return path, "ask for an RDMA device and add `IPC_LOCK` in place of `privileged`"
    variable = container.variable("NVIDIA_VISIBLE_DEVICES")
    if variable and variable.text == "all":
        return (*variable.path, "value"), "remove this variable, which the device plugin sets"
    return None


@rule("workload", kinds=TRAINING_KINDS)
def incomplete_tpu_slice(view: ClusterView, workload: Workload) -> Results:
    """A job takes part of a TPU slice of several hosts, which starts only as a whole."""
    selecting = [pods for pods in workload.pod_sets if _TPU_TOPOLOGY in map_at(pods.spec, "nodeSelector")]
    if not selecting or not workload.is_submitted:
        return
    pods = max(selecting, key=lambda pods: pods.size)
    topology = f"{pods.spec['nodeSelector'][_TPU_TOPOLOGY]}"
    sides = [as_count(side) or 0 for side in topology.split("x")]
    chips = math.prod(sides)
    has_one_host = chips <= (_MOST_CHIPS_ON_A_HOST if len(sides) == 2 else _MOST_CHIPS_ON_A_HOST // 2)
    taken = sum(member.size * pod_requests(member.spec).get(TPU, 0) // ONE for member in selecting)
    if has_one_host or taken % chips == 0:
        return
    message = f"the pods take {taken} chips, and a {topology} slice has {chips} that start only together"
    help = f"run pods that take {chips} chips in all, or a multiple; or select another topology"
    yield Fault(message, help, pods.holder, gang_path(workload, pods, TPU))
