import pytest
import yaml

from tests.support import needs
from tests.support.neighbours import (
    IMAGE,
    REMOVE,
    changed,
    experiment,
    faults,
    mpi_job,
    pytorch_job,
    report,
    train_job,
    workloads,
    written,
)
from tests.support.projects import OBJECTS, RUNTIME, example_project, findings

TEMPLATE, SPACE = "spec trialTemplate", "spec parameters 0 feasibleSpace"
TRIAL, SOURCE = f"{TEMPLATE} trialSpec", "spec metricsCollectorSpec source"
COLLECTOR, ALGORITHM = "spec metricsCollectorSpec collector kind", "spec algorithm algorithmName"
RATE = "${trialParameters.rate}"
CONDITION = 'status.conditions.#(type=="{}")#|#(status=="True")#'


def settings(**values):
    return {"spec algorithm algorithmSettings": [{"name": name, "value": value} for name, value in values.items()]}


def judged(tmp_path, edits, body=None):
    return faults(written(tmp_path, RUNTIME, changed(body or experiment(), edits)))


@pytest.mark.parametrize(
    "edits",
    [
        {},
        {"metadata name": "n" * 39},
        {ALGORITHM: "grid", f"{SPACE} step": "0.1", "spec maxTrialCount": 5},
        {ALGORITHM: "hyperband", **settings(resource_name="lr", r_l="3")},
        {COLLECTOR: "File", f"{SOURCE} filter metricsFormat": [r"(?P<name>\pL+)=([[:digit:].]+)"]},
        {COLLECTOR: "PrometheusMetric"},
        {COLLECTOR: "Push", f"{TEMPLATE} primaryPodLabels": {"app": "none"}},
        {f"{TEMPLATE} primaryPodLabels": {"batch.kubernetes.io/job-completion-index": "0"}},
    ],
)
def test_a_sound_experiment_has_no_findings(tmp_path, edits):
    assert judged(tmp_path, edits) == []


@pytest.mark.parametrize(
    ("edits", "rule", "line"),
    [
        ({"metadata name": "n" * 41}, "invalid-name", f"name: {'n' * 41}"),
        ({"spec maxTrialCount": 2}, "invalid-experiment", "maxTrialCount: 2"),
        ({"spec parallelTrialCount": 0}, "invalid-experiment", "parallelTrialCount: 0"),
        ({"spec objective": REMOVE}, "invalid-experiment", "spec:"),
        ({"spec objective type": "minimise"}, "invalid-experiment", "type: minimise"),
        ({"spec objective additionalMetricNames": ["loss"]}, "invalid-experiment", "- loss"),
        ({"spec resumePolicy": "Always"}, "invalid-experiment", "resumePolicy: Always"),
        ({"spec parameters 0 parameterType": "float"}, "invalid-search-space", "parameterType: float"),
        ({f"{SPACE} max": REMOVE}, "invalid-search-space", "- feasibleSpace:"),
        ({f"{SPACE} list": ["1"]}, "invalid-search-space", "list:"),
        ({f"{SPACE} min": 0.1}, "wrong-type", "min: 0.1"),
        ({f"{TEMPLATE} primaryContainerName": REMOVE}, "invalid-trial-template", "trialTemplate:"),
        ({f"{TEMPLATE} trialParameters 0 reference": "rl"}, "invalid-trial-template", "reference: rl"),
        ({f"{TRIAL} spec trainer command": ["train"]}, "invalid-trial-template", "- name: rate"),
        (
            {f"{TRIAL} spec trainer command": ["${trialParameters.rat}"]},
            "invalid-trial-template",
            "- ${trialParameters.rat}",
        ),
        ({f"{TRIAL} metadata name": "mine"}, "invalid-trial-template", "name: mine"),
        ({f"{TRIAL} apiVersion": REMOVE}, "invalid-trial-template", "trialSpec:"),
        ({COLLECTOR: "Stdout"}, "invalid-metrics-collector", "kind: Stdout"),
        ({COLLECTOR: "Custom"}, "invalid-metrics-collector", "kind: Custom"),
        (
            {COLLECTOR: "TensorFlowEvent", f"{SOURCE} fileSystemPath kind": "File"},
            "invalid-metrics-collector",
            "kind: File",
        ),
        ({COLLECTOR: "PrometheusMetric", f"{SOURCE} httpGet port": "web"}, "invalid-metrics-collector", "port: web"),
        ({COLLECTOR: "File", f"{SOURCE} filter metricsFormat": ["a=(b)"]}, "invalid-metrics-collector", "- a=(b)"),
        (
            {COLLECTOR: "File", f"{SOURCE} filter metricsFormat": ["(?=a)(b)"]},
            "invalid-metrics-collector",
            "- (?=a)(b)",
        ),
    ],
)
def test_what_the_webhook_refuses_is_one_finding_at_its_line(tmp_path, edits, rule, line):
    assert judged(tmp_path, edits) == [(rule, "rejected", line)]


