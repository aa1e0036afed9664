"""What a finding says and where it points, and what is left unjudged."""

import pytest

from tests.policy.vap.support import binding, config_map, namespace, pod, policy, results, train_job
from trainops._documents.paths import spell
from trainops._findings import NotChecked

BAD = {"image": "docker.io/a:1", "securityContext": {"privileged": True}}
PARAMS = {"paramKind": {"apiVersion": "v1", "kind": "ConfigMap"}}
LIMITS = {"paramRef": {"name": "limits", "parameterNotFoundAction": "Deny"}}
VARIABLES = [
    {"name": "all", "expression": "object.spec.?initContainers.orValue([]) + object.spec.containers"},
    {"name": "foreign", "expression": "variables.all.filter(c, !c.image.startsWith('registry.'))"},
]


def judged(rule, subject=None, **cluster):
    return results([rule, binding()], subject or pod(), **cluster)


@pytest.mark.parametrize(
    ("expression", "field"),
    [
        ("object.spec.containers.all(c, c.image.startsWith('registry.'))", "spec.containers[1].image"),
        ("variables.all.all(c, c.image.startsWith('registry.') || c.name == 'proxy')", "spec.containers[1].image"),
        ("variables.all.all(c, c.name != 'c2')", "spec.containers[2].name"),
        ("size(variables.foreign) == 0", "spec.containers[1].image"),
        (
            "!variables.all.exists(c, c.?securityContext.privileged.orValue(false))",
            "spec.containers[1].securityContext.privileged",
        ),
        ("object.spec.containers.exists(c, c.name == 'node')", "spec.containers"),
        ("has(object.metadata.labels) && 'team' in object.metadata.labels", "metadata.labels"),
        ("object.spec.activeDeadlineSeconds < 100", "spec.activeDeadlineSeconds"),
        ("request.name == 'other'", ""),
    ],
)
def test_the_finding_points_at_the_field_that_decided(expression, field):
    (fault,) = judged(policy(expression, variables=VARIABLES), pod({}, BAD, {}))
    assert spell(fault.path) == field


@pytest.mark.parametrize(
    ("validation", "message"),
    [
        ({}, "`house`: `1 == 2` is false"),
        ({"message": "no pods"}, "`house`: no pods"),
        ({"message": "no pods", "messageExpression": "'no ' + object.kind"}, "`house`: no Pod"),
        ({"message": "no pods", "messageExpression": "' '"}, "`house`: no pods"),
        ({"message": "no pods", "messageExpression": "'a\\nb'"}, "`house`: no pods"),
        (
            {"message": "no pods", "messageExpression": "'a' + object.b"},
            "`house`: no pods (its `messageExpression` failed: `object` has no field `b`)",
        ),
    ],
)
def test_the_message_starts_with_the_policy(validation, message):
    (fault,) = judged(policy({"expression": "1 ==\n  2"} | validation))
    assert (fault.rule, fault.message) == ("policy-violation", message)
    assert "policies/house.yaml:" in fault.help


def test_every_validation_that_fails_is_reported():
    assert len(judged(policy("1 == 2", "true", "3 == 4"))) == 2


def test_two_bindings_give_one_finding_and_the_graver_counts():
    warning = binding(validationActions=["Warn"]) | {"metadata": {"name": "softly"}}
    for bindings in ([warning, binding()], [binding(), warning]):
        assert [fault.severity for fault in results([policy("false"), *bindings], pod())] == ["error"]


def test_an_ignored_failure_is_a_warning():
    (fault,) = judged(policy("object.spec.absent == 1", failurePolicy="Ignore"))
    assert fault.severity == "warning"
    assert fault.message == (
        "`house` could not be evaluated, and its `failurePolicy` lets the object pass: "
        "`object.spec` has no field `absent`"
    )


def test_only_a_policy_that_the_cluster_enforces_has_an_outcome():
    def outcome(**cluster):
        return judged(policy("false"), **cluster)[0].outcome

    assert outcome() is None
    assert outcome(cluster=[binding()]) == "rejected"
    assert outcome(cluster=[binding()], predicted=True) == "stuck"


