"""Runtimes and jobs in a line or two, and what one rule says of them."""

from typing import NamedTuple

import yaml

from tests.support.projects import example_project, findings
from trainops._rules.registry import rules

API = "trainer.kubeflow.org/v1alpha1"
ANCESTOR = "trainer.kubeflow.org/trainjob-ancestor-step"
IMAGE = "registry.example.com/ml/torch:2.13.0"
GPU = "nvidia.com/gpu"
FRAMEWORK = {"trainer.kubeflow.org/framework": "torch"}


def gpus(count, **more):
    return {"limits": {GPU: count, **more}}


def env(**values):
    return [{"name": name, "value": value} for name, value in values.items()]


def replicated(name="node", step="trainer", pod=None, labels=None, more=None, **container):
    main = {"name": step if "initializer" in (step or "") else "node", "image": IMAGE, **container}
    template = {"spec": {"containers": [main], **(pod or {})}} | ({"metadata": {"labels": labels}} if labels else {})
    metadata = {"metadata": {"labels": {ANCESTOR: step}}} if step else {}
    return {"name": name, "template": {**metadata, "spec": {"template": template}}, **(more or {})}


def runtime(*jobs, policy="torch", nodes=1, jobset=None, metadata=None, **spec):
    policy = {policy: {}} if isinstance(policy, str) else policy
    if policy is not None:
        spec["mlPolicy"] = {"numNodes": nodes, **policy}
    return {
        "apiVersion": API,
        "kind": "TrainingRuntime",
        "metadata": {"name": "own", "labels": FRAMEWORK, **(metadata or {})},
        "spec": {**spec, "template": {"spec": {"replicatedJobs": list(jobs or [replicated()]), **(jobset or {})}}},
    }


def job(metadata=None, spec=None, **trainer):
    """`spec={"trainer": None}` leaves the block out."""
    given = {"runtimeRef": {"kind": "TrainingRuntime", "name": "own"}, "trainer": trainer, **(spec or {})}
    given = {key: value for key, value in given.items() if value is not None}
    return {"apiVersion": API, "kind": "TrainJob", "metadata": {"name": "resnet", **(metadata or {})}, "spec": given}


def patch(manager="example.com/team", metadata=None, **pod):
    template = {"spec": pod} | ({"metadata": metadata} if metadata else {})
    jobs = [{"name": "node", "template": {"spec": {"template": template}}}]
    return {"manager": manager, "trainingRuntimeSpec": {"template": {"spec": {"replicatedJobs": jobs}}}}


def patched(*patches, metadata=None, **trainer):
    return job(metadata, {"runtimePatches": list(patches)}, **trainer)


def obj(api_version, kind, name, metadata=None, **body):
    return {"apiVersion": api_version, "kind": kind, "metadata": {"name": name, **(metadata or {})}, **body}


def pod_spec(pod=None, name="main", **container):
    return {"containers": [{"name": name, "image": IMAGE, **container}], **(pod or {})}


def plain_pod(pod=None, **container):
    return obj("v1", "Pod", "probe", spec=pod_spec(pod, **container))


def batch_job(metadata=None, spec=None, **container):
    template = {"spec": pod_spec({"restartPolicy": "Never"}, **container)}
    return obj("batch/v1", "Job", "prepare", metadata, spec={"template": template, **(spec or {})})


def deployment(replicas=1, **container):
    labels = {"app": "board"}
    template = {"metadata": {"labels": labels}, "spec": pod_spec(**container)}
    spec = {"replicas": replicas, "selector": {"matchLabels": labels}, "template": template}
    return obj("apps/v1", "Deployment", "board", spec=spec)


def pytorch_job(replicas=1, spec=None, **container):
    roles = {"Worker": {"replicas": replicas, "template": {"spec": pod_spec(name="pytorch", **container)}}}
    return obj("kubeflow.org/v1", "PyTorchJob", "old", spec={"pytorchReplicaSpecs": roles, **(spec or {})})


def experiment(parallel=1, **container):
    trial = batch_job(command=["python", "train.py", "--lr=${trialParameters.lr}"], **container)
    del trial["metadata"]
    spec = {
        "objective": {"type": "minimize", "objectiveMetricName": "loss"},
        "algorithm": {"algorithmName": "random"},
        "parallelTrialCount": parallel,
        "maxTrialCount": 64,
        "parameters": [{"name": "lr", "parameterType": "double", "feasibleSpace": {"min": "0.1", "max": "0.2"}}],
        "trialTemplate": {
            "primaryContainerName": "main",
            "trialParameters": [{"name": "lr", "reference": "lr"}],
            "trialSpec": trial,
        },
    }
    return obj("kubeflow.org/v1beta1", "Experiment", "tune", spec=spec)


def pipeline(*containers):
    """Tasks that wait for no other."""
    names = [f"step-{index}" for index in range(len(containers))]
    tasks = {name: {"componentRef": {"name": name}, "taskInfo": {"name": name}} for name in names}
    executors = {name: {"container": {"image": IMAGE, **each}} for name, each in zip(names, containers, strict=True)}
    spec = {
        "pipelineInfo": {"name": "flow"},
        "schemaVersion": "2.1.0",
        "components": {name: {"executorLabel": name} for name in names},
        "deploymentSpec": {"executors": executors},
        "root": {"dag": {"tasks": tasks}},
    }
    api = "pipelines.kubeflow.org/v2beta1"
    version = obj(api, "PipelineVersion", "flow", spec={"pipelineName": "flow", "pipelineSpec": spec})
    return obj(api, "Pipeline", "flow"), version


def queues(local="training", **flavor):
    kueue = "kueue.x-k8s.io/v1beta2"
    quota = {"name": "nodes", "resources": [{"name": GPU, "nominalQuota": 64}]}
    spec = {"namespaceSelector": {}, "resourceGroups": [{"coveredResources": [GPU], "flavors": [quota]}]}
    return (
        obj(kueue, "ResourceFlavor", "nodes", spec=flavor),
        obj(kueue, "ClusterQueue", "team", spec=spec),
        obj(kueue, "LocalQueue", local, spec={"clusterQueue": "team"}),
    )


class Said(NamedTuple):
    severity: str
    at: str  # the source line, from the reported column on
    message: str
    file: str


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data):
        return True


def text(*documents):
    return yaml.dump_all(documents, Dumper=_Dumper, sort_keys=False, width=1000)


def said(folder, rule, *objects, policy=None, files=None, **cluster):
    """The rule's findings in a project whose team has these objects. `policy` is the rule's setting."""
    files = dict(files or {})
    if cluster:
        files["clusters/gpu.yaml"] = cluster
    if policy is not None:
        files["policies/platform.yaml"] = {"rules": {rule: policy}}
    rest = (f"# {path}\n{each if isinstance(each, str) else text(each)}" for path, each in files.items())
    project = example_project(folder, text(*objects) + "".join(rest))
    found = findings(project)
    # Silence means nothing if the rule never got to see the objects.
    others = [each for each in found if each["severity"] == "error" and each["rule"] != rule]
    assert not [each for each in others if each["outcome"] == "rejected"]
    assert not [each for each in others if each["outcome"] is None and each["rule"] not in rules()]
    return [_said(project, each) for each in found if each["rule"] == rule]


def _said(project, finding):
    line = (project / finding["file"]).read_text().splitlines()[finding["line"] - 1]
    return Said(finding["severity"], line[finding["column"] - 1 :], finding["message"], finding["file"])


def places(found):
    return [(each.severity, each.at) for each in found]
