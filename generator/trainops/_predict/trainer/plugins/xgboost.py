"""XGBoost: one worker for each GPU, or for each node that has none."""

from __future__ import annotations

from collections.abc import Iterable

from trainops._documents.origins import derive
from trainops._documents.resources import Fault
from trainops._predict.trainer.jobset_builder import Draft, upsert
from trainops._predict.trainer.plugins.common import PORT, add_job_env, head, open_port, rank, reserved_env, variable

_RESERVED = {
    "DMLC_TRACKER_URI": "",
    "DMLC_TRACKER_PORT": "",
    "DMLC_TASK_ID": "",
    "DMLC_NUM_WORKER": "spec.trainer.numNodes",
}


def refusals(draft: Draft) -> Iterable[Fault]:
    return reserved_env(draft, _RESERVED)


def apply(draft: Draft) -> Iterable[Fault]:
    nodes = draft.take_node_count()
    if draft.has_trainer and (container := draft.trainer_container()) is not None:
        add_job_env(draft, container)  # before or after Trainer's own, as its controller happens to have started
        env = [
            variable("DMLC_TRACKER_URI", head(draft)),
            variable("DMLC_TRACKER_PORT", f"{PORT}"),
            rank("DMLC_TASK_ID"),
            variable("DMLC_NUM_WORKER", derive(f"{nodes * max(draft.gpus(), 1)}", nodes)),
        ]
        upsert(container, "env", draft.own(env))
        open_port(draft, container)
    return ()
