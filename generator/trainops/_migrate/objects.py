"""Migrates one object, and checks the result by predicting it."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from trainops._documents.origins import plain, position_of
from trainops._documents.paths import Json, dig, map_at, put, spell, without
from trainops._documents.resources import Fault, Identity, Resource, resource
from trainops._findings import Affected, Finding, NotChecked, Position
from trainops._k8s.kinds import TRAIN_JOB, V1_JOBS
from trainops._k8s.versions import Version
from trainops._migrate import notes as noting
from trainops._migrate.differences import differences, shown
from trainops._migrate.jobs import convert_job
from trainops._migrate.notes import Conversion, Note
from trainops._migrate.releases import last_release_for, upgrade_job, upgrade_runtime
from trainops._migrate.reuse import misfits, on_runtime
from trainops._migrate.trials import trial_as_job, with_trial
from trainops._pipeline.normalize import settle
from trainops._predict.dispatch import predict
from trainops._predict.katib.template import INLINE, config_map_identity
from trainops._predict.model.workload import TargetCluster, Workload
from trainops._predict.trainer.predict import runtime_identity
from trainops._schema.catalog import schemas_for
from trainops._schema.check import check_object
from trainops._text import did_you_mean

RUNTIME_KINDS = ("TrainingRuntime", "ClusterTrainingRuntime")
_TRAINER = TRAIN_JOB[0]


class Options(NamedTuple):
    source: Version | None = None  # the release that Trainer manifests are written for; None: as their fields suggest
    runtime: str | None = None  # an existing runtime for v1 jobs
    accept_loss: bool = False


class Migrated(NamedTuple):
    bodies: list[Json] | None  # traced; None if the object stays as it is
    findings: list[Finding]
    not_checked: list[NotChecked]


class Migrator:
    """`target` finds what the cluster has; `resources` are all that is migrated together."""

    def __init__(self, target: TargetCluster, resources: Sequence[Resource], options: Options) -> None:
        self._target, self._options = target, options
        self._given = {each.identity: each for each in map(self._settled, resources)}
        self._used = {runtime_identity(job) for each in self._given.values() if (job := _train_job_in(each))}

    def migrate(self, original: Resource) -> Migrated:
        old = self._settled(original)
        kind = _job_in(old).group_kind
        if kind in V1_JOBS:
            return self._convert(original)
        if kind == TRAIN_JOB:
            return self._upgrade_job(original)
        if old.group == _TRAINER and old.kind in RUNTIME_KINDS:
            notes: list[Note] = []
            body = upgrade_runtime(original.trace(), self._target.trainer, old.identity in self._used, notes)
            return Migrated(None if body is original.trace() else [body], self._findings(original, notes), [])
        if old.kind == "Experiment" and (holder := config_map_identity(old.body)):
            return Migrated(
                None, [], [NotChecked(f"the trial of {old.title}", f"it is text in ConfigMap {holder.name}")]
            )
        return Migrated(None, [], [])

    def _convert(self, original: Resource) -> Migrated:
        old = self._settled(_resource(_without_nulls(original.trace())))
        before, errors = _judged(old, self._cluster())
        if errors or before is None:
            return Migrated(None, self._findings(original, errors), [])
        body = old.trace()
        if not original.namespace:
            body = {**body, "metadata": without(body["metadata"], "namespace")}
        tuned = old.kind == "Experiment"
        own = convert_job(trial_as_job(body) if tuned else body, self._target.trainer)

        def whole(converted: Conversion) -> Conversion:
            return with_trial(body, converted, before) if tuned else converted

        result = whole(own)
        bodies, notes = [result.runtime, result.job], result.notes
        if all(note.rule != noting.REFUSED for note in notes):
            after, errors = self._predicted(result.job, result.runtime)
            if after and not errors and self._options.runtime:
                shared = self._named_runtime(old.namespace)
                if isinstance(shared, Note):
                    return Migrated(None, self._findings(original, [shared]), [])
                bodies = [whole(own._replace(job=on_runtime(own, shared, self._target))).job]
                reused, errors = self._predicted(bodies[0], shared.trace())
                notes += misfits(after, reused, shared.name) if reused and not errors else ()
            elif self._cluster().find(taken := self._settled(_resource(result.runtime)).identity):
                message = f"there is a TrainingRuntime `{taken.name}` already"
                notes.append(noting.refusal(("metadata", "name"), message, "use it with --runtime, or rename the job"))
            notes += (each._replace(message=f"as a TrainJob, {each.message}") for each in errors)
        return Migrated(bodies, self._findings(original, notes), [])

    def _named_runtime(self, namespace: str) -> Resource | Note:
        name = self._options.runtime or ""
        for kind, where in zip(RUNTIME_KINDS, (namespace, ""), strict=True):
            if found := self._cluster().find(Identity(_TRAINER, kind, where, name)):
                return _resource(upgrade_runtime(found.trace(), self._target.trainer, True, []))
        names = [each.name for each in self._given if each.kind in RUNTIME_KINDS and each.namespace in (namespace, "")]
        help = did_you_mean(name, names, "name its file as well, or take it from the project with --cluster")
        return noting.refusal((), f"the runtime `{name}` is not among these files", help)

    def _upgrade_job(self, original: Resource) -> Migrated:
        trainer, traced, old = self._target.trainer, original.trace(), self._settled(original)
        job, path = _job_in(old), INLINE if old.kind == "Experiment" else ()
        wanted = runtime_identity(job)
        runtime = self._cluster().find(wanted) if wanted else None
        was = runtime.trace() if runtime else {}
        notes: list[Note] = []
        body = upgrade_job(map_at(traced, *path), trainer, was, notes)
        notes = [note.below(path) for note in notes]
        changed = body is not map_at(traced, *path)
        body = put(traced, path, body) if path else body
        implied = filter(None, (last_release_for(job.body), last_release_for(was)))
        source = self._options.source or min([trainer, *implied])
        skipped = []
        if (changed or source != trainer) and all(note.rule != noting.REFUSED for note in notes):
            before, anyway = self._predicted(traced, was, source)
            after, errors = self._predicted(body, upgrade_runtime(was, trainer, True, []))
            known = {each.rule for each in anyway}
            notes += (
                each._replace(message=f"on Trainer {trainer}, {each.message}")
                for each in errors
                if each.rule not in known
            )
            if before and after and before.pod_sets and after.pod_sets:
                changes = list(_changes(before, after, source, trainer))
                if not changes:  # so what looked like a loss is none
                    notes = [
                        n._replace(rule=noting.DROPS_SETTING) if n.rule == noting.CHANGES_RUN else n for n in notes
                    ]
                notes += changes
            elif not errors or anyway:
                why = f"it has errors on Trainer {source} too" if anyway else "its runtime is not among these files"
                skipped.append(NotChecked(f"whether the pods of {old.title} change", why))
        return Migrated([body] if changed else None, self._findings(original, notes), skipped)

    def _settled(self, each: Resource) -> Resource:
        return settle(each, self._target.schemas, "default")

    def _cluster(self, trainer: Version | None = None, beside: Resource | None = None) -> TargetCluster:
        target = self._target
        own = self._given | ({beside.identity: beside} if beside else {})
        if trainer and trainer != target.trainer:
            target = target._replace(trainer=trainer, schemas=schemas_for(target.kubernetes, trainer))
        return target._replace(find=lambda identity: own.get(identity) or self._target.find(identity))

    def _predicted(
        self, job: Json, runtime: Json, trainer: Version | None = None
    ) -> tuple[Workload | None, list[Note]]:
        beside = self._settled(_resource(runtime)) if runtime else None
        target = self._cluster(trainer, beside)
        if beside and (notes := _errors(check_object(target.schemas, beside))):
            return None, notes
        return _judged(self._settled(_resource(job)), target)

    def _findings(self, original: Resource, notes: list[Note]) -> list[Finding]:
        affected = (Affected(namespace=original.namespace or None, object=original.title),)
        findings = []
        for rule, path, message, help, source in notes:
            position = (source if isinstance(source, Position) else position_of(source)) or original.position(path)
            finding = Finding(rule, message, help, position or Position("<input>"), field=spell(path) or None)
            if rule == noting.CHANGES_RUN and not self._options.accept_loss:
                finding = finding._replace(help=f"{help} (or go on with --accept-loss)")
            elif rule in (noting.CHANGES_RUN, noting.DROPS_SETTING, noting.CHANGES_PODS):
                finding = finding._replace(severity="warning")
            findings.append(finding._replace(affected=affected))
        return findings


def _resource(traced: Json) -> Resource:
    return resource(plain(traced), lambda: traced)


def _job_in(each: Resource) -> Resource:
    """An Experiment's inline trial, in its namespace; or the object itself."""
    return _resource(trial_as_job(each.body)) if each.group_kind == ("kubeflow.org", "Experiment") else each


