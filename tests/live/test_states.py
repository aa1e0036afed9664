"""States that no recording shows, made by changing a recorded pod as a kubelet would."""

import pytest

from tests.support.live_states import recorded
from trainops._live.status.observe import Observed
from trainops._live.status.states import status_of

OUT_OF_MEMORY = {"terminated": {"exitCode": 137, "reason": "OOMKilled"}}


@pytest.mark.parametrize(
    ("container", "state", "words"),
    [
        ({"state": {"waiting": {"reason": "ImagePullBackOff"}}}, "Stuck", "cannot be pulled"),
        ({"state": {"waiting": {"reason": "CrashLoopBackOff"}}, "lastState": OUT_OF_MEMORY}, "Stuck", "out of memory"),
        ({"state": {"waiting": {"reason": "CreateContainerConfigError", "message": "no key"}}}, "Stuck", "no key"),
        ({"state": {"waiting": {"reason": "ContainerCreating"}}}, "Starting", "1 of its 2 pods run"),
    ],
)
def test_a_container_that_waits(container, state, words):
    job, *_, first, second = [body for body in recorded("running") if body["kind"] in ("TrainJob", "Pod")]
    second["status"] |= {"phase": "Pending", "containerStatuses": [{"name": "node", **container}]}
    status = status_of(Observed(job, None, [], [first, second], []))
    assert status.state == state
    assert words in status.reason


def test_an_experiment_runs_while_its_trials_do():
    conditions = [{"type": "Running", "status": "True", "lastTransitionTime": "2026-12-25T16:23:25Z"}]
    experiment = {"kind": "Experiment", "status": {"trialsRunning": 2, "conditions": conditions}}
    assert status_of(Observed(experiment, None, [], [], []))[:3] == ("Running", "2026-12-25T16:23:25Z", "2 trials")
