"""Kueue's quota and flavors. No Kueue runs here, so each expected figure is worked out beside its case."""

import pytest

from tests.support.fit import (
    GPU,
    affinity,
    check,
    cluster_queue,
    experiment,
    group,
    kueue,
    limit_range,
    overlay,
    plain_job,
    pod,
    pool,
    project,
    queueing,
    replicated,
    runtime,
    said,
    train_job,
    training,
)
from trainops._predict.kueue import cohorts

TAINTED = {"nodeTaints": [{"key": "reserved", "effect": "NoSchedule"}]}
POOLED = {name: {"nodeLabels": {"pool": name}} for name in ("h100", "a100")}


def queued(folder, *objects, **settings):
    return check(folder, *objects, **{"kueue": "0.19", **settings})


def gpus(nominal, borrow=None, lend=None):
    limits = {"borrowingLimit": borrow, "lendingLimit": lend}
    return group(h100={GPU: {"nominalQuota": nominal} | {key: n for key, n in limits.items() if n is not None}})


def lender(*quota, cohort="research", **limits):
    return cluster_queue(gpus(*quota, **limits), name="speech", cohortName=cohort)


def cohort(name, *groups, **spec):
    return kueue("Cohort", name, resourceGroups=list(groups), **spec)


def test_a_job_over_the_quota_is_told_by_how_much(tmp_path):
    finding = queued(tmp_path, *queueing(gpus(24)), *training(4, pod(8))).only
    assert finding["message"] == f"needs 32 {GPU}; queue `vision` can reach 24"
    assert (finding["source"], finding["outcome"]) == ("numNodes: 4", "stuck")


def test_jobs_that_only_sum_past_the_quota_are_queueing(tmp_path):
    jobs = [each for name in "abc" for each in training(3, pod(8), name=name)]
    assert queued(tmp_path, *queueing(gpus(24)), *jobs).findings == []


@pytest.mark.parametrize(
    ("own", "others", "reach"),
    [
        (gpus(8), [], 8),
        (gpus(8), [lender(16)], 8 + 16),
        (gpus(0), [lender(16)], 16),
        (gpus(8), [lender(16, cohort="other")], 8),
        (gpus(8, borrow=4), [lender(16)], 8 + 4),
        (gpus(8), [lender(16, lend=5)], 8 + 5),
        (gpus(8, lend=1), [lender(16)], 8 + 16),  # what it keeps is still its own
        (gpus(8), [cohort("research", gpus(10)), lender(16)], 8 + 10 + 16),
        (gpus(8), [cohort("research", parentName="all"), lender(16, cohort="all")], 8 + 16),
        (gpus(8), [cohort("research", gpus(2, borrow=3), parentName="all"), lender(16, cohort="all")], 8 + 2 + 3),
        (
            gpus(8),
            [
                cohort("research", parentName="all"),
                cohort("product", gpus(4, lend=7), parentName="all"),
                lender(16, cohort="product"),
            ],
            8 + 7,
        ),
    ],
)
def test_a_queue_reaches_what_its_cohort_may_lend(tmp_path, own, others, reach):
    objects = [*queueing(own, cohortName="research"), *others]
    finding = queued(tmp_path / "over", *objects, *training(reach + 1, pod(1))).only
    assert finding["message"] == f"needs {reach + 1} {GPU}; queue `vision` can reach {reach}"
    assert queued(tmp_path / "at", *objects, *training(reach, pod(1))).rules == ["needs-borrowing"] * (reach > 8)


def test_v1beta1_names_its_cohort_in_another_field(tmp_path):
    objects = [*queueing(gpus(8), cohort="research", version="v1beta1"), lender(16), *training(3, pod(8))]
    finding = queued(tmp_path, *objects).only
    assert finding["message"] == f"needs 24 {GPU}; queue `vision` has 8, and must borrow 16 from cohort `research`"
    assert (finding["severity"], finding["outcome"]) == ("warning", None)


def test_a_lender_known_by_name_alone_leaves_only_the_borrowing_limit_certain(tmp_path):
    existing, job = [{"kind": "ClusterQueue", "name": "speech"}], training(4, pod(8))
    result = queued(tmp_path / "open", *queueing(gpus(8), cohortName="research"), *job, existing=existing)
    assert (result.findings, "borrowing in cohort research" in result.not_checked) == ([], True)
    result = queued(tmp_path / "limited", *queueing(gpus(8, borrow=8), cohortName="research"), *job, existing=existing)
    assert result.only["message"].endswith("can reach 16")