def _train_job_in(each: Resource) -> Resource | None:
    job = _job_in(each)
    return job if job.group_kind == TRAIN_JOB else None


def _without_nulls(value: Any) -> Any:
    """As `kubectl apply` drops them."""
    if isinstance(value, dict):
        return {key: _without_nulls(item) for key, item in value.items() if item is not None}
    return [_without_nulls(item) for item in value] if isinstance(value, list) else value


def _judged(subject: Resource, target: TargetCluster) -> tuple[Workload | None, list[Note]]:
    """The prediction, and what would keep it from running."""
    if notes := _errors(check_object(target.schemas, subject)):
        return None, notes
    predicted, workload = predict(subject, target)
    return workload, _errors([fault for fault in predicted if fault.outcome or not (workload and workload.pod_sets)])


def _errors(faults: list[Fault]) -> list[Note]:
    return [_as_note(fault) for fault in faults if fault.severity != "warning"]


def _as_note(fault: Fault) -> Note:
    return Note(fault.rule, (), fault.message, fault.help, fault.subject.position(fault.path, fault.on_key))


def _changes(before: Workload, after: Workload, source: Version, trainer: Version) -> Iterator[Note]:
    help = "check that the job still does what you want"
    earlier = {pods.name: pods for pods in before.pod_sets}
    for pods in after.pod_sets:
        if (old := earlier.get(pods.name)) is None:
            continue
        if old.size != pods.size:
            message = f"`{pods.name}` has {old.size} pods on Trainer {source}, and {pods.size} on {trainer}"
            yield Note(noting.CHANGES_PODS, (), message, help)
        for each in differences(old.template, pods.template):
            values = f"{shown(each.old, each.new)} on Trainer {source}, and {shown(each.new, each.old)} on {trainer}"
            side, path = (old, each.old_path) if each.new is None else (pods, each.new_path)
            place = dig(side.holder.trace(), *side.path, *path)
            yield Note(noting.CHANGES_PODS, (), f"`{each.name}` of `{pods.name}` is {values}", help, place)
