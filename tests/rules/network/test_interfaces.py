import pytest

from tests.rules.trainer.builders import env, job, obj, patch, patched, replicated, runtime, said

NETWORKS = "k8s.v1.cni.cncf.io/networks"


@pytest.mark.parametrize(
    ("value", "pod", "severities"),
    [
        ("lo", None, ["error"]),
        ("ib0", None, ["warning"]),
        ("^eth,lo", None, ["warning"]),
        ("=eth", None, ["warning"]),
        ("eth", None, []),
        ("ens,eth0", None, []),
        ("^docker,lo", None, []),
        ("$(INTERFACE)", None, []),
        ("ib0", {"hostNetwork": True, "dnsPolicy": "ClusterFirstWithHostNet"}, []),
    ],
)
def test_the_interface_must_be_one_that_the_pod_has(tmp_path, value, pod, severities):
    objects = runtime(replicated(pod=pod)), job(numNodes=2, env=env(NCCL_SOCKET_IFNAME=value))
    assert [finding.severity for finding in said(tmp_path, "unusable-interface", *objects)] == severities


@pytest.mark.parametrize(
    ("networks", "severities"),
    [
        ("ib-net", []),
        ("team/ib-net@net1", []),
        ('[{"name": "ib-net"}]', []),
        ("ib-nte", ["error"]),
        ("ib-net, storage", ["warning"]),
    ],
)
def test_a_secondary_network_must_exist(tmp_path, networks, severities):
    network = obj("k8s.cni.cncf.io/v1", "NetworkAttachmentDefinition", "ib-net", spec={})
    attached = patched(patch(metadata={"annotations": {NETWORKS: networks}}))
    found = said(tmp_path, "missing-reference", runtime(), attached, network)
    assert [finding.severity for finding in found] == severities
