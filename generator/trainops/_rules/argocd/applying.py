"""The order and the manner in which Argo CD applies an overlay's objects."""

from __future__ import annotations

from trainops._documents.resources import Fault, Resource
from trainops._predict.model.cluster_view import ClusterView
from trainops._predict.trainer.predict import runtime_identity
from trainops._project.waves import ANNOTATION, sync_wave
from trainops._rules.argocd.annotations import HOOK, SYNC_OPTIONS, annotation_path, listed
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
    if not any(each.identity == wanted for each in view.resources):
        return
    # Loose files are not given our default waves.
    ours, theirs = (sync_wave(each) if view.overlay or ANNOTATION in each.annotations else 0 for each in (job, runtime))
    subject = job if ANNOTATION in job.annotations else runtime
    help = "give the runtime a lower wave than its jobs"
    if ours < theirs:
        message = f"a job in wave {ours} is refused, because its runtime `{runtime.name}` comes in wave {theirs}"
        yield Fault(message, help, subject, annotation_path(ANNOTATION))
    elif ours == theirs and job.name <= runtime.name:
        message = f"a job shares wave {ours} with its runtime `{runtime.name}` and goes first, so the first sync fails"
        yield Fault(message, help, subject, annotation_path(ANNOTATION), severity="warning")


@rule("object")
def ignored_sync_annotation(view: ClusterView, resource: Resource) -> Results:
    """Argo CD cannot make sense of a sync option or a wave, and says nothing."""
    annotations = resource.annotations
    if not annotations:
        return
    for option in listed(resource, SYNC_OPTIONS):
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
    options = listed(resource, SYNC_OPTIONS) if resource.annotations else []
    switched_off = "ServerSideApply=false" in options
    if not switched_off:
        may_be_large = resource.kind in ("CustomResourceDefinition", "ConfigMap")
        if not may_be_large or "ServerSideApply=true" in options:
            return
        if view.overlay is None or view.overlay.argocd.repo_url:
            return
    if "Replace=true" in options or "Skip" in listed(resource, HOOK):
        return
    import json

    size = len(json.dumps(resource.body, separators=(",", ":"), ensure_ascii=False).encode(errors="replace"))
    if size <= _ANNOTATIONS_LIMIT:
        return
    message = f"at {size:,} bytes this object is over the {_ANNOTATIONS_LIMIT:,} that client-side apply can store"
    if switched_off:
        yield Fault(
            message, "remove `ServerSideApply=false`", resource, annotation_path(SYNC_OPTIONS), outcome="rejected"
        )
    else:
        help = f"annotate it `{SYNC_OPTIONS}: ServerSideApply=true`, or set that option on its Application"
        yield Fault(message, help, resource, ("kind",), severity="warning")
