"""How Trainer's releases, and the JobSet that each installs, differ in behaviour. Their schemas are in `_schema`.

Code asks a column of this table, and never compares version numbers.
"""

from __future__ import annotations

from typing import Literal, NamedTuple

from trainops._k8s.versions import Version

# Trainer's feature gates. All are off by default.
STATUS_GATE = "TrainJobStatus"
CLAIMS_GATE = "TrainJobDynamicResourceAllocation"
SCHEDULING_GATE = "TrainJobWorkloadAwareScheduling"
OPTIMIZATION_GATE = "OptimizationJob"
GATE_KUBERNETES = {CLAIMS_GATE: Version(1, 34), SCHEDULING_GATE: Version(1, 37)}  # the oldest that a gate works on


class Release(NamedTuple):
    """The defaults describe Trainer 2.0. Each later release is the one before it, plus what it brought."""

    version: Version = Version(2, 0)
    minimum_kubernetes: Version = Version(1, 29)  # of its chart
    tested_kubernetes: tuple[Version, Version] = (Version(1, 29), Version(1, 32))  # the range of its end-to-end tests
    is_recorded: bool = True  # else it follows the source, and has not been run
    telltale_field: str = "podSpecOverrides"  # a field that it brought, which identifies it in a served schema
    feature_gates: tuple[str, ...] = ()  # those that it has
    gates_on: frozenset[str] = frozenset()  # those that a cluster turns on; `release` fills it in

    # The API
    ml_policies: tuple[str, ...] = ("torch", "mpi")
    gang_policies: tuple[str, ...] = ("coscheduling",)
    has_job_deadline: bool = False  # a TrainJob has `activeDeadlineSeconds`

    # Patches
    patch_field: str = "podSpecOverrides"
    patches_add_jobs: bool = False  # else a patch for an unknown job is refused
    patches_may_repeat_jobs: bool = False
    patches_change_on_resume: bool = False  # else only in an update that leaves the job suspended
    rewrites_jobs: bool = False  # a mutating webhook passes each TrainJob through Go's types
    stamps_patch_times: bool = False  # that webhook writes `time` into each patch

    # Admission
    checks_step_containers: bool = False
    checks_launcher_replicas: bool = True
    checks_initializer_mount: bool = False
    runtimes_may_skip_webhook: bool = False
    warns_of_deprecated: tuple[str, ...] = ()  # kinds of runtime
    checks_namespaced_updates: bool = False  # else an update of a TrainingRuntime skips the webhook
    checks_jobs_against_snapshot: bool = False  # else an update of a job is checked against today's runtime
    checks_name_length: bool = False
    checks_claims: bool = False  # a container's resource claims must be among its pod's
    checks_patched_pods: bool = False  # the mounts and tolerations in a patch

    # Building
    merges_resources: bool = False  # else `resourcesPerNode` replaces the container's resources
    resources_need_ml_policy: bool = False  # without an `mlPolicy`, `resourcesPerNode` is ignored
    snapshots_runtime: bool = False
    yields_to_other_managers: bool = False
    reruns_completed_jobs: bool = True  # when their JobSet is deleted; a failed job is always run again
    rewrites_init_ports: bool = False
    trainer_jobs_share_count: bool = True
    has_job_groups: bool = False
    splits_replicas: bool = False  # a job's count is that of all its replicas; else a step has one replica
    configures_without_trainer: bool = False  # else torch, JAX and XGBoost do nothing unless a job has `spec.trainer`
    keeps_unnamed_ports: bool = False
    keeps_file_key_refs: bool = False  # in the env of a TrainJob
    keeps_claims: bool = False  # else `resourcesPerNode` takes the container's resource claims away

    # Gangs
    volcano_reads_priority_classes: bool = False  # else its webhook lacks the permission
    volcano_skips_suspended_jobs: bool = False
    gang_counts_job_resources: bool = False
    any_gang_policy_labels_pods: bool = True

    # Torch
    torch_checks_need_processes: bool = True  # nothing is checked unless the job sets `numProcPerNode`
    torch_reads_runtime_resources: bool = False
    torch_counts_gpu_limits: bool = False  # else a job that has GPUs only under `limits` gets one process
    tune_models: tuple[str, ...] = ("llama3_2/1B", "llama3_2/7B", "llama3_3/70B")
    tune_paths: tuple[str, ...] = ("output_dir", "tokenizer.path", "checkpointer.checkpoint_dir")
    tune_adapters: Literal["by value", "by key", "none"] = "none"  # how LoRA's switches are read
    tune_checks_arguments: bool = False
    tune_counts_gpus: bool = False
    tune_checks_runtime_nodes: bool = False  # else a job without `numNodes` is checked as one node

    # MPI
    mpi_reserves_env: bool = False
    mpi_sets_key_modes: bool = False  # only root and the pod's `fsGroup` can read the private key
    mpi_lists_replicas: bool = False
    mpi_slots_follow_gpus: bool = False
    mpi_workers_follow_job: bool = False  # with `runLauncherAsNode`, they get the job's env and resources
    mpi_workers_always_follow: bool = False  # they get its image and resources, and a plain launcher no resources
    mpi_sets_prte_env: bool = False  # the variables of Open MPI 5

    # JAX and Flux
    jax_needs_trainer_job: bool = True
    flux_needs_node_count: bool = True
    flux_mounts_memory: bool = False
    flux_checks_job_processes: bool = False
    flux_reads_runtime_command: bool = False


