"""Migrates one object, and checks the result by predicting it."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from trainops._documents.origins import plain, position_of
from trainops._documents.paths import Json, children, dig, map_at, put, spell, without
from trainops._documents.resources import Fault, Identity, Resource, resource
from trainops._findings import Affected, Finding, NotChecked, Position
from trainops._k8s.kinds import (
    CLUSTER_TRAINING_RUNTIME,
    EXPERIMENT,
    PADDLE_JOB,
    RUNTIMES,
    TRAIN_JOB,
    TRAINING_RUNTIME,
    V1_JOBS,
)
from trainops._k8s.versions import Version
from trainops._migrate.differences import differences, shown
from trainops._migrate.jobs import convert_job
from trainops._migrate.notes import (
    BREAKS_SDK,
    CHANGES_PODS,
    CHANGES_RUN,
    DROPS_SETTING,
    REFUSED,
    Conversion,
    Note,
    refusal,
)
from trainops._migrate.releases import last_release_for, upgrade_job, upgrade_runtime
from trainops._migrate.reuse import on_runtime, runtime_differences
from trainops._migrate.trials import trial_as_job, with_trial
from trainops._pipeline.normalize import normalize
from trainops._predict.dispatch import predict
from trainops._predict.katib.template import INLINE, config_map_identity
from trainops._predict.model.workload import PodSet, TargetCluster, Workload
from trainops._predict.trainer.predict import runtime_identity
from trainops._rules.trainer.sdk import sdk_faults
from trainops._schema.catalog import schemas_for
from trainops._schema.check import check_object
from trainops._text import did_you_mean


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
        self._target = target
        self._options = options
        self._given = {given.identity: given for given in map(self._normalized, resources)}
        jobs = map(_job_in, self._given.values())
        self._used_runtimes = {runtime_identity(job) for job in jobs if job.group_kind == TRAIN_JOB}

    def migrate(self, original: Resource) -> Migrated:
        old = self._normalized(original)
        kind = _job_in(old).group_kind
        if kind in V1_JOBS:
            return self._convert(original)
        if kind == TRAIN_JOB:
            return self._upgrade_job(original)
        if old.group_kind in RUNTIMES:
            return self._upgrade_runtime(original, has_jobs=old.identity in self._used_runtimes)
        if old.group_kind == EXPERIMENT:
            holder = config_map_identity(old.body)
            if holder:
                skipped = NotChecked(f"the trial of {old.title}", f"it is text in ConfigMap {holder.name}")
                return Migrated(None, [], [skipped])
        if kind == PADDLE_JOB:
            message = "Trainer has no PaddlePaddle policy, so nothing would set the `PADDLE_` variables"
            note = refusal(("kind",), message, "keep the PaddleJob, or write a runtime that sets them itself")
            return self._result(original, None, [note])
        why = "it stands inside another object; migrate it in a file of its own"
        inner = [NotChecked(f"the {name} in {old.title}", why) for name in _inner_v1_kinds(old.spec)]
        return Migrated(None, [], inner)

    def _convert(self, original: Resource) -> Migrated:
        old = self._normalized(_resource(_without_nulls(original.trace())))
        before, errors = _checked(old, self._cluster())
        if errors or before is None:
            return self._result(original, None, errors)
        body = old.trace()
        if not original.namespace:
            body = {**body, "metadata": without(body["metadata"], "namespace")}

        def in_place(converted: Conversion) -> Conversion:
            """A trial goes back into its Experiment."""
            if old.group_kind == EXPERIMENT:
                return with_trial(body, converted, before)
            return converted

        own = convert_job(_job_in(_resource(body)).trace(), self._target.trainer)
        job, runtime, notes = in_place(own)
        if _is_refused(notes):
            return self._result(original, None, notes)
        after, errors = self._predicted(job, runtime)
        if errors or after is None or not self._options.runtime:
            notes += [*self._name_clash(runtime), *_as_train_job(errors), *_sdk_notes(runtime)]
            return self._result(original, [runtime, job], notes)

        shared = self._named_runtime(old.namespace)
        if isinstance(shared, Note):
            return self._result(original, None, [shared])
        job = in_place(own._replace(job=on_runtime(own, shared, self._target))).job
        on_shared, errors = self._predicted(job, shared.trace())
        if on_shared and not errors:
            notes += runtime_differences(after, on_shared, shared.name)
        return self._result(original, [job], [*notes, *_as_train_job(errors)])

    def _name_clash(self, runtime: Json) -> Iterator[Note]:
        identity = self._normalized(_resource(runtime)).identity
        if self._cluster().find(identity):
            message = f"there is a TrainingRuntime `{identity.name}` already"
            yield refusal(("metadata", "name"), message, "use it with --runtime, or rename the job")

    def _named_runtime(self, namespace: str) -> Resource | Note:
        name = self._options.runtime or ""
        for identity in (Identity(*TRAINING_RUNTIME, namespace, name), Identity(*CLUSTER_TRAINING_RUNTIME, "", name)):
            found = self._cluster().find(identity)
            if found:
                return _resource(upgrade_runtime(found.trace(), self._target.trainer, True, []))
        visible = [given for given in self._given if given.namespace in (namespace, "")]
        names = [given.name for given in visible if given.group_kind in RUNTIMES]
        help = did_you_mean(name, names, "name its file as well, or take it from the project with --cluster")
        return refusal((), f"the runtime `{name}` is not among these files", help)

    def _upgrade_runtime(self, original: Resource, has_jobs: bool) -> Migrated:
        notes: list[Note] = []
        body = upgrade_runtime(original.trace(), self._target.trainer, has_jobs, notes)
        if body is original.trace():
            return self._result(original, None, notes)
        return self._result(original, [body], notes)

    def _upgrade_job(self, original: Resource) -> Migrated:
        trainer = self._target.trainer
        job = _job_in(self._normalized(original))
        runtime = self._runtime_of(job)
        path = INLINE if original.group_kind == EXPERIMENT else ()
        old_job = map_at(original.trace(), *path)
        notes: list[Note] = []
        body = upgrade_job(old_job, trainer, runtime, notes)
        notes = [note.below(path) for note in notes]
        changed = body is not old_job
        if path:
            body = put(original.trace(), path, body)
        implied = filter(None, (last_release_for(job.body), last_release_for(runtime)))
        source = self._options.source or min([trainer, *implied])
        skipped: list[NotChecked] = []
        if (changed or source != trainer) and not _is_refused(notes):
            notes, skipped = self._compare_releases(original, body, runtime, source, notes)
        return Migrated([body] if changed else None, self._findings(original, notes), skipped)

    def _runtime_of(self, job: Resource) -> Json:
        """Traced; empty if it is not to be found."""
        identity = runtime_identity(job)
        runtime = identity and self._cluster().find(identity)
        if not runtime:
            return {}
        return runtime.trace()

    def _compare_releases(
        self, original: Resource, upgraded: Json, runtime: Json, source: Version, notes: list[Note]
    ) -> tuple[list[Note], list[NotChecked]]:
        """Predicts the job on both releases. Gives `notes` with what that shows."""
        trainer = self._target.trainer
        before, old_errors = self._predicted(original.trace(), runtime, source)
        after, errors = self._predicted(upgraded, upgrade_runtime(runtime, trainer, True, []))
        known = {error.rule for error in old_errors}
        new_errors = [error for error in errors if error.rule not in known]
        notes = notes + [error._replace(message=f"on Trainer {trainer}, {error.message}") for error in new_errors]
        if before and after and before.pod_sets and after.pod_sets:
            changes = list(_changes(before, after, source, trainer))
            if changes:
                return notes + changes, []
            return [_without_loss(note) for note in notes], []
        what = f"whether the pods of {original.title} change"
        if old_errors:
            return notes, [NotChecked(what, f"it has errors on Trainer {source} too")]
        if errors:
            return notes, []
        return notes, [NotChecked(what, "its runtime is not among these files")]

    def _normalized(self, subject: Resource) -> Resource:
        return normalize(subject, self._target.schemas, "default")

    def _cluster(self, trainer: Version | None = None, beside: Resource | None = None) -> TargetCluster:
        """The target with the objects that are migrated, and perhaps one more, or on another release."""
        target = self._target
        own = self._given
        if beside:
            own = own | {beside.identity: beside}
        if trainer and trainer != target.trainer:
            target = target._replace(trainer=trainer, schemas=schemas_for(target.kubernetes, trainer))
        return target._replace(find=lambda identity: own.get(identity) or self._target.find(identity))

    def _predicted(
        self, job: Json, runtime: Json, trainer: Version | None = None
    ) -> tuple[Workload | None, list[Note]]:
        beside = self._normalized(_resource(runtime)) if runtime else None
        target = self._cluster(trainer, beside)
        errors = beside and _errors(check_object(target.schemas, beside))
        if errors:
            return None, errors
        return _checked(self._normalized(_resource(job)), target)

    def _result(self, original: Resource, bodies: list[Json] | None, notes: list[Note]) -> Migrated:
        return Migrated(bodies, self._findings(original, notes), [])

    def _findings(self, original: Resource, notes: list[Note]) -> list[Finding]:
        affected = (Affected(namespace=original.namespace or None, object=original.title),)
        findings = []
        for note in notes:
            position = _position(note, original)
            field = spell(note.path) or None
            finding = Finding(note.rule, note.message, note.help, position, field=field, affected=affected)
            if note.rule == CHANGES_RUN and not self._options.accept_loss:
                finding = finding._replace(help=f"{note.help} (or go on with --accept-loss)")
            elif note.rule in (CHANGES_RUN, DROPS_SETTING, CHANGES_PODS, BREAKS_SDK):
                finding = finding._replace(severity="warning")
            findings.append(finding)
        return findings


def _resource(traced: Json) -> Resource:
    return resource(plain(traced), lambda: traced)


def _job_in(subject: Resource) -> Resource:
    """An Experiment's inline trial, in its namespace; or the object itself."""
    if subject.group_kind == EXPERIMENT:
        return resource(trial_as_job(subject.body), lambda: trial_as_job(subject.trace()))
    return subject


