import pytest

from tests.rules.trainer.builders import (
    batch_job,
    deployment,
    experiment,
    gpus,
    job,
    patch,
    patched,
    places,
    pytorch_job,
    replicated,
    runtime,
    said,
)

MOUNT = [{"name": "shm", "mountPath": "/dev/shm"}]


def mounting(limit, **volume):
    return replicated(pod={"volumes": [{"name": "shm", **volume}]}, volumeMounts=MOUNT, resources=gpus(1, **limit))


def test_a_runtime_and_its_jobs_give_one_finding(tmp_path):
    objects = runtime(replicated(resources=gpus(8))), job(), job({"name": "other"})
    assert places(said(tmp_path, "small-shared-memory", *objects)) == [("warning", "node")]


@pytest.mark.parametrize(
    "objects",
    [(runtime(), job(resourcesPerNode=gpus(1))), (pytorch_job(resources=gpus(1)),), (experiment(resources=gpus(1)),)],
    ids=["GPUs from the job", "a v1 job", "a trial"],
)
def test_gpus_without_a_mount(tmp_path, objects):
    assert len(said(tmp_path, "small-shared-memory", *objects)) == 1


@pytest.mark.parametrize(
    "objects",
    [
        (runtime(), job()),
        (runtime(replicated(pod={"hostIPC": True}, resources=gpus(1))),),
        (runtime(mounting({}, hostPath={"path": "/dev/shm"})),),
        (runtime(replicated("model-initializer", "model-initializer", resources=gpus(1)), replicated()),),
        (
            runtime(),
            patched(
                patch(volumes=[{"name": "shm", "emptyDir": {}}], containers=[{"name": "node", "volumeMounts": MOUNT}]),
                resourcesPerNode=gpus(1),
            ),
        ),
        (deployment(resources=gpus(1)), batch_job(resources=gpus(1))),
    ],
    ids=["no GPUs", "hostIPC", "any mount", "an initializer", "patched in", "not training"],
)
def test_room_enough(tmp_path, objects):
    assert said(tmp_path, "small-shared-memory", *objects) == []


def test_a_job_that_lowers_its_limit_below_the_volume_is_blamed(tmp_path):
    node = mounting({"memory": "64Gi"}, emptyDir={"medium": "Memory", "sizeLimit": "16Gi"})
    found = said(tmp_path, "oversized-shared-memory", runtime(node), job(resourcesPerNode=gpus(1, memory="8Gi")))
    assert places(found) == [("warning", "8Gi")]


@pytest.mark.parametrize(
    ("limit", "volume"),
    [
        ({"memory": "16Gi"}, {"medium": "Memory", "sizeLimit": "16384Mi"}),
        ({}, {"medium": "Memory", "sizeLimit": "16Gi"}),
        ({"memory": "1Gi"}, {"medium": "Memory"}),
        ({"memory": "1Gi"}, {"sizeLimit": "16Gi"}),
    ],
)
def test_the_volume_is_not_oversized(tmp_path, limit, volume):
    assert said(tmp_path, "oversized-shared-memory", runtime(mounting(limit, emptyDir=volume))) == []
