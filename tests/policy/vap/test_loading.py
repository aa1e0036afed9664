"""A policy that cannot run is refused, at its own line."""

import subprocess
import sys

import pytest

from tests.policy.vap.support import EVERYTHING, binding, config_map, objects, policy, text_of
from tests.support.objects import resources
from tests.support.projects import JOB, example_project
from trainops._findings import InputError
from trainops._policy.vap.load import load_policies


def variables(**expressions):
    return [{"name": name, "expression": source} for name, source in expressions.items()]


def selecting(**term):
    return policy("true", matchConstraints={"objectSelector": {"matchExpressions": [{"key": "a"} | term]}})


def not_found(**reference):
    return binding(paramRef={"parameterNotFoundAction": "Deny"} | reference)


RULE = "spec.matchConstraints.resourceRules[0]"
FIRST = "spec.validations[0].expression"
# Each with the field at fault, and a part of what is said.
REFUSED_BY_THE_SERVER_TOO = [
    (policy("1 +"), FIRST, "does not compile"),
    (policy("objet.a == 1"), FIRST, "did you mean `object`?"),
    (policy("'text'"), FIRST, "must give a bool"),
    (policy("object.spec.suspend"), FIRST, "end it with `== true`"),
    (policy("object.spec.?suspend.orValue(false)"), FIRST, "end it with `== true`"),
    (policy(" "), FIRST, "missing or empty"),
    (policy("params.data.a == 'b'"), FIRST, "add `paramKind`"),
    (policy("request.opertion == 'CREATE'"), FIRST, "did you mean `operation`?"),
    (policy("namespaceObject.labels.a == 'b'"), FIRST, "has no `labels`"),
    (policy("'a' in [object.data.a, 'b']"), FIRST, "of one type"),
    (policy("'a' in [variables.a, 'b']", variables=variables(a="object.data.a")), FIRST, "of one type"),
    (policy("'a' in [variables.a, 'b']", variables=variables(a="1")), FIRST, "of one type"),
    (policy("'a' in [variables.a, object.kind]", variables=variables(a="'a'")), FIRST, "of one type"),
    (policy("'a' in [request.name, object.kind]"), FIRST, "of one type"),
    (policy("[variables.a, quantity('1')].size() == 2", variables=variables(a="quantity('1')")), FIRST, "of one type"),
    (policy("variables.a", variables=variables(a="object.spec.suspend")), FIRST, "end it with `== true`"),
    (policy("variables.a > 'b'", variables=variables(a="size(object.data)")), FIRST, "(int, string)"),
    (policy("variables.a.all(x, x == 1)", variables=variables(a="['a']")), FIRST, "(string, int)"),
    (policy("request.userInfo.user == 'a'"), FIRST, "has no `user`"),
    (policy("request.kind == 'Pod'"), FIRST, "does not apply"),
    (policy("namespaceObject.metadata.uid == 'a'"), FIRST, "did you mean `UID`?"),
    (policy("!!object.spec.suspend"), FIRST, "end it with `== true`"),
    (policy("'%s'.format([1, 2]) == ''"), FIRST, "1 clause for 2 arguments"),
    (policy("object.data.a.matches('(')"), FIRST, "does not compile"),
    (policy("variables.totl == 1", variables=variables(total="1")), FIRST, "did you mean `total`?"),
    (policy("true", variables=variables(a="variables.b", b="1")), "spec.variables[0].expression", "define it above"),
    (policy("true", variables=variables(**{"a-b": "1"})), "spec.variables[0].name", "cannot name a variable"),
    (policy("true", matchConditions=variables(a="true") * 2), "spec.matchConditions[1]", "two items"),
    (policy("true", matchConditions=variables(a="1")), "spec.matchConditions[0].expression", "must give a bool"),
    (policy({"expression": "true", "messageExpression": "1"}), "spec.validations[0].messageExpression", "a string"),
    (policy({"expression": "true", "message": "a\nb"}), "spec.validations[0].message", "more than one line"),
    (policy({"expression": "true", "mesage": "a"}), "spec.validations[0].mesage", "`message`"),
    (policy({"expression": True}), FIRST, "string"),
    (policy(), "spec.validations", "missing or empty"),
    (policy("true", failurePolicy="fail"), "spec.failurePolicy", "did you mean `Fail`?"),
    (policy("true", paramKind={"kind": "ConfigMap"}), "spec.paramKind.apiVersion", "missing"),
    (policy("true", matchConstraints={"resourceRules": []}), "spec.matchConstraints.resourceRules", "missing"),
    (policy("true", rule={"operations": ["create"]}), f"{RULE}.operations[0]", "did you mean `CREATE`?"),
    (policy("true", rule={"apiVersions": None}), f"{RULE}.apiVersions", "missing"),
    (policy("true", rule={"apiGroups": ["*", "batch"]}), f"{RULE}.apiGroups", "beside `*`"),
    (selecting(operator="In"), "spec.matchConstraints.objectSelector.matchExpressions[0].values", "missing"),
    (selecting(operator="Is"), "spec.matchConstraints.objectSelector.matchExpressions[0].operator", "`Is`"),
    (binding(validationActions=[]), "spec.validationActions", "missing"),
    (binding(validationActions=["Deny", "Warn"]), "spec.validationActions[1]", "remove `Warn`"),
    (binding(paramRef={"name": "a"}), "spec.paramRef.parameterNotFoundAction", "missing"),
    (not_found(), "spec.paramRef", "either `name` or `selector`"),
    (not_found(name="a", selector={}), "spec.paramRef", "either `name` or `selector`"),
]
WITHOUT_EFFECT = [
    (binding(policyName="hose"), "spec.policyName", "did you mean `house`?"),
    (policy("true", rule={"resources": ["TrainJob"]}), f"{RULE}.resources[0]", "lower case"),
    (policy("true", rule={"apiGroups": ["batch/v1"]}), f"{RULE}.apiGroups[0]", 'write "batch"'),
    (policy("true") | {"kind": "ValidatingAdmisionPolicy"}, "kind", "did you mean `ValidatingAdmissionPolicy`?"),
    (policy("true") | {"apiVersion": "admission.k8s.io/v1"}, "apiVersion", "admissionregistration.k8s.io/v1"),
]
ACCEPTED = [
    policy("variables.ok", variables=variables(ok="has(object.data)")),
    policy("[1].all(params, params == 1) && [{'a': 1}].all(request, request.a == 1)"),
    policy("object.spec.?suspend.orValue(false) == true", "request.dryRun"),
    policy("has(object.a) ? object.a == 1 : true", "!object.spec.suspend", "object.a || object.b"),
    policy("'a' in [variables.a, 'b']", variables=variables(a="string(object.data.a)")),
    policy("'a' in [variables.a, object.kind]", variables=variables(a="object.data.a")),
    policy("[variables.a, [1], []].size() == variables.b.c", variables=variables(a="[2]", b="{'c': 3}")),
    policy("variables.a == 1 && variables.b.c == 1", variables=variables(a="optional.of(1)", b="request.kind")),
    policy("[variables.a, duration('1s')].size() == 2", variables=variables(a="duration('1m')")),
    policy("namespaceObject == null || namespaceObject.metadata.labels['a'] in request.userInfo.groups"),
    policy("namespaceObject.metadata.UID == request.userInfo.extra['a'][0] + request.requestKind.kind"),
    policy(
        "namespaceObject.status.conditions.all(c, c.lastTransitionTime > namespaceObject.metadata.creationTimestamp)"
    ),
    policy("object.metadata.name in [request.name, 'a']"),
    policy({"expression": "true", "messageExpression": "'%s: %d'.format([object.metadata.name, 1]) + object.kind"}),
    policy({"expression": "true", "messageExpression": "object.kind + ' is bad'"}),
    policy("authorizer.group('').resource('pods').namespace('a').check('create').allowed()"),
    policy(auditAnnotations=[{"key": "a", "valueExpression": "null"}]),
]


