import pytest

from tests.rules.trainer.builders import (
    GPU,
    batch_job,
    deployment,
    experiment,
    gpus,
    job,
    pipeline,
    places,
    plain_pod,
    pytorch_job,
    queues,
    replicated,
    runtime,
    said,
)

EIGHT = replicated(resources=gpus(8))
LISTED = [{"kind": "ClusterTrainingRuntime", "name": "listed"}]
LIMITED = {"kueue.x-k8s.io/max-exec-time-seconds": "60"}


@pytest.mark.parametrize(
    ("objects", "at", "total"),
    [
        ((runtime(EIGHT), job(numNodes=3)), "3", 24),
        ((runtime(EIGHT, nodes=5),), "5", 40),
        ((runtime(), job(resourcesPerNode={"limits": {"amd.com/gpu": 17}})), "17", 17),
        ((job(spec={"runtimeRef": {"name": "listed"}}, numNodes=3, resourcesPerNode=gpus(8)),), "3", 24),
        ((pytorch_job(3, resources=gpus(8)),), "3", 24),
        ((deployment(3, resources=gpus(8)),), "3", 24),
        ((experiment(3, resources=gpus(8)),), "3", 24),
    ],
)
def test_too_many_gpus_is_blamed_on_what_multiplies_them(tmp_path, objects, at, total):
    (found,) = said(tmp_path, "too-many-gpus", *objects, policy={"max": 16}, existing=LISTED)
    assert (found.severity, found.at) == ("error", at)
    assert found.message.endswith(f"{total} GPUs at once, and the policy allows 16")


def test_the_ceiling_itself_is_allowed(tmp_path):
    assert said(tmp_path, "too-many-gpus", runtime(EIGHT), job(numNodes=2), policy={"max": 16, "maxPerPod": 8}) == []


@pytest.mark.parametrize(("counts", "expected"), [((8, 8, 8), []), ((8, 32), [("error", "'32'")])])
def test_a_pipeline_is_judged_task_by_task(tmp_path, counts, expected):
    tasks = ({"resources": {"accelerator": {"resourceType": GPU, "resourceCount": str(count)}}} for count in counts)
    assert places(said(tmp_path, "too-many-gpus", *pipeline(*tasks), policy={"max": 16})) == expected


def test_a_ceiling_for_one_pod(tmp_path):
    found = said(tmp_path, "too-many-gpus", plain_pod(resources=gpus(8)), policy={"max": 16, "maxPerPod": 4})
    assert places(found) == [("error", "8")]


@pytest.mark.parametrize(("nodes", "expected"), [(4, []), (5, [("error", "5")])])
def test_initializers_do_not_count_as_nodes(tmp_path, nodes, expected):
    own = runtime(replicated("model-initializer", "model-initializer"), replicated())
    assert places(said(tmp_path, "too-many-nodes", own, job(numNodes=nodes), policy={"max": 4})) == expected


def with_job_deadline(seconds):
    node = replicated()
    node["template"]["spec"]["activeDeadlineSeconds"] = seconds
    return runtime(node)


@pytest.mark.parametrize(
    ("objects", "at"),
    [
        ((runtime(), job()), "spec:"),
        ((runtime(replicated(pod={"activeDeadlineSeconds": 60})), job()), "spec:"),
        ((runtime(), job({"labels": LIMITED})), "spec:"),
        ((runtime(), job(spec={"activeDeadlineSeconds": 7200})), "7200"),
        ((with_job_deadline(7200), job()), "7200"),
        ((pytorch_job(),), "spec:"),
    ],
)
def test_no_deadline_or_too_long_a_one(tmp_path, objects, at):
    assert places(said(tmp_path, "missing-deadline", *objects, policy={"maxSeconds": 3600})) == [("error", at)]


@pytest.mark.parametrize(
    "objects",
    [
        (runtime(), deployment()),
        (with_job_deadline(7200), job(spec={"activeDeadlineSeconds": 3600})),
        (with_job_deadline(60), job()),
        (runtime(), job({"labels": LIMITED}), *queues("default")),
        (pytorch_job(spec={"runPolicy": {"activeDeadlineSeconds": 60}}), batch_job(spec={"activeDeadlineSeconds": 60})),
    ],
)
def test_any_deadline_that_ends_the_job_counts(tmp_path, objects):
    assert said(tmp_path, "missing-deadline", *objects, policy={"maxSeconds": 3600}) == []
