"""Turns the predicted pods of a job into commands for this machine."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping
from typing import Literal, NamedTuple

from trainops._documents.paths import Json, dig, list_at
from trainops._findings import UsageError
from trainops._k8s.requests import is_sidecar
from trainops._live.local import sizes
from trainops._live.local.kubelet import Find, Kubelet
from trainops._live.local.network import WORD_BREAK, Network, port_variables, refuse_other_hosts, with_local_ports
from trainops._live.local.pods import all_pods
from trainops._live.local.volumes import Volumes, with_local_paths
from trainops._predict.container.environment import expand
from trainops._predict.jobset.controller import children
from trainops._predict.model.workload import PodSet, Workload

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


class _Pod(NamedTuple):
    body: Json
    pod_set: PodSet
    nodes: int  # how many pods its set has here
    kubelet: Kubelet


def plan_run(workload: Workload, find: Find, options: Options, root: str) -> Plan:
    """Writes nothing; volumes will lie below `root`. Raises UsageError."""
    if not workload.pod_sets:
        raise UsageError("the job has no pods; see `trainops validate`")
    jobset = workload.pod_sets[0].holder.spec
    first_pods = [child.body for child in children(workload) if child.kind == "Pod"]
    pods_by_set = [
        all_pods(pod_set, first, options.nodes) for pod_set, first in zip(workload.pod_sets, first_pods, strict=True)
    ]
    planner = _Planner([pod for pods in pods_by_set for pod in pods], find, options, root)
    in_order = dig(jobset, "startupPolicy", "startupPolicyOrder") == "InOrder"
    stages: list[Stage] = []
    for pod_set, pods, job in zip(workload.pod_sets, pods_by_set, jobset["replicatedJobs"], strict=True):
        needs = {dependency["name"]: dependency["status"] for dependency in list_at(job, "dependsOn")}
        if in_order and stages:
            needs[stages[-1].name] = "Ready"
        containers = [planner.containers(pod_set, pod, len(pods)) for pod in pods]
        stages.append(Stage(pod_set.name, containers, needs))
    if not any(pod for stage in stages for pod in stage.pods):
        raise UsageError("no container of the job has a command; give the image's with --entrypoint")
    return Plan(
        stages=stages,
        goal=list_at(jobset, "successPolicy", "targetReplicatedJobs") or [stage.name for stage in stages],
        any_suffices=dig(jobset, "successPolicy", "operator") == "Any",
        volumes=planner.volumes,
        notes=list(dict.fromkeys(planner.notes)),
        secrets=planner.secrets,
    )


class _Planner:
    def __init__(self, pods: list[Json], find: Find, options: Options, root: str) -> None:
        self.notes: list[str] = []
        self.secrets: set[str] = set()
        self.volumes = Volumes(root, options.mounts, self.notes.append)
        self._find = find
        self._options = options
        self._network = Network(pods)
        for pod in pods:
            self.volumes.share_claims(pod["spec"])

    def containers(self, pod_set: PodSet, body: Json, nodes: int) -> list[Container]:
        pod = _Pod(body, pod_set, nodes, Kubelet(body, self._find, self.notes.append))
        main_name = pod_set.main_container.get("name")
        is_initializer = (pod_set.step or "").endswith("initializer")
        # The job's own name would be the same in every label.
        pod_label = body["metadata"]["name"].removeprefix(f"{pod_set.holder.name}-")
        planned = []
        for role, container in _in_starting_order(body):
            is_main = role == "main" and container["name"] == main_name
            trains = is_main and not is_initializer
            command = list_at(container, "command")
            if trains and not command:
                command = self._options.entrypoint
            if command:
                label = pod_label if is_main else f"{pod_label}/{container['name']}"
                planned.append(self._local_container(pod, container, command, label, role))
            elif trains and sizes.is_distributed(pod_set):
                problem = f"`{pod_set.name}` has no `command`, and its image's entrypoint is not known here"
                raise UsageError(f"{problem}; give it with --entrypoint")
            else:
                self.notes.append(f"container `{container['name']}` is left out: only its image knows its command")
        self.secrets |= pod.kubelet.secrets
        return planned

    def _local_container(self, pod: _Pod, container: Json, command: list[str], label: str, role: Role) -> Container:
        overrides = self._options.variables
        words = [*command, *list_at(container, "args")]

        # First, what the cluster would set. Its notes are dropped, since the second pass makes them again.
        on_cluster = Kubelet(pod.body, self._find, lambda _: None).variables(container, overrides)
        line_on_cluster = _command_line(words, on_cluster)
        new_sizes = self._sizes(pod, on_cluster, words)
        ports = self._network.ports(on_cluster, line_on_cluster, pod.pod_set.name)

        # Then again with local sizes and ports, so that whatever refers to one of them follows it.
        fixed = sizes.resized_variables(on_cluster, new_sizes) | port_variables(on_cluster, ports) | overrides
        variables = pod.kubelet.variables(container, fixed)
        mounts = self.volumes.mounts(pod.body, container, pod.kubelet, variables)

        def localized(text: str) -> str:
            text = self._network.with_local_hosts(text)
            text = with_local_ports(text, ports)
            return with_local_paths(text, mounts)

        line = sizes.resized_command(_command_line(words, variables), new_sizes)
        local_words = localized(line).split(WORD_BREAK)
        variables = {name: localized(value) for name, value in variables.items()} | overrides
        refuse_other_hosts(variables, local_words)
        hostname = pod.body["spec"].get("hostname") or pod.body["metadata"]["name"]
        folder = self._working_folder(container.get("workingDir"), mounts)
        return Container(label, role, local_words, {"HOSTNAME": hostname} | variables, folder)

    def _sizes(self, pod: _Pod, variables: Mapping[str, str], words: list[str]) -> sizes.Sizes:
        chosen: sizes.Sizes = {}
        if not sizes.is_distributed(pod.pod_set):
            return chosen
        if self._options.nodes:
            chosen[sizes.NODES] = self._options.nodes
        procs = sizes.procs_on_cluster(variables, words)
        if self._options.procs:
            chosen[sizes.PROCS] = self._options.procs
        elif procs.isdecimal():
            sizes.require_few_processes(pod.nodes, int(procs))
        else:
            self.notes.append(f"one process a node, where the cluster has `{procs}`; choose with --procs")
            chosen[sizes.PROCS] = 1
        return chosen

    def _working_folder(self, wanted: str | None, mounts: Mapping[str, str]) -> str | None:
        if not wanted:
            return None
        local = with_local_paths(wanted, mounts)
        if local == wanted:
            self.notes.append(f"commands start in the current folder, not in {wanted}; or use --mount {wanted}=DIR")
            return None
        return os.path.normpath(local)


def _in_starting_order(pod: Json) -> Iterator[tuple[Role, Json]]:
    for container in list_at(pod, "spec", "initContainers"):
        if is_sidecar(container):
            yield "sidecar", container
        else:
            yield "init", container
    for container in list_at(pod, "spec", "containers"):
        yield "main", container


def _command_line(words: list[str], variables: Mapping[str, str]) -> str:
    return WORD_BREAK.join(expand(word, variables) for word in words)
