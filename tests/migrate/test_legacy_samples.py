"""Each of upstream's v1 jobs and trials migrates to the same pods, or is refused for the reason listed here."""

import re

import pytest
import yaml

from tests.support import needs
from tests.support.neighbours import Migration, changed, report, workloads, written
from trainops._k8s.quantities import nanos
from trainops._k8s.versions import parse_version
from trainops._predict.jobset.controller import children
from trainops._predict.training_operator.pods import pod_template
from trainops._predict.training_operator.roles import read_job

ELASTIC = ["spec.elasticPolicy", "spec.elasticPolicy.metrics"]
ROOT = "spec.mpiReplicaSpecs.Launcher"  # whom SSH refuses Trainer's key
REFUSED = {
    "legacy/aws-mpijob-nccl-gb200": [ROOT],
    "legacy/mpijob-v2beta1-horovod": [ROOT],
    "legacy/aws-pytorchjob-elastic-kueue": ELASTIC,
    # Without GPUs, torchrun counted the node's CPUs.
    "legacy/pytorchjob-elastic-imagenet": [*ELASTIC, "spec.pytorchReplicaSpecs.Worker.template.spec.containers[0]"],
    "legacy/mpijob-v1-horovod": ["apiVersion", ROOT],  # its image need not have sshd
    "katib/mpijob-horovod": ["spec.trialTemplate.trialSpec.apiVersion", f"spec.trialTemplate.trialSpec.{ROOT}"],
    "legacy/mpijob-v2beta1-pi-intel": ["spec.mpiImplementation"],
    "legacy/tfjob-ps-mnist": ["kind"],
    "legacy/xgboostjob-iris": [
        "spec.xgbReplicaSpecs.Worker.restartPolicy",
        "spec.xgbReplicaSpecs.Worker.template.spec.containers[0].args",
    ],
}
FAITHFUL = [
    "legacy/aws-mpijob-nccl-gb200",
    "legacy/jaxjob-cpu",
    "legacy/mpijob-v2beta1-horovod",
    "legacy/mpijob-v2beta1-pi",
    "legacy/nvidia-pytorchjob-kai",
    "legacy/pytorchjob-deepspeed",
    "legacy/pytorchjob-kueue",
    "legacy/pytorchjob-mnist-nccl",
    "legacy/pytorchjob-simple",
    "legacy/pytorchjob-torchrun-cpu",
    "katib/pytorchjob-mnist",
]
CONVERTIBLE = sorted({*FAITHFUL, *(name for name in REFUSED if "tfjob" not in name)})
RELEASES = ["2.0", "2.1", "2.2", "2.3"]


def sample(name):
    return needs.shared("upstream", "samples", f"{name}.yaml")


def job_of(path, trainer=None):
    found = workloads(path, trainer and parse_version(trainer))
    return next(each for kind, each in found.items() if kind.endswith("Job") or kind == "Experiment")


def environment(container, job, index):
    """As the kubelet works it out."""
    fields = {"jobset-name']": job, "job-completion-index']": f"{index}"}
    values = {}
    for entry in container.get("env", []):
        if "valueFrom" in entry:
            values[entry["name"]] = fields[entry["valueFrom"]["fieldRef"]["fieldPath"].rpartition("/")[2]]
        else:
            values[entry["name"]] = re.sub(r"\$\((\w+)\)", lambda m: values.get(m[1], m[0]), entry.get("value", ""))
    return values


def essence(spec):
    container = spec["containers"][0]
    resources = container.get("resources", {})
    return {
        **{field: container.get(field) for field in ("image", "command", "args")},
        **{
            side: {name: nanos(each) for name, each in resources.get(side, {}).items()}
            for side in ("limits", "requests")
        },
        "claims": resources.get("claims"),
        "mounts": [each for each in container.get("volumeMounts", []) if not each["name"].startswith("mpi-")],
        "volumes": [each for each in spec.get("volumes", []) if not each["name"].startswith("mpi-")],
        **{field: spec.get(field) for field in ("restartPolicy", "affinity", "schedulerName", "resourceClaims")},
    }


def test_every_v1_sample_is_listed():
    listed = {name for name in (*FAITHFUL, *REFUSED) if name.startswith("legacy/")}
    assert listed == {f"legacy/{path.stem}" for path in needs.shared("upstream", "samples", "legacy").iterdir()}


@pytest.mark.parametrize("name", REFUSED)
def test_a_sample_that_would_change_is_refused_by_field(name):
    migration = Migration(sample(name))
    assert (migration.status, migration.text) == (1, "")
    assert [each["field"] for each in migration.errors] == REFUSED[name]


@pytest.mark.parametrize("trainer", RELEASES)
@pytest.mark.parametrize("name", FAITHFUL)
def test_every_pod_of_a_migrated_sample_matches_its_original(tmp_path, name, trainer):
    flags = ["--accept-loss"] if name in REFUSED else []
    migration = Migration(sample(name), "--trainer", trainer, *flags)
    assert migration.errors == []
    old, new = read_job(job_of(sample(name)).job.body), job_of(written(tmp_path, migration.text), trainer)
    before = [pod_template(old, role, index)["spec"] for role in old.roles.values() for index in range(role.replicas)]
    after = [(pods.spec, index) for pods in new.pod_sets for index in range(pods.size)]
    assert [essence(spec) for spec in before] == [essence(spec) for spec, _ in after]
    head = f"{old.name}-node-0-0.{old.name}"
    renamed = {f"{old.name}-master-0": head, f"{old.name}-worker-0": head, "23456": "29500", "6666": "29500"}
    for was, (spec, index) in zip(before, after, strict=True):
        expected = {key: renamed.get(each, each) for key, each in environment(was["containers"][0], "", 0).items()}
        if expected.get("PET_NPROC_PER_NODE") == "auto" and "nvidia.com/gpu" not in essence(was)["limits"]:
            del expected["PET_NPROC_PER_NODE"]  # these run plain Python, which does not read it
        assert expected.items() <= environment(spec["containers"][0], old.name, index).items()


@pytest.mark.parametrize("name", CONVERTIBLE)
def test_a_migrated_sample_validates_and_migrates_to_itself(tmp_path, name):
    first = Migration(sample(name), "--accept-loss")
    assert first.status == 0
    path = written(tmp_path, first.text)
    known = {finding["rule"] for finding in report(sample(name))["findings"]} - {"wrong-type"}
    known |= {"unusable-ssh-key" for finding in first.findings if "SSH refuses" in finding["message"]}
    # The MPI operator does not wait for its workers either, unless it is told to.
    assert {finding["rule"] for finding in report(path)["findings"]} - {"early-mpi-launcher"} <= known
    second = Migration(path)
    assert (second.text, second.findings) == (first.text, [])


@pytest.mark.parametrize("name", CONVERTIBLE)
def test_the_real_server_takes_a_migrated_sample_and_what_trainer_makes_of_it(tmp_path, apiserver, name):
    apiserver.install("katib-v0.19.0")
    apiserver.create_namespace("migrated")
    path = written(tmp_path, Migration(sample(name), "--accept-loss").text)
    ours = [each for each in yaml.safe_load_all(path.read_text()) if "kubeflow.org" in each["apiVersion"]]
    workload = job_of(path)
    made = [each.body for each in (workload.job, workload.objects[0], *children(workload))]
    assert {"TrainingRuntime", "TrainJob", "JobSet", "Job", "Pod"} <= {each["kind"] for each in ours + made}
    for body in ours + made:
        apiserver.create(changed(body, {"metadata namespace": "migrated"}), dry_run=True).expect()
