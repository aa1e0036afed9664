"""Jobs with `on-change: keep`, whose generated files outlive an edit of their sources."""

from __future__ import annotations

import posixpath
from collections.abc import Iterator

from trainops._documents.parsed_files import Library
from trainops._documents.paths import dig, leaves
from trainops._documents.resources import Fault, Identity, Resource
from trainops._findings import Affected, Finding, InputError, Position
from trainops._output.committed import stored_bytes
from trainops._output.manifests import is_generated
from trainops._output.names import file_stem
from trainops._pipeline import on_change
from trainops._pipeline.base_revision import at_base, runtime_of
from trainops._pipeline.check import check_objects
from trainops._pipeline.collector import FindingCollector
from trainops._pipeline.stored_jobs import may_respell, stored_form
from trainops._pipeline.workspace import Workspace
from trainops._predict.model.cluster_view import ClusterView
from trainops._project.model import Destination


def as_written(workspace: Workspace, destination: Destination, collector: FindingCollector) -> list[Resource]:
    """The overlay's objects, with each job that must be kept as it was generated."""
    view = collector.view
    for current in view.resources:
        collector.add(current, on_change.annotation_faults(current))
    sources = [
        current
        for current in view.resources
        if on_change.mode(current, workspace.project.on_change) == "keep"
        and current.identity not in view.schema_invalid
    ]
    keeper = _Keeper(workspace, destination, collector)
    kept = [(source, keeper.keep(source)) for source in sources]
    for source, objects in kept:
        keeper.check_kept(source, objects)
        keeper.excuse_later_rules(source)
    return list(keeper.written.values())