def refusal(loaded):
    with pytest.raises(InputError) as raised:
        load_policies(loaded)
    return raised.value.findings


@pytest.mark.parametrize(("body", "field", "said"), REFUSED_BY_THE_SERVER_TOO + WITHOUT_EFFECT)
def test_a_fault_gives_one_finding_at_its_field(body, field, said):
    bodies = [policy("true"), body] if body["kind"].endswith("Binding") else [body]
    (finding,) = refusal(objects(*bodies, file="policies/house.yaml"))
    assert (finding.rule, finding.position.file) == ("invalid-policy", "policies/house.yaml")
    assert finding.field.startswith(field)
    assert said in f"{finding.message} {finding.help}"


@pytest.mark.parametrize(("body", "field", "said"), REFUSED_BY_THE_SERVER_TOO)
def test_the_api_server_refuses_it_too(apiserver, body, field, said):
    assert apiserver.create(body, dry_run=True).status in (400, 422)


@pytest.mark.parametrize("body", ACCEPTED)
def test_what_the_api_server_accepts_is_accepted(apiserver, body):
    apiserver.create(body, dry_run=True).expect()
    assert len(load_policies(objects(body)).policies) == 1


def test_a_variable_that_does_not_compile_is_the_only_fault():
    body = policy("variables.a", "'a' in [variables.a, 'b']", variables=variables(a="1 +"))
    assert [finding.field for finding in refusal(objects(body))] == ["spec.variables[0].expression"]


