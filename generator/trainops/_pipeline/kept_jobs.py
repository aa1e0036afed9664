"""Jobs with `on-change: keep`, whose generated files outlive an edit of their sources."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

from trainops._documents.parsed_files import Library
from trainops._documents.paths import dig, leaves
from trainops._documents.resources import Fault, Identity, Resource
from trainops._findings import Finding, InputError, Position
from trainops._output.committed import stored_bytes
from trainops._output.manifests import is_generated
from trainops._output.names import file_stem
from trainops._pipeline import on_change
from trainops._pipeline.check import check_objects
from trainops._pipeline.collector import FindingCollector
from trainops._pipeline.workspace import Workspace
from trainops._predict.dispatch import Find, update_faults
from trainops._predict.model.cluster_view import ClusterView
from trainops._project.model import Destination


def as_written(workspace: Workspace, destination: Destination, collector: FindingCollector) -> list[Resource]:
    """The overlay's objects, with each job that must be kept as it is stored."""
    view = collector.view
    written = {each.identity: each for each in view.resources}
    kept: list[Resource] = []
    for current in view.resources:
        collector.add(current, on_change.annotation_faults(current))
        if on_change.mode(current, workspace.project.on_change) != "keep" or current.identity in view.schema_invalid:
            continue
        stored = workspace.stored.objects(destination)
        if current.identity not in stored:
            collector.add(current, _damage(workspace, destination, current))
        faults = update_faults(current, view.target, _generated_before(workspace, destination, view))
        if refusal := next((fault for fault in faults if fault.outcome == "rejected"), None):
            message = "the cluster would refuse this edit, so the job stays as it was generated before"
            help = f"to run it anew, rename it; or {_how_to_end(workspace)}"
            collector.add(
                current, [Fault(message, help, refusal.subject, refusal.path, "job-kept", severity="warning")]
            )
            kept.append(job := stored[current.identity])
            written[job.identity] = job
            for each in _named_by(job, stored):
                written.setdefault(each.identity, each)
    if kept:
        _judge_kept(workspace, destination, collector, kept, list(written.values()))
    return list(written.values())


def _how_to_end(workspace: Workspace) -> str:
    return f"delete it from the cluster and its file from {workspace.project.output}/"


def _damage(workspace: Workspace, destination: Destination, job: Resource) -> Iterator[Finding]:
    """Any other generated file that a merge has broken is written anew. This one may be the only record of a run."""
    path, files = f"{workspace.folder(destination)}/{file_stem(job.identity)}.yaml", workspace.project.files
    try:
        if is_generated(stored_bytes(files, path) or b""):
            Library(files).load(path, "server")
    except InputError as error:
        help = f"restore this file, since the job has `on-change: keep`; or {_how_to_end(workspace)}"
        yield from (finding._replace(help=help) for finding in error.findings)


def _judge_kept(
    workspace: Workspace,
    destination: Destination,
    collector: FindingCollector,
    kept: list[Resource],
    written: list[Resource],
) -> None:
    """A kept file is applied like any other, and anyone can edit it. Its findings stand at the job's source."""
    now = collector.view
    view = ClusterView(now.cluster, now.overlay, written, now.inventory)
    view.schema_invalid, view.depends_on = set(now.schema_invalid), now.depends_on
    told = {(each.rule, each.message, each.affected) for each in collector.findings}
    for job in kept:
        again = collector.of(view)
        check_objects([(again, job)])
        reviewed = workspace.base.find(destination, job.identity) if workspace.base else job
        is_reviewed = reviewed is not None and reviewed.body == job.body
        source = workspace.composed(destination).objects[job.identity].position(("metadata", "name")) or Position("")
        for finding in again.findings:
            if finding.severity == "error" and (finding.rule, finding.message, finding.affected) not in told:
                collector.findings.append(
                    finding._replace(
                        message=f"in the job's kept file, {finding.message}",
                        help=f"undo the cause while the job is there; or {_how_to_end(workspace)}",
                        position=source,
                        # A run that is under way cannot follow a policy that came later.
                        severity="warning" if is_reviewed and not finding.outcome else "error",
                    )
                )


def _generated_before(workspace: Workspace, destination: Destination, view: ClusterView) -> Find:
    """Finds an object among the work tree's generated files: this overlay's, or those of the one that has it now."""
    objects = workspace.stored.objects

    def find(identity: Identity) -> Resource | None:
        owner = view.inventory.source(identity)
        found = objects(destination).get(identity)
        if found is None and owner and identity.kind != "TrainJob":  # only the pair's own file can be kept
            return objects(Destination(destination.cluster, owner)).get(identity)
        return view.find(identity) if found is None and owner == "" else found

    return find


def _named_by(job: Resource, stored: Mapping[Identity, Resource]) -> Iterator[Resource]:
    """The ConfigMaps and Secrets that a kept job names. A generator may have renamed them, and its pods need them."""
    named = [dig(job.spec, *path) for path in leaves(job.spec)]
    for identity, resource in stored.items():
        if identity.kind in ("ConfigMap", "Secret") and identity.namespace == job.namespace and identity.name in named:
            yield resource
