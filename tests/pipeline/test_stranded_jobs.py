import pytest

from tests.support.projects import JOB, edit, example_project, trainops
from tests.support.repositories import commit

RUNTIME_FILE = "overlays/platform/runtime.yaml"
LARGER = ("medium: Memory", "medium: Memory, sizeLimit: 8Gi")


def after_edit(folder, change, trainer="2.2", job=JOB, settings=""):
    project = example_project(folder, job, f"# clusters/gpu.yaml\ntrainer: '{trainer}'", settings)
    assert trainops("generate", cwd=project).status == 0
    edit(commit(project) / RUNTIME_FILE, *change)
    return trainops("generate", "--base", "HEAD", "--strict", "--format", "json", cwd=project)


def test_it_stands_at_the_edit_and_fails_a_strict_run(tmp_path):
    result = after_edit(tmp_path, LARGER)
    (found,) = result.json["findings"]
    assert (result.status, found["rule"], found["severity"]) == (1, "stranded-job", "warning")
    assert found["file"] == RUNTIME_FILE
    assert "sizeLimit" in (tmp_path / RUNTIME_FILE).read_text().splitlines()[found["line"] - 1]


def test_as_an_error_it_holds_the_runtime(tmp_path):
    policy = "# policies/platform.yaml\nrules: {stranded-job: error}"
    result = after_edit(tmp_path, LARGER, settings=policy)
    assert {held["overlay"] for held in result.json["held"]} == {"platform", "team"}


def test_a_suspended_job_gets_one_finding(tmp_path):
    result = after_edit(tmp_path, LARGER, job=JOB + "  suspend: true\n")
    assert [found["rule"] for found in result.json["findings"]] == ["frozen-jobset"]


@pytest.mark.parametrize(
    ("trainer", "change"),
    [
        ("2.3", LARGER),
        ("2.2", ("torch:2.13.0", "torch:2.14.0")),
        ("2.2", ("    volumes:", f"    nodeSelector: {{pool: b}}\n{' ' * 18}volumes:")),
    ],
    ids=["a snapshot", "the job has its own image", "placement may change"],
)
def test_an_edit_that_strands_nothing(tmp_path, trainer, change):
    assert after_edit(tmp_path, change, trainer).json["findings"] == []
