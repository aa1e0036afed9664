import re

import pytest

from tests.support.generating import TEAM, generate, job, released, verdicts
from tests.support.objects import write_tree
from tests.support.projects import JOB, OBJECTS, edit, example_project, load, trainops, tree
from tests.support.repositories import commit
from trainops._pipeline.on_change import rerun_hash

SETTINGS = """
# overlays/team/kustomization.yaml
configMapGenerator: [{name: settings, literals: [epochs=90]}]
"""
ACCEPTS_UNKNOWN = "# policies/platform.yaml\nrules: {unknown-field: off}\n"
READS_SETTINGS = "    env: [{name: EPOCHS, valueFrom: {configMapKeyRef: {name: settings, key: epochs}}}]\n"


def test_without_a_base_an_edit_is_free(tmp_path):
    edit(released(tmp_path, JOB) / OBJECTS, "1.0", "2.0")
    assert generate(tmp_path).status == 0


def test_an_edit_that_the_cluster_refuses_fails_under_a_base_even_once_generated(tmp_path):
    edit(released(tmp_path, JOB) / OBJECTS, "1.0", "2.0")
    generate(tmp_path)
    result = generate(tmp_path, "--check", "--base", "main")
    [finding] = result.json["findings"]
    assert (result.status, finding["outcome"], finding["file"], finding["line"]) == (1, "rejected", OBJECTS, 9)


@pytest.mark.parametrize("old, new", [("name: resnet", "name: resnet-2"), ("spec:", "spec:\n  suspend: true")])
def test_an_edit_that_the_cluster_takes_passes(tmp_path, old, new):
    edit(released(tmp_path, JOB) / OBJECTS, old, new)
    assert generate(tmp_path, "--base", "main").status == 0


@pytest.mark.parametrize("stray_at_base", [True, False])
def test_an_accepted_unknown_field_does_not_hide_a_refused_update(tmp_path, stray_at_base):
    entry = "{manager: example.com/a, trainingRuntimeSpec: {template: {metadata: {labels: {a: b}}}}}"
    stray = "  novel: 1\n"
    released(tmp_path, JOB + (stray if stray_at_base else ""), ACCEPTS_UNKNOWN)
    (tmp_path / OBJECTS).write_text(JOB + stray + f"  runtimePatches: [{entry}]\n")
    assert verdicts(generate(tmp_path, "--base", "main")) == [("patch-on-running-job", "error")]


def test_a_review_counts_the_gpus_of_a_pruned_job_with_an_accepted_unknown_field(tmp_path):
    released(tmp_path, JOB + "    resourcesPerNode: {limits: {nvidia.com/gpu: 8}}\n  novel: 1\n", ACCEPTS_UNKNOWN)
    edit(tmp_path / OBJECTS, "name: resnet", "name: second")
    review = trainops("diff", "--base", "main", "--format", "json", cwd=tmp_path).json
    assert [each["gpus"] for each in review["pruned"]] == [8]


def test_keep_leaves_the_file_and_the_config_map_that_it_names(tmp_path):
    before = tree(released(tmp_path, job("keep") + READS_SETTINGS, SETTINGS) / TEAM)
    edit(tmp_path / "overlays/team/kustomization.yaml", "=90", "=120")
    result = generate(tmp_path, "--base", "main")
    assert (result.status, verdicts(result)) == (0, [("job-kept", "warning")])
    assert before.items() < tree(tmp_path / TEAM).items()
    assert generate(tmp_path, "--check").status == 0


def test_keep_lets_through_an_edit_that_the_cluster_takes(tmp_path):
    edit(released(tmp_path, job("keep")) / OBJECTS, "spec:", "spec:\n  suspend: true")
    assert verdicts(generate(tmp_path)) == []
    assert load(tmp_path / TEAM / "trainjob-resnet.yaml")["spec"]["suspend"] is True


def test_keep_ends_when_someone_deletes_the_file(tmp_path):
    edit(released(tmp_path, job("keep")) / OBJECTS, "1.0", "2.0")
    (tmp_path / TEAM / "trainjob-resnet.yaml").unlink()
    result = generate(tmp_path, "--base", "main")
    assert result.status == 0
    assert "delete the job from the cluster" in result.json["findings"][0]["help"]
    assert "resnet:2.0" in (tmp_path / TEAM / "trainjob-resnet.yaml").read_text()


