"""What is said, and where. The verdicts themselves are compared with the API server in tests/differential."""

from tests.support.fit import (
    GPU,
    check,
    container,
    dump,
    experiment,
    limit_range,
    make,
    plain_job,
    pod,
    quota,
    replicated,
    said,
    train_job,
    training,
)

GPUS_24 = quota({f"requests.{GPU}": 24, "requests.cpu": 30})


def test_too_many_nodes_are_one_finding_about_the_gpus(tmp_path):
    finding = check(tmp_path, GPUS_24, *training(4, pod(8, {"cpu": 10}))).only
    assert finding["message"] == f"needs 32 {GPU} at once; ResourceQuota `quota` allows 24"
    assert (finding["source"], finding["outcome"]) == ("numNodes: 4", "stuck")
    assert finding["help"].endswith("raised by 8")


def test_one_pod_over_the_quota_is_blamed_on_its_amount(tmp_path):
    finding = check(tmp_path, quota({"limits.memory": "1Ti"}), *training(2, pod(limits={"memory": "1500Gi"}))).only
    assert finding["message"] == "a pod of `node` needs 1500Gi memory in limits; ResourceQuota `quota` allows 1Ti"
    assert finding["source"] == "memory: 1500Gi"


def test_jobs_that_go_over_only_together_are_no_fault(tmp_path):
    jobs = [each for name in ("a", "b") for each in training(3, pod(8, {"cpu": 1}), name=name)]
    assert check(tmp_path, GPUS_24, *jobs).findings == []


def test_an_initializer_takes_its_turn_alone(tmp_path):
    fetch = {"containers": [container("dataset-initializer", {"cpu": 20})]}
    job = training(3, pod(8, {"cpu": 10}), replicated("dataset-initializer", fetch, "dataset-initializer"))
    assert check(tmp_path, GPUS_24, *job).findings == []


def test_a_plain_job_gets_by_with_fewer_pods(tmp_path):
    assert check(tmp_path, GPUS_24, plain_job(10, pod(8, {"cpu": 1}))).findings == []


def test_a_bare_pod_is_rejected_and_not_stuck(tmp_path):
    assert check(tmp_path, GPUS_24, make("v1", "Pod", "probe", spec=pod(32, {"cpu": 1}))).only["outcome"] == "rejected"


def test_trials_that_fit_only_singly_get_a_warning(tmp_path):
    finding = check(tmp_path, quota({f"requests.{GPU}": 24}), experiment(parallel=3, nodes=2, gpus=8)).only
    assert (finding["severity"], finding["source"]) == ("warning", "parallelTrialCount: 3")


def test_a_runtime_by_itself_is_not_held_to_a_quota(tmp_path):
    assert check(tmp_path, GPUS_24, training(1, pod(32))[0]).findings == []


def test_the_default_priority_class_puts_a_pod_in_scope(tmp_path):
    normal = make("scheduling.k8s.io/v1", "PriorityClass", "normal", value=1, globalDefault=True)
    scope = {"matchExpressions": [{"scopeName": "PriorityClass", "operator": "In", "values": ["normal"]}]}
    objects = [normal, quota({"pods": 1}, scopeSelector=scope), *training(2, pod())]
    assert check(tmp_path, *objects).rules == ["exceeds-resource-quota"]


def test_all_that_a_container_leaves_out_is_one_finding(tmp_path):
    finding = check(tmp_path, quota({"cpu": 8, "limits.memory": "8Gi"}), *training(1, pod())).only
    assert finding["message"] == (
        "container `node` does not set `limits.memory` and `requests.cpu`, which ResourceQuota `quota` demands"
    )


def test_a_missing_limit_is_blamed_on_the_limits_that_are_there(tmp_path):
    job = training(1, pod(requests={"cpu": 1}, limits={"memory": "1Gi"}))
    assert check(tmp_path, quota({"limits.cpu": 8}), *job).only["source"] == "limits:"


def test_a_limit_range_known_by_name_alone_may_fill_the_gap(tmp_path):
    existing = [{"kind": "LimitRange", "namespace": "team", "name": "defaults"}]
    result = check(tmp_path, quota({"cpu": 8}), *training(1, pod()), existing=existing)
    assert (result.findings, "LimitRange" in result.not_checked) == ([], True)


def test_a_quota_among_loose_files_binds_but_proves_no_omission(tmp_path):
    (tmp_path / "all.yaml").write_text(dump(GPUS_24, *training(4, pod(8))))
    assert said(tmp_path, "all.yaml").rules == ["exceeds-resource-quota"]


def test_a_request_above_the_default_limit_says_where_the_limit_came_from(tmp_path):
    defaults = limit_range({"type": "Container", "max": {"memory": "4Gi"}})
    finding = check(tmp_path, defaults, *training(1, pod(requests={"memory": "64Gi"}))).only
    assert finding["message"].endswith("and sets no limit; LimitRange `range` gives it a limit of 4Gi")
    assert (finding["source"], finding["outcome"]) == ("memory: 64Gi", "stuck")
    assert finding["help"] == "ask for at most 4Gi, or have its `max` raised"


def test_the_job_that_takes_the_count_over_is_rejected(tmp_path):
    jobs = [train_job(name=name, on="torch-distributed") for name in ("a", "b", "c")]
    finding = check(tmp_path, quota({"count/trainjobs.trainer.kubeflow.org": 2}), *jobs).only
    assert (finding["source"], finding["outcome"]) == ("name: c", "rejected")


def test_a_limits_key_beside_the_enforced_one_does_no_harm(tmp_path):
    assert check(tmp_path / "both", quota({f"limits.{GPU}": 8, f"requests.{GPU}": 8})).findings == []
    assert check(tmp_path / "bare", quota({GPU: 8})).only["help"] == f"write `requests.{GPU}`"
