"""The references between a pipeline's tasks, components and executors. The backend follows none until a run is made."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from graphlib import CycleError, TopologicalSorter
from typing import Any, NamedTuple

from trainops._documents.paths import Json, Path, dig, list_at, map_at
from trainops._text import did_you_mean, nearest

_RECOMPILE = "compile the pipeline again from its source"
_PLACEHOLDER = r"\{\{\$\.(input|output)s\.(parameters|artifacts)\['([^']+)'\]"
_FAMILIES = {
    "STRING": "text",
    "NUMBER_INTEGER": "a number",
    "NUMBER_DOUBLE": "a number",
    "BOOLEAN": "a boolean",
    "LIST": "a list",
    "STRUCT": "a map",
}
_OF_VALUES = (
    (str, "text"),
    (bool, "a boolean"),
    (int, "a number"),
    (float, "a number"),
    (list, "a list"),
    (dict, "a map"),
)


class Break(NamedTuple):
    rule: str
    path: Path  # below `pipelineSpec`
    message: str
    help: str


class Scope(NamedTuple):
    """A component, in its pipeline."""

    pipeline: Json
    component: Json

    @property
    def tasks(self) -> Json:
        return map_at(self.component, "dag", "tasks")

    def called_by(self, task: Json) -> Json | None:
        return map_at(self.pipeline, "components").get(dig(task, "componentRef", "name"))


def components(pipeline: Json) -> dict[Path, Json]:
    named: dict[Path, Json] = {("components", name): each for name, each in map_at(pipeline, "components").items()}
    return {("root",): pipeline["root"], **named}


def waits_for(task: Json) -> list[str]:
    """The tasks of its own DAG that must end first."""
    arguments = [each for group in map_at(task, "inputs").values() for each in group.values()]
    producers = (dig(source, "producerTask") for argument in arguments for source in argument.values())
    return list(dict.fromkeys([*list_at(task, "dependentTasks"), *filter(None, producers)]))


def graph_breaks(pipeline: Json) -> Iterator[Break]:
    """`pipeline` is decoded, and nothing was wrong with its structure."""
    for path, component in components(pipeline).items():
        scope = Scope(pipeline, component)
        yield from _implementation(scope, path)
        yield from _defaults(component, path)
        yield from _dag_outputs(scope, (*path, "dag", "outputs"))
        for name, task in scope.tasks.items():
            yield from _task(scope, task, (*path, "dag", "tasks", name))
        if cycle := _cycle({name: waits_for(task) for name, task in scope.tasks.items()}):
            message = f"tasks wait for each other: {_chain(cycle)}"
            yield Break(
                "pipeline-cycle", (*path, "dag", "tasks", cycle[0]), message, "remove one of these dependencies"
            )
    calls = {
        name: [dig(task, "componentRef", "name") for task in Scope(pipeline, each).tasks.values()]
        for name, each in map_at(pipeline, "components").items()
    }
    if cycle := _cycle(calls):
        message = f"components contain each other: {_chain(cycle)}"
        yield Break("pipeline-cycle", ("components", cycle[0]), message, "use a loop, since a pipeline cannot recurse")


def _cycle(edges: dict[str, list[str]]) -> list[str] | None:
    try:
        TopologicalSorter(edges).prepare()
    except CycleError as error:
        return list(reversed(error.args[1]))
    return None


def _chain(names: list[str]) -> str:
    return " -> ".join(f"`{name}`" for name in names)


def _dangling(path: Path, what: str, name: Any, choices: Iterable[str]) -> Iterator[Break]:
    if name not in choices:
        message = f"there is no {what} `{name}`" if name else f"no {what} is named"
        yield Break("dangling-pipeline-reference", path, message, did_you_mean(f"{name}", choices, _RECOMPILE))


def _implementation(scope: Scope, path: Path) -> Iterator[Break]:
    if "dag" not in scope.component:
        executors = map_at(scope.pipeline, "deploymentSpec", "executors")
        yield from _dangling((*path, "executorLabel"), "executor", scope.component.get("executorLabel"), executors)
        yield from _placeholders(scope, ("deploymentSpec", "executors", f"{scope.component.get('executorLabel')}"))


def _placeholders(scope: Scope, executor: Path) -> Iterator[Break]:
    """A word that is a whole program is passed over: it may only speak of a placeholder."""
    for field in ("command", "args"):
        for index, word in enumerate(list_at(scope.pipeline, *executor, "container", field)):
            for side, group, name in re.findall(_PLACEHOLDER, word) if "\n" not in word else ():
                declared = map_at(scope.component, f"{side}Definitions", group)
                yield from _dangling((*executor, "container", field, index), side, name, declared)


def _defaults(component: Json, path: Path) -> Iterator[Break]:
    for name, declared in map_at(component, "inputDefinitions", "parameters").items():
        where = (*path, "inputDefinitions", "parameters", name, "defaultValue")
        yield from _mismatch(where, name, declared, _family_of(declared.get("defaultValue")))


def _dag_outputs(scope: Scope, path: Path) -> Iterator[Break]:
    outputs = map_at(scope.component, "dag", "outputs")
    selectors: list[tuple[str, Path]] = []
    for name in map_at(outputs, "artifacts"):
        where: Path = ("artifacts", name, "artifactSelectors")
        selectors += (("artifacts", (*where, index)) for index in range(len(list_at(outputs, *where))))
    for name, output in map_at(outputs, "parameters").items():
        where = ("parameters", name, "valueFromOneof", "parameterSelectors")
        selectors += (("parameters", (*where, index)) for index in range(len(list_at(outputs, *where))))
        if "valueFromParameter" in output:
            selectors.append(("parameters", ("parameters", name, "valueFromParameter")))
    for group, where in selectors:
        yield from _output(scope, group, dig(outputs, *where), "producerSubtask", (*path, *where))


def _output(scope: Scope, group: str, source: Json, field: str, path: Path) -> Iterator[Break]:
    producer = source.get(field)
    yield from _dangling((*path, field), "task", producer, scope.tasks)
    if (component := scope.called_by(scope.tasks.get(producer or "", {}))) is not None:
        key = "outputParameterKey" if group == "parameters" else "outputArtifactKey"
        offered = map_at(component, "outputDefinitions", group)
        for missing in _dangling((*path, key), "output", source.get(key), offered):
            yield missing._replace(message=f"the task `{producer}` has no output `{source.get(key, '')}`")


def _task(scope: Scope, task: Json, path: Path) -> Iterator[Break]:
    known = map_at(scope.pipeline, "components")
    yield from _dangling((*path, "componentRef", "name"), "component", dig(task, "componentRef", "name"), known)
    for index, name in enumerate(list_at(task, "dependentTasks")):
        yield from _dangling((*path, "dependentTasks", index), "task", name, scope.tasks)
    item = dig(task, "parameterIterator", "itemInput") or dig(task, "artifactIterator", "itemInput")
    for group in ("parameters", "artifacts"):
        given, declared = map_at(task, "inputs", group), map_at(scope.called_by(task), "inputDefinitions", group)
        for name, argument in given.items():
            where = (*path, "inputs", group, name)
            yield from _argument(scope, group, argument, where)
            if group == "parameters" and name in declared and name != item:
                yield from _mismatch(where, name, declared[name], _family_passed(scope, argument))
        for name, wanted in declared.items():
            if name not in given and name != item and _is_required(wanted):
                near = nearest(name, given.keys() - declared.keys())
                help = f"write `{name}` for `{near}`" if near else f"pass it under `inputs.{group}`"
                yield Break("pipeline-input-mismatch", path, f"the task gives no value to the input `{name}`", help)


def _is_required(declared: Json) -> bool:
    supplied = f"{declared.get('parameterType')}".startswith("TASK_")  # by the backend
    return not (supplied or declared.get("isOptional") or "defaultValue" in declared)


def _argument(scope: Scope, group: str, argument: Json, path: Path) -> Iterator[Break]:
    for field, source in argument.items():
        if field in ("taskOutputParameter", "taskOutputArtifact"):
            yield from _output(scope, group, source, "producerTask", (*path, field))
        elif field == "taskFinalStatus":
            yield from _dangling((*path, field, "producerTask"), "task", source.get("producerTask"), scope.tasks)
        elif field in ("componentInputParameter", "componentInputArtifact"):
            yield from _dangling((*path, field), "input", source, map_at(scope.component, "inputDefinitions", group))


def _family_of(value: Any) -> str | None:
    if isinstance(value, str) and "{{" in value:
        return None  # a placeholder, which may stand for anything
    return next((family for kind, family in _OF_VALUES if isinstance(value, kind)), None)


def _family_passed(scope: Scope, argument: Json) -> str | None:
    """None if it cannot be known. Only a container's outputs are sure to be as declared: a loop's are collected."""
    if "parameterExpressionSelector" in argument:
        return None
    if source := argument.get("taskOutputParameter"):
        producer = scope.called_by(scope.tasks.get(source.get("producerTask"), {})) or {}
        declared = dig(producer, "outputDefinitions", "parameters", source.get("outputParameterKey"), "parameterType")
        return None if "dag" in producer else _FAMILIES.get(declared)
    if (name := argument.get("componentInputParameter")) and scope.component is scope.pipeline["root"]:
        return _FAMILIES.get(dig(scope.component, "inputDefinitions", "parameters", name, "parameterType"))
    return _family_of(dig(argument, "runtimeValue", "constant"))


def _mismatch(path: Path, name: str, declared: Json, given: str | None) -> Iterator[Break]:
    wanted = _FAMILIES.get(declared.get("parameterType", ""))
    if given and wanted not in (None, "text", given):  # anything can be passed as text
        help = f"pass {wanted}, or change the input's type"
        yield Break("pipeline-input-mismatch", path, f"the input `{name}` takes {wanted}, and gets {given}", help)