def test_rerun_renames_the_job_only_for_an_edit_to_its_spec(tmp_path):
    [first] = tree(released(tmp_path, JOB, "# trainops.yaml\nonChange: rerun\n") / TEAM)
    assert re.fullmatch(r"trainjob-resnet-[0-9a-f]{6}\.yaml", first)
    edit(tmp_path / OBJECTS, "spec:", "  labels: {a: b}\nspec:\n  suspend: true")
    generate(tmp_path)
    assert list(tree(tmp_path / TEAM)) == [first]
    edit(tmp_path / OBJECTS, "1.0", "2.0")
    assert generate(tmp_path, "--base", "main").status == 0
    assert first not in tree(tmp_path / TEAM)


def test_the_rerun_hash_never_changes():
    spec = {"runtimeRef": {"name": "torch"}, "trainer": {"image": "a:1", "env": [{"name": "B"}, {"name": "A"}]}}
    assert rerun_hash(spec) == "ec6df3"


def test_the_rerun_suffix_counts_against_the_name_s_limit(tmp_path):
    name = "name: " + "r" * 45
    assert generate(example_project(tmp_path, job("fail").replace("name: resnet", name))).status == 0
    [finding] = generate(example_project(tmp_path, job("rerun").replace("name: resnet", name))).json["findings"]
    assert (finding["outcome"], finding["line"]) == ("stuck", 4)
    assert "52" in finding["message"] and "rerun" in finding["help"]


def test_an_unknown_mode_is_an_error(tmp_path):
    [finding] = generate(example_project(tmp_path, job("kep"))).json["findings"]
    assert (finding["rule"], finding["help"]) == ("invalid-setting", "did you mean `keep`?")


class TestAPairThatWasAlreadyBroken:
    @pytest.fixture
    def project(self, tmp_path):
        write_tree(tmp_path, {"overlays/old/kustomization.yaml": "resources: [gone.yaml]\n"})
        return released(tmp_path, JOB)

    def test_does_not_fail_another_team_s_change(self, project):
        edit(project / OBJECTS, "name: resnet", "name: resnet-2")
        assert generate(project).status == 1
        result = generate(project, "--check", "--base", "main")
        assert (result.status, verdicts(result)) == (0, [("missing-file", "warning")])

    def test_fails_a_change_that_touches_it(self, project):
        edit(project / "overlays/old/kustomization.yaml", "resources", "namespace: old\nresources")
        assert generate(project, "--check", "--base", "main").status == 1


def test_a_pair_that_was_already_out_of_date_does_not_fail_the_check(tmp_path):
    edit(released(tmp_path, JOB) / OBJECTS, "name: resnet", "name: resnet-2")
    commit(tmp_path)
    assert generate(tmp_path, "--check").status == 1
    assert generate(tmp_path, "--check", "--base", "main").status == 0


def test_a_change_that_breaks_another_team_fails(tmp_path):
    edit(released(tmp_path, JOB) / "overlays/platform/runtime.yaml", "torch-distributed", "torch-2")
    result = generate(tmp_path, "--base", "main")
    assert (result.status, verdicts(result)) == (1, [("missing-runtime", "error")])


def test_a_hand_edit_of_a_generated_file_fails_the_check(tmp_path):
    edit(released(tmp_path, JOB) / TEAM / "trainjob-resnet.yaml", "1.0", "6.6")
    assert generate(tmp_path, "--check", "--base", "main").status == 1


def test_a_refused_edit_that_was_never_generated_does_not_fail_a_later_change(tmp_path):
    edit(released(tmp_path, JOB) / OBJECTS, "1.0", "2.0")
    result = generate(commit(tmp_path), "--check", "--base", "main")
    assert (result.status, verdicts(result)) == (0, [("immutable-field", "warning")])


def test_moving_the_output_does_not_hide_a_refused_edit(tmp_path):
    edit(released(tmp_path, JOB) / OBJECTS, "1.0", "2.0")
    edit(tmp_path / "trainops.yaml", "kind: Project", "kind: Project\noutput: rendered")
    assert verdicts(generate(tmp_path, "--base", "main")) == [("immutable-field", "error")]
