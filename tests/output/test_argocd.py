"""Argo CD itself is not run. What it would run is: Lua, jq, and server-side apply on a real API server."""

import copy
import json
import subprocess

import pytest

from tests.support import needs
from tests.support.apiserver import ARGO_CD
from tests.support.projects import JOB, edit, example_project, findings, load, trainops

KUEUE = "kueue.x-k8s.io/manager"
INSTALL = "# clusters/gpu.yaml\nargocd: {installTrainer: {repoURL: registry.example.com/charts, values: {a: 1}}}"
WAVE = "argocd.argoproj.io/sync-wave"
EAST = needs.REPOSITORY / "manifests/clusters/gpu-east"


@pytest.fixture(scope="module")
def installing(tmp_path_factory):
    project = example_project(tmp_path_factory.mktemp("project"), JOB, INSTALL)
    assert trainops("generate", cwd=project).status == 0
    return project / "manifests"


def lua_value(value):
    if isinstance(value, dict):
        return "{" + ", ".join(f"[{json.dumps(key)}] = {lua_value(item)}" for key, item in value.items()) + "}"
    return "{" + ", ".join(map(lua_value, value)) + "}" if isinstance(value, list) else json.dumps(value)


def health(manifests, kind, body):
    """The script gets no library but `ipairs`, since Argo CD withholds most."""
    script = load(manifests / "bootstrap/argocd-cm.yaml")["data"][f"resource.customizations.health.{kind}"]
    check = f"assert(load([==[{script}]==], 'check', 't', {{ipairs = ipairs, obj = {lua_value(body)}}}))"
    program = f"local result = {check}(); io.write(result.status, ': ', result.message or '')"
    return subprocess.run([needs.program("lua"), "-"], input=program, capture_output=True, text=True, check=True).stdout


@pytest.mark.parametrize(
    ("suspend", "conditions", "expected"),
    [
        (False, None, "Progressing"),
        (False, {}, "Progressing"),
        (True, None, "Suspended"),
        (True, {"Suspended": "True"}, "Suspended: because"),
        (False, {"Suspended": "True"}, "Progressing"),
        (False, {"Suspended": "False"}, "Progressing"),
        (False, {"Suspended": "False", "Complete": "True"}, "Healthy: because"),
        (True, {"Suspended": "True", "Complete": "True"}, "Healthy"),
        (False, {"Suspended": "False", "Failed": "True"}, "Degraded: because"),
        (False, {"Failed": "False", "Complete": "Unknown"}, "Progressing"),
    ],
)
def test_the_health_of_a_job_in_each_state(installing, suspend, conditions, expected):
    listed = [{"type": name, "status": status, "message": "because"} for name, status in (conditions or {}).items()]
    status = {} if conditions is None else {"status": {"conditions": listed} if listed else {}}
    assert health(installing, "trainer.kubeflow.org_TrainJob", {"spec": {"suspend": suspend}} | status).startswith(
        expected
    )


@pytest.mark.parametrize(
    ("status", "expected"),
    [
        ({}, "Progressing"),
        ({"health": {"status": "Healthy"}, "sync": {"status": "OutOfSync"}}, "Progressing"),
        ({"health": {"status": "Progressing"}, "sync": {"status": "Synced"}}, "Progressing"),
        ({"health": {"status": "Healthy"}, "sync": {"status": "Synced"}}, "Healthy"),
        ({"health": {"status": "Healthy"}, "operationState": {"phase": "Succeeded"}}, "Healthy"),
        ({"health": {"status": "Missing"}, "operationState": {"phase": "Failed"}}, "Degraded"),
        ({"health": {"status": "Degraded"}}, "Degraded"),
        ({"conditions": [{"type": "ComparisonError", "message": "no such chart"}]}, "Degraded: no such chart"),
    ],
)
def test_the_root_waits_for_trainer_and_runtimes_and_never_for_a_team(installing, status, expected):
    def judged(name):
        metadata = load(installing / f"argocd/{name}.yaml")["metadata"]
        return health(installing, "argoproj.io_Application", {"metadata": metadata, "status": status})

    assert judged("trainer-application-gpu").startswith(expected)
    assert judged("application-gpu_platform").startswith(expected)
    assert judged("application-gpu_team").startswith("Healthy")


def test_trainer_comes_before_runtimes_and_those_before_jobs(installing):
    names = ("trainer-appproject-gpu", "trainer-application-gpu", "application-gpu_platform", "application-gpu_team")
    project, trainer, *rest = (load(installing / f"argocd/{name}.yaml") for name in names)
    assert [int(each["metadata"]["annotations"].get(WAVE, 0)) for each in (project, trainer, *rest)] == [-3, -2, -1, 0]
    assert trainer["spec"]["project"] == project["metadata"]["name"]
    assert trainer["spec"]["source"]["targetRevision"] == "2.3.0"
    assert not trainer["spec"]["syncPolicy"]["automated"]["prune"]


