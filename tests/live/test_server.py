import base64
import json
import re

import pytest
import yaml

from tests.live.helpers import apply_all, grant_guest, http_server, kubeconfig
from tests.support import needs
from tests.support.apiserver import JOBSET, KUEUE, TRAINER, private_server, wait_for
from tests.support.projects import JOB, OBJECTS, RUNTIME, edit, example_project, trainops
from trainops._rules.page import read_page

RUNTIME_FILE = "overlays/platform/runtime.yaml"
ENFORCE = "pod-security.kubernetes.io/enforce"
HOST_PATH = """\
  runtimePatches:
    - manager: example.com/team
      trainingRuntimeSpec:
        template:
          spec:
            replicatedJobs:
              - name: node
                template:
                  spec:
                    template:
                      spec:
                        serviceAccountName: trainer
                        volumes:
                          - {name: scratch, hostPath: {path: /scratch}}
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: trainer}
"""


def trainer_webhook(server):
    """Refuses a job without its runtime in the words of Trainer's recordings, and has two house rules."""

    def answer(_, data):
        request = json.loads(data)["request"]
        spec, refusal = request["object"]["spec"], None
        name, trainer = spec["runtimeRef"]["name"], spec.get("trainer", {})
        if name not in server.runtimes:
            refusal = (
                f'spec.RuntimeRef: Invalid value: {{"name":"{name}"}}: ClusterTrainingRuntime.trainer.kubeflow.org '
                f'"{name}" not found: specified clusterTrainingRuntime must be created before the TrainJob is created'
            )
        elif trainer.get("numNodes", 1) > 4:
            refusal = "spec.trainer.numNodes: Invalid value: at most 4"
        elif trainer.get("image", "").endswith(":unsigned"):
            refusal = f"the image {trainer['image']} has no signature."
        response = {"uid": request["uid"], "allowed": not refusal, "status": {"message": refusal or ""}}
        return 200, {"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "response": response}

    return http_server(answer, server.folder)


@pytest.fixture(scope="module")
def server():
    needs.module("kubernetes")
    with private_server(TRAINER, JOBSET, KUEUE) as server, trainer_webhook(server) as port:
        server.runtimes = {"torch-distributed"}
        apply_all(server, RUNTIME)
        apply_all(
            server,
            f"""
            apiVersion: admissionregistration.k8s.io/v1
            kind: ValidatingWebhookConfiguration
            metadata: {{name: trainer}}
            webhooks:
              - name: validator.trainjob.trainer.kubeflow.org
                admissionReviewVersions: [v1]
                sideEffects: None
                timeoutSeconds: 30
                clientConfig:
                  url: https://127.0.0.1:{port}/
                  caBundle: {base64.b64encode(server.certificate.read_bytes()).decode()}
                rules:
                  - apiGroups: [trainer.kubeflow.org]
                    apiVersions: ["*"]
                    resources: [trainjobs]
                    operations: [CREATE, UPDATE]
            """,
        )
        orphan = JOB.replace("torch-distributed", "absent")
        wait_for(lambda: "must be created" in server.apply(orphan, dry_run=True).message, "the webhook")
        yield server


@pytest.fixture
def team(server, tmp_path):
    """Makes a project whose team has a namespace of its own, which is on the cluster unless `labels` is None."""

    def make(*texts, labels=()):
        name = re.sub(r"[^a-z0-9]+", "-", tmp_path.name.lower())
        if labels is not None:
            server.create_namespace(name)
            metadata = {"name": name, "labels": dict(labels)}
            server.apply({"apiVersion": "v1", "kind": "Namespace", "metadata": metadata}).expect()
        example_project(tmp_path, *texts)
        edit(tmp_path / "overlays/team/kustomization.yaml", "namespace: team", f"namespace: {name}")
        return tmp_path, name

    return make


def validate(server, project, *arguments, config=None):
    flags = ("--server", "--context", "local", "--kubeconfig", config or server.kubeconfig, "--format", "json")
    return trainops("validate", *flags, *arguments, cwd=project)


def said(result, project):
    """The rule, outcome and source line of each of the server's findings."""
    found = [each for each in result.json["findings"] if each["rule"].startswith("server-")]
    lines = [(project / each["file"]).read_text().splitlines()[each["line"] - 1].strip() for each in found]
    return [(each["rule"], each["outcome"], line) for each, line in zip(found, lines, strict=True)]


def reasons(result):
    return {each["why"].removeprefix("no verdict from the server: ") for each in result.json["notChecked"]}


def namespace(labels):
    return yaml.safe_dump({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "team", "labels": labels}})


