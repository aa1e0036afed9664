"""JAX: one process on each node."""

from __future__ import annotations

from collections.abc import Iterable

from trainops._documents.resources import Fault
from trainops._k8s.pods import ANCESTOR
from trainops._predict.trainer.jobset_builder import Draft, text, upsert
from trainops._predict.trainer.plugins.common import PORT, head, open_port, rank, variable


def refusals(draft: Draft) -> Iterable[Fault]:
    return ()


def apply(draft: Draft) -> Iterable[Fault]:
    if draft.leader is None and draft.release.jax_needs_trainer_job:
        message = f"Trainer {draft.release.version} crashes on a JAX runtime in which no job is the trainer"
        remedy = f"give the training job's template the label `{ANCESTOR}: trainer`"
        path = ("spec", "mlPolicy", "jax")
        return [Fault(message, remedy, draft.runtime.resource, path, "missing-trainer-step", "stuck", on_key=True)]
    nodes = draft.take_node_count()
    if draft.has_trainer and (container := draft.trainer_container()) is not None:
        env = [
            variable("JAX_NUM_PROCESSES", text(nodes)),
            rank("JAX_PROCESS_ID"),
            variable("JAX_COORDINATOR_ADDRESS", head(draft, f":{PORT}")),
        ]
        upsert(container, "env", draft.own(env))
        open_port(draft, container)
    return ()