def test_the_root_syncs_the_applications_and_not_itself(installing):
    source = load(installing / "bootstrap/root/application.yaml")["spec"]["source"]
    synced = [load(path)["metadata"]["name"] for path in (installing.parent / source["path"]).rglob("*.yaml")]
    assert set(synced) == {"gpu-kubeflow-trainer", "gpu-platform", "gpu-team"}


def test_the_crds_of_argo_cd_accept_it_all(installing, apiserver):
    apiserver.install(ARGO_CD)
    apiserver.create_namespace("argocd")
    paths = [*installing.glob("argocd/*.yaml"), *installing.glob("bootstrap/**/*.yaml")]
    assert len(paths) == 9
    for path in paths:
        apiserver.apply(path.read_text(), dry_run=True).expect()


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ("installTrainer: {repoURL: charts.example.com, version: 2.2.1}", "is not of Trainer 2.3"),
        ("installTrainer: {repoURL: 'oci://charts.example.com'}", "without a scheme"),
        ("installTrainer: {}", "repoURL"),
        ("name: trainops", "the root and gpu/platform"),
    ],
)
def test_settings_that_cannot_work_are_errors(tmp_path, settings, message):
    finding = findings(example_project(tmp_path, JOB, f"# clusters/gpu.yaml\nargocd: {{{settings}}}"))[0]
    assert message in finding["message"] and finding["file"] == "clusters/gpu.yaml"


def test_files_go_with_their_settings_and_a_stranger_beside_them_is_pointed_out(tmp_path):
    trainops("generate", cwd=example_project(tmp_path, JOB, INSTALL))
    (tmp_path / "manifests/argocd/mine.yaml").write_text("kind: Application\n")
    edit(tmp_path / "clusters/gpu.yaml", "argocd:", "#")
    result = trainops("generate", "--format", "json", cwd=tmp_path)
    assert [(each["rule"], each["file"]) for each in result.json["findings"]] == [
        ("foreign-file", "manifests/argocd/mine.yaml")
    ]
    assert list(tmp_path.glob("manifests/argocd/trainer-*")) == []
    assert "argoproj.io_Application" not in (tmp_path / "manifests/bootstrap/argocd-cm.yaml").read_text()


def as_compared(job):
    """The spec as Argo CD compares it, after the Application's `ignoreDifferences`."""
    [rule] = load(needs.REPOSITORY / "manifests/argocd/application-gpu-east_vision.yaml")["spec"]["ignoreDifferences"]
    paths = [pointer.replace("/", ".") for pointer in rule["jsonPointers"]] + rule["jqPathExpressions"]
    command = [needs.program("jq"), " | ".join([*(f"del({path})" for path in paths), ".spec"])]
    return json.loads(subprocess.run(command, input=json.dumps(job), capture_output=True, text=True, check=True).stdout)


def through_webhooks(job):
    """What Kueue's and Trainer's webhooks make of a new job. Neither runs here."""
    patches = [
        each | {"time": "2026-01-01T00:00:00Z"} for each in (*job["spec"].get("runtimePatches", ()), {"manager": KUEUE})
    ]
    return job | {"spec": job["spec"] | {"suspend": True, "runtimePatches": patches}}


@pytest.fixture(params=["with patches", "without"])
def job(request):
    body = load(EAST / "vision/trainjob-resnet.yaml")
    assert "suspend" not in body["spec"] and body["spec"]["runtimePatches"]
    if request.param == "without":
        del body["spec"]["runtimePatches"]
    return body


def test_what_controllers_write_is_ignored_and_an_edit_is_not(job):
    assert as_compared(through_webhooks(job)) == as_compared(job) == job["spec"]
    edited = copy.deepcopy(job)
    edited["spec"]["runtimePatches"] = [{"manager": "example.com/other"}]
    assert as_compared(through_webhooks(job)) != as_compared(edited)


def test_applying_a_job_again_leaves_what_kueue_wrote_alone(apiserver, job):
    job["metadata"]["namespace"] = apiserver.create_namespace(f"reapplied-{len(job['spec'])}")

    def sync(body=job):
        return apiserver.apply(body, manager="argocd-controller").expect()["spec"]

    def kueue_writes(spec):
        path = f"{apiserver.path(job)}?fieldManager=kueue"
        return apiserver.request("PATCH", path, {"spec": spec}, "application/merge-patch+json").expect()["spec"]

    sync()
    queued = kueue_writes(through_webhooks(job)["spec"])
    assert queued["suspend"] and sync() == queued
    *own, entry = queued["runtimePatches"]
    placed = {"name": "node", "template": {"spec": {"template": {"spec": {"nodeSelector": {"pool": "h100"}}}}}}
    entry = entry | {"trainingRuntimeSpec": {"template": {"spec": {"replicatedJobs": [placed]}}}}
    admitted = kueue_writes({"suspend": False, "runtimePatches": [*own, entry]})
    assert entry in admitted["runtimePatches"] and sync() == admitted
    # The check can fail: a job that states `suspend` does stop a run.
    assert sync(job | {"spec": job["spec"] | {"suspend": True}})["suspend"]
