"""XGBoost: one worker for each GPU, or for each node that has none."""

from __future__ import annotations

from collections.abc import Iterable

from trainops._documents.origins import derive
from trainops._documents.resources import Fault
from trainops._predict.trainer.jobset_builder import JobSetBuilder, upsert
from trainops._predict.trainer.plugins.common import PORT, add_job_env, head, open_port, rank, reserved_env, variable

_RESERVED = {
    "DMLC_TRACKER_URI": "",
    "DMLC_TRACKER_PORT": "",
    "DMLC_TASK_ID": "",
    "DMLC_NUM_WORKER": "spec.trainer.numNodes",
}


def refusals(builder: JobSetBuilder) -> Iterable[Fault]:
    return reserved_env(builder, _RESERVED)


def apply(builder: JobSetBuilder) -> Iterable[Fault]:
    nodes = builder.take_node_count()
    if builder.has_trainer and (container := builder.trainer_container()) is not None:
        add_job_env(builder, container)  # before or after Trainer's own, as its controller happens to have started
        env = [
            variable("DMLC_TRACKER_URI", head(builder)),
            variable("DMLC_TRACKER_PORT", f"{PORT}"),
            rank("DMLC_TASK_ID"),
            variable("DMLC_NUM_WORKER", derive(f"{nodes * max(builder.gpus(), 1)}", nodes)),
        ]
        upsert(container, "env", builder.own(env))
        open_port(builder, container)
    return ()
