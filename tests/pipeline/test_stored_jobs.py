"""How a job is spelt in its file. tests/output/test_applied_again.py holds that against a real API server."""

import pytest

from tests.support.generating import TEAM, generate, job, released, verdicts
from tests.support.projects import JOB, OBJECTS, RUNTIME, edit, example_project, load
from tests.support.repositories import commit

FILE = f"{TEAM}/trainjob-resnet.yaml"
GPUS = "    resourcesPerNode: {limits: {nvidia.com/gpu: 8}}\n"
PATCH = "  runtimePatches: [{manager: example.com/a, trainingRuntimeSpec: {template: {metadata: {labels: {a: b}}}}}]\n"
KUEUE = '# clusters/gpu.yaml\nkueue: "0.19"'
QUEUES = """
    apiVersion: kueue.x-k8s.io/v1beta2
    kind: ClusterQueue
    metadata: {name: team}
    spec:
      namespaceSelector: {}
      resourceGroups: [{coveredResources: [cpu], flavors: [{name: any, resources: [{name: cpu, nominalQuota: 8}]}]}]
    ---
    apiVersion: kueue.x-k8s.io/v1beta2
    kind: ResourceFlavor
    metadata: {name: any}
    ---
    apiVersion: kueue.x-k8s.io/v1beta2
    kind: LocalQueue
    metadata: {name: default}
    spec: {clusterQueue: team}
"""
WITH_ARGS = "# overlays/platform/runtime.yaml\n" + RUNTIME.replace(
    "volumeMounts:", f"args: [--help]\n{' ' * 22}volumeMounts:"
)


def trainer(project):
    return load(project / FILE)["spec"]["trainer"]


def with_a_number(folder, *texts):
    """A project whose job was generated as release 0.1 would."""
    generate(example_project(folder, *texts))
    edit(folder / FILE, '"8"', "8")
    return commit(folder)


@pytest.mark.parametrize("mode", ["fail", "keep"])
@pytest.mark.parametrize("spelling", ['"8"', "8000m"])
def test_another_spelling_of_the_same_amount_is_no_edit(tmp_path, mode, spelling):
    edit(with_a_number(tmp_path, job(mode) + GPUS) / OBJECTS, "gpu: 8", f"gpu: {spelling}")
    result = generate(tmp_path, "--check", "--base", "main")
    assert (result.status, verdicts(result)) == (0, [])


@pytest.mark.parametrize(("old", "new"), [(', value: ""', ""), ("", ', value: ""')])
def test_an_empty_value_neither_leaves_nor_enters_a_job_that_exists(tmp_path, old, new):
    generate(example_project(tmp_path, JOB + "    env: [{name: A}]\n"))
    edit(tmp_path / FILE, "- name: A", f"- {{name: A{old}}}")
    before = trainer(commit(tmp_path))
    edit(tmp_path / OBJECTS, "{name: A}", f"{{name: A{new}}}")
    assert generate(tmp_path, "--base", "main").status == 0
    assert trainer(tmp_path) == before


def test_a_number_that_the_cluster_holds_cannot_be_respelt_by_deleting_the_file(tmp_path):
    (with_a_number(tmp_path, JOB + GPUS) / FILE).unlink()
    assert verdicts(generate(tmp_path, "--base", "main")) == [("immutable-field", "error")]


def test_a_job_that_is_older_than_its_clusters_kueue_can_keep_its_spelling(tmp_path):
    with_a_number(tmp_path, JOB + GPUS, KUEUE)
    edit(tmp_path / OBJECTS, "name: resnet\n", 'name: resnet\n  annotations: {trainops/respell: "false"}\n')
    assert generate(tmp_path, "--base", "main").status == 0
    assert trainer(tmp_path)["resourcesPerNode"]["limits"] == {"nvidia.com/gpu": 8}


@pytest.mark.parametrize(("state", "rule"), [("", "patch-on-running-job"), ("  suspend: true\n", "immutable-field")])
def test_a_first_patch_that_would_respell_a_job_is_one_finding(tmp_path, state, rule):
    (with_a_number(tmp_path, JOB + GPUS + state) / OBJECTS).write_text(JOB + GPUS + state + PATCH)
    assert verdicts(generate(tmp_path, "--base", "main")) == [(rule, "error")]


def test_empty_args_are_dropped_only_where_they_clear_nothing(tmp_path):
    assert "args" not in trainer(released(tmp_path / "plain", JOB + "    args: []\n"))
    assert trainer(released(tmp_path / "clearing", JOB + "    args: []\n", WITH_ARGS))["args"] == []


def test_a_queued_job_cannot_clear_args_and_the_remedy_passes(tmp_path):
    example_project(tmp_path, JOB + "    args: []\n", WITH_ARGS, QUEUES, KUEUE)
    [finding] = generate(tmp_path).json["findings"]
    assert (finding["rule"], finding["outcome"], finding["line"]) == ("queued-job-empty-value", "stuck", 11)
    edit(tmp_path / OBJECTS, ", train.py]\n    args: []", "]\n    args: [train.py]")
    assert verdicts(generate(tmp_path)) == []


@pytest.mark.parametrize(("old", "new"), [("", "    args: []\n"), ("    args: []\n", "")])
def test_a_job_that_exists_goes_on_clearing_or_not_and_says_so(tmp_path, old, new):
    (released(tmp_path, JOB + old, WITH_ARGS) / OBJECTS).write_text(JOB + new)
    result = generate(tmp_path, "--check", "--base", "main")
    assert (result.status, verdicts(result)) == (0, [("ignored-update", "warning")])
