"""The fields of a compiled pipeline, as of kfp 2.18, and reading them as the backend does.

The file is protobuf's JSON: a field may be spelt in snake case, a number may be quoted, and null means absent.
"""

from __future__ import annotations

import re
from collections.abc import Callable
from functools import cache
from typing import Any

from trainops._documents.origins import derive
from trainops._documents.paths import Json, Path
from trainops._text import did_you_mean

NEWEST_SDK = (2, 18)

# `name:Type`, or a bare name for text. `[]` is a list and `{}` a map. Of the fields marked `|`, one at most is set.
_MESSAGES = {
    "Pipeline": "pipelineInfo:Info deploymentSpec:struct sdkVersion schemaVersion components:{}Component root:Component"
    " defaultPipelineRoot",
    "Info": "name displayName description",
    "Component": "inputDefinitions:Inputs outputDefinitions:Outputs |dag:Dag |executorLabel"
    " singlePlatformSpecs:[]Platform taskConfigPassthroughs:[]Passthrough",
    "Passthrough": "field:any applyToTask:bool",
    "Inputs": "artifacts:{}InputArtifact parameters:{}InputParameter",
    "InputArtifact": "artifactType:ArtifactType isArtifactList:bool isOptional:bool description",
    "InputParameter": "type:any parameterType:ParameterType defaultValue:any isOptional:bool description"
    " literals:[]any",
    "Outputs": "artifacts:{}OutputArtifact parameters:{}OutputParameter",
    "OutputArtifact": "artifactType:ArtifactType properties:{}Value customProperties:{}Value metadata:struct"
    " isArtifactList:bool description",
    "OutputParameter": "type:any parameterType:ParameterType description",
    "ArtifactType": "|schemaTitle |schemaUri |instanceSchema schemaVersion",
    "Value": "|constantValue:struct |runtimeParameter |constant:any",
    "Dag": "tasks:{}Task outputs:DagOutputs",
    "Task": "taskInfo:TaskInfo inputs:Arguments dependentTasks:[]text cachingOptions:Caching componentRef:Reference"
    " triggerPolicy:Trigger |artifactIterator:ArtifactLoop |parameterIterator:ParameterLoop retryPolicy:Retry"
    " iteratorPolicy:LoopPolicy",
    "TaskInfo": "name taskName",
    "Arguments": "parameters:{}ParameterArgument artifacts:{}ArtifactArgument",
    "ParameterArgument": "|taskOutputParameter:TaskParameter |runtimeValue:Value |componentInputParameter"
    " |taskFinalStatus:TaskStatus parameterExpressionSelector",
    "ArtifactArgument": "|taskOutputArtifact:TaskArtifact |componentInputArtifact",
    "TaskParameter": "producerTask outputParameterKey",
    "TaskArtifact": "producerTask outputArtifactKey",
    "TaskStatus": "producerTask",
    "Caching": "enableCache:bool cacheKey",
    "Reference": "name",
    "Trigger": "condition strategy:Strategy",
    "ArtifactLoop": "items:ArtifactItems itemInput",
    "ArtifactItems": "inputArtifact",
    "ParameterLoop": "items:ParameterItems itemInput",
    "ParameterItems": "|raw |inputParameter",
    "Retry": "maxRetryCount:number backoffDuration backoffFactor:number backoffMaxDuration policy:any",
    "LoopPolicy": "parallelismLimit:number",
    "DagOutputs": "artifacts:{}DagArtifact parameters:{}DagParameter",
    "DagArtifact": "artifactSelectors:[]ArtifactSelector",
    "ArtifactSelector": "producerSubtask outputArtifactKey",
    "DagParameter": "|valueFromParameter:ParameterSelector |valueFromOneof:ParameterSelectors",
    "ParameterSelector": "producerSubtask outputParameterKey",
    "ParameterSelectors": "parameterSelectors:[]ParameterSelector",
    # What `deploymentSpec` holds. It is read only when a run is made.
    "Deployment": "executors:{}Executor",
    "Executor": "|container:Container |importer:struct |resolver:struct |customJob:struct",
    "Container": "image command:[]text args:[]text lifecycle:struct resources:Resources env:[]Variable",
    "Variable": "name value",
    "Resources": "cpuLimit:number memoryLimit:number cpuRequest:number memoryRequest:number resourceCpuLimit"
    " resourceMemoryLimit resourceCpuRequest resourceMemoryRequest accelerator:Accelerator",
    "Accelerator": "type count:number resourceType resourceCount",
    # The second document.
    "Platforms": "platforms:{}Platform",
    "Platform": "deploymentSpec:PlatformDeployment platform config:struct pipelineConfig:PipelineConfig",
    "PlatformDeployment": "executors:{}struct",
    "PipelineConfig": "workspace:Workspace resourceTtl:number resourceTtlOnCompletion:number"
    " resourceTtlOnSuccess:number resourceTtlOnFailure:number activeDeadlineSeconds:number semaphoreKey mutexName",
    "Workspace": "size kubernetes:struct",
    # What it holds for one executor, likewise read only for a run.
    "Kubernetes": "secretAsVolume:[]struct secretAsEnv:[]struct configMapAsVolume:[]struct configMapAsEnv:[]struct"
    " pvcMount:[]Claim nodeSelector:NodeSelector podMetadata:PodMetadata imagePullSecret:[]struct imagePullPolicy"
    " activeDeadlineSeconds:number fieldPathAsEnv:[]struct tolerations:[]Toleration genericEphemeralVolume:[]struct"
    " nodeAffinity:[]struct podAffinity:[]struct enabledSharedMemory:struct emptyDirMounts:[]struct"
    " securityContext:struct initContainers:[]InitContainer podResourceClaims:[]struct",
    "Claim": "|taskOutputParameter:TaskParameter |constant |componentInputParameter mountPath subPath"
    " pvcNameParameter:ParameterArgument",
    "NodeSelector": "labels:{}text nodeSelectorJson:ParameterArgument",
    "PodMetadata": "labels:{}text annotations:{}text",
    "Toleration": "key operator value effect tolerationSeconds:number tolerationJson:ParameterArgument",
    "InitContainer": "name image command:[]text args:[]text env:[]Variable volumeMounts:[]struct restartPolicy"
    " resources:struct",
}
_ENUMS = {
    "ParameterType": "STRING NUMBER_INTEGER NUMBER_DOUBLE BOOLEAN LIST STRUCT TASK_FINAL_STATUS TASK_CONFIG"
    " PARAMETER_TYPE_ENUM_UNSPECIFIED",
    "Strategy": "ALL_UPSTREAM_TASKS_SUCCEEDED ALL_UPSTREAM_TASKS_COMPLETED TRIGGER_STRATEGY_UNSPECIFIED",
}
_SHAPES: dict[str, tuple[type, str]] = {
    "text": (str, "text"),
    "bool": (bool, "`true` or `false`"),
    "[]": (list, "a list"),
    "any": (object, ""),
}

