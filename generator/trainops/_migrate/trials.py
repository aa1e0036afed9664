"""An Experiment whose trial is a v1 job. Katib follows a TrainJob by other conditions, container and labels."""

from __future__ import annotations

import re

from trainops._documents.paths import Json, dig, list_at, map_at, put, without
from trainops._k8s.pods import COMPLETION_INDEX
from trainops._migrate.notes import Conversion, Note, filled, loss, picked, refusal
from trainops._migrate.variables import texts
from trainops._predict.katib.fields import TEMPLATE
from trainops._predict.katib.metrics_collector import JOB_NAME, primary_pods
from trainops._predict.katib.template import INLINE
from trainops._predict.model.workload import Workload
from trainops._predict.training_operator.roles import Job, read_job

_CONDITION = 'status.conditions.#(type=="{}")#|#(status=="True")#'
_V1_CONDITIONS = {"Complete": "Succeeded", "Failed": "Failed"}  # by the TrainJob's


def trial_as_job(experiment: Json) -> Json:
    """The trial, named as the Experiment is, so that its runtime will be too."""
    trial = map_at(experiment, *INLINE)
    placed = picked(map_at(experiment, "metadata"), "name", "generateName", "namespace")
    return {**trial, "metadata": {**map_at(trial, "metadata"), **placed}}


def with_trial(experiment: Json, converted: Conversion, before: Workload) -> Conversion:
    """The Experiment around the converted trial. `before` is its prediction as it was."""
    notes = [note.below(INLINE) for note in converted.notes]
    if not converted.job:
        return converted._replace(notes=notes)
    for _, text in texts(converted.runtime):
        found = re.search(r"\$\{trialParameters\..+?\}", text)
        if found:
            message = f"`{found[0]}` would land in the runtime, where Katib replaces nothing"
            help = "pass it through the training container's `args` or `env`"
            notes.append(refusal(INLINE, message, help)._replace(source=text))
    job = read_job(trial_as_job(experiment))
    template = map_at(experiment, *TEMPLATE)
    metadata = without(converted.job["metadata"], "name", "generateName", "namespace")
    changes = {
        "primaryContainerName": _container(job, template["primaryContainerName"]),
        "primaryPodLabels": _labels(experiment, job, before, notes),
        "successCondition": _condition(template, "successCondition", "Complete", notes),
        "failureCondition": _condition(template, "failureCondition", "Failed", notes),
        "trialSpec": filled({**converted.job, "metadata": metadata}),
    }
    for index, entry in enumerate(list_at(template, "trialParameters")):
        if dig(entry, "reference") in ("${trialSpec.Kind}", "${trialSpec.APIVersion}"):
            path = (*TEMPLATE, "trialParameters", index, "reference")
            notes.append(loss(path, "this now gives the TrainJob's value", "check what the script does with it"))
    added = {key: value for key, value in changes.items() if key not in template}
    return Conversion(put(experiment, TEMPLATE, {**added, **template, **changes}), converted.runtime, notes)


def _container(job: Job, name: str) -> str:
    if any(role.container["name"] == name for role in job.roles.values()):
        return "node"
    return name


def _labels(experiment: Json, job: Job, before: Workload, notes: list[Note]) -> Json:
    chosen = [pods.name for pods in primary_pods(experiment, before)]
    leader = next(name for name in ("Launcher", "Master", "Worker") if name in job.roles)
    if chosen and chosen != [leader]:
        first = "launcher" if leader == "Launcher" else "first rank"
        message = f"metrics came from {' and '.join(chosen)}, and will come from the {first}"
        notes.append(loss((*TEMPLATE, "primaryPodLabels"), message, "make sure that it prints them"))
    if leader == "Launcher":
        return {JOB_NAME: "launcher"}
    return {JOB_NAME: "node", COMPLETION_INDEX: "0"}


def _condition(template: Json, field: str, reported: str, notes: list[Note]) -> str:
    usual = _CONDITION.format(_V1_CONDITIONS[reported])
    if "".join((template.get(field) or usual).split()) != usual:
        message = f"this condition reads a v1 job's status, so it becomes the TrainJob's `{reported}`"
        notes.append(loss((*TEMPLATE, field), message, "remove it, or write it anew afterwards"))
    return _CONDITION.format(reported)
