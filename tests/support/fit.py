"""Jobs, queues and node pools for tests of fit, and what trainops says of them."""

from typing import NamedTuple

import yaml

from tests.support.projects import OBJECTS, example_project, trainops
from trainops._rules.registry import rules

GPU = "nvidia.com/gpu"
IMAGE = "registry.example.com/ml/torch:2.13.0"
STEP = "trainer.kubeflow.org/trainjob-ancestor-step"
QUEUE = "kueue.x-k8s.io/queue-name"
FIT_RULES = {name for name, rule in rules().items() if ".capacity." in rule.check.__module__}


class Said(NamedTuple):
    findings: list  # of the rules of fit, each with the text of its `source` line
    not_checked: str

    @property
    def rules(self):
        return [finding["rule"] for finding in self.findings]

    @property
    def only(self):
        assert len(self.findings) == 1, self.findings
        return self.findings[0]


class _Dumper(yaml.CSafeDumper):
    def ignore_aliases(self, data):
        return True


def dump(*documents):
    return yaml.dump_all(documents, Dumper=_Dumper, sort_keys=False)


def project(folder, *objects, files="", **cluster):
    """The example project with these objects in overlay `team`, and these keys in its cluster's file."""
    example_project(folder, f"# clusters/gpu.yaml\n{dump(cluster)}" if cluster else "", files)
    (folder / OBJECTS).write_text(dump(*objects))
    return folder


def overlay(name, *objects, also=()):
    """Another overlay, in the form that `files` takes. `also` names more resources."""
    kustomization = dump({"namespace": name, "resources": ["all.yaml", *also]})
    return f"# overlays/{name}/kustomization.yaml\n{kustomization}# overlays/{name}/all.yaml\n{dump(*objects)}"


def said(folder, *arguments):
    result = trainops("validate", "--format", "json", *arguments, cwd=folder)
    assert result.status in (0, 1), result.err
    report = result.json
    # A job that is broken in another way has no pods, and would pass every rule of fit for that reason.
    others = [each for each in report["findings"] if each["rule"] not in FIT_RULES]
    assert not [each for each in others if each["outcome"] or each["rule"] in ("bad-setting", "internal-error")]
    findings = [
        each | {"source": (folder / each["file"]).read_text().splitlines()[each["line"] - 1].strip(" -")}
        for each in report["findings"]
        if each["rule"] in FIT_RULES
    ]
    return Said(findings, str(report["notChecked"]))


def check(folder, *objects, **settings):
    return said(project(folder, *objects, **settings))


def make(api_version, kind, name, labels=None, **fields):
    metadata = {"name": name} | ({"labels": labels} if labels else {})
    return {"apiVersion": api_version, "kind": kind, "metadata": metadata, **fields}


def container(name="node", requests=None, limits=None, **fields):
    resources = {side: amounts for side, amounts in (("requests", requests), ("limits", limits)) if amounts}
    return {"name": name, "image": IMAGE, **({"resources": resources} if resources else {}), **fields}


def pod(gpus=0, requests=None, limits=None, **fields):
    return {"containers": [container("node", requests, (limits or {}) | ({GPU: gpus} if gpus else {}))], **fields}


def replicated(name, spec, step=None, size=None, pod_metadata=None, **fields):
    template = {**({"metadata": pod_metadata} if pod_metadata else {}), "spec": spec}
    job = {"spec": {**({"parallelism": size, "completions": size} if size else {}), "template": template}}
    return {"name": name, "template": ({"metadata": {"labels": {STEP: step}}} if step else {}) | job, **fields}


def runtime(*jobs, name="own", **jobset):
    spec = {"mlPolicy": {"numNodes": 1}, "template": {"spec": {**jobset, "replicatedJobs": list(jobs)}}}
    return make("trainer.kubeflow.org/v1alpha1", "TrainingRuntime", name, spec=spec)


def train_job(nodes=1, name="job", on="own", labels=None, trainer=None, **fields):
    reference = {"name": on} | ({} if on == "torch-distributed" else {"kind": "TrainingRuntime"})
    spec = {"runtimeRef": reference, "trainer": {"numNodes": nodes, **(trainer or {})}, **fields}
    return make("trainer.kubeflow.org/v1alpha1", "TrainJob", name, labels, spec=spec)


