import pytest

from tests.rules.trainer.builders import (
    batch_job,
    deployment,
    experiment,
    job,
    pipeline,
    places,
    plain_pod,
    pytorch_job,
    replicated,
    runtime,
    said,
)

OURS = {"allow": ["registry.example.com/"]}
FOREIGN = "other.example/tools:1"
DIGEST = "@sha256:" + "ab" * 32


@pytest.mark.parametrize(
    "objects",
    [
        (runtime(), job(image=FOREIGN)),
        (runtime(replicated(image=FOREIGN)),),
        (runtime(replicated(pod={"initContainers": [{"name": "fetch", "image": FOREIGN}]})), job()),
        (plain_pod({"volumes": [{"name": "weights", "image": {"reference": FOREIGN}}]}),),
        (job(spec={"runtimeRef": {"name": "listed"}}, image=FOREIGN),),
        pipeline({}, {"image": FOREIGN}),
        *((make(image=FOREIGN),) for make in (plain_pod, batch_job, deployment, pytorch_job, experiment)),
    ],
)
def test_every_way_in_is_judged(tmp_path, objects):
    existing = [{"kind": "ClusterTrainingRuntime", "name": "listed"}]
    found = said(tmp_path, "untrusted-registry", *objects, policy=OURS, existing=existing)
    assert places(found) == [("error", FOREIGN)]


def test_an_image_that_trainer_adds_is_judged(tmp_path):
    found = said(tmp_path, "untrusted-registry", runtime(policy="flux"), job(numNodes=2), policy=OURS)
    assert found
    assert all("flux-view" in each.message for each in found)


@pytest.mark.parametrize(
    ("entry", "image", "allowed"),
    [
        ("example.com", "example.com/ml/torch:2", True),
        ("example.com", "example.com.test/torch:2", False),
        ("example.com/", "example.com:5000/torch:2", False),
        ("example.com:5000", "example.com:5000/torch:2", True),
        ("example.com/ml", "example.com/ml-forks/torch:2", False),
        ("example.com/ml/torch", f"example.com/ml/torch{DIGEST}", True),
        ("*.example.com/", "eu.example.com/torch:2", True),
        ("*.example.com/", "other.test/eu.example.com/torch:2", False),
        ("docker.io/library/", "ubuntu:24.04", True),
        ("docker.io/library/", "someone/ubuntu:24.04", False),
        ("docker.io", "someone/ubuntu:24.04", True),
        ("pytorch/", "index.docker.io/pytorch/pytorch:2", True),
        ("ubuntu", "docker.io/library/ubuntu:24.04", True),
        ("example.com", "example.com:1", False),
    ],
)
def test_entries_match_whole_parts_of_the_normalised_name(tmp_path, entry, image, allowed):
    policy = {"allow": [*OURS["allow"], entry]}
    assert (said(tmp_path, "untrusted-registry", plain_pod(image=image), policy=policy) == []) == allowed


@pytest.mark.parametrize("rule", ["untrusted-registry", "unpinned-image"])
def test_a_house_rule_is_off_until_configured(tmp_path, rule):
    assert said(tmp_path, rule, plain_pod(image="ubuntu")) == []


@pytest.mark.parametrize(
    ("policy", "image", "count"),
    [
        ("error", "example.com:5000/torch", 1),
        ("error", "torch:latest", 1),
        ("error", f"torch:latest{DIGEST}", 0),
        ("error", "torch:nightly", 0),
        ({"floatingTags": ["night*"]}, "torch:nightly", 1),
        ({"require": "digest", "exempt": ["registry.example.com"]}, "torch:2.13.0", 1),
        ({"require": "digest", "exempt": ["registry.example.com"]}, f"torch{DIGEST}", 0),
    ],
)
def test_pins(tmp_path, policy, image, count):
    assert places(said(tmp_path, "unpinned-image", plain_pod(image=image), policy=policy)) == [("error", image)] * count
