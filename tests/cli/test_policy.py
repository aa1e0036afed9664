"""Admission policies in a project, and `trainops policy test`."""

import re
from pathlib import Path

import pytest
import yaml

from tests.policy.vap.support import binding, policy, text_of
from tests.support.projects import JOB, edit, example_project, findings, split_example, trainops

MANUAL = Path(__file__).parents[2] / "docs" / "admission-policies.md"
# The policy, its test, and what the manual says that they print.
EXAMPLE = "".join(re.findall(r"```yaml\n(# policies/.*?)```", MANUAL.read_text(), flags=re.DOTALL))
TEST = "policies/tests/own-registry.yaml"


@pytest.fixture
def project(tmp_path):
    return example_project(tmp_path, JOB, EXAMPLE)


def run(project, *arguments):
    return trainops("policy", "test", *arguments, cwd=project)


def line_of(project, finding):
    return (project / finding["file"]).read_text().splitlines()[finding["line"] - 1].strip()


def violations(project):
    return [finding for finding in findings(project) if finding["rule"] == "policy-violation"]


def test_a_policy_for_pods_points_at_the_line_of_the_job_that_set_the_image(project):
    assert violations(project) == []
    edit(project / "overlays/team/objects.yaml", "registry.example.com/ml/resnet", "docker.io/resnet")
    (finding,) = violations(project)
    assert (finding["severity"], finding["object"]) == ("error", "TrainJob/resnet")
    assert finding["message"] == "`own-registry`: docker.io/resnet:1.0 is not from registry.example.com/"
    assert line_of(project, finding) == "image: docker.io/resnet:1.0"


def test_a_policy_for_pods_holds_for_other_workloads(tmp_path):
    deployment = """
        apiVersion: apps/v1
        kind: Deployment
        metadata: {name: board}
        spec:
          selector: {matchLabels: {app: board}}
          template:
            metadata: {labels: {app: board}}
            spec:
              containers:
                - name: board
                  image: docker.io/board:1.0
        """
    project = example_project(tmp_path, deployment, EXAMPLE)
    (finding,) = violations(project)
    assert (finding["object"], line_of(project, finding)) == ("Deployment/board", "image: docker.io/board:1.0")


def test_jobs_and_runtimes_are_seen_with_their_defaults(tmp_path):
    expression = (
        "object.kind == 'TrainJob' ? object.spec.runtimeRef.kind == 'TrainingRuntime' "
        ": object.spec.template.spec.replicatedJobs[0].replicas == 2"
    )
    files = text_of(policy(expression, rule={"apiGroups": ["trainer.kubeflow.org"]}), binding())
    found = violations(example_project(tmp_path, JOB, f"# policies/house.yaml\n{files}"))
    assert sorted(each["object"] for each in found) == ["ClusterTrainingRuntime/torch-distributed", "TrainJob/resnet"]
    assert all(each["message"].endswith("is false") for each in found)


def test_a_waiver_names_the_policy(project):
    edit(project / "overlays/team/objects.yaml", "registry.example.com/ml/resnet", "docker.io/resnet")
    waiver = "kind: Policy\nwaivers: [{rule: policy-violation, policy: other, reason: trial}]"
    edit(project / "policies/platform.yaml", "kind: Policy", waiver)
    assert len(violations(project)) == 1
    edit(project / "policies/platform.yaml", "policy: other", "policy: own-registry")
    assert violations(project) == []


def test_cel_that_does_not_compile_stops_everything(project):
    edit(project / "policies/own-registry.yaml", "size(variables.foreign)", "size(variables.foreing)")
    edit(project / "overlays/team/objects.yaml", "command:", "comand:")
    (finding,) = findings(project)
    assert (finding["rule"], finding["help"]) == ("invalid-policy", "did you mean `foreign`?")
    assert "foreing" in line_of(project, finding)
    assert run(project).status == 1


def test_the_cases_of_the_manual_pass_and_print_what_it_shows(project):
    result = run(project)
    assert result.status == 0, result
    assert f"$ trainops policy test\n{result.out}```" in MANUAL.read_text()


def test_the_api_server_accepts_the_policy_of_the_manual(apiserver):
    for body in yaml.safe_load_all(split_example(EXAMPLE)["policies/own-registry.yaml"]):
        apiserver.create(body, dry_run=True).expect()


