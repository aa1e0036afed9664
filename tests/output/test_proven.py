"""Our output against what a real Argo CD 3.5.1 was given, and its Lua and jq on objects from that cluster.

recordings/ holds those files. Never edit one.
"""

import json
import subprocess
from pathlib import Path

import pytest

from tests.support import needs
from tests.support.projects import example_project, load, trainops

RECORDINGS = Path(__file__).parent / "recordings"
TRAIN_JOB = "trainer.kubeflow.org_TrainJob"


def recording(number):
    [path] = RECORDINGS.glob(f"{number}-*.yaml")
    return load(path)


@pytest.fixture(scope="module")
def starter(tmp_path_factory):
    """What the project of `trainops init` generates."""
    project = tmp_path_factory.mktemp("starter")
    assert trainops("init", cwd=project).status == 0
    assert trainops("generate", "--jobs", "1", cwd=project).status == 0
    return project / "manifests"


@pytest.mark.parametrize(
    ("generated", "proven"),
    [
        ("argocd/application-gpu-east_vision.yaml", "application.yaml"),
        ("argocd/appproject-gpu-east_vision.yaml", "appproject.yaml"),
        ("bootstrap/argocd-cm.yaml", "argocd-cm.yaml"),
    ],
)
def test_the_starter_project_generates_what_was_proven(starter, generated, proven):
    assert load(starter / generated) == load(RECORDINGS / "proven" / proven)


def test_an_unconfined_overlay_s_project_is_as_proven(starter):
    proven = load(RECORDINGS / "proven/appproject-unconfined.yaml")
    proven["metadata"]["name"] = "gpu-east-platform"
    assert load(starter / "argocd/appproject-gpu-east_platform.yaml") == proven


def test_a_claim_is_as_proven(tmp_path):
    proven = load(RECORDINGS / "proven/persistentvolumeclaim.yaml")
    source = proven | {"metadata": {"name": "c"}}
    kustomization = "# overlays/team/kustomization.yaml\nnamespace: life"
    assert trainops("generate", cwd=example_project(tmp_path, json.dumps(source), kustomization)).status == 0
    assert load(tmp_path / "manifests/clusters/gpu/team/persistentvolumeclaim-c.yaml") == proven


def test_a_job_is_as_proven(tmp_path):
    proven = load(RECORDINGS / "proven/trainjob.yaml")
    rough = json.dumps(proven | {"metadata": {"name": "rough", "labels": proven["metadata"]["labels"]}})
    for stored, written in {
        '"spec": {"runtimePatches"': '"spec": {"suspend": true, "runtimePatches"',
        '"sizeLimit": "1Gi"': '"sizeLimit": "1024Mi", "medium": ""',
        '"mountPath": "/v"': '"mountPath": "/v", "readOnly": false, "subPath": ""',
        '"name": "A"': '"name": "A", "value": ""',
        '"divisor": "0", ': "",
        '"nvidia.com/gpu": "1"': '"nvidia.com/gpu": 1',
        '"cpu": "1"': '"cpu": "1000m"',
        '"numNodes"': '"args": [], "numNodes"',
    }.items():
        assert stored in rough
        rough = rough.replace(stored, written)
    settings = """
        # overlays/team/kustomization.yaml
        namespace: life
        # clusters/gpu.yaml
        kueue: "0.19"
        # policies/platform.yaml
        rules: {missing-queue: "off"}
    """
    result = trainops("generate", cwd=example_project(tmp_path, rough, settings))
    assert result.status == 0, result.out
    assert load(tmp_path / "manifests/clusters/gpu/team/trainjob-rough.yaml") == proven


