"""JAX: one process on each node."""

from __future__ import annotations

from collections.abc import Iterable

from trainops._documents.resources import Fault
from trainops._k8s.pods import ANCESTOR
from trainops._predict.trainer.jobset_builder import JobSetBuilder, text, upsert
from trainops._predict.trainer.plugins.common import PORT, head, open_port, rank, variable


def refusals(builder: JobSetBuilder) -> Iterable[Fault]:
    return ()


def apply(builder: JobSetBuilder) -> Iterable[Fault]:
    if builder.trainer_job is None and builder.release.jax_needs_trainer_job:
        message = f"Trainer {builder.release.version} crashes on a JAX runtime in which no job is the trainer"
        remedy = f"give the training job's template the label `{ANCESTOR}: trainer`"
        path = ("spec", "mlPolicy", "jax")
        return [Fault(message, remedy, builder.runtime.resource, path, "missing-trainer-step", "stuck", on_key=True)]
    nodes = builder.take_node_count()
    if builder.has_trainer and (container := builder.trainer_container()) is not None:
        env = [
            variable("JAX_NUM_PROCESSES", text(nodes)),
            rank("JAX_PROCESS_ID"),
            variable("JAX_COORDINATOR_ADDRESS", head(builder, f":{PORT}")),
        ]
        upsert(container, "env", builder.own(env))
        open_port(builder, container)
    return ()
