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
    gated,
    lacks,
    lazily,
    one_of,
    record,
    text,
    under,
)
from trainops._predict.apiserver.validation.context import Find, ValidationContext
from trainops._predict.apiserver.validation.pods import review_template

_NAME_LABELS = ("job-name", "batch.kubernetes.io/job-name")
_UID_LABELS = ("controller-uid", "batch.kubernetes.io/controller-uid")
_MANY, _FEW = 100_000, 10_000  # a Job's status must have room to list its indexes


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
    review = ValidationContext(holder, kubernetes, "stuck", find)
    review_job_template(review, template, path, extra_volumes)
    return review.faults


def review_job_template(
    review: ValidationContext, template: Json, path: Path, extra_volumes: Iterable[str] = ()
) -> None:
    spec = map_at(template, "spec")
    review_job_spec(review, spec, (*path, "spec"), extra_volumes)
    if (
        template.get("metadata")
        or spec.get("manualSelector")
        or spec.get("selector")
        or dig(spec, "template", "metadata")
    ):
        with review.later():
            labels.METADATA(review, template.get("metadata"), (*path, "metadata"))
            _selection(review, spec, (*path, "spec"), None)


def review_job(review: ValidationContext, job: Json) -> None:
    """A Job that is applied as it is."""
    spec, name = map_at(job, "spec"), dig(job, "metadata", "name")
    where: Path = ("metadata", "name" if name else "generateName")
    name = name or f"{(dig(job, *where) or '')[:58]}xxxxx"
    review_job_spec(review, spec, ("spec",))
    _selection(review, spec, ("spec",), name)
    if len(name) > 63 and not spec.get("manualSelector"):
        review.refuse(
            where, f"the name of a Job may have 63 characters, and has {len(name)}", "shorten it", "invalid-name"
        )
    count = (completions(spec) or 0) if spec.get("completionMode") == "Indexed" else 0
    if count > 0 and (problem := names.dns_label_problem(host := f"{name}-{count - 1}")):
        review.refuse(where, f"the last pod's host name `{host}` {problem}", "rename the Job", "invalid-name")


def review_job_spec(review: ValidationContext, spec: Json, path: Path, extra_volumes: Iterable[str] = ()) -> None:
    added = () if spec.get("manualSelector") else _NAME_LABELS + _UID_LABELS
    _SPEC(review, spec, path)
    review_template(review, map_at(spec, "template"), (*path, "template"), extra_volumes, added)


def completions(spec: Json) -> int | None:
    """None for a work queue, which has `parallelism` alone."""
    count: int | None = spec.get("completions")
    return 1 if count is None and spec.get("parallelism") is None else count


def parallelism(spec: Json) -> int:
    count: int | None = spec.get("parallelism")
    return 1 if count is None else count


def _selection(review: ValidationContext, spec: Json, path: Path, name: str | None) -> None:
    """Unless told not to, the server gives a Job a selector and its pods four labels, and these must stand."""
    own, selector = map_at(spec, "template", "metadata", "labels"), spec.get("selector")
    where, rule = (*path, "selector"), "invalid-job"
    if selector is not None:
        under(rule, labels.SELECTOR)(review, selector, where)
    if spec.get("manualSelector"):
        if selector is None:
            review.refuse(where, "`manualSelector` needs a `selector`", "remove `manualSelector`", rule)
        elif not selects_pods(selector, own):
            review.refuse(where, "`selector` does not match the pods' labels", "make them agree", rule)
        return
    for key in own.keys() & {*_NAME_LABELS, *_UID_LABELS}:
        # A controller names its Jobs after their owner, so such a value may be right.
        may_fit = own[key] == name if name else (own[key] or "").startswith(f"{review.holder.name}-")
        if key in _UID_LABELS or not may_fit:
            label = (*path, "template", "metadata", "labels", key)
            review.refuse(label, f"Kubernetes sets the label `{key}` itself", "remove it", rule, on_key=True)
    generated = {**dict.fromkeys(_NAME_LABELS, name), **dict.fromkeys(_UID_LABELS)}
    if selector and not all(selects(requirements_of(selector), pod) for pod in (generated, own | generated)):
        review.refuse(where, "Kubernetes makes a Job's `selector` itself", "remove it", rule, on_key=True)


