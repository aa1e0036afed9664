"""Storage that several training pods share."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from trainops._documents.paths import Path, dig, list_at
from trainops._documents.resources import Fault, Identity, Resource
from trainops._findings import NotChecked, Severity
from trainops._k8s.amounts import total
from trainops._k8s.kinds import TRAINING_KINDS
from trainops._k8s.requests import Amounts, pod_requests
from trainops._predict.model.cluster_view import ClusterView
from trainops._predict.model.phases import phases
from trainops._predict.model.workload import PodSet, Workload
from trainops._rules.rule import Results, rule

_MODES = ("spec", "accessModes")


class _Claim(NamedTuple):
    name: str
    from_template: bool  # JobSet makes it from one of its `volumeClaimPolicies`


class _AccessModes(NamedTuple):
    """Where a PVC's `accessModes` are written."""

    subject: Resource
    path: Path


@rule("workload", kinds=TRAINING_KINDS)
def single_node_claim(view: ClusterView, workload: Workload) -> Results:
    """Pods that run at the same time mount a claim that only one node can attach."""
    for claim, sharing in _shared_claims(workload).items():
        if claim.from_template:
            modes = _modes_of_template(sharing[0].holder, claim.name)
        else:
            modes = _modes_of_pvc(view, workload.namespace, claim.name)
        if modes is not None:
            yield from _check_modes(view, claim, modes, sharing)
        elif not workload.hypothetical:
            yield NotChecked("whether several nodes can attach a claim", "its access modes are not known")


def _shared_claims(workload: Workload) -> dict[_Claim, list[PodSet]]:
    """The claims that two or more pods mount at once, with those pods."""
    if not any(pods.size for pods in workload.pod_sets):
        return {}
    running = phases(workload)[0]
    if _pod_count(running) < 2:
        return {}
    mounted_by: dict[_Claim, list[PodSet]] = {}
    for pods in running:
        for claim in dict.fromkeys(_mounted_claims(pods)):
            mounted_by.setdefault(claim, []).append(pods)
    return {claim: sharing for claim, sharing in mounted_by.items() if _pod_count(sharing) >= 2}


def _pod_count(pod_sets: list[PodSet]) -> int:
    return sum(pods.size for pods in pod_sets)


def _mounted_claims(pods: PodSet) -> Iterator[_Claim]:
    volumes = {volume.get("name"): volume for volume in list_at(pods.spec, "volumes")}
    for _, container in pods.containers():
        for mount in list_at(container, "volumeMounts") + list_at(container, "volumeDevices"):
            name = mount.get("name")
            if name in volumes:
                source = volumes[name].get("persistentVolumeClaim")
                if source:
                    yield _Claim(source.get("claimName"), from_template=False)
            elif _modes_of_template(pods.holder, name):
                yield _Claim(name, from_template=True)


def _modes_of_template(jobset: Resource, name: str) -> _AccessModes | None:
    for policy_index, policy in enumerate(list_at(jobset.spec, "volumeClaimPolicies")):
        for index, template in enumerate(list_at(policy, "templates")):
            if dig(template, "metadata", "name") == name:
                return _AccessModes(jobset, ("spec", "volumeClaimPolicies", policy_index, "templates", index, *_MODES))
    return None


def _modes_of_pvc(view: ClusterView, namespace: str, name: str) -> _AccessModes | None:
    pvc = view.find(Identity("", "PersistentVolumeClaim", namespace, name))
    if pvc is None:
        return None
    return _AccessModes(pvc, _MODES)


def _check_modes(view: ClusterView, claim: _Claim, written: _AccessModes, sharing: list[PodSet]) -> Results:
    modes = list_at(written.subject.body, *written.path)
    if not modes or "ReadWriteMany" in modes or "ReadOnlyMany" in modes:
        return
    severity: Severity = "error"
    if "ReadWriteOncePod" in modes:
        limit = "only one pod can mount"
    elif not _could_share_a_node(view, sharing):
        limit = "only one node can attach, and no node can hold them all"
    else:
        limit = "only one node can attach"
        severity = "warning"
    message = f"several pods of a job mount claim `{claim.name}` at once, which {limit}"
    help = "use `ReadWriteMany` with a storage class that offers it, or an `ephemeral` volume for each pod"
    yield Fault(message, help, written.subject, (*written.path, 0), severity=severity)


def _could_share_a_node(view: ClusterView, sharing: list[PodSet]) -> bool:
    """This goes by size alone, and says yes where sizes are not known."""
    pools = view.cluster.node_pools
    if not pools:
        return True
    needed = total((pods.size, pod_requests(pods.spec)) for pods in sharing)
    devices = {name for pool in pools for name in pool.allocatable if "/" in name}
    return any(_node_holds(pool.allocatable, needed, devices) for pool in pools)


def _node_holds(allocatable: Amounts, needed: Amounts, devices: set[str]) -> bool:
    if not allocatable:
        return True
    for name, amount in needed.items():
        # A pool that lists what it has, but not a device that another pool lists, lacks that device.
        is_known = name in allocatable or name in devices
        if is_known and amount > allocatable.get(name, 0):
            return False
    return True
