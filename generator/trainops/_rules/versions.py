"""Releases that do not go together."""

from __future__ import annotations

from trainops._findings import Finding, Severity
from trainops._k8s.versions import parse_version
from trainops._predict.model.cluster_view import ClusterView
from trainops._predict.model.releases import GATE_KUBERNETES, RELEASES, release
from trainops._project import config_schemas as shapes
from trainops._rules.rule import Results, rule
from trainops._schema.catalog import NEWEST_KUBERNETES, NEWEST_KUEUE, NEWEST_TRAINER, OLDEST_TRAINER
from trainops._schema.unknown_fields import if_it_runs
from trainops._text import did_you_mean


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
        yield finding(
            message, "move to releases that are tested together, or waive this once you have tried it", "warning"
        )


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


@rule("overlay")
def unusable_feature_gate(view: ClusterView) -> Results:
    """A feature gate is named that the cluster's Trainer lacks, or that its Kubernetes is too old for."""
    cluster = view.cluster
    position = cluster.positions.get("trainerFeatureGates")
    trainer = release(cluster.trainer)
    for gate in sorted(cluster.trainer_gates):
        if gate not in trainer.feature_gates:
            message = f"`{gate}` is not a known feature gate of Trainer {trainer.version}, and changes no check"
            help = _instead_of_gate(gate)
        elif gate in GATE_KUBERNETES and cluster.kubernetes < GATE_KUBERNETES[gate]:
            message = f"`{gate}` needs Kubernetes {GATE_KUBERNETES[gate]}, and the cluster has {cluster.kubernetes}"
            help = "turn the gate off, or upgrade the cluster"
        else:
            continue
        if position:
            yield Finding("", message, help, position, "warning", field="trainerFeatureGates")


def _instead_of_gate(gate: str) -> str:
    for later in RELEASES:
        if gate in later.feature_gates:
            return f"remove it; {if_it_runs(f'{later.version}')}"
    return did_you_mean(gate, RELEASES[-1].feature_gates, "remove it, or upgrade trainops")