def test_a_lender_in_an_overlay_that_cannot_be_composed_makes_no_false_error(tmp_path):
    files = overlay("speech", lender(64), also=["gone.yaml"])
    result = queued(tmp_path, *queueing(gpus(8), cohortName="research"), *training(4, pod(8)), files=files)
    assert (result.findings, "borrowing in cohort research" in result.not_checked) == ([], True)


def test_a_clusters_cohorts_are_summed_once_for_all_its_teams(tmp_path, monkeypatch):
    built, build = [], cohorts.Cohorts
    monkeypatch.setattr(cohorts, "Cohorts", lambda *members: built.append(1) or build(*members))
    objects = [kueue("LocalQueue", "default", clusterQueue="vision"), *training(2, pod(8))]
    files = "".join(overlay(team, *objects) for team in "abc")
    folder = project(tmp_path, *queueing(gpus(8), cohortName="research"), lender(8), files=files, kueue="0.19")
    assert (said(folder, "--jobs", "1").rules, len(built)) == (["needs-borrowing"] * 3, 1)


def test_kueue_adds_up_pod_sets_that_run_in_turn(tmp_path):
    after = {"dependsOn": [{"name": "prepare", "status": "Complete"}]}
    in_turn = runtime(replicated("prepare", pod(1)), replicated("node", pod(8), "trainer", **after))
    finding = queued(tmp_path, *queueing(gpus(24)), in_turn, train_job(3)).only
    assert (finding["message"], finding["source"]) == (f"needs 25 {GPU}; queue `vision` can reach 24", "numNodes: 3")
    assert finding["help"].endswith("Kueue counts `prepare` and `node` together")


def test_a_pod_set_is_never_split_but_two_sets_may_take_two_flavors(tmp_path):
    queue = queueing(group(h100=16, a100=24))
    finding = queued(tmp_path / "one", *queue, *training(4, pod(8))).only
    assert finding["message"].endswith("can reach 24 on flavor `a100`")
    assert queued(tmp_path / "two", *queue, *training(3, pod(8), replicated("launcher", pod(8)))).findings == []


def test_one_flavor_must_hold_every_resource_of_its_group(tmp_path):
    queue = queueing(group(h100={GPU: 8, "cpu": 1}, a100={GPU: 1, "cpu": 64}))
    assert queued(tmp_path, *queue, *training(1, pod(8, {"cpu": 8}))).rules == ["exceeds-queue-quota"]


def test_only_the_quota_of_an_eligible_flavor_counts(tmp_path):
    queue = queueing(group(h100=8, a100=64), flavors=POOLED)
    finding = queued(tmp_path, *queue, *training(2, pod(8, nodeSelector={"pool": "h100"}))).only
    assert finding["message"].endswith("can reach 8 on flavor `h100`")


def test_a_queue_that_covers_pods_counts_them(tmp_path):
    finding = queued(tmp_path, *queueing(group(any={"pods": 3})), *training(4, pod())).only
    assert finding["message"] == "needs 4 pods; queue `vision` can reach 3"


def test_a_plain_job_is_admitted_whole_unless_it_agrees_to_less(tmp_path):
    job = plain_job(4, pod(8))
    assert queued(tmp_path / "whole", *queueing(gpus(24)), job).only["source"] == "parallelism: 4"
    job["metadata"]["annotations"] = {"kueue.x-k8s.io/job-min-parallelism": "2"}
    assert queued(tmp_path / "part", *queueing(gpus(24)), job).findings == []


def test_each_trial_is_admitted_by_itself(tmp_path):
    assert queued(tmp_path / "fits", *queueing(gpus(16)), experiment(5, nodes=2, gpus=8)).findings == []
    assert (
        queued(tmp_path / "over", *queueing(gpus(16)), experiment(5, nodes=3, gpus=8)).only["source"] == "numNodes: 3"
    )


