"""A project, once read."""

from __future__ import annotations

from typing import Any, NamedTuple

from trainops._documents.files import Files
from trainops._documents.paths import Json
from trainops._documents.resources import Identity, Resource
from trainops._findings import Finding, NotChecked, Position, UsageError
from trainops._k8s.versions import Version
from trainops._text import did_you_mean

PROJECT_FILE = "trainops.yaml"
TRAINER_CHART = "kubeflow-trainer"


def finished_file(cluster: str) -> str:
    return f"clusters/{cluster}/finished.yaml"


class TrainerChart(NamedTuple):
    repo_url: str
    version: str | None  # None: the first of the cluster's release
    namespace: str
    values: Json


class ArgoCD(NamedTuple):
    repo_url: str | None = None
    target_revision: str = "HEAD"
    path: str | None = None
    namespace: str = "argocd"
    project: str | None = None
    name: str = "{cluster}-{overlay}"
    patches: tuple[Any, ...] = ()  # traced entries
    server_side_diff: bool = True
    root: str = "trainops"
    install_trainer: TrainerChart | None = None


class Overlay(NamedTuple):
    name: str
    path: str
    position: Position  # of its entry in the cluster's file
    namespaces: tuple[str, ...] | None = None  # patterns; None: not confined
    cluster_resources: tuple[str, ...] = ()
    components: tuple[str, ...] = ()  # the cluster's, then the entry's
    argocd: ArgoCD = ArgoCD()


class Vacancy(NamedTuple):
    """Where a glob in `overlays` found no overlay: an empty folder or a dangling link, or else nothing at all."""

    name: str | None  # that the overlay would have; None if the glob matches nothing
    path: str  # of the folder, or else the glob
    position: Position  # of the glob


class NodePool(NamedTuple):
    name: str
    nodes: int
    labels: dict[str, str]
    taints: tuple[Json, ...]
    allocatable: dict[str, int]  # in billionths, as all quantities
    position: Position
    hourly_price: float | None = None  # of one node


class FinishedJob(NamedTuple):
    kind: str
    namespace: str
    name: str


class ExistingName(NamedTuple):
    """Objects known by name alone. `namespace` and `name` are patterns."""

    kind: str
    namespace: str
    name: str


class Cluster(NamedTuple):
    name: str  # empty for the cluster that standalone files are checked against
    kubernetes: Version
    trainer: Version
    positions: dict[str, Position]  # of each top-level value in its file
    kueue: Version | None = None
    kueue_patch: int | None = None  # if the file names one
    kueue_config: Json | None = None
    server: str | None = None
    overlays: tuple[Overlay, ...] = ()
    vacancies: tuple[Vacancy, ...] = ()
    node_pools: tuple[NodePool, ...] = ()
    existing_names: tuple[ExistingName, ...] = ()
    existing_objects: tuple[Resource, ...] = ()
    crds: tuple[Resource, ...] = ()  # the project's, then its own
    argocd: ArgoCD = ArgoCD()
    extended_resource_toleration: bool = False
    trainer_gates: frozenset[str] = frozenset()  # Trainer's feature gates that are on
    mirrors: tuple[tuple[str, str], ...] = ()  # each a prefix of images' full names, and what takes its place
    finished: frozenset[FinishedJob] = frozenset()

    def has_finished(self, job: Identity) -> bool:
        return FinishedJob(job.kind, job.namespace, job.name) in self.finished


class Provider(NamedTuple):
    """An object of `kind` makes a controller create one of kind `creates`, named by the field at `name`."""

    kind: str
    creates: str
    name: tuple[str, ...] = ("metadata", "name")


BUILT_IN_PROVIDERS = (
    Provider("ExternalSecret", "Secret", ("spec", "target", "name")),
    Provider("ComputeDomain", "ResourceClaimTemplate", ("spec", "channel", "resourceClaimTemplate", "name")),
    Provider("SealedSecret", "Secret"),
    Provider("Certificate", "Secret", ("spec", "secretName")),
)


class Waiver(NamedTuple):
    rule: str
    reason: str
    position: Position
    cluster: str = "*"
    overlay: str = "*"
    object: str = "*"
    policy: str | None = None
    expires: str | None = None  # an ISO date


class Policy(NamedTuple):
    clusters: tuple[str, ...]
    overlays: tuple[str, ...]
    rules: Json  # traced, and not yet checked against the rules that exist
    waivers: tuple[Waiver, ...]
    match: Json | None = None  # traced


class PolicyFolder(NamedTuple):
    """Everything under `policies/`."""

    policies: tuple[Policy, ...] = ()
    baseline: frozenset[str] = frozenset()
    objects: tuple[Resource, ...] = ()  # admission policies, bindings and their parameters
    tests: tuple[Resource, ...] = ()
    mentioned: frozenset[str] = frozenset()  # the rules that a setting, a waiver or the baseline names
    not_run: tuple[NotChecked, ...] = ()  # the policies of other engines


class Project(NamedTuple):
    files: Files
    output: str
    on_change: str
    argocd: ArgoCD
    providers: tuple[Provider, ...]
    kustomize: Json
    clusters: tuple[Cluster, ...]
    policy: PolicyFolder
    warnings: tuple[Finding, ...]

    def cluster_named(self, name: str) -> Cluster:
        """Raises UsageError."""
        clusters = {cluster.name: cluster for cluster in self.clusters}
        if name not in clusters:
            hint = did_you_mean(name, clusters, f"there are: {', '.join(clusters)}")
            raise UsageError(f"no cluster is named `{name}`; {hint}")
        return clusters[name]


class Destination(NamedTuple):
    """An overlay on a cluster, by name: the unit that is written whole or not at all."""

    cluster: str
    overlay: str

    def __str__(self) -> str:
        return f"{self.cluster}/{self.overlay}"
