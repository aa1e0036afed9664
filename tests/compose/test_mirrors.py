import pytest

from tests.support.generating import TEAM, generate, job, released, verdicts
from tests.support.projects import JOB, OBJECTS, example_project, findings, load
from trainops._k8s.images import mirrored

MIRRORS = (("docker.io", "mirror.example.com/hub"), ("docker.io/pytorch", "mirror.example.com/torch"))
CLUSTER = "# clusters/gpu.yaml\nregistryMirrors: {registry.example.com: mirror.example.com/own}\n"


@pytest.mark.parametrize(
    ("image", "expected"),
    [
        ("python:3.12", "mirror.example.com/hub/library/python:3.12"),
        ("pytorch/pytorch@sha256:abc", "mirror.example.com/torch/pytorch@sha256:abc"),
        ("pytorch-labs/ao", "mirror.example.com/hub/pytorch-labs/ao"),
        ("ghcr.io/kubeflow/trainer", "ghcr.io/kubeflow/trainer"),
        ("${trialParameters.image}", "${trialParameters.image}"),
    ],
)
def test_the_longest_prefix_of_the_full_name_wins(image, expected):
    assert mirrored(image, MIRRORS) == expected


def test_policy_judges_the_mirrored_image_at_the_line_that_names_it(tmp_path):
    policy = (
        "# policies/platform.yaml\nrules: {untrusted-registry: {allow: [mirror.example.com/]}, unpinned-image: error}"
    )
    assert generate(example_project(tmp_path, JOB, CLUSTER, policy)).status == 0
    image = load(tmp_path / TEAM / "trainjob-resnet.yaml")["spec"]["trainer"]["image"]
    assert image == "mirror.example.com/own/ml/resnet:1.0"
    [finding] = findings(example_project(tmp_path, JOB.replace("1.0", "latest"), CLUSTER, policy))
    assert (finding["rule"], finding["file"], finding["line"]) == ("unpinned-image", OBJECTS, 9)


@pytest.mark.parametrize(("mode", "rules"), [("fail", ["immutable-field"]), ("keep", ["job-kept"]), ("rerun", [])])
def test_a_new_mirror_is_an_edit_of_a_job(tmp_path, mode, rules):
    example_project(released(tmp_path, job(mode)), job(mode), CLUSTER)
    assert [rule for rule, _ in verdicts(generate(tmp_path, "--base", "main"))] == rules


def test_a_mirror_is_no_url(tmp_path):
    [finding] = findings(example_project(tmp_path, JOB, CLUSTER.replace(": mirror", ": https://mirror")))
    assert (finding["rule"], finding["file"]) == ("invalid-setting", "clusters/gpu.yaml")
