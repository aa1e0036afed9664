import pytest

from tests.support.projects import JOB, OBJECTS, example_project, trainops

POLICIES = """\
# policies/kyverno.yaml
apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata: {name: cost-center}
---
apiVersion: policies.kyverno.io/v1
kind: ValidatingPolicy
metadata: {name: never}
# policies/opa/pods.rego
package main
# policies/opa/pods_test.rego
package main
"""


@pytest.mark.parametrize(
    "command", [("generate",), ("validate",), ("validate", OBJECTS, "--cluster", "gpu"), ("policy", "test")]
)
def test_policies_of_other_engines_are_listed_as_not_checked(tmp_path, command):
    result = trainops(*command, cwd=example_project(tmp_path, JOB, POLICIES))
    assert result.status == 0
    assert "not checked: policies/kyverno.yaml (trainops does not run Kyverno policies)" in result.out
    assert "not checked: policies/opa/pods.rego (trainops does not run Rego policies)" in result.out
    assert "pods_test" not in result.out
