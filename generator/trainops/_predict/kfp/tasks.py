"""The pods of a run with default inputs, as far as image, GPU and placement checks need them."""

from __future__ import annotations

import re
from collections.abc import Iterator
from graphlib import TopologicalSorter
from typing import Any, NamedTuple

from trainops._documents.origins import derive, key_in
from trainops._documents.paths import Json, dig, list_at, map_at
from trainops._predict.kfp.graph import Scope, waits_for

MOST_TASKS = 2000  # components can nest so that a small file holds millions
_DEEPEST = 50
_INPUT = r"""\{\{\$\.inputs\.parameters\[['"](.+?)['"]\]\}\}"""
_AMOUNTS = (  # the field, its older numeric form with that form's unit, and where it goes
    ("resourceCpuLimit", "cpuLimit", "", "limits", "cpu"),
    ("resourceMemoryLimit", "memoryLimit", "G", "limits", "memory"),
    ("resourceCpuRequest", "cpuRequest", "", "requests", "cpu"),
    ("resourceMemoryRequest", "memoryRequest", "G", "requests", "memory"),
)


class Task(NamedTuple):
    """A task that runs a container."""

    name: str  # with those of the DAGs around it
    executor: str
    after: tuple[str, ...]
    inputs: Json  # the values that are known before the run


class Pod(NamedTuple):
    template: Json
    defaulted: bool  # some of it comes from inputs, which a run may change
    unknown: list[str]  # what only a run can tell


class TooManyTasks(Exception):
    pass


def tasks_of(pipeline: Json) -> list[Task]:
    """`pipeline` has no break in its graph. Raises TooManyTasks."""
    found: list[Task] = []
    visited = 0

    def visit(component: Json, names: tuple[str, ...], after: tuple[str, ...], given: Json) -> tuple[str, ...]:
        """Gives the tasks that end the component."""
        nonlocal visited
        visited += 1
        if visited > MOST_TASKS or len(names) > _DEEPEST:
            raise TooManyTasks
        declared = map_at(component, "inputDefinitions", "parameters")
        inputs = {name: each.get("defaultValue") for name, each in declared.items()} | given
        if "dag" not in component:
            image = dig(pipeline, "deploymentSpec", "executors", component["executorLabel"], "container", "image")
            if not image or image.startswith("argostub/"):  # the driver does this work itself
                return after
            found.append(Task("/".join(names) or "root", component["executorLabel"], after, inputs))
            return (found[-1].name,)
        scope = Scope(pipeline, component)
        needs = {name: waits_for(task) for name, task in scope.tasks.items()}
        ends: dict[str, tuple[str, ...]] = {}
        for name in TopologicalSorter(needs).static_order():
            task = scope.tasks[name]
            earlier = tuple(dict.fromkeys(end for need in needs[name] for end in ends[need])) or after
            ends[name] = visit(scope.called_by(task) or {}, (*names, name), earlier, _arguments(task, inputs))
        return tuple(dict.fromkeys(end for each in ends.values() for end in each)) or after

    visit(pipeline["root"], (), (), {})
    return found


def _arguments(task: Json, outer: Json) -> Json:
    values = {}
    for name, argument in map_at(task, "inputs", "parameters").items():
        value = outer.get(argument.get("componentInputParameter", ""), dig(argument, "runtimeValue", "constant"))
        values[name] = None if "parameterExpressionSelector" in argument else value
    return values


def pod_of(task: Task, pipeline: Json, kubernetes: Json) -> Pod | None:
    """`kubernetes` is what the platform document says of each executor. None if the image is unknown."""
    executors = pipeline["deploymentSpec"]["executors"]
    source, extras = executors[task.executor]["container"], map_at(kubernetes, task.executor)
    written = {"image": source["image"], **dict(_amounts(map_at(source, "resources")))}
    values = {what: _resolved(text, task.inputs) for what, text in written.items()}
    if not values["image"]:
        return None
    resources: Json = {}
    for *_, side, name in _AMOUNTS:
        if amount := values.get(f"{name} {side}"):
            resources.setdefault(side, {})[derive(name, amount)] = amount
    if values.get("accelerator type") and values.get("accelerator count"):
        resources.setdefault("limits", {})[values["accelerator type"]] = values["accelerator count"]
    env = [each for each in list_at(source, "env") if each.get("name") and "{{" not in each.get("value", "")]
    name = derive("main", key_in(executors, task.executor))
    container = {"name": name, "image": values["image"], "resources": resources, "env": env}
    if "imagePullPolicy" in extras:
        container["imagePullPolicy"] = extras["imagePullPolicy"]
    helpers = [
        {key: each[key] for key in ("name", "image") if key in each} for each in list_at(extras, "initContainers")
    ]
    spec = {"restartPolicy": "Never", "containers": [container], "initContainers": helpers, **_placement(extras)}
    unknown = [what for what, value in values.items() if value is None]
    return Pod({"spec": {key: value for key, value in spec.items() if value}}, values != written, unknown)


def _amounts(resources: Json) -> Iterator[tuple[str, str]]:
    for field, older, unit, side, name in _AMOUNTS:
        if resources.get(field):
            yield f"{name} {side}", resources[field]
        elif resources.get(older):
            yield f"{name} {side}", derive(_text(resources[older]) + unit, resources[older])
    accelerator = map_at(resources, "accelerator")
    for what, field, older in (("type", "resourceType", "type"), ("count", "resourceCount", "count")):
        if value := accelerator.get(field) or accelerator.get(older):
            yield f"accelerator {what}", derive(_text(value), value)


def _text(value: Any) -> str:
    return f"{int(value) if isinstance(value, float) and value.is_integer() else value}"


def _resolved(text: str, inputs: Json) -> str | None:
    if "{{" not in text:
        return text
    if (whole := re.fullmatch(_INPUT, text)) and isinstance(value := inputs.get(whole[1]), str) and "{{" not in value:
        return value  # so that a finding points at the default
    values = {name: _text(value) for name, value in inputs.items() if isinstance(value, str | int | float)}
    result = re.sub(_INPUT, lambda found: values.get(found[1], found[0]), text)
    return None if "{{" in result else derive(result, text)


def _placement(extras: Json) -> Json:
    labels = map_at(extras, "nodeSelector", "labels")
    tolerations = [
        # One that arrives as an input may tolerate anything.
        {"operator": "Exists"}
        if "tolerationJson" in each
        else {key: each[key] for key in ("key", "operator", "value", "effect") if key in each}
        for each in list_at(extras, "tolerations")
    ]
    return {"nodeSelector": {k: v for k, v in labels.items() if "{{" not in k + v}, "tolerations": tolerations}
