"""Faults from public reports. Each pair is a project with the fault, and the same project without it."""

import shutil
from pathlib import Path

import pytest

from tests.support.objects import write_tree
from tests.support.projects import findings

TWINS = Path(__file__).parent / "twins"
# The one finding that each fault draws, and what its line says.
FAULTS = {
    "arguments-after-a-shell-script": ("warning", "unused-arguments", "epochs"),
    "bucket-volume-without-its-pod-annotation": ("error", "missing-pod-annotation", "gke-gcsfuse/volumes: 'tr"),
    "claim-waits-in-an-earlier-wave": ("error", "claim-blocks-sync", "argocd.argoproj.io/sync-"),
    "claimed-gpus-get-one-process": ("error", "process-count-mismatch", "trainer:"),
    "compute-domain-makes-the-claim-template": ("error", "missing-reference", "resourceClaimTemplateNam"),
    "efa-job-spans-zones": ("error", "fabric-spans-zones", "numNodes: 4"),
    "env-value-that-is-never-expanded": ("error", "unexpanded-variable", "value: /opt/tools/bin:$P"),
    "fabric-configured-but-not-requested": ("warning", "unused-fabric", "value: efa"),
    "gpu-count-is-picked-at-random": ("warning", "process-count-mismatch", "nvidia.com/gpumem: 3000"),
    "gpu-pool-without-a-gpu-request": ("warning", "missing-gpu-request", "trainer:"),
    "host-network-without-cluster-dns": ("error", "unresolvable-master", "hostNetwork: true"),
    "initializer-cannot-read-its-uri": ("error", "unreadable-storage-uri", "storageUri: hf://reviews"),
    "ipc-lock-is-lost-on-a-non-root-user": ("warning", "ineffective-capability", "IPC_LOCK"),
    "kai-queue-is-ignored": ("warning", "ignored-kai-queue", "kai.scheduler/queue: res"),
    "kueue-replaces-the-runtime-tolerations": ("warning", "dropped-toleration", "tolerations:"),
    "mpi-env-reaches-only-the-launcher": ("warning", "launcher-only-override", "name: MODEL_NAME"),
    "mpi-launcher-starts-before-its-workers": ("warning", "early-mpi-launcher", "name: launcher"),
    "mpi-workers-keep-the-job-running": ("error", "endless-mpi-job", "spec:"),
    "network-policy-blocks-the-rendezvous": ("error", "blocked-rendezvous", "egress:"),
    "neuron-cores-taken-for-devices": ("warning", "process-count-mismatch", "aws.amazon.com/neuron: 1"),
    "plain-python-on-several-nodes": ("warning", "missing-rendezvous", "python"),
    "privileged-pod-sees-every-gpu": ("warning", "sees-other-gpus", "privileged: true"),
    "queued-job-names-a-resource-claim": ("error", "unqueueable-claim", "resourceClaimName: gpus"),
    "required-topology-is-too-small": ("error", "unavailable-topology", "kueue.x-k8s.io/podset-re"),
    "restart-policy-never-gets-its-turn": ("warning", "ineffective-restart-policy", "failurePolicy:"),
    "script-hides-the-exit-status": ("warning", "hidden-exit-status", "torchrun train.py 2>&1 |"),
    "second-vendor-merged-into-the-pod": ("error", "mixed-accelerators", "amd.com/gpu: 8"),
    "several-mig-slices-in-one-pod": ("warning", "several-gpu-slices", "nvidia.com/mig-1g.10gb:"),
    "shell-keeps-the-stop-signal": ("warning", "swallowed-stop-signal", "torchrun train.py"),
    "shell-variable-without-a-shell": ("error", "unexpanded-variable", "master-addr=$PET_MASTER_"),
    "slice-size-does-not-divide-the-nodes": ("error", "invalid-queued-job", "kueue.x-k8s.io/podset-sl"),
    "topology-label-absent-from-nodes": ("warning", "unavailable-topology", "nodeLabel: example.com/r"),
    "torchrun-flag-overrides-the-rendezvous": ("error", "launcher-contradicts-job", "node-rank=0"),
    "trainer-crds-do-not-install-on-this-kubernetes": ("error", "unsupported-kubernetes-version", "kubernetes: '1.30'"),
    "v1-variable-that-trainer-does-not-set": ("error", "unset-variable", "torchrun --node_rank=$RA"),
    "volcano-queue-is-too-small": ("error", "exceeds-queue-quota", "numNodes: 2"),
    "whole-command-in-one-word": ("error", "unrunnable-command", "torchrun train.py"),
}
SPECIAL = {"autoscaler-may-evict-the-run"}


def said(project):
    def source(finding):
        return (project / finding["file"]).read_text().splitlines()[finding["line"] - 1].strip(" -")

    return [(finding["severity"], finding["rule"], source(finding)) for finding in findings(project)]


def test_every_pair_is_listed():
    assert {path.name for path in TWINS.iterdir()} == FAULTS.keys() | SPECIAL


@pytest.mark.parametrize("name", FAULTS)
def test_the_fault_draws_its_one_finding(name):
    [(severity, rule, line)] = said(TWINS / name / "bad")
    assert (severity, rule) == FAULTS[name][:2]
    assert line.startswith(FAULTS[name][2])


@pytest.mark.parametrize("name", sorted(FAULTS.keys() - {"queued-job-names-a-resource-claim"}))
def test_the_healthy_twin_draws_none(name):
    assert said(TWINS / name / "good") == []


def test_a_queued_claim_template_also_needs_its_class_in_kueues_configuration(tmp_path):
    """The recording `uncovered-resource-claim` shows that it is stuck without."""
    project = shutil.copytree(TWINS / "queued-job-names-a-resource-claim/good", tmp_path / "project")
    assert [rule for _, rule, _ in said(project)] == ["uncovered-resource"]
    with (project / "clusters/east.yaml").open("a") as cluster:
        cluster.write(
            "kueueConfig: {deviceClassMappings: [{name: nvidia.com/gpu, deviceClassNames: [gpu.nvidia.com]}]}"
        )
    assert said(project) == []


@pytest.mark.parametrize(("side", "rules"), [("bad", ["evictable-job"]), ("good", [])])
def test_an_evictable_job_is_reported_once_the_policy_asks(tmp_path, side, rules):
    project = shutil.copytree(TWINS / "autoscaler-may-evict-the-run" / side, tmp_path / "project")
    assert said(project) == []
    write_tree(project, {"policies/p.yaml": "apiVersion: trainops/v1\nkind: Policy\nrules: {evictable-job: warning}\n"})
    assert [rule for _, rule, _ in said(project)] == rules
