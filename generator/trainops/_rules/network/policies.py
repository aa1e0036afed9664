"""NetworkPolicies against the traffic that the nodes of a job need."""

from __future__ import annotations

from collections.abc import Iterator

from trainops._documents.paths import map_at
from trainops._documents.resources import Fault, Identity, Resource
from trainops._findings import NotChecked
from trainops._k8s.kinds import TRAIN_JOB, V1_JOBS, kind_names
from trainops._k8s.pods import NETWORKS
from trainops._predict.model.cluster_view import ClusterView
from trainops._predict.model.network_policies import Labels, Traffic, namespace_labels, opens_any_port, traffic
from trainops._predict.model.workload import PodSet, Workload
from trainops._rules.rule import Results, rule
from trainops._rules.trainer._pods import framework, node_count, training_pods

_POLICY = ("networking.k8s.io", "NetworkPolicy")
# These can allow what a NetworkPolicy does not.
_OTHER_POLICIES = (
    ("cilium.io", "CiliumNetworkPolicy"),
    ("cilium.io", "CiliumClusterwideNetworkPolicy"),
    ("projectcalico.org", "NetworkPolicy"),
    ("projectcalico.org", "GlobalNetworkPolicy"),
    ("crd.projectcalico.org", "NetworkPolicy"),
    ("crd.projectcalico.org", "GlobalNetworkPolicy"),
    ("crd.antrea.io", "NetworkPolicy"),
    ("crd.antrea.io", "ClusterNetworkPolicy"),
    ("policy.networking.k8s.io", "AdminNetworkPolicy"),
    ("policy.networking.k8s.io", "ClusterNetworkPolicy"),
)
_CONTROLLERS_LABELS = (
    "jobset.sigs.k8s.io/",
    "batch.kubernetes.io/",
    "training.kubeflow.org/",
    "kueue.x-k8s.io/",
    "job-name",
    "controller-uid",
)
_ALLOW_DNS = (
    "add the egress rule `{to: [{namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: kube-system}}}], "
    "ports: [{port: 53, protocol: UDP}, {port: 53, protocol: TCP}]}`"
)


@rule("workload", kinds=kind_names([TRAIN_JOB, *V1_JOBS]))
def blocked_rendezvous(view: ClusterView, workload: Workload) -> Results:
    """The namespace's NetworkPolicies keep the nodes of a job from finding or reaching each other."""
    namespace = workload.namespace
    if not view.inventory.identities(*_POLICY, namespace) or node_count(workload) < 2:
        return
    if workload.job.group_kind == TRAIN_JOB and framework(workload) is None:
        return  # its pods need not talk
    if not _sees_every_policy(view, namespace):
        yield NotChecked("traffic between the nodes of a job", "not all of the network's policies can be read")
        return
    fault = next(_blocks(view, workload, view.all(*_POLICY, namespace)), None)
    if fault:
        # Standalone files may be a part of the namespace's policies.
        yield fault if view.inventory.complete else fault._replace(severity="warning")


def _sees_every_policy(view: ClusterView, namespace: str) -> bool:
    inventory = view.inventory
    for group, kind in _OTHER_POLICIES:
        if inventory.identities(group, kind) or inventory.named(kind, namespace):
            return False
    return inventory.whole and all(map(view.find, inventory.identities(*_POLICY, namespace)))


def _blocks(view: ClusterView, workload: Workload, policies: list[Resource]) -> Iterator[Fault]:
    name = workload.namespace
    namespace = namespace_labels(name, view.find(Identity("", "Namespace", "", name)))
    on_pod_network = [pods for pods in training_pods(workload) if not pods.spec.get("hostNetwork")]
    for pods in on_pod_network:
        egress = traffic(policies, _labels(workload, pods), "Egress")
        if egress.isolating and not egress.allows_dns() and pods.spec.get("dnsPolicy") != "None":
            message = "no policy lets training pods ask DNS, so the nodes of a job cannot find each other"
            yield Fault(message, _ALLOW_DNS, egress.isolating[0], egress.path, on_key=True)
        for allowed in (egress, traffic(policies, _labels(workload, pods), "Ingress")):
            for peers in on_pod_network:
                if allowed.isolating and (peers is not pods or pods.size > 1):
                    yield from _blocked_peers(allowed, pods, _labels(workload, peers), namespace)


def _blocked_peers(allowed: Traffic, pods: PodSet, peers: Labels, namespace: Labels) -> Iterator[Fault]:
    rules = list(allowed.rules_for(peers, namespace))
    has_other_network = NETWORKS in map_at(pods.template, "metadata", "annotations")
    if any(map(opens_any_port, rules)) or (rules and has_other_network):
        return
    direction = allowed.direction.lower()
    message = f"no policy allows {direction} between the pods of a job, so they never meet"
    if rules:
        message = f"{direction} between the pods of a job is open on some ports only, and NCCL, Gloo and MPI pick any"
    side = "from" if direction == "ingress" else "to"
    help = f"add the {direction} rule `{{{side}: [{{podSelector: {{}}}}]}}`, without `ports`"
    yield Fault(message, help, allowed.isolating[0], allowed.path, on_key=True)


def _labels(workload: Workload, pods: PodSet) -> Labels:
    known = map_at(pods.template, "metadata", "labels")
    if workload.job.group_kind == TRAIN_JOB:
        by_jobset = {"jobset-name": pods.holder.name, "replicatedjob-name": pods.name}
        known = known | {f"jobset.sigs.k8s.io/{key}": value for key, value in by_jobset.items()}
    return Labels(known, _CONTROLLERS_LABELS)
