"""What Kubernetes demands of a Job, and of the Pods made from it."""

from __future__ import annotations

from collections.abc import Iterable

from trainops._documents.paths import Json, Path, dig, map_at
from trainops._documents.resources import Fault, Resource
from trainops._k8s import names
from trainops._k8s.selectors import requirements_of, selects
from trainops._k8s.versions import Version
from trainops._predict.apiserver.validation import labels, syntax
from trainops._predict.apiserver.validation.combinators import (
    NOT_NEGATIVE,
    as_rule,
    gated,
    one_of,
    record,
    refuse_missing,
    text,
)
from trainops._predict.apiserver.validation.context import Find, ValidationContext
from trainops._predict.apiserver.validation.job_policies import validate_policies
from trainops._predict.apiserver.validation.job_size import completions
from trainops._predict.apiserver.validation.pods import validate_pod_template

_NAME_LABELS = ("job-name", "batch.kubernetes.io/job-name")
_UID_LABELS = ("controller-uid", "batch.kubernetes.io/controller-uid")


_GENERATED_LABELS = _NAME_LABELS + _UID_LABELS
# A Job's status must have room to list its indexes.
_MOST_INDEXES = 100_000
_MOST_INDEXES_OF_HUGE_JOB = 10_000


def job_faults(
    holder: Resource,
    path: Path,
    template: Json,
    kubernetes: Version,
    extra_volumes: Iterable[str] = (),
    find: Find | None = None,
) -> list[Fault]:
    """The faults of a Job that a controller makes from the template at `path` in `holder`, and of its Pods.

    The controller chooses the Job's name, and so must check it. The other arguments are as for `pod_faults`.
    """
    context = ValidationContext(holder, kubernetes, "stuck", find)
    validate_job_template(context, template, path, extra_volumes)
    return context.faults


def validate_job_template(
    context: ValidationContext, template: Json, path: Path, extra_volumes: Iterable[str] = ()
) -> None:
    spec = map_at(template, "spec")
    validate_job_spec(context, spec, (*path, "spec"), extra_volumes)
    has_metadata = template.get("metadata") or dig(spec, "template", "metadata")
    has_selector = spec.get("manualSelector") or spec.get("selector")
    if has_metadata or has_selector:
        with context.later():
            labels.METADATA(context, template.get("metadata"), (*path, "metadata"))
            _selector(context, spec, (*path, "spec"), name=None)


def validate_job(context: ValidationContext, job: Json) -> None:
    """A Job that is applied as it is."""
    spec = map_at(job, "spec")
    name = dig(job, "metadata", "name")
    name_path = ("metadata", "name")
    if not name:
        name_path = ("metadata", "generateName")
        prefix = dig(job, *name_path) or ""
        name = f"{prefix[:58]}xxxxx"  # as long as the name that the server will make
    validate_job_spec(context, spec, ("spec",))
    _selector(context, spec, ("spec",), name)
    _name(context, spec, name, name_path)


def validate_job_spec(context: ValidationContext, spec: Json, path: Path, extra_volumes: Iterable[str] = ()) -> None:
    extra_labels = () if spec.get("manualSelector") else _GENERATED_LABELS
    _SPEC(context, spec, path)
    validate_pod_template(context, map_at(spec, "template"), (*path, "template"), extra_volumes, extra_labels)


def _name(context: ValidationContext, spec: Json, name: str, path: Path) -> None:
    """The name becomes a label's value, and in an Indexed Job the start of each host name."""
    if len(name) > 63 and not spec.get("manualSelector"):
        message = f"the name of a Job may have 63 characters, and has {len(name)}"
        context.refuse(path, message, "shorten it", "invalid-name")
    count = completions(spec) or 0
    if spec.get("completionMode") == "Indexed" and count > 0:
        host = f"{name}-{count - 1}"
        if problem := names.dns_label_problem(host):
            context.refuse(path, f"the last pod's host name `{host}` {problem}", "rename the Job", "invalid-name")


def _selector(context: ValidationContext, spec: Json, path: Path, name: str | None) -> None:
    """`name` is the Job's, or None if a controller chooses it."""
    selector = spec.get("selector")
    where = (*path, "selector")
    if selector is not None:
        as_rule("invalid-job", labels.SELECTOR)(context, selector, where)
    if not spec.get("manualSelector"):
        _generated_selector(context, spec, path, name)
    elif selector is None:
        context.refuse(where, "`manualSelector` needs a `selector`", "remove `manualSelector`", "invalid-job")
    elif not selects_pods(selector, map_at(spec, "template", "metadata", "labels")):
        context.refuse(where, "`selector` does not match the pods' labels", "make them agree", "invalid-job")


