"""Shows the project's admission policies an object, and all that the cluster will make of it."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

from trainops._documents.resources import Fault, Resource
from trainops._findings import NotChecked
from trainops._k8s.kinds import TRAIN_JOB
from trainops._policy.vap.policies import AdmissionContext, Policies, may_apply, policy_faults
from trainops._predict.dispatch import Find
from trainops._predict.model.cluster_view import ClusterView
from trainops._predict.model.workload import Workload


def admission_results(
    policies: Policies, context: ClusterView, resource: Resource, workload: Workload | None, before: Find | None
) -> Iterator[Fault | NotChecked]:
    cluster = partial(AdmissionContext, context.schemas, context.find, context.all, sees_all=context.sees_all)
    previous, defaulted = before(resource.identity) if before else None, None
    if workload and resource.group == TRAIN_JOB[0]:  # predicting it has applied the defaults already
        defaulted = (workload.runtime if workload.hypothetical and workload.runtime else workload.job).body
    yield from policy_faults(policies, resource, cluster(previous=previous, defaulted=defaulted))
    if workload is None:
        return
    for made in made_from(policies, workload):
        if not may_apply(policies, made, context.schemas):
            continue
        for result in policy_faults(policies, made, cluster(predicted=True)):
            # A job may add what a runtime by itself lacks.
            yield result._replace(severity="warning") if workload.hypothetical and isinstance(result, Fault) else result


def made_from(policies: Policies, workload: Workload) -> Iterator[Resource]:
    if not workload.hypothetical and workload.job.identity != workload.owner.identity:
        yield workload.job
    yield from (made for made in workload.objects if made.identity != workload.owner.identity)
    if policies.naming("batch", "jobs") or policies.naming("", "pods"):
        from trainops._predict.jobset.controller import children
        from trainops._predict.jobset.template_pods import template_pods

        yield from children(workload)
        yield from template_pods(workload)
