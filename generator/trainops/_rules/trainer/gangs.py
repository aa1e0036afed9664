"""Gang scheduling: Trainer makes a PodGroup, and the scheduler starts its pods all together or not at all."""

from __future__ import annotations

from trainops._documents.paths import Path, dig, list_at, map_at
from trainops._documents.resources import Fault
from trainops._predict.model.cluster_view import ClusterView
from trainops._predict.model.workload import PodSet, Workload
from trainops._rules.rule import Results, rule
from trainops._rules.trainer._pods import TRAINJOB, accelerators

_POLICY: Path = ("spec", "podGroupPolicy")
_VOLCANO_QUEUE = "scheduling.volcano.sh/queue-name"


@rule("workload", kinds=TRAINJOB)
def two_gang_schedulers(view: ClusterView, workload: Workload) -> Results:
    """A runtime asks for both coscheduling and Volcano."""
    if workload.runtime and len(_policies(workload)) > 1:
        message = "`podGroupPolicy` names both `coscheduling` and `volcano`, and a pod has one scheduler"
        yield Fault(message, "keep the one that the cluster runs", workload.runtime, _POLICY, on_key=True)


@rule("workload", kinds=TRAINJOB)
def gang_deadlock(view: ClusterView, workload: Workload) -> Results:
    """A gang counts pods that are not created until other pods of the gang have run."""
    if not _policies(workload) or len(workload.pod_sets) < 2:
        return
    jobset = workload.pod_sets[0].holder
    path: Path = ("spec", "startupPolicy", "startupPolicyOrder")
    held = list(workload.pod_sets[1:])
    if dig(jobset.body, *path) != "InOrder":
        held = [pods for pods in held if dig(jobset.body, *pods.path[:3], "dependsOn")]
        path = (*held[0].path[:3], "dependsOn") if held else ()
    first = [pods for pods in workload.pod_sets if not any(pods is other for other in held)]
    if any(pods.size for pods in held):
        message = f"job `{held[0].name}` waits for pods that cannot start without it, since the gang counts them all"
        help = "let all jobs start together, moving preparation into init containers; or remove `podGroupPolicy`"
        certain = any(map(_names_scheduler, first))
        yield Fault(message, help, jobset, path, severity="error" if certain else "warning", on_key=True)


@rule("workload", kinds=TRAINJOB)
def unreserved_gpus(view: ClusterView, workload: Workload) -> Results:
    """A gang's GPUs are given only as limits, so its PodGroup does not reserve them."""
    for pods in workload.pod_sets if _policies(workload) else ():
        for index, container in enumerate(list_at(pods.spec, "containers")):
            for name, count in accelerators(container).items():
                if name not in map_at(container, "resources", "requests"):
                    message = f"the PodGroup does not reserve `{name}`, which is only a limit"
                    path = (*pods.path, "spec", "containers", index, "resources", "limits", name)
                    yield Fault(message, f"add `{name}: {count}` under `requests`", pods.holder, path)


@rule("workload", kinds=TRAINJOB)
def ignored_volcano_setting(view: ClusterView, workload: Workload) -> Results:
    """A job is meant for Volcano, and its pods or its queue's name do not get there."""
    if _policies(workload) != ["volcano"] or not workload.pod_sets or workload.runtime is None:
        return
    if stray := [pods for pods in workload.pod_sets if not _names_scheduler(pods)]:
        message = f"the pods of job `{stray[0].name}` go to the default scheduler, which ignores Volcano's PodGroup"
        help = "set `schedulerName: volcano` in every pod template"
        yield Fault(message, help, workload.runtime, (*_POLICY, "volcano"), on_key=True)
    used = workload.pod_sets[0].holder.annotations.get(_VOLCANO_QUEUE, "default")
    for subject in (workload.job, workload.runtime):
        for field in ("annotations", "labels"):
            if (wanted := dig(subject.body, "metadata", field, _VOLCANO_QUEUE)) not in (None, used):
                message = f"Trainer does not read the queue from here, so the job goes to `{used}`, not `{wanted}`"
                help = "make it an annotation of the JobSet, in the runtime's `spec.template.metadata` or in a patch"
                yield Fault(message, help, subject, ("metadata", field, _VOLCANO_QUEUE), on_key=True)


def _policies(workload: Workload) -> list[str]:
    policy = workload.runtime and workload.runtime.spec.get("podGroupPolicy")
    return [name for name in ("coscheduling", "volcano") if policy.get(name) is not None] if policy else []


def _names_scheduler(pods: PodSet) -> bool:
    return pods.spec.get("schedulerName") not in (None, "", "default-scheduler")
