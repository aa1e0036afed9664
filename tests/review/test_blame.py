import pytest

from tests.support.needs import REPOSITORY
from tests.support.projects import JOB, OBJECTS, edit, example_project, trainops

LAYERS = """
# overlays/team/kustomization.yaml
resources: [objects.yaml]
patches: [{path: patch.yaml}]
images: [{name: registry.example.com/ml/resnet, newTag: "3.0"}]
# overlays/team/patch.yaml
apiVersion: trainer.kubeflow.org/v1alpha1
kind: TrainJob
metadata: {name: resnet}
spec:
  suspend: true
  trainer:
    image: registry.example.com/ml/resnet:2.0
    command: [torchrun, other.py]
"""


def blame(project, *arguments):
    result = trainops("blame", "--format", "json", *arguments, cwd=project)
    assert result.status == 0, result.out + result.err
    return [value for each in result.json["objects"] for value in each["values"]]


def history(value):
    return [(each["value"], each["file"], each["line"]) for each in (value, *value["overrode"])]


def test_each_layer_that_set_a_value_is_shown_latest_first(tmp_path):
    written, predicted = blame(example_project(tmp_path, JOB, LAYERS), "TrainJob/resnet", "image")
    assert history(written) == [
        ("registry.example.com/ml/resnet:3.0", "overlays/team/kustomization.yaml", 3),
        ("registry.example.com/ml/resnet:2.0", "overlays/team/patch.yaml", 7),
        ("registry.example.com/ml/resnet:1.0", OBJECTS, 9),
    ]
    assert (predicted["in"], predicted["field"]) == ("pods", "spec.containers[node].image")
    assert history(predicted)[0] == history(written)[0]
    assert history(predicted)[1] == ("registry.example.com/ml/torch:2.13.0", "overlays/platform/runtime.yaml", 20)


def test_a_boolean_and_a_list_that_is_replaced_whole_have_their_lines(tmp_path):
    example_project(tmp_path, JOB + "  suspend: false\n", LAYERS)
    assert history(blame(tmp_path, "resnet", "spec.suspend")[0]) == [
        (True, "overlays/team/patch.yaml", 5),
        (False, OBJECTS, 11),
    ]
    assert history(blame(tmp_path, "resnet", "trainer.command")[0]) == [
        (["torchrun", "other.py"], "overlays/team/patch.yaml", 8),
        (["torchrun", "train.py"], OBJECTS, 10),
    ]


@pytest.mark.parametrize(
    "field",
    [
        "env[PET_NNODES].value",
        "env[name=PET_NNODES].value",
        "env.PET_NN*.value",
        "spec.replicatedJobs[0].template.spec.template.spec.containers[0].env[0].value",
    ],
)
def test_a_value_that_trainer_works_out_is_blamed_on_its_cause(tmp_path, field):
    [value] = blame(example_project(tmp_path, JOB + "    numNodes: 4\n"), "resnet", field)
    assert history(value) == [("4", OBJECTS, 11)]


def test_a_default_is_blamed_on_no_file(tmp_path):
    [value] = blame(example_project(tmp_path, JOB), "resnet", "restartPolicy")
    assert history(value) == [("OnFailure", None, None)]
    assert "(the cluster)" in trainops("blame", "resnet", "restartPolicy", cwd=tmp_path).out


def test_a_job_is_found_by_its_name_without_the_hash(tmp_path):
    value, *_ = blame(example_project(tmp_path, JOB, "# trainops.yaml\nonChange: rerun"), "resnet", "metadata.name")
    assert value["value"].startswith("resnet-") and (value["file"], value["line"]) == (OBJECTS, 4)


def test_a_kept_job_is_blamed_on_its_generated_file(tmp_path):
    trainops("generate", cwd=example_project(tmp_path, JOB, "# trainops.yaml\nonChange: keep"))
    edit(tmp_path / OBJECTS, "resnet:1.0", "resnet:2.0")
    kept = ("registry.example.com/ml/resnet:1.0", "manifests/clusters/gpu/team/trainjob-resnet.yaml")
    assert [(each["value"], each["file"]) for each in blame(tmp_path, "resnet", "image")] == [kept, kept]


def test_what_cannot_be_found_or_told_apart_gets_a_remedy(tmp_path):
    other = "# overlays/other/kustomization.yaml\nnamespace: other\nresources: [job.yaml]"
    example_project(tmp_path, JOB, other, f"# overlays/other/job.yaml\n{JOB}")
    for arguments, remedy in (
        (["resnet"], "--namespace: other, team"),
        (["TrainJob/resnt"], "did you mean `TrainJob/resnet`"),
        (["resnet", "imgae", "-n", "team"], "did you mean `image`"),
    ):
        result = trainops("blame", *arguments, cwd=tmp_path)
        assert result.status == 2 and remedy in result.err
    (tmp_path / OBJECTS).write_text("{{")
    assert blame(tmp_path, "resnet", "--overlay", "other")
    result = trainops("blame", "resnet", "-n", "team", cwd=tmp_path)
    assert result.status == 1 and "invalid-yaml" in result.out


def test_clusters_that_agree_are_shown_once():
    assert trainops("blame", "resnet", "image", cwd=REPOSITORY).out.count("vision on gpu-east, gpu-west\n") == 1
    assert trainops("blame", "resnet", "nodeSelector", cwd=REPOSITORY).out.count("vision on gpu-") == 2
