"""The queues of Volcano and of the KAI scheduler."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from trainops._documents.paths import Path, dig, map_at
from trainops._documents.resources import Fault, Identity, Resource
from trainops._findings import NotChecked
from trainops._k8s.amounts import number, say, scarcest_first, total
from trainops._k8s.devices import is_gpu
from trainops._k8s.kinds import TRAINING_KINDS
from trainops._k8s.quantities import nanos
from trainops._k8s.requests import Amounts, pod_requests
from trainops._k8s.scheduling import VOLCANO_QUEUE
from trainops._predict.model.cluster_view import ClusterView
from trainops._predict.model.edit_paths import gang_path
from trainops._predict.model.phases import needs_all_pods
from trainops._predict.model.workload import Workload
from trainops._rules.rule import Results, rule
from trainops._rules.trainer._pods import names_scheduler, training_pods
from trainops._rules.trainer.gangs import gang_schedulers
from trainops._text import did_you_mean

_KAI_QUEUE = "kai.scheduler/queue"
_KAI = "scheduling.run.ai"
_VOLCANO = "scheduling.volcano.sh"
_BUILT_IN = {_KAI: ("default-queue", "default-parent-queue"), _VOLCANO: ("default", "root")}


class _Choice(NamedTuple):
    """Where a job names its queue."""

    group: str
    subject: Resource
    path: Path

    @property
    def queue(self) -> Identity:
        return Identity(self.group, "Queue", "", f"{dig(self.subject.body, *self.path)}")


@rule("workload", kinds=TRAINING_KINDS)
def ignored_kai_queue(view: ClusterView, workload: Workload) -> Results:
    """A job names a queue of the KAI scheduler, and does not get there."""
    if not workload.is_submitted or not workload.pod_sets:
        return
    label = _kai_setting(workload, "labels")
    annotation = _kai_setting(workload, "annotations")
    if annotation and not label:
        message = "KAI reads the queue only from a label, so the job goes to `default-queue`"
        yield Fault(message, "make it a label", annotation.subject, annotation.path, on_key=True)
    elif label and not any(map(names_scheduler, workload.pod_sets)):
        message = "the pods go to the default scheduler, which ignores KAI's queues"
        help = "set `schedulerName: kai-scheduler` in every pod template"
        yield Fault(message, help, label.subject, label.path, on_key=True)


def other_queue_results(view: ClusterView, workload: Workload) -> Iterator[Fault | NotChecked]:
    choice = _chosen_queue(workload)
    if choice is None:
        return
    # kustomize gives a namespace to any kind that it does not know, and the API server drops it.
    known = view.inventory.identities(choice.group, "Queue")
    wanted = next((identity for identity in known if identity.name == choice.queue.name), choice.queue)
    queue = view.find(wanted)
    if queue:
        yield from _over_limit(workload, queue)
        return
    if wanted.name in _BUILT_IN[wanted.group] or view.exists(wanted):
        return
    names = [identity.name for identity in known] + view.names(wanted.group, wanted.kind)
    if not names or view.exists(wanted) is None:
        yield NotChecked(f"Queue {wanted.name}", "the scheduler's queues are not in view")
        return
    help = did_you_mean(wanted.name, names, "add it to an overlay, or list it under the cluster's `existing`")
    yield Fault(f"there is no Queue `{wanted.name}`", help, choice.subject, choice.path, "missing-queue", "stuck")


def _chosen_queue(workload: Workload) -> _Choice | None:
    if not workload.is_submitted or not any(map(names_scheduler, workload.pod_sets)):
        return None
    jobset = workload.pod_sets[0].holder
    if gang_schedulers(workload) == ["volcano"] and VOLCANO_QUEUE in jobset.annotations:
        return _Choice(_VOLCANO, jobset, ("metadata", "annotations", VOLCANO_QUEUE))
    return _kai_setting(workload, "labels")


def _kai_setting(workload: Workload, field: str) -> _Choice | None:
    """KAI looks at a pod's topmost owner, and then at the pod."""
    holders = [(workload.job, ()), *((pods.holder, pods.path) for pods in workload.pod_sets)]
    for subject, path in holders:
        if _KAI_QUEUE in map_at(subject.body, *path, "metadata", field):
            return _Choice(_KAI, subject, (*path, "metadata", field, _KAI_QUEUE))
    return None


def _over_limit(workload: Workload, queue: Resource) -> Iterator[Fault]:
    gang = training_pods(workload)
    if not gang or not needs_all_pods(workload):
        return
    needed = total((pods.size, pod_requests(pods.spec)) for pods in gang)
    limits = _limits(queue, needed)
    for resource in scarcest_first(limits):
        if needed.get(resource, 0) > limits[resource]:
            most = number(resource, limits[resource])
            message = f"the job needs {say(resource, needed[resource])} at once, and Queue `{queue.name}` allows {most}"
            largest = max(gang, key=lambda pods: pods.size)
            path = gang_path(workload, largest, resource)
            help = "run fewer or smaller pods, or raise the queue's limit"
            yield Fault(message, help, largest.holder, path, "exceeds-queue-quota", "stuck")
            return


def _limits(queue: Resource, needed: Amounts) -> Amounts:
    if queue.group == _VOLCANO:
        return {name: nanos(amount) for name, amount in map_at(queue.spec, "capability").items() if nanos(amount) > 0}
    limit = nanos(dig(queue.spec, "resources", "gpu", "limit"))  # -1 is none
    return {name: limit for name in needed if is_gpu(name) and limit > 0}
