"""PyTorch: the variables that torchrun reads."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from trainops._documents.origins import derive, key_in
from trainops._documents.paths import Json, list_at, map_at
from trainops._documents.resources import Fault
from trainops._predict.apiserver.encoding import whole
from trainops._predict.trainer.jobset_builder import Draft, names_gpu, text, units, upsert
from trainops._predict.trainer.plugins.common import PORT, add_job_env, head, open_port, rank, reserved_env, variable
from trainops._text import did_you_mean

_RESERVED = {
    "PET_NNODES": "spec.trainer.numNodes",
    "PET_NPROC_PER_NODE": "spec.trainer.numProcPerNode",
    "PET_NODE_RANK": "",
    "PET_MASTER_ADDR": "",
    "PET_MASTER_PORT": "",
}
_KEYWORDS = ("auto", "cpu", "gpu")
_TUNE = ["tune", "run"]


def refusals(draft: Draft) -> Iterator[Fault]:
    yield from _unknown_injection_targets(draft)
    if draft.processes is None and draft.release.torch_checks_need_processes:
        return
    if isinstance(draft.processes, str) and draft.processes not in _KEYWORDS:
        message = f"`numProcPerNode` must be a number, `auto`, `cpu` or `gpu`, and is the text `{draft.processes}`"
        remedy = "remove the quotes" if draft.processes.isdigit() else "write one of those"
        yield draft.refusal("invalid-process-count", message, remedy, "trainer", "numProcPerNode")
    yield from reserved_env(draft, _RESERVED)
    if draft.command == _TUNE:
        from trainops._predict.trainer.plugins import torchtune

        yield from torchtune.refusals(draft)


def _unknown_injection_targets(draft: Draft) -> Iterator[Fault]:
    for index, target in enumerate(list_at(draft.policy, "envInjection", "targets")):
        path = ("spec", "mlPolicy", "torch", "envInjection", "targets", index)
        job, rule = target.get("jobName", ""), "unknown-injection-target"
        step = draft.step(job)
        if step is None:
            message = f"`envInjection` names the job `{job}`, which the runtime does not have"
            remedy = did_you_mean(job, (each.name for each in draft.steps), "name one of its `replicatedJobs`")
            yield Fault(message, remedy, draft.runtime.resource, (*path, "jobName"), rule, "rejected")
            continue
        known = step.names() + step.names("initContainers")
        for place, name in enumerate(target.get("containerNames", ())):
            if name not in known:
                message = f"`envInjection` names the container `{name}`, which the job `{job}` does not have"
                remedy = did_you_mean(name, known, "name one of its containers or init containers")
                yield Fault(message, remedy, draft.runtime.resource, (*path, "containerNames", place), rule, "rejected")


def apply(draft: Draft) -> Iterable[Fault]:
    nodes, processes = draft.take_node_count(), _processes(draft)
    sizes = [variable("PET_NNODES", text(nodes)), variable("PET_NPROC_PER_NODE", text(processes))]
    place = draft.own([*sizes, rank("PET_NODE_RANK")])
    master = draft.own([variable("PET_MASTER_ADDR", head(draft)), variable("PET_MASTER_PORT", f"{PORT}")])
    if draft.has_trainer and (container := draft.trainer_container()) is not None:
        add_job_env(draft, container)
        if draft.command == _TUNE:
            from trainops._predict.trainer.plugins import torchtune

            upsert(container, "env", place)
            draft.command = torchtune.command(draft, nodes, processes)
        else:
            upsert(container, "env", place + master)
        open_port(draft, container)
    for target in list_at(draft.policy, "envInjection", "targets"):
        step = draft.step(target.get("jobName", ""))
        for name in target.get("containerNames", ()):
            if step and (container := step.container(name) or step.container(name, "initContainers")):
                upsert(container, "env", place + master)
    return ()


def _processes(draft: Draft) -> int | str:
    asked: int | str = whole(draft.policy.get("numProcPerNode", "auto")) if draft.processes is None else draft.processes
    if not draft.release.torch_reads_runtime_resources:
        return _processes_from_job_alone(asked, draft.trainer)
    if asked not in ("auto", "cpu"):
        return asked
    if asked == "auto" and (gpus := draft.gpus()):
        return derive(asked, gpus) if draft.processes is None else asked
    sizing = draft.sizing()
    return max(units(map_at(sizing, "requests").get("cpu")) or units(map_at(sizing, "limits").get("cpu")), 1)


def _processes_from_job_alone(asked: int | str, trainer: Json) -> int | str:
    if "resourcesPerNode" not in trainer:
        return asked
    resources = trainer["resourcesPerNode"]
    for amounts in (resources[side] for side in ("limits", "requests") if side in resources):
        if (asked == "auto" and not any(map(names_gpu, amounts))) or (asked == "cpu" and "cpu" in amounts):
            return max(units(amounts.get("cpu")), 1)
    # Without requests the answer is one process, whatever was asked for.
    return asked if "requests" in resources and asked != "cpu" else derive(1, key_in(trainer, "resourcesPerNode"))
