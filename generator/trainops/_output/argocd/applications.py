"""The Argo CD Application and AppProject of one overlay on one cluster. docs/argocd.md argues each choice."""

from __future__ import annotations

import posixpath
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from trainops._documents.paths import Json
from trainops._documents.resources import Resource
from trainops._findings import Finding
from trainops._k8s.kinds import JOB_KINDS
from trainops._output.names import portable
from trainops._project.confinement import cluster_scoped_names
from trainops._project.model import TRAINER_CHART, Cluster, Overlay, Project
from trainops._project.waves import ANNOTATION

if TYPE_CHECKING:
    from trainops._schema.catalog import Schemas

API_VERSION = "argoproj.io/v1alpha1"
RETRY = {"limit": 10, "refresh": True, "backoff": {"duration": "10s", "factor": 2, "maxDuration": "3m"}}
SERVER_SIDE_DIFF = {"argocd.argoproj.io/compare-options": "ServerSideDiff=true"}
# The waves of the root Application. It waits only for what has the annotation: see health/application.lua.
PROJECT_WAVE, TRAINER_WAVE, _RUNTIMES_WAVE = "-3", "-2", "-1"
AWAITED = "trainops/awaited"
_KUEUE_MANAGER = "kueue.x-k8s.io/manager"
_NEEDED_BY_JOBS = ("ClusterTrainingRuntime", "ClusterQueue")


def patterned_name(pattern: str, cluster: str, overlay: str) -> str:
    """At most 63 characters, where Argo CD's tracking by label cuts it."""
    return portable(pattern.replace("{cluster}", cluster).replace("{overlay}", overlay), 63)


def application_name(cluster: Cluster, overlay: Overlay, pattern: str | None = None) -> str:
    return patterned_name(pattern or overlay.argocd.name, cluster.name, overlay.name)


def name_clashes(project: Project) -> Iterator[Finding]:
    root = project.argocd
    owners = {(root.namespace, root.root): "the root"} if root.repo_url else {}
    for cluster in project.clusters:
        settings = cluster.argocd
        named = [
            (each.argocd.namespace, application_name(cluster, each), f"{cluster.name}/{each.name}", each.position)
            for each in cluster.overlays
            if each.argocd.repo_url
        ]
        if settings.install_trainer:
            name = patterned_name(settings.name, cluster.name, TRAINER_CHART)
            named.append((settings.namespace, name, f"Trainer on {cluster.name}", cluster.positions["argocd"]))
        for namespace, name, owner, position in named:
            if (first := owners.setdefault((namespace, name), owner)) != owner:
                message = f"{first} and {owner} would both have an Application named `{name}`"
                help = "put {cluster} and {overlay} in `argocd.name`, or rename one"
                yield Finding("invalid-setting", message, help, position)


def destination(cluster: Cluster) -> Json:
    return {"server": cluster.server} if cluster.server else {"name": cluster.name}


def argocd_objects(
    cluster: Cluster, overlay: Overlay, resources: Sequence[Resource], folder: str, schemas: Schemas, kueue: bool
) -> list[Json]:
    """`folder` is the overlay's output, from the root of the repository. `kueue` says that the cluster runs it."""
    if overlay.argocd.repo_url is None:
        return []
    application = _application(cluster, overlay, resources, folder, kueue)
    return (
        [application] if overlay.argocd.project else [application, _app_project(cluster, overlay, resources, schemas)]
    )


def _application(cluster: Cluster, overlay: Overlay, resources: Sequence[Resource], folder: str, kueue: bool) -> Json:
    settings = overlay.argocd
    namespaces = sorted({each.namespace for each in resources if each.namespace})
    has_jobs = any((each.group, each.kind) in JOB_KINDS or each.kind == "Pod" for each in resources)
    spec: Json = {
        "project": application_name(cluster, overlay, settings.project),
        "destination": destination(cluster) | ({"namespace": namespaces[0]} if namespaces else {}),
        "source": {
            "repoURL": settings.repo_url,
            "targetRevision": settings.target_revision,
            "path": posixpath.normpath(folder),
            "directory": {"recurse": True, "include": "*.yaml"},
        },
        "syncPolicy": {
            # Self-heal would train a deleted job again from the start.
            "automated": {"prune": True, "selfHeal": not has_jobs} | ({} if resources else {"allowEmpty": True}),
            "syncOptions": ["ServerSideApply=true", "ApplyOutOfSyncOnly=true", "FailOnSharedResource=true"],
            # Waves do not order Applications, so a team's may run before its runtime is there.
            "retry": RETRY,
        },
    }
    if ignored := _written_by_controllers(cluster, kueue):
        spec["ignoreDifferences"] = ignored
    annotations = SERVER_SIDE_DIFF | {"argocd.argoproj.io/manifest-generate-paths": "."}
    # One with jobs is never awaited, since it is not healthy until they end.
    if cluster.argocd.install_trainer and not has_jobs and any(each.kind in _NEEDED_BY_JOBS for each in resources):
        annotations |= {ANNOTATION: _RUNTIMES_WAVE, AWAITED: "true"}
    return argocd_object("Application", application_name(cluster, overlay), settings.namespace, annotations, spec)


def _written_by_controllers(cluster: Cluster, kueue: bool) -> list[Json]:
    """Ignoring `suspend` also hides a pause made in Git, so that is done only where Kueue runs."""
    train_job: Json = {"group": "trainer.kubeflow.org", "kind": "TrainJob"}
    expressions = []
    if kueue:
        train_job["jsonPointers"] = ["/spec/suspend"]
    if cluster.trainer >= (2, 2):
        if kueue:
            expressions += [
                f'.spec.runtimePatches[]? | select(.manager == "{_KUEUE_MANAGER}")',
                ".spec.runtimePatches | select(. == [])",
            ]
        train_job["jqPathExpressions"] = [*expressions, ".spec.runtimePatches[]?.time"]
    return [train_job] if len(train_job) > 2 else []


def _app_project(cluster: Cluster, overlay: Overlay, resources: Sequence[Resource], schemas: Schemas) -> Json:
    own = [each.name for each in resources if each.group_kind == ("", "Namespace")]
    used = {each.namespace for each in resources if each.namespace}.union(own)
    namespaces = sorted(used if overlay.namespaces is None else overlay.namespaces)
    # A kind without a schema may be cluster-scoped, whatever namespace it was given.
    kinds = sorted({(each.group, each.kind) for each in resources if not schemas.is_namespaced(each.group, each.kind)})
    whitelist = [
        {"group": group, "kind": kind} | ({} if name == "*" else {"name": name})
        for group, kind in kinds
        for name in (own if kind == "Namespace" and overlay.namespaces is None else cluster_scoped_names(overlay, kind))
    ]
    spec = {
        "sourceRepos": [overlay.argocd.repo_url],
        "destinations": [destination(cluster) | {"namespace": name} for name in namespaces] or [destination(cluster)],
        "clusterResourceWhitelist": whitelist,
    }
    name = application_name(cluster, overlay)
    return argocd_object("AppProject", name, overlay.argocd.namespace, {ANNOTATION: PROJECT_WAVE}, spec)


def argocd_object(kind: str, name: str, namespace: str, annotations: Json, spec: Json) -> Json:
    metadata = {"name": name, "namespace": namespace} | ({"annotations": annotations} if annotations else {})
    return {"apiVersion": API_VERSION, "kind": kind, "metadata": metadata, "spec": spec}