def test_an_error_in_a_block_is_placed_at_its_character():
    text = text_of(policy("true")).replace("'true'", "|\n      true &&\n        objet.a == 1")
    (finding,) = refusal(resources(text))
    _, line, column = finding.position
    assert text.splitlines()[line - 1][column - 1 :] == "objet.a == 1"


def test_every_fault_is_reported_at_once_and_a_broken_policy_does_not_orphan_its_binding():
    loaded = objects(policy("1 +", "2 +"), binding(), policy("true"), policy("true", name="b", typo=1), binding("b"))
    fields = [finding.field for finding in refusal(loaded)]
    assert fields == [FIRST, "spec.validations[1].expression", "metadata.name", "spec.typo"]


@pytest.mark.parametrize("junk", [None, 1, "a", [], [None], [[]], {}, {"a": None}, [{}]], ids=repr)
def test_junk_in_any_field_is_loaded_or_refused_without_a_crash(junk):
    full = policy(
        {"expression": "true", "message": "a", "messageExpression": "'a'"},
        variables=variables(a="1"),
        matchConditions=variables(a="true"),
        paramKind={"apiVersion": "v1", "kind": "ConfigMap"},
        matchConstraints=selecting(operator="In", values=["a"])["spec"]["matchConstraints"],
    )
    bound = not_found(selector={"matchLabels": {"a": "b"}})

    def spoilt(value):
        for key in value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
            for part in (junk, *spoilt(value[key])):
                yield value | {key: part} if isinstance(value, dict) else [*value[:key], part, *value[key + 1 :]]

    refused = 0
    for bodies in spoilt([{"spec": full["spec"]}, {"spec": bound["spec"]}]):
        if all(isinstance(body, dict) for body in bodies):
            try:
                load_policies(objects(full | bodies[0], bound | bodies[1]))
            except InputError:
                refused += 1
    assert refused > 10


def test_the_older_api_version_is_read_alike():
    old = [body | {"apiVersion": "admissionregistration.k8s.io/v1beta1"} for body in (policy("true"), binding())]
    assert len(load_policies(objects(*old)).policies[0].bindings) == 1


def test_policies_tell_which_kinds_are_worth_predicting():
    rules = [EVERYTHING | {"apiGroups": [""], "resources": ["pods"]}, EVERYTHING | {"resources": ["jobs/status"]}]
    loaded = load_policies(objects(policy("true", matchConstraints={"resourceRules": rules}), config_map()))
    assert loaded.naming("", "pods")
    assert not loaded.naming("batch", "jobs")
    assert not load_policies(()).naming("", "pods")


def test_a_project_without_admission_policies_does_not_import_their_evaluator(tmp_path):
    code = "import sys, trainops._cli.main as cli; cli.main(['validate']); print(*sys.modules)"
    project = example_project(tmp_path, JOB)
    ran = subprocess.run([sys.executable, "-c", code], cwd=project, capture_output=True, text=True, check=True)
    assert "trainops._policy.settings" in ran.stdout
    assert "trainops._policy.vap.evaluate" not in ran.stdout
    assert "trainops._cel.parser" not in ran.stdout
