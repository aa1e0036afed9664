"""A JobSet's failure policy, which acts only once a Job has failed."""

from __future__ import annotations

from trainops._documents.paths import Json, list_at, map_at
from trainops._documents.resources import Fault
from trainops._k8s.kinds import JOBSET, TRAIN_JOB, kind_names
from trainops._predict.model.cluster_view import ClusterView
from trainops._predict.model.workload import PodSet, Workload
from trainops._rules.rule import Results, rule
from trainops._rules.trainer._pods import training_pods

_POLICY = ("spec", "failurePolicy")


@rule("workload", kinds=kind_names([TRAIN_JOB, JOBSET]))
def ineffective_restart_policy(view: ClusterView, workload: Workload) -> Results:
    """A JobSet's `failurePolicy`, or one of its rules, does not get its turn."""
    if not workload.pod_sets:
        return
    jobset = workload.pod_sets[0].holder
    policy = map_at(jobset.body, *_POLICY)
    if not policy:
        return
    retrying = [pods for pods in training_pods(workload) if pods.size > 1 and _retries_by_itself(pods)]
    if retrying and policy.get("maxRestarts"):
        message = f"a failed pod of `{retrying[0].name}` restarts alone, up to six times, before this restarts them all"
        help = "set `backoffLimit: 0` in that Job template, and `restartPolicy: Never` in its pod"
        yield Fault(message, help, jobset, _POLICY, on_key=True)

    has_pod_policy = any("podFailurePolicy" in _job_spec(pods) for pods in workload.pod_sets)
    rules = list_at(policy, "rules")
    for index, entry in enumerate(rules):
        path = (*_POLICY, "rules", index, "action")
        if any(map(_matches_every_failure, rules[:index])):
            message = "an earlier rule matches every failure, so this one is never reached"
            yield Fault(message, "move this rule above that one", jobset, path)
        elif entry.get("onJobFailureReasons") == ["PodFailurePolicy"] and not has_pod_policy:
            message = "this rule waits for a `podFailurePolicy` to fail a Job, and no Job has one"
            yield Fault(message, "add a `podFailurePolicy` to the Job template", jobset, path)


def _job_spec(pods: PodSet) -> Json:
    return map_at(pods.holder.body, *pods.path[:-1])


def _retries_by_itself(pods: PodSet) -> bool:
    return _job_spec(pods).keys().isdisjoint(("backoffLimit", "backoffLimitPerIndex", "podFailurePolicy"))


def _matches_every_failure(entry: Json) -> bool:
    return not any(map(entry.get, ("onJobFailureReasons", "onJobFailureMessagePatterns", "targetReplicatedJobs")))
