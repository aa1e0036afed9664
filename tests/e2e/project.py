"""A scenario's project: its sources as plain objects, and the git repository that they are generated into."""

import secrets
import shutil

import yaml

from tests.e2e.commands import require, run

TRAINER = "trainer.kubeflow.org/v1alpha1"
KUEUE = "kueue.x-k8s.io/v1beta2"
IMAGE = "registry.example.com/ml/train:1"


def resource(api_version, kind, name, namespace="", **fields):
    metadata = {"name": name}
    if namespace:
        metadata["namespace"] = namespace
    return {"apiVersion": api_version, "kind": kind, "metadata": metadata, **fields}


def jobset_template(pod_spec, **job_fields):
    job = {"spec": {"template": {"spec": pod_spec}}, **job_fields}
    return {"spec": {"replicatedJobs": [{"name": "node", "template": job}]}}


def runtime(name):
    step = {"labels": {"trainer.kubeflow.org/trainjob-ancestor-step": "trainer"}}
    template = jobset_template({"containers": [{"name": "node", "image": IMAGE}]}, metadata=step)
    return resource(TRAINER, "ClusterTrainingRuntime", name, spec={"mlPolicy": {"torch": {}}, "template": template})


def flavor_and_queue(name):
    covered = ["cpu", "memory", "nvidia.com/gpu"]
    quotas = [{"name": resource_name, "nominalQuota": "1Ti"} for resource_name in covered]
    group = {"coveredResources": covered, "flavors": [{"name": name, "resources": quotas}]}
    return [
        resource(KUEUE, "ResourceFlavor", name, spec={"nodeLabels": {"pool": name}}),
        resource(KUEUE, "ClusterQueue", name, spec={"namespaceSelector": {}, "resourceGroups": [group]}),
    ]


class Project:
    """The names or namespaces of its objects start with `id`, so that scenarios can share a cluster.

    `trainops` runs the command, with the arguments of `commands.run`.
    """

    def __init__(self, folder, trainops):
        self.folder, self.trainops = folder, trainops
        self.id = f"t{secrets.token_hex(3)}"
        self.head = ""
        self.has_kueue = True
        self.overlays = {"platform": [runtime(self.id), *flavor_and_queue(self.id)]}
        self.namespaces = {}  # of the overlays that are confined
        self._git("init", "--initial-branch=main")

    def job(self, name, namespace="", *, gpus="8", on_change="", **pod_spec):
        """The label `job` keeps its name, even where `rerun` adds a hash."""
        amounts = {"cpu": "1", "memory": "1Gi", "nvidia.com/gpu": gpus}
        trainer = {"image": IMAGE, "numNodes": 1, "resourcesPerNode": {"requests": amounts, "limits": dict(amounts)}}
        job = resource(TRAINER, "TrainJob", name, namespace, spec={"runtimeRef": {"name": self.id}, "trainer": trainer})
        job["metadata"]["labels"] = {"job": name}
        if self.has_kueue:
            job["metadata"]["labels"]["kueue.x-k8s.io/queue-name"] = "training"
        if on_change:
            job["metadata"]["annotations"] = {"trainops/on-change": on_change}
        if pod_spec:
            patch = {"manager": "example.com/team", "trainingRuntimeSpec": {"template": jobset_template(pod_spec)}}
            job["spec"]["runtimePatches"] = [patch]
        return job

    def team(self, name, *objects):
        """Adds an overlay that is confined to a namespace of its own. Returns its objects, to be edited."""
        namespace = f"{self.id}-{name}"
        basics = [resource("v1", "Namespace", namespace)]
        if self.has_kueue:
            basics.append(resource(KUEUE, "LocalQueue", "training", namespace, spec={"clusterQueue": self.id}))
        self.overlays[name] = [*basics, *objects]
        self.namespaces[name] = [namespace]
        return self.overlays[name]

    def write(self, path, *documents):
        (self.folder / path).parent.mkdir(parents=True, exist_ok=True)
        (self.folder / path).write_text(yaml.safe_dump_all(documents))

    def generate(self, *flags, only="", may_refuse=False):
        """Writes the sources and generates. Returns the first error, if there is one and `may_refuse`."""
        self._write_sources([only] if only else list(self.overlays))
        status, output = self.trainops("generate", *flags, cwd=self.folder, may_fail=may_refuse)
        if status == 0:
            return ""
        errors = [line for line in output.splitlines() if "error" in line]
        require(errors, f"generate failed without an error: {output}")
        return errors[0]

    def commit(self):
        self._git("add", "--all")
        self._git("commit", "--allow-empty", "--message=Change the project")
        self.head = self._git("rev-parse", "HEAD").strip()

    def _git(self, *arguments):
        _, output = run("git", "-c", "user.name=t", "-c", "user.email=t@example.com", *arguments, cwd=self.folder)
        return output

    def _write_sources(self, overlays):
        shutil.rmtree(self.folder / "overlays", ignore_errors=True)
        argocd = {"repoURL": self.folder.as_uri(), "targetRevision": "main", "root": f"{self.id}-root"}
        self.write("trainops.yaml", {"apiVersion": "trainops/v1", "kind": "Project", "argocd": argocd})
        cluster = {
            "apiVersion": "trainops/v1",
            "kind": "Cluster",
            "name": self.id,
            "server": "https://kubernetes.default.svc",
            "kubernetes": "1.34",
            "trainer": "2.3",
            "overlays": [self._write_overlay(name) for name in overlays],
        }
        if self.has_kueue:
            cluster["kueue"] = "0.19"
        self.write(f"clusters/{self.id}.yaml", cluster)

    def _write_overlay(self, name):
        """Returns its entry in the cluster's file."""
        objects = self.overlays[name]
        self.write(f"overlays/{name}/objects.yaml", *objects)
        self.write(f"overlays/{name}/kustomization.yaml", {"resources": ["objects.yaml"] if objects else []})
        entry = {"path": f"overlays/{name}"}
        if name in self.namespaces:
            entry["namespaces"] = self.namespaces[name]
        return entry
