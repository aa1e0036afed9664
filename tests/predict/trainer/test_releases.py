"""Differences between releases that no recording shows. The expectations come from reading Trainer's source."""

import pytest

from tests.predict.cluster import container, env, job, predict, runtime, step, verdicts
from trainops._k8s.versions import Version
from trainops._predict.model.releases import release

TORCH = "mlPolicy: {torch: {}}"
LLAMA = "torchtune-llama3.2-1b"


def tune(trainer, version, name=LLAMA, command=""):
    text = runtime(TORCH, step(container=command), name=name)
    return predict(text + job(f"trainer: {{command: [tune, run], {trainer}}}", on=name), version)


def test_an_unknown_release_behaves_as_the_nearest():
    assert release(Version(2, 5)).version == Version(2, 4)
    assert release(Version(1, 9)).version == Version(2, 0)


@pytest.mark.parametrize(
    ("version", "config"),
    [("2.0", "full_single_device"), ("2.2", "qlora_single_device"), ("2.3", "lora_single_device")],
)
def test_how_lora_switches_are_read(version, config):
    arguments = "args: ['model.lora_attn_modules=[q_proj]', model.quantize_base=False]"
    workload = tune(f"numNodes: 1, numProcPerNode: 1, {arguments}", version)
    assert container(workload)["command"][-2:] == ["--config", f"llama3_2/1B_{config}"]


@pytest.mark.parametrize(("version", "recipe"), [("2.0", "distributed"), ("2.1", "single_device")])
def test_one_gpu_means_a_single_device_recipe_only_after_2_0(version, recipe):
    workload = tune("resourcesPerNode: {requests: {nvidia.com/gpu: 1}, limits: {nvidia.com/gpu: 1}}", version)
    assert f"full_finetune_{recipe}" in container(workload)["command"]


@pytest.mark.parametrize(("version", "kept"), [("2.0", False), ("2.1", True)])
def test_the_merges_file_is_carried_over_only_after_2_0(version, kept):
    workload = tune("", version, command="command: [tune, run, tokenizer.merges_file=/m]")
    assert ("tokenizer.merges_file=/m" in container(workload)["command"]) == kept


@pytest.mark.parametrize(("version", "expected"), [("2.1", [("missing-node-count", "rejected")]), ("2.2", [])])
def test_a_tune_job_with_processes_needs_a_node_count_before_2_2(version, expected):
    assert verdicts(tune("numProcPerNode: 2", version)) == expected


@pytest.mark.parametrize(("version", "expected"), [("2.2", []), ("2.3", [("unsupported-torchtune-job", "rejected")])])
def test_protected_arguments_are_refused_since_2_3(version, expected):
    assert verdicts(tune("args: [output_dir=/out]", version)) == expected


@pytest.mark.parametrize(("version", "expected"), [("2.2", [("missing-trainer-step", "stuck")]), ("2.3", [])])
def test_jax_without_a_trainer_step_crashes_2_2(version, expected):
    workload = predict(runtime("mlPolicy: {jax: {}}", step(ancestor=None)) + job(), version)
    assert verdicts(workload) == expected
    assert workload.built == (not expected)


@pytest.mark.parametrize(("version", "line", "has_memory"), [("2.2", "-v", False), ("2.3", "lmp -v", True)])
def test_flux_gained_the_runtimes_command_and_shared_memory(version, line, has_memory):
    text = runtime("mlPolicy: {flux: {}}", step(container="command: [lmp]")) + job("trainer: {numNodes: 2, args: [-v]}")
    node = container(predict(text, version))
    assert node["command"][-1] == line
    assert any(mount["mountPath"] == "/dev/shm" for mount in node["volumeMounts"]) == has_memory


@pytest.mark.parametrize(("version", "expected"), [("2.2", []), ("2.3", [("colliding-ports", "stuck")])])
def test_ports_of_init_containers_collide_since_2_3(version, expected):
    pod = "initContainers: [{name: warm, image: x, ports: [{containerPort: 1}, {containerPort: 2}]}]"
    assert verdicts(predict(runtime("mlPolicy: {}", step(pod=pod)) + job(), version)) == expected


@pytest.mark.parametrize(
    ("version", "expected"),
    [("2.1", {"cpu": "2", "memory": "2Gi"}), ("2.2", {"cpu": "8"}), ("2.3", {"cpu": "8", "memory": "2Gi"})],
)
def test_what_a_gang_reserves(version, expected):
    node = step(container="resources: {requests: {cpu: 1, memory: 1Gi}}")
    text = runtime("{mlPolicy: {}, podGroupPolicy: {coscheduling: {}}}", node)
    workload = predict(text + job("trainer: {numNodes: 2, resourcesPerNode: {requests: {cpu: 4}}}"), version)
    assert workload.objects[1].spec["minResources"] == expected


@pytest.mark.parametrize(("version", "sizes"), [("2.0", [3, 3]), ("2.1", [3, 1])])
def test_2_0_gives_every_trainer_step_the_count_of_the_first(version, sizes):
    workload = predict(runtime("mlPolicy: {}", step(), step("other")) + job("trainer: {numNodes: 3}"), version)
    assert [each.size for each in workload.pod_sets] == sizes


def test_mpi_refuses_a_keyword_for_processes():
    text = runtime("mlPolicy: {mpi: {}}", step("launcher")) + job("trainer: {numProcPerNode: auto}")
    assert verdicts(predict(text, "2.1")) == [("invalid-process-count", "rejected")]


def test_a_newer_release_passes_fields_that_are_not_known():
    text = runtime(TORCH, step(pod="futureField: {enabled: true}")) + job("trainer: {numNodes: 2, futureField: 1}")
    workload = predict(text, "2.5")
    assert verdicts(workload) == []
    assert env(workload)["PET_NNODES"] == "2"
    assert workload.pod_sets[0].spec["futureField"] == {"enabled": True}
