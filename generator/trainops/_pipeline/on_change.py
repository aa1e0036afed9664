"""What an edit to a TrainJob means when the cluster would refuse it: fail, keep or rerun."""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from trainops._documents.origins import derive, plain
from trainops._documents.paths import Json, Path, dig, map_at, put, without
from trainops._documents.resources import Fault, Resource
from trainops._findings import Finding
from trainops._k8s.kinds import JOB_KINDS, TRAIN_JOB
from trainops._pipeline.normalize import edited
from trainops._text import did_you_mean, nearest

ANNOTATION = "trainops/on-change"
RESPELL_ANNOTATION = "trainops/respell"  # "false" on a job that is older than its cluster's Kueue
_MODES = ("fail", "keep", "rerun")
_RUNTIME_REF_DEFAULTS = {"apiGroup": "trainer.kubeflow.org", "kind": "ClusterTrainingRuntime"}


def mode(resource: Resource, default: str) -> Any:
    if resource.group_kind != TRAIN_JOB:
        return "fail"
    return resource.annotations.get(ANNOTATION, default)


def annotation_faults(resource: Resource) -> Iterator[Fault]:
    if resource.group_kind not in JOB_KINDS:
        return
    for key, value in resource.annotations.items():
        path = ("metadata", "annotations", key)
        if key == ANNOTATION:
            yield from _mode_faults(resource, path, value)
        elif key == RESPELL_ANNOTATION:
            if value != "false":
                message = f"`{key}` cannot be `{value}`"
                yield Fault(message, 'write "false", or remove the annotation', resource, path, "invalid-setting")
        elif key.startswith("trainop") and (meant := nearest(key, [ANNOTATION, RESPELL_ANNOTATION])):
            help = f"did you mean `{meant}`?"
            yield Fault(f"there is no annotation `{key}`", help, resource, path, "invalid-setting", on_key=True)


def _mode_faults(resource: Resource, path: Path, value: Any) -> Iterator[Fault]:
    if value not in _MODES:
        help = did_you_mean(f"{value}", _MODES, "use fail, keep or rerun")
        yield Fault(f"`{value}` is not a way to treat a change", help, resource, path, "invalid-setting")
    elif value != "fail" and resource.group_kind != TRAIN_JOB:
        message = f"`{value}` works only for a TrainJob, so an edit that the cluster refuses here still fails"
        help = "remove the annotation; to run it anew, rename it"
        yield Fault(message, help, resource, path, "ignored-setting", severity="warning")


def with_suffix_explained(findings: Iterable[Finding], objects: Sequence[Resource], default: str) -> Iterator[Finding]:
    """The name that is too long is not the one that its author sees."""
    for finding in findings:
        if finding.rule == "name-too-long":
            renamed = {job.title for job in objects if mode(job, default) == "rerun"}
            if finding.affected[0].object in renamed:
                help = f"{finding.help}; `on-change: rerun` has added 7 characters to the name"
                finding = finding._replace(help=help)
        yield finding


def named_for_rerun(resource: Resource, default: str) -> Resource:
    def rename(body: Json) -> Json:
        name = dig(body, "metadata", "name")
        if not isinstance(name, str):
            return body
        renamed: Json = put(body, ("metadata", "name"), derive(f"{name}-{rerun_hash(map_at(body, 'spec'))}", name))
        return renamed

    return edited(resource, rename) if mode(resource, default) == "rerun" else resource


def rerun_hash(spec: Json) -> str:
    """Frozen: a new hash would restart every job. So it leans on no schema, and covers all but `suspend`.

    Patches count in full, since a running job refuses any change to them.
    """
    import hashlib

    fixed = without(plain(spec), "suspend") | {"runtimeRef": _RUNTIME_REF_DEFAULTS | plain(map_at(spec, "runtimeRef"))}
    return hashlib.sha256(json.dumps(_canonical(fixed), sort_keys=True).encode()).hexdigest()[:6]


def _canonical(value: Any, key: str = "") -> Any:
    if isinstance(value, dict):
        return {name: _canonical(item, name) for name, item in value.items() if item is not None}
    if isinstance(value, list):
        items = [_canonical(item) for item in value]
        # The server takes two env lists in different orders for equal.
        return sorted(items, key=lambda item: f"{dig(item, 'name')}") if key == "env" else items
    return value
