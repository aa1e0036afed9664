"""Releases that do not go together."""

from __future__ import annotations

from trainops._findings import Finding, Severity
from trainops._k8s.versions import parse_version
from trainops._predict.model.cluster_view import ClusterView
from trainops._predict.model.releases import release
from trainops._project import config_schemas as shapes
from trainops._rules.rule import Results, rule
from trainops._schema.catalog import NEWEST_KUBERNETES, NEWEST_KUEUE, NEWEST_TRAINER, OLDEST_TRAINER


@rule("overlay", options={"min": shapes.version("The oldest Kubernetes release that the platform supports.")})
def unsupported_kubernetes_version(view: ClusterView, *, min: str = "0.0") -> Results:
    """The cluster's Kubernetes is too old for its Trainer or for the policy, or is one that Trainer does not test."""
    cluster = view.cluster
    position = cluster.positions.get("kubernetes")
    if position is None:
        return

    def finding(message: str, help: str, severity: Severity = "error") -> Finding:
        return Finding(
            "", f"Kubernetes {cluster.kubernetes} is {message}", help, position, severity, field="kubernetes"
        )

    trainer = release(cluster.trainer)
    floor = parse_version(min)
    oldest, newest = trainer.tested_kubernetes
    if floor and cluster.kubernetes < floor and floor >= trainer.minimum_kubernetes:
        yield finding(f"below the policy's minimum of {floor}", f"upgrade the cluster to {floor} or later")
    elif cluster.kubernetes < trainer.minimum_kubernetes:
        help = f"upgrade the cluster to {trainer.minimum_kubernetes} or later"
        yield finding(f"below the minimum of {trainer.minimum_kubernetes} for Trainer {cluster.trainer}", help)
    elif cluster.kubernetes > NEWEST_KUBERNETES or cluster.trainer > NEWEST_TRAINER:
        return  # `unknown-release` has the one warning
    elif not oldest <= cluster.kubernetes <= newest:
        message = f"outside the range that Trainer {cluster.trainer} is tested on, {oldest} to {newest}"
        yield finding(message, "move to a tested pair of releases, or waive this once you have tried it", "warning")


@rule("overlay")
def unknown_release(view: ClusterView) -> Results:
    """The cluster runs a Trainer, Kubernetes or Kueue that this trainops does not know."""
    cluster = view.cluster
    for product, version, newest in (
        ("Trainer", cluster.trainer, NEWEST_TRAINER),
        ("Kubernetes", cluster.kubernetes, NEWEST_KUBERNETES),
        ("Kueue", cluster.kueue, NEWEST_KUEUE),
    ):
        field = product.lower()
        position = cluster.positions.get(field)
        if position and version and version > newest:
            message = f"{product} {version} is newer than this trainops knows, and is checked as {newest}"
            help = "upgrade trainops, or supply the cluster's CRDs"
            yield Finding("", message, help, position, "warning", field=field)
    position = cluster.positions.get("trainer")
    if position and cluster.trainer < OLDEST_TRAINER:
        message = f"Trainer {cluster.trainer} has no TrainJob: the oldest release with one is {OLDEST_TRAINER}"
        yield Finding("", message, "name the cluster's Trainer 2 release", position, field="trainer")
