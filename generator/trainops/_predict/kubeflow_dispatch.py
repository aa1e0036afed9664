"""The way in. Each neighbour is imported only when one of its objects is met."""

from __future__ import annotations

from trainops._documents.resources import Resource
from trainops._k8s.kinds import V1_JOBS
from trainops._predict.model.workload import TargetCluster, Workload

KINDS = {*V1_JOBS, ("kubeflow.org", "Experiment"), ("pipelines.kubeflow.org", "PipelineVersion")}


def predict(resource: Resource, target: TargetCluster, previous: Resource | None = None) -> Workload:
    """`resource` is of one of `KINDS`, and fits its schema."""
    if resource.kind == "Experiment":
        from trainops._predict.katib.experiment import predict_experiment

        return predict_experiment(resource, target, previous, _predict_trial)
    if resource.kind == "PipelineVersion":
        from trainops._predict.kfp.version import predict_version

        return predict_version(resource, target, previous)
    from trainops._predict.training_operator.pods import predict_v1_job

    return predict_v1_job(resource, target)


def _predict_trial(job: Resource, target: TargetCluster) -> Workload | None:
    from trainops._predict.apiserver.validation.workloads import predict_builtin
    from trainops._predict.trainer.predict import predict_jobset, predict_trainjob

    kind = (job.group, job.kind)
    if kind == ("trainer.kubeflow.org", "TrainJob"):
        return predict_trainjob(job, target)
    if kind == ("jobset.x-k8s.io", "JobSet"):
        return predict_jobset(job, target)
    return predict(job, target) if kind in V1_JOBS else predict_builtin(job, target)
