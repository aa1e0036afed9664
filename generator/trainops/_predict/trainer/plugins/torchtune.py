"""torchtune: a torch job whose command is `tune run`, which Trainer completes with a recipe and a config."""

from __future__ import annotations

from collections.abc import Iterator

from trainops._documents.origins import derive
from trainops._documents.paths import list_at, map_at
from trainops._documents.resources import Fault
from trainops._predict.trainer.jobset_builder import JobSetBuilder, attributed
from trainops._predict.trainer.plugins.common import first_pod_address
from trainops._predict.trainer.ports import RENDEZVOUS_PORT
from trainops._predict.trainer.runtime import NODE, TRAINER_STEP
from trainops._text import comma_quoted

COMMAND = ["tune", "run"]
_RULE = "unsupported-torchtune-job"
_MULTI_NODE_MODEL = "llama3_3/70B"
_NO_QLORA = "qwen2_5/1.5B"
_SINGLE_DEVICE_QLORA = ("llama3_2/1B", "llama3_2/3B")
_RECIPE_FAMILIES = {"full": "full", "lora": "lora", "qlora": "lora"}
_QUANTIZE = "model.quantize_base"


def refusals(builder: JobSetBuilder) -> Iterator[Fault]:
    release = builder.release
    if _model(builder) not in release.tune_models:
        message = "`tune run` takes the model from the runtime's name, and this name gives none that Trainer knows"
        names = comma_quoted(map(_runtime_name, release.tune_models))
        yield builder.refusal(_RULE, message, f"use a runtime named like {names}", "runtimeRef", "name")
    if builder.nodes is None and release.torch_checks_need_processes:
        message = f"Trainer {release.version} crashes on a `tune run` job that has `numProcPerNode` and no `numNodes`"
        yield builder.refusal("missing-node-count", message, "set `numNodes` too", "trainer", "numProcPerNode")
    nodes = _checked_nodes(builder)
    if nodes > 1:
        yield from _multi_node_refusals(builder)
    elif nodes == 1 and _method(builder) == "qlora":
        yield from _qlora_refusals(builder)
    if release.tune_checks_arguments:
        yield from _path_refusals(builder)


def _checked_nodes(builder: JobSetBuilder) -> int:
    if builder.nodes is not None:
        return builder.nodes
    if builder.trainer_job and builder.release.tune_checks_runtime_nodes:
        return builder.trainer_job.count
    return 1


def _multi_node_refusals(builder: JobSetBuilder) -> Iterator[Fault]:
    model = _model(builder)
    if model != _MULTI_NODE_MODEL and model in builder.release.tune_models:
        message = f"Trainer tunes `{model}` on one node only"
        yield builder.refusal(_RULE, message, "set `numNodes: 1`", "trainer", "numNodes")
    elif _method(builder) != "full" and builder.release.tune_checks_arguments:
        message = "Trainer runs LoRA and QLoRA on one node only"
        yield builder.refusal(_RULE, message, "set `numNodes: 1`, or tune the full model", "trainer", "numNodes")


def _qlora_refusals(builder: JobSetBuilder) -> Iterator[Fault]:
    model = _model(builder)
    index = next(index for index, argument in enumerate(builder.args or ()) if _QUANTIZE in argument)
    path = ("trainer", "args", index)
    if model == _NO_QLORA:
        yield builder.refusal(_RULE, f"Trainer has no QLoRA recipe for `{model}`", "remove this argument", *path)
    elif model in _SINGLE_DEVICE_QLORA and not _has_one_device(builder, builder.processes):
        message = f"Trainer runs QLoRA of `{model}` on one device only"
        yield builder.refusal(_RULE, message, "ask for one GPU, or set `numProcPerNode: 1`", *path)


def _path_refusals(builder: JobSetBuilder) -> Iterator[Fault]:
    for index, argument in enumerate(builder.args or ()):
        if _key(argument) in builder.release.tune_paths:
            message = f"`{_key(argument)}` belongs to the runtime, and a job may not set it"
            remedy = "remove it, or set it in the runtime's command"
            yield builder.refusal(_RULE, message, remedy, "trainer", "args", index)


def command(builder: JobSetBuilder, nodes: int, processes: int | str) -> list[str]:
    words = list(builder.command or ())
    if nodes > 1 or _has_several_processes(builder, processes):
        endpoint = first_pod_address(builder, f":{RENDEZVOUS_PORT}")
        words.append(derive(f"--rdzv_endpoint={endpoint}", builder.name))
    recipe, variant = _recipe_and_variant(builder, nodes, processes)
    config = derive(f"{_model(builder)}_{variant}", builder.spec["runtimeRef"].get("name"))
    words += attributed([recipe, "--config", config], words[0])
    for job in builder.jobs:
        if job.step == TRAINER_STEP:
            runtime_command = list_at(job.container(NODE), "command")
            words += (word for word in runtime_command if _key(word) in builder.release.tune_paths)
    return words


def _recipe_and_variant(builder: JobSetBuilder, nodes: int, processes: int | str) -> tuple[str, str]:
    """The config is named after the model and the variant."""
    if nodes > 1:
        return "full_finetune_distributed", "full_multinode"
    if nodes < 1:
        return "full_finetune_distributed", "full"
    method = _method(builder)
    family = _RECIPE_FAMILIES[method]
    if _has_one_device(builder, processes):
        return f"{family}_finetune_single_device", f"{method}_single_device"
    return f"{family}_finetune_distributed", method


def _has_several_processes(builder: JobSetBuilder, processes: int | str) -> bool:
    if not builder.release.tune_counts_gpus:
        return processes != 1
    if isinstance(processes, str):
        return builder.gpus() > 1
    return processes > 1


def _has_one_device(builder: JobSetBuilder, processes: int | str | None) -> bool:
    return processes == 1 or (builder.release.tune_counts_gpus and builder.gpus() == 1)


def _model(builder: JobSetBuilder) -> str:
    """The runtime `torchtune-llama3.2-1b` is for the model `llama3_2/1B`."""
    match map_at(builder.spec, "runtimeRef").get("name", "").split("-"):
        case [_, family, size]:
            return f"{family.replace('.', '_')}/{size.upper()}"
    return ""


def _runtime_name(model: str) -> str:
    return f"torchtune-{model.replace('_', '.').replace('/', '-').lower()}"


def _key(argument: str) -> str:
    key, _, _ = argument.partition("=")
    return key


def _method(builder: JobSetBuilder) -> str:
    if builder.release.tune_adapters == "none":
        return "full"
    if _is_on(builder, _QUANTIZE) and not _is_on(builder, "model.use_dora"):
        return "qlora"
    if any("model.lora_attn_modules" in argument for argument in builder.args or ()):
        return "lora"
    return "full"


def _is_on(builder: JobSetBuilder, switch: str) -> bool:
    arguments = builder.args or ()
    if builder.release.tune_adapters == "by key":
        return any(switch in argument for argument in arguments)
    settings = (argument.partition("=") for argument in arguments)
    return any(switch in key and value.strip().lower() == "true" for key, _, value in settings)