def test_a_sound_job_is_accepted_with_its_jobset_job_and_pod_and_nothing_is_stored(server, team):
    project, name = team(JOB)
    runtime = "/apis/trainer.kubeflow.org/v1alpha1/clustertrainingruntimes/torch-distributed"
    before = server.get(runtime).body
    edit(project / RUNTIME_FILE, "2.13.0", "2.14.0")
    result = validate(server, project)
    assert (result.status, said(result, project)) == (0, [])
    assert "5 accepted, 0 refused, 0 undecided" in result.err
    assert server.get(runtime).body == before
    kinds = {"apis/trainer.kubeflow.org/v1alpha1": "trainjobs", "apis/batch/v1": "jobs", "api/v1": "pods"}
    assert not any(server.get(f"/{root}/namespaces/{name}/{kind}").body["items"] for root, kind in kinds.items())


def test_pod_security_is_reported_at_each_line_to_edit_though_the_account_is_yet_to_come(server, team):
    project, _ = team(JOB + HOST_PATH, labels={ENFORCE: "baseline"})
    edit(
        project / RUNTIME_FILE,
        "                  containers:",
        "                  hostIPC: true\n                  containers:",
    )
    result = validate(server, project)
    assert result.status == 1
    assert said(result, project) == [
        ("server-refusal", "stuck", "hostIPC: true"),
        ("server-refusal", "stuck", "- {name: scratch, hostPath: {path: /scratch}}"),
    ]


def test_what_a_pod_lacks_is_one_finding_at_its_container(server, team):
    project, _ = team(JOB, labels={ENFORCE: "restricted"})
    assert said(validate(server, project), project) == [("server-refusal", "stuck", "- name: node")]


@pytest.mark.parametrize("line", ["numNodes: 5", "image: registry.example.com/ml/resnet:unsigned"])
def test_a_webhook_is_heard_at_the_field_or_value_that_it_names(server, team, line):
    project, _ = team(JOB.replace("image: registry.example.com/ml/resnet:1.0", line))
    assert said(validate(server, project), project) == [("server-refusal", "rejected", line)]


def test_loose_files_are_judged_too_and_a_runtime_that_is_nowhere_is_a_fault(server, tmp_path):
    (tmp_path / "job.yaml").write_text(JOB.replace("torch-distributed", "absent"))
    assert said(validate(server, tmp_path, "job.yaml"), tmp_path) == [("server-refusal", "rejected", "runtimeRef:")]


def test_a_runtime_of_the_same_sync_is_no_fault_and_its_pods_are_still_judged(server, team):
    project, _ = team(JOB.replace("torch-distributed", "new"))
    edit(project / RUNTIME_FILE, "torch-distributed", "new")
    result = validate(server, project, "--overlay", "team")
    assert (result.status, said(result, project)) == (0, [])
    assert "the sync has yet to create ClusterTrainingRuntime/new" in reasons(result)
    assert "3 accepted, 0 refused, 1 undecided" in result.err


def test_a_missing_namespace_is_a_fault_unless_the_same_sync_creates_it(server, team):
    project, name = team(JOB, labels=None)
    assert [each[:2] for each in said(validate(server, project), project)] == [("server-refusal", "rejected")]
    (project / OBJECTS).write_text(f"{JOB}---\n{namespace({})}")
    result = validate(server, project)
    assert (result.status, said(result, project)) == (0, [])
    assert f"the sync has yet to create Namespace/{name}" in reasons(result)


