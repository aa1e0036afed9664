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
    keys = map_at(document).keys()
    return "kind" not in keys and ("pipelineInfo" in keys or {"root", "deploymentSpec"} <= keys)


def wrap_pipeline(documents: list[Any]) -> list[Json]:
    """The Pipeline and its PipelineVersion, whose name is yet to get its hash. Raises InputError."""
    pipeline = next(filter(_is_pipeline, documents))
    others = [document for document in documents if document is not pipeline]
    strays = others[1:] or [document for document in others if _is_pipeline(document) or "kind" in map_at(document)]
    if strays:
        message = "a compiled pipeline holds one pipeline and at most one `platforms` document"
        refuse("not-an-object", message, "compile it again, and keep other objects in their own files", strays[0])
    info = map_at(pipeline, "pipelineInfo")
    name = info.get("name")
    if not (name and isinstance(name, str)):
        refuse("not-an-object", "the pipeline has no `pipelineInfo.name`", "name it, and compile it again", pipeline)
    description = {}
    if info.get("description"):
        description["description"] = info["description"]
    version = {"pipelineName": name, "pipelineSpec": pipeline}
    if others:
        version["platformSpec"] = others[0]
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
