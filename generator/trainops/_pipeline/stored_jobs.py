"""TrainJobs in the form in which the cluster stores them.

Most of a TrainJob is immutable. If a file spells it otherwise than the cluster does, applying it again is refused,
and Argo CD stops syncing the whole Application. Two things respell a job:

- a mutating webhook that changes it makes its quantities canonical strings and adds `divisor`, but drops nothing;
- Kueue, which writes the whole job back when it admits it, also drops zero values, and is refused for that.

So a new job is written as both would leave it, and one that has a generated file already as it is stored.
"""

from __future__ import annotations

from collections.abc import Iterator

from trainops._documents.origins import key_in
from trainops._documents.paths import Json, dig, map_at, put, without
from trainops._documents.resources import Fault, Identity, Resource
from trainops._k8s.kinds import TRAIN_JOB
from trainops._output.manifests import generated_bytes, with_wave
from trainops._output.names import file_stem
from trainops._pipeline.normalize import edited
from trainops._pipeline.on_change import RESPELL_ANNOTATION
from trainops._pipeline.spelling import spelt_like
from trainops._pipeline.workspace import Workspace
from trainops._predict.apiserver.encoding import first_spelling, respelt
from trainops._predict.apiserver.go_types import trainer_type
from trainops._predict.dispatch import Find, update_faults
from trainops._predict.kueue.local_queues import QUEUE_LABEL, runs_kueue
from trainops._predict.kueue.releases import kueue_release
from trainops._predict.model.cluster_view import ClusterView
from trainops._predict.model.releases import release
from trainops._predict.trainer.clearings import Clearing, clearings
from trainops._project.model import Destination

_START_AFRESH = "give the TrainJob a new name; or, if it was never synced, delete its generated file"


class StoredForm:
    """How one cluster stores TrainJobs. Any other object passes through unchanged."""

    def __init__(self, view: ClusterView) -> None:
        self._view = view
        self._release = release(view.cluster.trainer)
        self._type = trainer_type("TrainJob", self._release.version).fields["spec"]
        self._parts = ("trainer", "initializer", self._release.patch_field)
        self._has_kueue = runs_kueue(view) and kueue_release(view.cluster).knows_trainjobs

    def on_cluster(self, job: Resource, respell: bool = True) -> Resource:
        """What the cluster holds, once this generated job has been applied."""
        if job.group_kind != TRAIN_JOB or not job.spec:
            return job

        def rewrite(body: Json) -> Json:
            spec = body["spec"]
            if respell and self._passes_a_webhook(spec):
                spec = respelt(self._type, spec)
            return self._with_spec(body, spec)

        return edited(job, rewrite)

    def as_served(self, job: Resource, respell: bool = True) -> Resource:
        """The same, for a job that may be older than the cluster's release, whose CRD prunes what it lacks."""
        if former := self._former_fields(job):
            job = edited(job, lambda body: body | {"spec": without(body["spec"], *former)})
        return self.on_cluster(job, respell)

    def update_faults(self, new: Resource, old: Resource, before: Find) -> list[Fault]:
        """What is wrong with applying `new` over the generated `old`. `before` finds the objects around `old`."""
        applied, stored = self.on_cluster(new), self.as_served(old)

        def faults_over(previous: Resource) -> list[Fault]:
            def find(identity: Identity) -> Resource | None:
                if identity == previous.identity:
                    return previous
                return before(identity)

            return update_faults(applied, self._view.target, find)

        faults = faults_over(stored)
        is_first_patch = self._passes_a_webhook(new.spec) and not self._passes_a_webhook(stored.spec)
        if not (faults and is_first_patch and new.group_kind == TRAIN_JOB):
            return faults
        # The webhook respells the job now. That is its cause only if nothing else is refused.
        others = faults_over(edited(stored, lambda body: body | {"spec": respelt(self._type, body["spec"])}))
        if any(fault.outcome == "rejected" for fault in others):
            return others
        return [_respelt_by_first_patch(fault) for fault in faults]

    def to_write(self, source: Resource, existing: Resource | None) -> Resource:
        """`existing` is the job's generated file, if it has one."""
        cleared = [
            clearing.path
            for clearing in clearings(self._view, source)
            if existing is None or dig(existing.body, *clearing.path)
        ]

        def rewrite(body: Json) -> Json:
            parts = self._own_parts(body["spec"])
            if existing is None:
                parts = first_spelling(self._type, parts)
            else:
                parts = spelt_like(self._type, parts, self._own_parts(existing.spec))
                if may_respell(source) and any(map(self._passes_a_webhook, (existing.spec, parts))):
                    parts = respelt(self._type, parts)
            others = without(body["spec"], *self._parts)
            written = self._with_spec(body, others | parts)
            for *above, field in cleared:
                holder = map_at(body, *above)
                written = put(written, (*above, key_in(holder, f"{field}")), holder[f"{field}"])
            return written

        return edited(source, rewrite)

    def faults(self, source: Resource, written: Resource) -> Iterator[Fault]:
        """What its author must know of the difference between a job's source and its file."""
        if "suspend" in source.spec and "suspend" not in written.spec:
            message = "Kueue sets `suspend` on a queued job, so it is left out of the generated file"
            path = ("spec", "suspend")
            yield Fault(message, "leave it out", source, path, "queued-job-sets-suspend", None, "warning", on_key=True)
        for clearing in clearings(self._view, source):
            if dig(written.body, *clearing.path) is None:
                yield _clears_too_late(source, clearing)
        for clearing in clearings(self._view, written):
            if dig(source.body, *clearing.path) is None:
                yield _still_clears(source, clearing)

    def _own_parts(self, spec: Json) -> Json:
        return {key: value for key, value in spec.items() if key in self._parts}

    def _passes_a_webhook(self, spec: Json) -> bool:
        """Kueue adds a patch to every job, queued or not. Trainer stamps a time on the patches that a job has."""
        return self._has_kueue or (self._release.rewrites_jobs and bool(spec.get(self._release.patch_field)))

    def _former_fields(self, job: Resource) -> list[str]:
        """Those that only other releases have."""
        kind = self._view.schemas.kind("trainer.kubeflow.org/v1alpha1", "TrainJob")
        if job.group_kind != TRAIN_JOB or kind is None or self._type.elsewhere is None:
            return []
        served = kind.root.child("spec")
        if served is None:
            return []
        return [key for key in job.spec if key not in served.fields and self._type.elsewhere(key)]

    def _with_spec(self, body: Json, spec: Json) -> Json:
        """Kueue owns `suspend`. With a value in Git, any later sync of the job would set it back."""
        is_queued = self._has_kueue and dig(body, "metadata", "labels", QUEUE_LABEL)
        if is_queued and isinstance(spec.get("suspend"), bool):
            spec = without(spec, "suspend")
        if spec == body["spec"]:
            return body
        return body | {"spec": spec}