@pytest.mark.parametrize(
    ("files", "why"),
    [
        ([policy("request.userInfo.username == 'ada'"), binding()], "`request.userInfo`"),
        ([policy("authorizer.path('/a').check('get').allowed()"), binding()], "`authorizer`"),
        ([policy("object.metadata.uid != ''"), binding()], "`metadata.uid`"),
        ([policy("'a' in namespaceObject.metadata.labels"), binding()], "`namespaceObject.metadata.labels`"),
        (
            [policy("false", matchConditions=[{"name": "a", "expression": "has(request.userInfo)"}]), binding()],
            "userInfo",
        ),
        ([policy("false"), binding(matchResources={"namespaceSelector": {"matchLabels": {"a": "b"}}})], "labels of"),
        ([policy("false", **PARAMS), binding(**LIMITS)], "ConfigMap `limits`"),
        ([policy("false")], "no binding"),
        ([policy("false"), binding(validationActions=["Audit"])], "only audits"),
        ([policy("false") | {"kind": "MutatingAdmissionPolicy"}], "does not run"),
    ],
)
def test_what_cannot_be_known_here_is_not_checked(files, why):
    (skipped,) = results(files, pod(), complete=False)
    assert isinstance(skipped, NotChecked)
    assert why in skipped.why


def test_a_predicted_pod_has_an_owner():
    rule = policy("object.metadata.?ownerReferences.orValue([]).exists(owner, owner.kind == 'Job')")
    of_a_job = pod(labels={"batch.kubernetes.io/job-name": "train"})
    assert judged(rule, of_a_job, predicted=True) == []
    assert [each.severity for each in judged(rule, of_a_job)] == ["error"]
    assert [type(each) for each in judged(rule, pod(), predicted=True)] == [NotChecked]


def test_an_unknown_does_not_matter_when_the_rest_decides():
    assert judged(policy("request.userInfo.username == 'ada' || object.kind == 'Pod'")) == []
    (fault,) = judged(policy("request.userInfo.username == 'ada' && object.kind == 'Job'"))
    assert fault.severity == "error"


def test_a_policy_for_another_version_of_a_kind_is_not_run_on_this_one():
    queue = {"apiVersion": "kueue.x-k8s.io/v1beta2", "kind": "ClusterQueue", "metadata": {"name": "a"}}
    older = {"apiVersions": ["v1beta1"]}
    (skipped,) = judged(policy("false", rule=older), queue)
    assert "converts to `v1beta1`" in skipped.why
    assert judged(policy("false", rule=older, matchConstraints={"matchPolicy": "Exact"}), queue) == []


def test_a_kind_without_a_schema_is_judged_as_written():
    widget = {"apiVersion": "example.com/v1", "kind": "Proxy", "metadata": {"name": "a"}, "spec": {"size": 3}}
    (fault,) = judged(policy("object.spec.size < 3", rule={"resources": ["proxies"]}), widget)
    assert fault.path == ("spec", "size")


def test_parameters_under_policies_outrank_those_that_a_team_can_edit():
    rule = policy("object.spec.trainer.numNodes <= int(params.data.nodes)", **PARAMS)
    files = [rule, binding(**LIMITS), config_map("limits", None, nodes="2")]
    (fault,) = results(files, train_job(numNodes=4), cluster=[namespace(), config_map("limits", nodes="99")])
    assert spell(fault.path) == "spec.trainer.numNodes"
    assert results([*files, config_map("limits", "team", nodes="4")], train_job(numNodes=4)) == []


def test_variables_that_fail_are_evaluated_once():
    doubling = [f"variables.v{n} || variables.v{n}" for n in range(60)]
    variables = [{"name": f"v{n}", "expression": e} for n, e in enumerate(["object.absent == 1", *doubling])]
    (fault,) = judged(policy("variables.v60", variables=variables))
    assert fault.message.endswith("`object` has no field `absent`")


def test_many_costly_expressions_share_one_limit():
    costly = "object.data.text.contains('b') || lists.range(900000).size() > 0"
    subject = config_map(text="a")
    assert judged(policy(*[costly] * 10), subject) == []
    (fault,) = judged(policy(*[costly] * 14), subject)
    assert "takes too long" in fault.message
