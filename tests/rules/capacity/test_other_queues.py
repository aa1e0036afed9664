import pytest

from tests.rules.trainer.builders import gpus, job, obj, replicated, runtime, said

ON_KAI = runtime(replicated(pod={"schedulerName": "kai-scheduler"}, resources=gpus(8)))
QUEUE = obj("scheduling.run.ai/v2", "Queue", "research", spec={"resources": {"gpu": {"quota": 8, "limit": 16}}})


def queued(name, nodes=1):
    return job({"labels": {"kai.scheduler/queue": name}}, numNodes=nodes)


@pytest.mark.parametrize(
    ("rule", "objects", "count"),
    [
        ("missing-queue", [ON_KAI, queued("reserch"), QUEUE], 1),
        ("missing-queue", [ON_KAI, queued("reserch")], 0),
        ("missing-queue", [ON_KAI, queued("default-queue"), QUEUE], 0),
        ("exceeds-queue-quota", [ON_KAI, queued("research", nodes=3), QUEUE], 1),
        ("exceeds-queue-quota", [ON_KAI, queued("research", nodes=2), QUEUE], 0),
        ("ignored-kai-queue", [runtime(), queued("research"), QUEUE], 1),
    ],
)
def test_a_queue_of_kai(tmp_path, rule, objects, count):
    assert len(said(tmp_path, rule, *objects)) == count
