"""The root, the installation of Trainer, and server-side apply on a real API server."""

import pytest

from tests.support import needs
from tests.support.apiserver import ARGO_CD
from tests.support.projects import JOB, edit, example_project, findings, load, trainops

KUEUE = "kueue.x-k8s.io/manager"
INSTALL = "# clusters/gpu.yaml\nargocd: {installTrainer: {repoURL: registry.example.com/charts, values: {a: 1}}}"
EAST = needs.REPOSITORY / "manifests/clusters/gpu-east"


@pytest.fixture(scope="module")
def installing(tmp_path_factory):
    project = example_project(tmp_path_factory.mktemp("project"), JOB, INSTALL)
    assert trainops("generate", cwd=project).status == 0
    return project / "manifests"


def test_trainer_is_installed_from_its_chart_and_never_pruned(installing):
    project, trainer = (load(installing / f"argocd/trainer-{kind}-gpu.yaml") for kind in ("appproject", "application"))
    assert trainer["spec"]["project"] == project["metadata"]["name"]
    assert trainer["spec"]["source"]["targetRevision"] == "2.3.0"
    assert not trainer["spec"]["syncPolicy"]["automated"]["prune"]


def test_the_root_waits_for_no_application(installing):
    for path in installing.glob("argocd/*application-*.yaml"):
        assert list(load(path)["metadata"]["annotations"]) == ["argocd.argoproj.io/compare-options"]
    assert "argoproj.io_Application" not in (installing / "bootstrap/argocd-cm.yaml").read_text()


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
