"""torchtune: a torch job whose command is `tune run`, which Trainer completes with a recipe and a config."""

from __future__ import annotations

from collections.abc import Iterator

from trainops._documents.origins import derive
from trainops._documents.paths import list_at, map_at
from trainops._documents.resources import Fault
from trainops._predict.trainer.jobset_builder import NODE, JobSetBuilder, credited
from trainops._predict.trainer.plugins.common import PORT, head

_RULE = "unsupported-torchtune-job"
_MULTI_NODE_MODEL = "llama3_3/70B"
_NO_QLORA = "qwen2_5/1.5B"
_SINGLE_DEVICE_QLORA = ("llama3_2/1B", "llama3_2/3B")
_QUANTIZE = "model.quantize_base"


def refusals(builder: JobSetBuilder) -> Iterator[Fault]:
    release, model, method = builder.release, _model(builder), _method(builder)
    if model not in release.tune_models:
        message = "`tune run` takes the model from the runtime's name, and this name gives none that Trainer knows"
        names = ", ".join(
            f"`torchtune-{each.replace('_', '.').replace('/', '-').lower()}`" for each in release.tune_models
        )
        yield builder.refusal(_RULE, message, f"use a runtime named like {names}", "runtimeRef", "name")
    if builder.nodes is None and release.torch_checks_need_processes:
        message = f"Trainer {release.version} crashes on a `tune run` job that has `numProcPerNode` and no `numNodes`"
        yield builder.refusal("missing-node-count", message, "set `numNodes` too", "trainer", "numProcPerNode")
    nodes = 1 if builder.nodes is None else builder.nodes
    if nodes > 1 and model != _MULTI_NODE_MODEL and model in release.tune_models:
        message = f"Trainer tunes `{model}` on one node only"
        yield builder.refusal(_RULE, message, "set `numNodes: 1`", "trainer", "numNodes")
    elif nodes > 1 and method != "full" and release.tune_checks_arguments:
        message = "Trainer runs LoRA and QLoRA on one node only"
        yield builder.refusal(_RULE, message, "set `numNodes: 1`, or tune the full model", "trainer", "numNodes")
    if nodes == 1 and method == "qlora":
        at = ("trainer", "args", next(index for index, each in enumerate(builder.args or ()) if _QUANTIZE in each))
        if model == _NO_QLORA:
            yield builder.refusal(_RULE, f"Trainer has no QLoRA recipe for `{model}`", "remove this argument", *at)
        elif model in _SINGLE_DEVICE_QLORA and not _is_single_device(builder, nodes, builder.processes):
            message = f"Trainer runs QLoRA of `{model}` on one device only"
            yield builder.refusal(_RULE, message, "ask for one GPU, or set `numProcPerNode: 1`", *at)
    for index, argument in enumerate(builder.args or ()):
        if release.tune_checks_arguments and (key := argument.partition("=")[0]) in release.tune_paths:
            message = f"`{key}` belongs to the runtime, and a job may not set it"
            yield builder.refusal(
                _RULE, message, "remove it, or set it in the runtime's command", "trainer", "args", index
            )


def command(builder: JobSetBuilder, nodes: int, processes: int | str) -> list[str]:
    words = list(builder.command or ())
    if not builder.release.tune_counts_gpus:
        several = processes != 1
    else:
        several = (builder.gpus() if isinstance(processes, str) else processes) > 1
    if nodes > 1 or several:
        words.append(derive(f"--rdzv_endpoint={head(builder, f':{PORT}')}", builder.name))
    method = _method(builder) if nodes == 1 else "full"
    family = "full" if method == "full" else "lora"
    if _is_single_device(builder, nodes, processes):
        recipe, config = f"{family}_finetune_single_device", f"{method}_single_device"
    else:
        recipe, config = f"{family}_finetune_distributed", "full_multinode" if nodes > 1 else method
    config = derive(f"{_model(builder)}_{config}", builder.spec["runtimeRef"].get("name"))
    words += credited([recipe, "--config", config], words[0])
    for step in builder.steps:
        if step.ancestor == "trainer":
            own = list_at(step.container(NODE), "command")
            words += (word for word in own if word.partition("=")[0] in builder.release.tune_paths)
    return words


def _model(builder: JobSetBuilder) -> str:
    parts = map_at(builder.spec, "runtimeRef").get("name", "").split("-")
    return f"{parts[1].replace('.', '_')}/{parts[2].upper()}" if len(parts) == 3 else ""


def _is_single_device(builder: JobSetBuilder, nodes: int, processes: int | str | None) -> bool:
    return nodes == 1 and (processes == 1 or (builder.release.tune_counts_gpus and builder.gpus() == 1))


def _method(builder: JobSetBuilder) -> str:
    arguments, reading = builder.args or (), builder.release.tune_adapters
    if reading == "none":
        return "full"

    def is_on(switch: str) -> bool:
        if reading == "by key":
            return any(switch in argument for argument in arguments)
        settings = (argument.partition("=") for argument in arguments)
        return any(switch in key and value.strip().lower() == "true" for key, _, value in settings)

    if is_on(_QUANTIZE) and not is_on("model.use_dora"):
        return "qlora"
    return "lora" if any("model.lora_attn_modules" in argument for argument in arguments) else "full"
