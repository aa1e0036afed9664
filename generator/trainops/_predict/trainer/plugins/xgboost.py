"""XGBoost: one worker for each GPU, or for each node that has none."""

from __future__ import annotations

from collections.abc import Iterable

from trainops._documents.origins import derive
from trainops._documents.resources import Fault
from trainops._predict.trainer.jobset_builder import JobSetBuilder, upsert
from trainops._predict.trainer.plugins.common import (
    add_job_env,
    container_to_configure,
    first_pod_address,
    rank_variable,
    reserved_env_refusals,
    variable,
)
from trainops._predict.trainer.ports import RENDEZVOUS_PORT, open_rendezvous_port

_RESERVED = {
    "DMLC_TRACKER_URI": None,
    "DMLC_TRACKER_PORT": None,
    "DMLC_TASK_ID": None,
    "DMLC_NUM_WORKER": "spec.trainer.numNodes",
}


def refusals(builder: JobSetBuilder) -> Iterable[Fault]:
    return reserved_env_refusals(builder, _RESERVED)


def apply(builder: JobSetBuilder) -> Iterable[Fault]:
    nodes = builder.take_node_count()
    container = container_to_configure(builder)
    if container is not None:
        add_job_env(builder, container)  # before or after Trainer's own, as its controller happens to have started
        workers = nodes * max(builder.gpus(), 1)
        env = [
            variable("DMLC_TRACKER_URI", first_pod_address(builder)),
            variable("DMLC_TRACKER_PORT", f"{RENDEZVOUS_PORT}"),
            rank_variable("DMLC_TASK_ID"),
            variable("DMLC_NUM_WORKER", derive(f"{workers}", nodes)),
        ]
        upsert(container, "env", builder.from_framework(env))
        open_rendezvous_port(builder, container)
    return ()
