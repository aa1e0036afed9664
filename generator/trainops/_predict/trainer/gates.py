"""What Trainer's webhooks refuse while a feature gate is off."""

from __future__ import annotations

from trainops._documents.paths import Path
from trainops._documents.resources import Fault, Resource
from trainops._predict.model.releases import OPTIMIZATION_GATE, STATUS_GATE

GATE_RULE = "gated-trainer-feature"


def gate_refusal(subject: Resource, path: Path, what: str, gate: str) -> Fault:
    gates = [gate]
    if gate == OPTIMIZATION_GATE:
        gates.append(STATUS_GATE)
    message = f"{what} needs Trainer's feature gate `{gate}`, which is off"
    remedy = (
        f"remove it; if the platform has turned it on, put `trainerFeatureGates: [{', '.join(gates)}]` "
        f"in the cluster's file, or pass `--feature-gates {','.join(gates)}`"
    )
    return Fault(message, remedy, subject, path, GATE_RULE, "rejected", on_key=True)
