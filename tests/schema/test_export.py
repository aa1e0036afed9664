"""`schemas export`, read by a JSON Schema library and by the real kustomize."""

import json
import shutil
import subprocess
from pathlib import Path

import pytest
import yaml

from tests.support import needs
from tests.support.objects import write_tree
from tests.support.projects import JOB, RUNTIME, SETTINGS, example_project, trainops

HERE = Path(__file__).parent
TRAINJOB = "trainer.kubeflow.org/trainjob_v1alpha1.json"


@pytest.fixture(scope="module")
def exported(tmp_path_factory):
    folder = tmp_path_factory.mktemp("schemas")
    assert trainops("schemas", "export", folder).status == 0
    return folder


def errors(file, document):
    validator = needs.module("jsonschema").Draft7Validator(json.loads(file.read_text()))
    document = yaml.safe_load(document) if isinstance(document, str) else document
    return [error.message for error in validator.iter_errors(document)]


@pytest.mark.parametrize("name", [TRAINJOB, "objects.json", "trainops/cluster_v1.json"])
def test_files_are_json_schemas(exported, name):
    needs.module("jsonschema").Draft7Validator.check_schema(json.loads((exported / name).read_text()))


def test_valid_objects_and_our_own_files_pass(exported):
    texts = [(HERE / "valid_objects.yaml").read_text(), RUNTIME, *SETTINGS.values()]
    for document in (document for text in texts for document in yaml.safe_load_all(text)):
        assert errors(exported / "objects.json", document) == []


@pytest.mark.parametrize("name", [TRAINJOB, "objects.json"])
@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("numNode: 2", "'numNode' was unexpected"),
        ("numNodes: '2'", "not of type 'integer'"),
        ("env: [{value: a}]", "'name' is a required property"),
        ("resourcesPerNode: {limits: {memory: 16GB}}", "does not match"),
        ("resourcesPerNode: {limits: {cpu: 0.5}}", "not of type"),
    ],
)
def test_mistakes_in_a_job_are_found(exported, name, line, expected):
    assert errors(exported / name, JOB) == []
    (message,) = errors(exported / name, f"{JOB}    {line}")
    assert expected in message


@pytest.mark.parametrize("name", ["trainops/cluster_v1.json", "objects.json"])
def test_mistakes_in_our_own_files_are_found(exported, name):
    (message,) = errors(exported / name, SETTINGS["clusters/gpu.yaml"] + "nodePool: []")
    assert "'nodePool' was unexpected" in message


def test_a_cluster_lends_its_release_and_crds(tmp_path):
    crd = (HERE / "widget_crd.yaml").read_text()
    project = example_project(tmp_path, f'# clusters/gpu.yaml\ntrainer: "2.1"\n# crds/widget.yaml\n{crd}')
    assert trainops("schemas", "export", "--cluster", "gpu", cwd=project).status == 0
    assert errors(project / "schemas" / TRAINJOB, f"{JOB}  podTemplateOverrides: []") == []
    widget = "{apiVersion: schema.example.com/v1, kind: Widget, spec: {low: 1, high: 100, owner: a, note: null}}"
    (message,) = errors(project / "schemas/schema.example.com/widget_v1.json", widget)
    assert "maximum of 100" in message
    refused = trainops("schemas", "export", "--cluster", "gpuu", cwd=project)
    assert (refused.status, "did you mean `gpu`?" in refused.err) == (2, True)


def kustomized(folder, openapi, base, patch):
    kustomization = "namespace: team\nresources: [base.yaml]\npatches: [{path: patch.yaml}]\n"
    if openapi:
        shutil.copy(openapi, folder / "openapi.json")
        kustomization += "openapi: {path: openapi.json}\n"
    write_tree(folder, {"kustomization.yaml": kustomization, "base.yaml": base, "patch.yaml": patch})
    return yaml.safe_load(
        subprocess.run([needs.program("kustomize"), "build", folder], capture_output=True, check=True).stdout
    )


def test_kustomize_merges_a_runtime_by_key_and_knows_its_scope(exported, tmp_path):
    patch = yaml.safe_load(RUNTIME)
    template = {"spec": {"containers": [{"name": "node", "volumeMounts": [{"name": "data", "mountPath": "/data"}]}]}}
    patch["spec"] = {
        "template": {"spec": {"replicatedJobs": [{"name": "node", "template": {"spec": {"template": template}}}]}}
    }

    def built(openapi):
        runtime = kustomized(tmp_path, openapi, RUNTIME, json.dumps(patch))
        (job,) = runtime["spec"]["template"]["spec"]["replicatedJobs"]
        (node,) = job["template"]["spec"]["template"]["spec"]["containers"]
        return "namespace" in runtime["metadata"], "image" in node, {mount["name"] for mount in node["volumeMounts"]}

    assert built(None) == (True, False, {"data"})
    assert built(exported / "kustomize-openapi.json") == (False, True, {"data", "shm"})


def test_kustomize_merges_the_containers_of_a_v1_job(exported, tmp_path):
    job = "{apiVersion: kubeflow.org/v1, kind: PyTorchJob, metadata: {name: a}, spec: {pytorchReplicaSpecs: %s}}"
    roles = "{Worker: {template: {spec: {containers: [{name: pytorch, %s}]}}}}"
    built = kustomized(
        tmp_path, exported / "kustomize-openapi.json", job % roles % "image: a", job % roles % "tty: true"
    )
    containers = built["spec"]["pytorchReplicaSpecs"]["Worker"]["template"]["spec"]["containers"]
    assert containers == [{"name": "pytorch", "image": "a", "tty": True}]


def test_kustomize_merges_built_in_kinds_as_without_the_file(exported, tmp_path):
    text = """
        apiVersion: apps/v1
        kind: Deployment
        metadata: {name: a, finalizers: [example.com/X]}
        spec:
          template:
            spec:
              tolerations: [{key: X}]
              volumes: [{name: X, emptyDir: {}}]
              containers:
                - {name: a, args: [X], env: [{name: X}], ports: [{containerPort: 80, protocol: X}]}
        """
    base, patch = text.replace("X", "TCP"), text.replace("X", "UDP")
    built = kustomized(tmp_path, exported / "kustomize-openapi.json", base, patch)
    assert built == kustomized(tmp_path, None, base, patch)
    assert len(built["spec"]["template"]["spec"]["volumes"]) == 2


def test_an_editor_checks_the_pod_of_a_runtime_patch(exported):
    patch = "{apiVersion: trainops/v1, kind: RuntimePatch, pod: {spec: {containers: [{name: node, %s: []}]}}}"
    assert errors(exported / "trainops/runtimepatch_v1.json", patch % "volumeMounts") == []
    [message] = errors(exported / "objects.json", patch % "volumeMount")
    assert "volumeMount" in message


def undescribed(shape, path):
    for key, field in shape.get("properties", {}).items():
        if not field.get("description"):
            yield f"{path}.{key}"
        if (path, key) != ("runtimepatch_v1.pod", "spec"):  # below that, the keys are Kubernetes'
            yield from undescribed(field, f"{path}.{key}")
    for inner in filter(None, (shape.get("items"), *shape.get("anyOf", ()))):
        yield from undescribed(inner, path)


def test_each_of_our_own_keys_has_a_description(exported):
    files = sorted(exported.glob("trainops/*.json"))
    assert {"sweep_v1", "finishedjobs_v1"} <= {file.stem for file in files}
    assert [key for file in files for key in undescribed(json.loads(file.read_text()), file.stem)] == []
