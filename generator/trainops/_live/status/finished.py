"""Adds jobs to a cluster's record of those that have finished."""

from __future__ import annotations

from collections.abc import Sequence

from trainops._documents.paths import Json, list_at
from trainops._documents.writer import dump
from trainops._live.cluster.yaml_edit import edited
from trainops._live.status.jobs import JobStatus
from trainops._output.committed import Change
from trainops._output.disk import apply_changes
from trainops._pipeline.workspace import Workspace
from trainops._project.config_schemas import API_VERSION
from trainops._project.model import finished_file

_HEADER = "# `trainops status --write` adds to this. A job whose entry is removed runs again, if its source is there.\n"


def record_finished(workspace: Workspace, cluster: str, jobs: Sequence[JobStatus]) -> None:
    """What the file has already stays, with its comments."""
    path = finished_file(cluster)
    entries = list(map(_entry, jobs))
    if workspace.project.files.kind(path):
        document = workspace.library.load(path).documents[0]
        text = edited(workspace.library.text(path), path, 0, document | {"jobs": list_at(document, "jobs") + entries})
        change = Change(path, "update")
    else:
        text = f"{_HEADER}apiVersion: {API_VERSION}\nkind: FinishedJobs\n{dump({'jobs': entries})}"
        change = Change(path, "add")
    apply_changes(workspace.root, [change], {path: text.encode()})


def _entry(finished: JobStatus) -> Json:
    job, status = finished.job.resource, finished.status
    entry = {"kind": job.kind, "namespace": job.namespace, "name": job.name, "state": status.state}
    return entry | ({"ended": status.since} if status.since else {})
