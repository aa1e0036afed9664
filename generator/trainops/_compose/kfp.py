"""A compiled Kubeflow pipeline becomes a Pipeline, and a PipelineVersion that is named by its content."""

from __future__ import annotations

from typing import Any

from trainops._compose.log import refuse
from trainops._documents.origins import derive
from trainops._documents.paths import Json, map_at
from trainops._k8s.kinds import PIPELINES


def is_compiled_pipeline(documents: list[Any]) -> bool:
    return any(map(_is_pipeline, documents))


def _is_pipeline(document: Any) -> bool:
    keys = document.keys() if isinstance(document, dict) else set()
    return "kind" not in keys and ("pipelineInfo" in keys or {"root", "deploymentSpec"} <= keys)


def wrap_pipeline(documents: list[Any]) -> list[Json]:
    """The Pipeline and its PipelineVersion, whose name is yet to get its hash. Raises InputError."""
    pipeline = next(filter(_is_pipeline, documents))
    others = [each for each in documents if each is not pipeline]
    for stray in others[1:] or [each for each in others if _is_pipeline(each) or "kind" in map_at(each)]:
        message = "a compiled pipeline holds one pipeline and at most one `platforms` document"
        refuse("not-an-object", message, "compile it again, and keep other objects in their own files", stray)
    info = map_at(pipeline, "pipelineInfo")
    name = info.get("name")
    if not (name and isinstance(name, str)):
        refuse("not-an-object", "the pipeline has no `pipelineInfo.name`", "name it, and compile it again", pipeline)
    description = {"description": info["description"]} if info.get("description") else {}
    version = {"pipelineName": name, "pipelineSpec": pipeline, **({"platformSpec": others[0]} if others else {})}
    specs = {"Pipeline": {"displayName": info.get("displayName") or name}, "PipelineVersion": version}
    return [
        {
            "apiVersion": derive(f"{PIPELINES}/v2beta1", name),
            "kind": derive(kind, name),
            "metadata": {"name": name},
            "spec": spec | description,
        }
        for kind, spec in specs.items()
    ]
