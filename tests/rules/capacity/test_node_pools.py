"""What is said, and where. Whether a pod fits at all is compared with the scheduler in tests/differential."""

import pytest

from tests.support.fit import (
    GPU,
    QUEUE,
    check,
    dump,
    experiment,
    group,
    limit_range,
    overlay,
    plain_job,
    pod,
    pool,
    pytorch_job,
    queueing,
    replicated,
    runtime,
    train_job,
    training,
)

TAINT = {"key": GPU, "effect": "NoSchedule"}
H100 = [pool("h100", 4, 8, cpu=64, memory="512Gi")]


def test_a_pod_that_is_too_large_is_blamed_on_its_amount(tmp_path):
    finding = check(tmp_path, *training(1, pod(16)), nodePools=[pool("cpu", 9, cpu=8), *H100]).only
    assert finding["message"] == f"a pod of `node` needs 16 {GPU}; a node of pool `h100` has 8"
    assert (finding["source"], finding["severity"], finding["outcome"]) == (f"{GPU}: 16", "error", "stuck")


def test_a_gang_that_is_too_large_is_blamed_on_num_nodes(tmp_path):
    finding = check(tmp_path, *training(5, pod(8)), nodePools=H100).only
    assert finding["message"] == f"needs 40 {GPU} at once; pool `h100` has 32"
    assert (finding["source"], finding["outcome"]) == ("numNodes: 5", "stuck")


def test_gpus_left_over_on_each_node_do_not_add_up(tmp_path):
    finding = check(tmp_path, *training(5, pod(5)), nodePools=H100).only
    assert finding["message"] == f"needs 5 pods at once with 5 {GPU} each; pool `h100` has room for 4"


def test_two_billion_nodes_are_counted_and_not_enumerated(tmp_path):
    job = pytorch_job(2_000_000_000, pod(8))
    assert f"needs 16000000008 {GPU} at once" in check(tmp_path, job, nodePools=H100).only["message"]


@pytest.mark.parametrize(
    ("selector", "help"), [({"pool": "h10"}, "did you mean `h100`?"), ({"pol": "h100"}, "did you mean `pool`?")]
)
def test_a_misspelt_selector_gets_a_suggestion(tmp_path, selector, help):
    finding = check(tmp_path, *training(1, pod(nodeSelector=selector)), nodePools=H100).only
    assert (finding["help"], finding["source"]) == (help, dump(selector).strip())


def test_a_taint_is_named_and_not_the_pool_without_gpus(tmp_path):
    finding = check(tmp_path, *training(1, pod(8)), nodePools=[pool("cpu", 9, cpu=8), pool("h100", 4, 8, [TAINT])]).only
    assert (
        finding["message"] == f"pods of `node` fit only pool `h100`, and do not tolerate the taint `{GPU}:NoSchedule`"
    )


def test_a_pool_of_no_nodes_takes_no_pod(tmp_path):
    assert "`nodes` is 0" in check(tmp_path, *training(1, pod(8)), nodePools=[pool("h100", 0, 8)]).only["message"]


@pytest.mark.parametrize("key", ["topology.kubernetes.io/zone", "nvidia.com/gpu.product"])
def test_a_label_that_nodes_get_by_themselves_is_taken_on_trust(tmp_path, key):
    result = check(tmp_path, *training(1, pod(nodeSelector={key: "a"})), nodePools=H100)
    assert (result.findings, key in result.not_checked) == ([], True)


def test_such_a_label_is_checked_once_the_pool_declares_it(tmp_path):
    pools = [pool("h100", 4, 8, labels={"topology.kubernetes.io/zone": "b"})]
    job = training(1, pod(nodeSelector={"topology.kubernetes.io/zone": "a"}))
    assert check(tmp_path, *job, nodePools=pools).rules == ["unschedulable-pod"]


def test_memory_that_a_pool_leaves_out_is_not_checked(tmp_path):
    result = check(tmp_path, *training(2, pod(8, {"memory": "9Ti"})), nodePools=[pool("h100", 4, 8)])
    assert (result.findings, "memory on nodes" in result.not_checked) == ([], True)


def test_without_node_pools_nothing_is_checked_and_that_is_said(tmp_path):
    result = check(tmp_path, *training(500, pod(64)))
    assert (result.findings, "nodePools" in result.not_checked) == ([], True)


def test_a_step_that_ends_first_takes_its_turn_alone(tmp_path):
    first, after = replicated("prepare", pod(8)), {"dependsOn": [{"name": "prepare", "status": "Complete"}]}
    in_turn = runtime(first, replicated("node", pod(8), "trainer", **after))
    assert check(tmp_path / "in-turn", in_turn, train_job(4), nodePools=H100).findings == []
    assert check(tmp_path / "together", *training(4, pod(8), first), nodePools=H100).rules == ["gang-too-large"]


