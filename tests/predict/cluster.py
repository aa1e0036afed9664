"""Runtimes and jobs for the tests of the prediction, and a cluster that holds nothing else."""

import textwrap

import yaml

from tests.support.objects import resources
from trainops._k8s.versions import Version, parse_version
from trainops._predict.model.workload import TargetCluster
from trainops._predict.trainer.predict import Previous, predict_trainjob
from trainops._schema.catalog import schemas_for
from trainops._schema.check import check_object

KUBERNETES = Version(1, 34)
API_VERSION = "trainer.kubeflow.org/v1alpha1"
ANCESTOR = "trainer.kubeflow.org/trainjob-ancestor-step"


def _value(text):
    return yaml.safe_load(textwrap.dedent(text)) or {}


def _document(kind, metadata, spec):
    return "---\n" + yaml.dump({"apiVersion": API_VERSION, "kind": kind, "metadata": metadata, "spec": spec})


def step(name="node", ancestor="trainer", container="", pod="", job=""):
    containers = [{"name": "node", "image": "example.com/fit:1", **_value(container)}]
    template = {"spec": {"template": {"spec": {"containers": containers, **_value(pod)}}}}
    if ancestor:
        template["metadata"] = {"labels": {ANCESTOR: ancestor}}
    return {"name": name, "template": template, **_value(job)}


def runtime(policy="mlPolicy: {}", *steps, name="base", jobset=""):
    template = {"spec": {"replicatedJobs": list(steps or [step()]), **_value(jobset)}}
    return _document("ClusterTrainingRuntime", {"name": name}, {**_value(policy), "template": template})


def job(spec="", name="fit", on="base", pods=(), field="name"):
    """Each of `pods` is a patch of the pod spec of the job `node`."""
    templates = [{"spec": {"template": {"spec": _value(pod)}}} for pod in pods]
    patches = [
        {
            "manager": f"example.com/m{index}",
            "trainingRuntimeSpec": {"template": {"spec": {"replicatedJobs": [{"name": "node", "template": template}]}}},
        }
        for index, template in enumerate(templates)
    ]
    own = {"runtimeRef": {"name": on}, **_value(spec), **({"runtimePatches": patches} if patches else {})}
    return _document("TrainJob", {field: name, "namespace": "team"}, own)


def cluster(text, trainer="2.3", file="input.yaml"):
    """The objects, and the cluster that has those of them that fit their schema."""
    found, version = resources(text, file), parse_version(trainer)
    schemas = schemas_for(KUBERNETES, version)
    sound = {each.identity: each for each in found if not any(fault.outcome for fault in check_object(schemas, each))}
    return found, TargetCluster(KUBERNETES, version, schemas, sound.get)


def predict(text, trainer="2.3", before=None):
    """The workload of the last object."""
    found, target = cluster(text, trainer)
    assert all(target.find(each.identity) for each in found), [check_object(target.schemas, each) for each in found]
    previous = None
    if before:
        earlier, then = cluster(before, trainer, "before.yaml")
        previous = Previous(earlier[-1], then.find)
    return predict_trainjob(found[-1], target, previous)


def verdicts(workload):
    return [(fault.rule, fault.outcome) for fault in workload.faults]


def line_at(text, subject, path, on_key=False):
    return text.splitlines()[subject.position(path, on_key).line - 1].strip().removeprefix("- ")


def blamed(text, trainer="2.3"):
    """The rule and the source line of each fault."""
    faults = predict(text, trainer).faults
    return [(fault.rule, line_at(text, fault.subject, fault.path, fault.on_key)) for fault in faults]


def container(workload, pod_set=0):
    return next(each for each in workload.pod_sets[pod_set].spec["containers"] if each["name"] == "node")


def env(workload):
    return {item["name"]: item.get("value") for item in container(workload)["env"]}
