"""What Kueue refuses although its CRDs allow it."""

import pytest

from tests.support.fit import (
    GPU,
    QUEUE,
    check,
    cluster_queue,
    experiment,
    group,
    kueue,
    pod,
    queueing,
    training,
)

DEADLINE = "kueue.x-k8s.io/max-exec-time-seconds"
OPEN = queueing(group(h100=8))
SPOT = {"key": "spot", "effect": "NoSchedule"}


def lends(nominal, limit):
    return group(h100={GPU: {"nominalQuota": nominal, "lendingLimit": limit}})


def covering(*covered):
    return group(h100={"cpu": 1, GPU: 8}) | {"coveredResources": list(covered)}


def wide(flavors, resources, prefix=""):
    amounts = {f"example.com/{prefix}r{index}": 1 for index in range(resources)}
    return group(**{f"{prefix}f{index}": amounts for index in range(flavors)})


REFUSED = {
    "order": (cluster_queue(covering(GPU, "cpu")), "name: cpu"),
    "stray": (cluster_queue(covering("cpu", "nvidia.com/gpus")), f"name: {GPU}"),
    "resource-twice": (cluster_queue(group(a=1), group(b=1)), GPU),
    "resource-name": (cluster_queue(group(a={"my gpu": 1})), "my gpu"),
    "flavor-twice": (cluster_queue(group(a=1), group(a={"cpu": 1})), "name: a"),
    "negative": (cluster_queue(group(h100=-1)), "nominalQuota: -1"),
    "lends-alone": (cluster_queue(lends(8, 4)), "lendingLimit: 4"),
    "lends-too-much": (cluster_queue(lends(8, 9), cohortName="all"), "lendingLimit: 9"),
    "root-lends": (kueue("Cohort", "all", resourceGroups=[lends(8, 4)]), "lendingLimit: 4"),
    "pairs": (cluster_queue(wide(27, 19)), "flavors:"),
    "flavors": (cluster_queue(*(wide(52, 1, prefix) for prefix in "abcde")), "resourceGroups:"),
    "weight": (cluster_queue(fairSharing={"weight": -1}), "weight: -1"),
    "selector": (cluster_queue(namespaceSelector={"matchLabels": {"team": "a b"}}), "team: a b"),
    "on-flavors": (
        cluster_queue(group(h100=8), admissionChecksStrategy={"admissionChecks": [{"name": "a", "onFlavors": ["b"]}]}),
        "b",
    ),
    "node-label": (kueue("ResourceFlavor", "h100", nodeLabels={"gpu": "H100 SXM"}), "gpu: H100 SXM"),
    "taint-twice": (kueue("ResourceFlavor", "h100", nodeTaints=[SPOT, SPOT | {"value": "a"}]), "key: spot"),
    "toleration": (kueue("ResourceFlavor", "h100", tolerations=[{"key": "a b"}]), "key: a b"),
}


@pytest.mark.parametrize(("body", "source"), REFUSED.values(), ids=REFUSED)
def test_a_malformed_object_is_rejected_at_its_line(tmp_path, body, source):
    finding = check(tmp_path, body, kueue="0.19").only
    assert (finding["rule"], finding["outcome"], finding["source"]) == ("invalid-queue", "rejected", source)


def test_what_is_just_within_the_limits_passes(tmp_path):
    objects = [
        cluster_queue(lends(8, 8), wide(32, 16), cohortName="all"),
        kueue("Cohort", "all", parentName="root", resourceGroups=[lends(8, 9)]),
        kueue("ResourceFlavor", "h100", nodeTaints=[SPOT, SPOT | {"effect": "NoExecute"}]),
    ]
    assert check(tmp_path, *objects, kueue="0.19").findings == []


def test_jobs_are_not_held_to_a_queue_that_is_refused(tmp_path):
    result = check(tmp_path, *queueing(group(h100=-8)), *training(1, pod(8)), kueue="0.19")
    assert (result.rules, "admission by Kueue" in result.not_checked) == (["invalid-queue"], True)


@pytest.mark.parametrize(
    "settings",
    [
        {"labels": {QUEUE: "Team_A"}},
        {"labels": {DEADLINE: "0"}},
        {"labels": {DEADLINE: "2h"}},
        {
            "pod_metadata": {
                "annotations": {f"kueue.x-k8s.io/podset-{mode}-topology": "rack" for mode in ("required", "preferred")}
            }
        },
    ],
)
def test_a_job_is_rejected_for_kueues_own_metadata(tmp_path, settings):
    finding = check(tmp_path, *OPEN, *training(1, pod(8), **settings), kueue="0.19").only
    assert (finding["rule"], finding["outcome"]) == ("invalid-queued-job", "rejected")


def test_a_trial_that_kueue_refuses_leaves_its_experiment_stuck(tmp_path):
    finding = check(tmp_path, *OPEN, experiment(1, 1, 8, {DEADLINE: "2h"}), kueue="0.19").only
    assert (finding["rule"], finding["outcome"]) == ("invalid-queued-job", "stuck")


def test_kueues_labels_mean_nothing_without_kueue(tmp_path):
    assert check(tmp_path, *training(1, pod(8), labels={DEADLINE: "2h"})).findings == []
