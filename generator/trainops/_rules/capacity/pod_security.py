"""Pods against the Pod Security level of their namespace."""

from __future__ import annotations

from trainops._documents.resources import Identity
from trainops._findings import NotChecked
from trainops._k8s.versions import parse_version
from trainops._predict.kueue.local_queues import runs_here
from trainops._predict.model.cluster_view import ClusterView
from trainops._predict.model.workload import Workload
from trainops._rules.rule import Results, rule

ENFORCE = "pod-security.kubernetes.io/enforce"
ENFORCE_VERSION = f"{ENFORCE}-version"
_OLDEST_STANDARD = (1, 25)


@rule("workload")
def pod_security_violation(view: ClusterView, workload: Workload) -> Results:
    """A pod breaks the Pod Security level that its namespace enforces."""
    namespace = view.find(Identity("", "Namespace", "", workload.namespace))
    if namespace is None:
        return
    level = namespace.labels.get(ENFORCE)
    if level not in ("baseline", "restricted") or not runs_here(view, workload):
        return
    from trainops._predict.apiserver.pod_security import breaches
    from trainops._predict.model.edit_paths import refused

    pinned = parse_version(f"{namespace.labels.get(ENFORCE_VERSION)}")
    if pinned and pinned < _OLDEST_STANDARD:
        yield NotChecked(f"Pod Security in {namespace.name}", f"it is pinned to the standard of {pinned}")
        return
    version = min(pinned or view.cluster.kubernetes, view.cluster.kubernetes)
    for pods in workload.pod_sets:
        for what, path in breaches(pods.template, f"{level}", version):
            message = f"the namespace enforces the Pod Security level `{level}`, which {what}"
            help = f"change the pod, or have the platform team relax the Namespace's label `{ENFORCE}`"
            yield refused(workload, message, help, pods, (*pods.path, *path))