@pytest.mark.parametrize(
    ("file", "old", "new", "said"),
    [
        (TEST, "expect: pass", "expect: fail", "expected `fail`, but it passes"),
        (TEST, "expect: fail", "expect: pass", "expected `pass`, but it fails"),
        (TEST, "message: docker.io", "message: quay.io", "no message has `quay.io"),
        ("policies/own-registry.yaml", "[Deny]", "[Warn]", "expected `fail`, but it gets a warning"),
        ("policies/own-registry.yaml", "[pods]", "[pod]", "expected `pass`, but the policy does not apply to it"),
        ("policies/own-registry.yaml", "!c.image", "!c.imag", "expected `fail`, but the policy cannot be evaluated"),
    ],
)
def test_a_case_that_is_not_met_fails_the_run(project, file, old, new, said):
    edit(project / file, old, new)
    result = run(project)
    assert result.status == 1
    assert re.search(rf"^FAIL  own-registry: .*\n +{TEST}:\d+:\d+: {re.escape(said)}", result.out, re.MULTILINE)


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ("policy: own-registry", "policy: own-regstry", "did you mean `own-registry`?"),
        ("policy: own-registry", "policy: own-registry\ncluster: gup", "no cluster `gup`"),
        ("expect: pass", "expect: passes", "did you mean `pass`?"),
        ("cases:", "case:", "did you mean `cases`?"),
        ("containers:", "contaners:", "did you mean `containers`?"),
        ("kind: Pod", "knd: Pod", "not a Kubernetes object"),
        ("runtime.yaml", "runtme.yaml", "does not exist"),
        ("../../overlays", "../../../overlays", "outside"),
        ("name: torch-distributed", "name: torch", "torch"),
    ],
)
def test_a_malformed_test_is_an_error_at_its_line(project, old, new, said):
    edit(project / TEST, old, new)
    result = run(project)
    assert (result.status, result.out) == (1, "")
    assert result.err.startswith(f"{TEST}:")
    assert said in result.err


def test_a_case_can_be_an_update_with_parameters_of_its_own(tmp_path):
    project = example_project(
        tmp_path,
        """
        # policies/growth.yaml
        apiVersion: admissionregistration.k8s.io/v1
        kind: ValidatingAdmissionPolicy
        metadata: {name: growth}
        spec:
          paramKind: {apiVersion: v1, kind: ConfigMap}
          matchConstraints:
            resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: [UPDATE], resources: [configmaps]}]
          validations: [{expression: "size(object.data) - size(oldObject.data) <= int(params.data.most)"}]
        ---
        apiVersion: admissionregistration.k8s.io/v1
        kind: ValidatingAdmissionPolicyBinding
        metadata: {name: growth}
        spec: {policyName: growth, validationActions: [Deny], paramRef: {name: growth, parameterNotFoundAction: Deny}}
        ---
        {apiVersion: v1, kind: ConfigMap, metadata: {name: growth}, data: {most: "0"}}
        # policies/tests/old.yaml
        {apiVersion: v1, kind: ConfigMap, metadata: {name: a}, data: {a: b}}
        # policies/tests/new.yaml
        {apiVersion: v1, kind: ConfigMap, metadata: {name: a}, data: {a: b, c: d}}
        # policies/tests/growth.yaml
        apiVersion: trainops/v1
        kind: PolicyTest
        policy: growth
        cases:
          - {name: created, expect: skip, object: new.yaml}
          - {name: grown, expect: fail, object: new.yaml, oldObject: old.yaml}
          - name: allowed to grow
            expect: pass
            object: new.yaml
            oldObject: old.yaml
            given: [{apiVersion: v1, kind: ConfigMap, metadata: {name: growth}, data: {most: "1"}}]
        """,
        EXAMPLE,
    )
    result = run(project, "gr*")
    assert (result.status, result.out.splitlines()[-1]) == (0, "3 passed, 0 failed")
    (project / TEST).unlink()
    assert "no cases: own-registry" in run(project).out


def test_finding_nothing_to_run_is_not_a_pass(project):
    assert run(project, "own-regstry")[::2] == (
        2,
        "trainops: no PolicyTest is for `own-regstry`; did you mean `own-registry`?\n",
    )
    (project / TEST).unlink()
    assert run(project).status == 2