Report = Callable[[Path, str, str, bool], None]  # path, message, help, whether the field is an unknown one


def decode(kind: str, value: Any, path: Path, report: Report) -> Any:
    """`value` with its fields in camel case, and without nulls or what was reported."""
    if problem := _misfit(kind, value):
        name = next((step for step in reversed(path) if isinstance(step, str)), "")
        choices = _ENUMS.get(kind, "").split()
        help = did_you_mean(f"{value}", choices, "correct it in the pipeline's source, and compile that again")
        report(path, f"{'an item of ' if isinstance(path[-1], int) else ''}`{name}` {problem}", help, False)
        return None
    if kind.startswith("[]"):
        return [decode(kind[2:], item, (*path, index), report) for index, item in enumerate(value)]
    if kind.startswith("{}"):
        return {key: decode(kind[2:], item, (*path, key), report) for key, item in value.items()}
    return _message(kind, value, path, report) if kind in _MESSAGES else value


def _misfit(kind: str, value: Any) -> str | None:
    if kind in _ENUMS:
        return None if isinstance(value, int) or value in _ENUMS[kind].split() else f"cannot be `{value}`"
    if kind == "number":
        return None if re.fullmatch(r"-?\d+(\.\d+)?(e[-+]?\d+)?", f"{value}") else "must be a number"
    wanted, words = _SHAPES.get(kind[:2] if kind.startswith("[]") else kind, (dict, "a map"))
    return None if isinstance(value, wanted) else f"must be {words}"


def _message(kind: str, value: Json, path: Path, report: Report) -> Json:
    fields, exclusive = _fields(kind)
    read = {}
    for key, item in value.items():
        name = key if key in fields else derive(re.sub("_([a-z])", lambda found: found[1].upper(), key), key)
        if name not in fields:
            report((*path, key), f"unknown field `{key}`", did_you_mean(key, fields, "remove it"), True)
        elif (item is not None or fields[name] == "any") and (
            (decoded := decode(fields[name], item, (*path, key), report)) is not None or item is None
        ):
            read[name] = decoded
    if len(rivals := [name for name in read if name in exclusive]) > 1:
        report((*path, rivals[1]), f"`{rivals[1]}` cannot stand beside `{rivals[0]}`", "keep one", False)
    return read


@cache
def _fields(kind: str) -> tuple[dict[str, str], set[str]]:
    entries = [entry.partition(":") for entry in _MESSAGES[kind].split()]
    fields = {name.lstrip("|"): shape or "text" for name, _, shape in entries}
    return fields, {name[1:] for name, _, _ in entries if name[0] == "|"}
