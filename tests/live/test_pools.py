import pytest
import yaml

from tests.support import needs
from trainops._live.cluster.pools import merged_pools
from trainops._live.cluster.yaml_edit import edited


def node(name, labels, taints=(), **sizes):
    return {
        "metadata": {"name": name, "labels": labels},
        "spec": {"taints": list(taints)},
        "status": {"allocatable": {"cpu": "8", "hugepages-1Gi": "0", **sizes}},
    }


def test_what_is_of_one_node_or_of_the_moment_does_not_split_a_pool():
    cordoned = [{"key": "node.kubernetes.io/unschedulable", "effect": "NoSchedule"}]
    nodes = [
        node(name, {"eks.amazonaws.com/nodegroup": "work", "alpha.eksctl.io/instance-id": name * 2, "id": name}, taints)
        for name, taints in (("a", ()), ("b", cordoned))
    ]
    assert merged_pools(nodes, [], ()) == [
        {"name": "work", "nodes": 2, "labels": {"eks.amazonaws.com/nodegroup": "work"}, "allocatable": {"cpu": 8}}
    ]


def test_a_label_that_only_some_nodes_have_splits_a_pool_so_that_a_job_may_select_it():
    pools = merged_pools([node("a", {}), node("b", {}), node("c", {"disk": "nvme"})], [], ())
    assert [(pool["name"], pool["nodes"], pool.get("labels")) for pool in pools] == [
        ("cpu", 2, None),
        ("cpu-2", 1, {"disk": "nvme"}),
    ]
    assert merged_pools([node("c", {"disk": "nvme"}), node("a", {}), node("b", {})], pools, ()) == pools


def test_a_label_of_kubernetes_is_recorded_only_if_a_flavor_selects_it():
    zone = "topology.kubernetes.io/zone"
    nodes = [node("a", {zone: "x"}), node("b", {zone: "y"})]
    assert [len(merged_pools(nodes, [], selected)) for selected in ((), (zone,))] == [1, 2]


def test_a_pool_that_has_outgrown_its_written_size_grows():
    written = [{"name": "mine", "nodes": 1, "labels": {"pool": "a"}}]
    assert merged_pools([node(name, {"pool": "a"}) for name in "xyz"], written, ())[0]["nodes"] == 3


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
def test_an_edit_does_not_spread_through_an_anchor_and_loses_no_comment(ending):
    needs.module("ruamel.yaml")
    text = "a: &size {cpu: 1} # first\nb: *size\nkueue: '0.19' # gone\n".replace("\n", ending)
    wanted = {"a": {"cpu": 2}, "b": {"cpu": 1}, "label": "on"}
    result = edited(text, "cluster.yaml", 0, wanted)
    assert yaml.safe_load(result) == wanted
    assert f"# first{ending}" in result
    assert f"# gone{ending}" in result
