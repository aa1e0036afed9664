"""The network interfaces that a job names, against those that its pods have."""

from __future__ import annotations

import re

from trainops._documents.paths import map_at
from trainops._documents.resources import Fault
from trainops._k8s.kinds import TRAINING_KINDS
from trainops._k8s.pods import NETWORKS
from trainops._predict.container.words import Word
from trainops._predict.model.cluster_view import ClusterView
from trainops._predict.model.workload import PodSet, Workload
from trainops._rules.rule import Results, rule
from trainops._rules.trainer._launches import container_run
from trainops._rules.trainer._pods import main_containers, node_count

_VARIABLES = ("NCCL_SOCKET_IFNAME", "GLOO_SOCKET_IFNAME")
_OWN = "eth0"  # the one interface of a pod, beside loopback
_MORE_INTERFACES = (NETWORKS, "networking.gke.io/interfaces", "v1.multus-cni.io/default-network")
_PLAIN_LIST = re.compile(r"\^?=?[\w.,-]+")


@rule("pods", kinds=TRAINING_KINDS)
def unusable_interface(view: ClusterView, workload: Workload, pods: PodSet) -> Results:
    """NCCL or Gloo is told to use a network interface that does not lead to the other nodes."""
    if node_count(workload) < 2:
        return
    for container in main_containers(pods):
        run = container_run(view, workload, pods, container)
        for name in _VARIABLES:
            value = run.variable(name)
            if value and _PLAIN_LIST.fullmatch(value.text) and (fault := _interface_fault(pods, name, value)):
                yield fault


def _interface_fault(pods: PodSet, name: str, value: Word) -> Fault | None:
    if value.text in ("lo", "=lo"):
        message = f"`{name}` names the loopback interface, over which no other node can be reached"
        return value.place.fault("", message, "remove the variable", "error")
    if _may_have_more_interfaces(pods) or _chooses(value.text, _OWN):
        return None
    message = f"`{name}` is `{value.text}`, and the pods have no interface but `{_OWN}`"
    help = f"write `{_OWN}`; or give the pods that interface, with `hostNetwork` or the annotation `{NETWORKS}`"
    return value.place.fault("", message, help)


def _chooses(setting: str, interface: str) -> bool:
    """NCCL takes a list of prefixes. `=` makes them whole names, and `^` makes them the ones to leave out."""
    listed = setting.removeprefix("^")
    names = listed.removeprefix("=").split(",")
    is_listed = interface in names if listed.startswith("=") else interface.startswith(tuple(filter(None, names)))
    return is_listed != setting.startswith("^")


def _may_have_more_interfaces(pods: PodSet) -> bool:
    annotations = map_at(pods.template, "metadata", "annotations")
    if any(name in annotations for name in _MORE_INTERFACES):
        return True
    return bool(pods.spec.get("hostNetwork") or pods.spec.get("resourceClaims"))