_2_0 = Release()
_2_1 = _2_0._replace(
    version=Version(2, 1),
    tested_kubernetes=(Version(1, 31), Version(1, 34)),
    telltale_field="podTemplateOverrides",
    gang_policies=("coscheduling", "volcano"),
    patch_field="podTemplateOverrides",
    patches_may_repeat_jobs=True,
    checks_step_containers=True,
    checks_launcher_replicas=False,
    warns_of_deprecated=("ClusterTrainingRuntime",),
    trainer_jobs_share_count=False,
    has_job_groups=True,
    any_gang_policy_labels_pods=False,
    torch_reads_runtime_resources=True,
    torch_counts_gpu_limits=True,
    tune_models=("llama3_2/1B", "llama3_2/3B", "llama3_3/70B", "qwen2_5/1.5B"),
    tune_paths=(*_2_0.tune_paths, "tokenizer.merges_file"),
    tune_adapters="by key",
    tune_counts_gpus=True,
    mpi_slots_follow_gpus=True,
    mpi_workers_follow_job=True,
)
_2_2 = _2_1._replace(
    version=Version(2, 2),
    minimum_kubernetes=Version(1, 31),  # its chart says 1.29, but a rule in its CRDs does not compile before 1.31
    tested_kubernetes=(Version(1, 32), Version(1, 35)),
    telltale_field="runtimePatches",
    feature_gates=(STATUS_GATE,),
    ml_policies=("torch", "mpi", "jax", "xgboost", "flux"),
    has_job_deadline=True,
    patch_field="runtimePatches",
    patches_change_on_resume=True,
    rewrites_jobs=True,
    stamps_patch_times=True,
    reruns_completed_jobs=False,
    gang_counts_job_resources=True,
    torch_checks_need_processes=False,
)
_2_3 = _2_2._replace(
    version=Version(2, 3),
    telltale_field="envInjection",
    patches_add_jobs=True,
    checks_initializer_mount=True,
    runtimes_may_skip_webhook=True,
    merges_resources=True,
    resources_need_ml_policy=True,
    snapshots_runtime=True,
    yields_to_other_managers=True,
    rewrites_init_ports=True,
    tune_adapters="by value",
    tune_checks_arguments=True,
    mpi_reserves_env=True,
    mpi_sets_key_modes=True,
    mpi_lists_replicas=True,
    jax_needs_trainer_job=False,
    flux_mounts_memory=True,
    flux_checks_job_processes=True,
    flux_reads_runtime_command=True,
)
# From upstream's source: no cluster of this release has been recorded.
_2_4 = _2_3._replace(
    version=Version(2, 4),
    tested_kubernetes=(Version(1, 32), Version(1, 37)),
    is_recorded=False,
    telltale_field="resourceClaimsPerNode",
    feature_gates=(STATUS_GATE, CLAIMS_GATE, SCHEDULING_GATE, OPTIMIZATION_GATE),
    warns_of_deprecated=("ClusterTrainingRuntime", "TrainingRuntime"),
    checks_namespaced_updates=True,
    checks_jobs_against_snapshot=True,
    checks_name_length=True,
    checks_claims=True,
    checks_patched_pods=True,
    splits_replicas=True,
    configures_without_trainer=True,
    keeps_unnamed_ports=True,
    keeps_file_key_refs=True,
    keeps_claims=True,
    volcano_reads_priority_classes=True,
    volcano_skips_suspended_jobs=True,
    tune_checks_runtime_nodes=True,
    mpi_workers_always_follow=True,
    mpi_sets_prte_env=True,
    flux_needs_node_count=False,
    flux_checks_job_processes=False,
)
RELEASES = (_2_0, _2_1, _2_2, _2_3, _2_4)


def release(version: Version, gates: frozenset[str] = frozenset()) -> Release:
    """The nearest known release, with those of `gates` on that it has."""
    nearest = RELEASES[-1]
    for known in RELEASES:
        if version <= known.version:
            nearest = known
            break
    if not gates:
        return nearest
    return nearest._replace(gates_on=gates.intersection(nearest.feature_gates))