def _inner_v1_kinds(value: Any) -> Iterator[str]:
    """The kinds of the v1 jobs that an object wraps, as an AppWrapper does."""
    if isinstance(value, dict) and resource(value, dict).group_kind in (*V1_JOBS, PADDLE_JOB):
        yield value["kind"]
        return
    for _, item in children(value):
        yield from _inner_v1_kinds(item)


def _position(note: Note, original: Resource) -> Position:
    if isinstance(note.source, Position):
        return note.source
    return position_of(note.source) or original.position(note.path) or Position("<input>")


def _is_refused(notes: list[Note]) -> bool:
    return any(note.rule == REFUSED for note in notes)


def _as_train_job(errors: list[Note]) -> list[Note]:
    return [error._replace(message=f"as a TrainJob, {error.message}") for error in errors]


def _sdk_notes(runtime: Json) -> Iterator[Note]:
    for fault in sdk_faults(_resource(runtime)):
        yield _as_note(fault)._replace(rule=BREAKS_SDK, message=f"in the new runtime, {fault.message}")


def _without_loss(note: Note) -> Note:
    """The pods are the same, so what looked like a loss is none."""
    if note.rule == CHANGES_RUN:
        return note._replace(rule=DROPS_SETTING)
    return note


def _without_nulls(value: Any) -> Any:
    """As `kubectl apply` drops them."""
    if isinstance(value, dict):
        return {key: _without_nulls(item) for key, item in value.items() if item is not None}
    if isinstance(value, list):
        return [_without_nulls(item) for item in value]
    return value