@pytest.mark.parametrize(
    ("config", "rules"),
    [
        ({}, ["uncovered-resource"]),
        ({"excludeResourcePrefixes": ["rdma/"]}, []),
        ({"quotaCheckStrategy": "IgnoreUndeclared"}, []),
        ({"transformations": [{"input": "rdma/hca", "strategy": "Replace"}]}, []),
        ({"transformations": [{"input": "rdma/hca", "strategy": "Retain"}]}, ["uncovered-resource"]),
        (
            {"transformations": [{"input": "rdma/hca", "strategy": "Replace", "outputs": {GPU: 1}}]},
            ["exceeds-queue-quota"],
        ),
    ],
)
def test_kueues_configuration_decides_what_is_charged(tmp_path, config, rules):
    job = training(1, pod(8, limits={"rdma/hca": 1}))
    assert queued(tmp_path, *queueing(gpus(8)), *job, kueueConfig=config).rules == rules


@pytest.mark.parametrize(("resource", "help"), [(f"{GPU}s", f"did you mean `{GPU}`? "), ("rdma/hca", "add it to")])
def test_only_a_misspelt_resource_gets_a_suggestion(tmp_path, resource, help):
    finding = queued(tmp_path, *queueing(gpus(8)), *training(1, pod(limits={resource: 1}))).only
    assert finding["help"].startswith(help)


def test_a_flavor_that_sends_pods_to_a_tainted_pool_is_named_in_the_remedy(tmp_path):
    queues = queueing(group(h100=8), flavors={"h100": {"nodeLabels": {"pool": "h100"}}})
    pools = [pool("h100", 4, 8, [{"key": GPU, "effect": "NoSchedule"}])]
    finding = queued(tmp_path, *queues, *training(1, pod(8)), nodePools=pools).only
    assert "to the pods or to ResourceFlavor `h100`" in finding["help"]


def test_a_limit_ranges_default_must_be_covered_too(tmp_path):
    defaults = limit_range({"type": "Container", "defaultRequest": {"memory": "1Gi"}})
    assert "`memory`" in queued(tmp_path, defaults, *queueing(gpus(8)), *training(1, pod(8))).only["message"]


@pytest.mark.parametrize(("release", "rules"), [("0.19", []), ("0.20", ["uncovered-resource"])])
def test_an_older_kueue_does_not_charge_what_resources_per_node_would_have_replaced(tmp_path, release, rules):
    own = runtime(replicated("node", pod(8, {"memory": "8Gi"}), "trainer"))
    job = train_job(trainer={"resourcesPerNode": {"limits": {GPU: 8}}})
    assert queued(tmp_path, *queueing(gpus(8)), own, job, kueue=release).rules == rules


@pytest.mark.parametrize(
    ("fields", "eligible"),
    [
        ({"nodeSelector": {"pool": "a100"}}, True),
        ({"nodeSelector": {"pool": "t4"}}, False),
        ({"nodeSelector": {"zone": "a"}}, True),
        ({"affinity": affinity([("pool", "NotIn", "h100", "a100")])}, False),
        ({"affinity": affinity([("pool", "In", "t4"), ("zone", "In", "a")])}, False),
        ({"affinity": affinity([("pool", "In", "t4")], [("zone", "In", "a")])}, True),
    ],
)
def test_only_the_labels_that_a_flavor_defines_are_compared(tmp_path, fields, eligible):
    result = queued(tmp_path, *queueing(group(h100=8, a100=8), flavors=POOLED), *training(1, pod(8, **fields)))
    assert result.rules == ([] if eligible else ["no-eligible-flavor"])


def test_each_flavors_objection_is_given(tmp_path):
    queue = queueing(group(h100=8, a100=8), flavors=POOLED | {"h100": POOLED["h100"] | TAINTED})
    finding = queued(tmp_path, *queue, *training(1, pod(8, nodeSelector={"pool": "h100"}))).only
    assert finding["message"].endswith(
        "`h100` has the taint `reserved:NoSchedule`; `a100` has `pool: a100`, not `h100`"
    )
    assert finding["help"].startswith("add the toleration")


def test_a_taint_matters_only_in_a_group_that_the_pods_need(tmp_path):
    queue = queueing(group(h100=8), group(any={"cpu": 8}), flavors={"h100": TAINTED})
    assert queued(tmp_path, *queue, *training(1, pod(requests={"cpu": 1}))).findings == []


def test_a_topology_needs_a_flavor_that_has_one(tmp_path):
    asks = {"annotations": {"kueue.x-k8s.io/podset-preferred-topology": "rack"}}
    finding = queued(tmp_path, *queueing(gpus(8)), *training(1, pod(8), pod_metadata=asks)).only
    assert (finding["rule"], finding["source"][-14:]) == ("unavailable-topology", "topology: rack")
