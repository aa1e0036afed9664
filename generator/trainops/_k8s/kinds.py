"""The one table of the kinds that run pods. Composing, sync waves, prediction and the rules all read it."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

GroupKind = tuple[str, str]

TRAINER = "trainer.kubeflow.org"
KUBEFLOW = "kubeflow.org"
PIPELINES = "pipelines.kubeflow.org"
KUEUE = "kueue.x-k8s.io"
ADMISSION = "admissionregistration.k8s.io"
RBAC = "rbac.authorization.k8s.io"

TRAIN_JOB = (TRAINER, "TrainJob")
CLUSTER_TRAINING_RUNTIME = (TRAINER, "ClusterTrainingRuntime")
TRAINING_RUNTIME = (TRAINER, "TrainingRuntime")
RUNTIMES = (CLUSTER_TRAINING_RUNTIME, TRAINING_RUNTIME)
OPTIMIZATION_JOB = (TRAINER, "OptimizationJob")
JOBSET = ("jobset.x-k8s.io", "JobSet")
JOB = ("batch", "Job")
CRON_JOB = ("batch", "CronJob")
POD = ("", "Pod")
CONFIG_MAP = ("", "ConfigMap")
EXPERIMENT = (KUBEFLOW, "Experiment")
PADDLE_JOB = (KUBEFLOW, "PaddleJob")
PIPELINE_VERSION = (PIPELINES, "PipelineVersion")

JOBSET_TEMPLATES = "spec/replicatedJobs[]/template/spec/template"


class WorkloadKind(NamedTuple):
    pod_templates: tuple[str, ...] = ()  # field paths; `[]` is every item of a list, and `*` every value of a map
    is_job: bool = False  # it runs once, to an end, so creating it again starts it again
    trains: bool = False  # its pods are the nodes of one distributed run
    is_v1_job: bool = False  # the Training Operator v1, or the MPI Operator, runs it


def _v1_job(replica_specs: str) -> WorkloadKind:
    return WorkloadKind((f"spec/{replica_specs}/*/template",), is_job=True, trains=True, is_v1_job=True)


WORKLOAD_KINDS: dict[GroupKind, WorkloadKind] = {
    TRAIN_JOB: WorkloadKind(is_job=True, trains=True),
    CLUSTER_TRAINING_RUNTIME: WorkloadKind((f"spec/template/{JOBSET_TEMPLATES}",)),
    TRAINING_RUNTIME: WorkloadKind((f"spec/template/{JOBSET_TEMPLATES}",)),
    JOBSET: WorkloadKind((JOBSET_TEMPLATES,), is_job=True, trains=True),
    (KUBEFLOW, "PyTorchJob"): _v1_job("pytorchReplicaSpecs"),
    (KUBEFLOW, "MPIJob"): _v1_job("mpiReplicaSpecs"),
    (KUBEFLOW, "JAXJob"): _v1_job("jaxReplicaSpecs"),
    (KUBEFLOW, "XGBoostJob"): _v1_job("xgbReplicaSpecs"),
    (KUBEFLOW, "TFJob"): _v1_job("tfReplicaSpecs"),
    PADDLE_JOB: WorkloadKind(("spec/paddleReplicaSpecs/*/template",)),
    EXPERIMENT: WorkloadKind(is_job=True),
    OPTIMIZATION_JOB: WorkloadKind(is_job=True),
    PIPELINE_VERSION: WorkloadKind(),
    POD: WorkloadKind(("",)),
    JOB: WorkloadKind(("spec/template",), is_job=True),
    CRON_JOB: WorkloadKind(("spec/jobTemplate/spec/template",)),
    ("apps", "Deployment"): WorkloadKind(("spec/template",)),
    ("apps", "StatefulSet"): WorkloadKind(("spec/template",)),
    ("apps", "DaemonSet"): WorkloadKind(("spec/template",)),
    ("apps", "ReplicaSet"): WorkloadKind(("spec/template",)),
}

JOB_KINDS = frozenset(kind for kind, row in WORKLOAD_KINDS.items() if row.is_job)
V1_JOBS = frozenset(kind for kind, row in WORKLOAD_KINDS.items() if row.is_v1_job)
# Rules choose their objects by the kind's name alone.
TRAINING_KINDS = tuple(name for (_, name), row in WORKLOAD_KINDS.items() if row.trains)
BUILT_IN_WORKLOADS = frozenset((group, name) for group, name in WORKLOAD_KINDS if group in ("", "batch", "apps"))


def kind_names(kinds: Iterable[GroupKind]) -> tuple[str, ...]:
    """Kinds in the form that a rule's `kinds=` takes."""
    return tuple(name for _, name in kinds)
