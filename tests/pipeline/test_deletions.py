"""Admission policies on DELETE see what Argo CD prunes, and nothing else."""

import shutil

import pytest

from tests.policy.vap.support import binding, policy, text_of
from tests.support.objects import write_tree
from tests.support.projects import JOB, OBJECTS, example_project, trainops
from tests.support.repositories import commit

SETTINGS = "{apiVersion: v1, kind: ConfigMap, metadata: {name: settings}}\n"
FINALIZER = """\
# trainops.yaml
argocd:
  repoURL: https://git.example.com/a.git
  patches:
    - target: {kind: Application}
      patch: "[{op: add, path: /metadata/finalizers, value: [resources-finalizer.argocd.argoproj.io]}]"
"""


def repository(folder, expression, *texts, job=JOB, operation="DELETE"):
    rule = {"resources": ["trainjobs"], "operations": [operation]}
    policies = f"# policies/house.yaml\n{text_of(policy(expression, rule=rule), binding())}"
    result = trainops("generate", cwd=example_project(folder, job, SETTINGS, policies, *texts))
    assert result.status == 0, result.out
    return commit(folder)


def without_the_job(project, *flags):
    (project / OBJECTS).write_text(SETTINGS)
    return trainops("generate", *flags, cwd=project)


def test_a_denied_deletion_is_an_error_and_the_file_stays(tmp_path):
    project = repository(tmp_path, "object != null || oldObject.metadata.name != 'resnet'")
    (found,) = without_the_job(project, "--base", "HEAD", "--format", "json").json["findings"]
    assert (found["rule"], found["severity"]) == ("policy-violation", "error")
    assert found["file"] == "overlays/team/kustomization.yaml"
    assert "prunes `TrainJob/resnet`" in found["message"]
    assert (project / "manifests/clusters/gpu/team/trainjob-resnet.yaml").exists()


def test_without_a_base_it_is_not_checked_and_the_gate_still_sees_it(tmp_path):
    project = repository(tmp_path, "false")
    assert "not checked: admission policies on DELETE" in without_the_job(project).out
    result = trainops("generate", "--check", "--base", "HEAD", cwd=project)
    assert (result.status, "prunes `TrainJob/resnet`" in result.out) == (1, True)


@pytest.mark.parametrize(
    ("expression", "operation", "said"),
    [
        ("request.operation == 'DELETE' && oldObject.spec.runtimeRef.kind != ''", "DELETE", "no findings"),
        ("oldObject.status.conditions.exists(c, c.type == 'Complete')", "DELETE", "depends on `oldObject.status`"),
        ("object.metadata.name != ''", "*", "warning[policy-violation]"),
        ("object.metadata.name != ''", "CREATE", "no findings"),
    ],
)
def test_a_deletion_that_is_not_denied_passes(tmp_path, expression, operation, said):
    result = without_the_job(repository(tmp_path, expression, operation=operation), "--base", "HEAD")
    assert result.status == 0
    assert said in result.out


def test_what_argo_cd_leaves_behind_is_not_deleted(tmp_path):
    guard = "  name: resnet\n  annotations: {argocd.argoproj.io/sync-options: Prune=false}\n"
    project = repository(tmp_path, "false", job=JOB.replace("  name: resnet\n", guard))
    assert without_the_job(project, "--base", "HEAD").status == 0


@pytest.mark.parametrize(("settings", "status"), [("", 0), (FINALIZER, 1)], ids=["left behind", "finalizer"])
def test_a_removed_overlay_s_objects_are_deleted_only_by_a_finalizer(tmp_path, settings, status):
    project = repository(tmp_path, "false", settings, "# clusters/gpu.yaml\noverlays: [overlays/*]\n")
    shutil.rmtree(project / "overlays/team")
    result = trainops("generate", "--base", "HEAD", cwd=project)
    assert (result.status, "prunes `TrainJob/resnet`" in result.out) == (status, bool(status)), result.out


def test_a_policy_test_with_an_old_object_alone_is_a_deletion(tmp_path):
    cases = [
        {"name": "deleted", "expect": "fail", "oldObject": "job.yaml"},
        {"name": "created", "expect": "skip", "object": "job.yaml"},
    ]
    test = {"apiVersion": "trainops/v1", "kind": "PolicyTest", "policy": "house", "cases": cases}
    files = {"policies/tests/house.yaml": text_of(test), "policies/tests/job.yaml": JOB}
    result = trainops("policy", "test", cwd=write_tree(repository(tmp_path, "false"), files))
    assert result.out.endswith("2 passed, 0 failed\n")
