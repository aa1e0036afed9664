import pytest

from tests.predict.cluster import cluster, job, predict, runtime, step, verdicts
from trainops._predict.trainer.predict import predict_runtime

SOUND = runtime()
BROKEN = runtime("mlPolicy: {}", step(pod="dnsPolicy: None"))
NEW_IMAGE = runtime("mlPolicy: {}", step(container="image: example.com/fit:2"))
SUSPENDED = "suspend: true"
MOVED = ["nodeSelector: {pool: b}"]


@pytest.mark.parametrize("version", ["2.2", "2.3"])
def test_breaking_a_runtime_is_a_fault_that_does_not_stop_a_running_job(version):
    assert verdicts(predict(BROKEN + job(), version, before=SOUND + job())) == [("invalid-pod", None)]


@pytest.mark.parametrize("version", ["2.2", "2.3"])
def test_mending_a_runtime_does_not_free_a_job_whose_jobset_exists(version):
    assert verdicts(predict(SOUND + job(), version, before=BROKEN + job())) == [("ignored-update", "stuck")]


@pytest.mark.parametrize(("version", "expected"), [("2.2", []), ("2.3", [("ignored-update", "stuck")])])
def test_a_job_without_a_jobset_sees_a_mended_runtime_until_snapshots(version, expected):
    refused = runtime(jobset="network: {subdomain: 3d}")
    assert verdicts(predict(SOUND + job(), version, before=refused + job())) == expected


def test_an_edit_that_a_running_job_ignores_is_a_warning():
    [fault] = predict(SOUND + job("trainer: {numNodes: 4}"), "2.1", before=SOUND + job("trainer: {numNodes: 2}")).faults
    assert (fault.rule, fault.severity, fault.path) == ("ignored-update", "warning", ("spec", "trainer", "numNodes"))


@pytest.mark.parametrize(("version", "expected"), [("2.2", [("frozen-jobset", None)]), ("2.3", [])])
def test_editing_the_runtime_of_a_suspended_job_spoils_its_resume(version, expected):
    assert verdicts(predict(NEW_IMAGE + job(SUSPENDED), version, before=SOUND + job(SUSPENDED))) == expected


def test_a_job_without_pods_may_be_suspended_and_patched_at_once():
    idle = "trainer: {numNodes: 0}"
    assert verdicts(predict(SOUND + job(f"{{{idle}, {SUSPENDED}}}", pods=MOVED), before=SOUND + job(idle))) == []


def test_patches_of_a_running_job_are_compared_even_without_its_runtime():
    assert verdicts(predict(job(pods=MOVED), before=job())) == [("patch-on-running-job", "rejected")]


def test_an_empty_list_in_a_patch_is_no_change():
    after = job(pods=["{nodeSelector: {pool: b}, tolerations: []}"])
    assert verdicts(predict(SOUND + after, before=SOUND + job(pods=MOVED))) == []


def test_a_job_that_was_refused_is_created_afresh():
    refused = job(pods=["containers: [{name: node, env: [{name: A, value: b}]}]"])
    assert verdicts(predict(SOUND + job(pods=MOVED), before=SOUND + refused)) == []


def test_the_update_that_opts_a_runtime_out_of_its_webhook_is_still_checked():
    label = "  labels: {trainer.kubeflow.org/webhook-validation: disabled}\n  name: base"
    (old, new), target = cluster(
        SOUND + runtime("mlPolicy: {}", step(job="replicas: 2")).replace("  name: base", label)
    )
    assert verdicts(predict_runtime(new, target)) == []
    assert verdicts(predict_runtime(new, target, old)) == [("replicated-step", "rejected")]
