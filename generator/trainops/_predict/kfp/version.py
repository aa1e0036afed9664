"""What Kubeflow Pipelines makes of a PipelineVersion: when it is created, and when a run is made of it."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import cache
from typing import Any

from trainops._documents.paths import Json, Path, dig, list_at, map_at, put, without
from trainops._documents.resources import Fault, Resource, resource
from trainops._findings import NotChecked, Outcome
from trainops._k8s.quantities import parse_quantity
from trainops._predict.apiserver.validation.pods import pod_faults
from trainops._predict.kfp.graph import components, graph_breaks
from trainops._predict.kfp.messages import NEWEST_SDK, decode
from trainops._predict.kfp.tasks import MOST_TASKS, Pod, Task, TooManyTasks, pod_of, tasks_of
from trainops._predict.model.workload import PodSet, TargetCluster, Workload
from trainops._text import did_you_mean

_PIPELINE, _PLATFORM = ("spec", "pipelineSpec"), ("spec", "platformSpec")
_EXECUTORS = (*_PIPELINE, "deploymentSpec", "executors")
_EXTRAS = (*_PLATFORM, "platforms", "kubernetes", "deploymentSpec", "executors")
_DROPPED = "so the backend silently drops the platform document, with its mounts and secrets"
_JOB_IN_TEXT = (
    r"""kind['"]?\s*[:=]\s*\\?['"]?((?:Train|PyTorch|MPI|JAX|XGBoost|TF)Job|JobSet|Experiment)\b"""
    r"|\b(?:Trainer|Training|Katib)Client\("
)


def predict_version(owner: Resource, target: TargetCluster, previous: Resource | None) -> Workload:
    faults = list(_updates(owner, previous)) if previous else []
    read = resource(_decoded(owner, owner.body, faults), cache(lambda: _decoded(owner, owner.trace(), [])))
    faults += _header(read, faults)
    if any(fault.severity != "warning" and fault.rule == "invalid-pipeline" for fault in faults):
        return Workload(owner, owner, faults=tuple(faults))
    pipeline = map_at(read.body, *_PIPELINE)
    breaks = [Fault(b.message, b.help, read, (*_PIPELINE, *b.path), b.rule) for b in graph_breaks(pipeline)]
    workload = Workload(
        owner, owner, faults=(*faults, *breaks, *_executors(read)), not_checked=(*_embedded_jobs(read),)
    )
    try:
        return workload if breaks else _with_pods(workload, read, target)
    except TooManyTasks:
        skipped = NotChecked(f"the pods of {owner.title}", f"it has over {MOST_TASKS} tasks, or is nested too deeply")
        return workload._replace(not_checked=(*workload.not_checked, skipped))


def _updates(owner: Resource, previous: Resource) -> Iterator[Fault]:
    new, old = (without(each.spec, "displayName", "tags") for each in (owner, previous))
    for field in sorted({*new, *old}):
        if new.get(field) != old.get(field):
            message = f"`{field}` cannot change once the PipelineVersion exists"
            help = "give the version a new name, or list the compiled file itself, which is named by its content"
            yield Fault(message, help, owner, ("spec", field), "immutable-field", "rejected")
            return


def _decoded(owner: Resource, body: Json, faults: list[Fault]) -> Json:
    """The body with both documents as the backend reads them."""
    sdk = re.match(r"kfp-(\d{1,4})\.(\d{1,4})", f"{dig(body, *_PIPELINE, 'sdkVersion')}")
    newer = sdk is not None and (int(sdk[1]), int(sdk[2])) > NEWEST_SDK

    def read(kind: str, path: Path, rule: str, outcome: Outcome = None, consequence: str = "") -> Any:
        def report(where: Path, message: str, help: str, unknown: bool) -> None:
            fault = Fault(message + consequence, help, owner, where, rule, outcome, on_key=unknown)
            if unknown and newer:
                help = f"{help} (this kfp is newer than trainops knows, and may have the field)"
                fault = fault._replace(message=message, help=help, outcome=None, severity="warning")
            faults.append(fault)

        return decode(kind, dig(body, *path), path, report)

    body = put(body, _PIPELINE, read("Pipeline", _PIPELINE, "invalid-pipeline", "rejected"))
    if dig(body, *_EXECUTORS[:-1]) is not None:
        body = put(body, _EXECUTORS[:-1], read("Deployment", _EXECUTORS[:-1], "invalid-pipeline"))
    if dig(body, *_PLATFORM):
        before = len(faults)
        body = put(body, _PLATFORM, read("Platforms", _PLATFORM, "dropped-platform-spec", None, f", {_DROPPED}"))
        platforms = map_at(body, *_PLATFORM, "platforms")
        if len(faults) == before and "kubernetes" not in platforms:
            path = (*_PLATFORM, "platforms", *list(platforms)[:1])
            message, help = f"`platforms` has no `kubernetes`, {_DROPPED}", "put the settings under that key"
            faults.append(Fault(message, help, owner, path, "dropped-platform-spec", on_key=True))
        for name, extras in map_at(body, *_EXTRAS).items():
            if extras is not None:
                body = put(body, (*_EXTRAS, name), read("Kubernetes", (*_EXTRAS, name), "invalid-pipeline"))
    return map_at(body)


