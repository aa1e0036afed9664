import pytest
import yaml

from tests.support.generating import TEAM, generate, released
from tests.support.projects import JOB, OBJECTS, edit, example_project, findings, load, trainops, tree

TEMPLATE = JOB.replace("train.py]", 'train.py, "--lr=${matrix.lr}"]') + "    numNodes: ${matrix.nodes}\n"
SWEEP = "overlays/team/sweep.yaml"
MATRIX = "matrix:\n  lr: [1e-4, 3e-4]\n  nodes:\n    - 2\n    - 4\n"


def sweep(text=MATRIX, metadata="{name: lr}"):
    head = f"apiVersion: trainops/v1\nkind: Sweep\nmetadata: {metadata}\ntarget: {{name: resnet}}\n"
    return f"# overlays/team/kustomization.yaml\ntransformers: [sweep.yaml]\n# {SWEEP}\n{head}{text}"


def jobs(folder, *texts):
    result = generate(example_project(folder, *texts))
    assert result.status == 0, result.out
    return {job["metadata"]["name"]: job for job in map(load, sorted((folder / TEAM).glob("trainjob-*")))}


def source(project, finding):
    return (project / finding["file"]).read_text().splitlines()[finding["line"] - 1].strip()


def test_each_point_is_a_job_with_its_values(tmp_path):
    points = jobs(tmp_path, TEMPLATE, sweep())
    assert list(points) == ["resnet-1e-4-2", "resnet-1e-4-4", "resnet-3e-4-2", "resnet-3e-4-4"]
    point = points["resnet-3e-4-2"]
    assert (point["spec"]["trainer"]["command"][-1], point["spec"]["trainer"]["numNodes"]) == ("--lr=3e-4", 2)
    labels = {"trainops/sweep": "lr", "matrix.trainops/lr": "3e-4", "matrix.trainops/nodes": "2"}
    assert point["metadata"]["labels"] == labels


def test_a_whole_value_is_text_where_the_field_takes_only_that(tmp_path):
    template = TEMPLATE + '    args: ["${matrix.nodes}"]\n    env: [{name: AMP, value: "${matrix.amp}"}]\n'
    [point] = jobs(tmp_path, template, sweep("matrix: {lr: [0.10], nodes: [2], amp: [true]}")).values()
    trainer = point["spec"]["trainer"]
    assert (trainer["args"], trainer["env"][0]["value"], trainer["command"][-1]) == (["2"], "true", "--lr=0.10")


def test_points_can_be_left_out_and_added(tmp_path):
    text = MATRIX + "exclude: [{lr: 3e-4}]\ninclude: [{lr: 1e-2, nodes: 8}, {lr: 1e-4, nodes: 2}]"
    assert list(jobs(tmp_path, TEMPLATE, sweep(text))) == ["resnet-1e-2-8", "resnet-1e-4-2", "resnet-1e-4-4"]


def test_a_new_value_starts_only_its_points_wherever_it_stands(tmp_path):
    released(tmp_path, TEMPLATE, sweep())
    edit(tmp_path / SWEEP, MATRIX, "matrix: {nodes: [4, 2], lr: [5e-5, 3e-4, 1e-4]}")
    review = trainops("diff", "--base", "main", "--format", "json", cwd=tmp_path).json
    assert [job["object"] for job in review["started"]] == ["TrainJob/resnet-5e-5-2", "TrainJob/resnet-5e-5-4"]
    assert review["pruned"] == review["objects"] == []


def test_names_are_pinned_and_a_hash_keeps_long_or_odd_values_apart(tmp_path):
    values = ["meta-llama/Llama-3.1-8B-Instruct", "meta-llama/Llama-3.1-8B-Instruct-v2", "A", "a", "0.5"]
    assert sorted(jobs(tmp_path, TEMPLATE, sweep(f"matrix: {{lr: {values}, nodes: [1]}}"))) == [
        "resnet-0p5-1",
        "resnet-a-1",
        "resnet-a-1-8f10d3",
        "resnet-meta-llama-llama-3p-4fb7b8",
        "resnet-meta-llama-llama-3p-bdc8e6",
    ]