@pytest.mark.parametrize(
    ("edits", "rule", "line"),
    [
        ({f"{SPACE} min": "0.9"}, "invalid-search-space", "min: '0.9'"),
        ({f"{SPACE} min": "0", f"{SPACE} distribution": "logUniform"}, "invalid-search-space", "min: '0'"),
        ({"spec parameters 0 parameterType": "int"}, "invalid-search-space", "min: '0.1'"),
        ({"spec parameters 0 parameterType": "discrete", SPACE: {"list": []}}, "invalid-search-space", "list: []"),
        ({"spec parameters 1": experiment()["spec"]["parameters"][0]}, "invalid-search-space", "name: lr"),
        ({ALGORITHM: "grid"}, "invalid-search-space", "- feasibleSpace:"),
        (
            {ALGORITHM: "grid", f"{SPACE} step": "0.1", "spec maxTrialCount": 6},
            "invalid-search-space",
            "maxTrialCount: 6",
        ),
        ({ALGORITHM: "cmaes"}, "invalid-search-space", "algorithmName: cmaes"),
        (settings(seed="1"), "invalid-algorithm-setting", "- name: seed"),
        (
            {ALGORITHM: "hyperband", **settings(resource_name="lr")},
            "invalid-algorithm-setting",
            "algorithmName: hyperband",
        ),
        ({ALGORITHM: "hyperband", **settings(resource_name="lr", r_l="9")}, "invalid-algorithm-setting", "spec:"),
        ({f"{TEMPLATE} primaryContainerName": "pytorch"}, "missing-primary-container", "primaryContainerName: pytorch"),
        ({f"{TRIAL} spec runtimeRef name": "troch"}, "missing-trial-runtime", "name: troch"),
        ({f"{TRIAL} spec trainer numNodes": RATE}, "wrong-type", f"numNodes: {RATE}"),
        ({f"{TRIAL} spec trainer env": [{"name": "PET_NNODES"}]}, "reserved-env", "- name: PET_NNODES"),
        ({"metadata name": "n" * 40}, "name-too-long", f"name: {'n' * 40}"),
        (
            {
                f"{TEMPLATE} trialParameters 1": {"name": "team", "reference": "${trialSpec.Labels[team]}"},
                f"{TRIAL} spec trainer args": ["${trialParameters.team}"],
            },
            "invalid-trial-template",
            "reference: ${trialSpec.Labels[team]}",
        ),
    ],
)
def test_what_is_admitted_and_fails_later_is_stuck(tmp_path, edits, rule, line):
    assert judged(tmp_path, edits) == [(rule, "stuck", line)]


def test_the_webhook_refuses_a_misspelt_field_in_a_batch_job_only(tmp_path):
    pod = {"restartPolicy": "Never", "containers": [{"name": "node", "image": IMAGE, "args": [RATE]}]}
    job = experiment({"apiVersion": "batch/v1", "kind": "Job", "metadata": {}, "spec": {"template": {"spec": pod}}})
    assert judged(tmp_path, {f"{TRIAL} spec extra": 1}, job) == [("unknown-field", "rejected", "extra: 1")]
    assert judged(tmp_path, {f"{TRIAL} spec extra": 1}) == [("unknown-field", "stuck", "extra: 1")]


def test_the_default_labels_miss_a_job_without_a_master_and_an_mpi_launcher(tmp_path):
    headless = experiment(changed(pytorch_job(args=[RATE]), {"spec pytorchReplicaSpecs Master": REMOVE}), "pytorch")
    assert judged(tmp_path, {}, headless) == [("unmatched-primary-pod", "error", "kind: PyTorchJob")]
    runtime = needs.shared("upstream", "samples", "trainer", "kubeflow-runtime-deepspeed.yaml").read_text()
    tuned = experiment(train_job("deepspeed-distributed", command=["mpirun", RATE], numNodes=2))
    found = report(written(tmp_path, runtime, tuned))["findings"]
    assert [each["help"] for each in found if each["rule"] == "unmatched-primary-pod"] == [
        "set `primaryPodLabels` to `{jobset.sigs.k8s.io/replicatedjob-name: launcher}`"
    ]


def test_a_worker_without_the_primary_container_is_a_warning(tmp_path):
    job = changed(mpi_job("v1"), {"spec mpiReplicaSpecs Launcher template spec containers 0 args": [RATE]})
    assert [each[:2] for each in judged(tmp_path, {}, experiment(job, "launcher"))] == [
        ("missing-primary-container", "warning")
    ]


def test_the_trial_has_its_name_its_largest_values_and_its_copies(tmp_path):
    workload = workloads(written(tmp_path, RUNTIME, changed(experiment(), {"spec parallelTrialCount": 5})))[
        "Experiment"
    ]
    assert (workload.job.title, workload.copies) == ("TrainJob/tune-xxxxxxxx", 5)
    assert workload.pod_sets[0].spec["containers"][0]["command"] == ["torchrun", "train.py", "--lr=0.5"]


