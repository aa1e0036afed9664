"""What Argo CD needs beside the overlays' Applications: one to sync those, health checks, and Trainer itself."""

from __future__ import annotations

import os
import posixpath

from trainops._documents.paths import Json
from trainops._k8s.argocd import COMPARE_OPTIONS
from trainops._output.argocd.applications import (
    PROJECT_WAVE,
    RETRY,
    argocd_destination,
    argocd_object,
    patterned_name,
)
from trainops._output.manifests import generated_bytes
from trainops._output.names import portable
from trainops._project.model import TRAINER_CHART, Cluster, Project, TrainerChart

_OWN_CLUSTER = {"name": "in-cluster"}  # what Argo CD calls the cluster that it runs on
_SERVER_SIDE_DIFF = {COMPARE_OPTIONS: "ServerSideDiff=true"}
# By the name that argocd-cm gives a kind.
_HEALTH_SCRIPTS = {
    "PersistentVolumeClaim": "persistentvolumeclaim.lua",
    "kubeflow.org_Experiment": "experiment.lua",
    "kueue.x-k8s.io_ClusterQueue": "queue.lua",
    "kueue.x-k8s.io_LocalQueue": "queue.lua",
    "trainer.kubeflow.org_TrainJob": "trainjob.lua",
}


def project_files(project: Project, path_in_repository: str) -> dict[str, bytes]:
    """The generated files that belong to no overlay, by path. Only an overlay's files have `_` in their names."""
    bodies = {
        f"argocd/trainer-{body['kind'].lower()}-{portable(cluster.name)}.yaml": body
        for cluster in project.clusters
        if cluster.argocd.install_trainer
        for body in _trainer(cluster, cluster.argocd.install_trainer)
    }
    # These lie outside the folder that the root syncs, so that no commit can make it prune itself.
    if project.argocd.repo_url:
        bodies["bootstrap/argocd-cm.yaml"] = _health_checks(project)
        bodies["bootstrap/root/appproject.yaml"] = _root_project(project)
        bodies["bootstrap/root/application.yaml"] = _root(project, path_in_repository)
    return {f"{project.output}/{path}": generated_bytes(body) for path, body in bodies.items()}


def _root(project: Project, path_in_repository: str) -> Json:
    settings = project.argocd
    spec = {
        "project": settings.root,
        "destination": _OWN_CLUSTER | {"namespace": settings.namespace},
        "source": {
            "repoURL": settings.repo_url,
            "targetRevision": settings.target_revision,
            "path": posixpath.normpath(posixpath.join(settings.path or path_in_repository, project.output, "argocd")),
            "directory": {"include": "*.yaml"},
        },
        "syncPolicy": {
            "automated": {"prune": True, "selfHeal": True},
            "syncOptions": ["ServerSideApply=true", "FailOnSharedResource=true"],
            "retry": RETRY,
        },
    }
    return argocd_object("Application", settings.root, settings.namespace, _SERVER_SIDE_DIFF, spec)


def _root_project(project: Project) -> Json:
    settings = project.argocd
    owners = [cluster.argocd for cluster in project.clusters]
    owners += [overlay.argocd for cluster in project.clusters for overlay in cluster.overlays]
    namespaces = sorted({owner.namespace for owner in (settings, *owners)})
    spec = {
        "sourceRepos": [settings.repo_url],
        "destinations": [_OWN_CLUSTER | {"namespace": name} for name in namespaces],
        "namespaceResourceWhitelist": [
            {"group": "argoproj.io", "kind": kind} for kind in ("AppProject", "Application")
        ],
    }
    return argocd_object("AppProject", settings.root, settings.namespace, {}, spec)


def _health_checks(project: Project) -> Json:
    """A patch for Argo CD's own ConfigMap."""
    data = {}
    for kind, name in _HEALTH_SCRIPTS.items():
        with open(os.path.join(os.path.dirname(__file__), "health", name), encoding="utf-8") as script:
            data[f"resource.customizations.health.{kind}"] = script.read()
    labels = {"app.kubernetes.io/part-of": "argocd"}  # without it, Argo CD does not see the ConfigMap
    metadata = {"name": "argocd-cm", "namespace": project.argocd.namespace, "labels": labels}
    return {"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": data}


def _trainer(cluster: Cluster, chart: TrainerChart) -> list[Json]:
    settings = cluster.argocd
    name = patterned_name(settings.name, cluster.name, TRAINER_CHART)
    destination = argocd_destination(cluster, chart.namespace)
    spec = {
        "project": patterned_name(settings.project or settings.name, cluster.name, TRAINER_CHART),
        "destination": destination,
        "source": {
            "repoURL": chart.repo_url,
            "chart": TRAINER_CHART,
            "targetRevision": chart.version or f"{cluster.trainer}.0",
            "helm": {"releaseName": TRAINER_CHART} | ({"valuesObject": chart.values} if chart.values else {}),
        },
        "syncPolicy": {
            # Pruning a CRD would delete every job of its kind.
            "automated": {"prune": False, "selfHeal": True},
            # The runtimes' CRDs are too large for a client-side apply.
            "syncOptions": ["ServerSideApply=true", "CreateNamespace=true", "RespectIgnoreDifferences=true"],
            "retry": RETRY,
        },
        # The chart leaves the webhook's certificate empty, and the manager fills it in. A sync must not undo that.
        "ignoreDifferences": [{"group": "", "kind": "Secret", "jsonPointers": ["/data"]}],
    }
    # It has no wave: a root that waited for one unreachable cluster would stop for all of them.
    application = argocd_object("Application", name, settings.namespace, _SERVER_SIDE_DIFF, spec)
    allowed = {
        "sourceRepos": [chart.repo_url],
        "destinations": [destination],
        "clusterResourceWhitelist": [{"group": "*", "kind": "*"}],
    }
    project = argocd_object("AppProject", name, settings.namespace, PROJECT_WAVE, allowed)
    return [application] if settings.project else [application, project]
