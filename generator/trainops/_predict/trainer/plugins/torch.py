"""PyTorch: the variables that torchrun reads."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from trainops._documents.origins import derive, key_in
from trainops._documents.paths import Json, list_at, map_at
from trainops._documents.resources import Fault
from trainops._predict.apiserver.encoding import whole
from trainops._predict.trainer.jobset_builder import JobSetBuilder, as_text, is_gpu, rounded_up, upsert
from trainops._predict.trainer.plugins import torchtune
from trainops._predict.trainer.plugins.common import (
    add_job_env,
    container_to_configure,
    first_pod_address,
    rank_variable,
    reserved_env_refusals,
    variable,
)
from trainops._predict.trainer.ports import RENDEZVOUS_PORT, open_rendezvous_port
from trainops._text import did_you_mean

_RESERVED = {
    "PET_NNODES": "spec.trainer.numNodes",
    "PET_NPROC_PER_NODE": "spec.trainer.numProcPerNode",
    "PET_NODE_RANK": None,
    "PET_MASTER_ADDR": None,
    "PET_MASTER_PORT": None,
}
_KEYWORDS = ("auto", "cpu", "gpu")


def refusals(builder: JobSetBuilder) -> Iterator[Fault]:
    for index, target in enumerate(list_at(builder.framework_policy, "envInjection", "targets")):
        yield from _injection_refusals(builder, index, target)
    if builder.processes is None and builder.release.torch_checks_need_processes:
        return
    if isinstance(builder.processes, str) and builder.processes not in _KEYWORDS:
        message = f"`numProcPerNode` must be a number, `auto`, `cpu` or `gpu`, and is the text `{builder.processes}`"
        remedy = "write one of those"
        if builder.processes.isdigit():
            remedy = "remove the quotes"
        yield builder.refusal("invalid-process-count", message, remedy, "trainer", "numProcPerNode")
    yield from reserved_env_refusals(builder, _RESERVED)
    if builder.command == torchtune.COMMAND:
        yield from torchtune.refusals(builder)


def _injection_refusals(builder: JobSetBuilder, index: int, target: Json) -> Iterator[Fault]:
    def refusal(message: str, remedy: str, *within: str | int) -> Fault:
        path = ("spec", "mlPolicy", "torch", "envInjection", "targets", index, *within)
        return Fault(message, remedy, builder.runtime.resource, path, "unknown-injection-target", "rejected")

    job_name = target.get("jobName", "")
    job = builder.job_named(job_name)
    if job is None:
        message = f"`envInjection` names the job `{job_name}`, which the runtime does not have"
        remedy = did_you_mean(job_name, [known.name for known in builder.jobs], "name one of its `replicatedJobs`")
        yield refusal(message, remedy, "jobName")
        return
    containers = job.container_names() + job.container_names("initContainers")
    for place, name in enumerate(target.get("containerNames", ())):
        if name not in containers:
            message = f"`envInjection` names the container `{name}`, which the job `{job_name}` does not have"
            remedy = did_you_mean(name, containers, "name one of its containers or init containers")
            yield refusal(message, remedy, "containerNames", place)


def apply(builder: JobSetBuilder) -> Iterable[Fault]:
    nodes = builder.take_node_count()
    processes = _processes(builder)
    layout = [
        variable("PET_NNODES", as_text(nodes)),
        variable("PET_NPROC_PER_NODE", as_text(processes)),
        rank_variable("PET_NODE_RANK"),
    ]
    master = [
        variable("PET_MASTER_ADDR", first_pod_address(builder)),
        variable("PET_MASTER_PORT", f"{RENDEZVOUS_PORT}"),
    ]
    container = container_to_configure(builder)
    if container is not None:
        add_job_env(builder, container)
        if builder.command == torchtune.COMMAND:  # it is told of the master on its command line
            upsert(container, "env", builder.from_framework(layout))
            builder.command = torchtune.command(builder, nodes, processes)
        else:
            upsert(container, "env", builder.from_framework(layout + master))
        open_rendezvous_port(builder, container)
    for injected in _injection_targets(builder):
        upsert(injected, "env", builder.from_framework(layout + master))
    return ()


def _injection_targets(builder: JobSetBuilder) -> Iterator[Json]:
    for target in list_at(builder.framework_policy, "envInjection", "targets"):
        job = builder.job_named(target.get("jobName", ""))
        if job is None:
            continue
        for name in target.get("containerNames", ()):
            if container := job.container(name) or job.container(name, "initContainers"):
                yield container


def _processes(builder: JobSetBuilder) -> int | str:
    asked = builder.processes
    if asked is None:
        asked = whole(builder.framework_policy.get("numProcPerNode", "auto"))
    if not builder.release.torch_reads_runtime_resources:
        return _processes_from_job_alone(asked, builder.trainer)
    if asked not in ("auto", "cpu"):
        return asked
    gpus = builder.gpus()
    if asked == "auto" and gpus:
        # Unless the job wrote `auto`, its GPUs are the reason for it.
        return derive(asked, gpus) if builder.processes is None else asked
    resources = builder.node_resources()
    requested = rounded_up(map_at(resources, "requests").get("cpu"))
    return max(requested or rounded_up(map_at(resources, "limits").get("cpu")), 1)


def _processes_from_job_alone(asked: int | str, trainer: Json) -> int | str:
    if "resourcesPerNode" not in trainer:
        return asked
    resources = trainer["resourcesPerNode"]
    for side in ("limits", "requests"):
        if side in resources and _goes_by_cpus(asked, resources[side]):
            return max(rounded_up(resources[side].get("cpu")), 1)
    if "requests" in resources and asked != "cpu":
        return asked
    # Without requests the answer is one process, whatever was asked for.
    return derive(1, key_in(trainer, "resourcesPerNode"))


def _goes_by_cpus(asked: int | str, amounts: Json) -> bool:
    if asked == "auto":
        return not any(map(is_gpu, amounts))
    return asked == "cpu" and "cpu" in amounts
