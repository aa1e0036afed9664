"""Other people's v1 jobs, Experiments and pipelines: every finding on them is listed here, with why it is true."""

import pytest

from tests.support import needs
from tests.support.neighbours import report, workloads

NO_SHARED_MEMORY = [("small-shared-memory", "warning")] * 2  # both roles train on GPUs, and mount no /dev/shm
TRUE_FINDINGS = {
    "legacy/aws-pytorchjob-elastic-kueue.yaml": NO_SHARED_MEMORY[:1],
    "legacy/nvidia-pytorchjob-kai.yaml": NO_SHARED_MEMORY,
    "legacy/pytorchjob-deepspeed.yaml": NO_SHARED_MEMORY,
    "legacy/pytorchjob-mnist-nccl.yaml": NO_SHARED_MEMORY,
    # `$PATH` and `$LD_LIBRARY_PATH` stand in `env`, which no shell reads.
    "legacy/aws-mpijob-nccl-gb200.yaml": [("unexpanded-variable", "warning")] * 2,
    # The worker's `command:` is null, which server-side apply refuses.
    "legacy/mpijob-v2beta1-pi-intel.yaml": [("wrong-type", "error")],
    # It chooses a label that the operator no longer sets, and its workers lack the primary container.
    "katib/mpijob-horovod.yaml": [("unmatched-primary-pod", "warning"), ("missing-primary-container", "warning")],
    # The default accelerator is a Vertex AI name, which is no Kubernetes resource.
    "pipelines/accelerator-from-input.yaml": [("invalid-resources", "warning")],
}


def sample(name):
    return needs.shared("upstream", "samples", name)


@pytest.mark.parametrize("folder", ["legacy", "katib", "pipelines"])
def test_the_samples_have_only_their_true_findings(folder):
    found = {
        f"{folder}/{path.name}": [(each["rule"], each["severity"]) for each in report(path)["findings"]]
        for path in sample(folder).glob("*.yaml")
    }
    expected = {name: findings for name, findings in TRUE_FINDINGS.items() if name.startswith(folder)}
    assert {name: findings for name, findings in found.items() if findings} == expected


def test_the_real_server_refuses_the_one_sample_that_has_an_error(apiserver):
    apiserver.install("mpi-operator-v0.8.0")
    assert apiserver.apply(sample("legacy/mpijob-v2beta1-pi.yaml").read_text(), dry_run=True).ok
    refusal = apiserver.apply(sample("legacy/mpijob-v2beta1-pi-intel.yaml").read_text(), dry_run=True)
    assert refusal.fields == ["spec.mpiReplicaSpecs.Worker.template.spec.containers[0].command"]


def test_jobs_in_the_source_of_a_component_are_not_checked():
    skipped = [each["what"] for each in report(sample("pipelines/instructlab.yaml"))["notChecked"]]
    assert [what for what in skipped if "PyTorchJob" in what] == [
        "the PyTorchJob that exec-pytorchjob-manifest-op creates",
        "the PyTorchJob that exec-pytorchjob-manifest-op-2 creates",
    ]


def test_a_real_pipeline_has_a_pod_for_each_task_that_runs_a_container():
    pod_sets = workloads(sample("pipelines/parallel-for-pvc.yaml"))["PipelineVersion"].pod_sets
    assert [(pods.name, pods.spec["containers"][0]["image"]) for pods in pod_sets] == [
        ("for-loop-2/example-component", "python:3.11")
    ]
