"""Whether the resources that a runtime gives survive a TrainJob's `resourcesPerNode`."""

from __future__ import annotations

from trainops._documents.paths import Json, dig, list_at
from trainops._documents.resources import Fault, Resource
from trainops._findings import Severity
from trainops._k8s.devices import is_accelerator
from trainops._predict.model.cluster_view import ClusterView
from trainops._predict.model.releases import release
from trainops._predict.model.workload import Workload
from trainops._rules.rule import Results, rule
from trainops._rules.trainer._pods import (
    PER_NODE,
    TRAINJOB,
    accelerators,
    node_container,
    resources_of,
    runtime_node_container,
)
from trainops._text import comma_quoted


@rule("workload", kinds=TRAINJOB)
def lost_resources(view: ClusterView, workload: Workload) -> Results:
    """`resourcesPerNode` takes away resources that the runtime gives."""
    job = workload.job
    if dig(job.body, *PER_NODE) is None:
        return
    for pods in workload.pod_sets:
        if pods.step != "trainer" and pods.name != "node":
            continue
        before = runtime_node_container(workload, pods.name)
        after = node_container(pods)
        if before is None or after is None:
            continue
        fault = _lost_claims(view, job, before.body, after.body) or _lost_amounts(view, job, before.body, after.body)
        if fault:
            yield fault
            return


def _lost_claims(view: ClusterView, job: Resource, before: Json, after: Json) -> Fault | None:
    per_node = dig(job.body, *PER_NODE)
    claims = list_at(before, "resources", "claims") or list_at(per_node, "claims")
    if not claims or list_at(after, "resources", "claims"):
        return None
    arrived = resources_of({"resources": per_node}).keys() <= resources_of(after).keys()
    if not arrived:
        return None  # `ignored-override` says so
    version = view.cluster.trainer
    names = comma_quoted(claim.get("name") for claim in claims)
    message = f"with `resourcesPerNode`, Trainer {version} leaves the container without its resource claim {names}"
    help = "restate `claims` here"
    if release(version).merges_resources:  # the merge keeps only requests and limits
        help = "set requests, limits and claims in the runtime, and remove `resourcesPerNode`"
    return Fault(message, help, job, PER_NODE, on_key=True)


def _lost_amounts(view: ClusterView, job: Resource, before: Json, after: Json) -> Fault | None:
    had, has = resources_of(before), resources_of(after)
    lost = [name for name in had if name not in has]
    if any(map(is_accelerator, has)):  # another kind of device takes the place of the runtime's
        lost = [name for name in lost if not is_accelerator(name)]
    if not lost or not accelerators(before):
        return None
    severity: Severity = "error" if any(map(is_accelerator, lost)) else "warning"
    message = (
        f"in Trainer {view.cluster.trainer} `resourcesPerNode` replaces all of the runtime's resources, "
        f"so pods lose {comma_quoted(lost)}"
    )
    restated = ", ".join(f"{name}: {had[name]}" for name in lost)
    return Fault(message, f"restate `{restated}` here", job, PER_NODE, severity=severity, on_key=True)
