"""Whether Katib can follow a trial: find its pod, reach into its container, and see it end."""

from __future__ import annotations

import re
from collections.abc import Iterator

from trainops._documents.paths import Json, Path, dig, list_at, map_at
from trainops._k8s.pods import COMPLETION_INDEX
from trainops._predict.katib.fields import TEMPLATE, Complaint, text_at
from trainops._predict.katib.template import INLINE, SUCCESS
from trainops._predict.katib.webhook import collector_kind
from trainops._predict.model.workload import PodSet, Workload
from trainops._text import all_quoted, did_you_mean

JOB_NAME = "jobset.sigs.k8s.io/replicatedjob-name"
ROLE = "training.kubeflow.org/job-role"
_LABELS = (*TEMPLATE, "primaryPodLabels")
_REPORTED = SUCCESS | {"JAXJob": "Succeeded"}  # Katib has no default for a JAXJob
_PREDICTED = (JOB_NAME, ROLE, "training.kubeflow.org/replica-type")
_OF_CONTROLLERS = (
    "jobset.sigs.k8s.io/",
    "batch.kubernetes.io/",
    "training.kubeflow.org/",
    "katib.kubeflow.org/",
    "job-name",
)


def primary_pod_labels(body: Json) -> Json:
    """With Katib's defaults. None at all choose every pod."""
    kind = text_at(body, *INLINE, "kind")
    written = map_at(body, *_LABELS)
    if written or kind == "Job" or kind not in SUCCESS:
        return written
    if kind == "TrainJob":
        return {JOB_NAME: "node", COMPLETION_INDEX: "0"}
    return {ROLE: "master"}


def primary_pods(body: Json, trial: Workload) -> list[PodSet]:
    """Those that Katib reads metrics from."""
    return [pods for pods in trial.pod_sets if _is_chosen(primary_pod_labels(body), pods, trial)]


def collection_complaints(body: Json, trial: Workload) -> Iterator[Complaint]:
    yield from _success(body, trial.job.kind)
    if trial.inferred:
        return  # its controller may add labels and containers
    labels, primary = primary_pod_labels(body), primary_pods(body, trial)
    if trial.pod_sets and collector_kind(body) != "Push":
        yield from _labels(body, labels, primary, trial)
    yield from _container(text_at(body, *TEMPLATE, "primaryContainerName"), primary, trial)


def _success(body: Json, kind: str) -> Iterator[Complaint]:
    path = (*TEMPLATE, "successCondition")
    awaited = re.findall(r'type\s*==\s*"(Complete|Succeeded)"', text_at(body, *path))
    reported = _REPORTED.get(kind)
    if awaited and reported and reported not in awaited:
        message = f"a {kind} never reports `{awaited[0]}`, so no trial would end well"
        yield Complaint("unreachable-trial-condition", path, message, f"wait for `{reported}`", None)


def _own_labels(pods: PodSet, trial: Workload) -> Json:
    own = map_at(pods.template, "metadata", "labels")
    if trial.job.kind in ("TrainJob", "JobSet"):
        return {**own, JOB_NAME: pods.name}
    return own


def _is_chosen(labels: Json, pods: PodSet, trial: Workload) -> bool:
    """Labels that controllers add, and we do not predict, are taken to match."""
    own = _own_labels(pods, trial)
    known = (key for key in labels if key in _PREDICTED or not key.startswith(_OF_CONTROLLERS))
    return all(own.get(key) == labels[key] for key in known)


def _labels(body: Json, labels: Json, primary: list[PodSet], trial: Workload) -> Iterator[Complaint]:
    path: Path = _LABELS
    if not dig(body, *_LABELS):
        path = (*INLINE, "kind")  # which chose the default labels
    leader = _leader(trial)
    help = f"set `primaryPodLabels` to {_label_that_chooses(leader, trial)}"
    warning = Complaint("unmatched-primary-pod", path, "", help, outcome=None, severity="warning")
    if not primary:
        wanted = ", ".join(f"{key}: {value}" for key, value in labels.items())
        complaint = warning._replace(message=f"no pod of the trial has `{wanted}`, so no metrics would be collected")
        # A label of the user's own may yet come from a webhook, or from another release of an operator.
        if labels.keys() & set(_PREDICTED):
            complaint = complaint._replace(severity=None)
        yield complaint
    elif leader.name.lower() == "launcher" and leader.name not in _names(primary):
        yield warning._replace(message="metrics would be read from an MPI worker, which only waits")


def _leader(trial: Workload) -> PodSet:
    launchers = [pods for pods in trial.pod_sets if pods.name.lower() == "launcher"]
    trainers = [pods for pods in trial.pod_sets if pods.step == "trainer"]
    return (launchers or trainers or trial.pod_sets)[0]


def _label_that_chooses(pods: PodSet, trial: Workload) -> str:
    own = _own_labels(pods, trial)
    for key in _PREDICTED:
        if key in own:
            return f"`{{{key}: {own[key]}}}`"
    return "a label of the pod template"


def _names(pod_sets: list[PodSet]) -> set[str]:
    return {pods.name for pods in pod_sets}


def _container_names(pods: PodSet) -> list[str]:
    return [text_at(container, "name") for container in list_at(pods.spec, "containers")]


def _container(name: str, primary: list[PodSet], trial: Workload) -> Iterator[Complaint]:
    rule, path = "missing-primary-container", (*TEMPLATE, "primaryContainerName")
    lacking = [pods for pods in trial.pod_sets if name not in _container_names(pods)]
    certain = lacking
    if len(lacking) < len(trial.pod_sets):
        certain = [pods for pods in lacking if pods.name in _names(primary)]
    if certain and (choices := _container_names(certain[0])):
        message = f"the trial's pod has no container `{name}`, so Katib refuses it"
        yield Complaint(rule, path, message, did_you_mean(name, choices, f"use {all_quoted(choices)}"), "stuck")
    elif lacking:
        message = f"the pods of `{lacking[0].name}` have no container `{name}`, and Katib 0.19 refuses every such pod"
        yield Complaint(rule, path, message, f"give each pod of the trial a container `{name}`", None, "warning")
