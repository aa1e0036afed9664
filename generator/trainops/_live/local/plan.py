"""Turns the predicted pods of a job into commands for this machine."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterator, Mapping
from typing import Literal, NamedTuple

from trainops._documents.paths import Json, dig, list_at, map_at, put
from trainops._documents.resources import Identity, Resource
from trainops._findings import UsageError
from trainops._k8s.requests import is_sidecar
from trainops._live.local.kubelet import Kubelet, expand
from trainops._live.local.network import Network, port_variables, refuse_other_hosts, with_local_ports
from trainops._live.local.volumes import Volumes, with_local_paths
from trainops._predict.jobset.controller import children
from trainops._predict.model.workload import PodSet, Workload

_MOST_NODES = 256
MOST_UNASKED = 16  # processes at once; each imports torch, and a job for GPUs may ask for hundreds
_NODES, _PROCS = "PET_NNODES", "PET_NPROC_PER_NODE"
_FLAGS = {_NODES: r"--nnodes", _PROCS: r"--nproc[-_]per[-_]node"}
_JOBSET, _INDEX = "jobset.sigs.k8s.io/", "batch.kubernetes.io/job-completion-index"

Role = Literal["init", "sidecar", "main"]


class Options(NamedTuple):
    nodes: int | None
    procs: int | None
    variables: dict[str, str]
    mounts: dict[str, str]
    entrypoint: list[str]


class Container(NamedTuple):
    label: str  # what its lines are prefixed with
    role: Role
    command: list[str]
    variables: dict[str, str]
    folder: str | None


class Stage(NamedTuple):
    """A replicated job: its pods, each as its containers in order."""

    name: str
    pods: list[list[Container]]
    needs: dict[str, str]  # Complete or Ready, by stage


class Plan(NamedTuple):
    stages: list[Stage]
    goal: list[str]  # the stages that must complete
    any_suffices: bool
    volumes: Volumes
    notes: list[str]  # where the run differs from the cluster's
    secrets: set[str]


def plan_run(workload: Workload, find: Callable[[Identity], Resource | None], options: Options, root: str) -> Plan:
    """Writes nothing; volumes will lie below `root`. Raises UsageError."""
    if not workload.pod_sets:
        raise UsageError("the job has no pods; see `trainops validate`")
    jobset = workload.pod_sets[0].holder.spec
    firsts = [each.body for each in children(workload) if each.kind == "Pod"]
    pods = [list(_pods(each, first, options)) for each, first in zip(workload.pod_sets, firsts, strict=True)]
    planner = _Planner([pod for each in pods for pod in each], find, options, root)
    stages: list[Stage] = []
    for pod_set, own, job in zip(workload.pod_sets, pods, jobset["replicatedJobs"], strict=True):
        needs = {each["name"]: each["status"] for each in list_at(job, "dependsOn")}
        if stages and dig(jobset, "startupPolicy", "startupPolicyOrder") == "InOrder":
            needs[stages[-1].name] = "Ready"
        stages.append(Stage(pod_set.name, [list(planner.containers(pod_set, pod, len(own))) for pod in own], needs))
    if not any(pod for stage in stages for pod in stage.pods):
        raise UsageError("no container of the job has a command; give the image's with --entrypoint")
    goal = list_at(jobset, "successPolicy", "targetReplicatedJobs") or [stage.name for stage in stages]
    any_suffices = dig(jobset, "successPolicy", "operator") == "Any"
    return Plan(stages, goal, any_suffices, planner.volumes, list(dict.fromkeys(planner.notes)), planner.secrets)


def _is_distributed(pod_set: PodSet) -> bool:
    """The trainer, or a later phase that is set up like it."""
    names = (entry["name"] for _, container in pod_set.containers() for entry in list_at(container, "env"))
    return pod_set.step == "trainer" or _NODES in names


def _pods(pod_set: PodSet, first: Json, options: Options) -> Iterator[Json]:
    """Prediction gives the first pod of the first Job; the others differ in their indexes."""
    replicas = max(int(dig(pod_set.holder.body, *pod_set.path[:3], "replicas")), 0)
    size = pod_set.size // (replicas or 1)
    if options.nodes and _is_distributed(pod_set):
        size = options.nodes
        if size > _MOST_NODES:
            raise UsageError(f"--nodes {size} is too many for one machine; choose at most {_MOST_NODES}")
    elif pod_set.size > MOST_UNASKED:
        remedy = "choose fewer with --nodes" if _is_distributed(pod_set) else "lower its size in a copy of the runtime"
        raise UsageError(f"`{pod_set.name}` has {pod_set.size:,} pods, too many for one machine; {remedy}")
    stem = first["metadata"]["labels"]["job-name"].removesuffix("-0")
    for replica in range(replicas):
        for index in range(size):
            job, name = f"{stem}-{replica}", f"{stem}-{replica}-{index}"
            pod = put(first, ("metadata", "name"), name)
            pod = put(pod, ("spec", "hostname"), name) if "hostname" in pod["spec"] else pod
            for field in ("labels", "annotations"):
                marks = map_at(pod, "metadata", field)
                own = {_INDEX: f"{index}", "job-name": job, "batch.kubernetes.io/job-name": job}
                for key in (f"{_JOBSET}job-{which}index" for which in ("", "global-", "group-")):
                    own[key] = f"{int(marks.get(key, 0)) + replica}"
                pod = put(pod, ("metadata", field), {key: own.get(key, value) for key, value in marks.items()})
            yield pod


class _Planner:
    def __init__(self, pods: list[Json], find: Callable[[Identity], Resource | None], options: Options, root: str):
        self.notes: list[str] = []
        self.secrets: set[str] = set()
        self.volumes = Volumes(root, options.mounts, self.notes.append)
        self._find, self._options, self._network = find, options, Network(pods)
        for pod in pods:
            self.volumes.learn(pod["spec"])

    def containers(self, pod_set: PodSet, pod: Json, nodes: int) -> Iterator[Container]:
        kubelet = Kubelet(pod, self._find, self.notes.append)
        listed: list[tuple[Role, Json]] = [
            *(("sidecar" if is_sidecar(each) else "init", each) for each in list_at(pod, "spec", "initContainers")),
            *(("main", each) for each in list_at(pod, "spec", "containers")),
        ]
        mains = [each for role, each in listed if role == "main"]
        principal = next((each for each in mains if each["name"] == "node"), mains[0] if mains else None)
        # The job's own name is the same in every prefix.
        label = pod["metadata"]["name"].removeprefix(f"{pod_set.holder.name}-")
        for role, container in listed:
            trains = container is principal and not (pod_set.step or "").endswith("initializer")
            words = list_at(container, "command") or (self._options.entrypoint if trains else [])
            if words:
                own = label if container is principal else f"{label}/{container['name']}"
                words = [*words, *list_at(container, "args")]
                yield Container(own, role, *self._localised(pod_set, pod, container, words, kubelet, nodes))
            elif trains and _is_distributed(pod_set):
                problem = f"`{pod_set.name}` has no `command`, and its image's entrypoint is not known here"
                raise UsageError(f"{problem}; give it with --entrypoint")
            else:
                self.notes.append(f"container `{container['name']}` is left out: only its image knows its command")
        self.secrets |= kubelet.secrets

    def _localised(
        self, pod_set: PodSet, pod: Json, container: Json, words: list[str], kubelet: Kubelet, nodes: int
    ) -> tuple[list[str], dict[str, str], str | None]:
        # The first pass learns what the cluster would set. In the second, what refers to a changed value follows it.
        given = self._options.variables
        variables = Kubelet(pod, self._find, lambda _: None).variables(container, given)
        command = "\0".join(expand(word, variables) for word in words)
        sizes = self._sizes(variables, command, nodes) if _is_distributed(pod_set) else {}
        ports = self._network.ports(variables, command.split("\0"), pod_set.name)
        fixed = _resized(variables, sizes) | port_variables(variables, ports) | given
        variables = kubelet.variables(container, fixed)
        mounts = self.volumes.mounts(pod, container, kubelet, variables)

        def local(text: str) -> str:
            return with_local_paths(with_local_ports(self._network.with_local_hosts(text), ports), mounts)

        command = "\0".join(expand(word, variables) for word in words)
        for name, size in sizes.items():
            command = re.sub(rf"({_FLAGS[name]}[=\s\0]+[\"']?)[\w:]+", rf"\g<1>{size}", command)
        variables = {name: value if name in given else local(value) for name, value in variables.items()}
        words = local(command).split("\0")
        refuse_other_hosts(variables, words)
        hostname = pod["spec"].get("hostname") or pod["metadata"]["name"]
        return words, {"HOSTNAME": hostname} | variables, self._folder(container.get("workingDir"), mounts)

    def _sizes(self, variables: Mapping[str, str], command: str, nodes: int) -> dict[str, int]:
        """Those of the node count and the processes per node that differ from the cluster's."""
        options = self._options
        flag = re.search(rf"{_FLAGS[_PROCS]}[=\s\0]+[\"']?(\w+)", command)
        asked = flag[1] if flag else variables.get(_PROCS, "1")
        sizes = {name: size for name, size in ((_NODES, options.nodes), (_PROCS, options.procs)) if size}
        if not options.procs and not asked.isdecimal():
            self.notes.append(f"one process a node, where the cluster has `{asked}`; choose with --procs")
            sizes[_PROCS] = 1
        elif not options.procs and int(asked) > 1 and (total := nodes * int(asked)) > MOST_UNASKED:
            remedy = "choose with --nodes and --procs"
            raise UsageError(f"the job has {total:,} processes ({asked} a node), too many to start unasked; {remedy}")
        return sizes

    def _folder(self, wanted: str | None, mounts: Mapping[str, str]) -> str | None:
        if wanted and (local := with_local_paths(wanted, mounts)) != wanted:
            return os.path.normpath(local)
        if wanted:
            self.notes.append(f"commands start in the current folder, not in {wanted}; or use --mount {wanted}=DIR")
        return None


def _resized(variables: Mapping[str, str], sizes: Mapping[str, int]) -> dict[str, str]:
    changed = {name: f"{size}" for name, size in sizes.items() if name in variables}
    nodes, procs, world = (variables.get(name, "") for name in (_NODES, _PROCS, "WORLD_SIZE"))
    # A migrated job spells out its WORLD_SIZE, which counts either nodes or processes.
    if sizes and nodes.isdecimal():
        if world == nodes:
            changed["WORLD_SIZE"] = f"{sizes.get(_NODES, nodes)}"
        elif procs.isdecimal() and world == f"{int(nodes) * int(procs)}":
            changed["WORLD_SIZE"] = f"{sizes.get(_NODES, int(nodes)) * sizes.get(_PROCS, int(procs))}"
    return changed
