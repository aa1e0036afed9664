"""Policies from a few words, and their verdicts."""

import yaml

from tests.support.objects import resources
from trainops._documents.resources import Fault
from trainops._k8s.versions import Version
from trainops._policy.vap.check import policy_faults
from trainops._policy.vap.load import load_policies
from trainops._predict.model.admission_context import AdmissionContext
from trainops._schema.catalog import schemas_for

API = "admissionregistration.k8s.io/v1"
EVERYTHING = {"apiGroups": ["*"], "apiVersions": ["*"], "operations": ["*"], "resources": ["*"]}


def policy(*expressions, name="house", rule=None, **spec):
    match = {"resourceRules": [EVERYTHING | (rule or {})]} | spec.pop("matchConstraints", {})
    validations = [each if isinstance(each, dict) else {"expression": each} for each in expressions]
    spec = {"matchConstraints": match, "validations": validations} | spec
    return {"apiVersion": API, "kind": "ValidatingAdmissionPolicy", "metadata": {"name": name}, "spec": spec}


def binding(name="house", **spec):
    spec = {"policyName": name, "validationActions": ["Deny"]} | spec
    return {"apiVersion": API, "kind": "ValidatingAdmissionPolicyBinding", "metadata": {"name": name}, "spec": spec}


def text_of(*bodies):
    return yaml.dump_all(bodies, Dumper=yaml.CSafeDumper, sort_keys=False, width=1000)


def objects(*bodies, file="input.yaml"):
    return resources(text_of(*bodies), file) if bodies else []


def context(cluster=(), previous=None, complete=True, predicted=False):
    known = {each.identity: each for each in objects(*cluster)}
    return AdmissionContext(
        schemas_for(Version(1, 34), Version(2, 3)),
        known.get,
        lambda *where: [each for identity, each in known.items() if identity[:3] == where],
        previous and objects(previous)[0],
        predicted,
        lambda *where: complete,
    )


def results(files, subject, **cluster):
    policies = load_policies(objects(*files, file="policies/house.yaml"))
    return policy_faults(policies, objects(subject)[0], context(**cluster))


def verdict(found):
    assert all(isinstance(each, Fault) for each in found), found
    severities = {each.severity for each in found}
    return "denied" if "error" in severities else "warned" if severities else "admitted"


def pod(*containers, labels=None, **spec):
    containers = [{"name": f"c{n}", "image": "registry.example.com/a:1"} | c for n, c in enumerate(containers or [{}])]
    metadata = {"name": "pod", "namespace": "team", **({"labels": labels} if labels else {})}
    return {"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": {"containers": containers} | spec}


def config_map(name="settings", namespace="team", labels=None, **data):
    metadata = {"name": name, **({"namespace": namespace} if namespace else {}), "labels": labels or {}}
    return {"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": data}


def namespace(name="team", **labels):
    return {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name, "labels": labels}}


def train_job(**trainer):
    spec = {"runtimeRef": {"name": "torch"}, **({"trainer": trainer} if trainer else {})}
    metadata = {"name": "job", "namespace": "team"}
    return {"apiVersion": "trainer.kubeflow.org/v1alpha1", "kind": "TrainJob", "metadata": metadata, "spec": spec}
