"""How Trainer's releases, and the JobSet that each installs, differ in behaviour. Their schemas are in `_schema`."""

from __future__ import annotations

from typing import Literal, NamedTuple

from trainops._k8s.versions import Version


class Release(NamedTuple):
    """The defaults describe the newest release. Each older one is the next, less what that brought."""

    version: Version = Version(2, 3)
    minimum_kubernetes: Version = Version(1, 31)  # of its chart
    tested_kubernetes: tuple[Version, Version] = (Version(1, 32), Version(1, 35))  # the range of its end-to-end tests

    # Patches
    patch_field: str = "runtimePatches"
    patches_add_jobs: bool = True  # else a patch for an unknown job is refused
    patches_may_repeat_jobs: bool = True
    patches_change_on_resume: bool = True  # else only in an update that leaves the job suspended
    rewrites_jobs: bool = True  # a mutating webhook passes each TrainJob through Go's types

    # Admission
    checks_step_containers: bool = True
    checks_launcher_replicas: bool = False
    checks_initializer_mount: bool = True
    runtimes_may_skip_webhook: bool = True
    warns_of_deprecation: bool = True

    # Building
    merges_resources: bool = True  # else `resourcesPerNode` replaces the container's resources
    snapshots_runtime: bool = True
    yields_to_other_managers: bool = True
    rewrites_init_ports: bool = True
    trainer_jobs_share_count: bool = False
    has_job_groups: bool = True
    gang_counts_job_resources: bool = True
    any_gang_policy_labels_pods: bool = False

    # Frameworks
    torch_checks_need_processes: bool = False  # nothing is checked unless the job sets `numProcPerNode`
    torch_reads_runtime_resources: bool = True
    tune_models: tuple[str, ...] = ("llama3_2/1B", "llama3_2/3B", "llama3_3/70B", "qwen2_5/1.5B")
    tune_paths: tuple[str, ...] = (
        "output_dir",
        "tokenizer.path",
        "checkpointer.checkpoint_dir",
        "tokenizer.merges_file",
    )
    tune_adapters: Literal["by value", "by key", "none"] = "by value"  # how LoRA's switches are read
    tune_checks_arguments: bool = True
    tune_counts_gpus: bool = True
    mpi_reserves_env: bool = True
    mpi_sets_key_modes: bool = True
    mpi_lists_replicas: bool = True
    mpi_slots_follow_gpus: bool = True
    mpi_workers_follow_job: bool = True  # with `runLauncherAsNode`, they get its env and resources
    jax_needs_trainer_job: bool = False
    flux_mounts_memory: bool = True
    flux_checks_job_processes: bool = True
    flux_reads_runtime_command: bool = True


_2_3 = Release()
_2_2 = _2_3._replace(
    version=Version(2, 2),
    minimum_kubernetes=Version(1, 29),
    patches_add_jobs=False,
    checks_initializer_mount=False,
    runtimes_may_skip_webhook=False,
    merges_resources=False,
    snapshots_runtime=False,
    yields_to_other_managers=False,
    rewrites_init_ports=False,
    tune_adapters="by key",
    tune_checks_arguments=False,
    mpi_reserves_env=False,
    mpi_sets_key_modes=False,
    mpi_lists_replicas=False,
    jax_needs_trainer_job=True,
    flux_mounts_memory=False,
    flux_checks_job_processes=False,
    flux_reads_runtime_command=False,
)
_2_1 = _2_2._replace(
    version=Version(2, 1),
    tested_kubernetes=(Version(1, 31), Version(1, 34)),
    patch_field="podTemplateOverrides",
    patches_change_on_resume=False,
    rewrites_jobs=False,
    gang_counts_job_resources=False,
    torch_checks_need_processes=True,
)
_2_0 = _2_1._replace(
    version=Version(2, 0),
    tested_kubernetes=(Version(1, 29), Version(1, 32)),
    patch_field="podSpecOverrides",
    patches_may_repeat_jobs=False,
    checks_step_containers=False,
    checks_launcher_replicas=True,
    warns_of_deprecation=False,
    trainer_jobs_share_count=True,
    has_job_groups=False,
    any_gang_policy_labels_pods=True,
    torch_reads_runtime_resources=False,
    tune_models=("llama3_2/1B", "llama3_2/7B", "llama3_3/70B"),
    tune_paths=("output_dir", "tokenizer.path", "checkpointer.checkpoint_dir"),
    tune_adapters="none",
    tune_counts_gpus=False,
    mpi_slots_follow_gpus=False,
    mpi_workers_follow_job=False,
)
RELEASES = (_2_0, _2_1, _2_2, _2_3)


def release(version: Version) -> Release:
    """The nearest known release."""
    return next((each for each in RELEASES if version <= each.version), RELEASES[-1])