@pytest.mark.parametrize(
    ("old", "new", "rule", "line"),
    [
        ("- 4", "- many", "wrong-type", "- many"),
        ("resnet:1.0", "resnet:${TAG}", "unexpanded-placeholder", "image:"),
        ("matrix.lr}", "matrix.rate}", "unknown-matrix-key", "command:"),
        ("- 4", "- 2", "invalid-setting", "- 2"),
        ("[1e-4, 3e-4]", "[]", "invalid-setting", "lr: []"),
        ("[1e-4, 3e-4]", str(list(range(501))), "limit-exceeded", "matrix:"),
        ("matrix:\n", "exclude: [{lr: 2e-4}]\nmatrix:\n", "invalid-setting", "exclude:"),
        ("matrix:\n", "include: [{lr: 2e-4}]\nmatrix:\n", "unknown-matrix-key", "include:"),
        ("transformers: [sweep.yaml]", "transformers: []", "unknown-matrix-key", "command:"),
        ("transformers: [sweep.yaml]", "resources: [objects.yaml, sweep.yaml]", "not-an-object", "kind: Sweep"),
    ],
)
def test_a_fault_is_one_error_at_its_line_and_the_files_stay(tmp_path, old, new, rule, line):
    before = tree(released(tmp_path, TEMPLATE, sweep()) / "manifests")
    example_project(tmp_path, TEMPLATE.replace(old, new), sweep().replace(old, new))
    [finding] = generate(tmp_path).json["findings"]
    assert (finding["rule"], finding["severity"]) == (rule, "error")
    assert source(tmp_path, finding).startswith(line)
    assert tree(tmp_path / "manifests") == before


def test_a_key_that_the_job_does_not_use_is_a_warning(tmp_path):
    [finding] = findings(example_project(tmp_path, TEMPLATE, sweep(MATRIX + "  seed: [1, 2]\n")))
    assert (finding["severity"], source(tmp_path, finding)) == ("warning", "seed: [1, 2]")


def test_blame_leads_to_the_matrix_and_to_the_template(tmp_path):
    example_project(tmp_path, TEMPLATE, sweep())
    assert f"{SWEEP}:9" in trainops("blame", "resnet-1e-4-4", "numNodes", cwd=tmp_path).out
    assert f"{OBJECTS}:10" in trainops("blame", "resnet-1e-4-4", "command", cwd=tmp_path).out


def test_build_prints_the_points(tmp_path):
    example_project(tmp_path, TEMPLATE, sweep(metadata="{name: lr, annotations: {trainops/clusters: gpu}}"))
    assert len(list(yaml.safe_load_all(trainops("build", "overlays/team", cwd=tmp_path).out))) == 4


def test_images_reach_a_job_whose_tag_is_swept(tmp_path):
    job = JOB.replace("resnet:1.0", "resnet:${matrix.tag}")
    images = "transformers: [sweep.yaml]\nimages: [{name: registry.example.com/ml/resnet, newName: example.com/new}]"
    [point] = jobs(tmp_path, job, sweep("matrix: {tag: [v2]}").replace("transformers: [sweep.yaml]", images)).values()
    assert point["spec"]["trainer"]["image"] == "example.com/new:v2"


def test_a_placeholder_in_the_style_of_github_is_not_shipped(tmp_path):
    job = TEMPLATE.replace("train.py,", 'train.py, "--rate=${{ matrix.lr }}",')
    [found] = findings(example_project(tmp_path, job, sweep()))
    assert (found["rule"], found["help"]) == ("unknown-matrix-key", "write `${matrix.lr}`")


def test_too_many_nodes_are_reported_at_the_matrix_value(tmp_path):
    pools = "# clusters/gpu.yaml\nnodePools: [{name: cpu, nodes: 2, allocatable: {cpu: 8}}]"
    job = TEMPLATE + "    resourcesPerNode: {requests: {cpu: 8}}\n"
    [found] = findings(example_project(tmp_path, job, sweep(), pools))
    assert (found["rule"], source(tmp_path, found)) == ("gang-too-large", "- 4")


def test_render_takes_the_name_of_the_swept_job(tmp_path):
    rendered = trainops("render", "--job", "resnet", cwd=example_project(tmp_path, TEMPLATE, sweep())).out
    assert len(list(yaml.safe_load_all(rendered))) == 4


@pytest.mark.parametrize(
    ("annotation", "verdict"),
    [
        ("trainops/cluster: gpu", ("invalid-setting", "error")),
        ("trainops/attempt: '2'", ("ignored-setting", "warning")),
    ],
)
def test_an_annotation_that_a_sweep_does_not_take(tmp_path, annotation, verdict):
    metadata = f"{{name: lr, annotations: {{{annotation}}}}}"
    [found] = findings(example_project(tmp_path, TEMPLATE, sweep(metadata=metadata)))
    assert (found["rule"], found["severity"], found["file"]) == (*verdict, SWEEP)