def _checked(subject: Resource, target: TargetCluster) -> tuple[Workload | None, list[Note]]:
    """The prediction, and what would keep it from running."""
    errors = _errors(check_object(target.schemas, subject))
    if errors:
        return None, errors
    predicted, workload, _ = predict(subject, target)
    if workload and workload.pod_sets:
        return workload, _errors(fault for fault in predicted if fault.outcome)
    return workload, _errors(predicted)


def _errors(faults: Iterable[Fault]) -> list[Note]:
    return [_as_note(fault) for fault in faults if fault.severity != "warning"]


def _as_note(fault: Fault) -> Note:
    return Note(fault.rule, (), fault.message, fault.help, fault.subject.position(fault.path, fault.on_key))


def _changes(before: Workload, after: Workload, source: Version, trainer: Version) -> Iterator[Note]:
    earlier = {pods.name: pods for pods in before.pod_sets}
    for pods in after.pod_sets:
        if pods.name in earlier:
            yield from _pod_changes(earlier[pods.name], pods, source, trainer)


def _pod_changes(old: PodSet, new: PodSet, source: Version, trainer: Version) -> Iterator[Note]:
    help = "check that the job still does what you want"
    if old.size != new.size:
        message = f"`{new.name}` has {old.size} pods on Trainer {source}, and {new.size} on {trainer}"
        yield Note(CHANGES_PODS, (), message, help)
    for difference in differences(old.template, new.template):
        before = shown(difference.old, difference.new)
        after = shown(difference.new, difference.old)
        message = f"`{difference.name}` of `{new.name}` is {before} on Trainer {source}, and {after} on {trainer}"
        if difference.new is None:
            place = dig(old.holder.trace(), *old.path, *difference.old_path)
        else:
            place = dig(new.holder.trace(), *new.path, *difference.new_path)
        yield Note(CHANGES_PODS, (), message, help, place)
