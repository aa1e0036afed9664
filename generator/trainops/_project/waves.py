"""The order in which Argo CD applies objects.

Within a wave Argo CD puts built-in kinds first and sorts custom kinds by name alone, so whatever must exist before a
job is admitted gets an earlier wave. Jobs stay in the last one, with the claims that they mount: Argo CD waits for
each earlier wave to be healthy, which a queued job or an unbound claim is not.
"""

from __future__ import annotations

from trainops._documents.resources import Resource
from trainops._k8s.kinds import JOB_KINDS

ANNOTATION = "argocd.argoproj.io/sync-wave"
WAVES = {
    ("", "Namespace"): -3,
    ("apiextensions.k8s.io", "CustomResourceDefinition"): -3,
    ("kueue.x-k8s.io", "ResourceFlavor"): -2,
    ("kueue.x-k8s.io", "Cohort"): -2,
    ("kueue.x-k8s.io", "Topology"): -2,
    ("kueue.x-k8s.io", "AdmissionCheck"): -2,
    ("kueue.x-k8s.io", "WorkloadPriorityClass"): -2,
    ("scheduling.k8s.io", "PriorityClass"): -2,
    ("node.k8s.io", "RuntimeClass"): -2,
    ("kueue.x-k8s.io", "ClusterQueue"): -1,
    ("kueue.x-k8s.io", "LocalQueue"): -1,
    ("scheduling.volcano.sh", "Queue"): -1,
    ("trainer.kubeflow.org", "ClusterTrainingRuntime"): -1,
    ("trainer.kubeflow.org", "TrainingRuntime"): -1,
    ("pipelines.kubeflow.org", "Pipeline"): -1,
    ("pipelines.kubeflow.org", "PipelineVersion"): 0,
    **dict.fromkeys(JOB_KINDS, 0),
}


def sync_wave(resource: Resource) -> int:
    """The wave that the object is written with: its own, if it has one. Argo CD takes a malformed one for 0."""
    try:
        return int(resource.annotations.get(ANNOTATION, WAVES.get((resource.group, resource.kind), 0)))
    except (TypeError, ValueError):
        return 0
