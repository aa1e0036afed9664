"""PyTorch: the variables that torchrun reads."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from trainops._documents.origins import derive, key_in
from trainops._documents.paths import Json, list_at, map_at
from trainops._documents.resources import Fault
from trainops._predict.apiserver.encoding import whole
from trainops._predict.trainer.jobset_builder import JobSetBuilder, names_gpu, text, units, upsert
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


def refusals(builder: JobSetBuilder) -> Iterator[Fault]:
    yield from _unknown_injection_targets(builder)
    if builder.processes is None and builder.release.torch_checks_need_processes:
        return
    if isinstance(builder.processes, str) and builder.processes not in _KEYWORDS:
        message = f"`numProcPerNode` must be a number, `auto`, `cpu` or `gpu`, and is the text `{builder.processes}`"
        remedy = "remove the quotes" if builder.processes.isdigit() else "write one of those"
        yield builder.refusal("invalid-process-count", message, remedy, "trainer", "numProcPerNode")
    yield from reserved_env(builder, _RESERVED)
    if builder.command == _TUNE:
        from trainops._predict.trainer.plugins import torchtune

        yield from torchtune.refusals(builder)


def _unknown_injection_targets(builder: JobSetBuilder) -> Iterator[Fault]:
    for index, target in enumerate(list_at(builder.policy, "envInjection", "targets")):
        path = ("spec", "mlPolicy", "torch", "envInjection", "targets", index)
        job, rule = target.get("jobName", ""), "unknown-injection-target"
        step = builder.step(job)
        if step is None:
            message = f"`envInjection` names the job `{job}`, which the runtime does not have"
            remedy = did_you_mean(job, (each.name for each in builder.steps), "name one of its `replicatedJobs`")
            yield Fault(message, remedy, builder.runtime.resource, (*path, "jobName"), rule, "rejected")
            continue
        known = step.names() + step.names("initContainers")
        for place, name in enumerate(target.get("containerNames", ())):
            if name not in known:
                message = f"`envInjection` names the container `{name}`, which the job `{job}` does not have"
                remedy = did_you_mean(name, known, "name one of its containers or init containers")
                yield Fault(
                    message, remedy, builder.runtime.resource, (*path, "containerNames", place), rule, "rejected"
                )


def apply(builder: JobSetBuilder) -> Iterable[Fault]:
    nodes, processes = builder.take_node_count(), _processes(builder)
    sizes = [variable("PET_NNODES", text(nodes)), variable("PET_NPROC_PER_NODE", text(processes))]
    place = builder.own([*sizes, rank("PET_NODE_RANK")])
    master = builder.own([variable("PET_MASTER_ADDR", head(builder)), variable("PET_MASTER_PORT", f"{PORT}")])
    if builder.has_trainer and (container := builder.trainer_container()) is not None:
        add_job_env(builder, container)
        if builder.command == _TUNE:
            from trainops._predict.trainer.plugins import torchtune

            upsert(container, "env", place)
            builder.command = torchtune.command(builder, nodes, processes)
        else:
            upsert(container, "env", place + master)
        open_port(builder, container)
    for target in list_at(builder.policy, "envInjection", "targets"):
        step = builder.step(target.get("jobName", ""))
        for name in target.get("containerNames", ()):
            if step and (container := step.container(name) or step.container(name, "initContainers")):
                upsert(container, "env", place + master)
    return ()


def _processes(builder: JobSetBuilder) -> int | str:
    asked: int | str = (
        whole(builder.policy.get("numProcPerNode", "auto")) if builder.processes is None else builder.processes
    )
    if not builder.release.torch_reads_runtime_resources:
        return _processes_from_job_alone(asked, builder.trainer)
    if asked not in ("auto", "cpu"):
        return asked
    if asked == "auto" and (gpus := builder.gpus()):
        return derive(asked, gpus) if builder.processes is None else asked
    sizing = builder.sizing()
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
