"""When an MPI job's launcher starts, and when the job ends. Its workers only run sshd, for ever."""

from __future__ import annotations

from trainops._documents.paths import dig, list_at, map_at
from trainops._documents.resources import Fault
from trainops._k8s.pods import JOBS
from trainops._k8s.requests import is_sidecar
from trainops._predict.container.commands import never_ends
from trainops._predict.model.cluster_view import ClusterView
from trainops._predict.model.workload import PodSet, Workload
from trainops._rules.rule import Results, rule
from trainops._rules.trainer._launches import container_run
from trainops._rules.trainer._pods import TRAINJOB, mpi_workers, node_container, patches_of, pods_named, runtime_spec
from trainops._rules.trainer._pools import eligible_pools
from trainops._text import quoted

_JOBSET = ("spec", "template", "spec")  # in a runtime
_WAITS = r"\b(until|while|sleep|getent|nslookup|nc|ssh|ping)\b|wait|ConnectionAttempts"


@rule("workload", kinds=TRAINJOB)
def endless_mpi_job(view: ClusterView, workload: Workload) -> Results:
    """An MPI job waits for its workers to finish, and their SSH servers never do."""
    workers = mpi_workers(workload)
    if workers is None or workload.runtime is None:
        return
    policy = map_at(runtime_spec(workload), "template", "spec", "successPolicy")
    targets = list_at(policy, "targetReplicatedJobs") or [pods.name for pods in workload.pod_sets]
    if workers.name not in targets or (policy.get("operator") == "Any" and len(targets) > 1):
        return
    if not _only_serves_ssh(view, workload, workers):
        return
    message = "the job succeeds only when its workers do, and their sshd never ends, so a finished run keeps its nodes"
    help = "set `successPolicy: {operator: All, targetReplicatedJobs: [launcher]}` in the runtime's `template.spec`"
    path = (*_JOBSET, "successPolicy") if policy else _JOBSET
    yield Fault(message, help, workload.runtime, path, on_key=True)


@rule("workload", kinds=TRAINJOB)
def early_mpi_launcher(view: ClusterView, workload: Workload) -> Results:
    """An MPI launcher starts without waiting for its workers."""
    workers = mpi_workers(workload)
    launcher = pods_named(workload, "launcher")
    if workers is None or launcher is None or workload.runtime is None or workload.hypothetical:
        return  # a job's own script may wait
    spec = runtime_spec(workload)
    if spec.get("podGroupPolicy"):
        return  # a gang starts together, and `dependsOn` would deadlock it
    jobs = list_at(workload.runtime.body, *JOBS)
    names = [job.get("name") for job in jobs]
    index = names.index(launcher.name)
    if dig(spec, "template", "spec", "startupPolicy", "startupPolicyOrder") == "InOrder":
        return
    if any(entry.get("name") == workers.name for entry in list_at(jobs[index], "dependsOn")):
        return
    if _may_wait(view, workload, launcher) or not _only_serves_ssh(view, workload, workers):
        return
    message = "the launcher does not wait for its workers, so it can use up its retries before their sshd is up"
    help = "add `dependsOn: [{name: node, status: Ready}]` to this job"
    if index < names.index(workers.name):
        help += ", and move it below `node`"
    yield Fault(message, help, workload.runtime, (*JOBS, index, "name"))


@rule("workload", kinds=TRAINJOB)
def patch_misses_launcher(view: ClusterView, workload: Workload) -> Results:
    """A patch reaches an MPI job's workers, and not the launcher that trains beside them."""
    workers, launcher = mpi_workers(workload), pods_named(workload, "launcher")
    if not (workers and launcher and dig(runtime_spec(workload), "mlPolicy", "mpi", "runLauncherAsNode")):
        return
    patches = list(patches_of(view, workload.job))
    if any(patch.name == launcher.name for patch in patches):
        return  # its author has the launcher in mind
    fields: tuple[str, ...] = ("volumes", "nodeSelector", "affinity", "tolerations")
    if _lands_with_workers(view, workload, launcher, workers):
        fields = ("volumes",)
    for patch in patches:
        lacking = [field for field in fields if patch.pod.get(field) and _lacks(launcher, workers, field)]
        if lacking and patch.name == workers.name:
            message = f"the launcher is a node of this job, and does not get this patch's {quoted(lacking)}"
            help = "patch both jobs; in a RuntimePatch, with `jobs: [launcher, node]`"
            yield Fault(message, help, workload.job, (*patch.pod_path, lacking[0]), on_key=True)


def _lands_with_workers(view: ClusterView, workload: Workload, launcher: PodSet, workers: PodSet) -> bool:
    pools = eligible_pools(view, workload, launcher)
    return bool(pools) and all(pool in eligible_pools(view, workload, workers) for pool in pools)


def _lacks(launcher: PodSet, workers: PodSet, field: str) -> bool:
    has, wanted = launcher.spec.get(field) or (), workers.spec.get(field) or ()
    if field == "volumes":
        return not {volume.get("name") for volume in wanted} <= {volume.get("name") for volume in has}
    return has != wanted


def _only_serves_ssh(view: ClusterView, workload: Workload, workers: PodSet) -> bool:
    container = node_container(workers)
    if container is None or workers.size < 1:
        return False
    commands = container_run(view, workload, workers, container).commands
    if not commands:
        return False
    last = commands[-1]
    if last.steps and (last.is_conditional or last.steps[-1].statement.operator == "&"):
        return False
    words = [word.basename for word in last.words]
    if "sshd" in words and "timeout" not in words:
        return any(word.startswith("-") and "D" in word for word in words)  # or else it detaches, and the pod ends
    starts_sshd = any(word.basename in ("sshd", "ssh") for command in commands for word in command.words)
    return starts_sshd and never_ends(last.words)


def _may_wait(view: ClusterView, workload: Workload, launcher: PodSet) -> bool:
    if not all(map(is_sidecar, list_at(launcher.spec, "initContainers"))):
        return True
    container = node_container(launcher)
    if container is None:
        return True
    run = container_run(view, workload, launcher, container)
    if not run.words:
        return False
    if run.launch is None or not run.launch.command.is_certain:
        return True  # a script out of view
    return bool(run.scripts) and run.mentions(_WAITS)
