"""Small v1 jobs, Experiments and pipelines to vary, and what trainops makes of loose objects."""

import copy
import json

import yaml

from tests.support.projects import trainops
from trainops._documents.parsed_files import Library
from trainops._pipeline.standalone import StandaloneFiles, check_standalone, load, standalone_cluster

IMAGE = "registry.example.com/ml/train:1.0"
REMOVE = object()


def role(container, replicas=1, **fields):
    return {"replicas": replicas, "template": {"spec": {"containers": [{"name": container, "image": IMAGE, **fields}]}}}


def v1_job(kind, field, version="v1", **roles):
    return {
        "apiVersion": f"kubeflow.org/{version}",
        "kind": kind,
        "metadata": {"name": "train"},
        "spec": {field: roles},
    }


def pytorch_job(**container):
    container = {"command": ["python", "train.py"], **container}
    roles = {"Master": role("pytorch", **container), "Worker": role("pytorch", 3, **container)}
    return v1_job("PyTorchJob", "pytorchReplicaSpecs", **roles)


def mpi_job(version="v2beta1"):
    launcher = role("launcher", command=["mpirun", "python", "train.py"])
    job = v1_job("MPIJob", "mpiReplicaSpecs", version, Launcher=launcher, Worker=role("worker", 2))
    if version == "v2beta1":
        job["spec"]["sshAuthMountPath"] = "/home/mpiuser/.ssh"
    return job


def train_job(runtime="torch-distributed", **trainer):
    spec = {"runtimeRef": {"name": runtime}, "trainer": trainer}
    return {
        "apiVersion": "trainer.kubeflow.org/v1alpha1",
        "kind": "TrainJob",
        "metadata": {"name": "train"},
        "spec": spec,
    }


def experiment(trial=None, container="node"):
    trial = trial or train_job(command=["torchrun", "train.py", "--lr=${trialParameters.rate}"])
    return {
        "apiVersion": "kubeflow.org/v1beta1",
        "kind": "Experiment",
        "metadata": {"name": "tune"},
        "spec": {
            "objective": {"type": "minimize", "objectiveMetricName": "loss"},
            "algorithm": {"algorithmName": "random"},
            "parameters": [{"name": "lr", "parameterType": "double", "feasibleSpace": {"min": "0.1", "max": "0.5"}}],
            "trialTemplate": {
                "primaryContainerName": container,
                "trialParameters": [{"name": "rate", "reference": "lr"}],
                "trialSpec": changed(trial, {"metadata": REMOVE}),
            },
        },
    }


def changed(body, edits):
    """A copy, with a value at each path. Steps are parted by spaces, since keys hold dots; maps are made on the way."""
    body = json.loads(json.dumps(body))
    for path, value in edits.items():
        *steps, last = (int(step) if step.isdigit() else step for step in path.split())
        holder = body
        for step in steps:
            holder = holder[step] if isinstance(step, int) else holder.setdefault(step, {})
        if value is REMOVE:
            del holder[last]
        elif isinstance(holder, list):
            holder[last : last + 1] = [copy.deepcopy(value)]
        else:
            holder[last] = copy.deepcopy(value)
    return body


def written(folder, *documents, name="input.yaml"):
    """Each document is a body or text."""
    texts = (each if isinstance(each, str) else yaml.safe_dump(json.loads(json.dumps(each))) for each in documents)
    (folder / name).write_text("---\n".join(texts))
    return folder / name


def report(path, *flags):
    return trainops("validate", "--format", "json", path, *flags).json


def faults(path, *flags):
    """Each finding as its rule, its outcome or else its severity, and the text at which it points."""
    return located(report(path, *flags)["findings"], path)


def located(findings, path):
    lines = path.read_text().splitlines()
    return [(each["rule"], each["outcome"] or each["severity"], lines[each["line"] - 1].strip()) for each in findings]


def workloads(path, trainer=None):
    """By the owner's kind."""
    cluster = standalone_cluster(None, trainer)
    judge = check_standalone(load(Library(StandaloneFiles()), [str(path)], cluster), cluster)
    return {each.owner.kind: each for each in judge.workloads}


class Migration:
    """One run of `trainops migrate`."""

    def __init__(self, path, *flags, cwd=None):
        self.status, self.text, err = trainops("migrate", "--format", "json", path, *flags, cwd=cwd)
        self.report = json.loads(err)
        self.findings = self.report["findings"]
        self.errors = [each for each in self.findings if each["severity"] == "error"]
        self.objects = {each["kind"]: each for each in yaml.safe_load_all(self.text) if each}
