import pytest

from tests.rules.trainer.builders import IMAGE, job, replicated, runtime, said

BOARD = replicated("board", step=None, command=["tensorboard", "--logdir=/logs"])


def beside_the_trainer(**container):
    return runtime(replicated(pod={"containers": [{"name": "node", "image": IMAGE}, {"name": "helper", **container}]}))


@pytest.mark.parametrize(
    ("own", "count"),
    [
        (beside_the_trainer(image=IMAGE, command=["sh", "-c", "mkdir /x; sleep infinity"]), 1),
        (beside_the_trainer(image="fluent/fluent-bit:3"), 1),
        (beside_the_trainer(image=IMAGE, command=["timeout", "60", "tensorboard"]), 0),
        (beside_the_trainer(image=IMAGE, command=["python", "upload.py"]), 0),
        (runtime(replicated(), BOARD), 1),
        (
            runtime(
                replicated(), BOARD, jobset={"successPolicy": {"operator": "All", "targetReplicatedJobs": ["node"]}}
            ),
            0,
        ),
    ],
)
def test_a_container_that_the_job_waits_for_must_end(tmp_path, own, count):
    assert len(said(tmp_path, "outliving-container", own, job(command=["torchrun", "train.py"]))) == count


@pytest.mark.parametrize(
    ("rules", "count"),
    [
        ([{"action": "FailJobSet", "onJobFailureReasons": ["PodFailurePolicy"]}], 1),
        ([{"action": "RestartJobSet"}, {"action": "FailJobSet", "onJobFailureReasons": ["DeadlineExceeded"]}], 1),
        ([{"action": "FailJobSet", "onJobFailureReasons": ["DeadlineExceeded"]}, {"action": "RestartJobSet"}], 0),
    ],
)
def test_a_failure_rule_must_be_reachable(tmp_path, rules, count):
    named = [{"name": f"rule{index}", **rule} for index, rule in enumerate(rules)]
    own = runtime(jobset={"failurePolicy": {"rules": named}})
    assert len(said(tmp_path, "ineffective-restart-policy", own, job())) == count
