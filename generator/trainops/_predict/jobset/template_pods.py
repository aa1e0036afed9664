"""The Pods of workloads that make no JobSet, so that a policy for Pods holds for a Deployment or a v1 job too."""

from __future__ import annotations

from collections.abc import Iterator

from trainops._documents.paths import Json, dig, map_at
from trainops._documents.resources import Resource, resource
from trainops._predict.model.workload import PodSet, Workload


def template_pods(workload: Workload) -> Iterator[Resource]:
    """One for each template, without the labels and variables that its controller will add."""
    for pods in workload.pod_sets:
        if pods.holder.kind not in ("JobSet", "Pod"):
            yield _pod(pods)


def _pod(pods: PodSet) -> Resource:
    return resource(_body(pods, pods.holder.body), lambda: _body(pods, pods.holder.trace()))


def _body(pods: PodSet, holder_body: Json) -> Json:
    holder = pods.holder
    template = dig(holder_body, *pods.path)
    metadata = map_at(template, "metadata") | {"name": f"{holder.name}-xxxxx", "namespace": holder.namespace}
    return {"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": map_at(template, "spec")}
