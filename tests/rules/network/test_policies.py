import pytest

from tests.rules.trainer.builders import job, obj, replicated, runtime, said

PEERS = [{"podSelector": {}}]
KUBE_SYSTEM = {"namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": "kube-system"}}}
DNS = {"to": [KUBE_SYSTEM], "ports": [{"port": 53, "protocol": "UDP"}]}


def policy(name="isolate", selector=None, **spec):
    return obj("networking.k8s.io/v1", "NetworkPolicy", name, spec={"podSelector": selector or {}, **spec})


def messages(folder, *objects, nodes=2, pod=None, **cluster):
    found = said(folder, "blocked-rendezvous", runtime(replicated(pod=pod)), job(numNodes=nodes), *objects, **cluster)
    return [finding.message for finding in found]


@pytest.mark.parametrize(
    ("spec", "words"),
    [
        ({}, "no policy allows ingress"),
        ({"ingress": [{"from": PEERS, "ports": [{"port": 29500}]}]}, "some ports only"),
        ({"ingress": [{"from": [KUBE_SYSTEM]}]}, "no policy allows ingress"),
        ({"ingress": [{"from": [{"podSelector": {"matchLabels": {"app": "web"}}}]}]}, "no policy allows ingress"),
        ({"policyTypes": ["Egress"], "egress": [{"to": PEERS}]}, "ask DNS"),
        ({"policyTypes": ["Egress"], "egress": [{"to": PEERS}, {"ports": [{"port": 53}]}]}, "ask DNS"),
        ({"policyTypes": ["Egress"], "egress": [DNS]}, "no policy allows egress"),
    ],
)
def test_what_blocks_the_nodes(tmp_path, spec, words):
    [message] = messages(tmp_path, policy(**spec))
    assert words in message


@pytest.mark.parametrize(
    "objects",
    [
        [policy(), policy("peers", ingress=[{"from": PEERS}])],
        [policy(ingress=[{}])],
        [policy(ingress=[{"from": [{"ipBlock": {"cidr": "10.0.0.0/8"}}]}])],
        [policy(ingress=[{"from": PEERS, "ports": [{"port": 1024, "endPort": 65535}]}])],
        [policy(ingress=[{"from": [{"podSelector": {"matchLabels": {"jobset.sigs.k8s.io/jobset-name": "resnet"}}}]}])],
        [policy(selector={"matchLabels": {"app": "web"}})],
        [policy(policyTypes=["Egress"], egress=[DNS, {"to": PEERS}])],
        [policy(), obj("cilium.io/v2", "CiliumNetworkPolicy", "more", spec={})],
    ],
)
def test_what_lets_them_through(tmp_path, objects):
    assert messages(tmp_path, *objects) == []


@pytest.mark.parametrize(
    "setting", [{"nodes": 1}, {"pod": {"hostNetwork": True}}, {"existing": [{"kind": "NetworkPolicy", "name": "*"}]}]
)
def test_where_a_policy_that_denies_all_proves_nothing(tmp_path, setting):
    assert messages(tmp_path, policy(), **setting) == []
