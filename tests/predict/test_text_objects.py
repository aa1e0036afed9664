"""A job that stands as YAML in a ConfigMap is checked as that job."""

import textwrap

import pytest

from tests.support.projects import JOB, OBJECTS, example_project, trainops

MISSPELT = JOB.replace("torch-distributed", "torch-distribted")


def config_map(text, key="job.yaml"):
    return f"apiVersion: v1\nkind: ConfigMap\nmetadata: {{name: jobs}}\ndata:\n  {key}: |\n" + textwrap.indent(
        text, "    "
    )


def checked(folder, *texts):
    report = trainops("validate", "--format", "json", cwd=example_project(folder, *texts)).json
    found = [(entry["rule"], entry["outcome"], entry["file"], entry["line"]) for entry in report["findings"]]
    return found, f"{report['notChecked']}"


def test_a_fault_is_at_its_line_in_the_config_map(tmp_path):
    assert checked(tmp_path, config_map(MISSPELT))[0] == [("missing-runtime", "stuck", OBJECTS, 12)]


def test_a_fault_is_at_its_line_in_a_generators_file(tmp_path):
    kustomization = "# overlays/team/kustomization.yaml\nconfigMapGenerator: [{name: jobs, files: [job.yaml]}]\n"
    text = f"# overlays/team/job.yaml\n{JOB}---\n{JOB}    numNodes: two\n"
    found, _ = checked(tmp_path, JOB, kustomization, text)
    assert found == [("wrong-type", "stuck", "overlays/team/job.yaml", 22)]


@pytest.mark.parametrize(
    "text",
    [
        JOB,
        JOB.replace("name: resnet", "generateName: nightly-"),
        JOB.replace("metadata:\n  name: resnet\n", ""),
        "apiVersion: batch/v1\nkind: Job\nmetadata: {name: a}\nspec:\n  ttlSecondsAfterFinished: 5\n"
        "  template: {spec: {restartPolicy: Never, containers: [{name: a, image: a}]}}\n",
    ],
)
def test_what_only_argo_cd_minds_is_no_fault(tmp_path, text):
    assert checked(tmp_path, config_map(text))[0] == []


def test_the_policy_holds_despite_a_variable_in_the_command(tmp_path):
    policy = "# policies/platform.yaml\nrules: {untrusted-registry: {allow: [registry.example.com]}}\n"
    text = JOB.replace("registry.example.com", "evil.example.net").replace("train.py", "'${HOME}/train.py'")
    assert ("untrusted-registry", None, OBJECTS, 14) in checked(tmp_path, config_map(text), policy)[0]


@pytest.mark.parametrize("mark", ["${TAG}", "$TAG", "{{ .tag }}", "__TAG__", "<tag>"])
def test_a_job_with_placeholders_is_listed_as_not_checked(tmp_path, mark):
    found, skipped = checked(tmp_path, config_map(MISSPELT.replace("name: resnet", f"name: {mark}")))
    assert found == []
    assert "the TrainJob in `data[job.yaml]` of ConfigMap/jobs" in skipped
    assert f"placeholders, such as `{mark}`" in skipped


def test_a_job_in_a_script_is_listed_as_not_checked(tmp_path):
    found, skipped = checked(tmp_path, config_map(f"kubectl create -f - <<END\n{JOB}END\n", "submit.sh"))
    assert found == []
    assert "it is part of other text" in skipped


def test_a_manifest_that_is_no_yaml_is_an_error(tmp_path):
    found, _ = checked(tmp_path, config_map(JOB.replace("train.py]", "train.py")))
    assert [entry[0] for entry in found] == ["invalid-yaml"]


def test_a_broken_job_in_text_does_not_hide_the_real_one_of_its_name(tmp_path):
    found, _ = checked(tmp_path, MISSPELT, config_map(f"{JOB}    numNodes: two\n"))
    assert sorted(entry[0] for entry in found) == ["missing-runtime", "wrong-type"]
