"""JAX: one process on each node."""

from __future__ import annotations

from collections.abc import Iterable

from trainops._documents.resources import Fault
from trainops._k8s.pods import ANCESTOR
from trainops._predict.trainer.jobset_builder import JobSetBuilder, as_text, upsert
from trainops._predict.trainer.plugins.common import container_to_configure, first_pod_address, rank_variable, variable
from trainops._predict.trainer.ports import RENDEZVOUS_PORT, open_rendezvous_port


def apply(builder: JobSetBuilder) -> Iterable[Fault]:
    if builder.trainer_job is None and builder.release.jax_needs_trainer_job:
        message = f"Trainer {builder.release.version} crashes on a JAX runtime in which no job is the trainer"
        remedy = f"give the training job's template the label `{ANCESTOR}: trainer`"
        path = ("spec", "mlPolicy", "jax")
        return [Fault(message, remedy, builder.runtime.resource, path, "missing-trainer-step", "stuck", on_key=True)]
    nodes = builder.take_node_count()
    container = container_to_configure(builder)
    if container is not None:
        env = [
            variable("JAX_NUM_PROCESSES", as_text(nodes)),
            rank_variable("JAX_PROCESS_ID"),
            variable("JAX_COORDINATOR_ADDRESS", first_pod_address(builder, f":{RENDEZVOUS_PORT}")),
        ]
        upsert(container, "env", builder.from_framework(env))
        open_rendezvous_port(builder, container)
    return ()
