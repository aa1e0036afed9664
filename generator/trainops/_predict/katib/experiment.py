"""What a cluster makes of an Experiment: `parallelTrialCount` jobs at a time."""

from __future__ import annotations

from collections.abc import Callable, Iterator

from trainops._documents.paths import dig, map_at, spell
from trainops._documents.resources import Fault, Resource
from trainops._findings import NotChecked
from trainops._k8s.kinds import JOB, TRAIN_JOB
from trainops._predict.katib import batch_job, template
from trainops._predict.katib.fields import TEMPLATE, Complaint, faults_of, named, parallel_trials, text_at
from trainops._predict.katib.metrics_collector import collection_complaints
from trainops._predict.katib.search import search_complaints
from trainops._predict.katib.webhook import update_complaints, webhook_complaints
from trainops._predict.model.workload import TargetCluster, Workload
from trainops._schema.check import check_object
from trainops._text import did_you_mean

PredictJob = Callable[[Resource, TargetCluster], Workload | None]


def predict_experiment(
    owner: Resource, target: TargetCluster, previous: Resource | None, predict_job: PredictJob
) -> Workload:
    outline = list(template.outline_complaints(owner.body))
    complaints = [*webhook_complaints(owner.body), *outline]
    if previous:
        complaints += update_complaints(owner.body, previous.body)
    faults = faults_of(owner, complaints)
    source = None
    if not outline:
        source = _find_source(owner, target)
    trial = None
    if source:
        trial, refusals = _read_trial(owner, source)
        faults += refusals
    if faults:
        return Workload(owner, owner, faults=tuple(faults))

    faults = faults_of(owner, search_complaints(owner.body))
    if source is None or trial is None:
        return Workload(owner, owner, faults=tuple(faults))  # `missing-trial-template` speaks for an absent ConfigMap
    workload = _predict_trial(owner, source, trial, target, predict_job)
    faults += faults_of(owner, template.metadata_complaints(owner.body, trial))
    faults += faults_of(owner, collection_complaints(owner.body, workload))
    return workload._replace(
        owner=owner,
        faults=(*faults, *workload.faults),
        not_checked=(*workload.not_checked, *_other_values(owner)),
        copies=parallel_trials(owner.body),
    )


def _find_source(owner: Resource, target: TargetCluster) -> template.Source | None:
    """None if the template is in a ConfigMap that we lack."""
    wanted = template.config_map_identity(owner.body)
    if wanted is None:
        return template.Source(owner, template.INLINE)
    config_map = target.find(wanted)
    if config_map is None:
        return None
    return template.Source(config_map, ("data", text_at(owner.body, *template.CONFIG_MAP, "templatePath")))


def _read_trial(owner: Resource, source: template.Source) -> tuple[Resource | None, list[Fault]]:
    """One trial's job, or else why the webhook refuses the template."""
    if source.holder is not owner and source.content is None:
        key = f"{source.path[-1]}"
        message = f"the ConfigMap `{source.holder.name}` has no key `{key}`"
        help = did_you_mean(key, map_at(source.holder.body, "data"), "name one of its keys")
        complaint = Complaint("invalid-trial-template", (*template.CONFIG_MAP, "templatePath"), message, help)
        return None, faults_of(owner, [complaint])
    if faults := template.placeholder_faults(owner, source):
        return None, faults
    trial = template.trial_of(owner, source)
    if isinstance(trial, Fault):
        return None, [trial]
    return trial, []


def _predict_trial(
    owner: Resource, source: template.Source, trial: Resource, target: TargetCluster, predict_job: PredictJob
) -> Workload:
    schema_faults = check_object(target.schemas, trial)
    workload = Workload(trial, trial)
    refusals: list[Fault] = []
    if target.can_predict(trial, schema_faults):
        workload = predict_job(trial, target) or workload
        if not (workload.pod_sets or workload.faults or workload.job is not trial or trial.group_kind == TRAIN_JOB):
            unknown = NotChecked(f"the pods of trials of kind {trial.kind}", "trainops cannot predict that kind")
            workload = workload._replace(not_checked=(*workload.not_checked, unknown))
        if trial.group_kind == JOB:
            refusals = _job_refusals(owner, source, target)
    faults = [_in_a_trial(fault, trial) for fault in (*schema_faults, *workload.faults)]
    return workload._replace(faults=(*refusals, *faults))


def _job_refusals(owner: Resource, source: template.Source, target: TargetCluster) -> list[Fault]:
    job = template.trial_of(owner, source, stand_in="test-value")
    if isinstance(job, Fault):
        return [job]
    return list(batch_job.decoding_faults(job, target.schemas))


def _in_a_trial(fault: Fault, trial: Resource) -> Fault:
    """The Experiment is admitted whatever becomes of its trials, unless the webhook cannot decode them."""
    if fault.rule in ("name-too-long", "invalid-name") and fault.path == ("metadata", "name"):
        fault = fault._replace(help=f"{fault.help}; Katib adds {len(template.RANDOM_SUFFIX)} to the Experiment's name")
    is_undecodable = trial.group_kind == JOB and fault.rule in batch_job.UNDECODABLE
    if fault.outcome == "rejected" and not is_undecodable:
        return fault._replace(outcome="stuck")
    return fault


def _other_values(owner: Resource) -> Iterator[NotChecked]:
    """A value matters to the cluster only outside of commands and variables."""
    searched = named(owner.body, "spec", "parameters")
    declared = named(owner.body, *TEMPLATE, "trialParameters")
    for name, path in template.placeholders(dig(owner.body, *template.INLINE), ()):
        parameter = searched.get(text_at(declared, name, "reference"))
        if parameter and not {"command", "args", "env"} & set(path):
            why = f"it was checked as {template.sample_value(parameter)} only"
            yield NotChecked(f"other values of {spell(path[-2:])} in the trials of {owner.title}", why)