def selects_pods(selector: Json, pod_labels: Json) -> bool:
    exact = {key: value or "" for key, value in map_at(selector, "matchLabels").items()}
    return selects(requirements_of({**selector, "matchLabels": exact}), {k: v or "" for k, v in pod_labels.items()})


def _restarts(review: ValidationContext, spec: Json, path: Path) -> None:
    policy, where = dig(spec, "template", "spec", "restartPolicy"), (*path, "template", "spec", "restartPolicy")
    if policy not in ("OnFailure", "Never"):
        state = f"is `{policy}`" if policy else "is not set"
        message = f"a Job's pods need `restartPolicy` `OnFailure` or `Never`, and it {state}"
        review.refuse(where, message, "set `restartPolicy: Never`, or `OnFailure` to restart in place")
    elif spec.get("podFailurePolicy") is not None and policy != "Never":
        message = "`podFailurePolicy` needs the pod's `restartPolicy` to be `Never`, and it is `OnFailure`"
        review.refuse((*path, "podFailurePolicy"), message, "set `restartPolicy: Never` in the pod", on_key=True)
    if spec.get("podFailurePolicy") is not None and spec.get("podReplacementPolicy") == "TerminatingOrFailed":
        message = "with a `podFailurePolicy`, `podReplacementPolicy` must be `Failed`"
        review.refuse((*path, "podReplacementPolicy"), message, "remove it")


def _indexes(review: ValidationContext, spec: Json, path: Path) -> None:
    per_index, most_failed = spec.get("backoffLimitPerIndex"), spec.get("maxFailedIndexes")
    if spec.get("completionMode") != "Indexed":
        for key in ("backoffLimitPerIndex", "maxFailedIndexes", "successPolicy"):
            if spec.get(key) is not None and (key != "successPolicy" or review.has("JobSuccessPolicy")):
                review.refuse((*path, key), f"`{key}` needs `completionMode: Indexed`", "set it", on_key=True)
        return
    if most_failed is not None and per_index is None:
        lacks(review, path, "backoffLimitPerIndex", ", which `maxFailedIndexes` needs")
    # A CronJob's template gets no defaults.
    count = spec.get("completions") if review.holder.kind == "CronJob" else completions(spec)
    if count is None:
        lacks(review, path, "completions", ", which an `Indexed` Job needs")
        return
    crowded = count > _MANY and per_index is not None
    if crowded and most_failed is None:
        lacks(review, path, "maxFailedIndexes", f", which over {_MANY} completions with `backoffLimitPerIndex` need")
    ceiling = _FEW if crowded else _MANY
    for key, most in (("parallelism", ceiling), ("maxFailedIndexes", min(ceiling, max(count, 0)))):
        if (spec.get(key) or 0) > most:
            review.refuse((*path, key), f"`{key}` may be {most} in this Job, and is {spec[key]}", "lower it")


def _policies(review: ValidationContext, spec: Json, path: Path) -> None:
    if "podFailurePolicy" in spec or "successPolicy" in spec:
        lazily("job_policies", "policies")(review, spec, path)


_COUNTS = (
    *("parallelism", "completions", "activeDeadlineSeconds", "ttlSecondsAfterFinished"),
    *("backoffLimit", "backoffLimitPerIndex", "maxFailedIndexes"),
)
_TEXTS = {
    "completionMode": one_of("NonIndexed", "Indexed"),
    "podReplacementPolicy": one_of("TerminatingOrFailed", "Failed"),
    "managedBy": gated("JobManagedBy", text(syntax.at_most(63, syntax.domain_path_problem))),
}
_FIELDS = {**dict.fromkeys(_COUNTS, NOT_NEGATIVE), **_TEXTS, "scheduling": gated("WorkloadWithJob")}
_SPEC = under("invalid-job", record(_FIELDS, _restarts, _indexes, _policies, even_empty=_TEXTS))