def _generated_selector(context: ValidationContext, spec: Json, path: Path, name: str | None) -> None:
    """The server gives a Job a selector and its pods four labels. What is written must not contradict them."""
    pod_labels = map_at(spec, "template", "metadata", "labels")
    for key, value in pod_labels.items():
        if key in _UID_LABELS or (key in _NAME_LABELS and not _may_be_job_name(context, value, name)):
            where = (*path, "template", "metadata", "labels", key)
            context.refuse(where, f"Kubernetes sets the label `{key}` itself", "remove it", "invalid-job", on_key=True)
    if not spec.get("selector"):
        return
    requirements = requirements_of(spec["selector"])
    generated = {**dict.fromkeys(_NAME_LABELS, name), **dict.fromkeys(_UID_LABELS)}
    if not selects(requirements, generated) or not selects(requirements, pod_labels | generated):
        message = "Kubernetes makes a Job's `selector` itself"
        context.refuse((*path, "selector"), message, "remove it", "invalid-job", on_key=True)


def _may_be_job_name(context: ValidationContext, value: str | None, name: str | None) -> bool:
    if name:
        return value == name
    # A controller names its Jobs after their owner.
    return (value or "").startswith(f"{context.holder.name}-")


def selects_pods(selector: Json, pod_labels: Json) -> bool:
    match_labels = labels.nulls_as_empty(map_at(selector, "matchLabels"))
    return selects(requirements_of({**selector, "matchLabels": match_labels}), labels.nulls_as_empty(pod_labels))


def _restart_policy(context: ValidationContext, spec: Json, path: Path) -> None:
    policy, where = dig(spec, "template", "spec", "restartPolicy"), (*path, "template", "spec", "restartPolicy")
    if policy not in ("OnFailure", "Never"):
        state = f"is `{policy}`" if policy else "is not set"
        message = f"a Job's pods need `restartPolicy` `OnFailure` or `Never`, and it {state}"
        context.refuse(where, message, "set `restartPolicy: Never`, or `OnFailure` to restart in place")
    elif spec.get("podFailurePolicy") is not None and policy != "Never":
        message = "`podFailurePolicy` needs the pod's `restartPolicy` to be `Never`, and it is `OnFailure`"
        context.refuse((*path, "podFailurePolicy"), message, "set `restartPolicy: Never` in the pod", on_key=True)
    if spec.get("podFailurePolicy") is not None and spec.get("podReplacementPolicy") == "TerminatingOrFailed":
        message = "with a `podFailurePolicy`, `podReplacementPolicy` must be `Failed`"
        context.refuse((*path, "podReplacementPolicy"), message, "remove it")


def _indexing(context: ValidationContext, spec: Json, path: Path) -> None:
    if spec.get("completionMode") == "Indexed":
        _index_limits(context, spec, path)
        return
    only_indexed = ["backoffLimitPerIndex", "maxFailedIndexes"]
    if context.has_feature("JobSuccessPolicy"):
        only_indexed.append("successPolicy")
    for key in only_indexed:
        if spec.get(key) is not None:
            context.refuse((*path, key), f"`{key}` needs `completionMode: Indexed`", "set it", on_key=True)


def _index_limits(context: ValidationContext, spec: Json, path: Path) -> None:
    has_limit_per_index = spec.get("backoffLimitPerIndex") is not None
    has_max_failed = spec.get("maxFailedIndexes") is not None
    if has_max_failed and not has_limit_per_index:
        refuse_missing(context, path, "backoffLimitPerIndex", ", which `maxFailedIndexes` needs")
    # A CronJob's template gets no defaults.
    count = spec.get("completions") if context.holder.kind == "CronJob" else completions(spec)
    if count is None:
        refuse_missing(context, path, "completions", ", which an `Indexed` Job needs")
        return
    ceiling = _MOST_INDEXES
    if count > _MOST_INDEXES and has_limit_per_index:
        ceiling = _MOST_INDEXES_OF_HUGE_JOB
        if not has_max_failed:
            why = f", which over {_MOST_INDEXES} completions with `backoffLimitPerIndex` need"
            refuse_missing(context, path, "maxFailedIndexes", why)
    limits = {"parallelism": ceiling, "maxFailedIndexes": min(ceiling, max(count, 0))}
    for key, most in limits.items():
        if (spec.get(key) or 0) > most:
            context.refuse((*path, key), f"`{key}` may be {most} in this Job, and is {spec[key]}", "lower it")


_COUNTS = (
    "parallelism",
    "completions",
    "activeDeadlineSeconds",
    "ttlSecondsAfterFinished",
    "backoffLimit",
    "backoffLimitPerIndex",
    "maxFailedIndexes",
)
_TEXT_FIELDS = {
    "completionMode": one_of("NonIndexed", "Indexed"),
    "podReplacementPolicy": one_of("TerminatingOrFailed", "Failed"),
    "managedBy": gated("JobManagedBy", text(syntax.at_most(63, syntax.domain_path_problem))),
}
_FIELDS = {**dict.fromkeys(_COUNTS, NOT_NEGATIVE), **_TEXT_FIELDS, "scheduling": gated("WorkloadWithJob")}
_SPEC = as_rule("invalid-job", record(_FIELDS, _restart_policy, _indexing, validate_policies, even_empty=_TEXT_FIELDS))
