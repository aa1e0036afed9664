"""Runs the project's admission policies on an object, and on all that the cluster will make of it."""

from __future__ import annotations

from collections.abc import Iterator

from trainops._documents.paths import Json
from trainops._documents.resources import Fault, Resource
from trainops._findings import NotChecked, Outcome, Severity
from trainops._k8s.kinds import TRAINER
from trainops._policy.vap.evaluate import Decision, decide
from trainops._policy.vap.locate import as_written
from trainops._policy.vap.model import GROUP, AdmissionPolicies, Binding, Policy
from trainops._policy.vap.request import Request
from trainops._predict.dispatch import Find
from trainops._predict.model.admission_context import AdmissionContext
from trainops._predict.model.cluster_view import ClusterView
from trainops._predict.model.workload import Workload
from trainops._schema.catalog import Schemas


def admission_results(
    policies: AdmissionPolicies, view: ClusterView, resource: Resource, workload: Workload | None, before: Find | None
) -> Iterator[Fault | NotChecked]:
    cluster = AdmissionContext(view.schemas, view.find, view.all, sees_all=view.sees_all)
    previous = before(resource.identity) if before else None
    applied = cluster._replace(previous=previous, defaulted=_defaulted(resource, workload))
    yield from policy_faults(policies, resource, applied)
    if workload is None:
        return
    for made in made_from(policies, workload):
        if not _may_apply(policies, made, view.schemas):
            continue
        for result in policy_faults(policies, made, cluster._replace(predicted=True)):
            if workload.hypothetical and isinstance(result, Fault):
                yield result._replace(severity="warning")  # a job may add what a runtime by itself lacks
            else:
                yield result


def made_from(policies: AdmissionPolicies, workload: Workload) -> Iterator[Resource]:
    """What controllers create for a workload. Jobs and Pods are made only if a policy names them."""
    if not workload.hypothetical and workload.job.identity != workload.owner.identity:
        yield workload.job
    for made in workload.objects:
        if made.identity != workload.owner.identity:
            yield made
    if policies.naming("batch", "jobs") or policies.naming("", "pods"):
        from trainops._predict.jobset.controller import children
        from trainops._predict.jobset.template_pods import template_pods

        yield from children(workload)
        yield from template_pods(workload)


def policy_faults(
    policies: AdmissionPolicies, subject: Resource, context: AdmissionContext, is_deletion: bool = False
) -> list[Fault | NotChecked]:
    """What the policies say of one schema-valid object."""
    request = Request(subject, context, is_deletion)
    results: dict[object, Fault | NotChecked] = {}
    for policy in policies.naming(subject.group, request.plural):
        for decision in decide(policy, request, policies.others):
            if decision.result == "pass":
                continue
            if decision.result == "unknown" or decision.binding is None:
                skipped = NotChecked(f"policy `{policy.name}`", decision.message)
                results[skipped] = skipped
                continue
            fault = _fault(policy, decision.binding, decision, request)
            cause = (fault.message, fault.path)
            if decision.denies or cause not in results:  # of two bindings, the one that denies is reported
                results[cause] = fault
    for other in policies.others:
        if other.group == GROUP and not other.kind.endswith("Binding"):
            skipped = NotChecked(f"`{other.title}`", f"trainops does not run a {other.kind}")
            results[skipped] = skipped
    return list(results.values())


def _defaulted(resource: Resource, workload: Workload | None) -> Json | None:
    """The body of one of Trainer's objects with its defaults, which predicting it has applied already."""
    if workload is None or resource.group != TRAINER:
        return None
    if workload.hypothetical and workload.runtime:
        return workload.runtime.body
    return workload.job.body


def _may_apply(policies: AdmissionPolicies, subject: Resource, schemas: Schemas) -> bool:
    """A quick look that spares most predicted objects a request."""
    kind = schemas.kind(f"{subject.body.get('apiVersion')}", subject.kind)
    return kind is None or bool(policies.naming(subject.group, kind.plural))


def _fault(policy: Policy, binding: Binding, decision: Decision, request: Request) -> Fault:
    if decision.clause:
        written_at = policy.source.position(decision.clause.path)
    else:
        written_at = binding.source.position(("spec", "paramRef"))
    if decision.result == "violation":
        message = f"`{policy.name}`: {decision.message}"
        help = f"meet the policy at {written_at}, or ask its owner for a waiver"
    else:
        ignored = "" if policy.fails_closed else ", and its `failurePolicy` lets the object pass"
        message = f"`{policy.name}` could not be evaluated{ignored}: {decision.message}"
        help = f"supply what the policy expects, or correct it at {written_at}"
    severity: Severity = "error" if decision.denies else "warning"
    outcome = _outcome(binding, decision, request.context)
    if request.operation == "DELETE" and decision.result == "error" and outcome is None:
        # A policy on `*` that reads `object` fails on every deletion. That stops one only where it is deployed.
        severity = "warning"
    path = as_written(request.subject.body, decision.path)
    return Fault(message, help, request.subject, path, "policy-violation", outcome, severity, policy=policy.name)


def _outcome(binding: Binding, decision: Decision, context: AdmissionContext) -> Outcome:
    """The cluster refuses the object only if the binding is deployed there as well."""
    if not decision.denies or not context.find(binding.source.identity._replace(namespace="")):
        return None
    return "stuck" if context.predicted else "rejected"
