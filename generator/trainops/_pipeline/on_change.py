"""What an edit to a TrainJob means when the cluster would refuse it: fail, keep or rerun."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from trainops._documents.origins import derive, plain
from trainops._documents.paths import Json, Path, dig, map_at, put, replaced, without
from trainops._documents.resources import Fault, Resource
from trainops._findings import Finding
from trainops._k8s.kinds import JOB_KINDS, TRAIN_JOB
from trainops._pipeline.normalize import edited
from trainops._project import placement
from trainops._text import did_you_mean, nearest, typo_of

ANNOTATION = "trainops/on-change"
RESPELL_ANNOTATION = "trainops/respell"  # "false" on a job that is older than its cluster's Kueue
ATTEMPT_ANNOTATION = "trainops/attempt"
_ANNOTATIONS = (ANNOTATION, RESPELL_ANNOTATION, ATTEMPT_ANNOTATION, placement.ANNOTATION)
_ATTEMPT = re.compile(r"[1-9][0-9]{0,3}")
_MODES = ("fail", "keep", "rerun")
_RUNTIME_REF_DEFAULTS = {"apiGroup": "trainer.kubeflow.org", "kind": "ClusterTrainingRuntime"}


def mode(resource: Resource, default: str) -> Any:
    if resource.group_kind != TRAIN_JOB:
        return "fail"
    return resource.annotations.get(ANNOTATION, default)


def annotation_faults(resource: Resource) -> Iterator[Fault]:
    for key, value in resource.annotations.items():
        if not key.startswith("trainop") or (key == ANNOTATION and resource.group_kind not in JOB_KINDS):
            continue
        path = ("metadata", "annotations", key)
        if key == ANNOTATION:
            yield from _mode_faults(resource, path, value)
        elif key == ATTEMPT_ANNOTATION:
            yield from _attempt_faults(resource, path, value)
        elif key == RESPELL_ANNOTATION:
            if value != "false":
                message = f"`{key}` cannot be `{value}`"
                yield Fault(message, 'write "false", or remove the annotation', resource, path, "invalid-setting")
        elif meant := _meant(key, is_job=resource.group_kind in JOB_KINDS):
            help = f"did you mean `{meant}`?"
            yield Fault(f"there is no annotation `{key}`", help, resource, path, "invalid-setting", on_key=True)


def _meant(key: str, is_job: bool) -> str | None:
    """The annotation of ours that `key` is a misspelling of."""
    if not is_job:
        return typo_of(key, [placement.ANNOTATION], edits=2)
    return typo_of(key, _ANNOTATIONS, edits=2) or nearest(key, [ANNOTATION])


def _attempt_faults(resource: Resource, path: Path, value: Any) -> Iterator[Fault]:
    if not _ATTEMPT.fullmatch(f"{value}"):
        help = 'write a number from 1 to 9999 in quotes, such as "2"'
        yield Fault(f"`{value}` is not the number of an attempt", help, resource, path, "invalid-setting")
    elif resource.group_kind not in JOB_KINDS:
        message = f"only a job has attempts, and this is a {resource.kind}"
        yield Fault(message, "remove the annotation", resource, path, "ignored-setting", severity="warning")


def attempt_of(job: Resource) -> int:
    value = f"{job.annotations.get(ATTEMPT_ANNOTATION)}"
    return int(value) if job.group_kind in JOB_KINDS and _ATTEMPT.fullmatch(value) else 1


def named_for_attempt(job: Resource) -> Resource:
    """Frozen, as the name for `rerun` is."""
    if ATTEMPT_ANNOTATION not in job.annotations:
        return job

    def rename(body: Json) -> Json:
        metadata = body["metadata"]
        attempt = metadata["annotations"][ATTEMPT_ANNOTATION]
        if attempt_of(job) > 1:
            return replaced(body, ("metadata", "name"), derive(f"{metadata['name']}-try{attempt}", metadata["name"]))
        if f"{attempt}" != "1":
            return body
        others = without(metadata["annotations"], ATTEMPT_ANNOTATION)
        return body | {"metadata": without(metadata, "annotations") | ({"annotations": others} if others else {})}

    return edited(job, rename)


def written_name(job: Resource) -> str:
    """Without what an attempt and `rerun` add."""
    name = job.name.removesuffix(f"-{rerun_hash(job.spec)}")
    return name.removesuffix(f"-try{attempt_of(job)}") if attempt_of(job) > 1 else name


def how_to_retry(job: Resource) -> str:
    return f'annotate it `{ATTEMPT_ANNOTATION}: "{attempt_of(job) + 1}"`'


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
            job = next((job for job in objects if job.title == finding.affected[0].object), None)
            if job and attempt_of(job) > 1:
                finding = finding._replace(help=f"{finding.help}; the attempt has added `-try{attempt_of(job)}` to it")
            if job and mode(job, default) == "rerun":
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
