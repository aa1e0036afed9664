import subprocess

import pytest
import yaml

from tests.support import needs
from tests.support.objects import write_tree
from tests.support.projects import JOB, edit, example_project, trainops


@pytest.fixture(scope="module")
def starter(tmp_path_factory):
    project = tmp_path_factory.mktemp("starter")
    trainops("init", cwd=project)
    edit(project / "clusters/gpu-east.yaml", "    nodes: 16\n", "    nodes: 16\n    hourlyPrice: 48\n")
    return project


def rows(project, topic, *flags):
    return trainops("list", topic, "--cluster", "gpu-east", "--format", "json", *flags, cwd=project).json[topic]


@pytest.mark.parametrize(
    ("topic", "flags", "names"),
    [
        ("jobs", ["--image", "pytorch/pytorch"], []),
        ("jobs", ["--image", "docker.io/pytorch/*"], ["two-phase", "regression"]),
        ("jobs", ["--image", "*/dataset-initializer"], ["summarise"]),
        ("jobs", ["--runtime", "horovod-*"], ["tune-learning-rate"]),
        ("jobs", ["--queue", "sandbox"], ["regression"]),
        ("jobs", ["--overlay", "vision", "--runtime", "torch-distributed"], ["resnet"]),
        ("runtimes", ["--image", "*/ml/resnet"], ["torch-distributed"]),
        ("runtimes", ["--image", "nvcr.io/*"], ["jax-distributed"]),
        ("queues", ["--runtime", "fine-tune"], ["training"]),
    ],
)
def test_a_filter_counts_what_is_inherited(starter, topic, flags, names):
    found = [row["name"] for row in rows(starter, topic, *flags)]
    assert len(found) == len(names)
    assert all(map(str.startswith, found, names))


def test_an_image_names_its_users(starter):
    [image] = rows(starter, "images", "--image", "*horovod*")
    assert [user["name"] for user in image["usedBy"]] == ["horovod-distributed", "tune-learning-rate"]


def test_a_runtime_counts_the_jobs_of_other_overlays(starter):
    runtimes = rows(starter, "runtimes", "--overlay", "platform")
    assert {row["overlay"] for row in runtimes} == {"platform"}
    assert {row["name"]: row["jobs"] for row in runtimes}["torch-distributed"] == 2


def test_a_job_in_a_config_map_is_listed_and_rendered(tmp_path):
    holder = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "nightly"}}
    holder["data"] = {"job.yaml": JOB.replace("name: resnet", "generateName: nightly-")}
    project = example_project(tmp_path, yaml.safe_dump(holder))
    [job] = trainops("list", "jobs", "--image", "*/resnet", "--format", "json", cwd=project).json["jobs"]
    assert job["name"].startswith("nightly-")
    [pod] = yaml.safe_load_all(trainops("render", "--pods", cwd=project).out)
    assert pod["spec"]["containers"][0]["image"] == "registry.example.com/ml/resnet:1.0"


@pytest.mark.parametrize("command", ["render", "run"])
def test_a_finished_job_is_not_called_unknown(tmp_path, command):
    entry = "{kind: TrainJob, namespace: team, name: resnet, state: Failed}"
    record = f"apiVersion: trainops/v1\nkind: FinishedJobs\njobs: [{entry}]\n"
    write_tree(example_project(tmp_path, JOB), {"clusters/gpu/finished.yaml": record})
    assert "finished in clusters/gpu/finished.yaml" in trainops(command, "--job", "resnet", cwd=tmp_path).err


def test_a_pod_pays_for_its_largest_share_of_a_node(starter):
    costs = {job["name"]: job["hourlyCost"] for job in rows(starter, "jobs", "--queue", "gpu")}
    assert (costs["resnet"], costs["two-phase"]) == (96, 48)
    assert "cost/hour" in trainops("list", "queues", cwd=starter).out


def test_render_takes_a_jobs_name_as_its_author_wrote_it(starter):
    [jobset] = yaml.safe_load_all(trainops("render", "--job", "regression", cwd=starter).out)
    assert jobset["metadata"]["name"].startswith("regression-")
    assert "did you mean `resnet`?" in trainops("render", "--job", "resnt", cwd=starter).err


def test_an_overlays_path_is_rendered_as_the_cluster_deploys_it(starter):
    by_path = trainops("render", "--cluster", "gpu-east", "overlays/sandbox", cwd=starter)
    assert by_path == trainops("render", "--cluster", "gpu-east", "--overlay", "sandbox", cwd=starter)


def test_conftest_judges_the_pods(starter, tmp_path):
    rego = """
        package main

        deny contains input.metadata.labels["jobset.sigs.k8s.io/jobset-name"] if {
            input.kind == "Pod"
            input.spec.serviceAccountName == "trainer"
            some container in input.spec.containers
            container.resources.limits.memory == "512Gi"
            startswith(container.image, "registry.example.com/ml/resnet")
        }
    """
    pods = trainops("render", "--pods", "--cluster", "gpu-east", cwd=starter).out
    assert {pod["kind"] for pod in yaml.safe_load_all(pods)} == {"Pod"}
    command = [needs.program("conftest"), "test", "--no-color", "-p", write_tree(tmp_path, {"pods.rego": rego}), "-"]
    judged = subprocess.run(command, input=pods, capture_output=True, text=True)
    assert judged.returncode == 1
    assert [line.split()[-1] for line in judged.stdout.splitlines() if line.startswith("FAIL")] == ["resnet"]


def test_two_clusters_differ_in_objects_and_in_pods(starter):
    compared = trainops("diff", "--clusters", "gpu-east", "gpu-west", "--format", "json", cwd=starter).json
    assert "TrainJob/summarise" in [place["object"] for place in compared["only"] if place["cluster"] == "gpu-east"]
    assert compared["objects"]
    assert compared["pods"]
    assert trainops("diff", "--clusters", "gpu-east", "gpu-east", cwd=starter).out.startswith("No differences")