def stored_form(view: ClusterView) -> StoredForm:
    return view.remember(StoredForm, lambda: StoredForm(view))


def may_respell(source: Resource) -> bool:
    return source.annotations.get(RESPELL_ANNOTATION) != "false"


def with_stored_jobs(
    workspace: Workspace, destination: Destination, view: ClusterView
) -> tuple[ClusterView, list[Fault]]:
    """The view of an overlay with its jobs as they will be applied, which is what every check must see."""
    form = StoredForm(view)
    resources = []
    faults: list[Fault] = []
    already_generated = set()
    for source in view.resources:
        if source.group_kind != TRAIN_JOB or not source.spec:
            resources.append(source)
            continue
        written = form.to_write(source, None)
        exists = _is_up_to_date(workspace, destination, written)
        if not exists:
            existing = workspace.stored.find(destination, source.identity)
            exists = existing is not None
            if existing:
                written = form.to_write(source, existing)
        if exists:
            already_generated.add(source.identity)
        resources.append(written)
        faults += form.faults(source, written)
    applied = ClusterView(view.cluster, view.overlay, resources, view.inventory)
    applied.already_generated = already_generated
    return applied, faults


def _is_up_to_date(workspace: Workspace, destination: Destination, job: Resource) -> bool:
    """Most jobs are, and comparing bytes spares parsing their files."""
    path = f"{workspace.folder(destination)}/{file_stem(job.identity)}.yaml"
    return workspace.stored.has(path) and workspace.stored.holds(path, generated_bytes(with_wave(job)))


def _clears_too_late(job: Resource, clearing: Clearing) -> Fault:
    message = f"the job was generated without this empty `{clearing.path[-1]}`, so it keeps the runtime's"
    return Fault(message, _START_AFRESH, job, clearing.path, "ignored-update", severity="warning", on_key=True)


def _still_clears(job: Resource, clearing: Clearing) -> Fault:
    message = f"the job was generated with an empty `{clearing.path[-1]}`, so it does not get the runtime's"
    return Fault(message, _START_AFRESH, job, ("spec", "trainer"), "ignored-update", severity="warning", on_key=True)


def _respelt_by_first_patch(fault: Fault) -> Fault:
    if fault.rule != "immutable-field":
        return fault
    cause = "with its first patch the job passes Trainer's webhook, which respells this value"
    return fault._replace(message=f"{fault.message}: {cause}", help="give the TrainJob a new name")
