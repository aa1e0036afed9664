"""`status` on a real API server that holds what a real cluster showed in each state."""

import pytest
import yaml

from tests.live.helpers import grant_guest
from tests.support import needs
from tests.support.apiserver import JOBSET, TRAINER, private_server
from tests.support.generating import generate
from tests.support.live_states import hold, recorded
from tests.support.projects import example_project, load, trainops, tree

# By recording: the state, words of the reason, and the start of the line to edit.
EXPECTED = {
    "running": ("Running", "2 pods", None),
    "complete": ("Complete", None, None),
    "failed": ("Failed", "pod `crash-node-0-0-x7vkd` exited with status 1", "- torchrun"),
    "waiting-for-quota": ("Queued", "waits for 16 more nvidia.com/gpu", None),
    "preempted": ("Queued", "was preempted by another job", None),
    "inadmissible": ("Stuck", "128 nvidia.com/gpu, and its queue can never give more than 96", "numNodes: 16"),
    "inadmissible-no-queue": ("Stuck", "no LocalQueue `trainig`", "kueue.x-k8s.io/queue-name: trainig"),
    "job-refused": ("Stuck", 'Not found: "data"', "name: data"),
    "pods-refused-by-quota": ("Stuck", "ResourceQuota `compute` allows 4", "nvidia.com/gpu:"),
    "pods-unschedulable": ("Stuck", "enough free nvidia.com/gpu", "nvidia.com/gpu:"),
}


@pytest.fixture(scope="module")
def server():
    needs.module("kubernetes")
    needs.module("ruamel.yaml")
    with private_server(TRAINER, JOBSET) as server:
        for state in EXPECTED:
            hold(server, recorded(state), namespace=state)
        yield server


def overlay(state):
    """With the job as its author wrote it."""
    [job] = [body for body in recorded(state) if body["kind"] == "TrainJob"]
    patches = [patch for patch in job["spec"]["runtimePatches"] if "kueue" not in patch["manager"]]
    spec = {"runtimeRef": {"name": "torch-distributed"}, "trainer": job["spec"]["trainer"], "runtimePatches": patches}
    metadata = {key: job["metadata"][key] for key in ("name", "labels")}
    source = yaml.safe_dump({"apiVersion": job["apiVersion"], "kind": "TrainJob", "metadata": metadata, "spec": spec})
    kustomization = f"namespace: {state}\nresources: [job.yaml]\n"
    return f"# overlays/{state}/kustomization.yaml\n{kustomization}# overlays/{state}/job.yaml\n{source}"


def status(server, project, *flags, kubeconfig=None):
    result = trainops(
        "status", "--context", "local", "--kubeconfig", kubeconfig or server.kubeconfig, *flags, cwd=project
    )
    assert result.status == 0, result.err
    return result


@pytest.mark.parametrize("name", EXPECTED)
def test_the_state_its_reason_and_the_line_to_edit(server, tmp_path, name):
    state, words, line = EXPECTED[name]
    [job] = status(server, example_project(tmp_path, overlay(name)), "--format", "json").json["jobs"]
    assert (job["state"], job["seconds"] >= 0) == (state, True)
    assert words in job["reason"] if words else job["reason"] is None
    if line:
        assert job["file"] == f"overlays/{name}/job.yaml"
        assert (tmp_path / job["file"]).read_text().splitlines()[job["line"] - 1].strip().startswith(line)
    else:
        assert job["file"] is None


def test_a_job_that_the_cluster_lacks_is_absent(server, tmp_path):
    project = example_project(tmp_path, overlay("running").replace("name: resnet", "name: other"))
    assert "other  Absent" in status(server, project).out


def test_a_complete_job_is_recorded_and_a_failed_one_only_on_request(server, tmp_path):
    project = example_project(tmp_path, *map(overlay, ("running", "complete", "failed")))
    generate(project)
    before = tree(project)
    assert 'annotate it `trainops/attempt: "2"`' in status(server, project).out
    assert tree(project) == before

    record = project / "clusters/gpu/finished.yaml"
    assert "recorded 1 job" in status(server, project, "--write").out
    record.write_text(record.read_text() + "# The model is in the registry.\n")
    status(server, project, "--write", "--failed")
    assert [(job["name"], job["state"]) for job in load(record)["jobs"]] == [("done", "Complete"), ("crash", "Failed")]
    assert "in the registry" in record.read_text()
    assert "no job to record" in status(server, project, "--write", "--failed").out
    generate(project)
    assert [path.name for path in project.glob("manifests/**/trainjob-*")] == ["trainjob-resnet.yaml"]


def test_what_may_not_be_read_is_said_and_never_recorded(server, tmp_path):
    grant_guest(server, "complete", ["list"], ["pods"])
    project = example_project(tmp_path, overlay("complete"))
    result = status(server, project, "--write", kubeconfig=server.guest_kubeconfig)
    assert "Unknown" in result.out
    assert "not checked: TrainJob objects in `complete`" in result.out
    assert not (project / "clusters/gpu").exists()
