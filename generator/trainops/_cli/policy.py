"""Work with the admission policies under policies/. `policy test` runs the cases of every PolicyTest there."""

from __future__ import annotations

import argparse
import sys
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from trainops._cli.reporting import wants_colour
from trainops._documents.patterns import matches, matches_any
from trainops._documents.resources import Fault, Resource
from trainops._findings import Finding, InputError, UsageError
from trainops._k8s.kinds import RUNTIMES, TRAIN_JOB
from trainops._pipeline.normalize import normalize
from trainops._pipeline.workspace import Workspace, open_workspace
from trainops._policy.vap.check import made_from
from trainops._policy.vap.model import AdmissionPolicies
from trainops._policy.vap.policy_test import Case, Outcome, bad_test, outcome, read_cases
from trainops._predict.dispatch import predict
from trainops._predict.model.workload import TargetCluster
from trainops._project.load import find_root
from trainops._report.text import paint, printable
from trainops._schema.catalog import DEFAULT_TRAINER, NEWEST_KUBERNETES, Schemas, schemas_for
from trainops._schema.check import check_object
from trainops._text import did_you_mean, listed

_GOT = {
    "pass": "it passes",
    "fail": "it fails",
    "warn": "it gets a warning",
    "error": "the policy cannot be evaluated",
    "skip": "the policy does not apply to it",
    "unknown": "the result is not known",
}


class _Result(NamedTuple):
    policy: str
    case: Case
    outcome: Outcome


def configure(parser: argparse.ArgumentParser) -> None:
    test = parser.add_subparsers(dest="action", required=True).add_parser("test", help="run pass and fail cases")
    test.add_argument("policies", nargs="*", metavar="POLICY", help="only this policy's cases; * matches")


def run(arguments: argparse.Namespace) -> int:
    workspace = open_workspace(find_root(arguments.project))
    policies = workspace.admission or AdmissionPolicies()
    tests = _chosen(workspace.project.policy.tests, arguments.policies)
    if policies.policies and not tests:
        raise UsageError("policies/ holds no PolicyTest; add one, as docs/admission-policies.md shows")
    results: list[_Result] = []
    findings: list[Finding] = []
    for test in tests:
        try:
            results += _run_test(workspace, policies, test)
        except InputError as error:
            findings += error.findings
    if findings:
        raise InputError(*findings)
    colour = wants_colour(sys.stdout)
    for result in results:
        print(*_lines(result, colour), sep="\n")
    untested = {policy.name for policy in policies.policies} - {result.policy for result in results}
    if untested and not arguments.policies:
        print(paint(f"no cases: {listed(sorted(untested), 20)}", "dim", colour))
    for what, why in workspace.project.policy.not_run:
        print(paint(printable(f"not checked: {what} ({why})"), "dim", colour))
    failed = sum(not result.outcome.meets(result.case) for result in results)
    if results:
        print(f"{len(results) - failed:,} passed, {failed:,} failed")
    else:
        print("policies/ has no admission policy")
    return int(failed > 0)


def _chosen(tests: tuple[Resource, ...], patterns: list[str]) -> list[Resource]:
    names = [f"{test.body['policy']}" for test in tests]
    for pattern in patterns:
        if not any(matches(name, pattern) for name in names):
            hint = did_you_mean(pattern, names, "leave the name out to run them all")
            raise UsageError(f"no PolicyTest is for `{pattern}`; {hint}")
    return [test for test in tests if matches_any(f"{test.body['policy']}", patterns or ["*"])]


def _run_test(workspace: Workspace, policies: AdmissionPolicies, test: Resource) -> Iterator[_Result]:
    by_name = {policy.name: policy for policy in policies.policies}
    name = f"{test.body['policy']}"
    if name not in by_name:
        help = did_you_mean(name, by_name, "add the policy, or remove this test")
        raise bad_test(test, ("policy",), f"`policies/` has no ValidatingAdmissionPolicy named `{name}`", help)
    policy = by_name[name]
    schemas = _schemas(workspace, test)
    for case in read_cases(test, workspace.library, lambda resource: normalize(resource, schemas, "default")):
        _require_known_fields(case, schemas)
        made = _made_of(case, AdmissionPolicies((policy,)), schemas)
        yield _Result(name, case, outcome(policy, policies.others, case, made, schemas))


def _require_known_fields(case: Case, schemas: Schemas) -> None:
    """A case may leave out what its policy does not read, but a misspelt field would make it prove nothing."""
    for resource in filter(None, (case.subject, case.previous, *case.given.values())):
        faults = [fault for fault in check_object(schemas, resource) if fault.rule != "missing-field"]
        _raise_errors(faults, case)


def _raise_errors(faults: Iterable[Fault], case: Case) -> None:
    errors = [_placed(fault, case) for fault in faults if fault.severity != "warning"]
    if errors:
        raise InputError(*errors)


def _schemas(workspace: Workspace, test: Resource) -> Schemas:
    name = test.body.get("cluster")
    if name is None:
        return next(iter(workspace.schemas.values()), None) or schemas_for(NEWEST_KUBERNETES, DEFAULT_TRAINER)
    if name not in workspace.schemas:
        help = did_you_mean(f"{name}", workspace.schemas, "name one of clusters/, or leave the key out")
        raise bad_test(test, ("cluster",), f"there is no cluster `{name}`", help)
    return workspace.schemas[name]


def _made_of(case: Case, policies: AdmissionPolicies, schemas: Schemas) -> list[Resource]:
    """The JobSet, Jobs and Pods of a TrainJob whose runtime is given."""
    has_runtime = any(given.group_kind in RUNTIMES for given in case.given)
    if case.subject.group_kind != TRAIN_JOB or case.is_deletion or not has_runtime:
        return []
    resources = (case.subject, *case.given.values())
    _raise_errors([fault for resource in resources for fault in check_object(schemas, resource)], case)
    cluster = TargetCluster(schemas.kubernetes, schemas.trainer, schemas, case.given.get)
    faults, workload, _ = predict(case.subject, cluster)
    if workload is None or not workload.objects:
        _raise_errors(faults, case)
        position = case.subject.position(("spec", "runtimeRef")) or case.position
        raise InputError(Finding("invalid-policy", "the job names no runtime that is `given`", "correct it", position))
    return list(made_from(policies, workload))


def _placed(fault: Fault, case: Case) -> Finding:
    position = fault.subject.position(fault.path, fault.on_key) or case.position
    return Finding(fault.rule, fault.message, fault.help, position)


def _lines(result: _Result, colour: bool) -> Iterator[str]:
    policy, case, found = result
    title = printable(f"{policy}: {case.name}")
    if found.meets(case):
        yield f"{paint('ok  ', 'good', colour)}  {title}"
        return
    yield f"{paint('FAIL', 'error', colour)}  {title}"
    if found.result == case.expect:
        problem = f"no message has `{case.message}`"
    else:
        problem = f"expected `{case.expect}`, but {_GOT[found.result]}"
    for line in (f"{case.position}: {problem}", *found.messages):
        yield f"      {printable(line)}"
