import pytest
import yaml

from tests.compose.test_sweep import TEMPLATE, sweep
from tests.support.generating import generate
from tests.support.projects import JOB, OBJECTS, SETTINGS, example_project, load, trainops

CLUSTERS = "".join(
    f"# clusters/{name}.yaml\n{SETTINGS['clusters/gpu.yaml'].replace('name: gpu', f'name: {name}')}"
    for name in ("prod-a", "prod-b")
)
PATCH = """
    # overlays/team/kustomization.yaml
    transformers: [patch.yaml]
    # overlays/team/patch.yaml
    apiVersion: trainops/v1
    kind: RuntimePatch
    metadata: {name: pool, annotations: {trainops/clusters: prod-a}}
    manager: example.com/team
    pod: {spec: {nodeSelector: {pool: h100}}}
"""


def placed(clusters, job=JOB):
    return job.replace("  name: resnet\n", f'  name: resnet\n  annotations: {{trainops/clusters: "{clusters}"}}\n')


def jobs_by_cluster(folder, *texts):
    result = generate(example_project(folder, CLUSTERS, *texts))
    assert result.json["findings"] == []
    return {path.parts[-3]: load(path) for path in sorted(folder.glob("manifests/clusters/*/team/trainjob-*"))}


@pytest.mark.parametrize(
    ("clusters", "expected"), [("gpu", ["gpu"]), ("prod-*", ["prod-a", "prod-b"]), ("gpu, prod-b", ["gpu", "prod-b"])]
)
def test_an_object_goes_only_where_it_is_placed(tmp_path, clusters, expected):
    jobs = jobs_by_cluster(tmp_path, placed(clusters))
    assert list(jobs) == expected
    assert all("trainops/clusters" not in job["metadata"]["annotations"] for job in jobs.values())


def test_namesakes_stand_side_by_side_and_a_patch_reaches_them_all(tmp_path):
    patch = (
        "{apiVersion: trainer.kubeflow.org/v1alpha1, kind: TrainJob, metadata: {name: resnet}, spec: {suspend: true}}"
    )
    patched = f"# overlays/team/kustomization.yaml\npatches: [{{patch: '{patch}'}}]"
    jobs = jobs_by_cluster(tmp_path, placed("gpu"), placed("prod-a", JOB + "    numNodes: 8\n"), patched)
    sizes = {cluster: (job["spec"]["trainer"].get("numNodes"), job["spec"]["suspend"]) for cluster, job in jobs.items()}
    assert sizes == {"gpu": (None, True), "prod-a": (8, True)}
    assert len(list(yaml.safe_load_all(trainops("build", "overlays/team", cwd=tmp_path).out))) == 2


def test_a_runtime_patch_may_be_for_one_cluster(tmp_path):
    jobs = jobs_by_cluster(tmp_path, JOB, PATCH)
    assert [cluster for cluster, job in jobs.items() if "runtimePatches" in job["spec"]] == ["prod-a"]


def test_a_team_without_jobs_keeps_its_runtime_patch(tmp_path):
    assert jobs_by_cluster(tmp_path, "{apiVersion: v1, kind: ConfigMap, metadata: {name: a}}", PATCH) == {}


def test_the_template_of_a_sweep_runs_nowhere_else(tmp_path):
    on_one = sweep(metadata="{name: lr, annotations: {trainops/clusters: prod-b}}")
    assert list(jobs_by_cluster(tmp_path, TEMPLATE, on_one)) == ["prod-b"]


@pytest.mark.parametrize(
    ("texts", "rule", "line"),
    [
        ([placed("prod-c")], "unmatched-cluster", 5),
        ([placed("gpu, test-*")], "unmatched-cluster", 5),
        ([placed("")], "unmatched-cluster", 5),
        ([placed("prod-*"), placed("*-a")], "duplicate-object", 14),
        ([placed("gpu"), JOB], "duplicate-object", 14),
        ([placed("gpu").replace("clusters", "cluster")], "invalid-setting", 5),
    ],
)
def test_a_bad_placement_is_an_error_at_its_line(tmp_path, texts, rule, line):
    [finding] = generate(example_project(tmp_path, CLUSTERS, *texts)).json["findings"]
    assert (finding["rule"], finding["severity"], finding["file"], finding["line"]) == (rule, "error", OBJECTS, line)


def test_a_list_of_clusters_is_reported_where_it_stands(tmp_path):
    job = placed("prod-a").replace('"prod-a"', "[prod-a, prod-b]")
    [found] = generate(example_project(tmp_path, CLUSTERS, job)).json["findings"]
    assert (found["rule"], found["file"]) == ("unmatched-cluster", OBJECTS)
    assert "one string" in found["help"]


def test_generators_of_one_name_may_be_placed_apart(tmp_path):
    generators = [
        {"name": "where", "literals": [f"at={name}"], "options": {"annotations": {"trainops/clusters": name}}}
        for name in ("prod-a", "prod-b", "gpu")
    ]
    kustomization = f"# overlays/team/kustomization.yaml\n{yaml.safe_dump({'configMapGenerator': generators})}"
    job = JOB + "    env: [{name: AT, valueFrom: {configMapKeyRef: {name: where, key: at}}}]\n"
    for cluster, written in jobs_by_cluster(tmp_path, job, kustomization).items():
        name = written["spec"]["trainer"]["env"][0]["valueFrom"]["configMapKeyRef"]["name"]
        assert load(tmp_path / f"manifests/clusters/{cluster}/team/configmap-{name}.yaml")["data"] == {"at": cluster}