def test_pod_security_that_the_same_sync_lifts_is_no_fault(server, team):
    project, name = team(f"{JOB}---\n{namespace({ENFORCE: 'privileged'})}", labels={ENFORCE: "restricted"})
    result = validate(server, project)
    assert (result.status, said(result, project)) == (0, [])
    assert f"the refusal may rest on Namespace/{name}, which the sync changes" in reasons(result)


def test_a_running_job_passes_until_it_is_edited(server, team):
    project, name = team(JOB)
    server.apply(JOB, namespace=name).expect()
    pod = {"metadata": {"name": "resnet-node-0-0"}, "spec": {"containers": [{"name": "node", "image": "x"}]}}
    server.create({"apiVersion": "v1", "kind": "Pod", **pod}, namespace=name).expect()
    assert "5 accepted" in validate(server, project).err
    edit(project / OBJECTS, "resnet:1.0", "resnet:2.0")
    assert said(validate(server, project), project) == [("server-refusal", "rejected", "trainer:")]


def test_an_error_that_is_found_without_the_server_is_not_reported_twice(server, team):
    project, _ = team(JOB + "    numNode: 2\n")
    assert [each["rule"] for each in validate(server, project).json["findings"]] == ["unknown-field"]


def test_a_kind_that_is_not_served_is_a_fault_and_can_be_waived(server, team):
    project, _ = team("apiVersion: example.com/v1\nkind: Widget\nmetadata: {name: one}\n")
    assert said(validate(server, project), project) == [("server-refusal", "rejected", "apiVersion: example.com/v1")]
    with (project / "policies/platform.yaml").open("a") as policy:
        policy.write("waivers: [{rule: server-refusal, object: Widget/*, reason: comes next week}]\n")
    result = validate(server, project)
    assert (result.status, len(result.json["waived"])) == (0, 1)


def test_what_the_user_may_not_write_is_not_checked_and_no_right_at_all_is_no_pass(server, team):
    project, name = team(JOB, labels={ENFORCE: "restricted"})
    result = validate(server, project, config=server.guest_kubeconfig)
    assert result.status == 2
    assert "lets this user write none of the objects" in result.err
    grant_guest(server, name, ["list", "create"], ["pods"])
    result = validate(server, project, config=server.guest_kubeconfig)
    assert [each[:2] for each in said(result, project)] == [("server-refusal", "stuck")]
    assert any("may not write it" in why for why in reasons(result))


def test_an_expired_token(server, team, tmp_path):
    project, _ = team(JOB)
    config = kubeconfig(tmp_path, server.url, {"token": "old"}, **{"certificate-authority": str(server.certificate)})
    result = validate(server, project, config=config)
    assert result.status == 2
    assert "may have expired; log in again" in result.err


@pytest.mark.parametrize("rule", ["server-refusal", "server-warning"])
def test_the_examples_of_the_pages(server, team, rule):
    given, bad, good = re.findall(r"^```yaml\n(.*?)^```", read_page(rule).text, re.DOTALL | re.MULTILINE)
    for example, expected in ((bad, [rule]), (good, [])):
        project, _ = team(example, labels=yaml.safe_load(given)["metadata"]["labels"])
        assert [each["rule"] for each in validate(server, project).json["findings"]] == expected


def test_the_repository_itself_is_accepted_once_its_namespaces_are_there(server):
    server.install("katib-v0.19.0", "pipelines-2.17.0")
    assert "say which cluster" in validate(server, needs.REPOSITORY).err
    for path in (needs.REPOSITORY / "manifests/clusters/gpu-east").glob("*/namespace-*.yaml"):
        server.create_namespace(path.parent.name)
        server.apply(path.read_text()).expect()
    result = validate(server, needs.REPOSITORY, "--cluster", "gpu-east")
    assert (result.status, result.json["findings"]) == (0, [])
    assert int(re.search(r"(\d+) accepted, 0 refused", result.err)[1]) > 50
