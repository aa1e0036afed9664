"""Whose files stay as they are, and what a policy cannot excuse."""

import pytest

from tests.support.fit import dump, experiment
from tests.support.generating import generate, released, verdicts
from tests.support.objects import write_tree
from tests.support.projects import JOB, OBJECTS, edit, example_project, trainops, tree

RUNTIME = "overlays/platform/runtime.yaml"
UNTRUSTED = "untrusted-registry: {allow: [registry.example.com/]}"
STRAY_AND_UNTRUSTED = JOB.replace("registry.example.com", "elsewhere.test") + "    foo: 1\n"


def test_a_runtime_is_not_replaced_by_one_that_breaks_its_jobs(tmp_path):
    before = tree(released(tmp_path, JOB) / "manifests")
    edit(tmp_path / RUNTIME, "volumes: [{name: shm,", "volumes: [{name: shmm,")
    assert verdicts(generate(tmp_path)) == [("unknown-volume", "error")]
    assert tree(tmp_path / "manifests") == before


def test_a_quota_in_another_team_s_namespace_does_not_bind_that_team(tmp_path):
    entries = "overlays: [overlays/platform, {path: overlays/*, namespaces: ['{overlay}']}]"
    example_project(tmp_path, JOB, f"# clusters/gpu.yaml\n{entries}\n")
    quota = "{apiVersion: v1, kind: ResourceQuota, metadata: {name: a, namespace: team}, spec: {hard: {pods: '0'}}}"
    write_tree(tmp_path, {"overlays/rival/kustomization.yaml": "resources: [q.yaml]", "overlays/rival/q.yaml": quota})
    result = generate(tmp_path)
    assert verdicts(result) == [("outside-namespaces", "error")]
    assert [each["overlay"] for each in result.json["held"]] == ["rival"]


@pytest.mark.parametrize(
    "policy",
    [
        f"rules: {{{UNTRUSTED}, unknown-field: off}}",
        f"rules: {{{UNTRUSTED}}}\nwaivers: [{{rule: unknown-field, reason: a}}]",
    ],
)
def test_an_accepted_unknown_field_does_not_spare_an_object_the_other_rules(tmp_path, policy):
    example_project(tmp_path, STRAY_AND_UNTRUSTED, f"# policies/platform.yaml\n{policy}\n")
    assert verdicts(generate(tmp_path)) == [("untrusted-registry", "error")]


def test_an_accepted_unknown_field_does_not_spare_a_trial_the_other_rules(tmp_path):
    sweep = experiment(1, nodes=1, gpus=0)
    sweep["spec"]["trialTemplate"]["trialSpec"]["spec"]["trainer"] |= {
        "env": [{"name": "PET_NNODES", "value": "2"}],
        "foo": 1,
    }
    example_project(tmp_path, dump(sweep), "# policies/platform.yaml\nrules: {unknown-field: off}\n")
    assert verdicts(generate(tmp_path)) == [("reserved-env", "error")]


def test_a_baseline_records_what_lies_behind_an_unknown_field(tmp_path):
    example_project(tmp_path, STRAY_AND_UNTRUSTED, f"# policies/platform.yaml\nrules: {{{UNTRUSTED}}}\n")
    trainops("validate", "--write-baseline", cwd=tmp_path)
    result = generate(tmp_path)
    assert (result.status, {each["rule"] for each in result.json["waived"]}) == (
        0,
        {"unknown-field", "untrusted-registry"},
    )


@pytest.mark.parametrize("policy", ["rules: {invalid-yaml: off}", "waivers: [{rule: invalid-yaml, reason: a}]"])
def test_what_keeps_an_overlay_from_being_composed_is_always_shown(tmp_path, policy):
    example_project(tmp_path, JOB + "  a: [\n", f"# policies/platform.yaml\n{policy}\n")
    [finding] = generate(tmp_path).json["findings"]
    assert (finding["rule"], finding["severity"], finding["file"]) == ("invalid-yaml", "error", OBJECTS)


def test_a_team_s_own_edit_does_not_hold_the_platform_back_even_if_the_error_lies_in_a_runtime(tmp_path):
    released(tmp_path, JOB)
    edit(tmp_path / RUNTIME, "2.13.0", "2.14.0")
    labels = "{pod-security.kubernetes.io/enforce: restricted}"
    edit(
        tmp_path / OBJECTS,
        JOB,
        f"{JOB}---\napiVersion: v1\nkind: Namespace\nmetadata: {{name: team, labels: {labels}}}",
    )
    result = generate(tmp_path).json
    assert [each["file"] for each in result["findings"]] == [RUNTIME]
    assert [each["overlay"] for each in result["held"]] == ["team"]
