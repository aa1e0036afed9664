"""The steps that an object goes through: schema, prediction, rules, admission policies."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

from trainops._documents.resources import Fault, Resource
from trainops._findings import NotChecked
from trainops._pipeline.collector import FindingCollector, Result, internal_error
from trainops._policy.settings import Settings
from trainops._predict.dispatch import Find, predict
from trainops._predict.model.workload import Workload
from trainops._rules.rule import Scope
from trainops._schema.check import check_object, not_checked


class _Case:
    """One object on its way through the steps."""

    def __init__(self, collector: FindingCollector, resource: Resource, before: Find | None) -> None:
        self.collector, self.view, self.resource, self.before = collector, collector.view, resource, before
        self.previous = before(resource.identity) if before else None
        self.results: list[Result] = []
        self.workload: Workload | None = None
        self.sound, self.refused = True, False


def check_overlays(collectors: Sequence[FindingCollector], before: Find | None = None) -> None:
    """With `before`, an object that is there already is judged as an update."""
    check_objects([(collector, resource) for collector in collectors for resource in collector.view.resources], before)
    for collector in collectors:
        collector.add(None, collector.run_rules("overlay", ""))


def check_objects(objects: Iterable[tuple[FindingCollector, Resource]], before: Find | None = None) -> None:
    """Each step, and each rule, sees all the objects before the next begins.

    Every schema must come first, since a job must know whether its runtime can be trusted. The rest is for speed: code
    that has just run is still in the CPU's caches.
    """
    cases = [_Case(collector, resource, before) for collector, resource in objects]
    _each(cases, _structure)
    sound = [case for case in cases if case.sound]
    broken = [case for case in cases if not case.sound]
    for case in broken:
        case.view.schema_invalid.add(case.resource.identity)
    _each(broken, _as_broken)
    _each(sound, _unchecked_fields)
    _apply("object", ((case, case.resource.kind, (case.resource,)) for case in sound))
    _apply("update", ((case, case.resource.kind, (case.resource, case.previous)) for case in sound if case.previous))
    by_kind = sorted(sound, key=lambda case: case.resource.kind)
    _each(by_kind, _predict)
    running = [(case, case.workload) for case in sound if case.workload]
    for case, workload in running:
        case.collector.workloads.append(workload)
    _apply("workload", ((case, each.job.kind, (each,)) for case, each in running))
    _apply("pods", ((case, each.job.kind, (each, pods)) for case, each in running for pods in each.pod_sets))
    for case in sound:
        case.refused = any(map(_refuses, case.results))
    _each((case for case in by_kind if case.collector.admission), _admit)
    _each((case for case in cases if case.results), _conclude)


def _each(cases: Iterable[_Case], step: Callable[[_Case], None]) -> None:
    for case in cases:
        try:
            step(case)
        except Exception as error:
            case.collector.add(case.resource, [internal_error(error, case.resource)])
            case.sound = False


def _apply(scope: Scope, subjects: Iterator[tuple[_Case, str, tuple[Any, ...]]]) -> None:
    """Each subject comes with its kind, and with what a rule of this scope is called with."""
    alike: dict[tuple[Settings, str], list[tuple[_Case, tuple[Any, ...]]]] = {}
    for case, kind, arguments in subjects:
        alike.setdefault((case.collector.settings, kind), []).append((case, (case.view, *arguments)))
    for (settings, kind), calls in alike.items():
        for rule, check in settings.rules_for(scope, kind):
            for case, arguments in calls:
                try:
                    for result in check(*arguments):
                        case.results.append(rule.label(result))
                except Exception as error:
                    case.results.append(internal_error(error, case.resource))


def _structure(case: _Case) -> None:
    view, resource = case.view, case.resource
    faults = check_object(view.schemas, resource, case.previous)
    case.results += faults
    case.sound = view.target.can_predict(resource, faults)


def _as_broken(case: _Case) -> None:
    resource = case.resource
    case.results += case.collector.run_rules("object", resource.kind, resource, tolerant=True)
    case.results.append(NotChecked(f"the rest of {resource.title}", "its fields must be mended first"))


def _unchecked_fields(case: _Case) -> None:
    schemas, resource = case.view.schemas, case.resource
    case.results += not_checked(schemas, resource, case.previous)
    if schemas.kind(resource.body["apiVersion"], resource.kind) is None:
        case.results.append(NotChecked(f"the fields of {resource.title}", "no schema: put the kind's CRD under crds/"))


def _predict(case: _Case) -> None:
    faults, case.workload = predict(case.resource, case.view.target, case.before)
    case.results += faults
    if case.workload:
        case.results += case.workload.not_checked


def _refuses(result: Result) -> bool:
    """An unknown field gets as far as the pods only where a policy may accept it."""
    return isinstance(result, Fault) and result.outcome == "rejected" and result.rule != "unknown-field"


def _admit(case: _Case) -> None:
    from trainops._policy.vap.requests import admission_results

    case.results += admission_results(case.collector.admission, case.view, case.resource, case.workload, case.before)


def _conclude(case: _Case) -> None:
    results = case.results
    if case.refused:
        results = [each for each in results if not (isinstance(each, Fault) and each.outcome == "stuck")]
    elif case.workload and case.workload.hypothetical:
        results = list(map(_as_hypothetical, results))
    case.collector.add(case.resource, results)


def _as_hypothetical(result: Result) -> Result:
    """No job is stuck yet: the runtime only waits for one."""
    return result._replace(outcome=None) if isinstance(result, Fault) and result.outcome == "stuck" else result
