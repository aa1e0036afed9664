import pytest

from tests.support.projects import JOB, example_project, findings


def admission_policy(group, resource):
    return f"""\
# policies/own.yaml
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {{name: own}}
spec:
  matchConstraints:
    resourceRules: [{{apiGroups: ["{group}"], apiVersions: ["*"], operations: [CREATE], resources: [{resource}]}}]
  validations: [expression: "true"]
"""


def settings(text):
    return f"# policies/platform.yaml\n{text}\n"


@pytest.mark.parametrize(
    ("policy", "help"),
    [
        (settings("match: {clusters: [gpuu]}"), "did you mean `gpu`?"),
        (settings("match: {overlays: [taem]}"), "did you mean `team`?"),
        (settings("rules: {forbidden-kind: {deny: [resourcequota]}}"), "did you mean `ResourceQuota`?"),
        (settings("rules: {forbidden-patch-field: {deny: [nodeSelectr]}}"), "did you mean `nodeSelector`?"),
        (admission_policy("", "pod"), "did you mean `pods`?"),
        (admission_policy("kubeflow.org", "trainjobs"), "add `trainer.kubeflow.org` to `apiGroups`"),
    ],
)
def test_a_name_that_matches_nothing_is_pointed_out(tmp_path, policy, help):
    [finding] = findings(example_project(tmp_path, JOB, policy))
    assert (finding["rule"], finding["help"]) == ("ineffective-policy", help)
    assert finding["file"].startswith("policies/")


@pytest.mark.parametrize(
    "policy",
    [
        settings("match: {overlays: [later-*]}"),
        settings("rules: {forbidden-kind: {deny: [RayCluster]}, forbidden-patch-field: {deny: [metadata.labels]}}"),
        *(admission_policy("", name) for name in ("endpoints", "pods/exec")),
        admission_policy("batch.volcano.sh", "jobs"),
        admission_policy("kubeflow.org", "notebooks"),
    ],
)
def test_a_name_that_may_exist_is_not(tmp_path, policy):
    assert findings(example_project(tmp_path, JOB, policy)) == []


def test_a_policy_with_a_misspelt_api_version_is_an_error(tmp_path):
    [finding] = findings(example_project(tmp_path, JOB, settings("apiVersion: trainop/v1")))
    assert (finding["severity"], finding["file"], finding["line"]) == ("error", "policies/platform.yaml", 1)
