"""What Kueue charges a queue for one pod."""

from __future__ import annotations

from trainops._documents.paths import Json, dig, list_at, map_at
from trainops._k8s.amounts import total
from trainops._k8s.kinds import KUEUE
from trainops._k8s.quantities import ONE, nanos
from trainops._k8s.requests import Amounts, pod_requests
from trainops._predict.apiserver.limit_ranger import with_defaults
from trainops._predict.apiserver.pod_demand import Demand, in_namespace, with_runtime_class
from trainops._predict.kueue.local_queues import is_job
from trainops._predict.model.cluster_view import ClusterView
from trainops._predict.model.workload import PodSet, Workload


def charges(view: ClusterView, workload: Workload) -> list[Demand]:
    """Every pod set, with the size that Kueue admits. All are summed, even those that run in turn."""
    ranges = in_namespace(view, "LimitRange", workload.namespace)
    found = []
    for pods in workload.pod_sets:
        if pods.size > 0:
            spec = with_runtime_class(view, _as_kueue_builds(view, workload, pods))
            requests = pod_requests(with_defaults(spec, ranges, limits_first=False))
            amounts = _configured(requests, view.cluster.kueue_config or {})
            found.append(Demand(pods._replace(size=_least_size(workload, pods)), pods.spec, amounts))
    return found


def _least_size(workload: Workload, pods: PodSet) -> int:
    """The pods of a Deployment are admitted one by one, and a Job may agree to be admitted in part."""
    if not is_job(workload) and workload.job.kind != "StatefulSet":
        return 1
    least = f"{workload.job.annotations.get(f'{KUEUE}/job-min-parallelism')}"
    partial = workload.job.group == "batch" and least.isascii() and least.isdigit() and len(least) < 10
    return max(1, min(pods.size, int(least))) if partial else pods.size


def _as_kueue_builds(view: ClusterView, workload: Workload, pods: PodSet) -> Json:
    """Kueue before 0.20 builds the pods with Trainer 2.2's code, where `resourcesPerNode` replaces the runtime's
    resources. Beside Trainer 2.3, which merges them, it charges for less than the pods ask."""
    own = map_at(workload.job.spec, "trainer", "resourcesPerNode")
    kueue, runtime = view.cluster.kueue, workload.runtime
    if not (own and runtime and kueue and kueue < (0, 20) and view.cluster.trainer >= (2, 3)):
        return pods.spec
    as_node = pods.name == "node" and dig(runtime.spec, "mlPolicy", "mpi", "runLauncherAsNode")
    if runtime.spec.get("mlPolicy") is None or not (pods.step == "trainer" or as_node):
        return pods.spec
    containers = list_at(pods.spec, "containers")
    return pods.spec | {
        "containers": [each | {"resources": own} if each.get("name") == "node" else each for each in containers]
    }


def _configured(requests: Amounts, config: Json) -> Amounts:
    """Without what the configuration excludes, and with what it converts."""
    excluded = tuple(list_at(config, "excludeResourcePrefixes"))
    conversions = {each["input"]: each for each in list_at(config, "transformations")}
    parts = []
    for name, amount in requests.items():
        if not name.startswith(excluded):
            conversion = conversions.get(name, {})
            outputs = {output: amount * nanos(rate) // ONE for output, rate in map_at(conversion, "outputs").items()}
            parts += [outputs, {} if conversion.get("strategy") == "Replace" else {name: amount}]
    return {name: amount for name, amount in total((1, part) for part in parts).items() if amount > 0}