def test_a_master_counts_with_its_workers(tmp_path):
    finding = check(tmp_path, pytorch_job(4, pod(8)), nodePools=H100).only
    assert (finding["rule"], finding["source"]) == ("gang-too-large", "replicas: 4")


def test_a_plain_job_needs_room_for_one_pod(tmp_path):
    assert check(tmp_path / "many", plain_job(100, pod(8)), nodePools=H100).findings == []
    assert check(tmp_path / "large", plain_job(1, pod(9)), nodePools=H100).rules == ["unschedulable-pod"]


def test_trials_that_fit_only_singly_get_a_warning(tmp_path):
    finding = check(tmp_path, experiment(parallel=3, nodes=2, gpus=8), nodePools=H100).only
    assert finding["message"] == f"3 trials side by side need 48 {GPU} at once; pool `h100` has 32"
    assert (finding["severity"], finding["outcome"], finding["source"]) == ("warning", None, "parallelTrialCount: 3")
    assert "at most 2" in finding["help"]


def test_trials_in_a_queue_take_turns(tmp_path):
    sweep = experiment(parallel=3, nodes=2, gpus=8)
    assert check(tmp_path, sweep, *queueing(group(h100=32)), nodePools=H100, kueue="0.19").findings == []


def test_a_runtime_by_itself_gets_a_warning(tmp_path):
    finding = check(tmp_path, training(1, pod(16))[0], nodePools=H100).only
    assert (finding["severity"], finding["outcome"]) == ("warning", None)


def test_a_runtime_may_get_its_toleration_from_an_overlay_that_cannot_be_composed(tmp_path):
    objects, cluster = training(1, pod(8))[:1], {"nodePools": [pool("h100", 4, 8, [TAINT])], "kueue": "0.19"}
    assert check(tmp_path / "whole", *objects, **cluster).rules == ["unschedulable-pod"]
    assert check(tmp_path / "broken", *objects, files=overlay("queues", also=["gone.yaml"]), **cluster).findings == []


def test_a_limit_ranges_default_counts_towards_the_pod(tmp_path):
    defaults = limit_range({"type": "Container", "defaultRequest": {"memory": "1Ti"}})
    assert "needs 1Ti memory" in check(tmp_path, defaults, *training(1, pod()), nodePools=H100).only["message"]


def test_a_flavor_brings_its_tolerations(tmp_path):
    queue = queueing(group(h100=32), flavors={"h100": {"tolerations": [{"key": GPU, "operator": "Exists"}]}})
    pools = [pool("h100", 4, 8, [TAINT])]
    assert check(tmp_path, *queue, *training(4, pod(8)), nodePools=pools, kueue="0.19").findings == []


def test_a_pod_set_is_not_split_between_the_pools_of_two_flavors(tmp_path):
    flavors = {name: {"nodeLabels": {"pool": name}} for name in ("h100", "a100")}
    objects = [*queueing(group(h100=64, a100=64), flavors=flavors), *training(5, pod(8))]
    finding = check(tmp_path, *objects, nodePools=[*H100, pool("a100", 3, 8)], kueue="0.19").only
    assert finding["message"] == f"needs 40 {GPU} at once; pool `h100` has 32"


def test_a_flavor_whose_labels_no_pool_has_is_named(tmp_path):
    objects = [*queueing(group(h200=32), flavors={"h200": {"nodeLabels": {"pool": "h200"}}}), *training(1, pod(8))]
    finding = check(tmp_path, *objects, nodePools=H100, kueue="0.19").only
    assert finding["message"].startswith("flavor `h200` sends pods of `node` to nodes with `pool: h200`")


def test_a_queue_known_by_name_alone_may_tolerate_anything(tmp_path):
    job = training(1, pod(8), labels={QUEUE: "vision"})
    existing = [{"kind": "LocalQueue", "name": "vision"}, {"kind": "ResourceFlavor", "name": "*"}]
    result = check(tmp_path, *job, nodePools=[pool("h100", 4, 8, [TAINT])], kueue="0.19", existing=existing)
    assert (result.findings, "admission by Kueue" in result.not_checked) == ([], True)


def test_a_missing_toleration_is_shown_in_the_teams_file_and_not_in_the_shared_runtime(tmp_path):
    job = train_job(on="torch-distributed", trainer={"resourcesPerNode": {"limits": {GPU: 8}}})
    finding = check(tmp_path, job, nodePools=[pool("h100", 4, 8, [TAINT])]).only
    assert (finding["file"], finding["source"]) == ("overlays/team/objects.yaml", f"{GPU}: 8")


def test_a_cluster_may_add_the_toleration_for_a_device_itself(tmp_path):
    cluster = {"nodePools": [pool("h100", 4, 8, [TAINT])], "extendedResourceToleration": True}
    assert check(tmp_path / "gpus", *training(4, pod(8)), **cluster).findings == []
    assert check(tmp_path / "cpus", *training(1, pod(requests={"cpu": 1})), **cluster).rules == ["unschedulable-pod"]