class _Keeper:
    def __init__(self, workspace: Workspace, destination: Destination, collector: FindingCollector) -> None:
        self._workspace = workspace
        self._destination = destination
        self._collector = collector
        self._view = collector.view
        self._how_to_end = f"delete it from the cluster and its file from {workspace.project.output}/"
        self.written = {current.identity: current for current in self._view.resources}

    def keep(self, source: Resource) -> list[Resource]:
        """If the cluster would refuse the job's edit: its file's version, and the objects that stay for its sake."""
        generated = self._workspace.stored.find(self._destination, source.identity)
        if generated is None:
            self._collector.add(source, self._damage(source))
            return []
        form = stored_form(self._view)
        faults = form.update_faults(source, generated, at_base(self._workspace.stored, self._destination, self._view))
        refusal = next((fault for fault in faults if fault.outcome == "rejected"), None)
        if refusal is None:
            return []
        message = "the cluster would refuse this edit, so the job stays as it was generated before"
        help = f"to run it anew, {on_change.how_to_retry(source)}; or {self._how_to_end}"
        self._collector.add(source, [Fault(message, help, refusal.subject, refusal.path, "job-kept", None, "warning")])
        objects = [form.as_served(generated, respell=may_respell(source)), *self._orphans_named_by(generated)]
        self.written.update((kept.identity, kept) for kept in objects)
        return objects

    def check_kept(self, source: Resource, objects: list[Resource]) -> None:
        """A kept file is applied like any other, and anyone can edit it. Its findings stand at the job's source."""
        if not objects:
            return
        findings = self._collector.findings
        position = source.position(("metadata", "name")) or Position("")
        told = set(map(_cause, findings))
        for kept in objects:
            reviewed = self._reviewed(kept.identity)
            is_reviewed = reviewed is not None and reviewed.body == stored_form(self._view).on_cluster(kept).body
            errors = [error for error in self._errors_of(kept) if _cause(error) not in told]
            where = f"the {kept.kind} that is kept for this job"
            if kept.identity == source.identity:
                where = "the job's kept file"
            for error in errors:
                # A run that is under way cannot follow a policy that came later.
                is_excused = is_reviewed and not error.outcome
                error = error._replace(
                    message=f"in {where}, {error.message}",
                    help=f"undo the cause while the job is there; or {self._how_to_end}",
                    position=position,
                    severity="warning" if is_excused else "error",
                )
                findings.append(error)
            if not (is_reviewed or errors):
                self._collector.add(source, [_unreviewed(source, kept, reviewed is None)], binding=True)

    def excuse_later_rules(self, source: Resource) -> None:
        """A rule that the job broke already when it was reviewed came later, and a run cannot follow that."""
        findings = self._collector.findings
        place = Affected(*self._destination, source.namespace or None, source.title)
        if not any(_breaks_only_a_rule(finding) and finding.affected == (place,) for finding in findings):
            return
        reviewed = self._reviewed(source.identity)
        if reviewed is None:
            return
        # With the runtime of that time, so that what an edit of the runtime brings is not excused.
        wanted = runtime_of(reviewed)
        runtime = wanted and self._reviewed(wanted)
        old = set(map(_cause, self._errors_of(reviewed, runtime)))
        for index, finding in enumerate(findings):
            if _breaks_only_a_rule(finding) and _cause(finding) in old:
                help = f"the job has `on-change: keep` and runs on as it is. For its next run, {finding.help}"
                findings[index] = finding._replace(severity="warning", help=help)

    def _errors_of(self, subject: Resource, runtime: Resource | None = None) -> list[Finding]:
        """Of one object, among all the others as they are written, or with this `runtime` in its namesake's place."""
        now = self._view
        objects = self.written | {subject.identity: subject}
        if runtime:
            objects[runtime.identity] = runtime
        view = ClusterView(now.cluster, now.overlay, list(objects.values()), now.inventory)
        view.schema_invalid = set(now.schema_invalid)
        view.depends_on = now.depends_on
        collector = self._collector.of(view)
        check_objects([(collector, subject)])
        return [finding for finding in collector.findings if finding.severity == "error"]

    def _reviewed(self, identity: Identity) -> Resource | None:
        """Without a base, the work tree's files are trusted."""
        found = (self._workspace.base or self._workspace.stored).find(self._destination, identity)
        return found and stored_form(self._view).as_served(found)

    def _orphans_named_by(self, job: Resource) -> list[Resource]:
        """The ConfigMaps and Secrets that a kept job names and no source gives, as a generator has renamed them."""
        position = job.position()
        folder = posixpath.basename(posixpath.dirname(position.file)) if position else self._destination.overlay
        beside = self._workspace.stored.objects(Destination(self._destination.cluster, folder))
        named = [dig(job.spec, *path) for path in leaves(job.spec)]
        return [
            found
            for identity, found in beside.items()
            if identity.group_kind in (("", "ConfigMap"), ("", "Secret"))
            and identity.namespace == job.namespace
            and identity.name in named
            and identity not in self.written
            and identity not in self._view.inventory.owners
        ]

    def _damage(self, job: Resource) -> Iterator[Finding]:
        """Any other generated file that a merge has broken is written anew. This one may be a run's only record."""
        files = self._workspace.project.files
        path = f"{self._workspace.folder(self._destination)}/{file_stem(job.identity)}.yaml"
        try:
            if is_generated(stored_bytes(files, path) or b""):
                Library(files).load(path, "server")
        except InputError as error:
            help = f"restore this file, since the job has `on-change: keep`; or {self._how_to_end}"
            yield from (finding._replace(help=help) for finding in error.findings)


def _unreviewed(source: Resource, kept: Resource, is_new: bool) -> Fault:
    message = f"the generated file of {kept.kind} `{kept.name}` is neither what its sources give nor what the base has"
    if is_new:
        help = "delete that file and generate again: only what was merged can be kept"
    else:
        help = "restore that file from the base, and generate again"
    return Fault(message, help, source, ("metadata", "name"), "out-of-date")


def _breaks_only_a_rule(finding: Finding) -> bool:
    return finding.severity == "error" and not finding.outcome


def _cause(finding: Finding) -> tuple[str, str, tuple[Affected, ...]]:
    return finding.rule, finding.message, finding.affected