def _header(read: Resource, reported: list[Fault]) -> list[Fault]:
    """What a misspelling has already accounted for is not reported again as missing."""
    pipeline = map_at(read.body, *_PIPELINE)
    name = dig(pipeline, "pipelineInfo", "name")
    problems: list[tuple[Path, str, str]] = []
    if "root" not in pipeline:
        problems.append((("root",), "the pipeline has no `root`", "compile it with kfp 2"))
    if pipeline.get("schemaVersion") != "2.1.0":
        problems.append((("schemaVersion",), "`schemaVersion` must be `2.1.0`", "compile the pipeline with kfp 2"))
    if not re.fullmatch("[a-z0-9][a-z0-9-]{0,127}", name or ""):
        message = "`pipelineInfo.name` must have 1 to 128 lower-case letters, digits and `-`, and not start with `-`"
        problems.append((("pipelineInfo", "name"), message, "rename the pipeline in its source"))
    if any(fault.outcome == "rejected" and fault.rule == "invalid-pipeline" for fault in reported):
        problems = [each for each in problems if dig(pipeline, *each[0]) is not None]
    return [
        Fault(text, help, read, (*_PIPELINE, *path), "invalid-pipeline", "rejected") for path, text, help in problems
    ]


def _executors(read: Resource) -> Iterator[Fault]:
    executors = map_at(read.body, *_EXECUTORS)
    for name, executor in executors.items():
        if not executor or ("container" in executor and not executor["container"].get("image")):
            message = f"the executor `{name}` has no image"
            yield Fault(message, "set `container.image`", read, (*_EXECUTORS, name), "missing-image")
    tasks = {
        name for each in components(map_at(read.body, *_PIPELINE)).values() for name in map_at(each, "dag", "tasks")
    }
    for name, extras in map_at(read.body, *_EXTRAS).items():
        if name not in executors:
            message = f"there is no executor `{name}`, so its mounts, secrets and placement reach no pod"
            help = did_you_mean(name, executors, "remove the entry")
            yield Fault(message, help, read, (*_EXTRAS, name), "dropped-platform-spec", on_key=True)
        for index, mount in enumerate(list_at(extras, "pvcMount")):
            holder: Path = ("pvcNameParameter",) if "pvcNameParameter" in mount else ()
            where = (*holder, "taskOutputParameter", "producerTask")
            if (producer := dig(mount, *where)) and producer not in tasks:
                help = did_you_mean(producer, tasks, "name the task that creates the claim")
                path = (*_EXTRAS, name, "pvcMount", index, *where)
                yield Fault(f"there is no task `{producer}`", help, read, path, "dangling-pipeline-reference")


def _embedded_jobs(read: Resource) -> Iterator[NotChecked]:
    for name, executor in map_at(read.body, *_EXECUTORS).items():
        text = "\n".join(part for field in ("command", "args") for part in list_at(executor, "container", field))
        if found := re.search(_JOB_IN_TEXT, text):
            yield NotChecked(f"the {found[1] or 'job'} that {name} creates", "it is text in the component's source")


def _pods(body: Json) -> list[tuple[Task, Pod | None]]:
    pipeline = map_at(body, *_PIPELINE)
    return [(task, pod_of(task, pipeline, map_at(body, *_EXTRAS))) for task in tasks_of(pipeline)]


def _bad_amounts(holder: Resource, template: Path) -> Iterator[Fault]:
    path = (*template, "spec", "containers", 0, "resources")
    for side, amounts in map_at(holder.body, *path).items():
        for name, amount in amounts.items():
            if parse_quantity(amount) is None:
                help = "write it as Kubernetes does: `2`, `500m`, `16G` or `16Gi`"
                yield Fault(f"`{amount}` is not a quantity", help, holder, (*path, side, name), "invalid-quantity")


def _with_pods(workload: Workload, read: Resource, target: TargetCluster) -> Workload:
    def holding(pods: list[tuple[Task, Pod | None]], body: Json) -> Json:
        return {**without(body, "spec"), "tasks": {task.name: pod.template for task, pod in pods if pod}}

    pods = _pods(read.body)
    holder = resource(holding(pods, read.body), cache(lambda: holding(_pods(read.trace()), read.trace())))
    pod_sets, faults, skipped = [], [*workload.faults], [*workload.not_checked]
    for task, pod in pods:
        for what in pod.unknown if pod else ["pod"]:
            why = f"{'it' if pod else 'its image'} is known only when the pipeline runs"
            skipped.append(NotChecked(f"the {what} of {task.executor}", why))
        if pod is None:
            continue
        path = ("tasks", task.name)
        after = tuple(name for name in task.after if name in holder.body["tasks"])
        pod_sets.append(PodSet(task.name, 1, holder, path, pod.template, after=after))
        for fault in list(_bad_amounts(holder, path)) or pod_faults(holder, path, pod.template, target.kubernetes):
            if pod.defaulted:
                fault = fault._replace(message=f"with the default inputs, {fault.message}", severity="warning")
            faults.append(fault._replace(outcome=None))
    return workload._replace(pod_sets=tuple(pod_sets), faults=tuple(faults), not_checked=tuple(dict.fromkeys(skipped)))
