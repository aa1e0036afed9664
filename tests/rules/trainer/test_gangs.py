import pytest

from tests.rules.trainer.builders import (
    GPU,
    gpus,
    job,
    places,
    replicated,
    runtime,
    said,
)

VOLCANO = {"volcano": {}}
SCHEDULED = {"schedulerName": "volcano"}
QUEUE = {"scheduling.volcano.sh/queue-name": "research"}
WAITS = {"dependsOn": [{"name": "prepare", "status": "Complete"}]}
IN_ORDER = {"startupPolicy": {"startupPolicyOrder": "InOrder"}}


def staged(pod, more=None, **spec):
    return runtime(replicated("prepare", None, pod), replicated(pod=pod, more=more), **spec)


@pytest.mark.parametrize(
    ("policy", "expected"), [({"coscheduling": {}, **VOLCANO}, [("error", "podGroupPolicy:")]), (VOLCANO, []), ({}, [])]
)
def test_one_gang_scheduler_at_most(tmp_path, policy, expected):
    assert places(said(tmp_path, "two-gang-schedulers", runtime(podGroupPolicy=policy), job())) == expected


@pytest.mark.parametrize(
    ("own", "expected"),
    [
        (staged(SCHEDULED, WAITS, podGroupPolicy=VOLCANO), [("error", "dependsOn:")]),
        (staged(SCHEDULED, jobset=IN_ORDER, podGroupPolicy=VOLCANO), [("error", "startupPolicyOrder: InOrder")]),
        (staged({}, WAITS, podGroupPolicy={"coscheduling": {}}), [("warning", "dependsOn:")]),
        (staged(SCHEDULED, podGroupPolicy=VOLCANO), []),
        (staged(SCHEDULED, WAITS), []),
    ],
)
def test_a_gang_must_start_together(tmp_path, own, expected):
    assert places(said(tmp_path, "gang-deadlock", own, job())) == expected


@pytest.mark.parametrize(
    ("policy", "resources", "expected"),
    [(VOLCANO, gpus(8), [("warning", "8")]), (VOLCANO, gpus(8) | {"requests": {GPU: 8}}, []), ({}, gpus(8), [])],
)
def test_a_gang_reserves_only_requests(tmp_path, policy, resources, expected):
    found = said(tmp_path, "unreserved-gpus", runtime(podGroupPolicy=policy), job(resourcesPerNode=resources))
    assert places(found) == expected


@pytest.mark.parametrize(
    ("pod", "metadata", "expected"),
    [
        ({}, {}, [("warning", "volcano: {}")]),
        (SCHEDULED, {"annotations": QUEUE}, [("warning", "scheduling.volcano.sh/queue-name: research")]),
        (SCHEDULED, {}, []),
    ],
)
def test_volcano_must_get_the_pods_and_the_queue(tmp_path, pod, metadata, expected):
    objects = runtime(replicated(pod=pod), podGroupPolicy=VOLCANO), job(metadata)
    assert places(said(tmp_path, "ignored-volcano-setting", *objects)) == expected
