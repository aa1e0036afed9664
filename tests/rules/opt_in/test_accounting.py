import pytest

from tests.rules.trainer.builders import (
    deployment,
    job,
    obj,
    places,
    pytorch_job,
    queues,
    replicated,
    runtime,
    said,
)

COSTS = {"labels": ["cost-center"], "values": {"cost-center": ["cc-*"]}}
PAID = {"cost-center": "cc-17"}
QUEUED = {"labels": {"kueue.x-k8s.io/queue-name": "training"}}
SHARED = job(spec={"runtimeRef": {"name": "torch-distributed"}})


@pytest.mark.parametrize(
    ("labels", "at"),
    [({}, "metadata:"), ({"cost-center": ""}, "metadata:"), ({"cost-center": "mine"}, "mine"), (PAID, None)],
)
def test_a_job_needs_its_labels(tmp_path, labels, at):
    found = said(tmp_path, "missing-label", runtime(), job({"labels": labels}), policy=COSTS)
    assert places(found) == ([("error", at)] if at else [])


def test_other_kinds_need_them_only_if_listed(tmp_path):
    objects = obj("v1", "Namespace", "team"), runtime(), job()
    (found,) = said(tmp_path, "missing-label", *objects, policy=COSTS | {"kinds": ["Namespace"]})
    assert found.message == "this Namespace lacks the required label `cost-center`"


def test_a_shared_runtime_is_not_blamed_for_a_teams_pod_labels(tmp_path):
    (found,) = said(tmp_path, "missing-pod-label", SHARED, policy=COSTS)
    assert (found.file, found.at) == ("overlays/team/objects.yaml", "metadata:")


def test_pod_labels_may_come_from_the_runtime(tmp_path):
    assert said(tmp_path, "missing-pod-label", runtime(replicated(labels=PAID)), job(), policy=COSTS) == []


@pytest.mark.parametrize(
    ("objects", "policy", "at"),
    [
        ((runtime(), job(), *queues()), "error", "metadata:"),
        ((pytorch_job(),), "error", "metadata:"),
        ((runtime(), job(QUEUED), *queues()), {"allow": ["batch-*"]}, "training"),
        ((runtime(), job(QUEUED), *queues()), "error", None),
        ((runtime(), job(), *queues("default")), "error", None),
        ((pytorch_job(spec={"runPolicy": {"schedulingPolicy": {"queue": "research"}}}),), "error", None),
        ((runtime(), deployment()), "error", None),
    ],
)
def test_a_job_needs_a_queue(tmp_path, objects, policy, at):
    assert places(said(tmp_path, "unqueued-job", *objects, policy=policy)) == ([("error", at)] if at else [])
