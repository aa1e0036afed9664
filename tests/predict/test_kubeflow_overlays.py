"""The neighbours through a whole project: composed, queued and written."""

from tests.support.neighbours import Migration, changed, experiment, pytorch_job, written
from tests.support.projects import OBJECTS, example_project, findings, load, trainops

QUEUE = "metadata labels kueue.x-k8s.io/queue-name"
TRIAL = "spec trialTemplate trialSpec"
FOUR_CPUS = """
    # clusters/gpu.yaml
    kueue: "0.19"
    # overlays/team/kustomization.yaml
    resources: [objects.yaml, queues.yaml]
    # overlays/team/queues.yaml
    apiVersion: kueue.x-k8s.io/v1beta2
    kind: ResourceFlavor
    metadata: {name: any}
    ---
    apiVersion: kueue.x-k8s.io/v1beta2
    kind: ClusterQueue
    metadata: {name: shared}
    spec:
      namespaceSelector: {}
      resourceGroups: [{coveredResources: [cpu], flavors: [{name: any, resources: [{name: cpu, nominalQuota: 4}]}]}]
    ---
    apiVersion: kueue.x-k8s.io/v1beta2
    kind: LocalQueue
    metadata: {name: team}
    spec: {clusterQueue: shared}
"""


def generated(project):
    result = trainops("generate", cwd=project)
    assert result.status == 0, result.out
    return {body["kind"]: body for body in map(load, (project / "manifests/clusters/gpu/team").rglob("*.yaml"))}


def test_all_roles_of_a_v1_job_are_charged_to_its_queue(tmp_path):
    project = example_project(tmp_path, FOUR_CPUS)
    for cpu, outcomes in ((1, []), (2, ["stuck"])):
        written(project, changed(pytorch_job(resources={"requests": {"cpu": cpu}}), {QUEUE: "team"}), name=OBJECTS)
        assert [each["outcome"] for each in findings(project)] == outcomes


def test_queued_trials_take_turns_so_only_one_must_fit(tmp_path):
    project = example_project(tmp_path, FOUR_CPUS)
    for cpu, outcomes in ((4, []), (5, ["stuck"])):
        edits = {f"{TRIAL} {QUEUE}": "team", f"{TRIAL} spec trainer resourcesPerNode requests cpu": cpu}
        written(project, changed(experiment(), edits), name=OBJECTS)
        assert [each["outcome"] for each in findings(project)] == outcomes


def test_parallel_trials_that_race_for_a_quota_are_a_warning(tmp_path):
    project = example_project(tmp_path)
    quota = {"apiVersion": "v1", "kind": "ResourceQuota", "metadata": {"name": "q"}, "spec": {"hard": {"pods": 4}}}
    for count, found in ((2, []), (3, [("warning", "spec.parallelTrialCount")])):
        edits = {"spec parallelTrialCount": count, f"{TRIAL} spec trainer numNodes": 2}
        written(project, quota, changed(experiment(), edits), name=OBJECTS)
        assert [(each["severity"], each["field"]) for each in findings(project)] == found


def test_a_fault_that_a_patch_brings_to_a_trial_is_reported_in_the_patch(tmp_path):
    project = example_project(
        tmp_path,
        """
        # overlays/team/kustomization.yaml
        patches:
          - target: {kind: Experiment}
            patch: |
              - {op: add, path: /spec/trialTemplate/trialSpec/spec/trainer/env, value: [{name: PET_NNODES}]}
        """,
    )
    written(project, experiment(), name=OBJECTS)
    assert [(each["rule"], each["file"], each["line"]) for each in findings(project)] == [
        ("reserved-env", "overlays/team/kustomization.yaml", 4)
    ]


def test_a_migrated_experiment_follows_a_prefix_and_new_images(tmp_path):
    images = "images: [{name: registry.example.com/ml/train, newTag: '2.0'}]"
    project = example_project(tmp_path / "project", f"# overlays/team/kustomization.yaml\nnamePrefix: a-\n{images}\n")
    tuned = experiment(pytorch_job(args=["${trialParameters.rate}"]), "pytorch")
    written(project, Migration(written(tmp_path, tuned)).text, name=OBJECTS)
    objects = generated(project)
    trial = objects["Experiment"]["spec"]["trialTemplate"]["trialSpec"]["spec"]
    assert trial["runtimeRef"]["name"] == objects["TrainingRuntime"]["metadata"]["name"] == "a-tune-runtime"
    assert trial["trainer"]["image"] == "registry.example.com/ml/train:2.0"
