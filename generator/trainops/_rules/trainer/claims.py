"""Storage that several training pods share."""

from __future__ import annotations

from collections.abc import Iterator

from trainops._documents.paths import Path, dig, list_at
from trainops._documents.resources import Fault, Identity, Resource
from trainops._findings import NotChecked
from trainops._k8s.amounts import total
from trainops._k8s.kinds import TRAINING_KINDS
from trainops._k8s.requests import Amounts, pod_requests
from trainops._predict.model.cluster_view import ClusterView
from trainops._predict.model.phases import phases
from trainops._predict.model.workload import PodSet, Workload
from trainops._rules.rule import Results, rule

_MODES = ("spec", "accessModes")


@rule("workload", kinds=TRAINING_KINDS)
def single_node_claim(view: ClusterView, workload: Workload) -> Results:
    """Pods that run at the same time mount a claim that only one node can attach."""
    running = phases(workload)[0] if any(pods.size for pods in workload.pod_sets) else []
    if sum(pods.size for pods in running) < 2:
        return
    users: dict[tuple[str, bool], list[PodSet]] = {}
    for pods in running:
        for claim in dict.fromkeys(_claims(pods)):
            users.setdefault(claim, []).append(pods)
    for (name, templated), sharing in users.items():
        count = sum(pods.size for pods in sharing)
        if count < 2:
            continue
        found = _template(sharing[0].holder, name) if templated else _claim(view, workload, name)
        if found is None:
            if not workload.hypothetical:
                yield NotChecked("whether several nodes can attach a claim", "its access modes are not known")
            continue
        subject, path = found
        modes = list_at(subject.body, *path)
        if not modes or "ReadWriteMany" in modes or "ReadOnlyMany" in modes:
            continue
        one_pod = "ReadWriteOncePod" in modes
        certain = one_pod or not _could_share_a_node(view, sharing)
        why = "only one pod can mount" if one_pod else "only one node can attach"
        message = f"several pods of a job mount claim `{name}` at once, which {why}"
        if certain and not one_pod:
            message += ", and no node can hold them all"
        help = "use `ReadWriteMany` with a storage class that offers it, or an `ephemeral` volume for each pod"
        yield Fault(message, help, subject, (*path, 0), severity="error" if certain else "warning")


def _claims(pods: PodSet) -> Iterator[tuple[str, bool]]:
    """The claims that the pods mount, and whether each is made from one of the JobSet's templates."""
    volumes = {volume.get("name"): volume for volume in list_at(pods.spec, "volumes")}
    for _, container in pods.containers():
        for use in (*(container.get("volumeMounts") or ()), *(container.get("volumeDevices") or ())):
            name = use.get("name")
            if name not in volumes:
                if _template(pods.holder, name):
                    yield name, True
            elif claim := volumes[name].get("persistentVolumeClaim"):
                yield claim.get("claimName"), False


def _template(jobset: Resource, name: str) -> tuple[Resource, Path] | None:
    for index, policy in enumerate(list_at(jobset.spec, "volumeClaimPolicies")):
        for place, template in enumerate(list_at(policy, "templates")):
            if dig(template, "metadata", "name") == name:
                return jobset, ("spec", "volumeClaimPolicies", index, "templates", place, *_MODES)
    return None


def _claim(view: ClusterView, workload: Workload, name: str) -> tuple[Resource, Path] | None:
    claim = view.find(Identity("", "PersistentVolumeClaim", workload.namespace, name))
    return None if claim is None else (claim, _MODES)


def _could_share_a_node(view: ClusterView, sharing: list[PodSet]) -> bool:
    """By size alone, and in doubt yes."""
    pools = view.cluster.node_pools
    needed = total((pods.size, pod_requests(pods.spec)) for pods in sharing)
    declared = {name for pool in pools for name in pool.allocatable if "/" in name}

    def holds(offered: Amounts) -> bool:
        # A pool that lists what it has, but not a device that another pool lists, lacks that device.
        return not offered or all(
            amount <= offered.get(name, 0 if name in declared else amount) for name, amount in needed.items()
        )

    return not pools or any(holds(pool.allocatable) for pool in pools)