def test_values_that_shape_the_pod_are_reported_as_checked_once(tmp_path):
    tuned = changed(experiment(), {f"{TRIAL} spec trainer resourcesPerNode limits cpu": RATE})
    skipped = report(written(tmp_path, RUNTIME, tuned))["notChecked"]
    assert {
        "what": "other values of limits.cpu in the trials of Experiment/tune",
        "why": "it was checked as 0.5 only",
    } in skipped


def test_parallel_trials_count_together(tmp_path):
    project = example_project(tmp_path, "# policies/platform.yaml\nrules: {too-many-gpus: {max: 4}}\n")
    tuned = changed(experiment(), {f"{TRIAL} spec trainer resourcesPerNode limits nvidia.com/gpu": 2})
    written(project, changed(tuned, {"spec parallelTrialCount": 2}), name=OBJECTS)
    assert findings(project) == []
    written(project, tuned, name=OBJECTS)
    assert [each["rule"] for each in findings(project)] == ["too-many-gpus"]


def from_config_map(tmp_path, trial, key="job.yaml"):
    config_map = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: trials}\ndata:\n  job.yaml: |\n"
    edits = {
        TRIAL: REMOVE,
        "spec parameters 0": {"name": "lr", "parameterType": "int", "feasibleSpace": {"min": "1", "max": "4"}},
        f"{TEMPLATE} configMap": {"configMapName": "trials", "configMapNamespace": "default", "templatePath": key},
        f"{TEMPLATE} successCondition": CONDITION.format("Complete"),
        f"{TEMPLATE} failureCondition": CONDITION.format("Failed"),
    }
    text = config_map + "".join(f"    {line}\n" for line in trial.splitlines())
    return written(tmp_path, RUNTIME, text, changed(experiment(), edits))


def test_a_template_in_a_config_map_can_tune_a_number_and_has_its_own_lines(tmp_path):
    trial = yaml.safe_dump(changed(train_job(command=["torchrun", "x"], numNodes=RATE), {"metadata": REMOVE}))
    assert workloads(from_config_map(tmp_path, trial))["Experiment"].pod_sets[0].size == 4
    misspelt = from_config_map(tmp_path, trial.replace("command", "comand"))
    assert faults(misspelt) == [("unknown-field", "stuck", "comand:")]
    assert faults(from_config_map(tmp_path, trial, "x.yaml")) == [
        ("invalid-trial-template", "rejected", "templatePath: x.yaml")
    ]
    assert faults(from_config_map(tmp_path, f"a: [{RATE}")) == [("invalid-trial-template", "rejected", "job.yaml: |")]


def test_only_the_counts_of_an_experiment_may_change(tmp_path):
    before = written(tmp_path, RUNTIME, experiment(), name="before.yaml")
    more = written(tmp_path, changed(experiment(), {"spec maxTrialCount": 50}))
    assert faults(more, "--previous", before) == []
    other = written(tmp_path, changed(experiment(), {f"{SPACE} max": "0.9"}))
    assert faults(other, "--previous", before) == [("immutable-field", "rejected", "parameters:")]


@pytest.mark.parametrize(
    ("algorithm", "name", "good", "bad"),
    [
        ("tpe", "gamma", "0.25", "5"),
        ("tpe", "n_EI_candidates", "1", "0"),
        ("random", "random_state", "0", "1.5"),
        ("bayesianoptimization", "acq_func", "EI", "ei"),
    ],
)
def test_a_setting_has_the_values_that_its_service_takes(tmp_path, algorithm, name, good, bad):
    assert judged(tmp_path, {ALGORITHM: algorithm, **settings(**{name: good})}) == []
    [(rule, outcome, line)] = judged(tmp_path, {ALGORITHM: algorithm, **settings(**{name: bad})})
    assert (rule, outcome, line.replace("'", "")) == ("invalid-algorithm-setting", "stuck", f"value: {bad}")


@pytest.mark.parametrize(
    ("edits", "line"),
    [
        ({"containers 0 volumeMounts 0 readOnly": False}, "readOnly: false"),
        ({"containers 0 env": [{"name": "A", "value": ""}]}, "value: ''"),
        ({"containers 0 args": []}, "- args: []"),
        ({"volumes 0 emptyDir sizeLimit": "1024Mi"}, "sizeLimit: 1024Mi"),
        ({"containers 0 resources limits cpu": RATE}, f"cpu: {RATE}"),
        ({"containers 0 resources limits memory": "1024Mi"}, None),
        ({"containers 0 securityContext privileged": False}, None),
        ({"volumes 0 emptyDir sizeLimit": "1Gi"}, None),
    ],
)
def test_a_batch_job_must_survive_decoding(tmp_path, edits, line):
    container = {"name": "node", "image": IMAGE, "command": [RATE], "volumeMounts": [{"name": "d", "mountPath": "/d"}]}
    pod = {"restartPolicy": "Never", "containers": [container], "volumes": [{"name": "d", "emptyDir": {}}]}
    job = {"apiVersion": "batch/v1", "kind": "Job", "metadata": {}, "spec": {"template": {"spec": changed(pod, edits)}}}
    assert judged(tmp_path, {}, experiment(job)) == ([("invalid-trial-template", "rejected", line)] if line else [])
