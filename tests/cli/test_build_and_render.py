import yaml

from tests.support.objects import write_tree
from tests.support.projects import JOB, RUNTIME, example_project, trainops


def test_build_needs_no_project_and_only_warns_of_an_unused_image(tmp_path):
    kustomization = "namePrefix: a-\nresources: [job.yaml]\nimages: [{name: other, newTag: '2'}]\n"
    result = trainops("build", ".", cwd=write_tree(tmp_path, {"kustomization.yaml": kustomization, "job.yaml": JOB}))
    assert (result.status, yaml.safe_load(result.out)["metadata"]["name"]) == (0, "a-resnet")
    assert result.err.startswith("kustomization.yaml:3:")


def test_a_failed_build_prints_no_object(tmp_path):
    write_tree(tmp_path, {"kustomization.yaml": "resources: [job.yaml, gone.yaml]\n", "job.yaml": JOB})
    result = trainops("build", cwd=tmp_path)
    assert (result.status, result.out, "gone.yaml" in result.err) == (1, "", True)
    assert trainops("build", "nowhere", cwd=tmp_path).status == 2


def test_render_prints_a_job_set_that_would_be_refused_later(tmp_path):
    write_tree(
        tmp_path, {"all.yaml": f"{RUNTIME}---\n{JOB}    resourcesPerNode: {{requests: {{nvidia.com/gpu: 1}}}}\n"}
    )
    result = trainops("render", "all.yaml", cwd=tmp_path)
    assert (result.status, yaml.safe_load(result.out)["kind"]) == (0, "JobSet")


def test_render_fails_without_the_runtime_unless_a_cluster_lends_it(tmp_path):
    write_tree(example_project(tmp_path), {"job.yaml": JOB})
    result = trainops("render", "job.yaml", cwd=tmp_path)
    assert (result.status, result.out, "missing-runtime" in result.err) == (1, "", True)
    assert "kind: JobSet" in trainops("render", "job.yaml", "--cluster", "gpu", cwd=tmp_path).out
