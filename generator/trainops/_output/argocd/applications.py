"""The Argo CD Application and AppProject of one overlay on one cluster. docs/argocd.md argues each choice."""

from __future__ import annotations

import posixpath
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from trainops._documents.paths import Json
from trainops._documents.resources import Resource
from trainops._findings import Finding, Position
from trainops._k8s.argocd import COMPARE_OPTIONS
from trainops._k8s.kinds import JOB_KINDS, KUEUE, POD, TRAINER
from trainops._output.names import portable
from trainops._predict.model.releases import release
from trainops._project.confinement import cluster_scoped_names
from trainops._project.model import TRAINER_CHART, Cluster, Overlay, Project
from trainops._project.waves import ANNOTATION

API_VERSION = "argoproj.io/v1alpha1"
RETRY = {"limit": 10, "refresh": True, "backoff": {"duration": "10s", "factor": 2, "maxDuration": "3m"}}
# The root applies an AppProject before the Applications that name it.
PROJECT_WAVE = {ANNOTATION: "-3"}
_LONGEST_NAME = 63  # where Argo CD's tracking by label cuts a name
_TEAM_KINDS = (("", "Namespace"), (KUEUE, "ClusterQueue"), (TRAINER, "ClusterTrainingRuntime"))


class _WantedName(NamedTuple):
    """An Application's name, and who asks for it."""

    namespace: str
    name: str
    owner: str
    position: Position


def patterned_name(pattern: str, cluster: str, overlay: str) -> str:
    return portable(pattern.replace("{cluster}", cluster).replace("{overlay}", overlay), _LONGEST_NAME)


def application_name(cluster: Cluster, overlay: Overlay, pattern: str | None = None) -> str:
    return patterned_name(pattern or overlay.argocd.name, cluster.name, overlay.name)


def name_clashes(project: Project) -> Iterator[Finding]:
    owners: dict[tuple[str, str], str] = {}
    if project.argocd.repo_url:
        owners[project.argocd.namespace, project.argocd.root] = "the root"
    for cluster in project.clusters:
        for wanted in _wanted_names(cluster):
            first = owners.setdefault((wanted.namespace, wanted.name), wanted.owner)
            if first != wanted.owner:
                message = f"{first} and {wanted.owner} would both have an Application named `{wanted.name}`"
                help = "put {cluster} and {overlay} in `argocd.name`, or rename one"
                yield Finding("invalid-setting", message, help, wanted.position)


def _wanted_names(cluster: Cluster) -> Iterator[_WantedName]:
    for overlay in cluster.overlays:
        if overlay.argocd.repo_url:
            name = application_name(cluster, overlay)
            yield _WantedName(overlay.argocd.namespace, name, f"{cluster.name}/{overlay.name}", overlay.position)
    if cluster.argocd.install_trainer:
        name = patterned_name(cluster.argocd.name, cluster.name, TRAINER_CHART)
        yield _WantedName(cluster.argocd.namespace, name, f"Trainer on {cluster.name}", cluster.positions["argocd"])


def argocd_destination(cluster: Cluster, namespace: str | None) -> Json:
    destination = {"server": cluster.server} if cluster.server else {"name": cluster.name}
    if namespace:
        destination["namespace"] = namespace
    return destination


def argocd_object(kind: str, name: str, namespace: str, annotations: Json, spec: Json) -> Json:
    metadata: Json = {"name": name, "namespace": namespace}
    if annotations:
        metadata["annotations"] = annotations
    return {"apiVersion": API_VERSION, "kind": kind, "metadata": metadata, "spec": spec}


def argocd_objects(
    cluster: Cluster, overlay: Overlay, resources: Sequence[Resource], folder: str, kueue: bool
) -> list[Json]:
    """`folder` is the overlay's output, from the root of the repository. `kueue` says that the cluster runs it."""
    if overlay.argocd.repo_url is None:
        return []
    application = _application(cluster, overlay, resources, folder, kueue)
    if overlay.argocd.project:
        return [application]
    return [application, _app_project(cluster, overlay)]


