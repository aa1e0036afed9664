import pytest
import yaml

from tests.support.kustomizations import TRAINER, built, compose, pod_of, said
from tests.support.projects import JOB, example_project, trainops

POOL = {"nodeSelector": {"pool": "h100"}}
ON_POOL = "pod: {spec: {nodeSelector: {pool: h100}}}"
NODE = [{"name": "node"}]
RUNTIMES = "target: {kind: ClusterTrainingRuntime}\n"


def runtime_patch(text, manager="example.com/platform"):
    return f"apiVersion: trainops/v1\nkind: RuntimePatch\nmetadata: {{name: a}}\nmanager: {manager}\n{text}\n"


def tree(*patches, spec=None):
    """The first patch's own text starts on line 5 of patch.yaml."""
    job = f"# job.yaml\n{{{TRAINER}, kind: TrainJob, metadata: {{name: resnet}}, spec: {spec}}}\n" if spec else ""
    documents = "---\n".join(each if each.startswith("apiVersion") else runtime_patch(each) for each in patches)
    return f"resources: [runtime.yaml, job.yaml]\ntransformers: [patch.yaml]\n{job}# patch.yaml\n{documents}"


def job_spec(root, text, trainer=3):
    spec = built(root, text, trainer=trainer)["TrainJob/resnet"]["spec"]
    return {key: value for key, value in spec.items() if key not in ("runtimeRef", "trainer")}


def entry(pod, manager="example.com/platform", **template):
    jobs = [{"name": "node", "template": {"spec": {"template": {"spec": pod}}}}]
    return {"manager": manager, "trainingRuntimeSpec": {"template": {**template, "spec": {"replicatedJobs": jobs}}}}


@pytest.mark.parametrize(
    ("trainer", "expected"),
    [
        (0, {"labels": {"a": "b"}, "podSpecOverrides": [{"targetJobs": NODE, **POOL}]}),
        (1, {"labels": {"a": "b"}, "podTemplateOverrides": [{"targetJobs": NODE, "spec": POOL}]}),
        (2, {"runtimePatches": [entry(POOL, metadata={"labels": {"a": "b"}})]}),
        (3, {"runtimePatches": [entry(POOL, metadata={"labels": {"a": "b"}})]}),
    ],
)
def test_it_is_written_in_the_field_of_each_release(tmp_path, trainer, expected):
    assert job_spec(tmp_path, tree(f"jobSet: {{labels: {{a: b}}}}\n{ON_POOL}"), trainer) == expected


@pytest.mark.parametrize("trainer", ["2.0", "2.1", "2.2", "2.3"])
@pytest.mark.parametrize(("overlay", "target"), [("team", ""), ("platform", RUNTIMES)])
def test_it_reaches_the_pods_that_each_release_makes(tmp_path, trainer, overlay, target):
    settings = (
        f"# clusters/gpu.yaml\ntrainer: '{trainer}'\n# overlays/{overlay}/kustomization.yaml\ntransformers: [p.yaml]"
    )
    project = example_project(
        tmp_path, JOB, settings, f"# overlays/{overlay}/p.yaml\n{runtime_patch(target + ON_POOL)}"
    )
    generated = trainops("generate", cwd=project)
    assert generated.status == 0, generated.out
    rendered = trainops("render", "manifests/clusters", "--trainer", trainer, cwd=project)
    job_set = next(each for each in yaml.safe_load_all(rendered.out) if each["kind"] == "JobSet")
    assert pod_of({"spec": {"template": job_set}})["spec"]["nodeSelector"] == {"pool": "h100"}


def test_one_managers_patches_merge_and_come_last(tmp_path):
    account = runtime_patch("pod: {spec: {serviceAccountName: a}}", "example.com/team")
    spec = job_spec(tmp_path, tree(ON_POOL, account, "pod: {spec: {nodeSelector: {zone: a}}}"))
    assert spec["runtimePatches"] == [
        entry({"serviceAccountName": "a"}, "example.com/team"),
        entry({"nodeSelector": {"pool": "h100", "zone": "a"}}),
    ]


def test_on_the_oldest_release_no_job_is_named_by_two_overrides(tmp_path):
    own = "{podSpecOverrides: [{targetJobs: [{name: prepare}, {name: node}], serviceAccountName: a}]}"
    assert job_spec(tmp_path, tree(ON_POOL, spec=own), trainer=0)["podSpecOverrides"] == [
        {"targetJobs": [{"name": "prepare"}], "serviceAccountName": "a"},
        {"targetJobs": NODE, "serviceAccountName": "a", **POOL},
    ]


@pytest.mark.parametrize("trainer", range(4))
def test_aimed_at_a_runtime_it_merges_into_the_named_jobs(tmp_path, trainer):
    pod = "pod: {spec: {hostIPC: true, containers: [{name: node, env: [{name: C}]}]}}"
    ours = built(tmp_path, tree(RUNTIMES + pod), trainer=trainer)
    runtime = ours["ClusterTrainingRuntime/torch"]
    assert pod_of(runtime)["spec"]["hostIPC"] is True
    assert [each["name"] for each in pod_of(runtime)["spec"]["containers"][0]["env"]] == ["A", "B", "C"]
    assert "hostIPC" not in pod_of(runtime, "prepare")["spec"]
    assert list(ours["TrainJob/resnet"]["spec"]) == ["runtimeRef", "trainer"]


def test_a_target_chooses_among_jobs(tmp_path):
    assert job_spec(tmp_path, tree(f"target: {{labelSelector: tier=large}}\n{ON_POOL}"))
    missed = compose(tmp_path, tree(f"target: {{labelSelector: tier=small}}\n{ON_POOL}"))
    assert said(missed) == ["unmatched-patch patch.yaml:1:1"]


@pytest.mark.parametrize(
    ("trainer", "text", "expected"),
    [
        (0, "pod: {metadata: {labels: {a: b}}}", "unsupported-patch patch.yaml:5:7"),
        (1, "job: {labels: {a: b}}", "unsupported-patch patch.yaml:5:1"),
        (3, "pod: {spec: {hostIPC: true}}", "unsupported-patch patch.yaml:5:14"),
        (3, "pod: {spec: {containers: [{name: node, image: a}]}}", "unsupported-patch patch.yaml:5:40"),
        (3, "pod: {spec: {nodeSelektor: {a: b}}}", "invalid-setting patch.yaml:5:14"),
        (3, "pods: {}", "invalid-setting patch.yaml:5:1"),
        (3, "jobs: [node]", "invalid-setting patch.yaml:2:7"),
        (3, f"{RUNTIMES}jobs: [nodes]\n{ON_POOL}", "unmatched-patch patch.yaml:6:8"),
    ],
)
def test_what_cannot_be_done_is_an_error_at_its_line(tmp_path, trainer, text, expected):
    assert said(compose(tmp_path, tree(text), trainer=trainer)) == [expected]


def test_the_default_target_includes_an_experiment_s_trial(tmp_path):
    trial = f"{{trialTemplate: {{trialSpec: {{{TRAINER}, kind: TrainJob, spec: {{runtimeRef: {{name: a}}}}}}}}}}"
    tuning = (
        f"\n# job.yaml\n{{apiVersion: kubeflow.org/v1beta1, kind: Experiment, metadata: {{name: a}}, spec: {trial}}}\n"
    )
    spec = built(tmp_path, tree(ON_POOL) + tuning)["Experiment/a"]["spec"]["trialTemplate"]["trialSpec"]["spec"]
    assert spec["runtimePatches"] == [entry(POOL)]
