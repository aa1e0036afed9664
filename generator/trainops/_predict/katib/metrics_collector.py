"""Whether Katib can follow a trial: find its pod, reach into its container, and see it end."""

from __future__ import annotations

import re
from collections.abc import Iterator

from trainops._documents.paths import Json, dig, list_at, map_at
from trainops._predict.katib.fields import TEMPLATE, Complaint, one_of, text_at
from trainops._predict.katib.template import INLINE, SUCCESS
from trainops._predict.katib.webhook import collector_kind
from trainops._predict.model.workload import PodSet, Workload
from trainops._text import did_you_mean

JOB_NAME = "jobset.sigs.k8s.io/replicatedjob-name"
POD_INDEX = "batch.kubernetes.io/job-completion-index"
ROLE = "training.kubeflow.org/job-role"
_LABELS = (*TEMPLATE, "primaryPodLabels")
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
    if (written := map_at(body, *_LABELS)) or kind in ("Job", "") or kind not in SUCCESS:
        return written
    return {JOB_NAME: "node", POD_INDEX: "0"} if kind == "TrainJob" else {ROLE: "master"}


def primary_pods(body: Json, trial: Workload) -> list[PodSet]:
    """Those that Katib reads metrics from."""
    return [pods for pods in trial.pod_sets if _is_chosen(primary_pod_labels(body), pods, trial)]


def collection_complaints(body: Json, trial: Workload) -> Iterator[Complaint]:
    yield from _success(body, trial.job.kind)
    labels, primary = primary_pod_labels(body), primary_pods(body, trial)
    if trial.pod_sets and collector_kind(body) != "Push":
        yield from _labels(body, labels, primary, trial)
    yield from _container(text_at(body, *TEMPLATE, "primaryContainerName"), primary, trial)


def _success(body: Json, kind: str) -> Iterator[Complaint]:
    path = (*TEMPLATE, "successCondition")
    awaited = re.findall(r'type\s*==\s*"(Complete|Succeeded)"', text_at(body, *path))
    reported = "Succeeded" if kind == "JAXJob" else SUCCESS.get(kind)
    if awaited and reported and reported not in awaited:
        message = f"a {kind} never reports `{awaited[0]}`, so no trial would end well"
        yield Complaint("unreachable-trial-condition", path, message, f"wait for `{reported}`", None)


def _own_labels(pods: PodSet, trial: Workload) -> Json:
    own = map_at(pods.template, "metadata", "labels")
    return {**own, JOB_NAME: pods.name} if trial.job.kind in ("TrainJob", "JobSet") else own


def _is_chosen(labels: Json, pods: PodSet, trial: Workload) -> bool:
    """Labels that controllers add, and we do not predict, are taken to match."""
    own = _own_labels(pods, trial)
    known = (key for key in labels if key in _PREDICTED or not key.startswith(_OF_CONTROLLERS))
    return all(own.get(key) == labels[key] for key in known)


def _labels(body: Json, labels: Json, primary: list[PodSet], trial: Workload) -> Iterator[Complaint]:
    rule, path = "unmatched-primary-pod", _LABELS if dig(body, *_LABELS) else (*INLINE, "kind")
    launchers = [pods for pods in trial.pod_sets if pods.name.lower() == "launcher"]
    leader = (launchers or [pods for pods in trial.pod_sets if pods.step == "trainer"] or trial.pod_sets)[0]
    own = _own_labels(leader, trial)
    better = next((f"`{{{key}: {own[key]}}}`" for key in _PREDICTED if key in own), "a label of the pod template")
    help = f"set `primaryPodLabels` to {better}"
    if not primary:
        wanted = ", ".join(f"{key}: {value}" for key, value in labels.items())
        message = f"no pod of the trial has `{wanted}`, so no metrics would be collected"
        # A label of the user's own may yet come from a webhook, or from another release of an operator.
        yield Complaint(rule, path, message, help, None, None if labels.keys() & set(_PREDICTED) else "warning")
    elif launchers and not any(pods is leader for pods in primary):
        yield Complaint(rule, path, "metrics would be read from an MPI worker, which only waits", help, None, "warning")


def _container(name: str, primary: list[PodSet], trial: Workload) -> Iterator[Complaint]:
    rule, path = "missing-primary-container", (*TEMPLATE, "primaryContainerName")
    names = {pods.name: [text_at(each, "name") for each in list_at(pods.spec, "containers")] for pods in trial.pod_sets}
    lacking = [pods for pods in trial.pod_sets if name not in names[pods.name]]
    certain = [pods for pods in lacking if len(lacking) == len(names) or any(pods is each for each in primary)]
    if certain and names[certain[0].name]:
        choices = names[certain[0].name]
        message = f"the trial's pod has no container `{name}`, so Katib refuses it"
        yield Complaint(rule, path, message, did_you_mean(name, choices, f"use {one_of(choices)}"), "stuck")
    elif lacking:
        message = f"the pods of `{lacking[0].name}` have no container `{name}`, and Katib 0.19 refuses every such pod"
        yield Complaint(rule, path, message, f"give each pod of the trial a container `{name}`", None, "warning")