def lua_value(value):
    if isinstance(value, dict):
        return "{" + ", ".join(f"[{json.dumps(key)}] = {lua_value(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list):
        return "{" + ", ".join(map(lua_value, value)) + "}"
    return json.dumps(value)


def health(manifests, kind, body):
    """The script gets no library but `ipairs`, since Argo CD withholds most."""
    script = load(manifests / "bootstrap/argocd-cm.yaml")["data"][f"resource.customizations.health.{kind}"]
    check = f"assert(load([==[{script}]==], 'check', 't', {{ipairs = ipairs, obj = {lua_value(body)}}}))"
    program = f"local result = {check}(); io.write(result.status, ': ', result.message or '')"
    return subprocess.run([needs.program("lua"), "-"], input=program, capture_output=True, text=True, check=True).stdout


def test_a_recorded_job_is_healthy_unless_it_failed(starter):
    done, failed, running = recording("11")["live"]
    evicted, not_yet_seen = recording("12")["evicted"]["live"], recording("12")["applied"]
    assert [health(starter, TRAIN_JOB, job) for job in (done, failed, running, evicted, not_yet_seen)] == [
        "Healthy: Complete",
        "Degraded: jobset failed due to one or more job failures (first failed job: fails-node-0)",
        "Healthy: Starting or running",
        "Healthy: Suspended, or waiting in its queue",
        "Healthy: Starting or running",
    ]


@pytest.mark.parametrize(
    ("phase", "generated", "other"),
    [
        ("Pending", "Healthy: Not bound yet", "Progressing: "),
        ("Bound", "Healthy: ", "Healthy: "),
        ("Lost", "Degraded: ", "Degraded: "),
    ],
)
def test_only_a_generated_claim_may_stay_unbound(starter, phase, generated, other):
    claim = load(RECORDINGS / "proven/persistentvolumeclaim.yaml") | {"status": {"phase": phase}}
    assert health(starter, "PersistentVolumeClaim", claim) == generated
    assert health(starter, "PersistentVolumeClaim", claim | {"metadata": {"name": "c"}}) == other


@pytest.mark.parametrize(
    ("kind", "condition", "expected"),
    [
        ("kueue.x-k8s.io_ClusterQueue", {"type": "Active", "status": "True"}, "Healthy: "),
        ("kueue.x-k8s.io_ClusterQueue", {"type": "Active", "status": "False", "reason": "NoFlavor"}, "Degraded: why"),
        ("kueue.x-k8s.io_LocalQueue", {"type": "Active", "status": "False", "reason": "Stopped"}, "Healthy: why"),
        ("kubeflow.org_Experiment", {"type": "Running", "status": "True"}, "Healthy: "),
        ("kubeflow.org_Experiment", {"type": "Failed", "status": "True"}, "Degraded: why"),
    ],
)
def test_queues_and_experiments_never_hold_up_a_sync(starter, kind, condition, expected):
    assert health(starter, kind, {"status": {"conditions": [condition | {"message": "why"}]}}) == expected
    assert health(starter, kind, {}) == "Healthy: "


def as_compared(manifests, job):
    """The job after the Application's `ignoreDifferences`, less what the CRD fills in by default."""
    paths = [".spec.managedBy", ".spec.runtimeRef.apiGroup", ".spec.runtimeRef.kind"]
    for rule in load(manifests / "argocd/application-gpu-east_vision.yaml")["spec"]["ignoreDifferences"]:
        paths += [pointer.replace("/", ".") for pointer in rule.get("jsonPointers", ())]
        paths += rule.get("jqPathExpressions", ())
    command = [needs.program("jq"), " | ".join(f"del({path})" for path in paths)]
    return json.loads(subprocess.run(command, input=json.dumps(job), capture_output=True, text=True, check=True).stdout)


@pytest.mark.parametrize("state", ["evicted", "resumed"])
def test_what_kueue_and_trainer_wrote_is_no_difference(starter, state):
    applied, live = recording("12")["applied"], as_compared(starter, recording("12")[state]["live"])
    assert live["spec"] == as_compared(starter, applied)["spec"] == applied["spec"]
    assert "generation" not in live["metadata"]


def test_kueue_s_entry_leaves_no_empty_list_behind(starter):
    assert "runtimePatches" not in as_compared(starter, recording("07")["live"])["spec"]


def test_a_pause_of_a_job_without_a_queue_is_a_difference(starter):
    paused = recording("19")
    assert as_compared(starter, paused["live"])["spec"] == paused["applied"]["spec"] | {"suspend": True}


def test_the_starter_s_job_is_what_the_cluster_stored(starter):
    generated = load(starter / "clusters/gpu-east/vision/trainjob-resnet.yaml")
    stored = as_compared(starter, recording("01")["live"])["spec"]
    assert stored["runtimePatches"] == generated["spec"]["runtimePatches"]
    assert stored["trainer"]["resourcesPerNode"] == generated["spec"]["trainer"]["resourcesPerNode"]
