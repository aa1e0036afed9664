"""The order and the manner in which Argo CD applies an overlay's objects."""

from __future__ import annotations

import json

from trainops._documents.resources import Fault, Resource
from trainops._k8s.argocd import SYNC_OPTIONS, annotation_items, annotation_path, is_skipped
from trainops._predict.model.cluster_view import ClusterView
from trainops._predict.trainer.predict import runtime_identity
from trainops._project.waves import ANNOTATION, sync_wave
from trainops._rules.rule import Results, rule
from trainops._text import did_you_mean

_ANNOTATIONS_LIMIT = 262_144  # bytes; client-side apply keeps a copy of the object in an annotation
_SWITCHES = ("Validate", "SkipDryRunOnMissingResource", "PruneLast", "Replace", "Force", "ServerSideApply")
_OPTIONS = (
    *(f"{name}={value}" for name in (*_SWITCHES, "ClientSideApplyMigration") for value in ("true", "false")),
    *(f"{name}={value}" for name in ("Prune", "Delete") for value in ("true", "false", "confirm")),
)
_APPLICATION_OPTIONS = (
    "ApplyOutOfSyncOnly",
    "CreateNamespace",
    "FailOnSharedResource",
    "PrunePropagationPolicy",
    "RespectIgnoreDifferences",
)


@rule("object", kinds=("TrainJob",))
def job_before_runtime(view: ClusterView, job: Resource) -> Results:
    """Argo CD applies a TrainJob before the runtime that it needs."""
    wanted = runtime_identity(job)
    runtime = view.find(wanted) if wanted else None
    if runtime is None or (ANNOTATION not in job.annotations and ANNOTATION not in runtime.annotations):
        return
    if not any(resource.identity == wanted for resource in view.resources):
        return
    job_wave, runtime_wave = _wave(view, job), _wave(view, runtime)
    subject = job if ANNOTATION in job.annotations else runtime
    help = "give the runtime a lower wave than its jobs"
    if job_wave < runtime_wave:
        message = (
            f"a job in wave {job_wave} is refused, because its runtime `{runtime.name}` comes in wave {runtime_wave}"
        )
        yield Fault(message, help, subject, annotation_path(ANNOTATION))
    elif job_wave == runtime_wave and job.name <= runtime.name:
        message = (
            f"a job shares wave {job_wave} with its runtime `{runtime.name}` and goes first, so the first sync fails"
        )
        yield Fault(message, help, subject, annotation_path(ANNOTATION), severity="warning")


def _wave(view: ClusterView, resource: Resource) -> int:
    if view.overlay is None and ANNOTATION not in resource.annotations:
        return 0  # a standalone file is not given our default waves
    return sync_wave(resource)


@rule("object")
def ignored_sync_annotation(view: ClusterView, resource: Resource) -> Results:
    """Argo CD cannot make sense of a sync option or a wave, and says nothing."""
    annotations = resource.annotations
    if not annotations:
        return
    for option in annotation_items(resource, SYNC_OPTIONS):
        if option not in _OPTIONS:
            help = did_you_mean(option, _OPTIONS, "remove it")
            if option.partition("=")[0] in _APPLICATION_OPTIONS:
                help = "set it on the Application, with `argocd.patches`"
            message = f"Argo CD ignores the sync option `{option}` on an object"
            yield Fault(message, help, resource, annotation_path(SYNC_OPTIONS))
    wave = f"{annotations.get(ANNOTATION, 0)}"
    digits = wave[1:] if wave.startswith(("-", "+")) else wave
    if not (digits.isascii() and digits.isdigit()):
        message = f"Argo CD takes the wave `{wave}` for 0"
        yield Fault(message, 'write a whole number in quotes, such as "-1"', resource, annotation_path(ANNOTATION))


@rule("object")
def too_large_to_apply(view: ClusterView, resource: Resource) -> Results:
    """An object of over 256 KiB is switched to client-side apply, which cannot store it."""
    options = annotation_items(resource, SYNC_OPTIONS)
    switched_off = "ServerSideApply=false" in options
    if not (switched_off or _may_be_large_and_applied_client_side(view, resource, options)):
        return
    if "Replace=true" in options or is_skipped(resource):
        return
    size = len(json.dumps(resource.body, separators=(",", ":"), ensure_ascii=False).encode(errors="replace"))
    if size <= _ANNOTATIONS_LIMIT:
        return
    message = f"at {size:,} bytes this object is over the {_ANNOTATIONS_LIMIT:,} that client-side apply can store"
    if switched_off:
        help = "remove `ServerSideApply=false`"
        yield Fault(message, help, resource, annotation_path(SYNC_OPTIONS), outcome="rejected")
    else:
        help = f"annotate it `{SYNC_OPTIONS}: ServerSideApply=true`, or set that option on its Application"
        yield Fault(message, help, resource, ("kind",), severity="warning")


def _may_be_large_and_applied_client_side(view: ClusterView, resource: Resource, options: list[str]) -> bool:
    """A generated Application applies server-side. One of the user's own may not."""
    if resource.kind not in ("CustomResourceDefinition", "ConfigMap") or "ServerSideApply=true" in options:
        return False
    return view.overlay is not None and not view.overlay.argocd.repo_url
