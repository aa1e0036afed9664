"""What a cluster makes of an Experiment: `parallelTrialCount` jobs at a time."""

from __future__ import annotations

from collections.abc import Callable, Iterator

from trainops._documents.paths import dig, map_at, spell
from trainops._documents.resources import Fault, Resource
from trainops._findings import NotChecked
from trainops._predict.katib import template
from trainops._predict.katib.fields import TEMPLATE, Complaint, entries, faults_of, parallel_trials, text_at
from trainops._predict.katib.metrics_collector import collection_complaints
from trainops._predict.katib.search import search_complaints
from trainops._predict.katib.webhook import update_complaints, webhook_complaints
from trainops._predict.model.workload import TargetCluster, Workload
from trainops._schema.check import check_object
from trainops._text import did_you_mean

PredictJob = Callable[[Resource, TargetCluster], Workload | None]

# The webhook decodes a batch Job, and no other kind of trial.
_UNDECODABLE = ("unknown-field", "wrong-type", "invalid-quantity")


def predict_experiment(
    owner: Resource, target: TargetCluster, previous: Resource | None, predict: PredictJob
) -> Workload:
    body = owner.body
    outline = list(template.outline_complaints(body))
    updates = update_complaints(body, previous.body) if previous else ()
    faults = faults_of(owner, [*webhook_complaints(body), *outline, *updates])
    trial = None if outline else find_trial(owner, target)
    if isinstance(trial, list):
        faults += trial
    if faults:
        return Workload(owner, owner, faults=tuple(faults))
    faults = faults_of(owner, search_complaints(body))
    if not isinstance(trial, Resource):
        return Workload(owner, owner, faults=tuple(faults))  # `missing-trial-template` speaks for an absent ConfigMap
    workload = _as_job(trial, target, predict)
    complaints = [*template.metadata_complaints(body, trial), *collection_complaints(body, workload)]
    return workload._replace(
        owner=owner,
        faults=(*faults, *faults_of(owner, complaints), *workload.faults),
        not_checked=(*workload.not_checked, *_other_values(owner)),
        copies=parallel_trials(body),
    )


def find_trial(owner: Resource, target: TargetCluster) -> Resource | list[Fault] | None:
    """One trial's job, or why the webhook refuses the template. None if that is in a ConfigMap that we lack."""
    source = template.Source(owner, template.INLINE)
    if wanted := template.config_map_identity(owner.body):
        holder, key = target.find(wanted), text_at(owner.body, *template.CONFIG_MAP, "templatePath")
        if holder is None:
            return None
        source = template.Source(holder, ("data", key))
        if source.content is None:
            help = did_you_mean(key, map_at(holder.body, "data"), "name one of its keys")
            path, message = (*template.CONFIG_MAP, "templatePath"), f"the ConfigMap `{wanted.name}` has no key `{key}`"
            return faults_of(owner, [Complaint("invalid-trial-template", path, message, help)])
    if faults := template.placeholder_faults(owner, source):
        return faults
    trial = template.trial_of(owner, source)
    return [trial] if isinstance(trial, Fault) else trial


def _as_job(trial: Resource, target: TargetCluster, predict: PredictJob) -> Workload:
    faults = check_object(target.schemas, trial)
    sound = target.can_predict(trial, faults)
    workload = (predict(trial, target) if sound else None) or Workload(trial, trial)
    if sound and workload.job is trial and not (workload.pod_sets or workload.faults or trial.kind == "TrainJob"):
        unknown = NotChecked(f"the pods of trials of kind {trial.kind}", "trainops cannot predict that kind")
        workload = workload._replace(not_checked=(*workload.not_checked, unknown))
    return workload._replace(faults=tuple(_in_a_trial(fault, trial) for fault in (*faults, *workload.faults)))


def _in_a_trial(fault: Fault, trial: Resource) -> Fault:
    """The Experiment is admitted whatever becomes of its trials."""
    if "name" in fault.rule and len(trial.name) > 33 and "characters" in fault.message:
        fault = fault._replace(help=f"{fault.help}; Katib adds {len(template.RANDOM_SUFFIX)} to the Experiment's name")
    if fault.outcome == "rejected" and not (trial.kind == "Job" and fault.rule in _UNDECODABLE):
        return fault._replace(outcome="stuck")
    return fault


def _other_values(owner: Resource) -> Iterator[NotChecked]:
    """A value matters to the cluster only outside of commands and variables."""
    searched = {text_at(each, "name"): each for _, each in entries(owner.body, "spec", "parameters")}
    declared = entries(owner.body, *TEMPLATE, "trialParameters")
    parameters = {text_at(each, "name"): searched.get(text_at(each, "reference")) for _, each in declared}
    for name, path in template.placeholders(dig(owner.body, *template.INLINE), ()):
        if (parameter := parameters.get(name)) and not {"command", "args", "env"} & set(path):
            why = f"it was checked as {template.sample_value(parameter)} only"
            yield NotChecked(f"other values of {spell(path[-2:])} in the trials of {owner.title}", why)
