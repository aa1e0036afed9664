"""The steps that an object goes through: schema, prediction, rules, admission policies."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

from trainops._documents.paths import Path, dig
from trainops._documents.placeholders import is_free_text, unexpanded_help, variable_in
from trainops._documents.resources import Fault, Resource
from trainops._findings import NotChecked
from trainops._k8s.kinds import EXPERIMENT
from trainops._pipeline.collector import FindingCollector
from trainops._policy.settings import Settings
from trainops._predict import text_objects
from trainops._predict.dispatch import Find, predict
from trainops._predict.model.workload import Workload
from trainops._rules.registry import argocd_rules
from trainops._rules.rule import Result, Scope
from trainops._schema.check import check_object, not_checked


class _Case:
    """One object on its way through the steps."""

    def __init__(self, collector: FindingCollector, resource: Resource, before: Find | None) -> None:
        self.collector = collector
        self.view = collector.view
        self.resource = resource
        self.before = before
        self.previous = before(resource.identity) if before else None
        self.results: list[Result] = []
        self.workload: Workload | None = None
        self.schema_valid = True
        self.refused = False
        self.holder: Resource | None = None  # the object in which this one stands as text
        self.in_text: list[_Case] = []  # the jobs that stand as text in this one


class _RuleCall(NamedTuple):
    case: _Case
    kind: str  # which chooses the rules
    subjects: tuple[object, ...]  # what a rule of the scope is called with, after the view


def check_overlays(collectors: Sequence[FindingCollector], before: Find | None = None) -> None:
    """With `before`, an object that is there already is checked as an update."""
    objects = [(collector, resource) for collector in collectors for resource in collector.view.resources]
    check_objects(objects, before)
    for collector in collectors:
        collector.check_overlay()


def check_objects(objects: Iterable[tuple[FindingCollector, Resource]], before: Find | None = None) -> None:
    """Each step, and each rule, sees all the objects before the next begins.

    Every schema must come first, since a job must know whether its runtime can be trusted. The rest is for speed: code
    that has just run is still in the CPU's caches.
    """
    cases = [_Case(collector, resource, before) for collector, resource in objects]
    _run_step(_check_schema, cases)
    _run_step(_find_jobs_in_text, cases)
    in_text = [job for case in cases for job in case.in_text]
    _run_step(_check_schema, in_text)
    cases += in_text
    valid = [case for case in cases if case.schema_valid]
    invalid = [case for case in cases if not case.schema_valid]
    by_kind = sorted(valid, key=lambda case: case.resource.kind)

    _run_step(_mark_schema_invalid, invalid)
    _run_step(_run_tolerant_rules, invalid)
    _run_step(_list_unchecked_fields, valid)
    _run_rules("object", _object_calls(valid))
    _run_rules("update", _update_calls(valid))
    _run_step(_predict, by_kind)
    _run_step(_keep_workload, valid)
    _run_rules("workload", _workload_calls(valid))
    _run_rules("pods", _pod_set_calls(valid))
    _run_step(_note_refusal, valid)
    _run_step(_run_admission_policies, by_kind)
    _run_step(_report, cases)


def _run_step(step: Callable[[_Case], None], cases: Iterable[_Case]) -> None:
    for case in cases:
        try:
            step(case)
        except Exception as error:
            case.collector.add(case.resource, [case.collector.internal_error(error, case.resource)])
            case.schema_valid = False


def _run_rules(scope: Scope, calls: Iterable[_RuleCall]) -> None:
    alike: dict[tuple[Settings, str], list[_RuleCall]] = {}
    for call in calls:
        alike.setdefault((call.case.collector.settings, call.kind), []).append(call)
    for (settings, kind), group in alike.items():
        for active in settings.rules_for(scope, kind):
            for case, _, subjects in group:
                if case.holder and active.rule.name in argocd_rules():
                    continue
                case.results += case.collector.run_rule(active, subjects, case.resource)


def _object_calls(cases: list[_Case]) -> Iterator[_RuleCall]:
    for case in cases:
        yield _RuleCall(case, case.resource.kind, (case.resource,))


def _update_calls(cases: list[_Case]) -> Iterator[_RuleCall]:
    for case in cases:
        if case.previous:
            yield _RuleCall(case, case.resource.kind, (case.resource, case.previous))


def _workload_calls(cases: list[_Case]) -> Iterator[_RuleCall]:
    for case in cases:
        if case.workload:
            yield _RuleCall(case, _kind_for_rules(case.workload), (case.workload,))


def _pod_set_calls(cases: list[_Case]) -> Iterator[_RuleCall]:
    for case in cases:
        if case.workload:
            for pods in case.workload.pod_sets:
                yield _RuleCall(case, _kind_for_rules(case.workload), (case.workload, pods))


def _kind_for_rules(workload: Workload) -> str:
    """Volcano's Job is not Kubernetes' Job, so inferred pods meet only the rules that are for every kind."""
    return "" if workload.inferred else workload.job.kind


def _check_schema(case: _Case) -> None:
    faults = check_object(case.view.schemas, case.resource, case.previous)
    case.results += faults
    case.schema_valid = case.view.target.can_predict(case.resource, faults)


def _find_jobs_in_text(case: _Case) -> None:
    if not case.schema_valid:
        return
    for path in text_objects.text_paths(case.resource, case.view.schemas):
        if not text_objects.is_trial_template(case.resource, path, case.view.all(*EXPERIMENT)):
            _add_jobs_in_text(case, path)


def _add_jobs_in_text(case: _Case, path: Path) -> None:
    for found in text_objects.objects_at(case.resource, path):
        if not isinstance(found, Resource):
            case.results.append(found)
        elif text_objects.is_job(found):
            job = _Case(case.collector, found, before=None)
            job.holder = case.resource
            case.in_text.append(job)


def _mark_schema_invalid(case: _Case) -> None:
    if not case.holder:
        case.view.schema_invalid.add(case.resource.identity)


def _run_tolerant_rules(case: _Case) -> None:
    resource = case.resource
    for active in case.collector.settings.rules_for("object", resource.kind):
        if active.rule.tolerant:
            case.results += case.collector.run_rule(active, (resource,), resource)
    case.results.append(NotChecked(f"the rest of {resource.title}", "its fields must be fixed first"))


def _list_unchecked_fields(case: _Case) -> None:
    schemas, resource = case.view.schemas, case.resource
    case.results += not_checked(schemas, resource, case.previous)
    if schemas.kind(resource.body["apiVersion"], resource.kind) is None:
        case.results.append(NotChecked(f"the fields of {resource.title}", "no schema: put the kind's CRD under crds/"))


def _predict(case: _Case) -> None:
    prediction = predict(case.resource, case.view.target, case.before)
    case.workload = prediction.workload
    case.results += prediction.faults
    case.results += prediction.not_checked


def _keep_workload(case: _Case) -> None:
    if case.workload and case.holder:
        case.collector.workloads_in_text.append(case.workload)
    elif case.workload:
        case.collector.workloads.append(case.workload)


def _note_refusal(case: _Case) -> None:
    for result in case.results:
        # An unknown field gets as far as the pods only where a policy may accept it.
        if isinstance(result, Fault) and result.outcome == "rejected" and result.rule != "unknown-field":
            case.refused = True


def _run_admission_policies(case: _Case) -> None:
    policies = case.collector.admission
    if policies:
        from trainops._policy.vap.check import admission_results

        case.results += admission_results(policies, case.view, case.resource, case.workload, case.before)


def _report(case: _Case) -> None:
    is_hypothetical = case.workload is not None and case.workload.hypothetical
    reported = []
    for result in _without_echoes(case.results):
        if isinstance(result, Fault) and result.outcome == "stuck":
            if case.refused:
                continue  # it never gets as far as being stuck
            if is_hypothetical:
                result = result._replace(outcome=None)  # a runtime only waits for a job
        if isinstance(result, Fault):
            result = _with_placeholder_named(result)
            if case.holder and result.outcome == "rejected":
                result = result._replace(outcome="stuck")  # the text is applied, and the job is refused later
        reported.append(result)
    case.collector.add(case.holder or case.resource, reported)


def _without_echoes(results: list[Result]) -> list[Result]:
    """No queue covers a resource whose name is malformed, and no node has it. That is still one slip."""
    malformed = {
        result.path[-1:]
        for result in results
        if isinstance(result, Fault) and result.rule == "invalid-resources" and result.on_key
    }
    if not malformed:
        return results

    def is_echo(fault: Fault) -> bool:
        if fault.rule == "unschedulable-pod":
            return True  # without its device, the pod is tried on other pools than it is meant for
        return fault.rule != "invalid-resources" and fault.path[-1:] in malformed

    return [result for result in results if not (isinstance(result, Fault) and is_echo(result))]


def _with_placeholder_named(fault: Fault) -> Fault:
    """A value such as `${NODES}` is malformed only because nothing filled it in, so the help says that."""
    is_about_the_value = fault.outcome or fault.rule.startswith(("invalid-", "missing-", "wrong-"))
    if not is_about_the_value or fault.policy or not fault.path or is_free_text(fault.path):
        return fault
    value = fault.path[-1] if fault.on_key else dig(fault.subject.body, *fault.path)
    variable = isinstance(value, str) and variable_in(value)
    if not variable:
        return fault
    return fault._replace(help=unexpanded_help(variable))
