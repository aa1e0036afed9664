"""Gang scheduling: Trainer makes a PodGroup, and the scheduler starts its pods all together or not at all."""

from __future__ import annotations

from trainops._documents.paths import Path, dig, list_at, map_at
from trainops._documents.resources import Fault
from trainops._findings import Severity
from trainops._k8s.scheduling import VOLCANO_QUEUE
from trainops._predict.model.cluster_view import ClusterView
from trainops._predict.model.workload import PodSet, Workload
from trainops._rules.rule import Results, rule
from trainops._rules.trainer._pods import TRAINJOB, accelerators, names_scheduler, replicated_job_path, runtime_spec

_POLICY: Path = ("spec", "podGroupPolicy")
_STARTUP_ORDER: Path = ("spec", "startupPolicy", "startupPolicyOrder")


@rule("workload", kinds=TRAINJOB)
def two_gang_schedulers(view: ClusterView, workload: Workload) -> Results:
    """A runtime asks for both coscheduling and Volcano."""
    if workload.runtime and len(gang_schedulers(workload)) > 1:
        message = "`podGroupPolicy` names both `coscheduling` and `volcano`, and a pod has one scheduler"
        yield Fault(message, "keep the one that the cluster runs", workload.runtime, _POLICY, on_key=True)


@rule("workload", kinds=TRAINJOB)
def gang_deadlock(view: ClusterView, workload: Workload) -> Results:
    """A gang counts pods that are not created until other pods of the gang have run."""
    if len(workload.pod_sets) < 2 or not gang_schedulers(workload):
        return
    jobset = workload.pod_sets[0].holder
    in_order = dig(jobset.body, *_STARTUP_ORDER) == "InOrder"
    first = [workload.pod_sets[0]]
    waiting = []
    for pods in workload.pod_sets[1:]:
        if in_order or dig(jobset.body, *_depends_on_path(pods)):
            waiting.append(pods)
        else:
            first.append(pods)
    if not any(pods.size for pods in waiting):
        return
    # The default scheduler ignores the PodGroup, unless it is itself built with the coscheduling plugin.
    severity: Severity = "error" if any(map(names_scheduler, first)) else "warning"
    path = _STARTUP_ORDER if in_order else _depends_on_path(waiting[0])
    message = f"job `{waiting[0].name}` waits for pods that cannot start without it, since the gang counts them all"
    help = "let all jobs start together, moving preparation into init containers; or remove `podGroupPolicy`"
    yield Fault(message, help, jobset, path, severity=severity, on_key=True)


@rule("workload", kinds=TRAINJOB)
def unreserved_gpus(view: ClusterView, workload: Workload) -> Results:
    """A gang's GPUs are given only as limits, so its PodGroup does not reserve them."""
    if not gang_schedulers(workload):
        return
    for pods in workload.pod_sets:
        for index, container in enumerate(list_at(pods.spec, "containers")):
            for name, count in accelerators(container).items():
                if name not in map_at(container, "resources", "requests"):
                    message = f"the PodGroup does not reserve `{name}`, which is only a limit"
                    path = (*pods.path, "spec", "containers", index, "resources", "limits", name)
                    yield Fault(message, f"add `{name}: {count}` under `requests`", pods.holder, path)


@rule("workload", kinds=TRAINJOB)
def ignored_volcano_setting(view: ClusterView, workload: Workload) -> Results:
    """A job is meant for Volcano, and its pods or its queue's name do not get there."""
    if gang_schedulers(workload) != ["volcano"] or not workload.pod_sets or workload.runtime is None:
        return
    on_default = [pods for pods in workload.pod_sets if not names_scheduler(pods)]
    if on_default:
        name = on_default[0].name
        message = f"the pods of job `{name}` go to the default scheduler, which ignores Volcano's PodGroup"
        help = "set `schedulerName: volcano` in every pod template"
        yield Fault(message, help, workload.runtime, (*_POLICY, "volcano"), on_key=True)
    jobset = workload.pod_sets[0].holder
    used = jobset.annotations.get(VOLCANO_QUEUE, "default")
    for subject in (workload.job, workload.runtime):
        for field in ("annotations", "labels"):
            path = ("metadata", field, VOLCANO_QUEUE)
            wanted = dig(subject.body, *path)
            if wanted is not None and wanted != used:
                message = f"Trainer does not read the queue from here, so the job goes to `{used}`, not `{wanted}`"
                help = "make it an annotation of the JobSet, in the runtime's `spec.template.metadata` or in a patch"
                yield Fault(message, help, subject, path, on_key=True)


def gang_schedulers(workload: Workload) -> list[str]:
    """Those that the runtime's `podGroupPolicy` names."""
    policy = runtime_spec(workload).get("podGroupPolicy")
    if not policy:
        return []
    return [name for name in ("coscheduling", "volcano") if policy.get(name) is not None]


def _depends_on_path(pods: PodSet) -> Path:
    return (*replicated_job_path(pods), "dependsOn")
