"""A kept file is applied like any other, so it is checked like any other."""

import pytest

from tests.support.generating import TEAM, generate, job, released, verdicts
from tests.support.projects import OBJECTS, edit

KEPT = f"{TEAM}/trainjob-resnet.yaml"
POLICY = "# policies/platform.yaml\nrules: {untrusted-registry: {allow: [registry.example.com/]}}\n"


def test_a_hand_edit_of_a_kept_file_does_not_escape_policy(tmp_path):
    edit(released(tmp_path, job("keep"), POLICY) / KEPT, "registry.example.com", "elsewhere.test")
    result = generate(tmp_path, "--check", "--base", "main")
    [error] = [each for each in result.json["findings"] if each["severity"] == "error"]
    assert (result.status, error["rule"], error["file"]) == (1, "untrusted-registry", OBJECTS)


def test_a_later_policy_only_warns_of_a_kept_file_that_passed_review(tmp_path):
    released(tmp_path, job("keep"), POLICY)
    for path in (OBJECTS, "policies/platform.yaml", "overlays/platform/runtime.yaml"):
        edit(tmp_path / path, "registry.example.com", "new.example.com")
    result = generate(tmp_path, "--base", "main")
    assert (result.status, verdicts(result)) == (0, [("untrusted-registry", "warning"), ("job-kept", "warning")])


def test_the_runtime_of_a_kept_job_cannot_be_renamed(tmp_path):
    released(tmp_path, job("keep"))
    for path in (OBJECTS, "overlays/platform/runtime.yaml"):
        edit(tmp_path / path, "torch-distributed", "torch-2")
    result = generate(tmp_path)
    assert result.status == 1
    assert ("missing-runtime", "error") in verdicts(result)


def test_a_kept_file_that_a_merge_has_broken_is_not_overwritten(tmp_path):
    edit(released(tmp_path, job("keep")) / KEPT, "\nspec:", "\n<<<<<<< HEAD\nspec:")
    edit(tmp_path / OBJECTS, "1.0", "2.0")
    [finding] = generate(tmp_path).json["findings"]
    assert finding["file"] == KEPT and "conflict" in finding["message"]
    assert "<<<<<<<" in (tmp_path / KEPT).read_text()


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("on-change", "onchange", ("invalid-setting", "error")),
        (
            "trainer.kubeflow.org/v1alpha1\nkind: TrainJob",
            "kubeflow.org/v1\nkind: JAXJob",
            ("ignored-setting", "warning"),
        ),
    ],
)
def test_an_annotation_that_would_not_keep_the_job_is_reported(tmp_path, old, new, expected):
    edit(released(tmp_path, job("keep")) / OBJECTS, old, new)
    assert expected in verdicts(generate(tmp_path))