def _application(cluster: Cluster, overlay: Overlay, resources: Sequence[Resource], folder: str, kueue: bool) -> Json:
    settings = overlay.argocd
    spec = {
        "project": application_name(cluster, overlay, settings.project),
        "destination": argocd_destination(cluster, _destination_namespace(overlay, resources)),
        "source": {
            "repoURL": settings.repo_url,
            "targetRevision": settings.target_revision,
            "path": posixpath.normpath(folder),
            "directory": {"recurse": True, "include": "*.yaml"},
        },
        "syncPolicy": {
            "automated": _automated(resources),
            "syncOptions": ["ServerSideApply=true", "ApplyOutOfSyncOnly=true"],
            # Waves do not order Applications, so a team's may run before its runtime is there.
            "retry": RETRY,
        },
        "ignoreDifferences": list(_ignored_differences(cluster, kueue)),
    }
    # Without IncludeMutationWebhook, Argo CD does not notice that a field such as `suspend` has left Git.
    comparison = "ServerSideDiff=true,IncludeMutationWebhook=true"
    if not settings.server_side_diff:
        comparison = "ServerSideDiff=false"
    name = application_name(cluster, overlay)
    return argocd_object("Application", name, settings.namespace, {COMPARE_OPTIONS: comparison}, spec)


def _destination_namespace(overlay: Overlay, resources: Sequence[Resource]) -> str | None:
    """A confined overlay always needs one: its AppProject refuses an Application that names none."""
    used = {resource.namespace for resource in resources if resource.namespace}
    if used:
        return min(used)
    return overlay.namespaces[0] if overlay.namespaces else None


def _automated(resources: Sequence[Resource]) -> Json:
    has_jobs = any(resource.group_kind in JOB_KINDS or resource.group_kind == POD for resource in resources)
    # Self-heal would train a deleted job again from the start.
    automated = {"prune": True, "selfHeal": not has_jobs}
    if not resources:
        automated["allowEmpty"] = True
    return automated


def _ignored_differences(cluster: Cluster, kueue: bool) -> Iterator[Json]:
    """What controllers write into an object."""
    expressions = []
    if release(cluster.trainer).stamps_patch_times:
        if kueue:
            expressions.append(f'.spec.runtimePatches[]? | select(.manager == "{KUEUE}/manager")')
            expressions.append(".spec.runtimePatches | select(. == [])")
        expressions.append(".spec.runtimePatches[]?.time")
    if kueue:
        # Kueue owns `suspend` only in a job that has a queue. Any other job can be paused in Git.
        expressions.append(f'select(.metadata.labels["{KUEUE}/queue-name"]) | .spec.suspend')
    if expressions:
        yield {"group": TRAINER, "kind": "TrainJob", "jqPathExpressions": expressions}
    # IncludeMutationWebhook needs this. An ignored difference still raises the dry run's generation, and the sync
    # that would follow restarts a running job.
    yield {"group": "*", "kind": "*", "jsonPointers": ["/metadata/generation"]}


def _app_project(cluster: Cluster, overlay: Overlay) -> Json:
    """It follows the cluster's file, never the objects: Argo CD cannot prune what its AppProject no longer permits."""
    namespaces = ["*"] if overlay.namespaces is None else sorted(overlay.namespaces)
    destinations = [argocd_destination(cluster, namespace) for namespace in namespaces]
    spec = {
        "sourceRepos": [overlay.argocd.repo_url],
        "destinations": destinations or [argocd_destination(cluster, None)],
        "clusterResourceWhitelist": list(_cluster_resource_whitelist(overlay)),
    }
    return argocd_object("AppProject", application_name(cluster, overlay), overlay.argocd.namespace, PROJECT_WAVE, spec)


def _cluster_resource_whitelist(overlay: Overlay) -> Iterator[Json]:
    if overlay.namespaces is None:
        yield _whitelist_entry("*", "*", "*")
        return
    for group, kind in _TEAM_KINDS:
        for name in cluster_scoped_names(overlay, kind):
            yield _whitelist_entry(group, kind, name)
    for entry in overlay.cluster_resources:
        kind, _, name = entry.partition("/")
        yield _whitelist_entry("*", kind, name or "*")


def _whitelist_entry(group: str, kind: str, name: str) -> Json:
    entry = {"group": group, "kind": kind}
    if name != "*":
        entry["name"] = name
    return entry
