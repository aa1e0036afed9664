"""Each line of expressions.txt has the same verdict here and on a real API server."""

from pathlib import Path

import pytest

from tests.support.apiserver import wait_for
from trainops._cel.engine import CelCompileError, CelError, compile_expression
from trainops._cel.types import DYN

NAME = "cel-expressions"
OBJECT = {
    "apiVersion": "v1",
    "kind": "ConfigMap",
    "metadata": {"name": "sample", "namespace": NAME},
    "data": {"image": "registry.example.com/ml/torch:2.13.0", "gpus": "8", "memory": "16Gi", "many": "a" * 120},
}


def read_table():
    for line in Path(__file__).with_name("expressions.txt").read_text(encoding="utf-8").splitlines():
        if line in ("[true]", "[false]", "[fails]", "[invalid]"):
            verdict = line[1:-1]
        elif line and not line.startswith("#"):
            yield line, verdict


TABLE = dict(read_table())


@pytest.mark.parametrize(("source", "expected"), TABLE.items())
def test_expression_has_its_verdict(source, expected):
    try:
        expression = compile_expression(source, dict.fromkeys(("object", "oldObject", "params"), DYN))
        value = expression.evaluate({"object": OBJECT, "oldObject": None, "params": None})
        verdict, detail = {True: "true", False: "false"}[value], value
    except CelCompileError as error:
        verdict, detail = "invalid", error
    except CelError as error:
        verdict, detail = "fails", error
    assert verdict == expected, detail


def policy(name, source):
    rule = {"apiGroups": [""], "apiVersions": ["v1"], "operations": ["CREATE"], "resources": ["configmaps"]}
    spec = {
        "paramKind": {"apiVersion": "v1", "kind": "ConfigMap"},
        "matchConstraints": {"resourceRules": [rule | {"resourceNames": [name]}]},
        "validations": [{"expression": source, "message": "it is false"}],
    }
    return admission_object("ValidatingAdmissionPolicy", name, spec)


def admission_object(kind, name, spec):
    return {"apiVersion": "admissionregistration.k8s.io/v1", "kind": kind, "metadata": {"name": name}, "spec": spec}


def test_the_api_server_reaches_the_same_verdicts(apiserver):
    apiserver.create_namespace(NAME)
    here = {"namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": NAME}}}
    names = {source: f"{NAME}-{index}" for index, source in enumerate([*TABLE, "false"])}
    verdicts = {}
    for source, name in names.items():
        if apiserver.create(policy(name, source)).ok:
            binding = {"policyName": name, "validationActions": ["Deny"], "matchResources": here}
            apiserver.create(admission_object("ValidatingAdmissionPolicyBinding", name, binding)).expect()
        else:
            verdicts[source] = "invalid"

    def verdict(source):
        reply = apiserver.create(OBJECT | {"metadata": {"name": names[source], "namespace": NAME}}, dry_run=True)
        if reply.ok:
            return "true"
        return "false" if "it is false" in reply.message else "fails" if "in error" in reply.message else reply.message

    try:
        wait_for(lambda: verdict("false") == "false", "the last policy to take effect")
        verdicts = {source: verdicts.get(source) or verdict(source) for source in TABLE}
    finally:
        for plural in ("validatingadmissionpolicybindings", "validatingadmissionpolicies"):
            for name in names.values():
                apiserver.request("DELETE", f"/apis/admissionregistration.k8s.io/v1/{plural}/{name}")
    assert {source: found for source, found in verdicts.items() if found != TABLE[source]} == {}