def training(nodes, spec, *others, name="job", labels=None, pod_metadata=None):
    """A runtime whose trainer has this pod, and a job of so many nodes on it."""
    trainer = replicated("node", spec, "trainer", pod_metadata=pod_metadata)
    return [runtime(*others, trainer, name=name), train_job(nodes, name, name, labels)]


def plain_job(parallelism, spec, labels=None):
    template = {"spec": spec | {"restartPolicy": "Never"}}
    return make("batch/v1", "Job", "plain", labels, spec={"parallelism": parallelism, "template": template})


def pytorch_job(workers, spec, master=None, labels=None, **fields):
    roles = {"Master": {"replicas": 1, "template": master or spec}, "Worker": {"replicas": workers, "template": spec}}
    for role in roles.values():
        containers = [each | {"name": "pytorch"} for each in role["template"]["containers"]]
        role["template"] = {"spec": role["template"] | {"containers": containers}}
    return make("kubeflow.org/v1", "PyTorchJob", "legacy", labels, spec={"pytorchReplicaSpecs": roles, **fields})


def experiment(parallel, nodes, gpus, labels=None):
    trainer = {"args": ["--lr=${trialParameters.lr}"], "resourcesPerNode": {"limits": {GPU: gpus}}}
    trial = train_job(nodes, on="torch-distributed", trainer=trainer)
    trial = {key: value for key, value in trial.items() if key != "metadata"}
    template = {
        "primaryContainerName": "node",
        "successCondition": 'status.conditions.#(type=="Complete")#|#(status=="True")#',
        "failureCondition": 'status.conditions.#(type=="Failed")#|#(status=="True")#',
        "trialParameters": [{"name": "lr", "reference": "lr"}],
        "trialSpec": trial | ({"metadata": {"labels": labels}} if labels else {}),
    }
    spec = {
        "objective": {"type": "minimize", "objectiveMetricName": "loss"},
        "algorithm": {"algorithmName": "random"},
        "parallelTrialCount": parallel,
        "maxTrialCount": 20,
        "parameters": [{"name": "lr", "parameterType": "double", "feasibleSpace": {"min": "0.1", "max": "0.2"}}],
        "trialTemplate": template,
    }
    return make("kubeflow.org/v1beta1", "Experiment", "sweep", spec=spec)


def quota(hard, name="quota", **fields):
    return make("v1", "ResourceQuota", name, spec={"hard": hard, **fields})


def limit_range(*limits):
    return make("v1", "LimitRange", "range", spec={"limits": list(limits)})


def pool(name, nodes, gpus=0, taints=(), labels=None, **allocatable):
    allocatable |= {GPU: gpus} if gpus else {}
    labels = {"pool": name, **(labels or {})}
    return {"name": name, "nodes": nodes, "labels": labels, "taints": list(taints), "allocatable": allocatable}


def affinity(*terms):
    """Required node affinity. A term is a list of (key, operator, *values)."""
    listed = [
        {"matchExpressions": [{"key": key, "operator": operator, "values": values} for key, operator, *values in term]}
        for term in terms
    ]
    return {"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": listed}}}


def kueue(kind, name, version="v1beta2", **spec):
    return make(f"kueue.x-k8s.io/{version}", kind, name, **({"spec": spec} if spec else {}))


def group(**flavors):
    """A resource group. Each flavor gives its GPUs, or a map of resources; an amount may be the whole entry."""
    amounts = {name: each if isinstance(each, dict) else {GPU: each} for name, each in flavors.items()}
    listed = [
        {
            "name": name,
            "resources": [
                {"name": resource, **(amount if isinstance(amount, dict) else {"nominalQuota": amount})}
                for resource, amount in resources.items()
            ],
        }
        for name, resources in amounts.items()
    ]
    return {"coveredResources": list(next(iter(amounts.values()))), "flavors": listed}


def cluster_queue(*groups, name="vision", **spec):
    return kueue("ClusterQueue", name, **{"namespaceSelector": {}, "resourceGroups": list(groups), **spec})


def queueing(*groups, flavors=None, **spec):
    """ClusterQueue `vision` behind the LocalQueue `default`, with its flavors. `flavors` gives their specs by name."""
    names = [flavor["name"] for each in groups for flavor in each["flavors"]]
    described = [kueue("ResourceFlavor", name, **(flavors or {}).get(name, {})) for name in names]
    return [*described, cluster_queue(*groups, **spec), kueue("LocalQueue", "default", clusterQueue="vision")]
