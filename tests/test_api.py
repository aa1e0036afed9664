import pytest

import trainops
from tests.support.projects import JOB, OBJECTS, example_project


def test_the_public_names_stay():
    assert {"Error", "__version__", "build", "generate", "render", "validate"} <= set(trainops.__all__)


def test_generate_reports_what_it_would_change_and_then_changes_it(tmp_path):
    checked = trainops.generate(example_project(tmp_path, JOB), check=True)
    assert (checked["ok"], checked["findings"], bool(checked["changes"])) == (False, [], True)
    assert trainops.generate(tmp_path)["changes"] == checked["changes"]
    assert trainops.generate(tmp_path, check=True)["ok"]


def test_validate_gives_the_json_report(tmp_path):
    report = trainops.validate(example_project(tmp_path, JOB + "  activeDeadlineSeconds: 9\n") / OBJECTS, trainer="2.1")
    assert (report["ok"], report["findings"][0]["rule"]) == (False, "unknown-field")


def test_build_and_render_give_plain_objects(tmp_path):
    example_project(tmp_path, JOB)
    assert trainops.build(tmp_path / "overlays/team")[0]["metadata"] == {"name": "resnet", "namespace": "team"}
    assert [each["kind"] for each in trainops.render(tmp_path / "overlays")] == ["JobSet"]


def test_a_failure_raises_one_type_with_its_findings(tmp_path):
    with pytest.raises(trainops.Error, match="runtime") as raised:
        trainops.render(example_project(tmp_path, JOB) / OBJECTS)
    assert raised.value.findings[0]["rule"] == "missing-runtime"
    with pytest.raises(trainops.Error, match="does not exist"):
        trainops.build(tmp_path / "nowhere")
