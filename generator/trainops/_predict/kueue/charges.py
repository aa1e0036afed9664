"""The pods as Kueue sees them, and what it charges a queue for one."""

from __future__ import annotations

import re

from trainops._documents.paths import Json, list_at, map_at
from trainops._k8s.kinds import KUEUE
from trainops._k8s.quantities import ONE, nanos
from trainops._k8s.requests import Amounts, pod_requests
from trainops._predict.apiserver.limit_ranger import with_defaults
from trainops._predict.apiserver.pod_demand import Demand, in_namespace, with_runtime_class
from trainops._predict.kueue.device_classes import claimed_amounts
from trainops._predict.kueue.local_queues import is_job, is_queued_trainjob
from trainops._predict.kueue.releases import kueue_release
from trainops._predict.kueue.write_back import as_kueue_reads, changes
from trainops._predict.model.cluster_view import ClusterView
from trainops._predict.model.releases import release
from trainops._predict.model.workload import PodSet, Workload
from trainops._predict.trainer.predict import predict_trainjob


def charges(view: ClusterView, workload: Workload) -> list[Demand]:
    """Every pod set, with the size that Kueue admits. All are summed, even those that run in turn."""
    kueue = kueue_release(view.cluster)
    ranges = in_namespace(view, "LimitRange", workload.namespace)
    rebuilt = _as_kueue_builds(view, workload)
    demands = []
    for pods in workload.pod_sets:
        if pods.size == 0:
            continue
        seen = rebuilt.get(pods.name, pods)
        spec = with_defaults(with_runtime_class(view, seen.spec), ranges, limits_first=kueue.limits_before_defaults)
        amounts = _configured(pod_requests(spec), view.cluster.kueue_config)
        if kueue.charges_device_claims:
            _add(amounts, claimed_amounts(view, seen, workload.namespace))
        demands.append(Demand(pods._replace(size=_least_size(workload, pods)), spec, amounts))
    return demands


def _least_size(workload: Workload, pods: PodSet) -> int:
    """The pods of a Deployment are admitted one by one, and a Job may agree to be admitted in part."""
    if not is_job(workload) and workload.job.kind != "StatefulSet":
        return 1
    least = f"{workload.job.annotations.get(f'{KUEUE}/job-min-parallelism')}"
    if workload.job.group == "batch" and re.fullmatch("[0-9]{1,9}", least):
        return max(1, min(pods.size, int(least)))
    return pods.size


def _as_kueue_builds(view: ClusterView, workload: Workload) -> dict[str, PodSet]:
    """Kueue builds the pods with the Trainer that it is compiled with, so it may charge for less than they ask."""
    kueue = kueue_release(view.cluster)
    is_older = kueue.built_on < release(view.cluster.trainer).version
    if not (is_older and is_queued_trainjob(view, workload) and _may_build_otherwise(view, workload)):
        return {}
    older = predict_trainjob(as_kueue_reads(workload.job, kueue), view.target._replace(trainer=kueue.built_on))
    return {pods.name: pods for pods in older.pod_sets}


def _may_build_otherwise(view: ClusterView, workload: Workload) -> bool:
    """Releases differ in the fields that they know, and in where `resourcesPerNode` goes. Most jobs meet neither."""
    if any(change.how == "unknown" for change in view.once(changes, workload)):
        return True
    own = map_at(workload.job.spec, "trainer", "resourcesPerNode")
    if not own or workload.runtime is None:
        return False
    policy = workload.runtime.spec.get("mlPolicy")
    if policy is None or "mpi" in policy:
        return True
    trainers = [pods for pods in workload.pod_sets if pods.step == "trainer"]
    return any(_has_more_than(own, container) for pods in trainers for container in list_at(pods.spec, "containers"))


def _has_more_than(resources: Json, container: Json) -> bool:
    if container.get("name") != "node":
        return False
    sides = ("limits", "requests")
    return any(map_at(container, "resources", side).keys() - map_at(resources, side).keys() for side in sides)


def _configured(requests: Amounts, config: Json | None) -> Amounts:
    """Without what the configuration excludes, and with what it converts. A request of 0 stays, and gets a flavor."""
    if not config:
        return requests
    excluded = tuple(list_at(config, "excludeResourcePrefixes"))
    conversions = {conversion["input"]: conversion for conversion in list_at(config, "transformations")}
    amounts: Amounts = {}
    for name, amount in requests.items():
        if name.startswith(excluded):
            continue
        conversion = conversions.get(name, {})
        _add(amounts, {output: amount * nanos(rate) // ONE for output, rate in map_at(conversion, "outputs").items()})
        if conversion.get("strategy") != "Replace":
            _add(amounts, {name: amount})
    return amounts


def _add(amounts: Amounts, more: Amounts) -> None:
    for name, amount in more.items():
        amounts[name] = amounts.get(name, 0) + amount
