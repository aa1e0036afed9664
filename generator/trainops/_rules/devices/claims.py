"""GPUs that pods get through resource claims."""

from __future__ import annotations

from trainops._documents.paths import dig, list_at
from trainops._documents.resources import Fault
from trainops._k8s.devices import is_gpu_class
from trainops._predict.model.cluster_view import ClusterView
from trainops._predict.model.device_claims import pod_claims
from trainops._predict.model.workload import PodSet, Workload
from trainops._rules.rule import Results, rule
from trainops._rules.trainer._pods import PER_NODE, runtime_node_container


@rule("pods")
def unused_claim(view: ClusterView, workload: Workload, pods: PodSet) -> Results:
    """A pod claims GPUs that none of its containers is given."""
    if "resourceClaims" not in pods.spec or not workload.is_submitted or _loses_claims(workload, pods):
        return
    used = {use.get("name") for _, container in pods.containers() for use in list_at(container, "resources", "claims")}
    for claim in pod_claims(view, pods, workload.namespace):
        # Some drivers, such as those for networks, serve the pod as a whole.
        is_for_containers = any(is_gpu_class(request.device_class) for request in claim.requests())
        if is_for_containers and claim.name not in used:
            message = f"the pods hold the GPUs of claim `{claim.name}`, and no container is given them"
            help = f"add `claims: [{{name: {claim.name}}}]` to the container's `resources`"
            yield Fault(message, help, pods.holder, claim.path)


def _loses_claims(workload: Workload, pods: PodSet) -> bool:
    """`lost-resources` names that cause."""
    before = runtime_node_container(workload, pods.name)
    per_node = dig(workload.job.body, *PER_NODE)
    if before is None or per_node is None:
        return False
    return bool(dig(before.body, "resources", "claims") or dig(per_node, "claims"))
